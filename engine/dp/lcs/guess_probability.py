"""The probability that a randomized nearest-match heuristic finds an optimal subsequence."""

import numpy as np
from numpy.typing import NDArray

from engine.dp.shared.wavefront import Codes
from engine.kernels import in_place_kernel


def compute_guess_probability(a: Codes, b: Codes, alphabet_size: int) -> float:
    """Return the success probability of the heuristic on the 0-based symbols `a` and `b`.

    Each step samples one symbol's next match, with weight 1 / (characters consumed)^2. The result
    is small if there are few optima and many near matches outside them.
    """
    shape = len(a) + 1, len(b) + 1
    next_matches = np.empty((alphabet_size, 2), np.int64)
    return _propagate_probability(a, b, np.zeros(shape, np.int16), np.zeros(shape), next_matches)


@in_place_kernel
def _propagate_probability(
    a: Codes,
    b: Codes,
    suffix_lcs: NDArray[np.int16],
    probability: NDArray[np.float64],
    next_matches: NDArray[np.int64],
) -> float:
    """Fill `suffix_lcs` with each suffix pair's LCS length, then sum over the optimal paths."""
    for i in range(len(a) - 1, -1, -1):
        for j in range(len(b) - 1, -1, -1):
            matched = suffix_lcs[i + 1, j + 1] + (a[i] == b[j])
            suffix_lcs[i, j] = max(matched, suffix_lcs[i + 1, j], suffix_lcs[i, j + 1])
    probability[0, 0], total = 1.0, 0.0
    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            if not probability[i, j]:
                continue
            total += probability[i, j] * (suffix_lcs[i, j] == 0)
            weight_sum = 0.0
            for symbol in range(len(next_matches)):
                x, y = i, j
                while x < len(a) and a[x] != symbol:
                    x += 1
                while y < len(b) and b[y] != symbol:
                    y += 1
                is_match = x < len(a) and y < len(b)
                next_matches[symbol, 0], next_matches[symbol, 1] = (x + 1) * is_match, y + 1
                weight_sum += is_match / (x + y + 2 - i - j) ** 2
            for symbol in range(len(next_matches)):
                x, y = next_matches[symbol, 0], next_matches[symbol, 1]
                if x and suffix_lcs[x, y] == suffix_lcs[i, j] - 1:
                    probability[x, y] += probability[i, j] / (x + y - i - j) ** 2 / weight_sum
    return total
