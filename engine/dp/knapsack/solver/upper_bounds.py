"""Upper bounds that tighten the LP relaxation with integrality: bonus, Gomory and cardinality."""

from collections.abc import Callable
from math import gcd
from typing import NamedTuple

import numpy as np

from engine.dp.knapsack.solver.lp_relaxation import (
    RELATIVE_TOLERANCE,
    ArrayInstance,
    Ints,
    Relaxation,
    Selection,
    solve_relaxation,
)

MAX_BONUS_UNITS = 8
MAX_MULTIPLIER_ITERATIONS = 25
GAP_TOLERANCE = 1e-4
"""The multiplier search stops once it can reduce the gap by at most this fraction."""
TIE_BREAK_MARGIN = 0.05
"""A tightened bound is weakened by this much, so that the LP costs break its many ties."""


def compute_gcd(numbers: Ints) -> int:
    """Return the GCD of `numbers`, or 1 if all are 0. Exits early, unlike `np.gcd.reduce`."""
    divisor = gcd(*numbers[:16].tolist())
    while divisor != 1:
        remainders = numbers - numbers // divisor * divisor if divisor else numbers
        if not remainders.any():
            break
        divisor = gcd(divisor, int(remainders[(remainders != 0).argmax()]))
    return divisor or 1


def compute_bonus_bound(
    instance: ArrayInstance, solve: Callable[[ArrayInstance], Selection]
) -> int | None:
    """Return the capacity plus the maximum total bonus, where a bonus is value minus weight.

    Maximizing the bonus is a knapsack with small values, which is passed to `solve`. The result is
    None unless every bonus is 0 to `MAX_BONUS_UNITS` times a common unit.
    """
    bonuses = instance.values - instance.weights
    unit = compute_gcd(bonuses)
    if not 0 < bonuses.max() <= MAX_BONUS_UNITS * unit or bonuses.min() < 0:
        return None
    return instance.capacity + unit * solve(instance._replace(values=bonuses // unit)).value


def compute_divisibility_bound(instance: ArrayInstance, lp: Relaxation) -> Relaxation:
    """Return `lp` tightened by a Gomory mixed-integer cut.

    Flips of zero cost change the weight only by multiples of their GCD. The remainder of the
    residual capacity stays empty or is filled by other flips. The cut gives each flip a
    coefficient, such that the coefficients of any solution sum to at least 1. The cheapest way to
    satisfy it is subtracted from the bound, and each flip's part of that from its cost.
    """
    weights = instance.weights
    divisor = compute_gcd(weights[lp.costs <= RELATIVE_TOLERANCE * lp.multiplier * weights])
    remainder = lp.residual % divisor
    if not remainder:
        return lp
    residues = np.where(lp.break_solution.selected, -weights, weights) % divisor
    coefficients = np.minimum(residues / remainder, (divisor - residues) / (divisor - remainder))
    (support,) = coefficients.nonzero()
    rates = lp.costs[support] / coefficients[support]
    order = rates.argsort()
    index = coefficients[support[order]].cumsum().searchsorted(1.0)
    rate = min(lp.multiplier * remainder, rates[order[index]] if index < len(order) else np.inf)
    rate -= TIE_BREAK_MARGIN + RELATIVE_TOLERANCE * rate
    if rate <= 0:
        return lp
    costs = lp.costs - rate * coefficients
    max_gain = lp.max_gain - rate - float(costs[costs < 0].sum())
    return lp._replace(costs=np.maximum(costs, 0), max_gain=max_gain)


def compute_cardinality_bounds(
    instance: ArrayInstance, lp: Relaxation, incumbent_value: int
) -> list[Relaxation]:
    """Return relaxations such that one of them bounds each solution above `incumbent_value`.

    The LP optimum has k items and a fraction. A solution has at most k or at least k + 1, and each
    case is dualized. This is the Lagrangian form of the surrogate relaxation of Martello, Pisinger
    and Toth. It is tight where values are nearly affine in the weights, with a nonzero intercept.
    """
    size, count, cases = len(instance.weights), int(lp.fractional_count), []
    if np.sort(instance.values)[max(0, size - count) :].sum() > incumbent_value:
        cases.append(_optimize_multiplier(instance, lp, count, 1, incumbent_value))
    if count < size and np.sort(instance.weights)[: count + 1].sum() <= instance.capacity:
        cases.append(_optimize_multiplier(instance, lp, count + 1, -1, incumbent_value))
    return cases


class _Tangent(NamedTuple):
    multiplier: float
    gap: float
    slope: float


def _optimize_multiplier(
    instance: ArrayInstance, lp: Relaxation, count_bound: int, sign: int, incumbent_value: int
) -> Relaxation:
    """Minimize the bound for `count_bound` by Kelley's cutting-plane method.

    The bound is convex in the multiplier.
    """

    def compute_tangent(multiplier: float, relaxation: Relaxation) -> _Tangent:
        slope = sign * (count_bound - relaxation.fractional_count)
        return _Tangent(multiplier, relaxation.compute_gap(incumbent_value), slope)

    best = low = initial = compute_tangent(0.0, lp)
    if initial.slope >= 0:
        return lp
    high, multiplier = None, float(instance.values.max()) / 16
    for _ in range(MAX_MULTIPLIER_ITERATIONS):
        relaxation = solve_relaxation(instance, sign * multiplier, count_bound)
        current = compute_tangent(multiplier, relaxation)
        if current.gap < 0:
            return relaxation
        best = min(best, current, key=lambda tangent: tangent.gap)
        low, high = (current, high) if current.slope < 0 else (low, current)
        if high is None:
            multiplier *= 4
            continue
        offset = high.gap - low.gap - high.slope * (high.multiplier - low.multiplier)
        multiplier = low.multiplier + offset / (low.slope - high.slope)
        min_gap = low.gap + low.slope * (multiplier - low.multiplier)
        has_converged = best.gap - min_gap <= TIE_BREAK_MARGIN + GAP_TOLERANCE * min_gap
        if has_converged or not low.multiplier < multiplier < high.multiplier:
            break
    reduction = initial.gap - best.gap
    margin = TIE_BREAK_MARGIN + RELATIVE_TOLERANCE * lp.break_solution.value
    if reduction <= margin:
        return lp
    multiplier = best.multiplier * (1 - margin / reduction)
    return solve_relaxation(instance, sign * multiplier, count_bound)
