import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest

from engine.parallel import executors, worker_pool


@pytest.fixture(autouse=True)
def thread_pool(monkeypatch):
    monkeypatch.setattr(worker_pool, "ProcessPool", ThreadPoolExecutor)


def test_results_keep_input_order_when_batches_finish_out_of_order():
    def compute_square(number):
        time.sleep(0.02 if number % 97 == 1 else 0)
        return number**2

    results = executors.map_on_cores(compute_square, range(500), 3)
    assert list(results) == [number**2 for number in range(500)]


def test_read_ahead_of_an_infinite_stream_is_bounded():
    source = count()
    assert list(islice(executors.map_on_cores(abs, source, 2), 10_000))[-1] == 9_999
    assert next(source) <= 10_000 + 7 * executors.MAX_BATCH_SIZE


def test_short_run_starts_no_workers_unless_jobs_is_set(monkeypatch):
    monkeypatch.setattr(executors, "SERIAL_SECONDS", float("inf"))

    def collect_thread_ids(jobs):
        return set(executors.map_on_cores(lambda _: threading.get_ident(), range(5), jobs))

    assert collect_thread_ids(None) == collect_thread_ids(1) == {threading.get_ident()}
    assert len(collect_thread_ids(2)) > 1


def test_worker_exception_propagates_to_the_caller():
    with pytest.raises(ValueError, match="'x'"):
        list(executors.map_on_cores(int, ["1", "2", "x"], 2))
