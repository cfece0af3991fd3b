"""Cheap estimates of an edit distance or a path count. `shortcuts` fits an offset to each."""

import difflib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from math import comb, isqrt
from typing import Any

from benchmarks.difficulty.dp.heuristic_set import NamedHeuristics
from benchmarks.difficulty.dp.lcs_heuristics import (
    count_shared_letters,
    get_band_columns,
    match_equal_indices,
)
from engine.dp.shared.wavefront import Aligner, SearchLimits, encode_string


def compute_hamming_distance(a: str, b: str) -> int:
    return max(len(a), len(b)) - len(match_equal_indices(a, b))


def count_common_prefix(a: str, b: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, a, b))))


def align_greedily(evaluate: Callable[[str, str], int], p: Any) -> int:
    """Count edits, choosing at each mismatch the one whose suffixes maximize `evaluate`."""
    a, b, edits = p.a, p.b, 0
    while a and b:
        same = a[0] == b[0]
        options = [(a[1:], b[1:])] + ([] if same else [(a[1:], b), (a, b[1:])])
        a, b = max(options, key=lambda rest: evaluate(*rest))
        edits += not same
    return edits + len(a) + len(b)


def count_edits_between_blocks(p: Any) -> int:
    opcodes = difflib.SequenceMatcher(None, p.a, p.b, autojunk=False).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in opcodes if tag != "equal")


def compute_banded_distance(width: int, p: Any) -> int:
    infinity = len(p.a + p.b)
    row = {j: j for j in range(width + 1)}
    for i, letter in enumerate(p.a, 1):
        previous, row = row, {0: i}
        for j in get_band_columns(p.a, p.b, width, i):
            replaced = previous.get(j - 1, infinity) + (letter != p.b[j - 1])
            row[j] = min(previous.get(j, infinity) + 1, row.get(j - 1, infinity) + 1, replaced)
    return row[len(p.b)]


def run_wavefront_beam(extra_lag: int, p: Any) -> int:
    """Return the better of the two directions, with a lag of sqrt(length) / 3 + `extra_lag`."""
    aligner = Aligner(encode_string(p.a), encode_string(p.b), allow_substitution=True)
    lag = isqrt(len(p.a)) // 3 + extra_lag
    return min(aligner.compute_cost(SearchLimits(lag=lag, backwards=b)) for b in (False, True))


def align_around_longest_block(p: Any) -> int:
    """Run the narrowest beam on each side of the longest common substring."""
    i, j, _ = difflib.SequenceMatcher(None, p.a, p.b, autojunk=False).find_longest_match()
    limits = SearchLimits(lag=isqrt(len(p.a)) // 3)
    return sum(
        Aligner(encode_string(a), encode_string(b), allow_substitution=True).compute_cost(limits)
        for a, b in ((p.a[:i][::-1], p.b[:j][::-1]), (p.a[i:], p.b[j:]))
    )


ALIGNMENT_ESTIMATES: NamedHeuristics = {
    "edits between the longest blocks": count_edits_between_blocks,
    **{
        f"best match of the next {n}": partial(
            align_greedily, lambda a, b, n=n: -compute_hamming_distance(a[:n], b[:n])
        )
        for n in (2, 3, 4, 6, 8, 99)
    },
    "a band of 2": partial(compute_banded_distance, 2),
}
"""Each is the cost of a real alignment, and so an upper bound."""
SEARCH_ESTIMATES: NamedHeuristics = {
    **{f"a beam, {n} wider": partial(run_wavefront_beam, n) for n in range(4)},
    "a band of a twentieth": lambda p: compute_banded_distance(len(p.a) // 20 + 2, p),
    "a beam from the longest block": align_around_longest_block,
}
EDIT_ESTIMATES: NamedHeuristics = {
    "a constant": lambda p: 0,
    "length": lambda p: max(len(p.a), len(p.b)),
    "Hamming distance": lambda p: compute_hamming_distance(p.a, p.b),
    "longest run next": partial(align_greedily, count_common_prefix),
    "length difference": lambda p: abs(len(p.a) - len(p.b)),
    "Hamming distance from the end": lambda p: compute_hamming_distance(p.a[::-1], p.b[::-1]),
    "unshared letters": lambda p: max(len(p.a), len(p.b)) - count_shared_letters(p.a, p.b),
    **ALIGNMENT_ESTIMATES,
}


def count_open_paths(height: int, width: int) -> int:
    return comb(height + width - 2, height - 1)


def count_blocked_paths(p: Any) -> Iterator[int]:
    """Yield, for each blocked cell, the number of open-grid paths through it."""
    height, width = len(p.grid), len(p.grid[0])
    for i, row in enumerate(p.grid):
        for j in (j for j, cell in enumerate(row) if cell == "#"):
            yield count_open_paths(i + 1, j + 1) * count_open_paths(height - i, width - j)


def _count_unblocked(p: Any) -> int:
    return count_open_paths(len(p.grid), len(p.grid[0]))


def _count_blocks(p: Any) -> int:
    return "".join(p.grid).count("#")


PATH_ESTIMATES: NamedHeuristics = {
    "a constant": lambda p: 0,
    "the open grid's count": _count_unblocked,
    "minus each block's paths": lambda p: _count_unblocked(p) - sum(count_blocked_paths(p)),
    "the open count over the blocks": lambda p: _count_unblocked(p) // _count_blocks(p),
    "30% fewer for each block": lambda p: round(_count_unblocked(p) * 0.7 ** _count_blocks(p)),
}
