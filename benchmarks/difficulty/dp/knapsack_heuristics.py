"""Knapsack heuristics. A solution is a list of 0-based item indices."""

from bisect import bisect, insort
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import accumulate, combinations, product
from random import Random

import numpy as np

from benchmarks.difficulty.dp.heuristic_set import HeuristicSet
from engine.dp.knapsack.instance import Knapsack

ItemKey = Callable[[int, int, int], float]
"""Scores an item by its weight, its value and the capacity. Higher scores are selected first."""


def sum_values(p: Knapsack, items: Iterable[int]) -> int:
    return sum(p.values[i] for i in items)


def sum_weights(p: Knapsack, items: Iterable[int]) -> int:
    return sum(p.weights[i] for i in items)


def rank_items(p: Knapsack, key: ItemKey = lambda w, v, c: v / w) -> list[int]:
    return sorted(range(len(p.weights)), key=lambda i: -key(p.weights[i], p.values[i], p.capacity))


def fill_in_order(p: Knapsack, order: Sequence[int], initial: Sequence[int] = ()) -> list[int]:
    solution, residual = list(initial), p.capacity - sum_weights(p, initial)
    for i in order:
        if i not in solution and p.weights[i] <= residual:
            solution.append(i)
            residual -= p.weights[i]
    return solution


def fill_by_key(p: Knapsack, key: ItemKey, skip_count: int = 0) -> list[int]:
    return fill_in_order(p, rank_items(p, key)[skip_count:])


def fill_by_instance_key(p: Knapsack, key: Callable, skip_count: int) -> list[int]:
    order = sorted(range(len(p.weights)), key=partial(key, p), reverse=True)
    return fill_in_order(p, order[skip_count:])


def fill_by_residual_key(p: Knapsack, key: ItemKey, skip_count: int) -> list[int]:
    """Rank again after each selection, passing the residual capacity to `key`."""
    solution, candidates, residual = [], rank_items(p)[skip_count:], p.capacity
    while candidates := [i for i in candidates if i not in solution and p.weights[i] <= residual]:
        solution.append(max(candidates, key=lambda i: key(p.weights[i], p.values[i], residual)))
        residual -= p.weights[solution[-1]]
    return solution


def fill_with_complement(p: Knapsack) -> list[int]:
    greedy = fill_in_order(p, rank_items(p))
    return fill_in_order(p, [i for i in rank_items(p) if i not in greedy])


def compute_margin(p: Knapsack, i: int) -> int:
    """Return the value of item `i` minus the maximum value of any lighter item."""
    lighter = (v for w, v in zip(p.weights, p.values, strict=True) if w < p.weights[i])
    return p.values[i] - max(lighter, default=0)


def list_subsets(items: Sequence[int], max_size: int) -> list[tuple[int, ...]]:
    return [subset for size in range(1, max_size + 1) for subset in combinations(items, size)]


def exchange_items(p: Knapsack, solution: list[int], max_size: int = 1) -> list[int]:
    """Apply the best exchange of up to `max_size` items on each side, then fill greedily."""
    order, residual = rank_items(p), p.capacity - sum_weights(p, solution)
    removals, additions = (
        [(sum_weights(p, each), sum_values(p, each), each) for each in list_subsets(side, max_size)]
        for side in (solution, [i for i in order if i not in solution])
    )
    moves = [
        (v - u, old, new)
        for x, u, old in removals
        for w, v, new in additions
        if u < v and w - x <= residual
    ]
    _gain, old, new = max(moves, default=(0, (), ()))
    return fill_in_order(p, order, [i for i in solution if i not in old] + list(new))


def select_best(p: Knapsack, solutions: Iterable[Sequence[int]]) -> list[int]:
    feasible = (each for each in solutions if sum_weights(p, each) <= p.capacity)
    return list(max(feasible, key=partial(sum_values, p)))


def refill_without_each_item(p: Knapsack) -> list[int]:
    order = rank_items(p)
    greedy = fill_in_order(p, order)
    refills = [
        fill_in_order(p, [j for j in order if j != i], list({*greedy} - {i})) for i in greedy
    ]
    return select_best(p, [greedy, *refills])


def find_break_index(p: Knapsack, order: Sequence[int]) -> int:
    return bisect(list(accumulate(p.weights[i] for i in order)), p.capacity)


