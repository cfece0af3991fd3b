"""Depth: the fewest states that any of a problem type's exact methods visits."""

from collections.abc import Callable, Iterable
from math import isqrt

from engine.dp.shared.spec import InstanceT

LEVEL_COUNT = 25
MIN_DEPTH = 8
MAX_STATES_COUNTED = 5_000_000

StateCounter = Callable[[InstanceT, int], int | None]
"""Returns the states that one method visits on an instance, or None if they exceed a limit."""


def get_target_depth(level: int) -> int:
    """Return the target depth of `level`: `MIN_DEPTH` at 0, doubling every two levels."""
    return isqrt(MIN_DEPTH**2 << level)


def is_depth_in_range(level: int, depth: int | None) -> bool:
    """Return whether `depth` is between the targets of `level - 1` and `level + 1`, within 1."""
    target = get_target_depth(level)
    return depth is not None and target**2 <= 2 * (depth + 1) ** 2 and depth**2 <= 2 * target**2


def sum_state_counts(state_counts: Iterable[int], limit: int = MAX_STATES_COUNTED) -> int | None:
    """Return the sum of `state_counts`, or None as soon as it exceeds `limit`."""
    total = 0
    for state_count in state_counts:
        if (total := total + state_count) > limit:
            return None
    return total


def find_min_state_count(
    counters: Iterable[StateCounter[InstanceT]], instance: InstanceT
) -> int | None:
    """Return the minimum of `counters` on `instance`, or None if all exceed the counting limit."""
    minimum = None
    for count_states in counters:
        minimum = count_states(instance, minimum or MAX_STATES_COUNTED) or minimum
    return minimum
