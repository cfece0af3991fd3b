"""The rows that `puzzles eval --json` prints, computed from a run's episodes alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.evaluation.diagnostics import Diagnostic
from engine.evaluation.saved_runs.metadata import Design, RunMetadata
from engine.evaluation.saved_runs.reader import SavedRun
from engine.evaluation.suites import SUITES
from engine.loader import load
from engine.metrics.aggregation import EpisodeAggregator, SummaryRow
from engine.metrics.comparison import average_horizons
from engine.metrics.episode_result import EpisodeResult
from engine.metrics.horizon import Horizon, HorizonStatus
from engine.metrics.level_results import LevelAggregator
from engine.registry import get_game_class

_FIELDS_BIASED_BY_ADAPTATION = (
    *("reward", "reward_se", "reward_low", "reward_high", "gap_metric_se"),
    *("gap_closed", "floor", "ceiling", "floor_player"),
)
"""The fields that would invert a ranking: an adaptive run gives stronger models harder tasks."""


@dataclass(frozen=True)
class Summary:
    """One row of results: a fixed run, or one variant of a run over several levels."""

    metadata: RunMetadata
    path: Path | None
    row: SummaryRow
    horizon: Horizon | None = None

    @property
    def is_complete(self) -> bool:
        return bool(self.row["episodes"] >= (self.row["planned"] or 0))


class RunSummarizer:
    """Accumulates a run's episodes, in any order, and keeps none of their text."""

    def __init__(self, metadata: RunMetadata, path: Path | None = None) -> None:
        self.metadata, self.path = metadata, path
        game_class = get_game_class(metadata.env)
        self.totals: dict[str | None, EpisodeAggregator] = defaultdict(
            lambda: EpisodeAggregator(game_class)
        )
        """The aggregators, keyed by variant in a run over levels and by None in a fixed run."""
        self.levels: dict[str | None, LevelAggregator] = defaultdict(
            lambda: LevelAggregator(game_class, metadata.get_level_count())
        )
        self._variants: set[str | None] = set()

    def add(self, episode: EpisodeResult) -> None:
        self._variants.add(episode.variant)
        if self.metadata.design is Design.FIXED:
            self.totals[None].add(episode)
        else:
            self.totals[episode.variant].add(episode)
            self.levels[episode.variant].add(episode)

    def build_summaries(self) -> list[Summary]:
        order = self.metadata.adaptive_variants
        variants = sorted(self.totals, key=lambda v: (order.index(v) if v in order else 0, v or ""))
        return [self._build_summary(variant) for variant in variants]

    def _build_summary(self, variant: str | None) -> Summary:
        metadata, totals = self.metadata, self.totals[variant]
        has_one_variant = len(self._variants) == 1
        row = {
            "env": metadata.env,
            "variant": next(iter(self._variants)) if has_one_variant else variant,
            "player": metadata.player,
            "kind": metadata.kind,
            **totals.build_row(metadata.rollouts),
            "planned": self._count_planned(totals),
            "version": metadata.version,
            "settings": metadata.settings,
            "sampling": metadata.sampling,
            "max_episode_tokens": metadata.max_episode_tokens,
            "design": metadata.design.value,
        }
        horizon = None
        if metadata.design is not Design.FIXED:
            row |= self.levels[variant].build_row()
            row["settled"] &= metadata.design is Design.ADAPTIVE
            horizon = self.levels[variant].estimate_horizon()
        if metadata.design is Design.ADAPTIVE:
            row |= dict.fromkeys(_FIELDS_BIASED_BY_ADAPTATION)
            if row["settled"]:
                row["planned"] = totals.episode_count
        row["warnings"] = _list_warnings(row, totals, horizon)
        row["run"] = None if self.path is None else str(self.path)
        return Summary(metadata, self.path, row, horizon)

    def _count_planned(self, totals: EpisodeAggregator) -> int | None:
        planned, variants = self.metadata.planned, self.metadata.adaptive_variants
        if planned is None or variants:
            return planned and planned // len(variants)
        missing = max(0, planned - sum(other.episode_count for other in self.totals.values()))
        return totals.episode_count + -(-missing // len(self.totals))


def _list_warnings(
    row: SummaryRow, totals: EpisodeAggregator, horizon: Horizon | None
) -> list[str]:
    warnings, episode_count = totals.list_warnings(), totals.episode_count
    if episode_count < (row["planned"] or 0):
        warnings.insert(0, f"it stopped after {episode_count:,} of {row['planned']:,} episodes")
    warnings += [
        f"{count:,} of {episode_count:,} episodes {diagnostic.description}"
        for diagnostic in Diagnostic
        if (count := totals.diagnostics[diagnostic.value])
    ]
    if horizon is None:
        return warnings
    if horizon.status is HorizonStatus.AT_LEAST and horizon.level < horizon.level_count - 1:
        warnings.append(
            f"no level above {horizon.level:g} has a score, so the horizon is {horizon.label}"
        )
    if horizon.status is HorizonStatus.NO_FIT:
        warnings.append(
            "the curve does not fit: success does not fall steadily with the level, so there is "
            "no horizon. Read the results by level"
        )
    if row["budget_limited"]:
        warnings.append(
            "the token budget set this horizon: most failures near it were truncated, not wrong"
        )
    return warnings


def summarize_episodes(
    metadata: RunMetadata, episodes: Iterable[EpisodeResult], path: Path | None = None
) -> list[Summary]:
    summarizer = RunSummarizer(metadata, path)
    for episode in episodes:
        summarizer.add(episode)
    return summarizer.build_summaries()


def summarize_run(run: SavedRun) -> list[Summary]:
    """Return the summary rows of the saved `run`. A run in the native format is not replayed."""
    return summarize_episodes(run.metadata, run.read_episodes(), run.path)


@dataclass(frozen=True)
class SuiteSummary:
    row: SummaryRow
    horizons: list[Horizon]
    """The horizons whose mean is the score. Empty unless all of them are complete."""


def summarize_suite(summaries: Sequence[Summary]) -> SuiteSummary | None:
    """Return the suite's score from one evaluation's `summaries`, or None if it ran no suite."""
    if not summaries or (suite := SUITES.get(summaries[0].metadata.suite or "")) is None:
        return None
    found = {(summary.row["env"], summary.row["variant"]): summary for summary in summaries}
    parts = {
        f"{env}/{variant}" if variant else env: found.get((env, variant))
        for env, game in suite.games.items()
        if game.is_scored
        for variant in load(env, **game.settings).variants
    }
    horizons = {
        name: part.horizon
        for name, part in parts.items()
        if part is not None and part.is_complete and part.horizon is not None
    }
    missing = [name for name in parts if name not in horizons]
    score = (None, None, None) if missing else average_horizons(list(horizons.values()))
    warnings = [f"there is no score without {', '.join(missing)}"] if missing else []
    warnings += [
        f"the horizon of {name} is {horizon.label}"
        + ("" if horizon.point is None else f", and enters the score as {horizon.point:g}")
        for name, horizon in horizons.items()
        if horizon.status is not HorizonStatus.MEASURED and not missing
    ]
    if not missing and (count := sum(part.row["errors"] for part in parts.values() if part)):
        warnings.append(
            f"the score leaves out {count:,} failed episodes; --resume plays them again"
        )
    first = summaries[0]
    row = {
        "suite": suite.name,
        **dict(zip(("score", "score_low", "score_high"), score, strict=True)),
        **{name: first.row[name] for name in ("player", "kind", "version", "sampling")},
        "warnings": warnings,
        "run": None if first.path is None else str(first.path.parent),
    }
    return SuiteSummary(row, [] if missing else list(horizons.values()))


def list_rows(summaries: Sequence[Summary]) -> list[SummaryRow]:
    """Return the rows of one evaluation's `summaries`, followed by the suite's row if any."""
    suite = summarize_suite(summaries)
    return [summary.row for summary in summaries] + ([suite.row] if suite else [])
