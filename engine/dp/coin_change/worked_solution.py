"""The worked solution of coin change: the table's states by bound, or meet-in-the-middle."""

from collections import Counter
from itertools import groupby

from engine.dp.answer import Answer
from engine.dp.coin_change.instance import CoinChange
from engine.dp.shared.formatting import join_with_spaces
from engine.dp.shared.spec import (
    MAX_WORKED_SOLUTION_CHARS,
    SolutionMethod,
    Steps,
    TooLargeError,
    WorkedSolutionSpec,
)

MAX_TABLE_COIN = 10_000
MAX_COIN_COUNT = 30


def _generate_table_steps(instance: CoinChange) -> Steps:
    from engine.dp.coin_change.states import compute_states

    if (states := compute_states(instance)) is None or len(
        states.amounts
    ) > MAX_WORKED_SOLUTION_CHARS:
        raise TooLargeError
    largest, target = states.largest, instance.target
    if not largest:
        yield f"No coin fits in {target}."
        return instance.best_answer
    yield f"L = {largest}."
    counts = dict(zip(states.amounts.tolist(), states.counts.tolist(), strict=True))
    bounds = dict(zip(counts, states.bounds.tolist(), strict=True))
    ordered = sorted(counts, key=lambda amount: (bounds[amount], counts[amount]))
    for (bound, count), amounts in groupby(ordered, lambda each: (bounds[each], counts[each])):
        yield f"Bound {bound}, c={count}: {join_with_spaces(amounts)}"

    amount = next((each for each in ordered if (target - each) % largest == 0), None)
    if amount is None:
        yield f"No amount leaves a multiple of L, so no coins make {target}."
        return instance.best_answer
    used = Counter({largest: (target - amount) // largest})
    yield f"{target} - {amount} = {used[largest]} x {largest}. Walking back:"
    while amount:
        coin = next(c for c in instance.coins if counts.get(amount - c) == counts[amount] - 1)
        yield f"{amount} came from {amount - coin} with a coin of {coin}."
        used[coin] += 1
        amount -= coin
    return Answer(used.total(), sorted(used.elements()))


def _generate_meet_in_the_middle_steps(instance: CoinChange) -> Steps:
    from engine.dp.coin_change.meet_in_the_middle import StateLimitError, generate_search_steps

    target = instance.target
    steps = generate_search_steps(instance.usable_coins, target, MAX_WORKED_SOLUTION_CHARS)
    try:
        for coin_count, layers, halves in steps:
            smaller, larger = coin_count // 2, len(layers) - 1
            if larger > smaller or not coin_count:
                yield f"S{larger}: {join_with_spaces(layers[-1].amounts.tolist())}"
            if halves is None:
                yield f"k={coin_count}: no amount in S{smaller} has its complement in S{larger}."
                continue
            yield f"k={coin_count}: {sum(halves[0])} + {sum(halves[1])} = {target}. Walking back:"
            yield from (f"{sum(half)} = {' + '.join(map(str, half))}" for half in halves if half)
            return Answer(coin_count, sorted(halves[0] + halves[1]))
    except StateLimitError:
        raise TooLargeError from None
    yield f"More coins would exceed {target}, so no coins make it."
    return instance.best_answer


def _select_method(instance: CoinChange) -> SolutionMethod[CoinChange]:
    """Select the method for `instance`: the table, or meet-in-the-middle if its coins are large.

    The table has a state for each residue of the largest coin.
    """
    coins = instance.usable_coins
    is_sparse = (
        coins and coins[-1] > MAX_TABLE_COIN and instance.target < MAX_COIN_COUNT * coins[-1]
    )
    return _MEET_IN_THE_MIDDLE if is_sparse else _TABLE


def _format_hint(instance: CoinChange) -> str | None:
    coins = instance.optimum.witness
    return f"One best way uses a coin of {coins[0]}." if coins else None


_TABLE = SolutionMethod(
    "Let L be the largest coin that fits. Coins of L can come last, so build amounts from the "
    "other coins, one at a time. An amount t made with c coins leads to at least "
    "c + ceil((target - t) / L) coins: its bound. List the amounts by rising bound, but drop one "
    "that a listed amount reaches as cheaply with coins of L. The first that leaves a multiple "
    "of L is the best.",
    _generate_table_steps,
)
_MEET_IN_THE_MIDDLE = SolutionMethod(
    "Meet in the middle. Let Sj be the amounts up to the target that exactly j coins make: add "
    "each coin to each amount of the previous set. k coins make the target if an amount t in "
    "S(floor(k/2)) has its complement, target - t, in S(ceil(k/2)). Try k = 0, 1, 2, ... in turn.",
    _generate_meet_in_the_middle_steps,
)
WORKED_SOLUTION = WorkedSolutionSpec(
    _select_method,
    _format_hint,
    max_level=12,
    max_difficulty=200,
)
