"""The exact coin change solver: reduces an instance, then selects the cheaper algorithm."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from math import gcd

from engine.dp.coin_change import meet_in_the_middle, table
from engine.errors import InputError

MAX_AMOUNTS = 100_000_000
MAX_CELLS = 20_000_000_000
MAX_STATES = 12_000_000
MAX_COINS_USED = 20_000_000
SMALL_TABLE_CELLS = 1_000_000
"""A table of this size takes under a millisecond, so meet-in-the-middle is not tried."""
CELLS_PER_STATE = 500
"""Meet-in-the-middle gets one state per this many table cells: a fraction of the table's time."""


def solve_coin_change(denominations: Sequence[int], target: int) -> tuple[int, ...] | None:
    """Return the fewest coins that make `target`, ascending, or None if no coins do.

    Args:
        denominations: Distinct, ascending and at most `target`.
        target: The amount to make.

    Raises:
        InputError: Both algorithms exceed their limits, or the solution has too many coins.
    """
    if not denominations or target % (unit := gcd(*denominations)):
        return None if target else ()
    coins, amount = [coin // unit for coin in denominations], target // unit

    # Any `largest` coins have a subset that sums to a multiple of `largest` and can be replaced
    # by fewer coins. So the smaller coins of an optimum sum to at most `max_smaller_sum`.
    largest = coins[-1]
    max_smaller_sum = (largest - 1) * (coins[-2] if len(coins) > 1 else 0)
    fixed_count = max(0, (amount - max_smaller_sum) // largest)
    if (used := _solve_reduced(coins, amount - fixed_count * largest)) is None:
        return None
    used[largest] += fixed_count
    if used.total() > MAX_COINS_USED:
        raise InputError(
            f"target {target:,} takes {used.total():,} coins, over the limit of {MAX_COINS_USED:,}"
        )
    change: list[int] = []
    for coin in sorted(used):
        change += [coin * unit] * used[coin]
    return tuple(change)


def _solve_reduced(coins: list[int], amount: int) -> Counter[int] | None:
    cell_count = amount * len(coins)
    table_fits = amount <= MAX_AMOUNTS and cell_count <= MAX_CELLS
    if cell_count > SMALL_TABLE_CELLS:
        max_states = min(MAX_STATES, cell_count // CELLS_PER_STATE) if table_fits else MAX_STATES
        with suppress(meet_in_the_middle.StateLimitError):
            change = meet_in_the_middle.find_min_change(coins, amount, max_states)
            return None if change is None else Counter(change)
    if not table_fits:
        raise InputError(
            f"the target needs a table of {amount:,} amounts by {len(coins):,} coins, over the "
            f"limit of {MAX_AMOUNTS:,} amounts or {MAX_CELLS:,} cells, and meet-in-the-middle "
            f"exceeds the limit of {MAX_STATES:,} states"
        )
    return table.find_min_change(coins, amount)
