"""Dynamic programming for coin change: a table of the minimum coin count of each amount."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from engine.kernels import in_place_kernel

UNREACHABLE = 2**30
BLOCK_SIZE = 1 << 14  # every coin updates a block of amounts while it is in the CPU cache


def find_min_change(coins: Sequence[int], target: int) -> Counter[int] | None:
    """Return the copies of each of the ascending `coins` in an optimum, or None if infeasible."""
    min_counts = compute_min_counts(coins, target)
    if min_counts[target] == UNREACHABLE:
        return None
    used: Counter[int] = Counter()
    for coin in reversed(coins):
        while coin <= target and min_counts[target - coin] + 1 == min_counts[target]:
            used[coin] += 1
            target -= coin
    return used


def compute_min_counts(coins: Sequence[int], max_amount: int) -> NDArray[np.int32]:
    """Return the minimum coin count of each amount from 0 to `max_amount`, or `UNREACHABLE`."""
    min_counts = np.full(max_amount + 1, UNREACHABLE, np.int32)
    min_counts[0] = 0
    _fill_table(min_counts, np.array(coins, np.int64))
    return min_counts


@in_place_kernel
def _fill_table(min_counts: NDArray[np.int32], coins: NDArray[np.int64]) -> None:
    for start in range(0, len(min_counts), BLOCK_SIZE):
        stop = min(start + BLOCK_SIZE, len(min_counts))
        for coin in coins:
            if coin < stop:
                first = max(start, coin)
                destination, source = min_counts[first:stop], min_counts[first - coin : stop - coin]
                for i in range(len(destination)):
                    destination[i] = min(destination[i], source[i] + 1)
