"""Adaptive evaluation (`--ladder`): choosing each task's level from the results so far.

The schedule is a function of the results alone, never of their timing. Results are committed in
the order in which their tasks were issued, and each commit issues tasks until a window is full.
The window depends only on the committed results, so any concurrency gives the same tasks, and a
resumed run rebuilds its schedule by replaying its saved results.
"""

from collections import Counter, deque
from collections.abc import Mapping
from typing import NamedTuple

from engine.metrics.baselines import LevelBaseline
from engine.metrics.horizon import GOLDEN_RATIO
from engine.metrics.level_results import PosteriorPair, Trial

MIN_WINDOW = 4
RESULTS_PER_WINDOW_SLOT = 3
"""The window grows by one per this many results.

Tasks issued before earlier results arrive are less informative.
"""
EASY_TASK_PERIOD = 6
"""One task in this many is below the horizon, to measure the lapse rate and smaller budgets."""
PROBE_PERIOD, PROBE_LEVELS = 4, range(3, 8)
"""Until a task is solved, one in this many is at these levels, in case only low levels fail."""
ERRORS_TO_CLOSE_LEVEL = 3


class TrialResult(NamedTuple):
    trial: Trial
    baseline: LevelBaseline
    has_task_error: bool = False
    """Whether the episode has no score for a reason that may lie in its task, such as length."""


class AdaptiveScheduler:
    """Issues task indexes. Index i is task `i // level_count` of level `i % level_count`.

    Args:
        level_count: The number of levels.
        episode_count: The maximum number of episodes in the schedule.
        saved_results: The scored episodes of a run that is being resumed, by task index.
        counts_all_saved: Whether saved episodes that the schedule does not reach also count toward
            `episode_count`, as those of an earlier version's scheduler must.
    """

    def __init__(
        self,
        level_count: int,
        episode_count: int,
        saved_results: Mapping[int, TrialResult] | None = None,
        counts_all_saved: bool = False,
    ) -> None:
        self.posteriors = PosteriorPair(level_count)
        self._level_count = level_count
        self._episode_count = episode_count
        self._uncommitted_results = dict(saved_results or {})
        self._remaining_count = episode_count - counts_all_saved * len(self._uncommitted_results)
        self._issued_by_level: Counter[int] = Counter()
        self._in_window: deque[int] = deque()
        self._unstarted: deque[int] = deque()
        self._task_errors_by_level: Counter[int] = Counter()
        self._highest_scored_level = 0
        self._has_success = False
        self._advance_window()

    def take_index(self) -> int | None:
        """Return the next task to play, or None if none can start before another result."""
        if not self._unstarted or self._remaining_count <= 0:
            return None
        self._remaining_count -= 1
        return self._unstarted.popleft()

    def has_issued(self, index: int) -> bool:
        number, level = divmod(index, self._level_count)
        return number < self._issued_by_level[level]

    def report_result(self, index: int, result: TrialResult) -> None:
        self._uncommitted_results[index] = result
        if index == self._in_window[0]:
            self._advance_window()

    def _advance_window(self) -> None:
        self._fill_window()
        while self._in_window and self._in_window[0] in self._uncommitted_results:
            self._commit_result(self._uncommitted_results.pop(self._in_window.popleft()))
            self._fill_window()

    def _commit_result(self, result: TrialResult) -> None:
        trial = result.trial
        self.posteriors.record(trial, result.baseline)
        self._task_errors_by_level[trial.level] += result.has_task_error
        if trial.success is not None:
            self._highest_scored_level = max(self._highest_scored_level, trial.level)
            self._has_success |= result.baseline.scale_success(trial.success) >= 0.5

    def _fill_window(self) -> None:
        if self.posteriors.is_settled:
            return
        window = MIN_WINDOW
        if not self._is_ascending():
            window += self.posteriors.scored_count // RESULTS_PER_WINDOW_SLOT
        while len(self._in_window) < window and self._issued_by_level.total() < self._episode_count:
            level = min(self._choose_level(), self._find_highest_open_level())
            index = self._issued_by_level[level] * self._level_count + level
            self._issued_by_level[level] += 1
            self._in_window.append(index)
            if index not in self._uncommitted_results:
                self._unstarted.append(index)

    def _is_ascending(self) -> bool:
        """Return whether a wide window would spend episodes on probably too easy levels."""
        posterior = self.posteriors.high
        return posterior.max_trial_level < posterior.get_quantile(0.5)

    def _choose_level(self) -> int:
        number = self._issued_by_level.total()
        readings = self.posteriors.readings
        posterior = readings[number % len(readings)]
        cycle, position = divmod(number, PROBE_PERIOD)
        if not self._has_success and cycle and position == PROBE_PERIOD - 1:
            return PROBE_LEVELS[cycle % len(PROBE_LEVELS)]
        cycle, position = divmod(number, EASY_TASK_PERIOD)
        if position == EASY_TASK_PERIOD - 1 and not self._is_ascending():
            return int(max(posterior.get_quantile(0.5), 0) * (cycle * GOLDEN_RATIO % 1))
        return posterior.sample_level(number)

    def _find_highest_open_level(self) -> int:
        """Return the highest level to issue.

        Levels whose requests keep failing are excluded, since they would use up the episodes.
        """
        error_count = 0
        for level in range(self._highest_scored_level + 1, self._level_count):
            error_count += self._task_errors_by_level[level]
            if error_count >= ERRORS_TO_CLOSE_LEVEL:
                return level - 1
        return self._level_count - 1
