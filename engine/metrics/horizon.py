"""The horizon fit: a Bayesian psychometric function of success against level.

The normalized score is modelled as `(1 - lapse) * logistic(slope * (midpoint - level))`, where the
lapse rate is the probability of failing a task however easy it is. The horizon is the level at
which that curve equals 0.5. The posterior is kept on a grid of (lapse, slope, horizon).
"""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from engine.errors import InputError

Array = NDArray[np.float64]

GRID_MARGIN = 4
"""Levels that the grid extends past each end of the scale, so that a horizon can lie outside."""
GRID_STEP = 0.1
SLOPES = np.geomspace(0.12, 4, 12)
LAPSE_RATES = np.array([0.01, 0.06, 0.14, 0.22, 0.3, 0.36, 0.42])
LAPSE_PRIOR = np.array([0.4, 0.15, 0.1, 0.1, 0.1, 0.1, 0.05])
MIN_FLOOR, MAX_FLOOR = 0.01, 0.9
"""Bounds on the guess rate, so that no result is impossible and every level is informative."""
MIN_MEASURED_WEIGHT = 0.05
"""A level counts as measured until its episodes have decayed to this total weight."""
MISFIT_Z_SCORE = 3.3
"""The goodness-of-fit test rejects the curve at about p < 0.0005."""
GOLDEN_RATIO = (5**0.5 - 1) / 2
"""Its multiples modulo 1 are a low-discrepancy sequence."""


class HorizonStatus(StrEnum):
    MEASURED = "measured"
    AT_LEAST = "at_least"
    """The curve is still above 50% at the highest level that has a score."""
    AT_MOST = "at_most"
    """The curve is already below 50% at the lowest level that has a score."""
    RANGE = "range"
    """The horizon depends on whether episodes with a timeout count as failed."""
    NO_FIT = "no_fit"


@dataclass(frozen=True)
class Horizon:
    level: float
    """The posterior median, limited to the levels that have a score."""
    low: float
    high: float
    """The ends of the 95% credible interval. They may lie outside the scale."""
    slope: float
    lapse: float
    level_count: int
    status: HorizonStatus
    lower_distribution: Array = field(compare=False, repr=False)
    upper_distribution: Array = field(compare=False, repr=False)
    """Probabilities of the levels 0, `GRID_STEP`, ... to the top of the scale. The two differ in
    whether the probability of unmeasured levels is assigned to the lowest or highest of them."""

    @property
    def point(self) -> float | None:
        """`level`, or None if the results do not support a point estimate."""
        return None if self.status in (HorizonStatus.RANGE, HorizonStatus.NO_FIT) else self.level

    @property
    def is_undetermined(self) -> bool:
        """Whether the curve does not fit, or the interval supports no bound within the scale."""
        return (
            self.status is HorizonStatus.NO_FIT
            or (self.status is HorizonStatus.AT_LEAST and self.low < 0)
            or (self.status is HorizonStatus.AT_MOST and self.high > self.level_count - 1)
        )

    @property
    def label(self) -> str:
        """The horizon as text: a point estimate, a bound or a range, depending on `status`.

        A bound is the end of the interval, which is `level` only if the results support that.
        """
        top, low, high = self.level_count - 1, round(self.low, 1), round(self.high, 1)
        match self.status:
            case HorizonStatus.NO_FIT:
                return "undetermined (the curve does not fit)"
            case HorizonStatus.RANGE:
                return self.interval_label
            case _ if self.is_undetermined:
                return "undetermined (too few episodes)"
            case HorizonStatus.AT_LEAST:
                return f"{'above' if low == top else 'at least'} {low:zg}"
            case HorizonStatus.AT_MOST:
                return f"{'at most' if high else 'below'} {high:g}"
        return f"{self.level:.1f}"

    @property
    def interval_label(self) -> str:
        return " to ".join(dict.fromkeys(map(self._format_level, (self.low, self.high))))

    def _format_level(self, level: float) -> str:
        top, is_limit = self.level_count - 1, level == self.level
        if level > top or (level == top and is_limit and self.status is HorizonStatus.AT_LEAST):
            return f"above {top}"
        if level < 0 or (level == 0 and is_limit and self.status is HorizonStatus.AT_MOST):
            return "below 0"
        return f"{level:.1f}"

    def __str__(self) -> str:
        return self.label


