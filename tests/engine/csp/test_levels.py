import hashlib
import json
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest

import engine
from engine.csp.levels import get_level_spec
from engine.csp.solvers import cpsat, exact
from engine.csp.solvers.prover import build_proof, serialize_proof
from engine.messages import assistant
from engine.taskfile import grade_row
from tests.engine.csp.solvers.checker import check_proof

GAME = engine.load("logic-puzzle-solver")


@cache
def generate_task(level):
    return GAME.at_level(level).task(0)


def count_steps(steps):
    return sum(1 + count_steps(step.get("suppose", [])) for step in steps)


def render_answer(rows):
    lines = (f"{name}: {', '.join(values)}" for name, *values in map(dict.values, rows))
    return "\n".join(["<answer>", *lines, "</answer>"])


@pytest.mark.parametrize("level", range(15))
def test_proof_level_has_target_depth_and_is_solved_from_prompt(level):
    game = GAME.at_level(level)
    for task in map(game.task, range(4 if level < 12 else 1)):
        proof = serialize_proof(task.puzzle, build_proof(task.puzzle))
        step_count, target = count_steps(proof), 2 * 2 ** (level / 2)
        assert target / 2 <= step_count == game.depth(task) <= target * 2
        assert level < 14 or len(proof) <= step_count / 2
        assert task.facets["level"] == str(level)
        assert game.score(task, game.play(task, game.players["optimal"])).reward == 1


@pytest.mark.parametrize(
    "level",
    [
        *range(15, 21),
        *(pytest.param(level, marks=pytest.mark.slow) for level in (21, 22)),
        *(pytest.param(level, marks=pytest.mark.exhaustive) for level in (23, 24)),
    ],
)
def test_parity_level_has_target_depth_and_is_solved_from_prompt(level):
    task, target = generate_task(level), 2600 * 2.92 ** (level - 15)
    assert target / 2 <= GAME.depth(task) <= target * 2
    observation = GAME.observe(GAME.prompt(task))
    assert (observation.puzzle, observation.rules) == (task.puzzle, task.rules)
    assert observation.puzzle.known_solution is None
    assert GAME.score(task, GAME.play(task, GAME.players["optimal"])).reward == 1


def test_step_range_rises_with_every_level():
    ranges = [get_level_spec(level).step_range for level in range(GAME.levels)]
    assert len(ranges) == 25
    assert all(low[0] <= high[0] and low[-1] < high[-1] for low, high in pairwise(ranges))


# In the second case, an assumption prunes a pairing that it has already derived.
@pytest.mark.parametrize(("level", "seed", "index"), [(14, 42, 0), (12, 141421, 18)])
def test_proof_that_defines_depth_is_sound(level, seed, index):
    task = engine.load(GAME.id, level=level, seed=seed).task(index)
    check_proof(task.problem, serialize_proof(task.puzzle, build_proof(task.puzzle)))


def test_level_0_has_two_people_and_two_steps():
    tasks = map(GAME.at_level(0).task, range(20))
    assert {(task.puzzle.person_count, GAME.depth(task)) for task in tasks} == {(2, 2)}


def test_level_defaults_to_strict_scoring_and_accepts_weighted():
    rules = generate_task(2).rules
    assert (rules.scoring, rules.min_turns, rules.max_questions) == ("strict", 1, 0)
    game = engine.load(GAME.id, level=14, scoring="weighted")
    task = game.task(0)
    assert task.puzzle == generate_task(14).puzzle
    assert game.score(task, game.play(task, game.players["optimal"])).reward == 1


def test_splits_are_disjoint_at_level_0():
    def sample_name_sets(split):
        game = engine.load(GAME.id, level=0, split=split)
        return {game.task(index).puzzle.values[:2] for index in range(100)}

    assert not sample_name_sets("train") & sample_name_sets("eval")


@pytest.mark.parametrize(
    ("levels", "digest"), [(range(15), "a286550b4235e51b"), (range(15, 21), "41b028666f54c557")]
)
def test_level_tasks_match_pinned_digest(levels, digest):
    text = "".join(generate_task(level).to_json() for level in levels)
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == digest


def test_answer_only_prompt_offers_one_turn_and_no_steps():
    task = generate_task(15)
    (prompt,) = GAME.prompt(task)
    assert "You have 1 turn." in prompt["content"]
    assert not any(word in prompt["content"].lower() for word in ("step", "deduction", "question"))
    assert GAME.respond(task, [prompt, assistant("No answer yet.")]) == []


@pytest.mark.parametrize(
    ("settings", "max_turns"),
    [({"max_turns": 4}, 4), ({"max_questions": 2}, 3), ({"min_turns": 2}, 2)],
)
def test_answer_only_level_keeps_explicit_turn_settings(settings, max_turns):
    assert engine.load(GAME.id, level=15, **settings).task(0).rules.max_turns == max_turns


@pytest.mark.parametrize("settings", [{"scoring": "weighted"}, {"feedback": "checked"}])
def test_step_grading_is_refused_from_level_15(settings):
    with pytest.raises(engine.InputError, match="needs a level from 0 to 14"):
        engine.load(GAME.id, level=15, **settings)
    assert engine.load(GAME.id, **settings).levels == 15


def test_transcript_and_hint_are_refused_from_level_15():
    prompt = GAME.prompt(generate_task(15))
    with pytest.raises(engine.InputError, match="needs a level from 0 to 14"):
        GAME.expert(prompt)
    assert GAME.hint(prompt) == "Only levels 0 to 14 have hints."


def test_stored_answer_only_task_is_loaded_and_graded_without_search(monkeypatch):
    original = generate_task(18)
    rows = engine.solve(original.problem)["rows"]
    swapped = [rows[0] | {"Name": rows[1]["Name"]}, rows[1] | {"Name": rows[0]["Name"]}, *rows[2:]]
    deduction = f"<deductions>{rows[0]['Name']} is in house 1 (clues 1, 2)</deductions>"
    monkeypatch.setattr(exact, "search_puzzle", None)
    monkeypatch.setattr(cpsat, "find_solution", None)

    task = GAME.task_from_json(original.to_json())
    assert GAME.depth(task) == GAME.depth(original)
    assert GAME.score(task, [assistant(render_answer(rows))]).reward == 1
    score = GAME.score(task, [assistant(deduction + render_answer(swapped))])
    assert (score.reward, score.metrics["correctness_score"]) == (0, 3 / 5)
    assert score.metrics["steps_not_following"] == 0
    assert "solution" not in task.problem


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda owners: None,
        lambda owners: owners[:-1],
        lambda owners: [*map(str, owners)],
        lambda owners: [*owners[:-2], owners[-1], owners[-2]],
        lambda owners: [(owner + 1) % 5 for owner in owners],
    ],
)
def test_stored_task_with_invalid_solution_is_rejected(corrupt):
    stored = json.loads(generate_task(15).to_json())
    stored["puzzle"]["solution"] = corrupt(stored["puzzle"]["solution"])
    with pytest.raises(engine.InputError, match="solution must list the owners of 30 items"):
        GAME.task_from_json(json.dumps(stored))


def test_deep_tasks_of_version_0_2_0_keep_their_scores():
    lines = Path(__file__).with_name("deep_levels_0.2.0.jsonl").read_text().splitlines()
    rows = [*map(json.loads, lines)]
    assert {json.loads(row["task"])["level"] for row in rows} == {15, 20, 24}
    for row in rows:
        assert grade_row(row).reward == pytest.approx(row["reward"])
