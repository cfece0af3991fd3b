"""Wavefront alignment (Ukkonen's furthest-reaching diagonals), exact or with a band or a beam.

A *diagonal* is the set of cells whose index in `b` minus their index in `a` is constant. A
*wavefront* holds the furthest index in `a` that each diagonal reaches at one cost. An insertion or
a deletion costs 1. A substitution costs 1 for edit distance, and is not allowed for LCS.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.kernels import in_place_kernel, inner_kernel

Codes = NDArray[np.uint32]

UNLIMITED = 1 << 20
UNREACHED = -2
MAX_CHUNK_LENGTH = 1_000


class SearchLimits(NamedTuple):
    band: int = UNLIMITED
    """The number of diagonals allowed outside those between the two corners. At least 1."""
    lag: int = UNLIMITED
    """A state is pruned once it has consumed `lag` fewer characters than its wavefront's best."""
    backwards: bool = False


class Aligner:
    """Aligns two code arrays, which the caller may modify in place between calls."""

    def __init__(self, a: Codes, b: Codes, allow_substitution: bool) -> None:
        self._a, self._b, self._allow_substitution = a, b, allow_substitution
        size = len(a) + len(b)
        self._wavefronts = np.empty((size + 2, size + 5), np.int32)

    def compute_cost(self, limits: SearchLimits) -> int:
        """Return the cost of the best alignment that a search within `limits` finds."""
        return self._run_search(limits)[0]

    def count_states(self, limits: SearchLimits) -> int:
        """Return the number of undominated states that a search within `limits` visits."""
        return self._run_search(limits)[1]

    def find_common_subsequence(self, limits: SearchLimits) -> str:
        """Return the characters that a search within `limits` matches. Requires no substitution."""
        a = self._a[::-1] if limits.backwards else self._a
        column, end, runs = len(self._b) + 2, len(a), []
        for previous in self._wavefronts[self.compute_cost(limits) :: -1]:
            # The start of the run of matches, after a deletion from `a` or from `b`.
            starts = {column + 1: previous[column + 1] + 1, column - 1: previous[column - 1]}
            start, column = max((index, source) for source, index in starts.items() if index <= end)
            runs.append(a[start:end])
            end = previous[column]
        subsequence = "".join(map(chr, np.concatenate(runs[::-1])))
        return subsequence[::-1] if limits.backwards else subsequence

    def _run_search(self, limits: SearchLimits) -> tuple[int, int]:
        band, lag, backwards = limits
        return _expand_wavefronts(
            self._a, self._b, self._allow_substitution, band, lag, backwards, self._wavefronts
        )


def encode_string(text: str) -> Codes:
    """Return the code points of `text` as a writable array."""
    return np.frombuffer(bytearray(text.encode("utf-32-le")), np.uint32)


def split_into_chunks(a: str, b: str) -> Iterator[tuple[str, str]]:
    """Yield proportional chunks of `a` and `b`, so that a heuristic on them takes linear time."""
    count = max(len(a), len(b)) // MAX_CHUNK_LENGTH + 1
    for n in range(count):
        yield (
            a[len(a) * n // count : len(a) * (n + 1) // count],
            b[len(b) * n // count : len(b) * (n + 1) // count],
        )


@in_place_kernel
def _expand_wavefronts(
    a: Codes,
    b: Codes,
    allow_substitution: bool,
    band: int,
    lag: int,
    backwards: bool,
    wavefronts: NDArray[np.int32],
) -> tuple[int, int]:
    """Return the cost found and the state count. Row c + 1 of `wavefronts` is for cost c."""
    main, goal = len(a) + 2, len(b) + 2  # the columns of the two corners' diagonals
    min_column = max(2, min(main, goal) - band)
    max_column = min(len(a) + len(b) + 2, max(main, goal) + band)
    first_a, first_b, step = (len(a) - 1, len(b) - 1, -1) if backwards else (0, 0, 1)
    wavefronts[0, main - 1], wavefronts[0, main], wavefronts[0, main + 1] = 0, UNREACHED, UNREACHED
    low = high = main
    cost = state_count = 0
    while True:
        old, new, max_progress = wavefronts[cost], wavefronts[cost + 1], -UNLIMITED
        for column in range(low, high + 1):
            shift = column - main
            end = min(len(a), len(b) - shift)
            substituted = old[column] + 1 if allow_substitution else UNREACHED
            i = min(end, max(old[column - 1], old[column + 1] + 1, substituted))
            if i >= 0:
                while i < end and a[first_a + step * i] == b[first_b + step * (i + shift)]:
                    i += 1
                state_count += i > old[column]
                max_progress = max(max_progress, _compute_progress(i, shift, column - goal))
            new[column] = i
        if low <= goal <= high and new[goal] == len(a):
            return cost, state_count
        first_kept, last_kept, min_progress = high, low, max_progress - 2 * lag
        for column in range(low - 2, high + 3):
            progress = _compute_progress(new[column], column - main, column - goal)
            if low <= column <= high and new[column] >= 0 and progress >= min_progress:
                first_kept, last_kept = min(first_kept, column), column
            else:
                new[column] = UNREACHED
        low, high = max(first_kept - 1, min_column), min(last_kept + 1, max_column)
        cost += 1


@inner_kernel
def _compute_progress(i: int, shift: int, imbalance: int) -> int:
    """Return twice the characters consumed, minus the length difference of the suffixes."""
    return 2 * (2 * i + shift) - abs(imbalance)
