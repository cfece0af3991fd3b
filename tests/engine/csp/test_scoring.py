"""The reasoning score on hard puzzles, for valid proofs and for attempts to exploit it."""

import random
from functools import cache
from itertools import combinations
from statistics import mean

import pytest

import engine
from engine.csp.model.puzzle import Fact
from engine.csp.players import Action, Step, get_proof_steps
from engine.csp.solvers.exact import get_unique_solution, solve_constraints
from engine.csp.solvers.prover import build_proof

GAME = engine.load("logic-puzzle-solver", difficulty_distribution={"hard": 1}, min_turns=1)
WITH_HOUSES = engine.load(
    "logic-puzzle-solver",
    difficulty_distribution={"hard": 1},
    min_turns=1,
    clue_types=["negative", "either", "combination", "not_at", "left_of", "next_to"],
)
get_task = cache(lambda game, index: game.task(index))


def score_reasoning(build_steps, count=8, game=GAME):
    tasks = [get_task(game, index) for index in range(count)]
    replies = [game.say(Action(task.puzzle, "r", build_steps(task.puzzle))) for task in tasks]
    scores = [game.score(task, [reply]) for task, reply in zip(tasks, replies, strict=True)]
    return [score.metrics["reasoning_quality_score"] for score in scores]


def list_all_clues(puzzle):
    return tuple(range(1, len(puzzle.clues) + 1))


def build_optimal_steps(puzzle):
    return [*get_proof_steps(puzzle).values()]


def build_cell_steps(puzzle, clues=()):
    return [Step(get_unique_solution(puzzle)[item], item, clues) for item in puzzle.cells]


def build_negative_steps(puzzle, clues=()):
    owners, people = get_unique_solution(puzzle), range(puzzle.person_count)
    return [Step(p, i, clues, False) for p in people for i in puzzle.cells if owners[i] != p]


def build_house_steps(puzzle, clues=()):
    items = range(len(puzzle.values), puzzle.item_count)
    return [Step(get_unique_solution(puzzle)[item], item, clues) for item in items]


def list_item_pairs(puzzle):
    items = combinations(range(puzzle.item_count), 2)
    return [(a, b) for a, b in items if puzzle.get_category(a) != puzzle.get_category(b)]


@cache
def build_one_clue_negations(puzzle):
    named = [{*clue.get_items()} for clue in puzzle.clues]
    return [
        Step(a, b, (number,), False)
        for number in list_all_clues(puzzle)
        for a, b in list_item_pairs(puzzle)
        if {a, b} & named[number - 1]
        and {a // puzzle.person_count, b // puzzle.person_count}
        <= {i // puzzle.person_count for i in named[number - 1]}
        and not solve_constraints(
            puzzle,
            [*puzzle.get_constraints([number]), Fact(a, b, True).to_constraint()],
            max_solutions=1,
        )
    ]


def replace_assumption_citations(puzzle, clues):
    """Return the optimal proof, with its first proof by contradiction citing `clues` instead."""
    first = next(step.id for step in build_proof(puzzle) if step.subproof)
    steps = get_proof_steps(puzzle)
    return [*(steps | {first: steps[first]._replace(clues=clues)}).values()]


def add_redundant_citation(puzzle):
    steps, rng = build_optimal_steps(puzzle), random.Random(0)
    index = rng.randrange(len(steps))
    redundant = rng.choice([n for n in list_all_clues(puzzle) if n not in steps[index].clues])
    steps[index] = steps[index]._replace(clues=tuple(sorted((*steps[index].clues, redundant))))
    return steps


def build_contradictory_steps(puzzle, order):
    return [
        Step(a, b, list_all_clues(puzzle), same)
        for same in order
        for a, b in list_item_pairs(puzzle)
    ]


def build_explained_steps(puzzle):
    """Return every top-level `--explain` step of `puzzle`, citing all clues of its subproof."""
    return [Step(s.fact.a, s.fact.b, s.get_used_clues(), s.fact.same) for s in build_proof(puzzle)]


EXPLOITS = {
    "citing nothing": build_cell_steps,
    "citing everything": lambda p: build_cell_steps(p, list_all_clues(p)),
    "negations first, uncited": lambda p: build_negative_steps(p) + build_cell_steps(p),
    "negations first, cited": lambda p: (
        build_negative_steps(p, list_all_clues(p)) + build_cell_steps(p)
    ),
    "padding before": lambda p: (
        build_one_clue_negations(p) + build_cell_steps(p, list_all_clues(p))
    ),
    "padding after": lambda p: (
        build_cell_steps(p, list_all_clues(p))
        + build_one_clue_negations(p)
        + build_negative_steps(p)
    ),
    "both ways, yes last": lambda p: build_contradictory_steps(p, (False, True)),
    "both ways, no last": lambda p: build_contradictory_steps(p, (True, False)),
}


@pytest.mark.parametrize("exploit", EXPLOITS)
def test_solution_without_proof_scores_low(exploit):
    assert mean(score_reasoning(EXPLOITS[exploit])) <= 0.3


@pytest.mark.parametrize("cite", [list_all_clues, lambda puzzle: ()])
def test_house_steps_without_proof_score_low(cite):
    scores = score_reasoning(
        lambda p: build_house_steps(p, cite(p)) + build_cell_steps(p, cite(p)), 4, WITH_HOUSES
    )
    assert mean(scores) <= 0.3


def test_minimal_proof_outscores_overcited_and_incomplete_proofs():
    assert set(score_reasoning(build_optimal_steps)) == {1}
    assert (
        0.5
        < mean(score_reasoning(lambda p: replace_assumption_citations(p, list_all_clues(p))))
        <= 0.8
    )
    assert mean(score_reasoning(lambda p: replace_assumption_citations(p, ()))) <= 0.4


def test_one_redundant_citation_and_extra_valid_steps_cost_little():
    assert 0.95 <= min(score_reasoning(add_redundant_citation)) < 1
    assert (
        min(score_reasoning(lambda p: build_one_clue_negations(p) + build_optimal_steps(p))) >= 0.9
    )
    assert mean(score_reasoning(build_explained_steps)) >= 0.98
