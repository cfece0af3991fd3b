"""Small knapsacks of every hard class, and brute-force enumeration of their solutions."""

import numpy as np

from benchmarks.knapsack_classes import PISINGER_CLASSES
from engine.dp.knapsack.solver.lp_relaxation import ArrayInstance

LIMIT = 10**12


def _sample_clustered(rng, size, max_weight):
    centers = rng.choice([0, max_weight // 8 + 1, max_weight // 4 + 1, max_weight // 2 + 1], size)
    return centers + rng.integers(1, 8, (2, size))


def _sample_near_limit(rng, size, max_weight):
    """Sample `size` items whose efficiencies are equal in floating point."""
    weights = LIMIT // size + rng.integers(0, 9, size)
    return weights, weights * int(rng.integers(1, size)) // 2 + rng.integers(0, 3, size)


def _sample_high_efficiency(rng, size, max_weight):
    return rng.integers(1, max_weight, size), LIMIT - rng.integers(0, 9, size)


TABLE_CLASSES = {
    **PISINGER_CLASSES,
    "groups": _sample_clustered,
    "high efficiency": _sample_high_efficiency,
}
ALL_CLASSES = {**TABLE_CLASSES, "near the limit": _sample_near_limit}


def sample_instance(class_name, rng, size, max_weight):
    weights, values = map(np.ascontiguousarray, ALL_CLASSES[class_name](rng, size, max_weight))
    min_capacity = int(weights.max())
    return ArrayInstance(
        weights, values, min(LIMIT, int(rng.integers(min_capacity, weights.sum() + 1)))
    )


def generate_small_instances(repeat_count, size=10):
    rng = np.random.default_rng(repeat_count)
    return [
        sample_instance(class_name, rng, size, max_weight)
        for class_name in ALL_CLASSES
        for max_weight in [10, 100, 10**9] * repeat_count
    ]


def enumerate_solutions(instance):
    """Return a mask for each feasible solution of `instance`, and their values."""
    size = len(instance.weights)
    masks = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    masks = masks[masks @ instance.weights <= instance.capacity]
    return masks, masks @ instance.values


def is_bounded(relaxation, masks, values):
    """Return, for each solution, whether its value is within the bound of `relaxation`."""
    costs = np.where(masks != relaxation.break_solution.selected, relaxation.costs, 0).sum(axis=1)
    return values - relaxation.break_solution.value <= relaxation.max_gain - costs


def verify_solution(instance, solution):
    assert instance.weights @ solution.selected <= instance.capacity
    assert instance.values @ solution.selected == solution.value
    return solution.value
