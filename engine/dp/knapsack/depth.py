"""The depth of a knapsack: the fewest states that any of three exact methods visits."""

from bisect import bisect_right
from itertools import accumulate
from math import inf

from engine.dp.knapsack.instance import Knapsack
from engine.dp.knapsack.states import generate_fronts
from engine.dp.shared.depth import StateCounter, find_min_state_count, sum_state_counts


def compute_depth(instance: Knapsack) -> int | None:
    """Return the minimum of `STATE_COUNTERS` on `instance`, or None if all exceed the limit."""
    return find_min_state_count(STATE_COUNTERS.values(), instance)


def count_table_states(instance: Knapsack, limit: int) -> int | None:
    """Return the number of states on the Pareto front of some prefix, or None above `limit`."""
    fronts = generate_fronts(instance.weights, instance.values, instance.capacity)
    return sum_state_counts((new_count for _, new_count in fronts), limit)


def count_meet_in_the_middle_states(instance: Knapsack, limit: int) -> int | None:
    """Return the table states of both halves of the items, or None above `limit`."""
    state_counts = (
        new_count
        for half in instance.halves
        for _, new_count in generate_fronts(
            instance.weights[half], instance.values[half], instance.capacity
        )
    )
    return sum_state_counts(state_counts, limit)


def count_branch_and_bound_states(instance: Knapsack, limit: int) -> int | None:
    """Return the nodes of depth-first search with Dantzig's bound, or None above `limit`."""
    items = sorted(
        zip(instance.weights, instance.values, strict=True),
        key=lambda item: -item[1] / item[0] if item[0] else -inf,
    )
    weight_sums = list(accumulate((weight for weight, _ in items), initial=0))
    value_sums = list(accumulate((value for _, value in items), initial=0))
    stack, incumbent, node_count = [(0, instance.capacity, 0)], 0, 0
    while stack:
        index, residual, value = stack.pop()
        if (node_count := node_count + 1) > limit:
            return None
        end = bisect_right(weight_sums, weight_sums[index] + residual) - 1
        greedy_value = value + value_sums[end] - value_sums[index]
        incumbent = max(incumbent, greedy_value)
        if end == len(items):
            continue
        slack = residual - (weight_sums[end] - weight_sums[index])
        if greedy_value + slack * items[end][1] // items[end][0] > incumbent:
            stack.append((index + 1, residual, value))
            if index < end:
                stack.append((index + 1, residual - items[index][0], value + items[index][1]))
    return node_count


STATE_COUNTERS: dict[str, StateCounter[Knapsack]] = {
    "meet-in-the-middle": count_meet_in_the_middle_states,
    "table": count_table_states,
    "branch and bound": count_branch_and_bound_states,
}
