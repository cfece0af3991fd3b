import json
import random
import subprocess
import sys
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq

import engine
from engine.dp.lcs import instance as lcs
from engine.dp.solver_api import SOLVER
from tests.engine.dp import oracles
from tests.engine.dp.oracles import (
    KNAPSACK,
    build_coin_change,
    build_grid,
    build_knapsack,
    build_strings,
)

TEXT = st.text("ab é\U0001f600", max_size=12)
GRIDS = st.integers(1, 7).flatmap(
    lambda width: st.lists(
        st.text(st.sampled_from("....#"), min_size=width, max_size=width), min_size=1, max_size=7
    )
)


@given(TEXT, TEXT)
def test_lcs_matches_oracle(a, b):
    result = engine.solve(build_strings("lcs", a, b))
    assert result["value"] == len(result["solution"]) == oracles.compute_lcs_length(a, b)
    assert all(oracles.is_subsequence(result["solution"], text) for text in (a, b))


def test_hirschberg_split_matches_rapidfuzz(monkeypatch):
    monkeypatch.setattr(lcs, "MAX_UNSPLIT_CELLS", 50)
    rng = random.Random(0)
    for _ in range(60):
        a, b = ("".join(rng.choices("abc\U0001f600", k=rng.randint(1, 300))) for _ in range(2))
        common = engine.solve(build_strings("lcs", a, b))["solution"]
        assert len(common) == LCSseq.similarity(a, b)
        assert all(oracles.is_subsequence(common, text) for text in (a, b))


@given(TEXT, TEXT)
def test_edit_distance_matches_oracle(a, b):
    result = engine.solve(build_strings("edit_distance", a, b))
    assert result["value"] == len(result["solution"]) == oracles.compute_edit_distance(a, b)
    letters = list(a)
    for edit in reversed(result["solution"]):
        at = edit["position"] - 1
        letters[at : at + (edit["op"] != "insert")] = edit["letter"] * (edit["op"] != "delete")
    assert "".join(letters) == b


@given(st.lists(st.integers(1, 30), max_size=5), st.integers(0, 1500))
def test_coin_change_matches_oracle(coins, target):
    result = engine.solve(build_coin_change(coins, target))
    assert result["value"] == oracles.count_min_coins(coins, target)
    if (used := result["solution"]) is not None:
        assert (len(used), sum(used)) == (result["value"], target) and set(used) <= set(coins)


def test_coin_table_is_correct_across_blocks():
    coins, target = [211, 4001, 17_003, 20_011], 123_457
    assert engine.solve(build_coin_change(coins, target))["value"] == oracles.count_min_coins(
        coins, target
    )


def test_coin_change_matches_exercism_cases(shared_data):
    for case in json.loads((shared_data / "exercism/change.json").read_text())["cases"]:
        problem, expected = build_coin_change(**case["input"]), case["expected"]
        if problem["target"] < 0:
            with pytest.raises(ValueError, match="target"):
                engine.solve(problem)
        else:
            assert engine.solve(problem)["solution"] == (None if "error" in expected else expected)


@given(GRIDS)
def test_path_count_matches_oracle(grid):
    result = engine.solve(build_grid(*grid))
    assert result["value"] == oracles.count_paths(grid)
    assert (result["solution"] is None) == (result["value"] == 0)
    if moves := result["solution"]:
        cells = [(moves[:n].count("D"), moves[:n].count("R")) for n in range(len(moves) + 1)]
        assert {grid[row][column] for row, column in cells} == {"."}
        assert cells[-1] == (len(grid) - 1, len(grid[0]) - 1)


