"""Hirschberg's algorithm: finds where to split a large LCS problem, in linear memory."""

import numpy as np
from numpy.typing import NDArray

from engine.kernels import kernel

Codes = NDArray[np.int64]

WORD_BITS = 62  # columns per machine word, which leaves a carry bit in an int64


def find_split_index(a: str, middle: int, b: str) -> int:
    """Return the index in `b` at which an optimal alignment crosses index `middle` of `a`."""
    code_points = np.frombuffer((a + b).encode("utf-32-le"), np.uint32)
    alphabet, codes = np.unique(code_points, return_inverse=True)
    prefix, suffix, b_codes = np.split(codes, [middle, len(a)])
    forward = _compute_last_row(prefix, b_codes, len(alphabet))
    backward = _compute_last_row(suffix[::-1].copy(), b_codes[::-1].copy(), len(alphabet))
    return int((forward + backward[::-1]).argmax())


@kernel
def _compute_last_row(a: Codes, b: Codes, alphabet_size: int) -> Codes:
    """Return the LCS length of `a` and each prefix of `b`, by the bit-parallel recurrence.

    A set bit of `unchanged` is a column at which the table's row does not increase.
    """
    row = np.zeros(len(b) + 1, np.int64)
    match_masks = np.zeros(alphabet_size, np.int64)
    carries = np.zeros(len(a), np.int64)
    word_mask = (1 << WORD_BITS) - 1
    for start in range(0, len(b), WORD_BITS):
        width = min(WORD_BITS, len(b) - start)
        for bit in range(width):
            match_masks[b[start + bit]] |= 1 << bit
        unchanged = word_mask
        for i in range(len(a)):
            matched = unchanged & match_masks[a[i]]
            total = unchanged + carries[i] + matched
            carries[i] = total >> WORD_BITS
            unchanged = (total & word_mask) | (unchanged - matched)
        for bit in range(width):
            match_masks[b[start + bit]] = 0
            row[start + bit + 1] = row[start + bit] + 1 - (unchanged >> bit & 1)
    return row
