"""Each upper bound is valid for every solution, and tight on the instances that it targets."""

from fractions import Fraction
from math import gcd

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.dp.knapsack.solver import lp_relaxation
from engine.dp.knapsack.solver.core import Core
from engine.dp.knapsack.solver.flips import (
    VALUE,
    WEIGHT,
    build_completion_bound,
    build_flip_rows,
    group_equal_items,
)
from engine.dp.knapsack.solver.lp_relaxation import ArrayInstance, Selection, solve_relaxation
from engine.dp.knapsack.solver.upper_bounds import (
    compute_bonus_bound,
    compute_cardinality_bounds,
    compute_divisibility_bound,
    compute_gcd,
)
from tests.engine.dp.knapsack.solver.instances import (
    enumerate_solutions,
    generate_small_instances,
    is_bounded,
    verify_solution,
)

INSTANCES = generate_small_instances(4)


def build_instance(weights, values, capacity):
    return ArrayInstance(np.array(weights), np.array(values), capacity)


def get_upper_bound(relaxation):
    return relaxation.break_solution.value + int(relaxation.max_gain // 1)


def solve_by_enumeration(instance):
    masks, values = enumerate_solutions(instance)
    return Selection(int(values.max()), masks[values.argmax()])


def solve_lp_exactly(weights, values, capacity):
    total = 0
    for weight, value in sorted(zip(weights, values), key=lambda item: Fraction(*item)):  # noqa: B905
        fraction = min(1, Fraction(capacity, weight))
        total, capacity = total + fraction * value, capacity - fraction * weight
    return total


@pytest.mark.parametrize("max_sorted_items", [1, 4, 200])
def test_relaxation_matches_exact_lp_optimum(max_sorted_items, monkeypatch):
    monkeypatch.setattr(lp_relaxation, "MAX_SORTED_ITEMS", max_sorted_items)
    for instance in INSTANCES:
        relaxation = solve_relaxation(instance)
        exact = solve_lp_exactly(
            instance.weights.tolist(), instance.values.tolist(), instance.capacity
        )
        assert (
            0
            <= verify_solution(instance, relaxation.break_solution)
            + Fraction(relaxation.max_gain)
            - exact
            < 0.1
        )
        assert is_bounded(relaxation, *enumerate_solutions(instance)).all()


@pytest.mark.parametrize("fraction", [-3, -0.1, 0.1, 0.9])
def test_any_count_multiplier_bounds_its_case(fraction):
    for instance in INSTANCES:
        masks, values = enumerate_solutions(instance)
        within = (masks.sum(axis=1) - 4) * fraction <= 0
        relaxation = solve_relaxation(instance, fraction * float(instance.values.max()), 4)
        assert is_bounded(relaxation, masks[within], values[within]).all()


def test_cardinality_bounds_cover_improving_solutions():
    tighter_count = 0
    for instance in INSTANCES:
        masks, values = enumerate_solutions(instance)
        lp = solve_relaxation(instance)
        for incumbent_value in (-1, lp.break_solution.value, int(values.max()) - 1):
            cases, covered = (
                compute_cardinality_bounds(instance, lp, incumbent_value),
                values <= incumbent_value,
            )
            for case in cases:
                covered |= is_bounded(case, masks, values)
            assert covered.all()
        tighter_count += max(map(get_upper_bound, cases)) < get_upper_bound(lp)
    assert tighter_count > len(INSTANCES) / 3


def test_cardinality_bound_is_tight_for_strong_correlation():
    weights = np.array([100, 200, 300, 400, 500, 600])
    instance = ArrayInstance(weights, weights + 1000, 900)
    assert [
        get_upper_bound(case)
        for case in compute_cardinality_bounds(instance, solve_relaxation(instance), 0)
    ] == [900 + 3 * 1000]


def test_divisibility_bound_is_valid():
    tighter_count = 0
    for instance in INSTANCES:
        lp = solve_relaxation(instance)
        relaxation = compute_divisibility_bound(instance, lp)
        assert is_bounded(relaxation, *enumerate_solutions(instance)).all()
        tighter_count += get_upper_bound(relaxation) < get_upper_bound(lp)
    assert tighter_count > len(INSTANCES) / 3


def test_divisibility_bound_excludes_unfillable_capacity():
    instance = build_instance([10, 20, 30, 40, 7], [100, 200, 300, 400, 7], 57)
    lp = solve_relaxation(instance)
    assert (get_upper_bound(lp), get_upper_bound(compute_divisibility_bound(instance, lp))) == (
        570,
        507,
    )


def test_bonus_bound_is_valid():
    bounds = [
        (compute_bonus_bound(instance, solve_by_enumeration), solve_by_enumeration(instance).value)
        for instance in INSTANCES
    ]
    margins = [bound - best for bound, best in bounds if bound is not None]
    assert len(margins) > 30
    assert min(margins) == 0


@given(st.lists(st.sampled_from([0, 0, 0, 12, -18, 6 * 10**11, 35]), max_size=40))
def test_compute_gcd_matches_math_gcd(numbers):
    assert compute_gcd(np.array(numbers, np.int64)) == (gcd(*numbers) or 1)


def test_completion_bound_matches_exact_lp_optimum():
    for instance in INSTANCES[::3]:
        flips = build_flip_rows(
            instance, solve_relaxation(instance), np.argsort(instance.values / instance.weights)
        )
        bound, out = build_completion_bound(flips), flips[flips[:, WEIGHT] < 0].sum(axis=0)
        assert bound.residuals[-1] == out[WEIGHT]
        for capacity in range(
            0, int(instance.weights.sum()) * 2, int(instance.weights.sum()) // 7 + 1
        ):
            exact = solve_lp_exactly(instance.weights.tolist(), instance.values.tolist(), capacity)
            past = capacity + out[WEIGHT] - bound.residuals
            piece = np.argmax(past >= 0)
            gain = int(bound.gains[piece] - out[VALUE]) + Fraction(
                past[piece] * bound.slopes[piece]
            )
            assert abs(gain - exact) <= bound.error


def test_variable_fixing_preserves_optimum():
    reduced_count = 0
    for instance in INSTANCES:
        lp, best = solve_relaxation(instance), solve_by_enumeration(instance).value
        core = Core(instance, lp.break_solution, upper_bound=get_upper_bound(lp))
        core.fix_variables(
            compute_cardinality_bounds(instance, lp, lp.break_solution.value), max_free_fraction=1
        )
        if not core.is_solved:
            reduced_count += len(core.instance.weights) < len(instance.weights)
            core.update_incumbent(solve_by_enumeration(core.instance))
        assert (
            verify_solution(instance, core.incumbent)
            == best
            <= max(core.upper_bound, lp.break_solution.value)
        )
    assert reduced_count > 10


@pytest.mark.parametrize("copies", [1, 2, 3, 7, 8, 100])
def test_item_groups_represent_every_count(copies):
    instance = build_instance([5, 6] * copies, [1, 9] * copies, 6 * copies)
    groups = group_equal_items(instance, solve_relaxation(instance))
    assert sorted(groups.get_items(np.arange(len(groups.sizes)))) == list(range(2 * copies))
    assert len(groups.sizes) == 2 * copies.bit_length()
    counts = {0}
    for group, size in enumerate(groups.sizes):
        (weight,) = set(instance.weights[groups.get_items(np.array([group]))])
        counts |= {count + size for count in counts if weight == 5}
    assert counts == set(range(copies + 1))
