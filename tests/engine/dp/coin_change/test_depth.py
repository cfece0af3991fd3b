from itertools import combinations_with_replacement

from engine.dp.coin_change.depth import (
    compute_depth,
    count_branch_and_bound_states,
    count_half_multisets,
)
from engine.dp.coin_change.instance import CoinChange


def test_half_multiset_count_matches_enumeration():
    def count_multisets(size, max_count):
        return sum(
            1 for n in range(max_count + 1) for _ in combinations_with_replacement(range(size), n)
        )

    assert count_half_multisets(9, 7) == count_multisets(4, 3) + count_multisets(5, 4)


def test_branch_and_bound_counts_nodes_up_to_limit():
    instance = CoinChange(coins=(1, 3, 4), target=6)  # the nodes are [], [4], [3] and [3, 3]
    assert [count_branch_and_bound_states(instance, limit) for limit in (3, 4)] == [None, 4]


def test_depth_is_finite_where_table_is_too_large():
    assert compute_depth(CoinChange(coins=(10**6, 3), target=10**7)) == 11  # the root and ten coins
