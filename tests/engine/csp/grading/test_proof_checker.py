import json
import random

import pytest

import engine
from engine.csp.grading import entailment, proof_checker
from engine.csp.grading.step_log import StepLog
from engine.csp.reply_parser.steps import Step
from engine.csp.solvers.exact import get_unique_solution
from engine.messages import assistant
from engine.taskfile import grade_row
from tests.engine.csp.oracle import PETS, PETS_ANSWER, iter_assignments

GAME = engine.load("logic-puzzle-solver")
RED, CAT = "Alice wears red (clue 1)", "Alice has the cat (clue 2)"
PROOF = [RED, CAT, "Bob wears blue (clue 3)", "Carol wears green", "Bob has the dog (clue 4)"]
PROOF += ["Carol has the pony"]


def score_turns(*turns, problem=PETS):
    replies = ["<deductions>{}</deductions>".format("\n".join(lines)) for lines in turns]
    return GAME.score(GAME.task_from(problem), [*map(assistant, replies)]).metrics


@pytest.mark.parametrize(
    ("turns", "cells", "redundant"),
    [
        ([[RED, CAT]], 2, 0),
        ([[CAT, RED]], 1, 1),
        ([["Alice wears red (clues 1, 2, 3, 99)"]], 1, 3),
        ([["Alice wears red (clue 4)"]], 0, 1),
        # Only a step that follows is a premise.
        ([["Alice wears red", CAT]], 0, 2),
        # Negative facts and links are premises, and links tie values to names.
        ([[RED, "Bob does not wear green (clue 3)", "Bob wears blue"]], 2, 0),
        ([["The cat owner wears red (clue 2)", RED]], 2, 0),
        ([["Bob does not wear red or green (clues 1, 3)", "Bob wears blue"]], 1, 0),
        # A one-clue step that used a clue does not make it redundant.
        ([[RED, "Alice has the cat (clues 1, 2)"]], 2, 0),
        ([[RED, "Alice has the cat (clues 1, 2, 3)"]], 2, 1),
        ([[RED, "Bob does not wear green (clue 3)", "Bob wears blue (clue 3)"]], 2, 0),
        # One sentence cannot cite everything once for all its claims.
        ([["Alice: red, cat (clues 1, 2)"]], 2, 0),
        ([["Alice wears red and Bob wears blue (clues 1-4)"]], 2, 5),
        # A repeat changes nothing, and a restatement can only fix a step.
        ([[RED, CAT], [RED]], 2, 0),
        ([[RED, CAT], ["Alice wears red"]], 2, 0),
        ([[RED, CAT], ["Alice wears red (clue 2)"]], 2, 0),
        ([["Alice wears red", CAT], [RED]], 2, 0),
        ([["Alice wears red (clues 1, 3)", CAT], [RED]], 2, 0),
        ([[CAT], [RED, CAT]], 2, 0),
        ([["Alice wears red (clues 2, 3)"], ["Alice wears red"]], 0, 2),
        # A later step replaces what it contradicts, and nothing else.
        ([["Alice wears blue"], [RED]], 1, 0),
        ([["Alice does not wear red"], [RED]], 1, 0),
        ([[RED, CAT], ["Bob wears red"]], 0, 2),
        ([[RED, CAT], ["Bob does not wear red"]], 2, 0),
        ([["Suppose Bob wears red", RED]], 1, 0),
    ],
)
def test_reasoning_score_reflects_proved_cells_and_redundant_citations(turns, cells, redundant):
    quality = score_turns(*turns)["reasoning_quality_score"]
    needed = 20 * cells / 6  # more than any of these cites
    assert quality == pytest.approx(cells / 6 * needed / (needed + redundant))


def test_proved_metric_requires_complete_valid_proof():
    assert (
        score_turns(PROOF)["proved"]
        == score_turns(["Alice wears red (clues 1-4)", *PROOF[1:]])["proved"]
        == 1
    )
    assert (
        score_turns(PROOF[:-1])["proved"]
        == score_turns(["Alice wears red", *PROOF[1:]])["proved"]
        == 0
    )
    assert score_turns(["Carol does not have the dog", *PROOF])["proved"] == 0


def test_answered_question_is_not_a_premise():
    replies = ["<question>Does Alice wear red?</question>", f"<deductions>{CAT}</deductions>"]
    score = GAME.score(GAME.task_from(PETS), [*map(assistant, replies)])
    assert (score.metrics["questions"], score.metrics["steps_not_following"]) == (1, 1)


def test_house_step_is_a_premise_only_if_valid():
    clues = [{"type": "at", "items": [item], "house": 1} for item in ("Ann", "cat")]
    problem = {"categories": {"Name": ["Ann", "Bo"], "Pet": ["cat", "dog"]}, "clues": clues}
    for house, quality in [("Ann is in house 1 (clue 1)", 1 / 2), ("Ann is in house 1", 0)]:
        metrics = score_turns([house, "Ann has the cat (clue 2)"], problem=problem)
        assert metrics["reasoning_quality_score"] == quality


@pytest.mark.parametrize("search_work", [entailment.MAX_SEARCH_WORK, -1])
@pytest.mark.parametrize("clue_types", [None, ["negative", "either", "left_of", "not_at"]])
def test_step_statuses_match_brute_force(monkeypatch, search_work, clue_types):
    monkeypatch.setattr(entailment, "MAX_SEARCH_WORK", search_work)  # -1 leaves it to CP-SAT
    game = engine.load("logic-puzzle-solver", size=[3, 2], clue_types=clue_types)
    rng = random.Random(search_work)
    for task in map(game.task, range(8)):
        puzzle, problem, solution = task.puzzle, task.problem, get_unique_solution(task.puzzle)
        pairs = [(a, b) for a in range(9) for b in range(9) if a // 3 < b // 3]
        step_log, premises = StepLog(puzzle.person_count), []
        for a, b in rng.sample(pairs, 8):
            clues = tuple(n for n in range(1, len(puzzle.clues) + 1) if rng.random() < 0.5)
            step_log.add((Step(a, b, clues, solution[a] == solution[b]),), turn=1)
        for verdict in proof_checker.check_proof(puzzle, step_log).verdicts.values():
            step = verdict.logged_step.step
            items = [puzzle.get_label(step.a), puzzle.get_label(step.b)]
            kinds = ["different", "same"]
            given = [*premises, {"type": kinds[not step.same], "items": items}]

            def is_satisfiable(cited, problem=problem, given=given):
                return any(
                    iter_assignments(problem, [*given, *(problem["clues"][n - 1] for n in cited)])
                )

            assert verdict.status == (
                "does not follow" if is_satisfiable(step.clues) else "follows"
            )
            if verdict.status == "follows":
                assert not is_satisfiable(verdict.needed_clues)
                premises.append({"type": kinds[step.same], "items": items})


def test_steps_past_work_limit_are_unchecked_and_answer_is_scored(monkeypatch):
    monkeypatch.setattr(proof_checker, "EPISODE_WORK", 0)
    game = engine.load("logic-puzzle-solver", min_turns=1)
    reply = assistant(f"<deductions>{RED}</deductions><answer>{PETS_ANSWER}</answer>")
    score = game.score(game.task_from(PETS), [reply])
    assert score.solved and score.metrics["unchecked_steps"] == 1


def test_recorded_model_proofs_keep_their_reward(shared_data):
    rows = map(json.loads, (shared_data / "model_play/episodes.jsonl").read_text().splitlines())
    kept = [grade_row(row).reward / row["reward"] for row in rows if row["env"] == GAME.id]
    assert len(kept) == 4 and min(kept) >= 0.95
