"""Leaderboard tables as Markdown or LaTeX."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from engine.evaluation.suites import get_suite
from engine.evaluation.summary import Summary
from puzzle_cli.report.formatting import MINUS, format_count
from puzzle_cli.report.leaderboard import Leaderboard, Measure
from puzzle_cli.terminal import escape_control_characters

MEASURE_DEFINITIONS = {
    Measure.SUITE_SCORE: "The score is the mean horizon over the suite's scored parts.",
    Measure.HORIZON: "The horizon is the level at which the normalized score falls to 50%.",
    Measure.REWARD: "A reward is the mean over tasks of each task's mean.",
}
GAP_DEFINITION = "Gap closed is 0% at the heuristic baseline and 100% at the optimal one."
RANK_DEFINITION = "A range of ranks means that the 95% interval of a difference includes 0."

_TEXT_COLUMNS = ("Model", "Conditions", "Game")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#]")
_LATEX_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {'"': r'\texttt{"}', "`": r"\`{}", MINUS: "$-$", "\u2013": "--", "±": r"$\pm$"}
)


class ExportTable(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]
    notes: list[str]


def build_overview(leaderboards: Sequence[Leaderboard]) -> ExportTable | None:
    """Return each model's result in each game, or None if `leaderboards` has only one member."""
    if len(leaderboards) < 2:
        return None
    entries = (entry for board in leaderboards for entry in board.entries)
    models = list(dict.fromkeys(entry.results[0].run.model for entry in entries))
    boards = [board for board in leaderboards if board.measure is not Measure.SUITE_SCORE]
    rows = [[board.title, *(_format_cell(board, model) for model in models)] for board in boards]
    definitions = dict.fromkeys(MEASURE_DEFINITIONS[board.measure] for board in boards)
    notes = ["Parentheses hold 95% intervals.", *definitions]
    suites = (board for board in leaderboards if board.measure is Measure.SUITE_SCORE)
    for suite in suites:
        games = get_suite(suite.name).games
        if unscored := [env for env, game in games.items() if not game.is_scored]:
            notes.append(f"The score of {suite.name} omits {' and '.join(unscored)}.")
    notes += [f"{one.name}: {one.comparability_warning}" for one in boards if len(one.groups) > 1]
    return ExportTable("Results by game", ["Game", *models], rows, notes)


def _format_cell(board: Leaderboard, model: str) -> str:
    entries = [entry for entry in board.entries if entry.results[0].run.model == model]
    texts = [
        (f"{entry.results[0].run.qualifier}: " if len(entries) > 1 else "")
        + ", ".join([entry.measurement.full_label, *_list_caveats(entry.results[0].summary)])
        for entry in entries
    ]
    return "; ".join(texts) or "not run"


def _list_caveats(summary: Summary) -> list[str]:
    row, nouns = summary.row, {"errors": "error", "timeouts": "timeout"}
    return [
        *([] if summary.is_complete else ["incomplete"]),
        *(format_count(row[field], noun) for field, noun in nouns.items() if row[field]),
        *(["budget-limited"] if row.get("budget_limited") else []),
    ]


def _build_tables(
    leaderboards: Sequence[Leaderboard], warnings: Sequence[str]
) -> list[ExportTable]:
    tables = []
    for board in leaderboards:
        if board.is_primary:
            rows = [cells for _, cells in board.iter_rows()]
            notes = [MEASURE_DEFINITIONS[board.measure], RANK_DEFINITION, *board.notes]
            if board.measure is Measure.REWARD:
                notes.insert(1, GAP_DEFINITION)
            cell_lists = [list(row.values()) for row in rows]
            tables.append(ExportTable(board.title, list(rows[0]), cell_lists, notes))
    if len(tables) < len(leaderboards) and (overview := build_overview(leaderboards)):
        tables.append(overview)
    tables[0].notes.extend(f"{warning}." for warning in warnings)
    return tables


def render_markdown(leaderboards: Sequence[Leaderboard], warnings: Sequence[str]) -> str:
    """Return a GitHub-flavored Markdown table for each of `leaderboards`, with its notes."""
    blocks = []
    for table in _build_tables(leaderboards, warnings):
        rule = [":--" if name in _TEXT_COLUMNS else "--:" for name in table.columns]
        header, *rows = (list(map(escape_markdown, row)) for row in (table.columns, *table.rows))
        blocks += [
            f"**{escape_markdown(table.title)}**",
            "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)),
            escape_markdown(" ".join(table.notes)),
        ]
    return "\n\n".join(blocks) + "\n"


def render_latex(leaderboards: Sequence[Leaderboard], warnings: Sequence[str]) -> str:
    """Return a LaTeX `table` for each of `leaderboards`, with its notes in the caption."""
    lines = [r"% Requires \usepackage{booktabs,graphicx}."]
    for table in _build_tables(leaderboards, warnings):
        alignment = "".join("l" if name in _TEXT_COLUMNS else "r" for name in table.columns)
        header, *rows = (
            " & ".join(map(escape_latex, row)) + r" \\" for row in (table.columns, *table.rows)
        )
        caption = escape_latex(" ".join([f"{table.title}.", *table.notes]))
        lines += [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        lines += [_LATEX_SHRINK_TO_FIT]
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""]
    return "\n".join(lines)


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _flatten_text(text))


def escape_latex(text: str) -> str:
    # An empty group keeps consecutive hyphens from becoming a dash ligature.
    return "{}".join(
        part.translate(_LATEX_ESCAPES) for part in re.split("(?<=-)(?=-)", _flatten_text(text))
    )


def _flatten_text(text: str) -> str:
    return " ".join(escape_control_characters(text).split())
