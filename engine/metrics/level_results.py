"""Results by level, and the horizons that are fitted to them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from engine.game import AnyGame
from engine.metrics.aggregation import EpisodeAggregator, SummaryRow
from engine.metrics.baselines import LevelBaseline, get_success, merge_level_baselines
from engine.metrics.episode_result import EpisodeResult
from engine.metrics.horizon import Horizon, HorizonPosterior, HorizonStatus

HORIZON_FIELDS = (
    *("horizon", "horizon_low", "horizon_high", "horizon_label", "horizon_interval"),
    *("horizon_status", "horizon_slope", "horizon_lapse", "horizon_depth"),
)
MIN_BUDGET_POWER = 6
MIN_EPISODES_TO_SETTLE = 20
"""The minimum episode count for early stopping, which limits the effect of sampling noise."""


class Trial(NamedTuple):
    """The fields of one episode that are inputs to the horizon fit."""

    level: int
    success: float | None
    """The episode's success, or None if it has no score."""
    timed_out: bool = False
    truncated: bool = False
    completion_tokens: int | None = None

    @classmethod
    def from_episode(cls, game: AnyGame | type[AnyGame], episode: EpisodeResult) -> "Trial":
        assert episode.level is not None
        success = get_success(game, episode.solved, episode.metrics) if episode.is_scored else None
        tokens = episode.tokens.get("completion_tokens")
        return cls(episode.level, success, episode.timed_out, episode.truncated, tokens)


class PosteriorPair:
    """The horizon's posteriors with timeouts as failures (low) and with retries scored (high)."""

    def __init__(self, level_count: int) -> None:
        self.low, self.high = HorizonPosterior(level_count), HorizonPosterior(level_count)
        self.scored_count = 0
        self._has_timeout = False

    def record(self, trial: Trial, baseline: LevelBaseline) -> None:
        floor = baseline.scale_success(baseline.floor)
        success = None if trial.success is None else baseline.scale_success(trial.success)
        if success is not None:
            self.scored_count += 1
            self.high.record(trial.level, success, floor)
        if trial.timed_out:
            self._has_timeout = True
            self.low.record(trial.level, min(success or 0.0, 0.0), floor)
        elif success is not None:
            self.low.record(trial.level, success, floor)

    @property
    def readings(self) -> tuple[HorizonPosterior, ...]:
        """The distinct posteriors: `high`, and also `low` if an episode timed out."""
        return (self.high, self.low) if self._has_timeout else (self.high,)

    @property
    def is_settled(self) -> bool:
        """Whether the stopping criterion is met: the whole interval is outside the scale."""
        top = self.high.level_count - 1
        if self.scored_count < MIN_EPISODES_TO_SETTLE or not (
            all(posterior.get_quantile(0.025) > top for posterior in self.readings)
            or all(posterior.get_quantile(0.975) < 0 for posterior in self.readings)
        ):
            return False
        return self.high.estimate_horizon().status is not HorizonStatus.NO_FIT

    def estimate_horizon(self) -> Horizon | None:
        """Return a horizon whose interval covers both posteriors, or None without a score."""
        if not self.scored_count:
            return None
        high = self.high.estimate_horizon()
        if not self._has_timeout:
            return high
        low = self.low.estimate_horizon()
        merged = replace(
            high,
            low=min(low.low, high.low),
            high=max(low.high, high.high),
            lower_distribution=low.lower_distribution,
        )
        standard_error = min(low.high - low.low, high.high - high.low) / (2 * 1.96)
        if high.level - low.level <= standard_error or high.status is HorizonStatus.NO_FIT:
            return merged
        return replace(merged, status=HorizonStatus.RANGE)


