"""Which episodes a run plays: a fixed set of tasks, a sweep of levels, or an adaptive choice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from engine.evaluation.adaptive_scheduler import AdaptiveScheduler, TrialResult
from engine.evaluation.errors import ErrorCode
from engine.evaluation.level_set import ComputeOnceCache, LevelSet, TaskBaselineSource
from engine.game import AnyGame, Task
from engine.metrics.baselines import LevelBaseline, play_task_baselines
from engine.metrics.episode_result import EpisodeResult
from engine.metrics.level_results import Trial


class Assignment(NamedTuple):
    task_index: int
    rollout: int = 0


class EpisodeBaselines(NamedTuple):
    by_player: dict[str, float]
    level: LevelBaseline | None


class Schedule(Protocol):
    """The order of a run's episodes.

    `get_task` and `get_baselines` may be slow, and are called from worker threads.
    """

    def owns_episode(self, episode: EpisodeResult) -> bool: ...

    def restore_episodes(self, episodes: Iterable[EpisodeResult], is_converted: bool) -> None:
        """Restore the scored `episodes` of a resumed run, before any assignment.

        `is_converted` says that an earlier version chose some of them.
        """

    def includes_episode(self, episode: EpisodeResult) -> bool:
        """Return whether the saved `episode` is part of the finished schedule."""

    def take_assignment(self) -> Assignment | None:
        """Return the next episode to play, or None if none can start now."""

    def get_task(self, index: int) -> Task: ...

    def get_baselines(self, index: int) -> EpisodeBaselines: ...

    def report_episode(self, episode: EpisodeResult) -> None: ...


class FixedSchedule:
    """Schedules `task_count` tasks `rollout_count` times each, cycling through any `levels`."""

    def __init__(
        self, game: AnyGame, task_count: int, rollout_count: int, levels: Sequence[int] = ()
    ) -> None:
        self._game, self._levels = game, levels
        self._level_set = LevelSet(game) if levels else None
        self._level_baselines = TaskBaselineSource(game) if levels else None
        self._tasks = ComputeOnceCache[int, Task](game.task, max_size=64)
        self._baselines = ComputeOnceCache(self._measure_baselines, max_size=64)
        self._saved: set[Assignment] = set()
        self._assignments = self._iterate_assignments(task_count, rollout_count)

    def _iterate_assignments(self, task_count: int, rollout_count: int) -> Iterator[Assignment]:
        for index in range(task_count):
            if self._levels:
                number, position = divmod(index, len(self._levels))
                index = number * self._game.levels + self._levels[position]
            for rollout in range(rollout_count):
                if (index, rollout) not in self._saved:
                    yield Assignment(index, rollout)

    def owns_episode(self, episode: EpisodeResult) -> bool:
        return True

    def restore_episodes(self, episodes: Iterable[EpisodeResult], is_converted: bool) -> None:
        self._saved.update(Assignment(episode.index or 0, episode.rollout) for episode in episodes)

    def includes_episode(self, episode: EpisodeResult) -> bool:
        return True

    def take_assignment(self) -> Assignment | None:
        return next(self._assignments, None)

    def get_task(self, index: int) -> Task:
        return self._level_set.get_task(index) if self._level_set else self._tasks.get(index)

    def get_baselines(self, index: int) -> EpisodeBaselines:
        return self._baselines.get(index)

    def _measure_baselines(self, index: int) -> EpisodeBaselines:
        task, source = self.get_task(index), self._level_baselines
        level_baseline = None if source is None else source.measure_baseline(task)
        return EpisodeBaselines(play_task_baselines(self._game, task), level_baseline)

    def report_episode(self, episode: EpisodeResult) -> None:
        pass


class AdaptiveSchedule:
    """Schedules up to `episode_count` tasks of one variant, at levels selected from the results."""

    def __init__(self, game: AnyGame, variant: str | None, episode_count: int) -> None:
        self._game, self._variant, self._episode_count = game, variant, episode_count
        self._level_set = LevelSet(game)
        self._scheduler = AdaptiveScheduler(game.levels, episode_count)
        self._is_converted = False

    def owns_episode(self, episode: EpisodeResult) -> bool:
        return episode.variant == self._variant

    def restore_episodes(self, episodes: Iterable[EpisodeResult], is_converted: bool) -> None:
        results = {episode.index or 0: self._convert_episode(episode) for episode in episodes}
        for result in results.values():
            self._level_set.baselines[result.trial.level] = result.baseline
        self._scheduler = AdaptiveScheduler(
            self._game.levels, self._episode_count, results, is_converted
        )
        self._is_converted = is_converted

    def includes_episode(self, episode: EpisodeResult) -> bool:
        return self._is_converted or self._scheduler.has_issued(episode.index or 0)

    def take_assignment(self) -> Assignment | None:
        index = self._scheduler.take_index()
        return None if index is None else Assignment(index)

    def get_task(self, index: int) -> Task:
        return self._level_set.get_task(index)

    def get_baselines(self, index: int) -> EpisodeBaselines:
        return EpisodeBaselines({}, self._level_set.get_baseline(index % self._game.levels))

    def report_episode(self, episode: EpisodeResult) -> None:
        self._scheduler.report_result(episode.index or 0, self._convert_episode(episode))

    def _convert_episode(self, episode: EpisodeResult) -> TrialResult:
        assert episode.level_baseline is not None
        code = episode.error_code
        has_task_error = code is not None and ErrorCode(code).is_task_specific
        trial = Trial.from_episode(self._game, episode)
        return TrialResult(trial, episode.level_baseline, has_task_error)


def attach_task(
    episode: EpisodeResult, assignment: Assignment, task: Task, baselines: EpisodeBaselines
) -> EpisodeResult:
    """Return `episode` with the fields that identify its task and hold its baselines."""
    return replace(
        episode,
        index=assignment.task_index,
        rollout=assignment.rollout,
        variant=task.variant,
        level=task.level,
        task=task.to_json(),
        baselines=baselines.by_player,
        level_baseline=baselines.level,
    )
