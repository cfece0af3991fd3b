from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.dp.knapsack.local_search import LocalSearch


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=1, max_size=7))
def test_local_optimum_has_no_improving_pair_exchange(items):
    weights, values = np.array(items).T.copy()
    capacity, search = int(weights.sum()) // 2, LocalSearch(weights, values)
    total = search.find_local_optimum(np.arange(len(items)), capacity, use_pairs=True)
    packed = set(search.selected_items.tolist())
    assert (
        values[search.selected_items].sum() == total
        and weights[search.selected_items].sum() <= capacity
    )
    for size in range(len(items) + 1):
        for other in map(set, combinations(range(len(items)), size)):
            if len(other - packed) <= 2 and len(packed - other) <= 2:
                assert weights[list(other)].sum() > capacity or values[list(other)].sum() <= total
