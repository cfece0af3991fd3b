"""Knapsack heuristics: greedy orders, the core around the break item, and the baselines."""

from collections.abc import Iterator
from random import Random

import numpy as np

from engine.dp.answer import Answer
from engine.dp.knapsack.instance import Knapsack
from engine.dp.knapsack.local_search import Ints, LocalSearch

MIN_SEARCH_ITEMS = 9
"""With fewer items, only a single pass does less work than the table."""
MAX_SEARCH_ITEMS = 100
MAX_ROTATION = 3
"""The maximum number of leading items that a rotated greedy order moves to its end."""


def solve_heuristically(instance: Knapsack) -> Answer:
    """Return the best result of local search on `instance` from several greedy solutions."""
    weights, values = np.array([instance.weights, instance.values], np.int64)
    by_efficiency = sort_by_efficiency(weights, values)
    if len(weights) < MIN_SEARCH_ITEMS:
        return _build_greedy_answer(instance, by_efficiency)
    fixed, core = split_at_core(weights, by_efficiency, instance.capacity, MAX_SEARCH_ITEMS)
    residual = instance.capacity - int(weights[fixed].sum())
    weights, values = weights[core], values[core]
    search = LocalSearch(weights, values)
    # The generator does not filter on these orders, so the baseline shows what such a rule scores.
    light_first = (-np.square(values / (weights + 0.5)) / (weights + 0.5)).argsort(kind="stable")
    held_out = (-weights).argsort(kind="stable"), np.roll(light_first, -MAX_ROTATION)
    starts = [*generate_search_starts(weights, values), *((order, False) for order in held_out)]
    order, use_pairs = max(starts, key=lambda s: search.find_local_optimum(s[0], residual, s[1]))
    search.find_local_optimum(order, residual, use_pairs)
    selected = np.concatenate([fixed, core[search.selected_items]])
    unselected = by_efficiency[~np.isin(by_efficiency, selected)]
    return _build_greedy_answer(instance, np.append(selected, unselected))


def guess_answer(instance: Knapsack, rng: Random) -> Answer:
    """Return the greedy solution for a random order of the items of `instance`."""
    size = len(instance.weights)
    return _build_greedy_answer(instance, np.array(rng.sample(range(size), size), np.int64))


def sort_by_efficiency(weights: Ints, values: Ints) -> Ints:
    """Return the item indices by descending ratio of `values` to `weights`."""
    return (-values / np.maximum(weights, 0.5)).argsort(kind="stable")


def get_greedy_orders(weights: Ints, values: Ints) -> list[Ints]:
    """Return orders by efficiency, value, weight, value minus weight, and rotated efficiency."""
    by_efficiency = sort_by_efficiency(weights, values)
    others = [key.argsort(kind="stable") for key in (-values, weights, weights - values)]
    return [by_efficiency, *others, np.concatenate((by_efficiency[1:], by_efficiency[:1]))]


def generate_search_starts(weights: Ints, values: Ints) -> Iterator[tuple[Ints, bool]]:
    """Yield the `order` and `use_pairs` arguments of each local search run."""
    yield sort_by_efficiency(weights, values), True
    yield from ((order, False) for order in get_greedy_orders(weights, values))


def split_at_core(weights: Ints, order: Ints, capacity: int, core_size: int) -> tuple[Ints, Ints]:
    """Return the items of `order` before the core, and the `core_size` around the break item."""
    break_index = int(weights[order].cumsum().searchsorted(capacity, "right"))
    start = max(0, min(break_index - core_size // 2, len(order) - core_size))
    return order[:start], order[start : start + core_size]


def fill_greedily(weights: list[int], order: Ints, capacity: int) -> list[int]:
    """Return the items of `order` that fit, in turn, in what remains of `capacity`."""
    selected = []
    for item in order.tolist():
        if weights[item] <= capacity:
            selected.append(item)
            capacity -= weights[item]
    return selected


def _build_greedy_answer(instance: Knapsack, order: Ints) -> Answer:
    items = sorted(n + 1 for n in fill_greedily(list(instance.weights), order, instance.capacity))
    return Answer(instance.evaluate_witness(items), items)
