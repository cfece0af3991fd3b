"""Builds the leaderboards of some runs: one for each suite, horizon and fixed-task game."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import engine
from engine.evaluation.summary import summarize_suite
from engine.metrics.aggregation import EpisodeAggregator
from engine.metrics.comparison import BoundedEstimate, average_horizons_by_budget
from puzzle_cli.report.comparisons import LeaderboardEntry
from puzzle_cli.report.formatting import (
    MISSING,
    format_count,
    format_number,
    format_percent,
    format_solved,
)
from puzzle_cli.report.leaderboard import Leaderboard, Measure
from puzzle_cli.report.measurements import Measurement
from puzzle_cli.report.run_labels import build_qualifier, get_budget_conditions, get_conditions
from puzzle_cli.report.runs import ReportRun, Result


def build_leaderboards(runs: Sequence[ReportRun]) -> list[Leaderboard]:
    """Return the leaderboards of `runs`: of suite scores, then of horizons, then of rewards."""
    horizons: dict[str, list[LeaderboardEntry]] = defaultdict(list)
    rewards: dict[tuple[str, str], list[LeaderboardEntry]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: list(engine.IDS).index(run.game.id)):
        for result in run.results:
            if result.has_levels:
                horizons[result.part_name].append(_build_horizon_entry(result))
            else:
                rewards[result.part_name, get_metric_name(run)].append(_build_reward_entry(result))
    return [
        *_build_suite_leaderboards(runs),
        *(Leaderboard(name, Measure.HORIZON, "horizon", one) for name, one in horizons.items()),
        *(
            Leaderboard(name, Measure.REWARD, metric, one)
            for (name, metric), one in rewards.items()
        ),
    ]


def get_metric_name(run: ReportRun) -> str:
    """Return the name of the metric on which `run` is compared with its baselines."""
    return (run.game.luck_free_metric or "reward").replace("_", " ")


def format_gap_closed(totals: EpisodeAggregator) -> str:
    comparison = totals.compare_with_baselines()
    if comparison is None or comparison.normalized_score is None or totals.has_wide_range:
        return MISSING
    mean, low, high = map(format_percent, comparison.normalized_score)
    return mean if comparison.normalized_score.low is None else f"{mean} ({low} to {high})"


def _build_suite_leaderboards(runs: Sequence[ReportRun]) -> list[Leaderboard]:
    suites: dict[str, dict[tuple[Path, str], list[ReportRun]]] = defaultdict(dict)
    for run in runs:
        if run.metadata.suite:
            key = run.path.resolve().parent, run.model
            suites[run.metadata.suite].setdefault(key, []).append(run)
    leaderboards = []
    for name, evaluations in suites.items():
        first_runs = [evaluation[0] for evaluation in evaluations.values()]
        entries = [_build_suite_entry(one, first_runs) for one in evaluations.values()]
        if members := [entry for entry in entries if entry]:
            leaderboards.append(Leaderboard(name, Measure.SUITE_SCORE, "score", members))
    return leaderboards


def _build_suite_entry(
    runs: Sequence[ReportRun], first_runs: Sequence[ReportRun]
) -> LeaderboardEntry | None:
    """Return the entry of one evaluation's `runs`, or None if this version lacks its suite."""
    results = [result for run in runs for result in run.results]
    if (suite := summarize_suite([result.summary for result in results])) is None:
        return None
    scored = [one for one in results if any(one.summary.horizon is h for h in suite.horizons)]
    run, notes = runs[0], [*suite.row["warnings"], *_list_failure_notes(scored or results)]
    if limited := [one.variant or one.part_name for one in scored if _is_budget_limited(one)]:
        notes.append(f"the token budget set the horizon of {', '.join(limited)}")
    qualifier = build_qualifier(run, [peer for peer in first_runs if peer.model == run.model])
    score = BoundedEstimate(*(suite.row[name] for name in ("score", "score_low", "score_high")))
    by_budget = average_horizons_by_budget([result.horizons_by_budget for result in scored])
    return LeaderboardEntry(
        label=f"{run.model} ({qualifier})" if qualifier else run.model,
        results=scored or results,
        measurement=Measurement.from_suite_score(score),
        conditions=get_budget_conditions(run),
        notes=notes,
        horizons=suite.horizons,
        by_budget={tokens: Measurement.from_suite_score(one) for tokens, one in by_budget.items()},
    )


def _build_horizon_entry(result: Result) -> LeaderboardEntry:
    row, horizon = result.summary.row, result.summary.horizon
    notes = _list_failure_notes([result])
    if _is_budget_limited(result):
        notes.append("the token budget set this horizon")
    # The last power of two may exceed the run's own budget, which is all that was measured.
    limit = result.run.metadata.max_episode_tokens
    return LeaderboardEntry(
        label=result.run.label,
        results=[result],
        measurement=Measurement.from_horizon(horizon),
        conditions=get_conditions(result),
        notes=notes,
        horizons=[] if horizon is None else [horizon],
        by_budget={
            min(tokens, limit or tokens): Measurement.from_horizon(fit)
            for tokens, fit in result.horizons_by_budget.items()
        },
        extra_cells={
            "Depth": format_number(row["horizon_depth"], 0),
            "Episodes": format_number(row["episodes"], 0),
        },
    )


def _build_reward_entry(result: Result) -> LeaderboardEntry:
    return LeaderboardEntry(
        label=result.run.label,
        results=[result],
        measurement=Measurement.from_totals(result.totals),
        conditions=get_conditions(result),
        notes=_list_failure_notes([result]),
        extra_cells={
            "Gap closed": format_gap_closed(result.totals),
            "Solved": format_solved(result.summary.row),
            "Tasks": format_number(result.summary.row["tasks"], 0),
        },
    )


def _is_budget_limited(result: Result) -> bool:
    return bool(result.summary.row["budget_limited"])


def _list_failure_notes(results: Sequence[Result]) -> list[str]:
    episodes, planned, errors, timeouts = (
        sum(result.summary.row[name] or 0 for result in results)
        for name in ("episodes", "planned", "errors", "timeouts")
    )
    notes = [f"incomplete: {episodes:,} of {planned:,} episodes"] if episodes < planned else []
    if errors:
        notes.append(f"{format_count(errors, 'error')} without a score")
    if timeouts:
        notes.append(f"{format_count(timeouts, 'episode')} with a timeout")
    return notes
