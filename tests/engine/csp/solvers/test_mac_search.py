import json
import random

import pytest

import engine
from engine.csp.model.constraints import are_satisfied
from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.solvers import cpsat
from engine.csp.solvers.mac_search import search_parity_puzzle
from engine.csp.solvers.truth_tables import build_truth_table
from tests.engine.csp.oracle import (
    PETS,
    assignment_to_rows,
    iter_assignments,
    sample_categories,
    sample_clue,
)

MAX_STEPS = 10**9


def sample_parity_problem(seed):
    """Return a problem of parity clues over any statements, and some arbitrary clues."""
    rng = random.Random(seed)
    person_count, attribute_count = rng.choice([(2, 2), (3, 1), (3, 2), (4, 1)])
    problem = sample_categories(rng, person_count, attribute_count)
    with_houses = rng.random() < 0.5 and (person_count, attribute_count) != (3, 2)
    for _ in range(rng.randint(1, 4)):
        clue = sample_clue(rng, problem, with_houses, depth=0)
        for _ in range(rng.randint(1, 2)):
            clue = {"type": "one", "of": [clue, sample_clue(rng, problem, with_houses, depth=0)]}
        problem["clues"].append(rng.choice([clue, {"type": "none", "of": [clue]}]))
    problem["clues"] += [
        sample_clue(rng, problem, with_houses, 1) for _ in range(rng.randint(0, 2))
    ]
    return problem


def search_problem(problem, max_solutions=1000, max_steps=MAX_STEPS):
    puzzle = parse_puzzle(problem)
    return search_parity_puzzle(puzzle, puzzle.get_constraints(), max_solutions, max_steps)


def test_search_and_cpsat_match_brute_force():
    solution_counts = []
    for problem in map(sample_parity_problem, range(600)):
        if not (result := search_problem(problem)):
            continue
        puzzle = parse_puzzle(problem)
        expected = [assignment_to_rows(problem, found) for found in iter_assignments(problem)]
        actual = [*map(puzzle.to_rows, result.solutions)]
        assert sorted(map(json.dumps, actual)) == sorted(map(json.dumps, expected))
        excluded = result.solutions[0] if expected else None
        other, _ = cpsat.find_solution(puzzle, puzzle.get_constraints(), 10**6, excluded)
        assert other in (result.solutions[1:] or [None])
        solution_counts.append(min(2, len(expected)))
    assert min(map(solution_counts.count, range(3))) >= 5


def test_cpsat_finds_each_alternative_solution_of_a_level_without_some_clues():
    puzzle = engine.load("logic-puzzle-solver", level=16).task(0).puzzle
    verdicts = set()
    for start in range(0, 16, 2):
        constraints = puzzle.get_constraints()
        del constraints[start : start + start // 2]
        solutions = search_parity_puzzle(puzzle, constraints, 10_000, MAX_STEPS).solutions
        solutions.remove(puzzle.known_solution)
        other, _ = cpsat.find_solution(puzzle, constraints, 10**6, puzzle.known_solution)
        assert other in (solutions or [None])
        verdicts.add(other is None)
    assert verdicts == {False, True}


def test_truth_table_agrees_with_its_constraint():
    rng, checked_count = random.Random(0), 0
    for puzzle in (parse_puzzle(sample_parity_problem(seed)) for seed in range(200)):
        people = range(puzzle.person_count)
        owners = [
            p
            for _ in range(puzzle.item_count // len(people))
            for p in rng.sample(people, len(people))
        ]
        for constraint in puzzle.get_constraints():
            if table := build_truth_table(constraint):
                row = sum(are_satisfied([atom], owners) << n for n, atom in enumerate(table.atoms))
                assert are_satisfied([constraint], owners) == (row not in table.list_false_rows())
                checked_count += 1
    assert checked_count > 300


def create_exclusive_or_problem(person_count):
    categories = {name: [f"{name}{n}" for n in range(person_count)] for name in "ab"}
    parts = [{"type": "left_of", "items": [f"{name}0", f"{name}1"]} for name in "ab"]
    return {"categories": categories, "clues": [{"type": "one", "of": parts}]}


def test_search_stops_at_max_solutions_and_at_max_steps():
    problem = create_exclusive_or_problem(8)
    assert len(set(search_problem(problem, max_solutions=7).solutions)) == 7
    result = search_problem(problem, max_steps=500)
    assert not result.is_complete
    assert 500 < result.step_count < 600


@pytest.mark.parametrize("problem", [PETS, create_exclusive_or_problem(9)])
def test_search_declines_puzzle_without_parity_or_with_over_eight_people(problem):
    assert search_problem(problem) is None


def test_effort_of_solve_rises_with_the_parity_level():
    game = engine.load("logic-puzzle-solver")
    results = [engine.solve(game.at_level(level).task(0).problem) for level in (18, 20)]
    assert [result["difficulty"] for result in results] == ["expert", "expert"]
    assert results[1]["effort"] > 3 * results[0]["effort"]
