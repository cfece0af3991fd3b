import pytest

import engine
from engine.messages import assistant
from engine.rasp.puzzles.reference_programs import PROGRAMS
from engine.rasp.puzzles.registry import get_puzzle
from engine.views import Heatmap, Marks, Table, Text
from tests.engine.rasp.puzzles.solutions import NEAR_MISSES

GAME = engine.load("transformerpuzzles")


def test_a_failed_episode_shows_one_attempt_with_its_case_and_its_attention():
    source = NEAR_MISSES["ralign counts inner underscores"][1]
    replies = [GAME.say("1 +"), GAME.say(source), assistant("I give up.")]
    views = GAME.review(GAME.task(2), replies)
    assert [type(view) for view in views] == [Marks, Text, Table, Heatmap, Heatmap, Text]
    marks, program, table, counting, *_ = views
    assert [mark.text for mark in marks.marks] == ["Attempt 2 of the 3 made: wrong output"]
    assert program == Text("Attempt 2 of the 3 made", source, numbered=True)
    assert table.rows == [
        ["input", "'_'", "'g'", "'_'"],
        ["expected", "'0'", "'_'", "'g'"],
        ["output", "'0'", "'0'", "'_'"],
        ["wrong", "", "✗", "✗"],
    ]
    assert counting.x_ticks == counting.y_ticks == ("_", "g", "_")
    assert counting.values == [[1, 0, 1]] * 3


def test_an_error_names_a_line_of_the_numbered_program():
    source = "def add(seq=tokens):\n    x = seq\n    return x.map(int)"
    marks, program, table, _ = GAME.review(GAME.task(7), [GAME.say(source)])
    assert marks.marks[0].note.startswith("line 3: ValueError") and program.numbered
    assert [row[0] for row in table.rows] == ["input", "expected"]


def test_a_long_case_is_cropped_around_the_first_mismatch():
    task = GAME.task_from({"puzzle": "long > stack#1"})
    source = get_puzzle(task.puzzle).reference
    source += "right = solve\ndef solve(n): return where(indices == 300, -1, right(n))"
    _, _, table, *heatmaps, _ = GAME.review(task, [GAME.say(source)])
    assert table.title == "Failing case: solve(509), wrong at 1 of 509 positions"
    assert len(table.columns) == 65 and table.columns[table.rows[-1].index("✗")] == "300"
    assert [len(one.values) for one in heatmaps] == [11] * 4 and "the example" in heatmaps[0].title


@pytest.mark.parametrize(
    "replies", [[], ["?"], [f"```\n{PROGRAMS['minimum']}```"], ["```\nwhile 1: 9**999\n```"]]
)
def test_any_episode_has_a_review(replies):
    views = GAME.review(GAME.task(4), list(map(assistant, replies)))
    assert views[-1].body == PROGRAMS["minimum"].rstrip()
