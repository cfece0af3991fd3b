"""Generates knapsacks whose optimum has about half the items and is far from any greedy solution.

Values are strongly correlated with weights, so filling the capacity matters more than selecting
the most efficient items. One Pareto front gives the optimum for every capacity. An optimum's *gap*
is its distance below the LP bound, divided by the sum of all absolute reduced costs. A search that
starts from the most efficient items reaches an optimum with a large gap last, so many item sets
are sampled, and the capacities with the largest gaps are tried first.

Rejecting the instances that greedy rules solve is not sufficient: it leaves optima that are
anti-correlated with greedy, which is as easy to learn.

From `FIRST_RANDOM_LEVEL`, items and capacity are uniform and nothing is planted. The weights are so
large that no state dominates another and the LP bound prunes almost nothing. The unused capacity
and the distance to the second-best solution are then roughly exponential, with no typical value.
"""

from collections.abc import Iterator
from itertools import chain, islice
from random import Random
from typing import NamedTuple

import numpy as np

from engine.dp.knapsack.depth import compute_depth, count_table_states
from engine.dp.knapsack.heuristics import (
    MAX_ROTATION,
    MIN_SEARCH_ITEMS,
    fill_greedily,
    generate_search_starts,
    get_greedy_orders,
    guess_answer,
    solve_heuristically,
    sort_by_efficiency,
    split_at_core,
)
from engine.dp.knapsack.instance import Knapsack
from engine.dp.knapsack.local_search import Ints, LocalSearch
from engine.dp.knapsack.states import VALUE, WEIGHT, Front, compute_front, pair_fronts
from engine.dp.shared.depth import MAX_STATES_COUNTED, is_depth_in_range
from engine.dp.shared.spec import SplitPredicate
from engine.kernels import inner_kernel, scalar_kernel

__all__ = [
    "compute_depth",
    "generate_at_difficulty",
    "generate_at_level",
    "guess_answer",
    "solve_heuristically",
]

ITEM_COUNTS = (3, 4, 5, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 17, *range(19, 29))
"""The item count by level.

It reaches `level + 4` at 15, so that no level more than doubles the depth.
"""
FIRST_RANDOM_LEVEL = 12
EXTRA_WEIGHT_BITS = 5
"""With n items, weights have n + 5 bits. Subset sums near the capacity are then about 100 apart."""
RANDOM_NOISE = 3
"""The maximum of |value - weight|. It is far below that spacing, so it favors no item."""
EXTRA_ITEM_COUNT = 7
MIN_CAPACITY_PERCENT, MAX_CAPACITY_PERCENT = 45, 55  # of the total weight
LEVEL_BATCH_SIZE, DIFFICULTY_BATCH_SIZE = 100, 4
RESTARTS_PER_ITEM = 5
EXAMPLE_VALUE = 250  # of items 2 and 4, in the prompt's example


class Parameters(NamedTuple):
    item_count: int
    max_weight: int
    max_noise: int
    """The maximum difference between an item's value and its weight."""
    core_size: int
    """Exhaustive search over this many items around the break item must fail."""


class Candidate(NamedTuple):
    gap: float
    weights: Ints
    values: Ints
    capacity: int
    optimum: int


