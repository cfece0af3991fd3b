"""Generates coin change instances that greedy fails, even after several correct first coins.

One table holds the optimum of every target, so each set of denominations is searched for a
suitable target. Its optimum requires several denominations, and is not found by exhaustive search
over a prefix followed by a greedy completion. There are many denominations, because a guess only
fails on a coin that no optimum uses. Levels 9 to 11 use `planted_instances`, and higher levels
use `random_instances`.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.dp.coin_change.depth import compute_depth, count_table_states
from engine.dp.coin_change.heuristics import (
    generate_greedy_solutions,
    generate_lookahead_solutions,
    guess_answer,
    solve_heuristically,
)
from engine.dp.coin_change.instance import CoinChange
from engine.dp.coin_change.planted_instances import plant_optimum
from engine.dp.coin_change.random_instances import generate_random_instance
from engine.dp.coin_change.table import compute_min_counts
from engine.dp.shared.depth import MAX_STATES_COUNTED, get_target_depth, is_depth_in_range
from engine.dp.shared.spec import SplitPredicate

__all__ = [
    "compute_depth",
    "generate_at_difficulty",
    "generate_at_level",
    "guess_answer",
    "solve_heuristically",
]

EXAMPLE_TARGET = 7
MAX_TARGETS_TRIED = 8
FIRST_PLANTED_LEVEL = 9
"""From this level the table is large enough for a unique optimum of many denominations."""
FIRST_RANDOM_LEVEL = 12


class Parameters(NamedTuple):
    denomination_count: int
    max_coin: int
    min_optimum: int
    """The optimum has `min_optimum` to `min_optimum + 2` coins."""
    prefix_length: int
    """No prefix of this many coins has a greedy completion that is optimal."""
    required_count: int
    """The minimum number of denominations that every optimum uses."""


def generate_at_difficulty(rng: Random, difficulty: int, is_in_split: SplitPredicate) -> CoinChange:
    """Return an instance with 9 denominations of at most `15 * difficulty + 300`."""
    min_optimum = 8 + min(difficulty // 10, 2 + difficulty // 25)
    parameters = Parameters(9, 15 * difficulty + 300, min_optimum, 3, required_count=4)
    return next(
        instance
        for instance in _generate_candidates(rng, parameters, is_in_split)
        if _are_all_suboptimal(instance, islice(generate_lookahead_solutions(instance), 1))
    )


def generate_at_level(rng: Random, level: int, is_in_split: SplitPredicate) -> CoinChange:
    """Return an instance of `level`. Below `FIRST_RANDOM_LEVEL`, its table size sets the level."""
    if level >= FIRST_RANDOM_LEVEL:
        return generate_random_instance(rng, level, is_in_split)
    if level < FIRST_PLANTED_LEVEL:
        parameters = Parameters(
            denomination_count=3 + 4 * level // 5,
            max_coin=2 * get_target_depth(level) + 6,
            min_optimum=min(2 + 2 * level // 3, 3 + level // 2),
            prefix_length=max(0, level - 4) // 2,
            required_count=1 + level // 3,
        )
        candidates = _generate_candidates(rng, parameters, is_in_split)
    else:
        candidates = _generate_planted_candidates(rng, level, is_in_split)
    return next(
        instance
        for instance in candidates
        if is_depth_in_range(level, count_table_states(instance, MAX_STATES_COUNTED))
        and _defeats_heuristics(instance)
    )


def _defeats_heuristics(instance: CoinChange) -> bool:
    solutions = chain(generate_greedy_solutions(instance), generate_lookahead_solutions(instance))
    return _are_all_suboptimal(instance, solutions)


def _are_all_suboptimal(instance: CoinChange, solutions: Iterator[list[int]]) -> bool:
    return all(len(used) != instance.optimum.value for used in solutions)


def _generate_candidates(
    rng: Random, parameters: Parameters, is_in_split: SplitPredicate
) -> Iterator[CoinChange]:
    denomination_count, max_coin, min_optimum, prefix_length, required_count = parameters
    while True:
        coins = (1, *sorted(rng.sample(range(2, max_coin + 1), denomination_count - 1)))
        if not is_in_split(coins):
            continue
        optimum = min_optimum + rng.randint(0, 2)
        max_amount = optimum * coins[-1]
        is_hard = _compute_heuristic_counts(coins, max_amount, prefix_length) > optimum
        targets = np.flatnonzero((compute_min_counts(coins, max_amount) == optimum) & is_hard)
        if not len(targets):
            continue
        subsets = (coins[:n] + coins[n + 1 :] for n in range(len(coins)))
        is_required = [compute_min_counts(each, targets[-1])[targets] > optimum for each in subsets]
        is_suitable = (np.sum(is_required, 0) >= required_count) & (targets != EXAMPLE_TARGET)
        suitable = targets[is_suitable].tolist()
        for target in rng.sample(suitable, min(len(suitable), MAX_TARGETS_TRIED)):
            instance = CoinChange(coins=coins, target=target)
            if all(len(used) > optimum for used in generate_greedy_solutions(instance)):
                yield instance


def _generate_planted_candidates(
    rng: Random, level: int, is_in_split: SplitPredicate
) -> Iterator[CoinChange]:
    target_depth = get_target_depth(level)
    while True:
        largest = rng.randint(target_depth, 4 * target_depth // 3)
        instance = plant_optimum(rng, level + 3, (level + 10) // 4, largest)
        if instance and is_in_split(instance.coins):
            yield instance


def _compute_heuristic_counts(
    coins: Sequence[int], max_amount: int, prefix_length: int
) -> NDArray[np.int32]:
    """Return each amount's count by the best `prefix_length` coins and a simple completion.

    The completion is greedy. If `prefix_length` is positive, it may also be greedy without the
    largest coin, or one denomination repeated.
    """
    counts = np.arange(max_amount + 1, dtype=np.int32)  # greedy, over a growing prefix of `coins`
    amounts = counts.copy()
    for coin in coins[1:]:
        previous, counts = counts, amounts // coin + np.resize(counts[:coin], max_amount + 1)
    if prefix_length:
        np.minimum(counts, previous, out=counts)
        for coin in coins:
            np.minimum(counts[::coin], amounts[: max_amount // coin + 1], out=counts[::coin])
    for _ in range(prefix_length):
        incremented = counts + 1
        for coin in coins:
            np.minimum(counts[coin:], incremented[:-coin], out=counts[coin:])
    return counts
