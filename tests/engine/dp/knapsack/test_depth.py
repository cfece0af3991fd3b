import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import engine
from benchmarks.difficulty.dp.answer_statistics import compute_runner_up_gap
from engine.dp.knapsack.depth import STATE_COUNTERS, compute_depth, count_branch_and_bound_states
from engine.dp.knapsack.instance import Knapsack
from engine.dp.knapsack.states import pair_fronts
from tests.engine.dp import oracles

ITEMS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=8)


@given(ITEMS, st.integers(0, 100))
def test_meet_in_the_middle_matches_oracles(items, capacity):
    weights, values = map(list, zip(*items, strict=True))
    best = pair_fronts(np.array(weights), np.array(values), capacity).totals.max()
    assert best == oracles.solve_knapsack_by_enumeration(weights, values, capacity)
    middle = len(items) // 2
    expected = sum(
        oracles.count_table_states(oracles.build_knapsack(weights[half], values[half], capacity))
        for half in (slice(middle), slice(middle, None))
    )
    instance = Knapsack(weights=weights, values=values, capacity=capacity)
    assert STATE_COUNTERS["meet-in-the-middle"](instance, 1_000) == expected


def test_depth_is_1_when_lp_bound_is_tight():
    assert compute_depth(Knapsack(weights=(2, 3, 4), values=(9, 9, 1), capacity=5)) == 1


def test_branch_and_bound_counts_nodes_up_to_limit():
    # The nodes are the root, with item 1, with item 1 but not item 2, and without item 1.
    instance = Knapsack(weights=(3, 4), values=(7, 8), capacity=4)
    assert [count_branch_and_bound_states(instance, limit) for limit in (3, 4)] == [None, 4]


def test_level_12_matches_enumeration_and_meet_in_the_middle_is_cheapest():
    game = engine.load("dynamic-programming", level=12)
    for p in (game.task(index).instance for index in range(3)):
        states = [(0, 0)]
        for w, v in zip(p.weights, p.values, strict=True):
            states += [(x + w, y + v) for x, y in states if x + w <= p.capacity]
        second, best = sorted(value for _, value in states)[-2:]
        assert (p.optimum.value, compute_runner_up_gap(p)) == (best, best - second)
        cheapest, *others = (count_states(p, 10**6) for count_states in STATE_COUNTERS.values())
        assert compute_depth(p) == cheapest < min(others) / 4