def enumerate_core(p: Knapsack) -> list[int]:
    """Try every subset of half of the items, at most 12, around the break item."""
    order, size = rank_items(p), min(len(p.weights) // 2, 12)
    start = max(0, find_break_index(p, order) - size // 2)
    fixed, core, rest = order[:start], order[start : start + size], order[start + size :]
    solutions = ([*fixed, *subset] for subset in [(), *list_subsets(core, size)])
    return fill_in_order(p, rest, select_best(p, solutions))


def run_beam_search(p: Knapsack) -> list[int]:
    """Keep n / 2 states, ranked by the bound from the next item's efficiency."""
    order, beam = rank_items(p), [(0, p.capacity, ())]
    for i, following in zip(order, [*order[1:], None], strict=True):
        rate = 0 if following is None else p.values[following] / p.weights[following]
        beam += [
            (value + p.values[i], residual - p.weights[i], (*items, i))
            for value, residual, items in beam
            if p.weights[i] <= residual
        ]
        beam = sorted(beam, key=lambda state: -state[0] - rate * state[1])[: len(order) // 2]
    return list(beam[0][2])


@cache
def _list_flip_sets(item_count: int, max_flips: int) -> np.ndarray:
    """Return rows of `max_flips` indices, in which `item_count` is padding."""
    subsets = [(), *list_subsets(range(item_count), max_flips)]
    return np.array([subset + (item_count,) * (max_flips - len(subset)) for subset in subsets])


def enumerate_flips(p: Knapsack, max_flips: int, from_greedy: bool = False) -> list[int]:
    """Try every set of up to `max_flips` flips of the break solution, or of the greedy one."""
    order, size = rank_items(p), len(p.weights)
    start = fill_in_order(p, order) if from_greedy else order[: find_break_index(p, order)]
    signs = np.append(np.where(np.isin(range(size), start), -1, 1), 0)
    flip_sets = _list_flip_sets(size, max_flips)
    weights, gains = ((signs * [*each, 0])[flip_sets].sum(1) for each in (p.weights, p.values))
    gains[weights > p.capacity - sum_weights(p, start)] = -1
    return list({*start} ^ ({*flip_sets[gains.argmax()].tolist()} - {size}))


def run_differencing(p: Knapsack) -> list[int]:
    """Run Karmarkar-Karp, with a dummy item that makes the capacity half of the total weight."""
    excess = 2 * p.capacity - sum(p.weights)
    nodes = sorted([*((w, [i], []) for i, w in enumerate(p.weights)), (abs(excess), [-1], [])])
    while len(nodes) > 1:
        (w, heavy, light), (x, other_heavy, other_light) = nodes.pop(), nodes.pop()
        insort(nodes, (w - x, heavy + other_light, light + other_heavy))
    side = next(side for side in nodes[0][1:] if (-1 in side) == (excess < 0))
    return fill_in_order(p, [*(i for i in side if i >= 0), *rank_items(p)])


def run_random_restarts(p: Knapsack) -> list[int]:
    """Apply two exchanges to the greedy solution of each of n random orders."""
    rng, size = Random(p.capacity), len(p.weights)
    starts = (fill_in_order(p, rng.sample(range(size), size)) for _ in range(size))
    return select_best(p, (exchange_items(p, exchange_items(p, start)) for start in starts))


ITEM_KEYS: dict[str, ItemKey] = {
    "ratio": lambda w, v, c: v / w,
    "value": lambda w, v, c: v,
    "weight": lambda w, v, c: -w,
    "listed order": lambda w, v, c: 0,
    "value - weight": lambda w, v, c: v - w,
    "value / weight^2": lambda w, v, c: v / w**2,
    "weight nearest a third": lambda w, v, c: -abs(3 * w - c),
    "value^2 / weight": lambda w, v, c: v * v / w,
    "value^2 / weight^3": lambda w, v, c: v * v / w**3,
    "value - 2 weight": lambda w, v, c: v - 2 * w,
    "ratio nearest 1.15": lambda w, v, c: -abs(v / w - 1.15),
    "ratio nearest 1.5": lambda w, v, c: -abs(v / w - 1.5),
    "heaviest": lambda w, v, c: w,
    "ratio, small items first": lambda w, v, c: v / w - 99 * (5 * w > 2 * c),
    "ratio nearest 1.3": lambda w, v, c: -abs(v / w - 1.3),
    "value nearest 50": lambda w, v, c: -abs(v - 50),
}
CONTEXT_KEYS = {
    "margin over lighter items": (fill_by_instance_key, compute_margin),
    "lightest undominated": (
        fill_by_instance_key,
        lambda p, i: (compute_margin(p, i) > 0, -p.weights[i]),
    ),
    "copies that fit the residual": (fill_by_residual_key, lambda w, v, r: v * (r // w)),
    "ratio near half the residual": (
        fill_by_residual_key,
        lambda w, v, r: v / w - abs(w - r / 2) / 60,
    ),
    "last digits of the residual": (fill_by_residual_key, lambda w, v, r: -((r - w) % 1000)),
}
_CLASSIC_RULES = list(product(list(ITEM_KEYS.values())[:4], (0, 1)))

HEURISTICS = HeuristicSet(
    {
        **{
            f"by {name}, skipping {count}": partial(fill_by_key, key=key, skip_count=count)
            for (name, key), count in product(ITEM_KEYS.items(), range(4))
        },
        **{
            f"by {name}, skipping {count}": partial(fill, key=key, skip_count=count)
            for (name, (fill, key)), count in product(CONTEXT_KEYS.items(), range(3))
        },
        "every other item by ratio": lambda p: fill_in_order(p, rank_items(p)[::2] + rank_items(p)),
        "the complement of greedy": fill_with_complement,
    },
    exchange_items,
    {
        "greedy without each item in turn": refill_without_each_item,
        "best of eight classic rules": lambda p: select_best(
            p, (fill_by_key(p, *rule) for rule in _CLASSIC_RULES)
        ),
        "each item first": lambda p: select_best(
            p, (fill_in_order(p, rank_items(p), [i]) for i in rank_items(p))
        ),
        "every subset of a core of half": enumerate_core,
        "beam search": run_beam_search,
        "best two-for-two exchange": lambda p: exchange_items(
            p, fill_in_order(p, rank_items(p)), 2
        ),
        "three flips": partial(enumerate_flips, max_flips=3),
        "four flips": partial(enumerate_flips, max_flips=4),
        "four flips from filled greedy": partial(enumerate_flips, max_flips=4, from_greedy=True),
        "Karmarkar-Karp differencing": run_differencing,
        "random restarts": run_random_restarts,
    },
)
