import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.solver_api import SOLVER
from engine.csp.solvers import cpsat, exact
from engine.csp.solvers.backtracking import search_solutions
from engine.csp.solvers.constraint_table import build_constraint_table
from engine.csp.solvers.propagator import create_domains
from tests.engine.csp.oracle import (
    PETS,
    assignment_to_rows,
    generate_problems,
    iter_assignments,
    sample_nested_problem,
)

NESTED = st.integers(0, 2**32).map(random.Random).map(sample_nested_problem)


def assert_agrees_with_brute_force(problem, result):
    expected = [assignment_to_rows(problem, assignment) for assignment in iter_assignments(problem)]
    assert result["solutions"] == min(2, len(expected))
    assert result["rows"] in expected if expected else result["rows"] == []
    if "other_rows" in result:
        assert result["other_rows"] in expected and result["other_rows"] != result["rows"]


@settings(max_examples=200)
@given(NESTED)
def test_all_solvers_match_brute_force(problem):
    assert_agrees_with_brute_force(problem, engine.solve(problem))
    assert_agrees_with_brute_force(problem, SOLVER.external_solvers["python-constraint"](problem))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact, "WORK_BEFORE_CPSAT", -1)  # leaves everything to CP-SAT
        assert_agrees_with_brute_force(problem, engine.solve(problem))


@pytest.mark.parametrize("is_single_viewpoint", [False, True])
@settings(max_examples=100)
@given(NESTED, st.integers(0, 3))
def test_search_from_any_viewpoint_finds_each_solution_once(
    is_single_viewpoint, problem, viewpoint
):
    puzzle = parse_puzzle(problem)
    categories = puzzle.item_count // puzzle.person_count
    first_category, viewpoint_count = (
        (viewpoint % categories, 1) if is_single_viewpoint else (0, categories)
    )
    domains = create_domains(puzzle.person_count, categories, first_category, viewpoint_count)
    solutions = np.empty((1000, puzzle.item_count), np.int64)
    table = build_constraint_table(puzzle.get_constraints())
    hint, work_budget = np.zeros_like(domains), np.array([10**12])
    count, _ = search_solutions(
        domains, first_category, table, puzzle.person_count, hint, solutions, work_budget
    )
    actual = sorted(json.dumps(puzzle.to_rows(row)) for row in solutions[:count].tolist())
    assert actual == sorted(
        json.dumps(assignment_to_rows(problem, assignment))
        for assignment in iter_assignments(problem)
    )


@given(generate_problems() | NESTED)
def test_clashing_clues_are_minimal_unsatisfiable_subset(problem):
    subset = [problem["clues"][n - 1] for n in engine.solve(problem).get("clashing_clues", [])]
    assert bool(subset) == (not any(iter_assignments(problem)))
    if subset:
        assert not any(iter_assignments(problem, subset))
    for excluded in range(len(subset)):
        assert any(iter_assignments(problem, subset[:excluded] + subset[excluded + 1 :]))


@given(st.lists(st.sets(st.integers(0, 19), max_size=4), min_size=1, max_size=4))
def test_chunked_deletion_matches_single_deletion(proofs):
    def is_sufficient(subset):
        return any(proof <= set(subset) for proof in proofs)

    kept = list(range(20))
    for clue in range(20):
        if is_sufficient(without := [other for other in kept if other != clue]):
            kept = without
    assert exact.minimize_by_deletion(range(20), is_sufficient) == kept


def test_certificate_rejects_ambiguous_puzzle_and_wrong_solution():
    puzzle = parse_puzzle(PETS)
    solution = exact.get_unique_solution(puzzle)
    exact.certify_unique_solution(puzzle, solution)
    with pytest.raises(ValueError, match="CP-SAT"):
        exact.certify_unique_solution(parse_puzzle(PETS | {"clues": PETS["clues"][:-1]}), solution)
    with pytest.raises(ValueError, match="CP-SAT"):
        exact.certify_unique_solution(puzzle, (*solution[:-2], solution[-1], solution[-2]))


def test_contradictory_parity_clues_are_found_within_trial_limits(monkeypatch):
    rng = random.Random(1)
    categories = {f"C{c}": [f"v{c}x{n}" for n in range(8)] for c in range(5)}
    houses = {}
    for values in categories.values():
        houses |= zip(values, rng.sample(range(8), 8), strict=True)
    clues = []
    for _ in range(50):
        a, b, c, d = rng.sample([*houses], 4)
        odd = {"type": "one", "of": [{"type": "left_of", "items": p} for p in ([a, b], [c, d])]}
        is_odd = (houses[a] < houses[b]) != (houses[c] < houses[d])
        clues.append(odd if is_odd else {"type": "none", "of": [odd]})
    clues.append({"type": "none", "of": [clues[0]]})
    searches, search = [], exact.search_parity_puzzle

    def record_search(puzzle, constraints, max_solutions, max_steps):
        result = search(puzzle, constraints, max_solutions, max_steps)
        searches.append((max_steps, result.is_complete))
        return result

    monkeypatch.setattr(exact, "search_parity_puzzle", record_search)
    puzzle = parse_puzzle({"categories": categories, "clues": clues})
    assert exact.solve_constraints(puzzle, puzzle.get_constraints()) == []
    assert searches == [(exact.TRIAL_PARITY_STEPS, False)]


def test_cpsat_stops_at_conflict_limit():
    names, values = ([f"{letter}{n}" for n in range(12)] for letter in "pv")
    pigeonhole_clues = [
        {"type": "not_at", "items": [name], "house": house}
        for name in names[:7]
        for house in range(1, 7)
    ]
    puzzle = parse_puzzle({"categories": {"N": names, "V": values}, "clues": pigeonhole_clues})
    with pytest.raises(cpsat.ConflictLimitExceededError):
        cpsat.find_solution(puzzle, puzzle.get_constraints(), max_conflicts=1)
    assert cpsat.find_solution(puzzle, puzzle.get_constraints(), max_conflicts=100_000)[0] is None
