"""A game at each of its levels, and the baselines that are stored with its episodes."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Generic, TypeVar

from engine.errors import InputError
from engine.game import AnyGame, Task
from engine.locks import ForkSafeLock
from engine.metrics.baselines import (
    LevelBaseline,
    compute_median_depth,
    measure_level_baseline,
)

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

FIRST_SAMPLE_SIZE, FULL_SAMPLE_SIZE = 8, 64
"""The task counts for estimating a level's heuristic baseline.

The full sample is taken if a heuristic scores on the first.
"""
HARD_SAMPLE_SIZE, HARD_LEVEL_FRACTION = 3, 0.6
"""The first sample's size above this fraction of the levels, where tasks are slow to generate."""


class ComputeOnceCache(Generic[Key, Value]):
    """A bounded cache for threads, in which concurrent callers share one computation."""

    def __init__(self, compute: Callable[[Key], Value], max_size: int) -> None:
        self._compute, self._max_size = compute, max_size
        self._entries: dict[Key, tuple[ForkSafeLock, list[Value]]] = {}
        self._lock = ForkSafeLock()

    def get(self, key: Key) -> Value:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = ForkSafeLock(), []
            lock, values = self._entries[key]
            if len(self._entries) > self._max_size:
                del self._entries[next(iter(self._entries))]
        with lock:
            if not values:
                values.append(self._compute(key))
            return values[0]


class LevelSet:
    """A game at every level. Index i is task `i // game.levels` of level `i % game.levels`.

    Raises:
        InputError: If the game has no levels, or its settings already fix the difficulty.
    """

    def __init__(self, game: AnyGame) -> None:
        settings = game.settings
        if not game.levels:
            raise InputError("this game has no levels")
        names = ("level", "problems_file", *settings.set_by_level)
        if conflicts := [name for name in names if getattr(settings, name) is not None]:
            raise InputError(
                "--ladder and --levels choose each task's level, so they cannot be combined with "
                + " or ".join(conflicts)
            )
        self.game = game
        self._games = [game.at_level(level) for level in range(game.levels)]
        self._tasks = ComputeOnceCache(self._generate_task, max_size=256)
        self.baselines: dict[int, LevelBaseline] = {}
        """The levels that have been measured, or that a resumed run has stored."""

    def get_task(self, index: int) -> Task:
        return self._tasks.get(index)

    def _generate_task(self, index: int) -> Task:
        number, level = divmod(index, self.game.levels)
        task: Task = self._games[level].task(number)
        return task

    def get_baseline(self, level: int) -> LevelBaseline:
        """Return the baseline of `level`, from its first tasks, which all players share."""
        if level not in self.baselines:
            self.baselines[level] = self._measure_baseline(level)
        return self.baselines[level]

    def _measure_baseline(self, level: int) -> LevelBaseline:
        game, is_hard = self._games[level], level > HARD_LEVEL_FRACTION * self.game.levels
        tasks = self._list_tasks(level, HARD_SAMPLE_SIZE if is_hard else FIRST_SAMPLE_SIZE)
        if exact := _compute_exact_baseline(game, tasks):
            return exact
        baseline = measure_level_baseline(game, tasks)
        if not baseline.floor and game.luck_free_metric is None:
            return baseline
        tasks = self._list_tasks(level, FIRST_SAMPLE_SIZE if is_hard else FULL_SAMPLE_SIZE)
        return replace(measure_level_baseline(game, tasks, 0), depth=baseline.depth)

    def _list_tasks(self, level: int, count: int) -> list[Task]:
        return [self.get_task(number * self.game.levels + level) for number in range(count)]


class TaskBaselineSource:
    """Level baselines from the played tasks themselves, where no `LevelSet` chose those tasks."""

    def __init__(self, game: AnyGame) -> None:
        self._game = game
        self._exact_baselines: dict[int, LevelBaseline | None] = {}
        self._task_counts: Counter[tuple[str | None, int]] = Counter()

    def measure_baseline(self, task: Task) -> LevelBaseline:
        """Measure the baseline of `task`.

        Depth is costly, so only a level's first few tasks get one.
        """
        assert task.level is not None
        if task.level < self._game.levels and task.level not in self._exact_baselines:
            game = self._game.at_level(task.level)
            self._exact_baselines[task.level] = _compute_exact_baseline(game, [task])
        if exact := self._exact_baselines.get(task.level):
            return exact
        self._task_counts[task.variant, task.level] += 1
        has_depth = self._task_counts[task.variant, task.level] <= HARD_SAMPLE_SIZE
        return measure_level_baseline(self._game, [task], depth_sample_size=int(has_depth))


def _compute_exact_baseline(game: AnyGame, tasks: list[Task]) -> LevelBaseline | None:
    if (exact := game.get_level_baseline()) is None:
        return None
    floor, ceiling = exact
    return LevelBaseline({"exact": floor}, ceiling, compute_median_depth(map(game.depth, tasks)))
