"""Coin change heuristics. Denominations are ascending, and a result may miss the target."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import accumulate, combinations, combinations_with_replacement, cycle, islice
from random import Random

from benchmarks.difficulty.dp.heuristic_set import HeuristicSet, NamedHeuristics
from engine.dp.coin_change.instance import CoinChange

MAX_COPIES = 20


@lru_cache(maxsize=256)
def build_sum_table(coins: tuple[int, ...], max_count: int) -> dict[int, tuple[int, ...]]:
    """Map each sum of 1 to `max_count` of `coins` to its shortest multiset."""
    sizes = range(max_count, 0, -1)
    return {sum(each): each for n in sizes for each in combinations_with_replacement(coins, n)}


def select_best(p: CoinChange, solutions: Iterable[list[int]]) -> list[int]:
    return min((each for each in solutions if sum(each) == p.target), key=len, default=[])


def complete_greedily(p: CoinChange, initial: Sequence[int] = (), omitted: int = 0) -> list[int]:
    """Run greedy after `initial`, without the denomination of 1-based descending rank `omitted`."""
    used, remainder = list(initial), p.target - sum(initial)
    for rank, coin in enumerate(reversed(p.coins), 1):
        if rank != omitted and coin <= remainder:
            used += [coin] * (remainder // coin)
            remainder %= coin
    return used


def cycle_coins(p: CoinChange, ranks: slice, max_count: int = 99) -> list[int]:
    """Repeat the denominations at `ranks` while they fit, then run greedy."""
    prefix = list(islice(cycle(p.coins[ranks]), max_count))
    return complete_greedily(p, prefix[: bisect(list(accumulate(prefix)), p.target)])


def limit_largest_coin(p: CoinChange, omitted_count: int) -> list[int]:
    return complete_greedily(p, [p.coins[-1]] * (p.target // p.coins[-1] - omitted_count), 1)


def exchange_coins(p: CoinChange, used: list[int], max_size: int = 3) -> list[int]:
    """Replace up to `max_size` coins of `used` with fewer, correcting any error in its sum."""
    copies, error = Counter(used), p.target - sum(used)
    for size in range(2, max_size + 1):
        sums = build_sum_table(p.coins, size - 1)
        for old in combinations_with_replacement(copies, size):
            if sum(old) + error in sums and Counter(old) <= copies:
                return [*(copies - Counter(old)).elements(), *sums[sum(old) + error]]
    return used


def use_two_denominations(p: CoinChange, initial: Sequence[int] = ()) -> list[int]:
    amount = p.target - sum(initial)
    solutions = (
        [*initial, *[large] * count, *[small] * (remainder // small)]
        for small, large in combinations(p.coins, 2)
        for count in range(min(MAX_COPIES, amount // large + 1))
        if (remainder := amount - count * large) % small == 0 and remainder < MAX_COPIES * small
    )
    return select_best(p, solutions)


def use_three_denominations(p: CoinChange) -> list[int]:
    """Try every solution of the largest coin and two other denominations."""
    prefixes = ([p.coins[-1]] * count for count in range(p.target // p.coins[-1] + 1))
    return select_best(p, (use_two_denominations(p, prefix) for prefix in prefixes))


def enumerate_smaller_coins(p: CoinChange, max_count: int) -> list[int]:
    """Try every solution with at most `max_count` coins that are not the largest."""
    sums = build_sum_table.__wrapped__(p.coins[:-1], max_count) | {0: ()}
    prefixes = (sums[total] for total in sums if (p.target - total) % p.coins[-1] == 0)
    return select_best(p, (complete_greedily(p, prefix) for prefix in prefixes))


def enumerate_first_pairs(p: CoinChange) -> list[int]:
    prefixes = [(), *build_sum_table(p.coins, 2).values()]
    return select_best(p, (complete_greedily(p, prefix) for prefix in prefixes))


def run_lookahead(p: CoinChange) -> list[int]:
    """Add the coin after which greedy, without at most one of the three largest, does best."""

    def evaluate_coin(coin: int) -> tuple[int, int]:
        rollouts = (complete_greedily(p, [*used, coin], omitted) for omitted in range(4))
        return min((p.target - sum(rollout), len(rollout)) for rollout in rollouts)

    used: list[int] = []
    while fitting := [coin for coin in p.coins if coin <= p.target - sum(used)]:
        used.append(min(fitting, key=evaluate_coin))
    return used


def match_last_digits(p: CoinChange, modulus: int) -> list[int]:
    """Add the coin that minimizes the remainder modulo `modulus`, until two coins complete it."""
    pairs, used, remainder = build_sum_table(p.coins, 2), [], p.target
    while remainder not in pairs and remainder >= p.coins[0] and len(used) < 5 * MAX_COPIES:
        fitting = (coin for coin in reversed(p.coins) if coin <= remainder)
        used.append(min(fitting, key=lambda coin: (remainder - coin) % modulus))
        remainder -= used[-1]
    return [*used, *pairs.get(remainder, ())]


def run_random_restarts(p: CoinChange) -> list[int]:
    """Add random coins until two more complete the target, ten times per denomination."""
    rng, pairs, solutions = Random(p.target), build_sum_table(p.coins, 2), []
    for _ in range(10 * len(p.coins)):
        used, remainder = [], p.target
        while remainder > 0 and remainder not in pairs:
            used.append(rng.choice(p.coins))
            remainder -= used[-1]
        solutions.append([*used, *pairs.get(remainder, ())])
    return select_best(p, solutions)


def _build_greedy_variants(n: int) -> NamedHeuristics:
    return {
        f"{n} fewer of the largest": partial(limit_largest_coin, omitted_count=n),
        f"the top {n} in turn": partial(cycle_coins, ranks=slice(-n, None)),
        f"one each of the next {n}": partial(cycle_coins, ranks=slice(-n - 1, -1), max_count=n),
        f"greedy without coin {n} from the top": partial(complete_greedily, omitted=n),
        f"the next {n} in turn": partial(cycle_coins, ranks=slice(-n - 1, -1)),
        f"{n} of the second coin first": partial(cycle_coins, ranks=slice(-2, -1), max_count=n),
        f"{n} of the third coin first": partial(cycle_coins, ranks=slice(-3, -2), max_count=n),
        f"last {n - 1} digits": partial(match_last_digits, modulus=10 ** (n - 1)),
    }


HEURISTICS = HeuristicSet(
    {
        "greedy": complete_greedily,
        "greedy without the largest": partial(complete_greedily, omitted=1),
        "best two denominations": use_two_denominations,
        **_build_greedy_variants(2),
        **_build_greedy_variants(3),
    },
    exchange_coins,
    {
        "greedy, a four-for-three exchange": lambda p: exchange_coins(p, complete_greedily(p), 4),
        "the largest and two more denominations": use_three_denominations,
        "any four coins beside the largest": partial(enumerate_smaller_coins, max_count=4),
        "each pair of coins first": enumerate_first_pairs,
        "lookahead": run_lookahead,
        "random restarts": run_random_restarts,
    },
)
