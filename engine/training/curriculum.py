"""An adaptive curriculum: training tasks at the levels where about half of the rollouts succeed."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np

from engine.errors import InputError
from engine.game import AnyGame, Score, Task
from engine.loader import load
from engine.locks import ForkSafeLock
from engine.metrics.horizon import Horizon
from engine.parallel.worker_pool import open_dask_pool, open_local_pool
from engine.registry import get_game_class
from engine.taskfile.weighted_schedule import WeightedSchedule
from engine.training.arguments import validate_integer, validate_level_range
from engine.training.curriculum_state import (
    DEFAULT_MAX_REPEATS,
    DEFAULT_MEMORY,
    CurriculumState,
    merge_upper_levels,
)
from engine.training.prefetcher import TaskKey, TaskPrefetcher
from engine.training.task_sampler import TaskSampler
from engine.validation import parse_json, prefix_errors, validate_model

MAX_BATCH_SIZE = 1_000_000
MAX_WORKER_COUNT = 1024

SamplersByGame = dict[str, list[TaskSampler]]


class Curriculum:
    """Draws train tasks from several games, and tracks the learner's horizon in each variant.

    The tasks depend only on the arguments and the sequence of calls, and not on the workers.
    Threads may share a curriculum. Use it as a context manager, or call `close`, to end its workers
    before the process does.

    Args:
        games: The settings of each game, by id. With several games, rewards are scaled to at most
            about 1, unless a game's settings choose a scale.
        weights: The relative frequency of each game, 1 by default.
        memory: A reported rollout decays over about this many later ones of its variant.
        seed: Selects the task sequence. Give each training process its own.
        level_range: The lowest and highest level to draw, inclusive. By default, all levels.
        max_repeats: The limit on repeats of one task. A task whose group has both successes and
            failures may be drawn again, as often as needed for 80% of all groups to have both.
        worker_count: The number of processes that generate tasks ahead. With 0, `draw` generates.
        dask_address: The scheduler of a Dask cluster that generates tasks ahead instead.

    Raises:
        InputError: If an argument or a game's setting is invalid.
    """

    def __init__(
        self,
        games: Mapping[str, Mapping[str, Any]],
        weights: Mapping[str, float] | None = None,
        memory: float = DEFAULT_MEMORY,
        *,
        seed: int = 0,
        level_range: tuple[int, int] | None = None,
        max_repeats: int = DEFAULT_MAX_REPEATS,
        worker_count: int = 0,
        dask_address: str | None = None,
    ) -> None:
        arguments = {
            "games": games,
            "weights": weights or {},
            "memory": memory,
            "seed": validate_integer("seed", seed),
            "level_range": None if level_range is None else validate_level_range(level_range),
            "max_repeats": validate_integer("max_repeats", max_repeats),
        }
        config = validate_model(CurriculumState, arguments)
        if len(config.games) > 1:
            for env, settings in config.games.items():
                game_class = get_game_class(env)
                with prefix_errors(game_class.id):
                    config.games[env] = game_class.get_unit_reward_settings(settings)
        self._initialize(config, worker_count, dask_address)

    def _initialize(
        self, config: CurriculumState, worker_count: int, dask_address: str | None
    ) -> None:
        self._worker_count = validate_integer("worker_count", worker_count, 0, MAX_WORKER_COUNT)
        self._dask_address = dask_address
        if dask_address is not None and worker_count:
            raise InputError(f"worker_count is {worker_count}, expected 0 with a dask_address")
        self._samplers: SamplersByGame = {}
        settings_by_game = {}
        for name, settings in config.games.items():
            env = get_game_class(name).id
            with prefix_errors(env):
                game = _load_train_game(env, settings)
                self._samplers[env] = _create_samplers(game, config)
            # The validated values, since an argument such as a numpy number is not JSON.
            settings_by_game[env] = game.settings.model_dump(mode="json", include=set(settings))
        self._schedule = WeightedSchedule(list(settings_by_game), config.weights)
        self._config = config.model_copy(
            update={"format": 2, "games": settings_by_game, "weights": self._schedule.weights}
        )
        self._draw_count = config.drawn
        self._lock = ForkSafeLock()
        self._prefetchers: dict[int, TaskPrefetcher] = {}
        """The prefetchers by process id, since a forked child cannot use its parent's workers."""

    def draw(self, number: int | None = None) -> tuple[AnyGame, Task]:
        """Return the next game and task.

        Args:
            number: If given, a position that selects the same task until the next report. Such a
                task is neither prefetched nor a repeat.
        """
        if number is None:
            return self.draw_batch(1)[0]
        number = validate_integer("number", number)
        with self._lock:
            sampler, variant_number = self._select_sampler(self._samplers, number)
            key = sampler.select_numbered_task(variant_number)
        game = sampler.get_game(key.level)
        return game, game.task(key.task_index)

    def draw_batch(self, count: int) -> list[tuple[AnyGame, Task]]:
        """Return the next `count` (game, task) pairs, and prefetch a batch of the same size.

        Raises:
            InputError: If `count` is not an integer from 0 to 1,000,000.
            RunError: If a worker process dies or the Dask cluster fails.
        """
        count = validate_integer("count", count, 0, MAX_BATCH_SIZE)
        with self._lock:
            selections = self._select_tasks(self._samplers, count)
            self._draw_count += count
        fresh = [(sampler, key) for sampler, key in selections if isinstance(key, TaskKey)]
        if prefetcher := self._get_prefetcher():
            generated = iter(prefetcher.take_tasks([key for _, key in fresh]))
            self.prefetch_batch(count)
        else:
            generated = (sampler.get_game(key.level).task(key.task_index) for sampler, key in fresh)
        tasks = [task if isinstance(task, Task) else next(generated) for _, task in selections]
        return [(self.get_game(task), task) for task in tasks]

    def prefetch_batch(self, count: int) -> None:
        """Start generating what `draw_batch(count)` would return now, if there are workers.

        They then generate the adjacent levels, so that the batch is also ready if the horizon
        moves.
        """
        count = validate_integer("count", count, 0, MAX_BATCH_SIZE)
        if (prefetcher := self._get_prefetcher()) is None:
            return
        with self._lock:
            copies = {
                env: [sampler.copy_position() for sampler in samplers]
                for env, samplers in self._samplers.items()
            }
            selections = self._select_tasks(copies, count)
        fresh = [(sampler, key) for sampler, key in selections if isinstance(key, TaskKey)]
        neighbor_keys = [
            neighbor for sampler, key in fresh for neighbor in sampler.select_neighbor_tasks(key)
        ]
        prefetcher.prefetch_tasks([key for _, key in fresh], neighbor_keys)

    def report(self, task: Task, score: Score | bool) -> None:
        """Record one rollout of a drawn task. Reports may arrive late and in any order.

        Raises:
            InputError: If `task` is not from this curriculum, or `score` has another type.
        """
        is_solved = _is_solved(score)
        sampler, level = self._find_sampler(task)
        with self._lock:
            sampler.posterior.record(level, is_solved)

    def report_group(self, task: Task, scores: Sequence[Score | bool]) -> None:
        """Record all rollouts of one draw. If their outcomes are mixed, the task may be repeated.

        Raises:
            InputError: If `task` is not from this curriculum, or a score has another type.
        """
        if not isinstance(scores, Sequence | np.ndarray):
            raise InputError(f"scores has type {type(scores).__name__}, expected a list")
        outcomes = [_is_solved(score) for score in scores]
        sampler, level = self._find_sampler(task)
        with self._lock:
            sampler.record_group(task, level, outcomes)

    def get_game(self, task: Task) -> AnyGame:
        """Return the game that `task` was drawn from, or raise `InputError` if there is none."""
        sampler, level = self._find_sampler(task)
        return sampler.get_game(level)

    def horizons(self) -> dict[str, Horizon]:
        """Return the learner's horizons, by `ID/TYPE` for a game with several types, else `ID`."""
        with self._lock:
            samplers = self._get_samplers_by_key().items()
            return {key: sampler.posterior.estimate_horizon() for key, sampler in samplers}

    def to_json(self) -> str:
        """Return the arguments, the reported results and the position in the task sequence."""
        with self._lock:
            samplers = self._get_samplers_by_key().items()
            progress = {
                "drawn": self._draw_count,
                "evidence": {key: sampler.posterior.get_evidence() for key, sampler in samplers},
                "samplers": {key: sampler.get_state() for key, sampler in samplers},
            }
            return self._config.model_copy(update=progress).model_dump_json()

    @classmethod
    def from_json(
        cls, text: str, *, worker_count: int = 0, dask_address: str | None = None
    ) -> Self:
        """Return a curriculum that continues as the saved one would, with the same reward scales.

        Args:
            text: A result of `to_json`.
            worker_count: As in the constructor. It depends on the machine, and is not saved.
            dask_address: As in the constructor. It is not saved either.

        Raises:
            InputError: If `text` is not a valid state.
        """
        curriculum = cls.__new__(cls)
        with prefix_errors("the saved curriculum"):
            state = validate_model(CurriculumState, parse_json(text))
            curriculum._initialize(state, worker_count, dask_address)
            curriculum._restore_progress(state)
        return curriculum

    def close(self) -> None:
        """End the workers and discard prefetched tasks. A later draw starts new workers."""
        if prefetcher := self._prefetchers.get(os.getpid()):
            prefetcher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[[str], Self], tuple[str]]:
        restore = partial(
            self.from_json, worker_count=self._worker_count, dask_address=self._dask_address
        )
        return restore, (self.to_json(),)

    def _restore_progress(self, state: CurriculumState) -> None:
        samplers = self._get_samplers_by_key()
        is_pooled = state.format == 1  # every variant then starts from its game's results
        _check_keys("evidence", state.evidence, self._samplers if is_pooled else samplers)
        _check_keys("samplers", state.samplers, {} if is_pooled else samplers)
        for key, sampler in samplers.items():
            posterior = sampler.posterior
            posterior.restore_evidence(
                merge_upper_levels(state.evidence[sampler.env], posterior.level_count)
                if is_pooled
                else state.evidence[key]
            )
        for key, sampler_state in state.samplers.items():
            for task in samplers[key].restore_state(sampler_state):
                self.get_game(task)

    def _get_samplers_by_key(self) -> dict[str, TaskSampler]:
        return {
            f"{env}/{sampler.variant}" if len(samplers) > 1 else env: sampler
            for env, samplers in self._samplers.items()
            for sampler in samplers
        }

    def _select_sampler(self, samplers: SamplersByGame, number: int) -> tuple[TaskSampler, int]:
        """Return the sampler of draw `number`, and the draw's number within that sampler."""
        # The offset keeps processes with small batches from all drawing the same game.
        env, game_number = self._schedule.get_entry(number + self._config.seed)
        variant_number, variant_index = divmod(game_number, len(samplers[env]))
        return samplers[env][variant_index], variant_number

    def _select_tasks(
        self, samplers: SamplersByGame, count: int
    ) -> list[tuple[TaskSampler, Task | TaskKey]]:
        numbers = range(self._draw_count, self._draw_count + count)
        slots = (self._select_sampler(samplers, number) for number in numbers)
        return [(sampler, sampler.select_next_task(number)) for sampler, number in slots]

    def _find_sampler(self, task: Task) -> tuple[TaskSampler, int]:
        """Return the sampler that `task` came from, and the task's level."""
        if not isinstance(task, Task):
            raise InputError(f"task has type {type(task).__name__}, expected a drawn Task")
        for sampler in chain.from_iterable(self._samplers.values()):
            is_same_game = task.id.startswith(f"{sampler.env}-level{task.level}-")
            if task.level is not None and is_same_game and task.variant == sampler.variant:
                return sampler, task.level
        keys = ", ".join(self._get_samplers_by_key())
        raise InputError(f"task {task.id} is not from a level of {keys}")

    def _get_prefetcher(self) -> TaskPrefetcher | None:
        if self._dask_address is not None:
            open_pool = partial(open_dask_pool, self._dask_address)
        elif self._worker_count:
            open_pool = partial(open_local_pool, self._worker_count)
        else:
            return None
        return self._prefetchers.setdefault(os.getpid(), TaskPrefetcher(open_pool))


def _load_train_game(env: str, settings: dict[str, Any]) -> AnyGame:
    if (level := settings.get("level")) is not None:
        raise InputError(f"level is {level!r}, expected none: a curriculum takes level_range")
    if (split := settings.get("split")) not in (None, "train"):
        raise InputError(f"split is {split!r}, expected 'train' in a curriculum")
    return load(env, **settings | {"level": 0, "split": "train"})


def _create_samplers(game: AnyGame, config: CurriculumState) -> list[TaskSampler]:
    lowest, highest = validate_level_range(config.level_range or (0, game.levels - 1))
    if lowest >= game.levels:
        raise InputError(f"level_range starts at {lowest}, expected at most {game.levels - 1}")
    levels = range(lowest, min(highest + 1, game.levels))
    return [TaskSampler(game, variant, levels, config) for variant in game.variants]


def _is_solved(score: Score | bool) -> bool:
    if not isinstance(score, Score | bool | np.bool_):
        raise InputError(f"score has type {type(score).__name__}, expected a Score or a bool")
    return score.solved if isinstance(score, Score) else bool(score)


def _check_keys(name: str, actual: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    if actual.keys() != expected.keys():
        raise InputError(f"{name} has keys {sorted(actual)}, expected {sorted(expected)}")
