"""The expected rewards of the built-in players, computed without sampling episodes.

The `shortcut` player averages k samples at each of two corners. With noise sums s and t at the two
corners, its estimate of x is off by (s + t) / 2k and its estimate of y by (s - t) / 2k. Its success
probability therefore follows from the distribution of a sum of k uniform integers.
"""

import math
from functools import lru_cache
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from engine.search.rules import Rules


@lru_cache(maxsize=64)
def choose_batch_size(rules: Rules) -> int:
    """Return the samples per corner that maximize `shortcut`'s reward under `rules`.

    It uses a normal approximation.
    """

    def estimate_reward(batch_size: int) -> float:
        deviations = (math.sqrt(d * (d + 1) / 3 / batch_size) for d in rules.radii)
        probability = fmean(math.erf(0.5 / sigma) ** 2 if sigma else 1 for sigma in deviations)
        return rules.correct_reward * probability - 2 * batch_size

    return max(range(1, rules.max_pings // 2 + 1), key=estimate_reward, default=0)


def compute_heuristic_baseline(rules: Rules) -> float:
    """Return the larger expected reward of the `shortcut` and `random` players under `rules`."""
    return max(compute_shortcut_reward(rules), rules.correct_reward / rules.side**2)


def compute_shortcut_reward(rules: Rules) -> float:
    """Return `shortcut`'s expected reward under `rules`, over the prior of the target and d."""
    batch_size = choose_batch_size(rules)
    if not batch_size:
        return rules.correct_reward / rules.side**2
    probability = fmean(_compute_hit_probability(rules, d, batch_size) for d in rules.radii)
    return rules.correct_reward * probability - 2 * batch_size


def _compute_hit_probability(rules: Rules, d: int, k: int) -> float:
    """Return the probability that rounding and clamping recover both coordinates.

    A coordinate is recovered with probability 1 if its error is under 1/2, `clamped + tie` if it
    is exactly 1/2, and `clamped` otherwise. The larger of the two errors is (|s| + |t|) / 2k.
    """
    clamped = 1 / rules.side  # the coordinate is on the edge that the error points to
    inside, tie = 1 - clamped, rules.target_range / rules.side  # `round` breaks ties to even
    single, double = (_compute_magnitude_pmf(d, count)[: k + 1] for count in (k, 2 * k))
    both_inside = single[:k] @ single[:k].cumsum()[::-1]
    two_ties = 2 * single[0] * single[k]
    one_tie = single @ single[::-1] - two_ties
    marginal = inside * double[:k].sum() + tie * double[k]
    joint = inside**2 * both_inside + inside * tie * one_tie + tie**2 * two_ties
    return float(clamped**2 + 2 * clamped * marginal + joint)


def _compute_magnitude_pmf(d: int, count: int) -> NDArray[np.float64]:
    """Return P(|sum| = i) for the sum of `count` uniform integers in [-d, d], for i >= 0."""
    size = 1 << (2 * count * max(d, 1)).bit_length()
    noise = np.zeros(size)
    noise[np.arange(-d, d + 1)] = 1 / (2 * d + 1)
    pmf = np.fft.irfft(np.fft.rfft(noise).real ** count, size)[: size // 2]
    pmf[1:] *= 2
    return pmf
