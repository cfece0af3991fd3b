"""The LP (Lagrangian) relaxation and its reduced costs, in linear time (Balas and Zemel).

The capacity constraint has a dual multiplier, and an optional cardinality constraint has another.
The break solution selects the items with positive reduced profit, and an item's cost is the
absolute value of that profit. Any solution's value is at most the break value, plus the multiplier
times the residual capacity, minus the costs of its flips. This holds for every multiplier, so
rounding only weakens the bound.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.kernels import in_place_kernel

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

RELATIVE_TOLERANCE = 2.0**-49
"""Each floating-point bound is raised by this fraction of its terms, several times its error."""
MAX_SORTED_ITEMS = 200
WEIGHT_EPSILON = 1e-30
TIE_BREAK = 2.0**-60
"""The relative cost of an item with zero reduced profit, so that the lightest sorts first."""


class ArrayInstance(NamedTuple):
    weights: Ints
    values: Ints
    capacity: int


class Selection(NamedTuple):
    """A feasible solution: its total value and a mask of its items."""

    value: int
    selected: Mask


class Relaxation(NamedTuple):
    break_solution: Selection
    residual: int
    """The capacity minus the weight of the break solution."""
    multiplier: float
    """The dual multiplier of the capacity constraint."""
    costs: Floats
    """Each item's absolute reduced cost. Infinite for an item of value 0 or over the capacity."""
    max_gain: float
    """The upper bound minus the break value. A solution's flip costs reduce it."""
    fractional_count: float
    """The number of items in the LP optimum."""

    def compute_gap(self, incumbent_value: int) -> float:
        """Return the maximum flip cost of a solution above `incumbent_value`; negative if none."""
        return self.max_gain - (incumbent_value + 1 - self.break_solution.value)

    def apply_flips(self, gain: int, items: Ints) -> Selection:
        """Return the break solution with `items` flipped, which adds `gain` to its value."""
        selected = self.break_solution.selected.copy()
        selected[items] ^= True
        return Selection(self.break_solution.value + gain, selected)


def solve_relaxation(
    instance: ArrayInstance, count_multiplier: float = 0.0, count_bound: int = 0
) -> Relaxation:
    """Solve the LP relaxation of `instance`, with an optional dualized cardinality constraint.

    Args:
        instance: The knapsack.
        count_multiplier: If positive, the result bounds only solutions with at most `count_bound`
            items. If negative, it bounds only those with at least `count_bound`.
        count_bound: The right-hand side of the cardinality constraint.

    Returns:
        The break solution, the upper bound and the reduced costs.
    """
    weights, values, capacity = instance
    profits = values - count_multiplier if count_multiplier else values
    ratios = profits / (weights + WEIGHT_EPSILON)
    ratios[(weights > capacity) | (values == 0)] = -np.inf
    multiplier, break_weight, tie_capacity = _find_break_item(ratios, weights, capacity)
    selected = np.empty(len(weights), np.bool_)
    value, weight, count = _build_break_solution(
        weights, values, multiplier, tie_capacity, ratios, selected
    )
    residual, costs = capacity - weight, ratios
    magnitude = value + multiplier * capacity + abs(count_multiplier) * len(weights)
    max_gain = multiplier * residual + count_multiplier * (count_bound - count)
    max_gain += RELATIVE_TOLERANCE * magnitude
    lp_count = count + residual / break_weight
    return Relaxation(Selection(value, selected), residual, multiplier, costs, max_gain, lp_count)


def _find_break_item(ratios: Floats, weights: Ints, capacity: int) -> tuple[float, float, int]:
    """Return the break item's ratio and weight, and the `capacity` that higher `ratios` leave."""
    if len(ratios) > MAX_SORTED_ITEMS:
        ratios, weights = ratios.copy(), weights.copy()
        count, capacity = _partition_near_break(ratios, weights, capacity, MAX_SORTED_ITEMS)
        ratios, weights = ratios[:count], weights[:count]
    order = ratios.argsort()[::-1]
    break_index = weights[order].cumsum().searchsorted(capacity, side="right")
    if break_index == len(order) or (ratio := float(ratios[order[break_index]])) <= 0:
        return 0.0, np.inf, 0
    return ratio, float(weights[order[break_index]]), capacity - int(weights.dot(ratios > ratio))


@in_place_kernel
def _partition_near_break(
    ratios: Floats, weights: Ints, capacity: int, max_count: int
) -> tuple[int, int]:
    """Quickselect up to `max_count` items to the front. Return their count and their capacity."""
    count = len(ratios)
    while count > max_count:
        pivot = ratios[0x9E3779B97F4A7C1 % count]  # pseudorandom for any input order
        above = tied = 0
        for item in range(count):
            above += weights[item] * (ratios[item] > pivot)
            tied += weights[item] * (ratios[item] == pivot)
        if above <= capacity < above + tied:  # there may be many tied items, so merge them
            ratios[0], weights[0] = pivot, tied
            return 1, capacity - above
        fits = above <= capacity
        capacity -= (above + tied) * fits
        kept = 0
        for item in range(count):  # branchless, since a branch would be mispredicted half the time
            ratio = ratios[item]
            ratios[np.uint64(kept)], weights[np.uint64(kept)] = ratio, weights[item]
            kept += ratio < pivot if fits else ratio > pivot
        count = kept
    return count, capacity


@in_place_kernel
def _build_break_solution(
    weights: Ints,
    values: Ints,
    multiplier: float,
    tie_capacity: int,
    ratios: Floats,
    selected: Mask,
) -> tuple[int, int, int]:
    """Fill `selected` and overwrite `ratios` with costs. Return the value, weight and count."""
    value = weight = count = 0
    for item in range(len(weights)):
        take = ratios[item] > multiplier
        if ratios[item] == multiplier and weights[item] <= tie_capacity:
            take, tie_capacity = True, tie_capacity - weights[item]
        selected[item] = take
        value += take * values[item]
        weight += take * weights[item]
        count += take
        margin = abs(ratios[item] - multiplier) + TIE_BREAK * multiplier
        ratios[item] = margin * (weights[item] + WEIGHT_EPSILON)
    return value, weight, count
