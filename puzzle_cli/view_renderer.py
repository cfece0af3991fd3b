"""Renders `engine.views` in the terminal, with markup disabled and control characters escaped."""

import math
import sys
from collections.abc import Iterable
from functools import partial

import rich.box
import rich.console
import rich.table
import rich.text

from engine.views import Heatmap, Marks, Table, Text, View
from puzzle_cli.terminal import escape_control_characters, get_output_width

MAX_HEATMAP_COLUMNS, MAX_HEATMAP_ROWS = 64, 24
SHADES = " .:-=+#"
VERDICT_STYLES = {"good": "green", "weak": "yellow", "bad": "red"}


def render_views(views: Iterable[View]) -> None:
    """Print each of `views` to stdout, with a blank line after it."""
    console = rich.console.Console(width=get_output_width())
    # Lines are word-wrapped on a terminal and left unwrapped in a pipe.
    print_text = partial(console.print, soft_wrap=not sys.stdout.isatty())
    for view in views:
        if view.title:
            print_text(_create_text(view.title, "bold"))
        match view:
            case Text():
                if view.body:
                    print_text(
                        _create_text(_add_line_numbers(view.body) if view.numbered else view.body)
                    )
            case Table():
                console.print(_create_table(view))
            case Marks():
                for mark in view.marks:
                    verdict = _create_text(f"{mark.verdict:<5}", VERDICT_STYLES[mark.verdict])
                    note = _create_text(f"  ({mark.note})" if mark.note else "", "dim")
                    print_text(verdict, _create_text(mark.text) + note)
                    for line in mark.evidence:
                        print_text(_create_text(f"        {line}", "dim"))
            case Heatmap():
                print_text(
                    _create_text(_render_heatmap(view, min(MAX_HEATMAP_COLUMNS, console.width - 2)))
                )
        print(flush=True)


def format_axis_limits(start: float, end: float) -> tuple[str, str]:
    """Return the first and last integer between `start` and `end`, which are cell boundaries."""
    first, last = (math.ceil, math.floor) if start < end else (math.floor, math.ceil)
    return str(first(start)), str(last(end))


def _create_text(content: str, style: str = "") -> rich.text.Text:
    return rich.text.Text(escape_control_characters(content), style)


def _add_line_numbers(text: str) -> str:
    return "\n".join(f"{number:>3}  {line}" for number, line in enumerate(text.split("\n"), 1))


def _create_table(view: Table) -> rich.table.Table:
    table = rich.table.Table(
        box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(view.columns)
    )
    for name in view.columns:
        table.add_column(_create_text(name), overflow="fold")
    for row in view.rows:
        table.add_row(*map(_create_text, row))
    return table


def _render_heatmap(view: Heatmap, columns: int) -> str:
    """Return `view` as ASCII art at most `columns` wide, downsampled by max pooling."""
    import numpy as np

    values = np.array(view.values, dtype=float)
    if not values.size:
        return ""
    for axis, limit in enumerate((MAX_HEATMAP_ROWS, max(columns, 1))):
        cell_count = min(values.shape[axis], limit)
        values = np.maximum.reduceat(
            values, np.arange(cell_count) * values.shape[axis] // cell_count, axis
        )
    height, width = values.shape
    levels = np.ceil(values / (values.max() or 1) * (len(SHADES) - 1)).clip(0).astype(int)
    cells = [[SHADES[level] for level in row] for row in levels]

    left, right, bottom, top = view.extent
    symbols = {point.label: point.label[:1].upper() for point in view.points}
    for point in view.points:
        x_fraction, y_fraction = (point.x - left) / (right - left), (point.y - top) / (bottom - top)
        if 0 <= x_fraction < 1 and 0 <= y_fraction < 1:
            cells[int(y_fraction * height)][int(x_fraction * width)] = symbols[point.label]
    border = "+" + "-" * width + "+"
    x_ticks = " ".join(view.x_ticks) or " to ".join(format_axis_limits(left, right))
    y_ticks = " ".join(view.y_ticks) or " to ".join(format_axis_limits(top, bottom))
    axes = f"across: {view.x_label}, {x_ticks}; down: {view.y_label}, {y_ticks}"
    legend = "  ".join(f"{symbol} {label}" for label, symbol in symbols.items())
    lines = [border, *(f"|{''.join(row)}|" for row in cells), border, axes, legend]
    return "\n".join(lines).rstrip()
