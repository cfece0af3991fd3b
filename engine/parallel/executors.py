"""An ordered parallel map over a stream, in constant memory, on local cores or a Dask cluster."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from itertools import chain, islice
from typing import TypeVar

from engine.parallel.worker_pool import WorkerPool, open_dask_pool, open_local_pool

Item = TypeVar("Item")
Result = TypeVar("Result")

TARGET_BATCH_SECONDS = 0.2
MAX_BATCH_SIZE = 200
BATCHES_PER_WORKER = 3
SERIAL_SECONDS = 2.0
"""About the startup time of workers. Unless `jobs` is given, shorter runs start none."""


def map_on_cores(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Generator[Result, None, None]:
    """Yield `map(function, items)`, computed in `jobs` processes, by default one per core."""
    items, worker_count = iter(items), jobs or _count_cores()
    # The first item runs in this process, so that the kernels compile once and not in each worker.
    yield from map(function, islice(items, 1))
    deadline = time.monotonic() + (0 if jobs else SERIAL_SECONDS)
    for item in items:
        if worker_count > 1 and time.monotonic() >= deadline:
            with open_local_pool(worker_count) as pool:
                yield from _map_in_order(pool, function, chain([item], items))
            return
        yield function(item)


def map_on_cluster(
    function: Callable[[Item], Result], items: Iterable[Item], address: str
) -> Generator[Result, None, None]:
    """Yield `map(function, items)`, computed on the Dask cluster with a scheduler at `address`."""
    with open_dask_pool(address) as pool:
        yield from _map_in_order(pool, function, iter(items))


def _map_in_order(
    pool: WorkerPool, function: Callable[[Item], Result], items: Iterator[Item]
) -> Iterator[Result]:
    """Map `function` over `items` in order, with a few batches pending per worker of `pool`.

    Each batch is sized by the duration of the last one.
    """
    pending: deque[Future[tuple[list[Result], float]]] = deque()
    batch_size = 1
    while True:
        max_pending = BATCHES_PER_WORKER * pool.count_workers()
        while len(pending) < max_pending and (batch := list(islice(items, batch_size))):
            pending.append(pool.submit_batch(function, batch))
        if not pending:
            return
        results, seconds = pool.wait_for_result(pending.popleft())
        target_size = int(TARGET_BATCH_SECONDS * len(results) / max(seconds, 1e-6))
        batch_size = max(1, min(target_size, 2 * batch_size, MAX_BATCH_SIZE))
        yield from results


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