class Evidence(BaseModel):
    """The sufficient statistics: sums over the episodes at each level.

    Curriculum states store them.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    episodes: list[NonNegativeFloat]
    successes: list[float]
    floors: list[float]


class HorizonPosterior:
    """The posterior of one player's horizon in one game.

    Args:
        level_count: The number of levels, which are numbered from 0.
        memory: If given, each result decays over about this many later ones, to track a learner.

    Raises:
        InputError: If `level_count` is below 1.
    """

    def __init__(self, level_count: int, memory: float | None = None) -> None:
        if level_count < 1:
            raise InputError(f"level_count must be at least 1, got {level_count}")
        self.level_count = level_count
        self._decay = 1.0 if memory is None else 1 - 1 / memory
        self._sums = np.zeros((3, level_count))
        self._posterior: Array | None = None
        self._cdf: Array | None = None

    def record(self, level: int, success: float, floor: float = 0.0) -> None:
        """Add an episode. `success` and the heuristic baseline `floor` are fractions of optimal.

        One episode's `success` may lie outside 0 to 1. Only a level's mean is clipped.
        """
        if not 0 <= level < self.level_count:
            raise InputError(f"level must be from 0 to {self.level_count - 1}, got {level}")
        self._sums *= self._decay
        self._sums[:, level] += 1, success, floor
        self._posterior = self._cdf = None

    def estimate_horizon(self) -> Horizon:
        """Return the horizon with its interval, limited to the levels that were measured."""
        posterior = self._get_posterior()
        median, low, high = (round(self.get_quantile(p), 2) for p in (0.5, 0.025, 0.975))
        measured = np.flatnonzero(self._sums[0] >= MIN_MEASURED_WEIGHT).tolist() or [0]
        top, grid = self.level_count - 1, _get_horizon_grid(self.level_count)
        status = HorizonStatus.MEASURED
        lower_grid = upper_grid = grid
        if not self._passes_deviance_test():
            status, low, high = HorizonStatus.NO_FIT, grid[0], grid[-1]
            lower_grid, upper_grid = np.zeros_like(grid), np.full_like(grid, top)
        elif median > measured[-1]:
            status = HorizonStatus.AT_LEAST
            lower_grid = np.minimum(grid, measured[-1])
            upper_grid = np.where(grid > measured[-1], top, grid)
        elif median < measured[0]:
            status = HorizonStatus.AT_MOST
            lower_grid = np.where(grid < measured[0], 0, grid)
            upper_grid = np.maximum(grid, measured[0])
        level = float(min(max(median, measured[0]), measured[-1]))
        return Horizon(
            level=level,
            low=round(float(min(low, level)), 2),
            high=round(float(max(high, level)), 2),
            slope=round(float(np.exp(posterior.sum(axis=(0, 2)) @ np.log(SLOPES))), 3),
            lapse=round(float(posterior.sum(axis=(1, 2)) @ LAPSE_RATES), 3),
            level_count=self.level_count,
            status=status,
            lower_distribution=self._get_distribution(lower_grid),
            upper_distribution=self._get_distribution(upper_grid),
        )

    def predict_success(self, level: int, floor: float = 0.0) -> float:
        """Return the posterior mean of success at `level`, whose heuristic baseline is `floor`."""
        score = (self._get_posterior() * _compute_scores(self.level_count, level)).sum()
        return float(floor + (1 - floor) * score)

    def sample_level(self, number: int, spread: float = 0.9) -> int:
        """Return a level drawn from the posterior, where a result is most informative.

        Successive values of `number` cover the central `spread` of the posterior evenly. No level
        is above `max_trial_level`.
        """
        probability = 0.5 + spread * ((0.5 + number * GOLDEN_RATIO) % 1 - 0.5)
        return min(max(round(self.get_quantile(probability)), 0), self.max_trial_level)

    @property
    def max_trial_level(self) -> int:
        """The highest level to sample: one stride above the highest success, to bound cost."""
        passed = np.flatnonzero(self._sums[1] >= 0.5)
        stride = max(2, self.level_count // 5)
        return min(int(passed[-1]) + stride if passed.size else stride // 2, self.level_count - 1)

    def get_quantile(self, probability: float) -> float:
        """Return the posterior quantile of the horizon at `probability`.

        It may be off the scale.
        """
        if self._cdf is None:
            mass = self._get_posterior().sum(axis=(0, 1))
            self._cdf = mass.cumsum() - mass / 2
        return float(np.interp(probability, self._cdf, _get_horizon_grid(self.level_count)))

    def get_evidence(self) -> Evidence:
        episodes, successes, floors = self._sums.tolist()
        return Evidence(episodes=episodes, successes=successes, floors=floors)

    def restore_evidence(self, evidence: Evidence) -> None:
        """Replace the results with `evidence`, or raise `InputError` if their length differs."""
        sums = [evidence.episodes, evidence.successes, evidence.floors]
        if lengths := {len(row) for row in sums} - {self.level_count}:
            raise InputError(f"evidence has {lengths.pop()} levels, expected {self.level_count}")
        self._sums, self._posterior, self._cdf = np.array(sums), None, None

    def _get_distribution(self, levels: Array) -> Array:
        """Return the marginal over the scale, with grid point i counted at `levels[i]`."""
        size = round((self.level_count - 1) / GRID_STEP) + 1
        bins = np.rint(levels / GRID_STEP).astype(np.int64).clip(0, size - 1)
        mass = self._get_posterior().sum(axis=(0, 1))
        return np.bincount(bins, mass, size).astype(np.float64)

    def _list_observations(self) -> list[tuple[int, float, float, float]]:
        """Return (level, episodes, successes, floor) for each level that has results."""
        return [
            (level, count, min(max(successes, 0), count), round(floors / count, 2))
            for level, (count, successes, floors) in enumerate(self._sums.T.tolist())
            if count > 1e-3
        ]

    def _compute_log_likelihood(self, observations: list[tuple[int, float, float, float]]) -> Array:
        total = np.zeros((LAPSE_RATES.size, SLOPES.size, _get_horizon_grid(self.level_count).size))
        for level, count, successes, floor in observations:
            log_success, log_failure = _get_log_probabilities(self.level_count, level, floor)
            if successes:
                total += successes * log_success
            if count > successes:
                total += (count - successes) * log_failure
        return total

    def _get_posterior(self) -> Array:
        if self._posterior is None:
            log_likelihood = self._compute_log_likelihood(self._list_observations())
            relative = (log_likelihood - log_likelihood.max()).clip(-60, None)
            weights = np.exp(relative) * LAPSE_PRIOR[:, None, None]
            self._posterior = weights / weights.sum()
        return self._posterior

    def _passes_deviance_test(self) -> bool:
        """Test the best curve against a free success rate for each level.

        Scoring below the heuristic baseline is no misfit, so such a level is raised to it. Each
        level counts as at most 20 episodes: any large sample departs a little from a logistic.
        """
        observations, saturated = [], 0.0
        for level, count, successes, floor in self._list_observations():
            rate = max(successes / count, min(floor, MAX_FLOOR))
            count = min(count, 20)
            observations.append((level, count, rate * count, floor))
            saturated += count * sum(p * np.log(p) for p in (rate, 1 - rate) if p > 0)
        deviance = 2 * (saturated - self._compute_log_likelihood(observations).max())
        degrees_of_freedom = max(1, len(observations) - 2)
        variance = 2 / (9 * degrees_of_freedom)  # the Wilson-Hilferty approximation to chi-squared
        limit = degrees_of_freedom * (1 - variance + MISFIT_Z_SCORE * variance**0.5) ** 3
        return bool(deviance <= limit)


@cache
def _get_horizon_grid(level_count: int) -> Array:
    stop = level_count - 1 + GRID_MARGIN + GRID_STEP / 2
    return np.arange(-GRID_MARGIN, stop, GRID_STEP, dtype=np.float64).round(1)


def _compute_scores(level_count: int, level: int) -> Array:
    """Return the normalized score at `level`, indexed by lapse, slope and horizon."""
    asymptote = 1 - LAPSE_RATES[:, None, None]
    distance = _get_horizon_grid(level_count) - level
    logit = SLOPES[:, None] * distance - np.log(2 * asymptote - 1)
    return np.asarray(asymptote * (1 + np.tanh(logit / 2)) / 2)


@lru_cache(maxsize=128)
def _get_log_probabilities(level_count: int, level: int, floor: float) -> tuple[Array, Array]:
    guess_rate = min(max(floor, MIN_FLOOR), MAX_FLOOR)
    probability = guess_rate + (1 - guess_rate) * _compute_scores(level_count, level)
    return np.log(probability), np.log1p(-probability)
