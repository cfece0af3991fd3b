"""Coin change heuristics: multi-start greedy with local search, and one-step lookahead.

Denominations are in descending order.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, combinations_with_replacement, islice, product
from random import Random

from engine.dp.answer import IMPOSSIBLE, Answer
from engine.dp.coin_change.instance import CoinChange

PairTable = dict[int, tuple[int, ...]]
"""Maps each amount that at most two coins make to those coins."""

SkipCounts = tuple[int, ...]
"""For each greedy rollout of a lookahead, the number of largest denominations that it omits."""

LOOKAHEADS = [(0, 1, 2), (0, 2), (0, 1), (0, 3), (0,), (1, 2)]
BASELINE_LOOKAHEADS = [(0, 1), (0, 4)]  # the generator does not filter on the second
MAX_EXCHANGES = 10
MIN_SEARCH_TARGET = 250
"""Below this target, only a single pass does less work than the table."""
# These limits keep the heuristics fast on large instances.
MAX_DENOMINATIONS_PER_END = 20
MAX_GREEDY_COINS = 400_000
MAX_LOOKAHEAD_COINS = 200


def generate_greedy_solutions(instance: CoinChange) -> Iterator[list[int]]:
    """Yield multi-start greedy solutions of `instance`, or only the first for a small target."""
    coins = _select_denominations(instance)
    solutions = _run_multistart_greedy(coins, instance.target, _build_pair_table(coins))
    return islice(solutions, 1) if instance.target < MIN_SEARCH_TARGET else solutions


def generate_lookahead_solutions(
    instance: CoinChange, lookaheads: Sequence[SkipCounts] = LOOKAHEADS
) -> Iterator[list[int]]:
    """Yield the solution of each of `lookaheads`, with ties to large coins and then to small."""
    if instance.target >= MIN_SEARCH_TARGET and (coins := _select_denominations(instance)):
        for tie_order, skip_counts in product((coins, coins[::-1]), lookaheads):
            yield from _run_lookahead(tie_order, [coins[n:] for n in skip_counts], instance.target)


def solve_heuristically(instance: CoinChange) -> Answer:
    """Return the best solution of `instance` from multi-start greedy and two lookaheads."""
    lookahead_solutions = islice(generate_lookahead_solutions(instance, BASELINE_LOOKAHEADS), 2)
    solutions = chain(generate_greedy_solutions(instance), lookahead_solutions)
    return _build_answer(min(solutions, key=len, default=None))


def guess_answer(instance: CoinChange, rng: Random) -> Answer:
    """Return an answer built by adding random coins of `instance` until none fits the remainder."""
    coins, remainder = sorted(instance.coins), instance.target
    used: list[int] = []
    while (fitting_count := bisect_right(coins, remainder)) and len(used) < MAX_GREEDY_COINS:
        used.append(coins[rng.randrange(fitting_count)])
        remainder -= used[-1]
    return _build_answer(None if remainder else used)


def _select_denominations(instance: CoinChange) -> list[int]:
    coins = sorted(set(instance.coins), reverse=True)
    del coins[MAX_DENOMINATIONS_PER_END:-MAX_DENOMINATIONS_PER_END]
    return coins


def _run_lookahead(
    tie_order: list[int], rollouts: list[list[int]], remainder: int
) -> Iterator[list[int]]:
    """Repeatedly add the coin that minimizes the best greedy count over `rollouts`."""
    pairs = _build_pair_table(tie_order)

    def estimate_count(coin: int) -> int:
        return min([_count_greedy_coins(coins, remainder - coin, pairs) for coins in rollouts])

    used: list[int] = []
    while (
        remainder not in pairs and remainder >= min(tie_order) and len(used) < MAX_LOOKAHEAD_COINS
    ):
        used.append(min((coin for coin in tie_order if coin <= remainder), key=estimate_count))
        remainder -= used[-1]
    if remainder in pairs:
        yield _exchange_triples([*used, *pairs[remainder]], pairs)


def _count_greedy_coins(coins: list[int], remainder: int, pairs: PairTable) -> int:
    count = 0
    for coin in coins:
        if remainder in pairs:
            break
        count, remainder = count + remainder // coin, remainder % coin
    return count + len(pairs[remainder]) if remainder in pairs else MAX_GREEDY_COINS


def _build_answer(used: Sequence[int] | None) -> Answer:
    return Answer(IMPOSSIBLE) if used is None else Answer(len(used), sorted(used))


def _build_pair_table(coins: Sequence[int]) -> PairTable:
    pairs: PairTable = {sum(pair): pair for pair in combinations_with_replacement(coins, 2)}
    return pairs | {coin: (coin,) for coin in coins} | {0: ()}


def _generate_starts(coins: list[int], target: int) -> Iterator[tuple[list[int], list[int]]]:
    """Yield pairs of a partial solution and the `coins` with which greedy completes it."""
    for skip_count in range(len(coins) or 1):
        yield [], coins[skip_count:]
    for omitted_count in (1, 2, 3) if coins else ():
        yield [coins[0]] * min(target // coins[0] - omitted_count, MAX_GREEDY_COINS), coins[1:]
    for skip_count, cycle_length in product((0, 1, 2), (1, 2, 3)):
        if cycle := coins[skip_count : skip_count + cycle_length]:
            cycle_count = min(target // sum(cycle), MAX_GREEDY_COINS)
            yield [*cycle], coins
            yield cycle * cycle_count, coins
            yield cycle * cycle_count + cycle[-1:], coins
    for coin in coins[3:]:
        yield [coin], coins


def _run_multistart_greedy(coins: list[int], target: int, pairs: PairTable) -> Iterator[list[int]]:
    """Yield each start's greedy completion to `target`, then each of those after local search."""
    solutions, max_pair_amount = [], max(pairs)
    for used, allowed in _generate_starts(coins, target):
        remainder = target - sum(used)
        for coin in allowed:
            if remainder > max_pair_amount:  # add at once the copies that cannot reach a pair
                copies = min((remainder - max_pair_amount) // coin, MAX_GREEDY_COINS - len(used))
                used += [coin] * copies
                remainder -= coin * max(copies, 0)
            while remainder >= coin and remainder not in pairs and len(used) < MAX_GREEDY_COINS:
                used.append(coin)
                remainder -= coin
        if remainder in pairs:
            solutions.append([*used, *pairs[remainder]])
            yield solutions[-1]
    distinct = dict.fromkeys(map(tuple, solutions))
    yield from (_exchange_triples(used, pairs) for used in sorted(distinct, key=len))


def _exchange_triples(solution: Sequence[int], pairs: PairTable) -> list[int]:
    """Repeatedly replace three of the first six and last four coins of `solution` with fewer."""
    used = list(solution)
    for _ in range(MAX_EXCHANGES):
        if (triple := _find_reducible_triple(used[:6] + used[6:][-4:], pairs)) is None:
            break
        for coin in triple:
            used.remove(coin)
        used += pairs[sum(triple)]
    return used


def _find_reducible_triple(coins: list[int], pairs: PairTable) -> tuple[int, int, int] | None:
    """Return the first three of `coins` whose sum is in `pairs`, if any."""
    for a, b, c in combinations(coins, 3):
        if a + b + c in pairs:
            return a, b, c
    return None
