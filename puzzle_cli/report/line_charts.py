"""Charts with one series for each run: results against the level or the token budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from engine.metrics.aggregation import SummaryRow
from puzzle_cli.report.comparisons import LeaderboardEntry
from puzzle_cli.report.formatting import format_count
from puzzle_cli.report.leaderboard import Leaderboard
from puzzle_cli.report.measurements import ARROWHEAD_LEGEND, Measurement
from puzzle_cli.report.svg import GRID_COLOR, WIDTH, Axis, Canvas, get_run_color

PLOT_LEFT, PLOT_RIGHT, PLOT_HEIGHT = 72, WIDTH - 30, 190
MAX_MARKER_RADIUS = 9
MAX_BUDGET_TICKS = 10


@dataclass(frozen=True)
class PlotPoint:
    x: float
    y: Measurement
    tooltip: str
    radius: float = 4


@dataclass(frozen=True)
class Series:
    entry: LeaderboardEntry
    points: list[PlotPoint]
    line: list[tuple[float, float]] = field(default_factory=list)
    reference_x: float | None = None
    """The position of a dashed vertical line."""


def draw_budget_chart(board: Leaderboard) -> Canvas | None:
    """Plot each entry of `board` against the token budget.

    Return None if no run has token counts.
    """
    series = [_build_budget_series(entry) for entry in board.entries if entry.by_budget]
    points = [point for one in series for point in one.points]
    if not points:
        return None
    first = math.floor(min(point.x for point in points))
    last = max(math.ceil(max(point.x for point in points)), first + 1)
    powers = range(first, last + 1, math.ceil((last - first + 1) / MAX_BUDGET_TICKS))
    ticks: dict[float, str] = {power: f"{2**power:,}" for power in powers}
    x_axis = Axis(first - 0.25, last + 0.25, ticks, "Completion tokens per episode (log scale)")
    highs = (point.y.span[1] for point in points if point.y.span)
    y_axis = Axis.from_values([0, *highs], f"{board.measure_name.capitalize()} (level)")
    canvas = _draw_series(f"{board.title} by token budget", board, series, x_axis, y_axis)
    legend = "Episodes that used more than the budget count as failed. Bars are 95% intervals."
    if any(point.y.bound_direction for point in points):
        legend += f" {ARROWHEAD_LEGEND}"
    canvas.add_notes([legend, *board.notes])
    return canvas


def draw_success_chart(board: Leaderboard) -> Canvas:
    """Plot the success by level of each entry of `board`, with its fitted curve and its horizon."""
    game = board.entries[0].results[0].run.game
    has_luck = game.luck_free_metric is not None
    name = "Expected reward / ceiling" if has_luck else "Solved"
    y_axis = Axis(0, 1, {quarter / 4: f"{25 * quarter}%" for quarter in range(5)}, name)
    series = [_build_success_series(entry, has_luck) for entry in board.entries]
    x_axis = _build_level_axis(board)
    canvas = _draw_series(f"{board.name}: success by level", board, series, x_axis, y_axis)
    legend = "Lines are fitted curves, and dashes horizons. Marker size shows episode count."
    if any(point.y.span for one in series for point in one.points):
        legend += " A bar spans the two readings of timeouts."
    canvas.add_notes([legend, board.comparability_warning])
    return canvas


def draw_token_chart(board: Leaderboard) -> Canvas | None:
    """Plot the mean completion tokens by level for `board`.

    Return None if no run has token counts.
    """
    series = [
        Series(
            entry,
            [
                _build_level_point(entry, level, Measurement(level["completion_tokens"]))
                for level in _get_levels(entry)
                if level["completion_tokens"]
            ],
        )
        for entry in board.entries
    ]
    if not (counts := [point.y.sort_key for one in series for point in one.points]):
        return None
    x_axis = _build_level_axis(board)
    y_axis = Axis.from_values([0, *counts], "Mean completion tokens")
    return _draw_series(f"{board.name}: tokens by level", board, series, x_axis, y_axis)


def _build_level_axis(board: Leaderboard) -> Axis:
    played = (level["level"] for entry in board.entries for level in _get_levels(entry))
    return Axis.from_level_range(0, max(played), "Level")


def _get_levels(entry: LeaderboardEntry) -> list[SummaryRow]:
    return list(entry.results[0].summary.row["by_level"])


def _build_budget_series(entry: LeaderboardEntry) -> Series:
    points = [
        PlotPoint(math.log2(tokens), one, f"{entry.label}, {tokens:,} tokens: {one.full_label}")
        for tokens, one in entry.by_budget.items()
        if one.span
    ]
    return Series(entry, points, [(p.x, p.y.value) for p in points if p.y.value is not None])


def _build_success_series(entry: LeaderboardEntry, has_luck: bool) -> Series:
    levels, points = [level for level in _get_levels(entry) if level["ceiling"] > 0], []
    for level in levels:
        if level["success"] is not None:
            success = Measurement(level["success"] / level["ceiling"])
            points.append(_build_level_point(entry, level, success))
        elif level["solved_low"] is not None and not has_luck:
            success = Measurement(span=(level["solved_low"], level["solved_high"]))
            points.append(_build_level_point(entry, level, success))
    horizon = entry.measurement
    if horizon.value is None:
        return Series(entry, points)
    scored = [level for level in levels if level["episodes"] > level["errors"]]
    line = [(level["level"], level["fitted"] / level["ceiling"]) for level in scored]
    return Series(entry, points, line, None if horizon.bound_direction else horizon.value)


def _build_level_point(entry: LeaderboardEntry, level: SummaryRow, y: Measurement) -> PlotPoint:
    count = level["episodes"] - level["errors"]
    tooltip = f"{entry.label}, level {level['level']}: {format_count(count, 'episode')}"
    return PlotPoint(level["level"], y, tooltip, min(2 + math.sqrt(count), MAX_MARKER_RADIUS))


def _draw_series(
    title: str, board: Leaderboard, series: Sequence[Series], x_axis: Axis, y_axis: Axis
) -> Canvas:
    canvas = Canvas(title)
    top, bottom = canvas.y + 8, canvas.y + 8 + PLOT_HEIGHT

    def project_point(x: float, y: float) -> tuple[float, float]:
        return x_axis.project(x, PLOT_LEFT, PLOT_RIGHT), y_axis.project(y, bottom, top)

    for value, label in y_axis.ticks.items():
        y = y_axis.project(value, bottom, top)
        canvas.add_line([(PLOT_LEFT, y), (PLOT_RIGHT, y)], GRID_COLOR)
        canvas.add_text(PLOT_LEFT - 10, y, label, text_anchor="end")
    rotation = f"translate(12 {(top + bottom) / 2:g}) rotate(-90)"
    canvas.add_text(0, 0, y_axis.title, text_anchor="middle", transform=rotation)
    for one in series:
        style_index, color = one.entry.style_index, get_run_color(one.entry.style_index)
        if one.line:
            canvas.add_line([project_point(*point) for point in one.line], color, stroke_width="2")
        if one.reference_x is not None:
            ends = [project_point(one.reference_x, y) for y in (y_axis.low, y_axis.high)]
            canvas.add_line(ends, color, stroke_dasharray="4 4")
        for point in one.points:
            if point.y.span:
                ends = [project_point(point.x, y) for y in point.y.span]
                canvas.add_line(ends, color, stroke_width="2", stroke_opacity="0.6")
            if point.y.value is not None:
                center = project_point(point.x, point.y.value)
                angle = {1: -90, -1: 90}.get(point.y.bound_direction)
                canvas.add_marker(center, style_index, point.radius, angle, point.tooltip)
    canvas.y = bottom + 10
    canvas.add_x_axis(x_axis, PLOT_LEFT, PLOT_RIGHT)
    labels = [_format_legend_label(board, one.entry) for one in series]
    for center, one in zip(canvas.allocate_legend(labels), series, strict=True):
        canvas.add_marker(center, one.entry.style_index)
    return canvas


def _format_legend_label(board: Leaderboard, entry: LeaderboardEntry) -> str:
    conditions = board.describe_conditions(entry)
    return entry.label if conditions in entry.label else f"{entry.label} [{conditions}]"
