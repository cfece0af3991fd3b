"""Generates coin change instances with large uniform denominations, for the high levels.

Nothing is planted. The target is near the mean sum of k coins, so the optimum favors neither large
nor small coins and the bound from the largest coin is weak. The denominations are about as large as
the number of multisets of k coins, so the expected number of solutions reaches 1 near k coins, and
longer solutions exist too. Every digit is uniform, so residues give no information. There is no
coin of 1, which would turn the exact sum into an easier approximate one.
"""

from itertools import count
from math import comb
from random import Random

from engine.dp.coin_change.depth import count_half_multisets
from engine.dp.coin_change.instance import CoinChange
from engine.dp.coin_change.meet_in_the_middle import find_min_change
from engine.dp.coin_change.solver import MAX_STATES
from engine.dp.shared.depth import get_target_depth
from engine.dp.shared.spec import SplitPredicate

DENOMINATION_COUNT_SPREAD = 3
"""A level has `level - DENOMINATION_COUNT_SPREAD` to `level` denominations."""
MAX_TO_MIN_RATIO = 8


def generate_random_instance(rng: Random, level: int, is_in_split: SplitPredicate) -> CoinChange:
    """Return an instance whose depth is within a factor of 2 of the target of `level`."""
    denomination_count = level - rng.randint(0, DENOMINATION_COUNT_SPREAD)
    target_depth = get_target_depth(level)
    typical_count = _find_coin_count(denomination_count, target_depth)
    allowed_counts = [
        coin_count
        for coin_count in range(typical_count - 1, typical_count + 2)
        if target_depth
        < 2 * count_half_multisets(denomination_count, coin_count)
        < 4 * target_depth
    ]
    max_coin = comb(denomination_count + typical_count - 1, typical_count)
    allowed = range(max_coin // MAX_TO_MIN_RATIO, max_coin + 1)
    while True:
        coins = tuple(sorted(rng.sample(allowed, denomination_count)))
        if not is_in_split(coins):
            continue
        mean = sum(coins) // denomination_count
        target = typical_count * mean + rng.randint(-mean // 2, mean // 2)
        change = find_min_change(coins, target, MAX_STATES, max_count=allowed_counts[-1])
        if change is not None and len(change) in allowed_counts:
            return CoinChange(coins=coins, target=target)


def _find_coin_count(denomination_count: int, depth: int) -> int:
    """Return the coin count whose meet-in-the-middle state count is nearest `depth` by ratio."""
    return next(
        coin_count
        for coin_count in count(1)
        if count_half_multisets(denomination_count, coin_count)
        * count_half_multisets(denomination_count, coin_count + 1)
        >= depth**2
    )
