"""Hill climbing over a pair of strings, for the LCS and edit distance generators."""

from array import array
from collections.abc import Callable, Sequence
from random import Random
from string import ascii_uppercase

import numpy as np

from engine.dp.shared.spec import SplitPredicate
from engine.dp.shared.wavefront import Aligner

ALPHABET = ascii_uppercase[:-3]  # X, Y and Z are reserved for the prompt's example
SEGMENT_COUNT = 32
"""A step resamples 1 / `SEGMENT_COUNT` of a string, so mixing time is independent of length."""


class StringPair:
    """Two mutable strings of 0-based symbols. `codes` and `aligner` share their buffers."""

    def __init__(
        self, rng: Random, lengths: Sequence[int], alphabet_size: int, allow_substitution: bool
    ) -> None:
        self._rng, self._alphabet_size = rng, alphabet_size
        self.a, self.b = map(self._sample_symbols, lengths)
        self.codes = np.frombuffer(self.a, np.uint32), np.frombuffer(self.b, np.uint32)
        self.aligner = Aligner(*self.codes, allow_substitution)

    def _sample_symbols(self, length: int) -> "array[int]":
        return array("I", [self._rng.getrandbits(16) % self._alphabet_size for _ in range(length)])

    def minimize_cost(self, compute_cost: Callable[[float], int], max_steps: int) -> int:
        """Resample segments, and keep each change that does not increase the cost.

        Args:
            compute_cost: Returns the cost of the current strings. It receives the minimum cost so
                far, and may return early once it exceeds that.
            max_steps: The step limit. The search also stops at cost 0.

        Returns:
            The final cost.
        """
        min_cost, length = compute_cost(float("inf")), len(self.a) // SEGMENT_COUNT + 1
        for step in range(max_steps):
            if min_cost == 0:
                break
            text = self.a if step % 2 else self.b
            start = self._rng.randrange(len(text) - length + 1)
            segment = slice(start, start + length)
            previous, text[segment] = text[segment], self._sample_symbols(length)
            if text[segment] != previous and (cost := compute_cost(min_cost)) <= min_cost:
                min_cost = cost
            else:
                text[segment] = previous
        return min_cost

    def render_strings(self, is_in_split: SplitPredicate) -> tuple[str, str]:
        """Return the strings under a random symbol-to-letter map that `is_in_split` accepts."""
        while True:
            get_letter = self._rng.sample(ALPHABET, self._alphabet_size).__getitem__
            texts = "".join(map(get_letter, self.a)), "".join(map(get_letter, self.b))
            if is_in_split(texts):
                return texts
