"""Charts with one row for each run: estimates with intervals, and stacked outcome bars."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from puzzle_cli.report.leaderboard import Leaderboard, Measure
from puzzle_cli.report.measurements import ARROWHEAD_LEGEND, Measurement
from puzzle_cli.report.sections import Breakdown, GameSection
from puzzle_cli.report.svg import (
    AXIS_COLOR,
    CHARACTER_WIDTH,
    GRID_COLOR,
    LINE_HEIGHT,
    MARGIN,
    WIDTH,
    Axis,
    Canvas,
    get_run_color,
    render_svg,
    wrap_text,
)

MAX_LABEL_WIDTH, MAX_VALUE_WIDTH = 200, 120
ROW_PADDING = 9
_AXIS_TITLES = {
    Measure.SUITE_SCORE: "Score: mean horizon (level)",
    Measure.HORIZON: "Horizon: level at which the normalized score is 50%",
}


class IntervalRow(NamedTuple):
    label: str
    style_index: int
    measurement: Measurement


def render_figure(leaderboards: Sequence[Leaderboard], warnings: Sequence[str]) -> str:
    """Return the charts of the primary `leaderboards` as one SVG file."""
    panels = [draw_leaderboard(board) for board in leaderboards if board.is_primary]
    panels[0].add_notes(warnings)
    return render_svg(*panels) + "\n"


def draw_leaderboard(board: Leaderboard) -> Canvas:
    groups = {
        conditions: [IntervalRow(one.label, one.style_index, one.measurement) for one in entries]
        for conditions, entries in board.groups.items()
    }
    if board.measure is Measure.REWARD:
        axis = _build_score_axis(groups, board.measure_name)
    else:
        level_count = max(entry.results[0].run.game.levels for entry in board.entries)
        ends = [end for entry in board.entries for end in entry.measurement.span or ()]
        top = min(math.floor(max(ends, default=level_count)) + 1, level_count - 1)
        axis = Axis.from_level_range(
            math.floor(min(ends, default=0)), top, _AXIS_TITLES[board.measure]
        )
    canvas = _draw_intervals(board.title, groups, axis)
    canvas.add_notes(board.notes)
    return canvas


def draw_breakdown(section: GameSection, breakdown: Breakdown) -> Canvas:
    groups = {
        f"{breakdown.facet} {value}": [
            IntervalRow(run.label, run.style_index, cell.measurement) for run, cell in cells.items()
        ]
        for value, cells in breakdown.cells.items()
    }
    title = f"{section.game.id}: {section.metric_name} by {breakdown.facet}"
    return _draw_intervals(title, groups, _build_score_axis(groups, section.metric_name))


def draw_outcomes(section: GameSection) -> Canvas:
    canvas, colors = Canvas(f"{section.game.id}: outcomes"), section.outcome_colors
    left, right = _measure_labels((run.label for run in section.runs), MAX_LABEL_WIDTH), WIDTH - 30
    for run in section.runs:
        x, y = left, _add_row_label(canvas, run.label, left)
        for outcome in section.outcomes:
            if count := run.outcome_counts[outcome]:
                width = (right - left) * count / len(run.episodes)
                tooltip, fill = f"{outcome}: {count:,}", colors[outcome]
                canvas.add_element("rect", tooltip, x=x, y=y - 7, width=width, height=14, fill=fill)
                x += width
    ticks = {quarter / 4: f"{25 * quarter}%" for quarter in range(5)}
    canvas.add_x_axis(Axis(0, 1, ticks, "Fraction of episodes"), left, right)
    centers = canvas.allocate_legend(section.outcomes)
    for (x, y), outcome in zip(centers, section.outcomes, strict=True):
        canvas.add_element("rect", x=x - 5, y=y - 5, width=10, height=10, fill=colors[outcome])
    if any(run.is_adaptive for run in section.runs):
        canvas.add_notes(
            ["Adaptive runs give stronger models harder tasks, so these bars are not a ranking."]
        )
    return canvas


def _build_score_axis(groups: Mapping[str, Sequence[IntervalRow]], metric_name: str) -> Axis:
    scores = [row.measurement for rows in groups.values() for row in rows]
    values = [value for one in scores for value in (one.value, *(one.gap or ()), *(one.span or ()))]
    return Axis.from_values((value for value in values if value is not None), f"Mean {metric_name}")


def _draw_intervals(title: str, groups: Mapping[str, Sequence[IntervalRow]], axis: Axis) -> Canvas:
    """Draw each of `groups` of rows on `axis`, under its heading, which may be empty."""
    canvas, rows = Canvas(title), [row for group in groups.values() for row in group]
    left = _measure_labels((row.label for row in rows), MAX_LABEL_WIDTH)
    plotted = [row.measurement for row in rows if row.measurement.has_estimate]
    right = WIDTH - _measure_labels((one.label for one in plotted), MAX_VALUE_WIDTH)
    for heading, group in groups.items():
        if heading:
            canvas.add_paragraph(heading, font_style="italic")
        for row in group:
            y = _add_row_label(canvas, row.label, left)
            if row.measurement.has_estimate:
                _draw_measurement(canvas, row, axis, (left, right), y)
                canvas.add_text(WIDTH - MARGIN, y, row.measurement.label, text_anchor="end")
            else:
                canvas.add_text(left, y, row.measurement.label, fill=AXIS_COLOR)
    canvas.add_x_axis(axis, left, right)
    has_interval = any(one.span and not one.is_timeout_range for one in plotted)
    legend = ["Solid bars are 95% intervals."] if has_interval else []
    if any(one.is_timeout_range for one in plotted):
        legend.append(
            "A dashed bar runs from counting timeouts as failures to scoring their retries, "
            "with too few tasks for an interval."
        )
    if any(one.gap for one in plotted):
        legend.append("Bands run from the heuristic to the optimal baseline.")
    if any(one.bound_direction for one in plotted):
        legend.append(ARROWHEAD_LEGEND)
    if any(one.value is None for one in plotted):
        legend.append("A bar without a marker has no single figure.")
    canvas.add_notes([" ".join(legend)])
    return canvas


def _draw_measurement(
    canvas: Canvas, row: IntervalRow, axis: Axis, extent: tuple[float, float], y: float
) -> None:
    measurement = row.measurement
    canvas.add_line([(x, y) for x in extent], GRID_COLOR)
    if measurement.gap:
        start, end = sorted(axis.project(value, *extent) for value in measurement.gap)
        canvas.add_element("rect", x=start, y=y - 8, width=end - start, height=16, fill=GRID_COLOR)
    if measurement.span:
        points = [(axis.project(value, *extent), y) for value in measurement.span]
        dashes = {"stroke_dasharray": "4 3"} if measurement.is_timeout_range else {}
        canvas.add_line(points, get_run_color(row.style_index), stroke_width="2.5", **dashes)
    if measurement.value is not None:
        angle = {1: 0, -1: 180}.get(measurement.bound_direction)
        center = axis.project(measurement.value, *extent), y
        canvas.add_marker(center, row.style_index, 4.5, angle, measurement.full_label)


def _measure_labels(labels: Iterable[str], max_width: float) -> float:
    """Return the width of a column of `labels`, with its margins."""
    return min(CHARACTER_WIDTH * (max(map(len, labels), default=0) + 1), max_width) + 2 * MARGIN


def _add_row_label(canvas: Canvas, label: str, plot_left: float) -> float:
    """Allocate a row that is tall enough for the wrapped `label`, and return its center."""
    lines, top = wrap_text(label, plot_left - 2 * MARGIN), canvas.y
    for index, line in enumerate(lines):
        canvas.add_text(MARGIN, top + ROW_PADDING / 2 + (index + 0.5) * LINE_HEIGHT, line)
    canvas.y += len(lines) * LINE_HEIGHT + ROW_PADDING
    return (top + canvas.y) / 2
