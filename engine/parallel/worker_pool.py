"""One interface to local worker processes and to a Dask cluster."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import engine
from engine.errors import InputError, RunError
from engine.parallel.process_pool import ProcessPool

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class WorkerPool:
    executor: Executor
    count_workers: Callable[[], int]
    """Returns the current number of workers, or raises if the cluster is unreachable."""

    def submit_batch(
        self, function: Callable[[Item], Result], items: list[Item]
    ) -> Future[tuple[list[Result], float]]:
        """Return a future of `function`'s result for each item, and of the seconds taken."""
        return self.executor.submit(_run_batch, function, items, engine.__version__)

    def wait_for_result(self, future: Future[Result]) -> Result:
        """Return the result of `future`, or raise its exception or that of a lost cluster."""
        while not (future.done() or wait([future], timeout=1).done):
            self.count_workers()  # a lost cluster resolves no future
        return future.result()


def _run_batch(
    function: Callable[[Item], Result], items: list[Item], expected_version: str
) -> tuple[list[Result], float]:
    if (version := engine.__version__) != expected_version:
        raise RunError(f"a worker has puzzle-engine {version}, expected {expected_version}")
    start = time.perf_counter()
    return [function(item) for item in items], time.perf_counter() - start


@contextmanager
def open_local_pool(worker_count: int) -> Iterator[WorkerPool]:
    """Start `worker_count` processes. A worker's exit inside the block raises `RunError`."""
    try:
        with ProcessPool(worker_count) as executor:
            yield WorkerPool(executor, lambda: worker_count)
    except BrokenExecutor:
        raise RunError(
            f"a worker process died; if memory ran out, use fewer than {worker_count} workers"
        ) from None


@contextmanager
def open_dask_pool(address: str) -> Iterator[WorkerPool]:
    """Connect to the Dask scheduler at `address`.

    Raises:
        InputError: If `distributed` is not installed or `address` is malformed.
        RunError: If the scheduler is unreachable, or the cluster fails inside the block.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "a Dask address requires the `dask` extra: pip install distributed"
        ) from None

    # The client would log tracebacks for the failures that are raised as errors below.
    for logger in ("distributed.client", "tornado.application", "asyncio"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError:
        raise RunError(f"no Dask scheduler answers at {address}") from None
    except ValueError as error:
        raise InputError(
            f"the Dask address is {address!r}, expected the form tcp://HOST:8786: {error}"
        ) from None

    def count_threads() -> int:
        if client.status != "running":
            raise ConnectionError
        return max(1, sum(client.nthreads().values()))

    try:
        with client:
            if not client.nthreads():
                logging.getLogger(__name__).warning("Waiting for a worker to join %s.", address)
            yield WorkerPool(client.get_executor(pure=False), count_threads)
    except ImportError as error:
        raise RunError(f"install puzzle-engine on every node of {address}: {error}") from None
    except KilledWorker:
        raise RunError(
            f"one batch killed several Dask workers of {address}; check their memory limit"
        ) from None
    except Exception as error:
        # A client that has lost its scheduler raises a plain `Exception`, among other types.
        if isinstance(error, CancelledError | OSError) or type(error) is Exception:
            raise RunError(f"lost the Dask scheduler at {address}") from None
        raise
