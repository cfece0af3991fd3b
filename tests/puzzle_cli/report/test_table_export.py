import re

import pytest
from markdown_it import MarkdownIt

from puzzle_cli.report.leaderboard_builder import build_leaderboards
from puzzle_cli.report.table_export import build_overview, escape_latex
from tests.puzzle_cli.report.helpers import (
    ParsedPage,
    load_runs,
    save_ladder,
    save_rewards,
    write_report,
)

SPECIAL_NAME = r"a|b *c* _d_ `e` [f](g) <h> &amp; ~~i~~ \| $j$ #k"


def test_markdown_renders_as_one_table_in_which_a_name_is_plain_text():
    paths = save_ladder("a", "weak\nmodel", 3.5), save_ladder("b", SPECIAL_NAME, 8.5)
    renderer = MarkdownIt().enable(["table", "strikethrough"])
    page = ParsedPage(renderer.render(write_report("md", *paths)))
    tags = {"p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert {tag for tag, _ in page.tags} == tags
    assert len(page.find_all("td")) == 2 * len(page.find_all("th"))
    assert re.search(rf"1 {re.escape(SPECIAL_NAME)} 8\.\d .* 2 weak model 3\.\d", page.text)


def test_every_latex_row_has_the_declared_number_of_columns():
    paths = save_ladder("a", "a&b", 3.5), save_ladder("b", SPECIAL_NAME, 8.5)
    text = write_report("tex", *paths)
    column_count = len(re.search(r"\\begin\{tabular\}\{(\w+)\}", text)[1])
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert [len(re.split(r"(?<!\\)&", row)) for row in rows] == [column_count] * 3
    assert text.isascii() and not re.search(r"(?<!\\)[%#_]", "".join(rows))


def test_overview_counts_errors_and_timeouts_and_defines_each_measure():
    paths = (
        save_ladder("a", "m", lambda level: None if level == 13 else level < 6, timeouts=[12]),
        save_rewards("b", "m", {0: [1], 1: [None]}),
    )
    overview = build_overview(build_leaderboards(load_runs(*paths)))
    assert overview.rows[0][1].endswith("), 4 errors, 4 timeouts")
    assert overview.rows[1][1] == "1.000, 1 error"
    notes = " ".join(overview.notes)
    assert "The horizon is" in notes and "A reward is" in notes and "Gap closed" not in notes


@pytest.mark.parametrize("suffix", ["md", "tex", "svg", "html"])
def test_a_run_of_an_unknown_suite_is_reported_by_its_horizon(suffix):
    path = save_ladder("a", "model-a", 6.5, suite="standard-v99")
    text = write_report(suffix, path)
    assert "model-a" in text and "dynamic-programming/lcs: horizon" in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("50% & $1 #2 a_b {c}", r"50\% \& \$1 \#2 a\_b \{c\}"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("~^<|>", r"\textasciitilde{}\textasciicircum{}\textless{}\textbar{}\textgreater{}"),
        ("org--model\n\n[1]", "org-{}-model {[}1]"),
        ("1\u20132 \u22123 ± 4", r"1--2 $-$3 $\pm$ 4"),
    ],
)
def test_latex_special_characters_are_escaped(text, expected):
    assert escape_latex(text) == expected
