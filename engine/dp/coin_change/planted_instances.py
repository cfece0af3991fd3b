"""Generates coin change instances with a unique planted optimum, for the middle levels.

With small random denominations, a target that has many candidate sums also has many optima. So the
optimum is sampled first, and each distractor denomination is moved to the nearest value at which
it is part of no solution of equal length.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from engine.dp.coin_change.instance import CoinChange
from engine.dp.coin_change.table import compute_min_counts

MIN_LARGEST_COPIES, MAX_LARGEST_COPIES = 2, 4


def plant_optimum(
    rng: Random, denomination_count: int, planted_count: int, largest: int
) -> CoinChange | None:
    """Sample an instance with a unique optimum.

    Args:
        rng: The source of randomness.
        denomination_count: The number of denominations, including 1 and `largest`.
        planted_count: The number of denominations in the optimum, excluding `largest`.
        largest: The largest denomination.

    Returns:
        The instance, or None if this sample cannot keep the optimum unique.
    """
    # A denomination close to `largest` would only add near-duplicate sums.
    allowed = np.arange(largest // 8, 7 * largest // 8)
    sampled = rng.sample(range(largest // 4, 7 * largest // 8), denomination_count - 2)
    planted, distractors = sampled[:planted_count], sampled[planted_count:]
    repeated = planted[: rng.randint(0, 1)]
    optimum = [
        *planted,
        *repeated,
        *[largest] * rng.randint(MIN_LARGEST_COPIES, MAX_LARGEST_COPIES),
    ]
    coins = [1, *planted, largest]
    if _count_usable_copies(np.array(coins), coins, optimum).sum() > len(optimum):
        return None
    for distractor in sorted(distractors, reverse=True):  # large values are the most constrained
        allowed = allowed[_count_usable_copies(allowed, coins, optimum) == 0]
        allowed = allowed[~np.isin(allowed, coins)]
        if not len(allowed):
            return None
        coins.append(int(allowed[np.abs(allowed - distractor).argmin()]))
    return CoinChange(coins=tuple(sorted(coins)), target=sum(optimum))


def _count_usable_copies(
    values: NDArray[np.int64], coins: Sequence[int], optimum: Sequence[int]
) -> NDArray[np.int64]:
    """Return the most copies of each of `values` in a solution no longer than `optimum`."""
    target, copies = sum(optimum), np.arange(1, len(optimum) + 1)[:, None]
    remainders = target - copies * values
    coin_counts = copies + compute_min_counts(coins, target)[np.maximum(remainders, 0)]
    is_usable = (remainders >= 0) & (coin_counts <= len(optimum))
    max_copies: NDArray[np.int64] = (copies * is_usable).max(axis=0)
    return max_copies
