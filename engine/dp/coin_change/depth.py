"""The depth of a coin change instance: the fewest states that any of three methods visits."""

from math import comb

from engine.dp.coin_change.instance import CoinChange
from engine.dp.coin_change.states import compute_states
from engine.dp.shared.depth import StateCounter, find_min_state_count


def compute_depth(instance: CoinChange) -> int | None:
    """Return the minimum of `STATE_COUNTERS` on `instance`, or None if all exceed the limit."""
    return find_min_state_count(STATE_COUNTERS.values(), instance)


def count_table_states(instance: CoinChange, limit: int) -> int | None:
    """Return the number of undominated amounts, or None above `limit` or the table's size limit."""
    states = compute_states(instance)
    return None if states is None or len(states.amounts) > limit else len(states.amounts)


def count_half_multisets(denomination_count: int, coin_count: int) -> int:
    """Return the multisets of up to half of `coin_count` coins in each half of the denominations.

    These are the states of meet-in-the-middle under a partition of the denominations that divides
    the optimum evenly. A search finds such a partition in a few tries, which are not counted.
    """
    halves = ((denomination_count + extra) // 2 for extra in (0, 1))
    return sum(comb(half + (coin_count + extra) // 2, half) for extra, half in enumerate(halves))


def count_meet_in_the_middle_states(instance: CoinChange, limit: int) -> int | None:
    """Return `count_half_multisets` for the optimum, or None above `limit` or if infeasible."""
    if (coin_count := instance.optimum.value) is None:
        return None
    denomination_count = len(instance.usable_coins)
    if min(denomination_count, coin_count) // 2 > limit.bit_length():  # avoids a huge binomial
        return None
    state_count = count_half_multisets(denomination_count, coin_count)
    return state_count if state_count <= limit else None


def count_branch_and_bound_states(instance: CoinChange, limit: int) -> int | None:
    """Return the nodes of a depth-first search for the optimum, or None above `limit`.

    A node adds one coin, in descending order. It is pruned if copies of that coin cannot reach the
    target within the optimal count, which iterative deepening would supply.
    """
    if (coin_count := instance.optimum.value) is None:
        return None
    coins, node_count = instance.usable_coins, 1
    stack = [(len(coins), instance.target, coin_count)]
    while stack:
        end, remainder, remaining_count = stack.pop()
        for index in reversed(range(end)):
            if not remainder or coins[index] * remaining_count < remainder:
                break
            if coins[index] <= remainder:
                stack.append((index + 1, remainder - coins[index], remaining_count - 1))
                node_count += 1
        if node_count > limit:
            return None
    return node_count


STATE_COUNTERS: dict[str, StateCounter[CoinChange]] = {
    "meet-in-the-middle": count_meet_in_the_middle_states,
    "table": count_table_states,
    "branch and bound": count_branch_and_bound_states,
}
