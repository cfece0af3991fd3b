"""The undominated states of the coin change table.

Copies of the largest coin can be added last. So an amount is a state only if no optimum for it uses
the largest coin, and its lower bound does not exceed the optimum for the target.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.dp.coin_change.instance import CoinChange
from engine.dp.coin_change.table import UNREACHABLE, compute_min_counts

MAX_AMOUNTS, MAX_CELLS = 5_000_000, 200_000_000


class States(NamedTuple):
    largest: int
    """The largest coin within the target, or 0."""
    amounts: NDArray[np.int64]
    counts: NDArray[np.int32]
    bounds: NDArray[np.int64]
    """For each amount, its count plus ceil((target - amount) / largest)."""


def compute_states(instance: CoinChange) -> States | None:
    """Return the states of `instance`, or None if its table exceeds the size limits."""
    target, coins = instance.target, instance.usable_coins
    if target > MAX_AMOUNTS or target * len(coins) > MAX_CELLS:
        return None
    largest = max(coins, default=0)
    min_counts = compute_min_counts(coins, target)
    undominated = min_counts < UNREACHABLE
    if largest:
        undominated[largest:] &= min_counts[largest:] <= min_counts[:-largest]
    amounts = np.flatnonzero(undominated)
    bounds = min_counts[amounts] - (amounts - target) // max(largest, 1)
    is_viable = bounds <= min_counts[target]
    return States(largest, amounts[is_viable], min_counts[amounts[is_viable]], bounds[is_viable])
