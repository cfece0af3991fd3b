import csv
import json

import numpy as np
import pytest

import engine
from engine.csp import solver_api
from engine.csp.solver_api import SOLVER
from engine.csp.solvers import exact
from tests.engine.csp.oracle import PETS


def test_zebralogic_solutions_are_unique_and_effort_correlates_with_z3(shared_data):
    lines = (shared_data / "zebralogic/puzzles.jsonl").read_text().splitlines()
    results = {result["id"]: result for result in map(engine.solve, map(json.loads, lines))}
    assert [result["solutions"] for result in results.values()] == [1] * 1000
    with (shared_data / "zebralogic/z3_conflicts.csv").open() as file:
        pairs = [(float(r["conflicts"]), results[r["id"]]["effort"]) for r in csv.DictReader(file)]

    def compute_ranks(column):
        ordered = np.sort(column)
        return ordered.searchsorted(column, "left") + ordered.searchsorted(column, "right")

    assert np.corrcoef(*map(compute_ranks, np.array(pairs).T))[0, 1] >= 0.7


def test_check_result_detects_errors_of_external_solver():
    reference = engine.solve(PETS)
    swapped = [reference["rows"][0] | {"Name": "Bob"}, reference["rows"][1] | {"Name": "Alice"}]
    assert SOLVER.check_result(PETS, reference, reference["rows"][::-1]) is None
    assert SOLVER.check_result(PETS, reference, [*swapped, reference["rows"][2]]) == "breaks clue 1"
    assert "counts 2 solutions" in SOLVER.check_result(
        PETS, reference, reference | {"solutions": 2}
    )
    assert "no rows" in SOLVER.check_result(PETS, reference, None)
    assert "every value once" in SOLVER.check_result(PETS, reference, swapped)
    assert "every value once" in SOLVER.check_result(PETS, reference, 7)


def test_explanation_starts_with_simplest_step():
    steps = SOLVER.explain(PETS)[0].body.split("\n")
    assert steps[0] == "Step 1. Clue 1: Alice wears red."
    assert len(steps) == 6


@pytest.mark.parametrize("backtracking_work", [exact.WORK_BEFORE_CPSAT, -1])
def test_minimization_at_its_work_limit_reports_unsatisfiable_superset(
    monkeypatch, backtracking_work
):
    monkeypatch.setattr(exact, "WORK_BEFORE_CPSAT", backtracking_work)  # -1 selects CP-SAT
    conflicting_clue = {"type": "different", "items": ["Alice", "cat"]}
    problem = PETS | {"clues": [*PETS["clues"][::-1], conflicting_clue]}
    subsets = set()
    for work_limit in (0, *(2**exponent for exponent in range(10, 26))):
        monkeypatch.setattr(exact, "MAX_MINIMIZATION_WORK", work_limit)
        result = engine.solve(problem)
        subsets.add(tuple(result["clashing_clues"]))
        is_minimal = result.get("clashing_clues_are_minimal", True)
        assert not is_minimal or result["clashing_clues"] == [3, 4, 5]
        assert is_minimal != ("work limit" in SOLVER.show(problem, result)[0].title)
    assert is_minimal
    assert subsets == {(1, 2, 3, 4, 5), (2, 3, 4, 5), (3, 4, 5)}


@pytest.fixture(scope="module")
def parity_problem():
    return engine.load("logic-puzzle-solver", level=18).task(0).problem


@pytest.mark.slow
def test_parity_searches_of_minimization_share_one_work_limit(monkeypatch, parity_problem):
    resident = engine.solve(parity_problem)["rows"][0]["Name"]
    conflicting_clue = {"type": "not_at", "items": [resident], "house": 1}
    step_counts, search = [], exact.search_parity_puzzle

    def record_search(*arguments):
        result = search(*arguments)
        step_counts.append(result.step_count)
        return result

    monkeypatch.setattr(exact, "search_parity_puzzle", record_search)
    monkeypatch.setattr(exact, "MODEL_ROW_WORK", 0)
    monkeypatch.setattr(exact, "PARITY_STEP_WORK", exact.MAX_MINIMIZATION_WORK // 100_000)
    result = engine.solve(parity_problem | {"clues": [*parity_problem["clues"], conflicting_clue]})
    assert result["clashing_clues_are_minimal"] is False
    assert 90_000 < sum(step_counts[1:]) < 101_000  # a search stops between two propagations


@pytest.mark.slow
def test_explanation_of_hard_puzzle_is_refused_before_proving(monkeypatch, parity_problem):
    monkeypatch.setattr(solver_api, "MAX_EXPLAINED_CONFLICTS", 100)
    monkeypatch.setattr(solver_api, "build_proof", None)
    for explain in (SOLVER.explain, SOLVER.get_explanation_fields):
        with pytest.raises(engine.InputError, match="too hard to prove"):
            explain(parity_problem)


def test_explanation_of_unsatisfiable_puzzle_is_empty_without_minimization(monkeypatch):
    monkeypatch.setattr(exact, "find_unsatisfiable_subset", None)
    problem = PETS | {"clues": [*PETS["clues"], {"type": "same", "items": ["Bob", "cat"]}]}
    assert SOLVER.explain(problem) == []
    assert SOLVER.get_explanation_fields(problem) == {}
