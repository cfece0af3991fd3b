import re

import pytest

import engine
from engine.csp import review
from engine.csp.english.clue_renderer import get_renderer
from engine.csp.solvers import exact
from engine.messages import assistant
from tests.engine.csp.oracle import PETS
from tests.engine.csp.solvers.checker import is_satisfiable


def get_step_marks(game, task, messages):
    return next(view.marks for view in game.review(task, messages) if view.title == "Steps")


def test_false_step_has_its_number_and_names_the_contradicted_clues():
    game = engine.load("logic-puzzle-solver")
    lines = ["Alice wears red (clue 1)", "Bob does not wear green (clue 3)", "Carol wears blue"]
    reply = assistant("<deductions>{}</deductions>".format("\n".join(lines)))
    *_, mark = get_step_marks(game, game.task_from(PETS), [reply])
    assert mark.text == "Step 3, turn 1: Carol wears blue"
    assert mark.note == "false: it contradicts clues 1, 3"


def parse_numbers(noun, note):
    found = re.search(rf"{noun}s? ([\d, ]+)", note.partition(". Replaced")[0])
    return [int(number) for number in re.findall(r"\d+", found[1])] if found else []


@pytest.mark.parametrize("index", range(8))
def test_named_steps_and_clues_refute_each_false_step_of_shortcut(index):
    game = engine.load("logic-puzzle-solver")
    task = game.task(index)
    marks = get_step_marks(game, task, game.play(task, game.players["shortcut"]))
    renderer = get_renderer(task.puzzle)

    def mark_to_clue(mark):
        clue = renderer.parse_sentence(mark.text.partition(": ")[2].partition(" (clue")[0])
        return {"type": clue.type, "items": [*map(task.puzzle.get_label, clue.items)]}

    false_marks = [mark for mark in marks if mark.verdict == "bad"]
    assert false_marks
    for mark in false_marks:
        steps = [marks[number - 1] for number in parse_numbers("step", mark.note)]
        clues = [task.problem["clues"][number - 1] for number in parse_numbers("clue", mark.note)]
        assert {step.text for step in steps} <= set(mark.evidence)
        assert not is_satisfiable(task.problem, [*clues, *map(mark_to_clue, [*steps, mark])])


def get_answer_marks(problem, answer):
    game = engine.load("logic-puzzle-solver", scoring="strict")
    views = game.review(game.task_from(problem), [assistant(f"<answer>{answer}</answer>")])
    return next((view.marks for view in views if view.title == "Clues that the answer breaks"), [])


def get_clue_numbers(quotes):
    return [int(re.match(r"Clue (\d+):", quote)[1]) for quote in quotes]


@pytest.mark.parametrize(
    ("answer", "expected_clues"),
    [
        ("Alice: red, cat\nBob: blue, dog\nCarol: green, pony", []),
        ("Carol: green", []),
        ("Alice: red\nBob: red", []),
        ("Alice: red, cat\nBob: green, pony\nCarol: blue, dog", [3, 4]),
        ("Bob: red", [1]),
    ],
    ids=["correct", "partial", "repeated value", "wrong", "partial and wrong"],
)
def test_each_clue_that_the_answer_violates_is_quoted(answer, expected_clues):
    marks = get_answer_marks(PETS, answer)
    assert get_clue_numbers(mark.text for mark in marks) == expected_clues


@pytest.mark.parametrize("backtracking_work", [exact.WORK_BEFORE_CPSAT, -1])
def test_conflicting_clues_are_unsatisfiable_at_every_work_limit(monkeypatch, backtracking_work):
    monkeypatch.setattr(exact, "WORK_BEFORE_CPSAT", backtracking_work)  # -1 selects CP-SAT
    outcomes = set()
    for work_limit in (0, *(int(1.3**exponent) for exponent in range(30, 66))):
        monkeypatch.setattr(review, "MAX_ANSWER_WORK", work_limit)
        [mark] = get_answer_marks(PETS, "Carol: blue")
        numbers = get_clue_numbers(mark.evidence)
        if mark.verdict == "weak":
            outcomes.add("not checked")
        elif "work limit" in mark.note:
            outcomes.add("not minimal")
            assert {1, 3} <= set(numbers)
        else:
            outcomes.add("minimal")
            assert numbers == [1, 3]
    assert outcomes == {"not checked", "not minimal", "minimal"}


def test_review_reports_conflict_limit_instead_of_raising(monkeypatch):
    get_answer_marks(PETS, "Carol: blue")  # caches the solution
    monkeypatch.setattr(exact, "WORK_BEFORE_CPSAT", -1)
    monkeypatch.setattr(exact, "MAX_CONFLICTS", 0)
    [mark] = get_answer_marks(PETS, "Carol: blue")
    assert "work limit" in mark.note
