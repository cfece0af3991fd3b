"""Means and confidence intervals. Rollouts of a task are correlated, so the task is the unit.

An interval is Gaffke's bound for the mean of a bounded variable: each end is a quantile of the
Bayesian bootstrap of the sample plus one observation at that end of the variable's range. The
bootstrap distribution is approximated by the beta distribution with its support, mean and variance.
For binary scores this is exactly the Clopper-Pearson interval, and for many tasks it approaches the
normal one. Unlike Student's t interval, it has a positive width when all scores are equal. For the
differences of binary scores, it excludes 0 where the sign test does, except at p from 0.03 to 0.05.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

MIN_TASKS_FOR_INTERVAL = 5

_TAIL_PROBABILITY = 0.025
_GRID_SIZE, _GRID_DEVIATIONS = 4000, 12


class Interval(NamedTuple):
    mean: float
    low: float | None = None
    high: float | None = None
    """The ends of the 95% interval, or None below `MIN_TASKS_FOR_INTERVAL` tasks."""


class Estimate(NamedTuple):
    mean: float
    standard_error: float | None
    """The standard error of the mean, or None for a single task."""
    task_count: int
    minimum: float
    maximum: float
    """The lowest and the highest value of a task."""

    def compute_interval(self, lower_limit: float, upper_limit: float) -> Interval:
        """Return the 95% interval of the mean, if a task's value can reach both limits.

        A limit is extended to any observed value that lies beyond it.
        """
        if self.task_count < MIN_TASKS_FOR_INTERVAL:
            return Interval(self.mean)
        return Interval(
            self.mean,
            self._compute_bound(self.maximum, min(lower_limit, self.minimum)),
            self._compute_bound(self.minimum, max(upper_limit, self.maximum)),
        )

    def _compute_bound(self, origin: float, limit: float) -> float:
        """Return the interval's end toward `limit`. `origin` is the farthest observed value."""
        count, scale = self.task_count, limit - origin
        if math.isclose(limit, origin, abs_tol=1e-9):
            return limit
        # The moments of the sample and `limit`, scaled so that `origin` is 0 and `limit` is 1.
        sample_mean = max(0, (self.mean - origin) / scale)
        squares = ((self.standard_error or 0) / scale) ** 2 * count * (count - 1)
        mean = (count * sample_mean + 1) / (count + 1)
        squares += (1 - sample_mean) ** 2 * count / (count + 1)
        variance = squares / (count + 1) / (count + 2)
        return origin + scale * _compute_beta_quantile(mean, variance, 1 - _TAIL_PROBABILITY)


class MetricAccumulator:
    """One metric of many episodes, in packed arrays, since a run may have millions."""

    def __init__(self) -> None:
        self._task_keys, self._values = array("q"), array("d")
        self._unkeyed_count, self._unkeyed_sum, self._unkeyed_squares = 0, 0.0, 0.0
        self._unkeyed_minimum, self._unkeyed_maximum = math.inf, -math.inf

    def add(self, value: float, task_key: int | None = None) -> None:
        """Add `value`. Without a `task_key` it counts as a separate task, and takes no memory."""
        if task_key is None:
            self._unkeyed_count += 1
            self._unkeyed_sum += value
            self._unkeyed_squares += value * value
            self._unkeyed_minimum = min(self._unkeyed_minimum, value)
            self._unkeyed_maximum = max(self._unkeyed_maximum, value)
        else:
            self._task_keys.append(task_key)
            self._values.append(value)

    def __len__(self) -> int:
        return self._unkeyed_count + len(self._values)

    def group_by_task(self) -> dict[int, list[float]]:
        groups = defaultdict(list)
        for task_key, value in zip(self._task_keys, self._values, strict=True):
            groups[task_key].append(value)
        return groups

    def compute_task_means(self) -> dict[int, float]:
        return {task_key: fmean(values) for task_key, values in self.group_by_task().items()}

    def estimate_mean(self) -> Estimate:
        """Return the mean over tasks of each task's mean. There must be at least one value."""
        means = self.compute_task_means().values()
        count, total = self._unkeyed_count, self._unkeyed_sum
        task_count = len(means) + count
        mean = math.fsum([*means, total]) / task_count
        squares = math.fsum((task_mean - mean) ** 2 for task_mean in means)
        squares += max(0, self._unkeyed_squares - mean * (2 * total - count * mean))
        error = math.sqrt(squares / (task_count - 1) / task_count) if task_count > 1 else None
        extremes = min([*means, self._unkeyed_minimum]), max([*means, self._unkeyed_maximum])
        return Estimate(mean, error, task_count, *extremes)

    @property
    def mean(self) -> float | None:
        return self.estimate_mean().mean if self else None


def estimate_mean(task_values: Iterable[float]) -> Estimate:
    """Return the mean and standard error of `task_values`, which has one value per task."""
    accumulator = MetricAccumulator()
    for task_key, value in enumerate(task_values):
        accumulator.add(value, task_key)
    return accumulator.estimate_mean()


def _compute_beta_quantile(mean: float, variance: float, probability: float) -> float:
    """Return a quantile of the beta distribution with `mean` and `variance`, by the midpoint rule.

    Both shape parameters must be at least 1, so that the density is bounded.
    """
    concentration, radius = mean * (1 - mean) / variance - 1, _GRID_DEVIATIONS * variance**0.5
    edges = np.linspace(max(0, mean - radius), min(1, mean + radius), _GRID_SIZE + 1)
    midpoints = (edges[:-1] + edges[1:]) / 2
    log_density = (mean * concentration - 1) * np.log(midpoints)
    log_density += ((1 - mean) * concentration - 1) * np.log1p(-midpoints)
    cumulative = np.exp(log_density - log_density.max()).cumsum()
    return float(np.interp(probability * cumulative[-1], cumulative, edges[1:]))


def estimate_pass_at_k(solved_by_task: Iterable[Sequence[float]], k: int) -> float | None:
    """Return the unbiased pass@k over the tasks that have at least `k` rollouts, if any do."""
    probabilities = [
        1 - math.comb(solved.count(0), k) / math.comb(len(solved), k)
        for solved in solved_by_task
        if len(solved) >= k
    ]
    return fmean(probabilities) if probabilities else None