def generate_at_difficulty(rng: Random, difficulty: int, is_in_split: SplitPredicate) -> Knapsack:
    """Return an instance with `difficulty + EXTRA_ITEM_COUNT` items."""
    item_count = difficulty + EXTRA_ITEM_COUNT
    max_weight = max(99, 6 * item_count)
    parameters = Parameters(item_count, max_weight, max_weight // 16, min(item_count // 2, 10))
    candidates = _generate_candidates(rng, parameters, DIFFICULTY_BATCH_SIZE)
    return next(_shuffle_into_split(rng, candidates, is_in_split))


def generate_at_level(rng: Random, level: int, is_in_split: SplitPredicate) -> Knapsack:
    """Return an instance of `level`. Below `FIRST_RANDOM_LEVEL`, its table size sets the level."""
    count = ITEM_COUNTS[level]
    if level >= FIRST_RANDOM_LEVEL:
        return next(_shuffle_into_split(rng, _generate_random_candidates(rng, count), is_in_split))
    parameters = Parameters(count, max(20, 2 * count**2), max(3, 2 * count // 3), 2 * count // 3)
    if count < MIN_SEARCH_ITEMS:
        candidates = _generate_small_candidates(rng, parameters)
    else:
        unfiltered = _generate_candidates(rng, parameters, LEVEL_BATCH_SIZE)
        candidates = (each for each in unfiltered if _defeats_restarts(rng, each))
    return next(
        instance
        for instance in _shuffle_into_split(rng, candidates, is_in_split)
        if is_depth_in_range(level, count_table_states(instance, MAX_STATES_COUNTED))
    )


def _shuffle_into_split(
    rng: Random, candidates: Iterator[Candidate], is_in_split: SplitPredicate
) -> Iterator[Knapsack]:
    """Yield each candidate with its items in an order that `is_in_split` accepts."""
    for candidate in candidates:
        items = list(zip(candidate.weights.tolist(), candidate.values.tolist(), strict=True))
        for _ in items:
            if is_in_split([items, candidate.capacity]):
                weights, values = zip(*items, strict=True)
                if sum(values[1:4:2]) != EXAMPLE_VALUE:
                    yield Knapsack(weights=weights, values=values, capacity=candidate.capacity)
                break
            rng.shuffle(items)


def _generate_small_candidates(rng: Random, parameters: Parameters) -> Iterator[Candidate]:
    """Yield candidates on which one random greedy order fails.

    They are too small for all orders to fail.
    """
    for weights, values in _generate_item_sets(rng, parameters):
        total = int(weights.sum())
        capacity = rng.randint(max(total // 2, int(weights.max())), 5 * total // 6)
        optimum = int(compute_front(weights, values, capacity)[-1, VALUE])
        order = rng.choice(get_greedy_orders(weights, values)[:2])
        if values[fill_greedily(weights.tolist(), order, capacity)].sum() < optimum:
            yield Candidate(0, weights, values, capacity, optimum)


def _generate_candidates(
    rng: Random, parameters: Parameters, batch_size: int
) -> Iterator[Candidate]:
    """Yield the candidates with the largest gaps per `batch_size`, if heuristics fail on them."""
    item_sets = _generate_item_sets(rng, parameters)
    while True:
        selections = (_select_capacity(rng, *items) for items in islice(item_sets, batch_size))
        batch = filter(None, selections)
        for candidate in sorted(batch, key=lambda each: -each.gap)[: max(2, batch_size // 4)]:
            if not _is_solved_by_heuristic(candidate, parameters.core_size):
                yield candidate


def _generate_random_candidates(rng: Random, item_count: int) -> Iterator[Candidate]:
    """Yield near-subset-sum instances of `item_count` items.

    Meet-in-the-middle is the cheapest method on them.
    """
    max_weight = 1 << item_count + EXTRA_WEIGHT_BITS
    while True:
        weights = np.array(rng.sample(range(max_weight // 10, max_weight), item_count), np.int64)
        noise = [rng.randint(-RANDOM_NOISE, RANDOM_NOISE) for _ in weights]
        values = weights + np.array(noise, np.int64)
        total = int(weights.sum())
        capacity = rng.randint(
            total * MIN_CAPACITY_PERCENT // 100, total * MAX_CAPACITY_PERCENT // 100
        )
        optimum = pair_fronts(weights, values, capacity).totals.max()
        candidate = Candidate(0, weights, values, capacity, int(optimum))
        if not _is_solved_by_heuristic(candidate, item_count // 2):
            yield candidate


def _generate_item_sets(rng: Random, parameters: Parameters) -> Iterator[tuple[Ints, Ints]]:
    """Yield uniform weights, and values that differ from them by uniform noise."""
    item_count, max_weight, max_noise, _ = parameters
    min_weight = max(max_weight // 10, max_noise + 1)
    # Both arrays alternate between an entry for a weight and one for its noise.
    minima = np.tile([min_weight, -max_noise], item_count)
    spans = np.tile([max_weight + 1, max_noise + 1], item_count) - minima
    while True:
        samples = np.frombuffer(rng.randbytes(8 * item_count), "<u4").astype(np.int64)
        samples = minima + samples % spans
        weights = samples[::2].copy()
        yield weights, weights + samples[1::2]


def _select_capacity(rng: Random, weights: Ints, values: Ints) -> Candidate | None:
    """Return `weights` and `values` with the capacity whose optimum has the largest gap, if any."""
    total = sum(weights.tolist())
    front = compute_front(weights, values, total * MAX_CAPACITY_PERCENT // 100)
    state, gap = _find_largest_gap(weights, values, front, total * MIN_CAPACITY_PERCENT // 100)
    if state < 0:
        return None
    (weight, optimum), (next_weight, _) = front[state : state + 2].tolist()
    return Candidate(gap, weights, values, rng.randrange(weight, next_weight), optimum)


@scalar_kernel
def _find_largest_gap(
    weights: Ints, values: Ints, front: Front, min_weight: int
) -> tuple[int, float]:
    """Return the state of `front` that is farthest below the LP bound, or -1, and its gap.

    The last state and those below `min_weight` are excluded.
    """
    best_state, max_distance, best_multiplier = -1, -np.inf, 0.0
    break_item, multiplier = -1, np.inf
    weight_sum = value_sum = 0  # through the break item
    for state in range(len(front) - 1):
        weight = front[state, WEIGHT]
        if weight < min_weight:
            continue
        while weight_sum < weight:
            break_item, multiplier = _find_next_item(weights, values, break_item, multiplier)
            weight_sum, value_sum = weight_sum + weights[break_item], value_sum + values[break_item]
        distance = value_sum - multiplier * (weight_sum - weight) - front[state, VALUE]
        if distance > max_distance:
            best_state, max_distance, best_multiplier = state, distance, multiplier
    reduced_cost_sum = np.int64(1)
    for item in range(len(weights)):
        reduced_cost_sum += np.int64(abs(values[item] - best_multiplier * weights[item]))
    return best_state, max_distance / reduced_cost_sum


@inner_kernel
def _find_next_item(
    weights: Ints, values: Ints, previous_item: int, previous_ratio: float
) -> tuple[int, float]:
    """Return the item after `previous_item` by descending efficiency, and its efficiency."""
    next_item, next_ratio = -1, -1.0
    for item in range(len(weights)):
        ratio = values[item] / weights[item]
        is_later = (ratio < previous_ratio) | ((ratio == previous_ratio) & (item > previous_item))
        if is_later & (ratio > next_ratio):
            next_item, next_ratio = item, ratio
    return next_item, next_ratio


def _is_solved_by_heuristic(candidate: Candidate, core_size: int) -> bool:
    """Return whether greedy local search or exhaustive core search is optimal on `candidate`."""
    _, weights, values, capacity, optimum = candidate
    search = LocalSearch(weights, values)
    for order, use_pairs in generate_search_starts(weights, values):
        if search.find_local_optimum(order, capacity, use_pairs) == optimum:
            return True
    fixed, core = split_at_core(weights, sort_by_efficiency(weights, values), capacity, core_size)
    front = compute_front(weights[core], values[core], capacity - int(weights[fixed].sum()))
    return bool(values[fixed].sum() + front[-1, VALUE] == optimum)


def _defeats_restarts(rng: Random, candidate: Candidate) -> bool:
    """Return whether local search from random and rotated greedy orders fails on `candidate`."""
    _, weights, values, capacity, optimum = candidate
    search, size = LocalSearch(weights, values), len(weights)
    keys = np.frombuffer(rng.randbytes(4 * size * RESTARTS_PER_ITEM * size), "<u4")
    margins = values - ((weights[:, None] > weights) * values).max(1)  # over every lighter item
    greedy = [(-margins).argsort(kind="stable"), *get_greedy_orders(weights, values)]
    rotated = (np.roll(order, -shift) for order in greedy for shift in range(MAX_ROTATION + 1))
    orders = chain(keys.reshape(-1, size).argsort(kind="stable"), rotated)
    return all(search.find_local_optimum(order, capacity, False) < optimum for order in orders)
