import re
from typing import get_args

import pytest

import engine
from engine.csp.settings import ClueType
from tests.engine.csp.oracle import iter_assignments

SENTENCE_PATTERNS = {
    "order": " than | before | after ",
    "difference": " exactly ",
    "neither": "[Nn]either .* nor ",
    "all_different": " are all different people",
    "between": " somewhere between ",
    "at_end": " at one end ",
    "or": ", or .*, or both",
    "if": r"\. If .*, then ",
}


def load_game(**settings):
    return engine.load("logic-puzzle-solver", **settings)


@pytest.mark.parametrize("name", SENTENCE_PATTERNS)
def test_clue_type_generates_unique_minimal_puzzle_with_its_sentences(name):
    sides = ["not_at"] if name in ("between", "at_end") else []
    game = load_game(size=[3, 2], clue_types=[name, *sides])
    lines = []
    for task in map(game.task, range(4)):
        problem, clues = task.problem, task.problem["clues"]
        assert len(list(iter_assignments(problem))) == 1
        for n in range(len(clues)):
            assert len(list(iter_assignments(problem, clues[:n] + clues[n + 1 :]))) > 1
        lines += re.findall(r"^\d+\. .*", game.prompt(task)[0]["content"], re.MULTILINE)
    typed_lines = [line for line in lines if " is not in house " not in line]
    assert typed_lines
    assert all(re.search(SENTENCE_PATTERNS[name], line) for line in typed_lines)


def test_numeric_values_equal_their_numbers_in_all_five_categories():
    game = load_game(size=[10, 1], clue_types=["difference"])
    seen = set()
    for problem in (game.task(index).problem for index in range(30)):
        ((name, numbers),) = problem["numbers"].items()
        assert [*map(str, numbers)] == problem["categories"][name]
        seen.add(name)
    assert seen == {"Age", "Height", "Price", "Score", "Year"}


def test_optimal_scores_1_with_all_clue_types_and_distractors():
    game = load_game(clue_types=list(get_args(ClueType)), size=[4, 3], red_herrings=4)
    for task in map(game.task, range(12)):
        assert game.observe(game.prompt(task)).puzzle == task.puzzle
        assert game.task_from_json(task.to_json()) == task
        assert game.score(task, game.play(task, game.players["optimal"])).reward == 1
