"""A common display type for scores and horizons: a point estimate, a bound or a range."""

from dataclasses import dataclass
from typing import Self

from engine.metrics.aggregation import EpisodeAggregator
from engine.metrics.baselines import BaselineGap
from engine.metrics.comparison import BoundedEstimate, estimate_score
from engine.metrics.horizon import Horizon, HorizonStatus
from puzzle_cli.report.formatting import MISSING, format_number, format_range, select_decimals

_BOUND_DIRECTIONS = {HorizonStatus.AT_LEAST: 1, HorizonStatus.AT_MOST: -1}

ARROWHEAD_LEGEND = "An arrowhead is the highest or lowest scored level, and points to the estimate."


@dataclass(frozen=True)
class Measurement:
    value: float | None = None
    """The displayed value, or None if the results support only a range or no estimate."""
    span: tuple[float, float] | None = None
    """The 95% interval or, with too few tasks for one, the low and high timeout estimates."""
    label: str = "no score"
    interval_label: str = MISSING
    bound_direction: int = 0
    """1 if the estimate is above the scored levels, and -1 if below. `value` is the nearest."""
    gap: BaselineGap | None = None
    """The heuristic baseline and the optimal baseline of a score."""
    is_timeout_range: bool = False
    """Whether `span` is the two timeout estimates, and not a 95% interval."""

    @classmethod
    def from_horizon(cls, horizon: Horizon | None) -> Self:
        if horizon is None:
            return cls()
        if horizon.is_undetermined:
            return cls(label=horizon.label)
        top = horizon.level_count - 1
        low, high = (min(max(end, 0), top) for end in (horizon.low, horizon.high))
        direction = _BOUND_DIRECTIONS.get(horizon.status, 0)
        return cls(horizon.point, (low, high), horizon.label, horizon.interval_label, direction)

    @classmethod
    def from_suite_score(cls, score: BoundedEstimate) -> Self:
        if score.low is None or score.high is None:
            return cls()
        interval = format_range(score.low, score.high, 2)
        label = interval if score.value is None else format_number(score.value, 2)
        return cls(score.value, (score.low, score.high), label, interval)

    @classmethod
    def from_totals(cls, totals: EpisodeAggregator) -> Self:
        """Return the mean comparison metric of `totals`."""
        readings = totals.comparison_metric.estimate_range()
        comparison = totals.compare_with_baselines()
        if readings is None or comparison is None:
            return cls(label="only errors")
        value, low, high = estimate_score(totals)
        decimals = select_decimals(comparison.gap.ceiling)
        span = None if low is None or high is None else (low, high)
        label, is_timeout_range = format_number(value, decimals), value is None and span is None
        if value is None:
            label = format_range(readings.low, readings.high, decimals)
            span = span or (readings.low, readings.high)
        interval = format_range(low, high, decimals)
        return cls(
            value, span, label, interval, gap=comparison.gap, is_timeout_range=is_timeout_range
        )

    @property
    def has_estimate(self) -> bool:
        return self.value is not None or self.span is not None

    @property
    def sort_key(self) -> float:
        """The leaderboard sort key. A range sorts by its midpoint, and a missing result last."""
        if self.value is not None:
            return self.value
        return sum(self.span) / 2 if self.span else -float("inf")

    @property
    def full_label(self) -> str:
        """`label`, followed by the interval where that adds information."""
        if self.interval_label in (MISSING, self.label):
            return self.label
        return f"{self.label} ({self.interval_label})"
