"""Flips as array rows, binary splitting of equal items, and the LP completion bound."""

from typing import NamedTuple

import numpy as np

from engine.dp.knapsack.solver.lp_relaxation import (
    RELATIVE_TOLERANCE,
    ArrayInstance,
    Floats,
    Ints,
    Relaxation,
)

WEIGHT, VALUE, COST, NEXT_COST = range(4)
"""The columns of a flip. A removal has negative weight and value. `StateDP` fills `NEXT_COST`."""
COST_UNIT = 2.0**-16
"""Rows store costs as integer multiples of this, rounded down."""
INFINITY = 1 << 61
"""A sentinel above any sum of weights, values or costs within the gap."""
_SIGNS = np.array([1, -1])  # indexed by whether the item is in the break solution


def build_flip_rows(
    instance: ArrayInstance, relaxation: Relaxation, items: Ints, copies: Ints | int = 1
) -> Ints:
    """Return one row for each of `items`, scaled by its number of `copies`."""
    signed = _SIGNS.take(relaxation.break_solution.selected[items]) * copies
    rows = np.empty((len(items), 4), np.int64)
    rows[:, WEIGHT] = instance.weights[items] * signed
    rows[:, VALUE] = instance.values[items] * signed
    rows[:, COST] = np.minimum(relaxation.costs[items] * (copies / COST_UNIT), INFINITY)
    return rows


class ItemGroups(NamedTuple):
    """Equal items in groups of 1, 2, 4, ... and a remainder, whose subsets give every count."""

    items: Ints
    """Item indices, with equal items adjacent. Each group is a slice of this array."""
    starts: Ints
    sizes: Ints

    def get_items(self, groups: Ints) -> Ints:
        """Return the indices of the items in `groups`."""
        spans = zip(self.starts[groups].tolist(), self.sizes[groups].tolist(), strict=True)
        return np.concatenate([self.items[:0], *(self.items[i : i + n] for i, n in spans)])


def group_equal_items(instance: ArrayInstance, relaxation: Relaxation) -> ItemGroups:
    """Return item groups of `instance` by ascending cost.

    With them, n equal items take about log n DP steps.
    """
    is_selected, values = relaxation.break_solution.selected, instance.values
    weights = np.where(is_selected, -instance.weights, instance.weights)
    # One hashed key sorts much faster than two keys. A collision only leaves items ungrouped.
    items = np.argsort(weights * 0x9E3779B97F4A7C1 + values)
    weights, values = weights[items], values[items]
    differs = (weights[1:] != weights[:-1]) | (values[1:] != values[:-1])
    (boundaries,) = np.concatenate([[True], differs, [True]]).nonzero()
    spans, starts, remaining, size = [], boundaries[:-1], np.diff(boundaries), 1
    while len(starts):
        spans.append((starts, np.minimum(remaining, size)))
        has_more = remaining > size
        starts, remaining, size = starts[has_more] + size, remaining[has_more] - size, 2 * size
    starts, sizes = np.concatenate(spans, axis=1)
    by_cost = np.argsort(relaxation.costs[items[starts]] * sizes)
    return ItemGroups(items, starts[by_cost], sizes[by_cost])


class CompletionBound(NamedTuple):
    """The LP bound on the gain of a set of flips, piecewise linear in the residual capacity."""

    residuals: Ints
    """The breakpoints, descending. No subset of the flips is feasible below the last."""
    gains: Ints
    slopes: Floats
    error: float


def build_completion_bound(flips: Ints) -> CompletionBound:
    """Return the bound for `flips`, which must be sorted by ascending efficiency.

    It starts with every addition applied, and then removes items fractionally.
    """
    weights, values = flips[:, WEIGHT], flips[:, VALUE]
    is_addition = weights > 0
    steps, slopes = np.empty((2, len(flips) + 1), np.int64), np.zeros(len(flips) + 1)
    steps[:, 0] = weights.dot(is_addition), values.dot(is_addition)
    steps[0, 1:], steps[1, 1:], slopes[1:] = -abs(weights), -abs(values), values / weights
    residuals, gains = steps.cumsum(axis=1)
    error = RELATIVE_TOLERANCE * float(gains[0] - gains[-1])
    return CompletionBound(residuals, gains, slopes, error)
