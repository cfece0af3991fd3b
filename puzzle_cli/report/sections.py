"""One game's section of the page: its runs, grouped by task facet and by outcome."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import engine
from engine.game import AnyGame
from engine.metrics.aggregation import SummaryRow
from engine.metrics.episode_result import EpisodeResult
from puzzle_cli.report.leaderboard import Leaderboard, Measure
from puzzle_cli.report.leaderboard_builder import get_metric_name
from puzzle_cli.report.measurements import Measurement
from puzzle_cli.report.runs import ReportRun, Result

MAX_NUMERIC_BINS = 6
MAX_FACET_VALUES = 25
FAILURE_COLORS = ("#d43d3d", "#f2a3a3", "#8f2020", "#e97171", "#f9d2d2", "#b35c5c")
FIXED_OUTCOME_COLORS = {"solved": "#2e9e6b", "no answer": "#aab2bd", "error": "#59616b"}

EpisodesByRun = dict[ReportRun, list[EpisodeResult]]


@dataclass(frozen=True)
class BreakdownCell:
    measurement: Measurement
    row: SummaryRow


@dataclass(frozen=True)
class Breakdown:
    facet: str
    cells: dict[str, dict[ReportRun, BreakdownCell]]
    """For each bin of the facet's values, the runs that have an episode in it."""
    omitted_count: int


@dataclass(frozen=True, eq=False)
class GameSection:
    runs: list[ReportRun]
    leaderboards: list[Leaderboard]

    @property
    def game(self) -> AnyGame:
        return self.runs[0].game

    @property
    def metric_name(self) -> str:
        return get_metric_name(self.runs[0])

    @property
    def results(self) -> list[Result]:
        return [result for run in self.runs for result in run.results]

    @property
    def non_adaptive_results(self) -> list[Result]:
        """The results whose mean reward may be shown."""
        return [result for result in self.results if not result.run.is_adaptive]

    @cached_property
    def facet_bins(self) -> dict[str, dict[str, str]]:
        """For each facet, the bin of each of its values, in display order."""
        values = defaultdict(set)
        for run in self.runs:
            for episode in run.episodes:
                for facet, value in run.get_task(episode).facets.items():
                    values[facet].add(value)
        return {
            facet: _assign_bins(facet, self.game.sort_facet_values(facet, facet_values))
            for facet, facet_values in values.items()
        }

    def get_episode_bins(self, run: ReportRun, episode: EpisodeResult) -> dict[str, str]:
        facets = run.get_task(episode).facets
        return {facet: self.facet_bins[facet][value] for facet, value in facets.items()}

    @cached_property
    def breakdowns(self) -> list[Breakdown]:
        """A breakdown for each facet on which the tasks of the non-adaptive runs differ."""
        episodes: dict[str, dict[str, EpisodesByRun]] = defaultdict(lambda: defaultdict(dict))
        for run in self.runs:
            for episode in [] if run.is_adaptive else run.episodes:
                for facet, name in self.get_episode_bins(run, episode).items():
                    episodes[facet][name].setdefault(run, []).append(episode)
        return [self._build_breakdown(*item) for item in episodes.items() if len(item[1]) > 1]

    def _build_breakdown(self, facet: str, bins: dict[str, EpisodesByRun]) -> Breakdown:
        by_size = sorted(bins, key=lambda name: -sum(map(len, bins[name].values())))
        cells = {
            name: {run: _build_cell(run, episodes) for run, episodes in bins[name].items()}
            for name in dict.fromkeys(self.facet_bins[facet].values())
            if name in by_size[:MAX_FACET_VALUES]
        }
        return Breakdown(facet, cells, len(bins) - len(cells))

    @cached_property
    def outcomes(self) -> list[str]:
        """The outcomes in order: `solved` first, `error` last, and the others by frequency."""
        counts = sum((run.outcome_counts for run in self.runs), Counter[str]())
        return sorted(counts, key=lambda name: (name != "solved", name == "error", -counts[name]))

    @cached_property
    def outcome_colors(self) -> dict[str, str]:
        failures = [name for name in self.outcomes if name not in FIXED_OUTCOME_COLORS]
        return FIXED_OUTCOME_COLORS | dict(zip(failures, cycle(FAILURE_COLORS)))

    @property
    def metric_names(self) -> list[str]:
        rows = (result.summary.row for result in self.results)
        return list(dict.fromkeys(name for row in rows for name in row["metrics"]))


def build_sections(
    runs: Sequence[ReportRun], leaderboards: Sequence[Leaderboard]
) -> list[GameSection]:
    """Return a section for each game in `runs`."""
    boards = [board for board in leaderboards if board.measure is not Measure.SUITE_SCORE]
    return [
        GameSection(
            game_runs, [one for one in boards if one.entries[0].results[0].run in game_runs]
        )
        for env in engine.IDS
        if (game_runs := [run for run in runs if run.game.id == env])
    ]


def _build_cell(run: ReportRun, episodes: Sequence[EpisodeResult]) -> BreakdownCell:
    totals = run.aggregate_episodes(episodes)
    return BreakdownCell(Measurement.from_totals(totals), totals.build_row())


def _assign_bins(facet: str, sorted_values: Sequence[str]) -> dict[str, str]:
    """Bin adjacent `sorted_values`, since each alone has too few tasks for an interval."""
    if facet == "level" or not all(value.isdecimal() for value in sorted_values):
        return {value: value for value in sorted_values}
    size = math.ceil(len(sorted_values) / MAX_NUMERIC_BINS)
    bins = (sorted_values[start : start + size] for start in range(0, len(sorted_values), size))
    return {
        value: f"{values[0]}\u2013{values[-1]}" if len(values) > 1 else value
        for values in bins
        for value in values
    }