class LevelAggregator:
    """Accumulates the episodes of one variant of a game by level. The order does not matter."""

    def __init__(self, game: AnyGame | type[AnyGame], level_count: int) -> None:
        self._game = game
        self.level_count = level_count
        self._by_level: dict[int, EpisodeAggregator] = defaultdict(lambda: EpisodeAggregator(game))
        self._trials: dict[tuple[str, int, int], Trial] = {}
        self._baselines: dict[int, list[LevelBaseline]] = defaultdict(list)

    def add(self, episode: EpisodeResult) -> None:
        """Add `episode`, which must have a `level` and a `level_baseline`."""
        assert episode.level is not None and episode.level_baseline is not None
        self._by_level[episode.level].add(episode)
        self._trials[episode.key] = Trial.from_episode(self._game, episode)
        self._baselines[episode.level].append(episode.level_baseline)

    def _merge_baselines(self) -> dict[int, LevelBaseline]:
        return {
            level: merge_level_baselines(baselines)
            for level, baselines in sorted(self._baselines.items())
        }

    def _fit_posteriors(self, token_budget: int | None = None) -> PosteriorPair:
        """Fit all trials. Those that used more than `token_budget` count as failed."""
        posteriors, baselines = PosteriorPair(self.level_count), self._merge_baselines()
        for _, trial in sorted(self._trials.items()):
            is_over_budget = token_budget and (trial.completion_tokens or 0) > token_budget
            if is_over_budget and trial.success is not None:
                trial = trial._replace(success=min(trial.success, 0.0))
            posteriors.record(trial, baselines[trial.level])
        return posteriors

    def estimate_horizon(self) -> Horizon | None:
        return self._fit_posteriors().estimate_horizon()

    def estimate_horizons_by_budget(self) -> Iterator[tuple[int, Horizon]]:
        """Yield the horizon at each power of two that spans the episodes' completion tokens."""
        trials = [trial for trial in self._trials.values() if trial.success is not None]
        counts = [trial.completion_tokens for trial in trials if trial.completion_tokens]
        if not counts:
            return
        last = (max(counts) - 1).bit_length()
        first = min(max((min(counts) - 1).bit_length(), MIN_BUDGET_POWER), last)
        for power in range(first, last + 1):
            if horizon := self._fit_posteriors(2**power).estimate_horizon():
                yield 2**power, horizon

    def is_budget_limited(self, horizon: Horizon) -> bool:
        """Whether most failures near and above `horizon` were truncated rather than wrong."""
        baselines = self._merge_baselines()
        failures = [
            trial.truncated
            for trial in self._trials.values()
            if trial.success is not None
            and trial.level >= horizon.level - 2
            and baselines[trial.level].scale_success(trial.success) < 0.5
        ]
        return horizon.status is not HorizonStatus.AT_LEAST and 2 * sum(failures) > len(failures)

    def build_row(self) -> SummaryRow:
        """Return the fields that a run over several levels adds to `--json`."""
        posteriors, baselines = self._fit_posteriors(), self._merge_baselines()
        horizon = posteriors.estimate_horizon()
        by_budget = {str(tokens): fit for tokens, fit in self.estimate_horizons_by_budget()}
        return {
            "levels": self.level_count,
            **_describe_horizon(horizon, baselines),
            "horizon_by_budget": {key: fit.point for key, fit in by_budget.items()},
            "horizon_by_budget_label": {key: fit.label for key, fit in by_budget.items()},
            "horizon_by_budget_low": {key: fit.low for key, fit in by_budget.items()},
            "horizon_by_budget_high": {key: fit.high for key, fit in by_budget.items()},
            "settled": posteriors.is_settled,
            "budget_limited": horizon is not None and self.is_budget_limited(horizon),
            "by_level": [
                self._build_level_row(level, baseline, posteriors)
                for level, baseline in baselines.items()
            ],
        }

    def _build_level_row(
        self, level: int, baseline: LevelBaseline, posteriors: PosteriorPair
    ) -> SummaryRow:
        aggregator = self._by_level[level]
        row = aggregator.build_row()
        successes = [
            trial.success
            for trial in self._trials.values()
            if trial.level == level and trial.success is not None
        ]
        has_success = successes and not aggregator.has_wide_range
        fitted = posteriors.high.predict_success(level, baseline.scale_success(baseline.floor))
        counts = ("episodes", "errors", "truncated", "timeouts")
        return {
            "level": level,
            "depth": baseline.depth,
            **{name: row[name] for name in (*counts, "solved", "solved_low", "solved_high")},
            "reward": row["reward"],
            "success": fmean(successes) if has_success else None,
            "floor": baseline.floor,
            "ceiling": baseline.ceiling,
            "fitted": round(baseline.ceiling * fitted, 4) if posteriors.scored_count else None,
            **aggregator.mean_tokens,
        }


def _describe_horizon(horizon: Horizon | None, baselines: dict[int, LevelBaseline]) -> SummaryRow:
    if horizon is None:
        return dict.fromkeys(HORIZON_FIELDS)
    is_measured = horizon.status is HorizonStatus.MEASURED
    depth = _interpolate_depth(horizon.level, baselines) if is_measured else None
    values = (
        *(horizon.point, horizon.low, horizon.high, horizon.label, horizon.interval_label),
        *(horizon.status.value, horizon.slope, horizon.lapse, depth),
    )
    return dict(zip(HORIZON_FIELDS, values, strict=True))


def _interpolate_depth(level: float, baselines: dict[int, LevelBaseline]) -> float | None:
    """Return the depth at `level`, interpolated geometrically between the nearest played levels."""
    depths = [(known, baseline.depth) for known, baseline in baselines.items() if baseline.depth]
    for (lower, lower_depth), (upper, upper_depth) in pairwise(depths):
        if lower <= level <= upper:
            fraction = (level - lower) / (upper - lower)
            return float(lower_depth * (upper_depth / lower_depth) ** fraction)
    return None
