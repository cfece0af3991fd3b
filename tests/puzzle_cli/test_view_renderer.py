import pytest

from engine.views import Heatmap, Mark, Marks, Point, Table, Text
from puzzle_cli.view_renderer import render_views

UNSAFE_TEXT = "[bold]:smile:[/x]\x1b[2J"


@pytest.mark.parametrize(
    ("view", "expected_count"),
    [
        (Text(UNSAFE_TEXT, UNSAFE_TEXT), 2),
        (Table(UNSAFE_TEXT, [UNSAFE_TEXT], [[UNSAFE_TEXT]]), 3),
        (Marks(UNSAFE_TEXT, [Mark(UNSAFE_TEXT, "bad", UNSAFE_TEXT)]), 3),
        (
            Heatmap(
                UNSAFE_TEXT,
                [[1]],
                (0, 1, 0, 1),
                UNSAFE_TEXT,
                UNSAFE_TEXT,
                (Point(0.5, 0.5, UNSAFE_TEXT),),
            ),
            4,
        ),
    ],
)
def test_markup_and_control_characters_are_escaped(view, expected_count, capsys):
    render_views([view])
    output = capsys.readouterr().out
    assert "\x1b" not in output
    assert output.count(r"[bold]:smile:[/x]\x1b[2J") == expected_count


def test_wide_table_rows_are_not_wrapped_in_pipe(capsys):
    row = [f"value{number}" for number in range(40)]
    render_views([Table("", row, [row])])
    assert [line.split() for line in capsys.readouterr().out.splitlines()].count(row) == 2


def test_heatmap_row_order_and_point_coordinates(capsys):
    points = (Point(2, 0, "target"), Point(99, 0, "guess"))
    render_views(
        [Heatmap("", [[1, 0, 0], [0, 0.001, 0]], (-0.5, 2.5, -0.5, 1.5), "x", "y", points)]
    )
    lines = capsys.readouterr().out.splitlines()
    assert lines[1:3] == ["|#  |", "| .T|"]
    assert lines[4] == "across: x, 0 to 2; down: y, 1 to 0"
