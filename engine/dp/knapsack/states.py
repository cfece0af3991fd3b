"""The Nemhauser-Ullmann algorithm: the Pareto front of (weight, value) states after each item."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.kernels import scalar_kernel

Front = NDArray[np.int64]
"""Rows of (weight, value), ascending in both columns."""

WEIGHT, VALUE = range(2)
INITIAL_ROW_COUNT = 2048


class Pairing(NamedTuple):
    states: Front
    """The front of the first half of the items."""
    complements: Front
    """For each state, the most valuable state of the second half that fits with it."""
    totals: NDArray[np.int64]
    """The value of each pair."""


def generate_fronts(
    weights: Sequence[int], values: Sequence[int], capacity: int
) -> Iterator[tuple[Front, int]]:
    """Yield the Pareto front of each item prefix within `capacity`, and its count of new states."""
    front = np.zeros((1, 2), np.int64)
    yield front, 1
    for weight, value in zip(weights, values, strict=True):
        merged = np.empty((2 * len(front), 2), np.int64)
        count, new_count = _add_item(front, weight, value, capacity, merged)
        front = merged[:count]
        yield front, new_count


def compute_front(weights: NDArray[np.int64], values: NDArray[np.int64], capacity: int) -> Front:
    """Return the Pareto front of all subsets of the items that fit in `capacity`."""
    row_count = INITIAL_ROW_COUNT
    while True:
        buffers = np.empty((2, row_count, 2), np.int64)
        if count := _add_items(weights, values, capacity, buffers):
            return buffers[len(weights) % 2, :count]
        row_count *= 8


def pair_fronts(weights: NDArray[np.int64], values: NDArray[np.int64], capacity: int) -> Pairing:
    """Run Horowitz-Sahni meet-in-the-middle on the first and second half of the items."""
    middle = len(weights) // 2
    first = compute_front(weights[:middle], values[:middle], capacity)
    second = compute_front(weights[middle:], values[middle:], capacity)
    complements = second[second[:, WEIGHT].searchsorted(capacity - first[:, WEIGHT], "right") - 1]
    return Pairing(first, complements, first[:, VALUE] + complements[:, VALUE])


@scalar_kernel
def _add_items(
    weights: NDArray[np.int64], values: NDArray[np.int64], capacity: int, buffers: Front
) -> int:
    """Write the front after n items to `buffers[n % 2]`, and return the last one's length.

    Returns 0 if `buffers` may be too short.
    """
    buffers[0, 0, WEIGHT] = buffers[0, 0, VALUE] = 0
    count = 1
    for item in range(len(weights)):
        if 2 * count > buffers.shape[1]:
            return 0
        front, merged = buffers[item & 1][:count], buffers[~item & 1]
        count, _ = _add_item(front, weights[item], values[item], capacity, merged)
    return count


@scalar_kernel
def _add_item(
    front: Front, weight: int, value: int, capacity: int, merged: Front
) -> tuple[int, int]:
    """Merge `front` with and without the item into `merged`. Return the total and new counts."""
    without_index = with_index = count = new_count = 0
    max_value = -1
    while with_index < len(front):
        w, v = front[with_index, WEIGHT] + weight, front[with_index, VALUE] + value
        is_new = True
        if without_index < len(front):
            old_w, old_v = front[without_index, WEIGHT], front[without_index, VALUE]
            if old_w < w or (old_w == w and old_v >= v):
                w, v, is_new = old_w, old_v, False
        with_index, without_index = with_index + is_new, without_index + (not is_new)
        if w > capacity:
            break
        if v > max_value:
            merged[count, WEIGHT], merged[count, VALUE], max_value = w, v, v
            count, new_count = count + 1, new_count + is_new
    return count, new_count
