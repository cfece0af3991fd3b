"""The difference between two entries of a leaderboard, and the sentence that reports it."""

from dataclasses import dataclass, field

from engine.metrics.comparison import (
    BoundedEstimate,
    Ranking,
    compare_horizons,
    compare_paired_scores,
)
from engine.metrics.horizon import Horizon
from puzzle_cli.report.formatting import (
    MISSING,
    format_count,
    format_number,
    format_range,
    select_decimals,
)
from puzzle_cli.report.measurements import Measurement
from puzzle_cli.report.run_labels import Options, list_differing_names
from puzzle_cli.report.runs import Result


@dataclass(frozen=True, eq=False)
class LeaderboardEntry:
    label: str
    results: list[Result]
    """One result, or each scored part of a suite."""
    measurement: Measurement
    conditions: Options
    notes: list[str]
    """The caveats that are displayed with `measurement`."""
    horizons: list[Horizon] = field(default_factory=list)
    """The horizons whose mean is `measurement`. Empty for a fixed run."""
    by_budget: dict[int, Measurement] = field(default_factory=dict)
    extra_cells: dict[str, str] = field(default_factory=dict)
    """More columns for the leaderboard's table."""

    @property
    def style_index(self) -> int:
        return self.results[0].run.style_index


@dataclass(frozen=True)
class Comparison:
    first: LeaderboardEntry
    second: LeaderboardEntry
    difference: BoundedEstimate | None
    """`first` minus `second`, or None if they cannot be compared."""
    remark: str = ""
    """A note on interpreting the difference, or the reason why there is none."""
    decimals: int = 1
    unit: str = ""

    @property
    def winner(self) -> LeaderboardEntry | None:
        """The higher entry, if the interval of the difference excludes 0."""
        winners = {Ranking.FIRST_HIGHER: self.first, Ranking.SECOND_HIGHER: self.second}
        return None if self.difference is None else winners.get(self.difference.ranking)

    @property
    def difference_label(self) -> str:
        """The difference and its interval, for a table cell."""
        if self.difference is None:
            return MISSING
        value, low, high = self.difference
        interval = format_range(low, high, self.decimals, "+")
        if value is None:
            return interval
        point = format_number(value, self.decimals, "+")
        return point if low is None else f"{point} ({interval})"

    @property
    def text(self) -> str:
        """The verdict, followed by `evidence`."""
        return f"{self._format_verdict()} {self.evidence}"

    @property
    def evidence(self) -> str:
        """The difference and every caveat, as sentences."""
        sentences = [self._format_difference(), self.remark]
        if names := list_differing_names([self.first.conditions, self.second.conditions]):
            sentences.append(
                f"They differ in {', '.join(names)}, so this does not compare the models alone."
            )
        return " ".join(filter(None, sentences))

    def _format_verdict(self) -> str:
        pair = f"{self.first.label} and {self.second.label}"
        if self.difference is None:
            return f"{pair} cannot be compared."
        if self.winner is not None:
            loser = self.second if self.winner is self.first else self.first
            return f"{self.winner.label} is higher than {loser.label}."
        if self.difference.ranking is Ranking.TOO_FEW_TASKS:
            return f"{pair} have too few tasks in common for a verdict."
        return f"There is no clear difference between {pair}."

    def _format_difference(self) -> str:
        if self.difference is None:
            return ""
        value, low, high = self.difference
        sign = -1 if self.winner is self.second else 1
        interval = None
        if low is not None and high is not None:
            low, high = sorted((sign * low, sign * high))
            interval = format_range(low, high, self.decimals, "+")
        if value is None:
            return f"The difference is {interval}{self.unit} (95% interval)." if interval else ""
        point = format_number(sign * value, self.decimals, "+") + self.unit
        return f"The difference is {point}" + (f" (95% interval: {interval})." if interval else ".")


def compare_entries(first: LeaderboardEntry, second: LeaderboardEntry) -> Comparison:
    """Return `first` minus `second`, which are entries of one leaderboard."""
    for entry in (first, second):
        if not entry.measurement.has_estimate:
            remark = f"The result of {entry.label} is: {entry.measurement.label}."
            return Comparison(first, second, None, remark)
    return (_compare_by_horizon if first.horizons else _compare_by_task)(first, second)


def _compare_by_horizon(first: LeaderboardEntry, second: LeaderboardEntry) -> Comparison:
    difference = compare_horizons(first.horizons, second.horizons)
    directions = first.measurement.bound_direction, second.measurement.bound_direction
    if not any(directions):
        return Comparison(first, second, difference, decimals=2, unit=" levels")
    if directions[0] == directions[1] and difference.ranking is Ranking.INCONCLUSIVE:
        return Comparison(first, second, None, "Both horizons lie beyond the measured levels.")
    remark = "A horizon is only a bound, so the difference is limited to the scale of levels."
    return Comparison(first, second, difference._replace(value=None), remark, 2, " levels")


def _compare_by_task(first: LeaderboardEntry, second: LeaderboardEntry) -> Comparison:
    left, right = first.results[0], second.results[0]
    limits = *left.totals.score_limits, *right.totals.score_limits
    paired = compare_paired_scores(
        left.run.scores_by_problem, right.run.scores_by_problem, max(limits) - min(limits)
    )
    if paired is None:
        return Comparison(first, second, None, "They have no scored task in common.")
    difference, gap = paired.difference, first.measurement.gap
    remark = f"On {format_count(paired.task_count, 'shared task')}, "
    if None in (difference.value, first.measurement.value, second.measurement.value):
        difference = difference._replace(value=None)
        remark += "the result depends on whether timeouts count as failures."
    else:
        remark += f"{first.label} won {paired.wins}, tied {paired.ties} and lost {paired.losses}."
    return Comparison(first, second, difference, remark, select_decimals(gap and gap.ceiling))
