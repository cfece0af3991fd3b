"""The scaling of costs for backward induction, which the policy and the upper bound share.

A *state* is the set of (cell, d) pairs that are consistent with the readings. With the sample count
n, it determines the posterior. Its *cost-to-go* is the expected cost of further samples, plus
`correct_reward` for a miss. Costs are unnormalized, with weight (2d+1)^-n per pair, so the cost
after a ping is a sum over its readings. A state has one vector of costs, indexed by n. To avoid
underflow, it is multiplied by (2 * min_d + 1)^n, where `min_d` is the state's smallest d.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from engine.search.rules import Rules

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]


class Scales(NamedTuple):
    """Factors that convert a quantity to a state's scale. Both are indexed [min_d, other_d, n]."""

    current: Floats
    """The weight of a pair whose d is `other_d`."""
    successor: Floats
    """The weight of the cost-to-go, one sample later, of a state whose smallest d is `other_d`."""


def compute_scales(rules: Rules, planning_horizon: int, dtype: DTypeLike = np.float32) -> Scales:
    d_max = rules.d_max
    widths = 2.0 * np.arange(d_max + 1) + 1
    current = np.zeros((d_max + 1, d_max + 1, planning_horizon + 1), dtype)
    successor = np.zeros((d_max + 1, d_max + 1, planning_horizon), dtype)
    for min_d in rules.radii:
        width = widths[min_d]
        weights = (width / widths[min_d:, None]) ** np.arange(planning_horizon + 1)
        weights[weights < 1e-15] = 0  # negligible, and products of subnormal numbers are slow
        current[min_d, min_d:], successor[min_d, min_d:] = weights, weights[:, 1:] / width
    return Scales(current, successor)
