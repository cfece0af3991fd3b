import csv
import json
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from benchmarks.knapsack_classes import sample_pisinger
from engine.dp.knapsack.formats import parse_numeric_layout
from engine.dp.knapsack.solver import initial_core, lp_relaxation, portfolio, state_dp
from engine.dp.knapsack.solver.flips import build_flip_rows
from engine.dp.knapsack.solver.lp_relaxation import ArrayInstance, solve_relaxation
from engine.dp.knapsack.solver.pipeline import solve_knapsack
from tests.engine.dp.knapsack.solver.instances import (
    TABLE_CLASSES,
    enumerate_solutions,
    generate_small_instances,
    sample_instance,
    verify_solution,
)
from tests.engine.dp.oracles import (
    build_knapsack,
    solve_knapsack_by_enumeration,
    solve_knapsack_by_table,
)

LOW_THRESHOLDS = [
    (lp_relaxation, "MAX_SORTED_ITEMS", 2),
    (initial_core, "CORE_SIZE", 2),
    (initial_core, "VISIT_LIMIT", 1),
    (initial_core, "EXTRA_VISIT_LIMIT", 1),
    (portfolio, "SECOND_SEARCH_DELAY", 0),
    (portfolio, "TIME_SLICE", 1),
    (portfolio, "INITIAL_BEAM_WIDTH", 2),
]
"""Thresholds low enough that every stage of the solver runs on a few items."""


@pytest.fixture(scope="module", params=["default", "low"])
def thresholds(request):
    with pytest.MonkeyPatch.context() as patch:
        for setting in LOW_THRESHOLDS if request.param == "low" else []:
            patch.setattr(*setting)
        yield


def solve_and_verify(problem):
    result = engine.solve(problem)
    items = result["solution"]
    assert items == sorted(set(items))
    assert sum(problem["weights"][item - 1] for item in items) <= problem["capacity"]
    assert sum(problem["values"][item - 1] for item in items) == result["value"]
    return result["value"]


@given(st.data(), st.sampled_from([3, 40, 10**12]))
def test_solver_matches_enumeration(thresholds, data, max_weight):
    number = st.integers(0, max_weight) | st.integers(max_weight - 3, max_weight)
    items = data.draw(st.lists(st.tuples(number, number), max_size=9))
    capacity = data.draw(st.integers(0, min(4 * max_weight, 10**12)))
    args = [w for w, _ in items], [v for _, v in items], capacity
    assert solve_and_verify(build_knapsack(*args)) == solve_knapsack_by_enumeration(*args)


def test_solver_matches_enumeration_on_hard_classes(thresholds):
    for instance in generate_small_instances(3, size=11):
        assert (
            verify_solution(instance, solve_knapsack(instance))
            == enumerate_solutions(instance)[1].max()
        )


@pytest.mark.parametrize("class_name", TABLE_CLASSES)
def test_solver_matches_table(thresholds, class_name):
    rng = np.random.default_rng(len(class_name))
    for size in [*range(14, 60, 5), 120, 250]:
        instance = sample_instance(class_name, rng, size, 200)
        assert verify_solution(instance, solve_knapsack(instance)) == solve_knapsack_by_table(
            *instance
        )


@pytest.mark.parametrize("search", [portfolio.search_by_cost, portfolio.search_by_weight])
def test_each_portfolio_search_is_exact(thresholds, search):
    rng = np.random.default_rng(5)
    for instance in [
        sample_instance(class_name, rng, size, 150)
        for class_name in TABLE_CLASSES
        for size in (9, 20, 45, 90)
    ]:
        lp, best = solve_relaxation(instance), state_dp.Incumbent(0, np.zeros(0, int))
        items = lp.costs.argsort()
        list(search(build_flip_rows(instance, lp, items), lp, best))
        assert verify_solution(
            instance, lp.apply_flips(best.gain, items[best.flips])
        ) == solve_knapsack_by_table(*instance)


