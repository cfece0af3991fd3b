"""Greedy construction followed by best-improvement local search over item exchanges."""

import numpy as np
from numpy.typing import NDArray

from engine.kernels import inner_kernel, scalar_kernel

Ints = NDArray[np.int64]

# A *group* is at most two items that are flipped together. These are the columns of its row.
WEIGHT, VALUE, FIRST, SECOND = range(4)
NO_ITEM = -1


class LocalSearch:
    """Runs local search on one set of items, reusing its buffers between runs."""

    def __init__(self, weights: Ints, values: Ints) -> None:
        self._weights, self._values, size = weights, values, len(weights)
        self._groups = np.empty((2, 1 + size * (size + 1) // 2, 4), np.int64)
        self._selected = np.empty(size + 1, np.int64)  # the last entry is for `NO_ITEM`

    @property
    def selected_items(self) -> Ints:
        """The indices of the items in the last run's solution."""
        return np.flatnonzero(self._selected[:-1])

    def find_local_optimum(self, order: Ints, capacity: int, use_pairs: bool) -> int:
        """Fill `capacity` greedily in `order`, improve the solution, and return its value.

        An exchange swaps at most one item for one, or with `use_pairs` at most two for two.
        """
        return _run_local_search(
            self._weights, self._values, order, capacity, use_pairs, self._selected, self._groups
        )


@scalar_kernel
def _run_local_search(
    weights: Ints,
    values: Ints,
    order: Ints,
    residual: int,
    use_pairs: bool,
    selected: Ints,
    groups: Ints,
) -> int:
    total = 0
    for item in order:
        selected[item] = weights[item] <= residual
        residual -= selected[item] * weights[item]
        total += selected[item] * values[item]
    while True:
        outside, inside = groups[0], groups[1]
        outside_count, inside_count = _list_groups(weights, values, selected, use_pairs, groups)
        gain = leaving = entering = 0
        for old in range(inside_count):
            max_weight, loss = residual + inside[old, WEIGHT], inside[old, VALUE]
            for new in range(outside_count):
                if (outside[new, WEIGHT] <= max_weight) & (outside[new, VALUE] - loss > gain):
                    gain, leaving, entering = outside[new, VALUE] - loss, old, new
        if not gain:
            return total
        selected[inside[leaving, FIRST]] = selected[inside[leaving, SECOND]] = 0
        selected[outside[entering, FIRST]] = selected[outside[entering, SECOND]] = 1
        residual += inside[leaving, WEIGHT] - outside[entering, WEIGHT]
        total += gain


@inner_kernel
def _list_groups(
    weights: Ints, values: Ints, selected: Ints, use_pairs: bool, groups: Ints
) -> tuple[int, int]:
    """Fill `groups[0]` from unselected items and `groups[1]` from selected ones; count both.

    Each list starts with the empty group.
    """
    count = previous_count = 0
    for side in range(2):
        rows, previous_count, count = groups[side], count, 1
        rows[0, WEIGHT] = rows[0, VALUE] = 0
        rows[0, FIRST] = rows[0, SECOND] = NO_ITEM
        for first in range(len(weights)):
            if selected[first] != side:
                continue
            for second in range(first, len(weights) if use_pairs else first + 1):
                if selected[second] == side:
                    rows[count, WEIGHT] = weights[first] + weights[second] * (second != first)
                    rows[count, VALUE] = values[first] + values[second] * (second != first)
                    rows[count, FIRST], rows[count, SECOND] = first, second
                    count += 1
    return previous_count, count
