"""Renders the HTML page. Every string passes through Jinja's escaping or the SVG serializer's."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import groupby

import jinja2

import engine
from engine.views import Mark
from puzzle_cli.report import formatting, heatmaps, line_charts, row_charts, svg
from puzzle_cli.report.episodes import EpisodeList
from puzzle_cli.report.leaderboard import Leaderboard, Measure
from puzzle_cli.report.leaderboard_builder import format_gap_closed
from puzzle_cli.report.runs import ReportRun
from puzzle_cli.report.sections import build_sections
from puzzle_cli.report.table_export import build_overview
from puzzle_cli.terminal import escape_control_characters
from puzzle_cli.view_renderer import format_axis_limits

MAX_TEXT_LENGTH = 12_000
MAX_ROWS = 200

_ALIGNED_LINE = re.compile(r"\s*\|.*\|\s*|[\W\d]{8,}|.*\S {3,}\S.*", re.DOTALL)
_MAX_ALIGNED_LINE_LENGTH = 400


def render_page(
    runs: Sequence[ReportRun],
    leaderboards: Sequence[Leaderboard],
    warnings: Sequence[str],
    episodes_per_run: int,
) -> Iterator[str]:
    """Yield the page in chunks.

    Args:
        runs: The runs, with their labels assigned.
        leaderboards: The leaderboards of `runs`.
        warnings: Shown at the top of the page.
        episodes_per_run: The maximum number of each run's episodes to embed.
    """
    sections, script = build_sections(runs, leaderboards), _read_asset("page.js")
    template = _create_environment().get_template("page.html")
    return template.generate(
        leaderboards=leaderboards,
        overview=build_overview(leaderboards),
        sections=sections,
        episode_lists={section: EpisodeList(section, episodes_per_run) for section in sections},
        warnings=warnings,
        models=list(dict.fromkeys(run.model for run in runs)),
        style=_read_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=engine.__version__,
    )


def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_escape_plain_string,
    )
    functions = (
        *(formatting.format_number, formatting.format_reward, formatting.format_percent),
        *(formatting.format_solved, formatting.format_mean_reward, formatting.format_count),
        *(format_gap_closed, svg.render_svg, svg.get_run_color),
        *(truncate_middle, split_aligned_blocks, select_marks),
    )
    environment.filters |= {function.__name__: function for function in functions}
    environment.filters |= {"type_name": lambda view: type(view).__name__, "to_json": json.dumps}
    environment.globals |= {
        "Measure": Measure,
        "heatmaps": heatmaps,
        "line_charts": line_charts,
        "row_charts": row_charts,
        "max_rows": MAX_ROWS,
        "format_axis_limits": format_axis_limits,
    }
    return environment


def _read_asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _escape_plain_string(value: object) -> object:
    """Escape control characters in `value` if it is a plain `str`.

    Rendered macros are `Markup`, and pass unchanged.
    """
    return escape_control_characters(value) if type(value) is str else value


def truncate_middle(text: str) -> str:
    if (excess_count := len(text) - MAX_TEXT_LENGTH) <= 0:
        return text
    half = MAX_TEXT_LENGTH // 2
    return f"{text[:half]}\n\n[{excess_count:,} characters omitted]\n\n{text[-half:]}"


def split_aligned_blocks(text: str) -> Iterator[tuple[bool, str]]:
    """Yield the (is_aligned, lines) blocks of `text`.

    Aligned lines, as in a table or a grid, must not wrap.
    """

    def is_aligned(line: str) -> bool:
        return len(line) <= _MAX_ALIGNED_LINE_LENGTH and _ALIGNED_LINE.fullmatch(line) is not None

    for aligned, lines in groupby(text.splitlines(keepends=True), is_aligned):
        yield aligned, "".join(lines)


def select_marks(marks: Sequence[Mark]) -> list[tuple[int, Mark]]:
    """Return at most `MAX_ROWS` (number, mark) pairs from `marks`. Good marks are dropped first."""
    numbered = sorted(enumerate(marks, 1), key=lambda pair: pair[1].verdict == "good")
    return sorted(numbered[:MAX_ROWS], key=lambda pair: pair[0])
