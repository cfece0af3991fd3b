"""Statistics of optima that would tell a solver what to search for, if they had a typical value."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from engine.dp.knapsack.instance import Knapsack
from engine.dp.knapsack.states import pair_fronts


def compute_unused_capacity(p: Knapsack) -> int:
    return p.capacity - sum(p.weights[item - 1] for item in p.optimum.witness)


def compute_runner_up_gap(p: Knapsack) -> int:
    """Return the optimum minus the best value of any other solution, which flips some item."""
    weights, values, alternatives = np.array(p.weights), np.array(p.values), []
    for index in range(len(weights)):
        is_forced = index + 1 not in p.optimum.witness
        if (capacity := p.capacity - is_forced * weights[index]) >= 0:
            pairing = pair_fronts(np.delete(weights, index), np.delete(values, index), capacity)
            alternatives.append(pairing.totals.max() + is_forced * values[index])
    return int(p.optimum.value - max(alternatives))


STATISTICS: dict[str, dict[str, Callable[[Any], int]]] = {
    "knapsack": {
        "unused capacity": compute_unused_capacity,
        "runner-up gap": compute_runner_up_gap,
    },
    "coin_change": {"coin count": lambda p: p.optimum.value},
    "edit_distance": {"distance": lambda p: p.optimum.value},
}


def measure_mode_percents(instances: Sequence[Any]) -> dict[str, float]:
    """Return, for each statistic, the percentage of `instances` that have its most common value."""
    return {
        f"modal {name}": 100 * max(Counter(map(compute, instances)).values()) / len(instances)
        for name, compute in STATISTICS.get(instances[0].type, {}).items()
    }