@pytest.mark.parametrize(
    ("problem", "value", "solution"),
    [
        (build_knapsack([], [], 0), 0, []),
        (build_knapsack([0, 9], [4, 7], 0), 4, [1]),
        (build_knapsack(np.array([2, 1, 3]), [12.0, 10, 20], 5.0), 32, [1, 3]),
        (build_strings("lcs", "", "ABC"), 0, ""),
        (build_strings("edit_distance", "", ""), 0, []),
        (build_coin_change([4, 6], 7), None, None),
        (build_coin_change([], 0), 0, []),
        (build_coin_change([10**6, 3], 10**7), 10, [10**6] * 10),
        (build_grid("#.", ".."), 0, None),
        (build_grid("."), 1, ""),
        (build_grid(*["." * 100] * 100), comb(198, 99), "R" * 99 + "D" * 99),
    ],
)
def test_edge_cases_give_expected_results(problem, value, solution):
    result = engine.solve({"id": 7, **problem})
    assert list(result.items()) == [("id", 7), ("value", value), ("solution", solution)]
    assert SOLVER.show(problem, result) and SOLVER.explain(problem)
    assert SOLVER.check_result(problem, result, result) is None


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({"type": "tsp"}, "type must be one of knapsack, lcs"),
        ({"type": ["lcs"]}, "type must be one of"),
        (KNAPSACK | {"weights": [2, -1, 3]}, r"weights\[1\]: .*greater than or equal to 0"),
        (KNAPSACK | {"values": [1, 2, 2.5]}, r"values\[2\]: .*integer, got 2.5"),
        (KNAPSACK | {"values": [True, 2, 2]}, r"values\[0\]: .*integer"),
        (KNAPSACK | {"values": "123"}, "values: must be a list"),
        (KNAPSACK | {"values": [1, 2]}, "equal lengths, got 3 and 2"),
        (KNAPSACK | {"capacity": 10**12 + 1}, "capacity: .*1000000000000"),
        (KNAPSACK | {"capacity": float("nan")}, "capacity"),
        (KNAPSACK | {"weight": 1}, "unknown field 'weight'"),
        (build_coin_change([1] * 1_000_001, 1), "over the limit"),
        (build_coin_change([0, 1], 3), "at least 1"),
        (build_coin_change([1, 7], 10**12), "coins, over the limit"),
        (build_coin_change([999_983, 1_000_003], 10**11), "table of .* over the limit"),
        ({"type": "lcs", "a": "x"}, "b is missing"),
        (build_strings("lcs", "x" * 300_001, ""), "a: .*at most 300000"),
        (build_strings("lcs", "\ud800", ""), "a: "),
        (build_grid(), "at least one cell"),
        (build_grid("..", "."), "row 2 has 1 cells"),
        (build_grid(".x"), "row 1 has 'x'"),
        (build_grid(*["." * 4000] * 4000), "over the limit"),
    ],
)
def test_invalid_problem_error_names_cause(problem, message):
    with pytest.raises(ValueError, match=message):
        engine.solve(problem)


KITTEN = build_strings("edit_distance", "kitten", "sitting")


@pytest.mark.parametrize(
    ("problem", "external_result", "expected_error"),
    [
        (KNAPSACK, 32, None),
        (KNAPSACK, np.int64(32), None),
        (KNAPSACK, {"value": 32.0, "solution": np.array([3, 1])}, None),
        (KNAPSACK, 30, "should be 32"),
        (KNAPSACK, None, "should be 32"),
        (KNAPSACK, "32", "must be an integer"),
        pytest.param(KNAPSACK, 10**5000, "16,610 bits", id="huge"),
        (KNAPSACK, {"solution": [1, 3]}, 'no "value"'),
        (KNAPSACK, {"value": 32, "solution": [0, 2]}, "not one of 1 to 3"),
        (KNAPSACK, {"value": 32, "solution": [2, 3]}, "has value 30"),
        (KNAPSACK, {"value": 42, "solution": [1, 2, 3]}, "over the capacity"),
        (KNAPSACK, {"value": 32, "solution": "13"}, "expected the solution format"),
        (build_coin_change([2], 3), None, None),
        (build_coin_change([2], 3), -1, None),
        (build_coin_change([2], 3), 2, "no solution"),
        (build_strings("lcs", "AB", "BA"), {"value": 1, "solution": ["B"]}, None),
        (build_strings("lcs", "AB", "BA"), {"value": 2, "solution": "AB"}, "second string"),
        (build_grid("..", "#."), {"value": 1, "solution": "DR"}, "blocked"),
        (build_grid("..", "#."), {"value": 1, "solution": "R"}, "expected 1 D and 1 R"),
        (KITTEN, {"value": 3, "solution": [1, 2, 3]}, "expected the solution format"),
        (KITTEN, {"value": 3, "solution": []}, "produce 'kitten', expected 'sitting'"),
        (
            KITTEN,
            {"value": 3, "solution": [{"op": "delete", "position": 9, "letter": "x"}]},
            "outside",
        ),
    ],
)
def test_external_result_is_checked(problem, external_result, expected_error):
    error = SOLVER.check_result(problem, engine.solve(problem), external_result)
    assert error is None if expected_error is None else expected_error in error


def test_importing_game_does_not_import_numba():
    code = "import sys, engine.dp.game, engine.dp.solver_api; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
