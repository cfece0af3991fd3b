"""Comparing two players: paired differences of scores, and differences of (mean) horizons."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from statistics import fmean
from typing import NamedTuple

import numpy as np

from engine.metrics.aggregation import EpisodeAggregator, TimeoutReadings
from engine.metrics.horizon import GRID_STEP, Array, Horizon
from engine.metrics.intervals import estimate_mean


class Ranking(StrEnum):
    FIRST_HIGHER = "first_higher"
    SECOND_HIGHER = "second_higher"
    INCONCLUSIVE = "inconclusive"
    TOO_FEW_TASKS = "too_few_tasks"


class BoundedEstimate(NamedTuple):
    value: float | None
    """The point estimate, or None if the results do not support one."""
    low: float | None
    high: float | None
    """The ends of the 95% interval, or None if there are too few tasks for one."""

    @property
    def ranking(self) -> Ranking:
        """The ranking that the interval implies, for the first score minus the second."""
        if self.low is None or self.high is None:
            return Ranking.TOO_FEW_TASKS
        if self.low > 0:
            return Ranking.FIRST_HIGHER
        return Ranking.SECOND_HIGHER if self.high < 0 else Ranking.INCONCLUSIVE


@dataclass(frozen=True)
class PairedComparison:
    difference: BoundedEstimate
    task_count: int
    wins: int
    ties: int
    losses: int


def estimate_score(totals: EpisodeAggregator) -> BoundedEstimate:
    """Return the mean comparison metric of `totals`, with an interval.

    The interval covers both counting timeouts as failures and scoring their retries.
    """
    readings = totals.comparison_metric
    if not readings.high:
        return BoundedEstimate(None, None, None)
    limits = totals.score_limits
    intervals = [
        metric.estimate_mean().compute_interval(*limits) for metric in (readings.low, readings.high)
    ]
    value = None if totals.has_wide_range else intervals[1].mean
    ends = [end for one in intervals for end in (one.low, one.high) if end is not None]
    if len(ends) < 2 * len(intervals):
        return BoundedEstimate(value, None, None)
    return BoundedEstimate(value, min(ends), max(ends))


def average_by_problem(
    scores: Iterable[tuple[str, float | None, bool]],
) -> dict[str, tuple[float, float]]:
    """Return each problem's mean score under the low and the high timeout estimate.

    Args:
        scores: For each episode, its problem, its score or None, and whether it had a timeout.

    Returns:
        The input of `compare_paired_scores`. A problem that only ever timed out has the mean of
        the other problems as its high estimate, so that it is not dropped from the low one.
    """
    readings, keys = TimeoutReadings(), dict[str, int]()
    for problem, score, timed_out in scores:
        readings.add(score, timed_out, keys.setdefault(problem, len(keys)))
    if (mean := readings.high.mean) is None:
        return {}
    lows, highs = readings.low.compute_task_means(), readings.high.compute_task_means()
    return {
        problem: (lows[key], highs.get(key, max(mean, lows[key])))
        for problem, key in keys.items()
        if key in lows
    }


def compare_paired_scores(
    first: Mapping[str, tuple[float, float]],
    second: Mapping[str, tuple[float, float]],
    max_difference: float,
) -> PairedComparison | None:
    """Compare two players on the problems that both played.

    Args:
        first: For each problem, the mean score under the low and the high timeout estimate.
        second: The same for the other player.
        max_difference: The most by which two scores of one problem can differ.

    Returns:
        The first score minus the second, with an interval that covers both estimates. None if the
        players have no problem in common.
    """
    pairs = [(scores, second[problem]) for problem, scores in first.items() if problem in second]
    if not pairs:
        return None
    # Rounded, so that equal scores that were summed in another order still tie.
    differences = [round(left[1] - right[1], 9) for left, right in pairs]
    lower = estimate_mean(round(left[0] - right[1], 9) for left, right in pairs)
    upper = estimate_mean(round(left[1] - right[0], 9) for left, right in pairs)
    standard_error = max(lower.standard_error or 0, upper.standard_error or 0)
    value = fmean(differences) if upper.mean - lower.mean <= standard_error else None
    low = lower.compute_interval(-max_difference, max_difference).low
    high = upper.compute_interval(-max_difference, max_difference).high
    difference = BoundedEstimate(value, low, high)
    signs = Counter(np.sign(differences).tolist())
    return PairedComparison(difference, len(pairs), signs[1], signs[0], signs[-1])


def average_horizons(horizons: Sequence[Horizon]) -> BoundedEstimate:
    """Return the mean of independent `horizons`, each clipped to its scale, with a 95% interval."""
    count, value = len(horizons), _average_points(horizons)
    lower = _convolve_distributions([horizon.lower_distribution for horizon in horizons])
    upper = _convolve_distributions([horizon.upper_distribution for horizon in horizons])
    low, high = _find_quantile(lower, 0.025) / count, _find_quantile(upper, 0.975) / count
    return _build_estimate(value, low, high)


def average_horizons_by_budget(
    parts: Sequence[Mapping[int, Horizon]],
) -> dict[int, BoundedEstimate]:
    """Return the mean horizon of `parts` at each token budget for which all have one.

    A part keeps its last horizon at larger budgets, since none of its episodes was longer.
    """
    if not parts or not all(parts):
        return {}
    first_budget = max(map(min, parts))
    return {
        budget: average_horizons([part[min(budget, max(part))] for part in parts])
        for budget in sorted({budget for part in parts for budget in part})
        if budget >= first_budget
    }


def compare_horizons(first: Sequence[Horizon], second: Sequence[Horizon]) -> BoundedEstimate:
    """Return the mean of `first` minus the mean of `second`, with a 95% interval.

    The two have the same length: one horizon each, or one for each part of a suite.
    """
    # Reversing a distribution turns the level h into (top - h), so the tops are subtracted again.
    offset = sum(horizon.level_count - 1 for horizon in second)
    lower = _convolve_distributions(
        [*(h.lower_distribution for h in first), *(h.upper_distribution[::-1] for h in second)]
    )
    upper = _convolve_distributions(
        [*(h.upper_distribution for h in first), *(h.lower_distribution[::-1] for h in second)]
    )
    low = (_find_quantile(lower, 0.025) - offset) / len(first)
    high = (_find_quantile(upper, 0.975) - offset) / len(first)
    first_mean, second_mean = _average_points(first), _average_points(second)
    difference = None if first_mean is None or second_mean is None else first_mean - second_mean
    return _build_estimate(difference, low, high)


def _average_points(horizons: Sequence[Horizon]) -> float | None:
    points = [horizon.point for horizon in horizons if horizon.point is not None]
    return fmean(points) if len(points) == len(horizons) else None


def _build_estimate(value: float | None, low: float, high: float) -> BoundedEstimate:
    if value is None:
        return BoundedEstimate(None, round(low, 2), round(high, 2))
    return BoundedEstimate(round(value, 2), round(min(low, value), 2), round(max(high, value), 2))


def _convolve_distributions(distributions: Sequence[Array]) -> Array:
    """Return the convolution of `distributions`, of independent variables on one grid."""
    return reduce(lambda total, term: np.convolve(total, term).astype(np.float64), distributions)


def _find_quantile(distribution: Array, probability: float) -> float:
    return float(np.searchsorted(distribution.cumsum(), probability)) * GRID_STEP
