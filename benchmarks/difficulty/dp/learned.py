"""Learned heuristics: gradient-boosted trees, trained on the train split.

The features take at most one pass to compute, and never a table. For knapsack the model ranks the
items once. For coins and LCS it is a policy that selects one element at a time. For a value-only
answer it is a regression.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import exp, inf, log
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from rapidfuzz.distance import LCSseq

from benchmarks.difficulty.dp.coin_heuristics import build_sum_table
from benchmarks.difficulty.dp.estimates import (
    ALIGNMENT_ESTIMATES,
    EDIT_ESTIMATES,
    count_blocked_paths,
    count_open_paths,
)
from benchmarks.difficulty.dp.knapsack_heuristics import fill_in_order, rank_items, sum_weights
from benchmarks.difficulty.dp.lcs_heuristics import (
    count_shared_letters,
    list_next_matches,
    match_equal_indices,
    match_greedily,
)
from engine.dp.coin_change.table import compute_min_counts

TREE_COUNT = 150
MAX_TRAINING_ROWS = 150_000
MAX_TABLE_TARGET = 100_000
PARAMETERS = {"num_threads": 1, "verbose": -1, "deterministic": True, "learning_rate": 0.08}

Features = Sequence[float]


def _train_model(objective: str, rows: Sequence[Features], labels: Sequence[float]) -> Callable:
    dataset = lightgbm.Dataset(np.array(rows, float), np.array(labels, float))
    model = lightgbm.train(PARAMETERS | {"objective": objective}, dataset, TREE_COUNT)
    return lambda rows: model.predict(np.array(rows, float), num_threads=1)


# Knapsack


def _compute_item_features(p: Any) -> np.ndarray:
    weights, values, order = np.array(p.weights), np.array(p.values), rank_items(p)
    size, greedy, ratios = len(weights), fill_in_order(p, order), values / weights
    filled = np.cumsum(weights[order])[np.argsort(order)] / p.capacity
    multiplier = ratios[next(i for i in order if filled[i] > 1)]  # the break item's ratio
    residual, selected = p.capacity - sum_weights(p, greedy), np.isin(range(size), greedy)
    profits, mean = values - multiplier * weights, weights.mean()
    dominated = (weights[:, None] >= weights) & (values[:, None] <= values)
    columns = [
        *(weights / p.capacity, values / values.mean(), ratios / multiplier, filled, selected),
        *(profits / mean, profits / profits.std(), (weights - residual) / mean),
        *(column.argsort().argsort() / size for column in (weights, values, ratios, abs(profits))),
        *(dominated.sum(0), dominated.sum(1), p.capacity % weights / weights),
        *(values - weights, (p.capacity - weights) % 10),
        *(np.full(size, each) for each in (size, residual / mean, p.capacity / weights.sum())),
    ]
    return np.column_stack(columns)


def _predict_items(train: Sequence[Any], test: Sequence[Any]) -> list[list[int]]:
    labels = [n in p.optimum.witness for p in train for n in range(1, len(p.weights) + 1)]
    predict = _train_model("binary", np.vstack(list(map(_compute_item_features, train))), labels)
    orders = (np.argsort(-predict(_compute_item_features(p))).tolist() for p in test)
    return list(map(fill_in_order, test, orders))


# Sequential policies


class Action(NamedTuple):
    elements: Any
    """The elements that the action appends to the solution."""
    next_state: Any
    features: Features


class DecisionProcess(NamedTuple):
    get_initial_state: Callable[[Any], Any]
    list_actions: Callable[[Any, Any], list[Action]]
    count_remaining: Callable[[Any, Any], float]
    """Returns the length of an optimal completion of a state. Only training calls it."""


def _imitate_optimum(process: DecisionProcess, train: Sequence[Any], test: Sequence[Any]) -> list:
    """Train a policy by behavior cloning on `train`, and return its solutions to `test`."""
    rows, labels = [], []
    for number, p in enumerate(train):
        state = process.get_initial_state(p)
        while len(rows) < MAX_TRAINING_ROWS and (actions := process.list_actions(p, state)):
            lengths = (len(a.elements) + process.count_remaining(p, a.next_state) for a in actions)
            is_optimal = np.equal(list(lengths), process.count_remaining(p, state))
            rows += [action.features for action in actions]
            labels += is_optimal.tolist()
            state = actions[np.flatnonzero(is_optimal)[number % is_optimal.sum()]].next_state
    predict = _train_model("binary", rows, labels)

    states, solutions = list(map(process.get_initial_state, test)), [[] for _ in test]
    while any(batch := list(map(process.list_actions, test, states))):
        scores = iter(predict([action.features for actions in batch for action in actions]))
        for index, actions in enumerate(batch):
            if actions:
                best = actions[np.argmax([next(scores) for _ in actions])]
                states[index] = best.next_state
                solutions[index] += best.elements
    return solutions


def _count_greedy_coins(coins: Sequence[int], amount: int) -> int:
    count = 0
    for coin in reversed(coins):
        count, amount = count + amount // coin, amount % coin
    return count


def _list_coin_actions(p: Any, remainder: int) -> list[Action]:
    """Return an action for each coin that fits, or only the last two coins if they suffice."""
    largest, second = p.coins[-1], p.coins[-2]
    if pair := build_sum_table(p.coins, 2).get(remainder):
        return [Action(pair, 0, [0] * 11)]
    actions = []
    for rank, coin in enumerate(reversed(p.coins)):
        if (rest := remainder - coin) >= 0:
            features = (
                *(rank, coin / largest, second / largest, rest / largest, remainder / p.target),
                *(rest % largest / largest, rest % second / second, rest % coin / coin, rest % 10),
                *(_count_greedy_coins(p.coins, rest), _count_greedy_coins(p.coins[:-1], rest)),
            )
            actions.append(Action([coin], rest, features))
    return actions


@lru_cache(maxsize=1)
def _compute_coin_counts(p: Any) -> dict[int, int]:
    """Map amounts to minimum counts: all of them, or for a large target those of one optimum."""
    if p.target <= MAX_TABLE_TARGET:
        return dict(enumerate(compute_min_counts(p.coins, p.target).tolist()))
    counts = {0: 0}
    for coin in p.optimum.witness:
        counts = {amount + coin: count + 1 for amount, count in counts.items()} | counts
    return counts


def _list_letter_actions(p: Any, suffixes: tuple[str, str]) -> list[Action]:
    """Return an action for the next match of each letter."""
    matches = list_next_matches(*suffixes)
    statistics = [
        (
            *(len(a), len(b), len(a) + len(b), min(len(a), len(b))),
            *(count_shared_letters(a, b), count_shared_letters(a[:6], b[:6])),
            *(len(match_greedily(a[:8], b[:8])), len(match_greedily(b[:8], a[:8]))),
            *(len(match_equal_indices(a[:n], b[:n])) for n in (1, 3, 12)),
        )
        for _, a, b in matches
    ]
    maxima = list(map(max, zip(*statistics, strict=True)))
    return [
        Action(
            letter,
            (a, b),
            (
                *(value - maximum for value, maximum in zip(row, maxima, strict=True)),
                *(len(suffixes[0]) - len(a), len(suffixes[1]) - len(b), len(a) - len(b)),
                *(len(a) / len(p.a), len(b) / len(p.b)),
            ),
        )
        for (letter, a, b), row in zip(matches, statistics, strict=True)
    ]


COIN_PROCESS = DecisionProcess(
    lambda p: p.target, _list_coin_actions, lambda p, rest: _compute_coin_counts(p).get(rest, inf)
)
LCS_PROCESS = DecisionProcess(
    lambda p: (p.a, p.b), _list_letter_actions, lambda _, suffixes: LCSseq.similarity(*suffixes)
)


# Regressions


def _count_unshared_ngrams(p: Any, length: int) -> int:
    a, b = (Counter(t[i : i + length] for i in range(len(t) - length + 1)) for t in (p.a, p.b))
    return (a - b).total() + (b - a).total()


def _compute_edit_features(p: Any) -> Features:
    """Return the best alignment's cost first, and then the other estimates relative to it."""
    estimates = {name: estimate(p) for name, estimate in EDIT_ESTIMATES.items()}
    bound = min(estimates[name] for name in ALIGNMENT_ESTIMATES)
    ngrams = [_count_unshared_ngrams(p, length) for length in (2, 3, 4, 6)]
    return [bound, bound / len(p.a), len(p.a), *ngrams, *(e - bound for e in estimates.values())]


