"""LCS heuristics: greedy matching, beam search and banded dynamic programming."""

import difflib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from math import isqrt
from typing import Any

from benchmarks.difficulty.dp.heuristic_set import HeuristicSet, NamedHeuristics


def match_greedily(a: str, b: str, window: int = 999) -> str:
    subsequence, start = "", 0
    for letter in a:
        if (index := b.find(letter, start, start + window)) >= 0:
            subsequence, start = subsequence + letter, index + 1
    return subsequence


def list_next_matches(a: str, b: str) -> list[tuple[str, str, str]]:
    """Return each shared letter, with the suffixes after its first occurrences."""
    return [(x, a.partition(x)[2], b.partition(x)[2]) for x in sorted(set(a) & set(b))]


def match_by_lookahead(evaluate: Callable[[str, str], float], a: str, b: str) -> str:
    """Take the match whose suffixes maximize `evaluate`, with ties to the nearest."""
    subsequence = ""
    while options := list_next_matches(a, b):
        letter, a, b = max(options, key=lambda o: (evaluate(o[1], o[2]), len(o[1] + o[2])))
        subsequence += letter
    return subsequence


def run_beam_search(width: int, a: str, b: str) -> str:
    """Keep the `width` subsequences of each length with the longest suffixes."""
    beam = {(a, b): ""}
    while successors := {
        (x, y): subsequence + letter
        for suffixes, subsequence in beam.items()
        for letter, x, y in list_next_matches(*suffixes)
    }:
        beam = {}
        for x, y in sorted(successors, key=lambda suffixes: -len(suffixes[0]) * len(suffixes[1])):
            if len(beam) < width and all(len(x) > len(u) or len(y) > len(v) for u, v in beam):
                beam[x, y] = successors[x, y]
    return next(iter(beam.values()))


def get_band_columns(a: str, b: str, width: int, i: int) -> range:
    """Return the columns of row `i` within `width` of the line between the table's corners."""
    middle = i * len(b) // len(a)
    return range(max(1, middle - width), min(len(b), middle + width) + 1)


def run_banded_dp(width: int, a: str, b: str) -> str:
    row = [""] * (len(b) + 1)
    for i, letter in enumerate(a, 1):
        previous = row.copy()
        for j in get_band_columns(a, b, width, i):
            matched = previous[j - 1] + letter * (letter == b[j - 1])
            row[j] = max(previous[j], row[j - 1], matched, key=len)
    return max(row, key=len)


def count_shared_letters(a: str, b: str) -> int:
    return (Counter(a) & Counter(b)).total()


def match_longest_blocks(a: str, b: str) -> str:
    blocks = difflib.SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    return "".join(a[start : start + size] for start, _, size in blocks)


def match_equal_indices(a: str, b: str) -> str:
    return "".join(x for x, y in zip(a, b, strict=False) if x == y)


def extend_subsequence(p: Any, subsequence: str) -> str:
    """Insert one letter into `subsequence`, or replace one with two, if possible."""
    for index, removed_count in product(range(len(subsequence) + 1), (0, 1)):
        head, tail, gaps = subsequence[:index], subsequence[index + removed_count :], []
        for text in (p.a, p.b):
            for letter in head:
                text = text.partition(letter)[2]
            for letter in reversed(tail):
                text = text.rpartition(letter)[0]
            gaps.append(text)
        for first, *rest in list_next_matches(*gaps):
            if len(longer := head + first + match_greedily(*rest)[:removed_count] + tail) > len(
                subsequence
            ):
                return longer
    return subsequence


GREEDY_PASSES = [
    ("greedy over string 1", match_greedily),
    ("greedy over string 2", lambda a, b: match_greedily(b, a)),
    ("nearest match", partial(match_by_lookahead, lambda a, b: 0)),
    ("longest block first", match_longest_blocks),
    ("letters at equal indices", match_equal_indices),
    ("greedy over string 1, at most 4 ahead", partial(match_greedily, window=4)),
    ("greedy over string 2, at most 3 ahead", lambda a, b: match_greedily(b, a, 3)),
    ("nearest match after 3 letters", lambda a, b: match_by_lookahead(lambda *_: 0, a[3:], b)),
    ("nearest match after 6 letters", lambda a, b: match_by_lookahead(lambda *_: 0, a[6:], b)),
    ("largest product left", partial(match_by_lookahead, lambda a, b: len(a) * len(b))),
    (
        "one letter alone",
        lambda a, b: max((x * min(a.count(x), b.count(x)) for x in a), key=len),
    ),
]
SEARCHES = [
    ("most shared letters left", partial(match_by_lookahead, count_shared_letters)),
    (
        "best scan of what is left",
        partial(match_by_lookahead, lambda a, b: len(match_greedily(a, b))),
    ),
    (
        "best of the passes",
        lambda a, b: max((heuristic(a, b) for _, heuristic in GREEDY_PASSES), key=len),
    ),
    (
        "a beam of a quarter of the root",
        lambda a, b: run_beam_search(max(2, isqrt(len(a)) // 4), a, b),
    ),
    ("a band of 3", partial(run_banded_dp, 3)),
    ("a band of a fifteenth", lambda a, b: run_banded_dp(len(a) // 15 + 1, a, b)),
]


def _run_in_both_directions(heuristics: Sequence[tuple[str, Callable]]) -> NamedHeuristics:
    forward = {name: lambda p, run=run: run(p.a, p.b) for name, run in heuristics}
    return forward | {
        f"{name}, backwards": lambda p, run=run: run(p.a[::-1], p.b[::-1])[::-1]
        for name, run in heuristics
    }


HEURISTICS = HeuristicSet(
    _run_in_both_directions(GREEDY_PASSES), extend_subsequence, _run_in_both_directions(SEARCHES)
)
