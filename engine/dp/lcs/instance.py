"""Longest common subsequence of two strings."""

import reprlib
from typing import Literal

from rapidfuzz.distance import LCSseq

from engine.dp.shared.instance import BoundedString, Instance, InvalidWitnessError, Solution

MAX_UNSPLIT_CELLS = 400_000_000
"""rapidfuzz stores one bit per table cell, so larger problems are split recursively."""


class LCS(Instance):
    """A longest common subsequence instance. Its witness is the subsequence."""

    type: Literal["lcs"] = "lcs"
    a: BoundedString
    b: BoundedString

    def evaluate_witness(self, witness: str) -> int:
        for name, text in (("first", self.a), ("second", self.b)):
            letters = iter(text)
            if not all(letter in letters for letter in witness):
                raise InvalidWitnessError(
                    f"{reprlib.repr(witness)} is not a subsequence of the {name} string"
                )
        return len(witness)

    def _compute_optimum(self) -> Solution:
        subsequence = _find_lcs(self.a, self.b)
        return Solution(len(subsequence), subsequence)


def _find_lcs(a: str, b: str) -> str:
    if len(a) * len(b) <= MAX_UNSPLIT_CELLS:
        blocks = LCSseq.editops(a, b).as_matching_blocks()
        return "".join([a[block.a : block.a + block.size] for block in blocks])
    from engine.dp.lcs.hirschberg import find_split_index

    if len(a) < len(b):
        a, b = b, a
    middle = len(a) // 2
    split_index = find_split_index(a, middle, b)
    return _find_lcs(a[:middle], b[:split_index]) + _find_lcs(a[middle:], b[split_index:])