def _compute_path_features(p: Any) -> Features:
    """Return the log count under independent blocks first, and then measures of dependence."""
    open_count = count_open_paths(len(p.grid), len(p.grid[0]))
    fractions = sorted((count / open_count for count in count_blocked_paths(p)), reverse=True)
    independent = log(open_count) + sum(log(1 - fraction) for fraction in fractions)
    sizes = len(p.grid), len(p.grid[0]), len(fractions)
    return [independent, *sizes, sum(fractions), *[*fractions, 0, 0, 0, 0][:5]]


def _regress_residual(
    compute_features: Callable, labels: Sequence[float], train: Sequence[Any], test: Sequence[Any]
) -> np.ndarray:
    """Predict `labels` as the first feature plus a learned correction."""
    train_rows, test_rows = (np.array(list(map(compute_features, each))) for each in (train, test))
    return test_rows[:, 0] + _train_model("l1", train_rows, labels - train_rows[:, 0])(test_rows)


def _predict_distances(train: Sequence[Any], test: Sequence[Any]) -> list[int]:
    labels = [p.optimum.value for p in train]
    return list(map(round, _regress_residual(_compute_edit_features, labels, train, test)))


def _predict_path_counts(train: Sequence[Any], test: Sequence[Any]) -> list[int]:
    labels = [log(p.optimum.value) for p in train]
    return [round(exp(y)) for y in _regress_residual(_compute_path_features, labels, train, test)]


LEARNERS: dict[str, Callable[[Sequence[Any], Sequence[Any]], list[Any]]] = {
    "knapsack": _predict_items,
    "lcs": lambda train, test: list(map("".join, _imitate_optimum(LCS_PROCESS, train, test))),
    "coin_change": lambda train, test: _imitate_optimum(COIN_PROCESS, train, test),
    "path_counting": _predict_path_counts,
    "edit_distance": _predict_distances,
}
"""Each maps training and test instances to a solution or a number for each test instance."""
