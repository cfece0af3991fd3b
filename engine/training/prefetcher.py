"""Generating tasks in workers before they are requested.

A task is a pure function of its `TaskKey`, so prefetching changes when it is generated and never
which task a caller gets.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from typing import NamedTuple

from engine.game import AnyGame, Task
from engine.loader import load
from engine.locks import ForkSafeLock
from engine.parallel.worker_pool import WorkerPool
from engine.validation import parse_json


class TaskKey(NamedTuple):
    """The arguments from which a worker generates one task."""

    env: str
    settings_json: str
    variant: str | None
    level: int
    task_index: int


class TaskPrefetcher:
    """A cache of pending and finished tasks, over a pool that `open_pool` opens on first use.

    An error or an interrupt closes the pool, and the next call opens another.
    """

    def __init__(self, open_pool: Callable[[], AbstractContextManager[WorkerPool]]) -> None:
        self._open_pool = open_pool
        self._exit_stack = ExitStack()
        self._pool: WorkerPool | None = None
        self._futures: dict[TaskKey, Future[tuple[list[Task], float]]] = {}
        self._lock = ForkSafeLock()

    def prefetch_tasks(self, keys: Sequence[TaskKey], neighbor_keys: Sequence[TaskKey]) -> None:
        """Replace the queue with `keys` and then `neighbor_keys`. Finished tasks are kept."""
        with self._use_pool() as pool:
            self._cancel_other_tasks(keys)
            self._submit_tasks(pool, [*keys, *neighbor_keys])

    def take_tasks(self, keys: Sequence[TaskKey]) -> list[Task]:
        """Remove and return the tasks of the distinct `keys`, generating any missing ones first."""
        with self._use_pool() as pool:
            self._cancel_other_tasks(keys)
            self._evict_passed_tasks(keys)
            self._submit_tasks(pool, keys)
            return [pool.wait_for_result(self._futures.pop(key))[0][0] for key in keys]

    def close(self) -> None:
        with self._lock, self._exit_stack:
            self._pool, self._futures = None, {}

    def _cancel_other_tasks(self, keys: Sequence[TaskKey]) -> None:
        for key in self._futures.keys() - set(keys):
            if self._futures[key].cancel():
                del self._futures[key]

    def _evict_passed_tasks(self, keys: Sequence[TaskKey]) -> None:
        """Evict the tasks that precede `keys`.

        One thread may prefetch a task that another has just taken.
        """
        first_indices = {key[:-1]: key.task_index for key in reversed(keys)}
        for key in list(self._futures):
            if key.task_index < first_indices.get(key[:-1], 0):
                del self._futures[key]

    def _submit_tasks(self, pool: WorkerPool, keys: Sequence[TaskKey]) -> None:
        for key in keys:
            if key not in self._futures:
                self._futures[key] = pool.submit_batch(generate_task, [key])

    @contextmanager
    def _use_pool(self) -> Iterator[WorkerPool]:
        with self._lock:
            if self._pool is None:
                self._pool = self._exit_stack.enter_context(self._open_pool())
            try:
                yield self._pool
            except BaseException:
                self._pool, self._futures = None, {}
                with self._exit_stack:  # the pool's context converts its failures to `RunError`
                    raise


def generate_task(key: TaskKey) -> Task:
    task: Task = _load_game(*key[:-1]).task(key.task_index)
    return task


@lru_cache(maxsize=256)
def _load_game(env: str, settings_json: str, variant: str | None, level: int) -> AnyGame:
    return load(env, **parse_json(settings_json)).variants[variant].at_level(level)
