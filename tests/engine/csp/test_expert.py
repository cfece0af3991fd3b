import re

import pytest

import engine
from engine.csp import expert
from engine.csp.english.clue_renderer import get_renderer
from engine.csp.solver_api import SOLVER
from engine.csp.solvers.prover import build_proof, iter_steps
from tests.engine.csp.oracle import PETS, PETS_ANSWER

HARD = engine.load("logic-puzzle-solver", difficulty_distribution={"hard": 1})


def get_reasoning_lines(task):
    content = "".join(message["content"] for message in HARD.play(task, HARD.expert)[1::2])
    return "".join(re.findall(r"<reasoning>\n(.*?)</reasoning>", content, re.DOTALL)).splitlines()


@pytest.mark.parametrize("index", range(4))
def test_expert_reasoning_is_the_complete_proof(index):
    task = HARD.task(index)
    lines, puzzle = get_reasoning_lines(task), task.puzzle
    assert lines == SOLVER.explain(task.problem)[0].body.splitlines()
    text = "\n".join(lines)
    for number, line in enumerate(lines, 1):
        assert line.lstrip().startswith(f"Step {number}. ")
        assert len(set(re.findall(r"[Cc]lue (\d+)", line))) <= 1
        referred = re.findall(r"\d+", " ".join(re.findall(r"steps? [\d, ]+", line)))
        assert all(int(earlier) < number for earlier in referred)
    assumption_count = sum(bool(step.subproof) for step in iter_steps(build_proof(puzzle)))
    assert (
        text.count("Suppose")
        == text.count("contradict")
        == text.count("is wrong")
        == assumption_count
        > 0
    )
    for clue in puzzle.clues:
        assert text.lower().count(get_renderer(puzzle).render_listed_clue(clue).lower()) == 1


def test_reasoning_over_length_limit_raises_input_error(monkeypatch):
    monkeypatch.setattr(expert, "MAX_REASONING_CHARS", 500)
    with pytest.raises(engine.InputError, match=r"About \d+ steps would fit"):
        HARD.expert(HARD.prompt(HARD.task(50)))


def test_strict_expert_gives_reasoning_without_deductions():
    game = engine.load("logic-puzzle-solver", scoring="strict")
    task = game.task_from(PETS)
    _, reply = messages = game.play(task, game.expert)
    assert "Clue 1: Alice wears red." in reply["content"] and "deductions" not in reply["content"]
    assert game.score(task, messages).reward == 1


@pytest.mark.parametrize("problem", [PETS, HARD.task(0).problem])
def test_following_hints_completes_the_proof(problem):
    game = engine.load("logic-puzzle-solver", max_turns=50)
    task = game.task_from(problem)
    messages = game.prompt(task)
    while "fill the grid" not in (hint := game.hint(messages)):
        messages.append(game.parse_terminal_input(hint.rpartition("Your next step: ")[2]))
        assert game.respond(task, messages)
    assert game.score(task, messages).metrics["reasoning_quality_score"] == 1


def test_hint_reports_false_step_and_terminal_input_needs_no_tags():
    game = engine.load("logic-puzzle-solver", min_turns=2)
    task = game.task_from(PETS)
    messages = [*game.prompt(task), game.parse_terminal_input("Bob wears red")]
    assert game.hint(messages) == "This step is false: Bob wears red"
    assert game.score(task, [*messages, game.parse_terminal_input(PETS_ANSWER)]).solved