def test_solver_at_state_limit_is_exact_or_raises(thresholds, monkeypatch):
    monkeypatch.setattr(state_dp, "MAX_STATES", 300)
    monkeypatch.setattr(initial_core, "VISIT_LIMIT", 1)
    monkeypatch.setattr(initial_core, "EXTRA_VISIT_LIMIT", 1)
    rng, errors = np.random.default_rng(0), []
    for size in range(16, 40):
        instance = sample_instance("subset sum", rng, size, 10**5)
        try:
            value = verify_solution(instance, solve_knapsack(instance))
        except engine.InputError as error:
            errors.append(str(error))
        else:
            assert value == instance.capacity or value == solve_knapsack_by_table(*instance)
    assert 0 < len(errors) < 24
    assert all("memory limit" in error for error in errors)


def test_subset_sum_with_large_weights_is_solved():
    weights = np.random.default_rng(1).integers(10**9, 10**10, 32).tolist()
    capacity = sum(weights[::2])
    assert solve_and_verify(build_knapsack(weights, weights, capacity)) == capacity


def test_sums_near_int64_limit_do_not_overflow():
    size = 10**6
    instance = ArrayInstance(np.full(size, 10**6), 10**12 - np.arange(size) % 2, 10**12 - 1)
    assert verify_solution(instance, solve_knapsack(instance)) == size * 10**12 - size // 2 - (
        10**12 - 1
    )


@pytest.mark.parametrize(
    ("class_name", "seed"),
    [
        *((class_name, 3) for class_name in ["strong", "inverse strong", "subset sum", "circle"]),
        ("weak spanner", 3),
        ("almost strong", 39),  # both count bounds stay open, and the initial core is poor
    ],
)
def test_large_hard_classes_stay_within_visit_limit(class_name, seed, monkeypatch):
    monkeypatch.setattr(portfolio, "MAX_VISITS", 2_000_000)
    problem = sample_pisinger(np.random.default_rng(seed), class_name, 10_000, 10**7)
    lp = solve_relaxation(ArrayInstance(problem["weights"], problem["values"], problem["capacity"]))
    assert 0 <= solve_and_verify(problem) - lp.break_solution.value <= lp.max_gain


def test_clustered_weights_stay_within_visit_limit(monkeypatch):
    """The five clusters are at capacity / 2^n + capacity / 10, for n from 1 to 5."""
    monkeypatch.setattr(portfolio, "MAX_VISITS", 1_000_000)
    rng, capacity = np.random.default_rng(4), 10**10
    centers = np.repeat([0, *(capacity // 2**n + capacity // 10 for n in range(1, 6))], 150)
    weights, values = centers + rng.integers(1, 301, (2, len(centers)))
    max_total = max(
        total
        for count in range(8)
        for groups in combinations_with_replacement(set(centers.tolist()) - {0}, count)
        if (total := sum(groups)) < capacity
    )
    assert 0 < solve_and_verify(build_knapsack(weights, values, capacity)) - max_total < 300 * 157


@pytest.mark.parametrize(
    ("module", "limit", "word"),
    [(state_dp, "MAX_STATES", "memory"), (portfolio, "MAX_VISITS", "work")],
)
def test_exceeding_limit_raises_input_error(module, limit, word, monkeypatch):
    monkeypatch.setattr(module, limit, 5_000)
    weights = np.random.default_rng(2).integers(10**10, 2 * 10**10, 80)
    with pytest.raises(engine.InputError, match=f"solver.s {word} limit"):
        engine.solve(build_knapsack(weights, weights, int(weights.sum()) // 2))


def test_solver_matches_kplib_optima(shared_data):
    with (shared_data / "kplib/optima.csv").open() as table:
        optima = {row["name"]: int(row["optimum"]) for row in csv.DictReader(table)}
    problems = {
        name: parse_numeric_layout((shared_data / "kplib" / name).read_text()) for name in optima
    }
    assert len(optima) == 62
    assert {name: solve_and_verify(problem) for name, problem in problems.items()} == optima


def test_solver_matches_exercism_cases(shared_data):
    for case in json.loads((shared_data / "exercism/knapsack.json").read_text())["cases"]:
        items, capacity = case["input"]["items"], case["input"]["maximumWeight"]
        problem = build_knapsack(
            [i["weight"] for i in items], [i["value"] for i in items], capacity
        )
        assert solve_and_verify(problem) == case["expected"]
