"""Brute-force reference implementations of the rules, which share no code with the engine."""

from collections import defaultdict
from functools import cache
from itertools import product

import numpy as np


def compute_dense_posterior(target_range, d_min, d_max, samples):
    """Return P(d, x, y), by multiplying the likelihoods of `samples` over the whole board."""
    d, x, y = np.meshgrid(
        range(d_min, d_max + 1), *[range(-target_range, target_range + 1)] * 2, indexing="ij"
    )
    joint = np.ones(d.shape)
    for probe_x, probe_y, reading in samples:
        joint *= (abs(reading - abs(x - probe_x) - abs(y - probe_y)) <= d) / (2 * d + 1)
    return joint / joint.sum() if joint.any() else None


def _list_cells(rules):
    return list(product(range(-rules.target_range, rules.target_range + 1), repeat=2))


def _group_by_reading(pairs, probe):
    """Map each reading at `probe` to the (cell, d) pairs that are consistent with it."""
    by_reading = {}
    for (x, y), d in pairs:
        distance = abs(x - probe[0]) + abs(y - probe[1])
        for reading in range(distance - d, distance + d + 1):
            by_reading.setdefault(reading, []).append(((x, y), d))
    return by_reading


def _compute_guess_rewards(rules, pairs, n):
    """Return the reward of guessing each cell after `n` samples, weighted by the history's
    probability.
    """
    weights = {}
    for cell, d in pairs:
        weights[cell] = weights.get(cell, 0) + (2 * d + 1) ** -n
    sampling_cost = n * sum(weights.values())
    rewards = {
        cell: rules.correct_reward * weight - sampling_cost for cell, weight in weights.items()
    }
    return defaultdict(lambda: -sampling_cost, rewards)


def compute_optimal_value(rules, probes=None, samples=()):
    """Return the maximum expected reward over all policies that ping only `probes` (default: any).

    The policy continues from `samples`, whose cost is included.
    """

    @cache
    def compute_value(pairs, n):
        rewards = _compute_guess_rewards(rules, pairs, n)
        options = [max(rewards.values())]
        if n < rules.max_pings and len(rewards) > 1:
            for probe in probes or _list_cells(rules):
                options.append(
                    sum(
                        compute_value(tuple(p), n + 1)
                        for p in _group_by_reading(pairs, probe).values()
                    )
                )
        return max(options)

    pairs = tuple(product(_list_cells(rules), rules.radii))
    for *probe, reading in samples:
        pairs = tuple(_group_by_reading(pairs, probe)[reading])
    return compute_value(pairs, len(samples)) / sum((2 * d + 1) ** -len(samples) for _, d in pairs)


def evaluate_corner_policy(rules, opening, choose_batch):
    """Return the expected reward of pinging two corners in batches of `choose_batch(spans, n)`."""
    diagonals = [(x + y, x - y) for x, y in _list_cells(rules)]

    @cache
    def list_consistent_pairs(spans):
        return [
            (cell, d)
            for cell, d in product(diagonals, rules.radii)
            if all(
                abs(end - coordinate) <= d
                for coordinate, span in zip(cell, spans, strict=True)
                for end in span
            )
        ]

    @cache
    def compute_value(spans, n, pending):
        pending = pending if any(pending) else choose_batch((*spans[0], *spans[1]), n)
        if not any(pending):
            return max(_compute_guess_rewards(rules, list_consistent_pairs(spans), n).values())
        (u, v), total = pending, 0
        diagonal, rest = (0, (u - 1, v)) if u else (1, (u, v - 1))
        for measurement in {
            cell[diagonal] + e for cell, d in list_consistent_pairs(spans) for e in range(-d, d + 1)
        }:
            measurements = (*spans[diagonal], measurement)
            after = (
                *spans[:diagonal],
                (min(measurements), max(measurements)),
                *spans[diagonal + 1 :],
            )
            total += compute_value(after, n + 1, rest)
        return total

    return compute_value(((), ()), 0, (opening, opening)) / len(list_consistent_pairs(((), ())))


def evaluate_policy(rules, choose_action):
    """Return the expected reward of `choose_action` over every target, d and noise sequence."""

    def compute_value(pairs, samples, queue):
        if not queue:
            action = choose_action(samples)
            if not isinstance(action, list) and len(action) == 2:
                return _compute_guess_rewards(rules, pairs, len(samples))[tuple(action)]
            pings = action if isinstance(action, list) else [action]
            queue = [(x, y) for x, y, k in pings for _ in range(k)]
            assert len(samples) + len(queue) <= rules.max_pings
        return sum(
            compute_value(consistent_pairs, [*samples, (*queue[0], reading)], queue[1:])
            for reading, consistent_pairs in _group_by_reading(pairs, queue[0]).items()
        )

    pairs = list(product(_list_cells(rules), rules.radii))
    return compute_value(pairs, [], []) / len(pairs)
