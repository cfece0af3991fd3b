"""The standard hard knapsacks, sampled from their definitions.

Pisinger's are from "Where are the hard knapsack problems?" (2005), and the grouped ones from
Jooken, Leyman and De Causmaecker, "A new class of hard problem instances" (2022).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engine import Problem

Ints = NDArray[np.int64]
ItemSampler = Callable[[Generator, int, int], tuple[Ints, Ints]]
"""Maps an RNG, the item count and the range R to weights and values."""


def _create_sampler(compute_values: Callable[[Generator, Ints, int], Ints]) -> ItemSampler:
    def sample_items(rng: Generator, size: int, max_weight: int) -> tuple[Ints, Ints]:
        weights = rng.integers(1, max_weight + 1, size)
        return weights, np.maximum(1, compute_values(rng, weights, max_weight)).astype(np.int64)

    return sample_items


def _sample_noise(rng: Generator, weights: Ints, max_noise: int) -> Ints:
    return rng.integers(-max_noise, max_noise + 1, len(weights))


def _sample_inverse_strong(rng: Generator, size: int, max_weight: int) -> tuple[Ints, Ints]:
    values = rng.integers(1, max_weight + 1, size)
    return values + max_weight // 10, values


def _sample_spanner(
    base_class: str, rng: Generator, size: int, max_weight: int
) -> tuple[Ints, Ints]:
    weights, values = PISINGER_CLASSES[base_class](rng, 2, max_weight)
    chosen, multipliers = rng.integers(0, 2, size), rng.integers(1, 11, size)
    return weights[chosen] * multipliers, values[chosen] * multipliers


PISINGER_CLASSES: dict[str, ItemSampler] = {
    "uncorrelated": _create_sampler(
        lambda rng, w, max_weight: rng.integers(1, max_weight + 1, len(w))
    ),
    "weak": _create_sampler(lambda rng, w, max_weight: w + _sample_noise(rng, w, max_weight // 10)),
    "strong": _create_sampler(lambda rng, w, max_weight: w + max_weight // 10),
    "inverse strong": _sample_inverse_strong,
    "almost strong": _create_sampler(
        lambda rng, w, max_weight: w + max_weight // 10 + _sample_noise(rng, w, max_weight // 1000)
    ),
    "subset sum": _create_sampler(lambda rng, w, max_weight: w),
    "profit ceiling": _create_sampler(lambda rng, w, max_weight: 3 * -(-w // 3)),
    "multiple strong": _create_sampler(
        lambda rng, w, max_weight: w + np.where(w % 6, 2, 3) * max_weight // 10
    ),
    "circle": _create_sampler(
        lambda rng, w, max_weight: 2 / 3 * np.sqrt(w * (4.0 * max_weight - w))
    ),
    **{
        f"{base_class} spanner": partial(_sample_spanner, base_class)
        for base_class in ("uncorrelated", "weak", "strong")
    },
}


def sample_pisinger(rng: Generator, class_name: str, size: int, max_weight: int) -> Problem:
    """Return an instance of `class_name` with a capacity of 1% to 99% of the total weight."""
    weights, values = PISINGER_CLASSES[class_name](rng, size, max_weight)
    capacity = int(weights.sum()) * int(rng.integers(1, 101)) // 101
    return _build_problem(weights, values, max(capacity, int(weights.max())))


def sample_jooken(rng: Generator) -> Problem:
    """Return an instance with groups of items near capacity / 2^n, and some small items.

    The six parameters are sampled from the grid of the published set.
    """
    size = int(rng.choice([400, 600, 800, 1000, 1200]))
    capacity = int(rng.choice([10**6, 10**8, 10**10]))
    groups = int(rng.choice([2, 6, 10, 14])) - 1  # the small items count as one
    small_fraction = rng.choice([0.1, 0.2, 0.3])
    excess = rng.choice([0, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1])
    spread = rng.choice([100, 200, 300])

    centers = (capacity * (0.5 ** np.arange(1, groups + 1) + excess)).astype(np.int64)
    large = centers.repeat((size - int(size * small_fraction)) // groups)
    weights, values = np.pad(large, (0, size - len(large))) + rng.integers(1, spread + 1, (2, size))
    return _build_problem(weights, values, capacity)


def _build_problem(weights: Ints, values: Ints, capacity: int) -> Problem:
    return {"type": "knapsack", "weights": weights, "values": values, "capacity": capacity}
