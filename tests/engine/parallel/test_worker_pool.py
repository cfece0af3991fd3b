import os
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from engine.errors import RunError
from engine.parallel import worker_pool


def test_worker_with_another_version_raises_run_error(monkeypatch):
    versions = iter(["1.0", "2.0"])
    fake_engine = type("Engine", (), {"__version__": property(lambda _: next(versions))})
    monkeypatch.setattr(worker_pool, "engine", fake_engine())
    with ThreadPoolExecutor(1) as executor:
        pool = worker_pool.WorkerPool(executor, lambda: 1)
        with pytest.raises(RunError, match=r"a worker has puzzle-engine 2\.0, expected 1\.0"):
            pool.wait_for_result(pool.submit_batch(abs, [1]))


def test_worker_exit_raises_run_error():
    with pytest.raises(RunError, match="process died"), worker_pool.open_local_pool(1) as pool:
        pool.wait_for_result(pool.executor.submit(os._exit, 1))


def test_wait_for_result_raises_when_the_cluster_is_unreachable():
    def raise_connection_error():
        raise ConnectionError

    with pytest.raises(ConnectionError):
        worker_pool.WorkerPool(None, raise_connection_error).wait_for_result(Future())
