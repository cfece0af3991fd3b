"""The stages that chain puzzles are composed of.

A stage maps one sequence to another. Its input and output types decide which stages may follow it:

    letters, numbers   arbitrary letters or integers
    bits               0s and 1s
    count              one number, at every position
    brackets, end      only an input type, and only an output type

`{p}` in a description or a program stands for the stage's parameter.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, product
from typing import Any

LETTERS = "abcdef"
BRACKETS = ("()", "[]", "{}", "<>")
SAME_TYPE = "same"  # the output type equals the input type


@dataclass(frozen=True)
class Stage:
    name: str
    input_types: str
    """The accepted sequence types, separated by spaces."""
    output_type: str
    description: str
    oracle: Callable[[Any, list[Any]], list[Any]]
    """Computes the expected output from the parameter and the input elements."""
    body: str
    """The body of the reference function, whose parameter is `seq`."""
    parameters: Sequence[Any] = (None,)
    excluded_predecessors: str = ""
    """Stages that this one would make redundant, or that would make it trivial."""
    uses_attention: bool = True
    """Whether the stage needs a head. A chain requires at least one such stage."""


def _compute_induction(_: None, xs: list[Any]) -> list[Any]:
    successors: dict[Any, Any] = {}
    output = []
    for index, x in enumerate(xs):
        if index:
            successors[xs[index - 1]] = x
        output.append(successors.get(x, x))
    return output


def _count_since_letter(letter: str, xs: list[str]) -> list[int]:
    return list(accumulate(xs, lambda gap, x: 0 if x == letter else gap + 1, initial=0))[1:]


def _compute_histogram(_: None, xs: list[Any]) -> list[int]:
    return list(map(Counter(xs).__getitem__, xs))


def _compute_double_histogram(_: None, xs: list[Any]) -> list[int]:
    counts = Counter(xs)
    count_frequencies = Counter(counts.values())
    return [count_frequencies[counts[x]] for x in xs]


def _sort_by_frequency(_: None, xs: list[Any]) -> list[Any]:
    output = [x for x, _ in Counter(xs).most_common()]
    return output + ["."] * (len(xs) - len(output))


def _classify_prefixes(pairs: str, xs: list[str], nested: bool) -> list[str]:
    pending_closers: list[str] = []
    output, is_invalid = [], False
    for x in xs:
        if pairs.index(x) % 2 == 0:
            pending_closers.append(pairs[pairs.index(x) + 1])
        elif x in (pending_closers[-1:] if nested else pending_closers):
            pending_closers.pop(-1 if nested else pending_closers.index(x))
        else:
            is_invalid = True
        output.append("F" if is_invalid else "P" if pending_closers else "T")
    return output


_REORDERING = "reverse rotate sort"
_TWO_PAIRS = ["".join(two) for two in combinations(BRACKETS, 2)]
_PREFIX_LABELS = (
    'For the prefix that ends at each position, give "T" if it is balanced, "P" if more '
    'characters could still balance it, and "F" if none could.'
)
_ANY_TYPE = "letters numbers"

STAGES = (
    Stage(
        "length", _ANY_TYPE, "count",
        "Put the length of the sequence at every position.",
        lambda _, xs: [len(xs)] * len(xs),
        """# Every position picks every position, and each gives 1.
        return (key(1) == query(1)).value(1)""",
        excluded_predecessors="*",
    ),
    Stage(
        "histogram", _ANY_TYPE, "numbers",
        "Replace each element with the number of times that it appears in the whole sequence.",
        _compute_histogram,
        """# Count the positions that hold the same element.
        return (key(seq) == query(seq)).value(1)""",
        excluded_predecessors="swap rank running_sum",
    ),
    Stage(
        "count", "letters", "count",
        "Put the number of times that {p} appears at every position.",
        lambda p, xs: [xs.count(p)] * len(xs),
        """# Every position counts the same sources.
        return (key(seq) == query({p})).value(1)""",
        LETTERS, f"{_REORDERING} swap",
    ),
    Stage(
        "running_count", "letters", "numbers",
        "At each position, give the number of times that {p} appears up to and including it.",
        lambda p, xs: list(accumulate(int(x == p) for x in xs)),
        """# A prefix sum of where the letter is.
        return (key(indices) <= query(indices)).value(where(seq == {p}, 1, 0))""",
        LETTERS, "swap running_max",
    ),
    Stage(
        "prefix_parity", "letters", "bits",
        "At each position, give 1 if {p} appears an odd number of times up to and including it, "
        "and 0 otherwise.",
        lambda p, xs: [count % 2 for count in accumulate(int(x == p) for x in xs)],
        """# Count the letter in each prefix, and keep the last bit.
        return (key(indices) <= query(indices)).value(where(seq == {p}, 1, 0)) % 2""",
        LETTERS, "swap",
    ),
    Stage(
        "pattern", "letters", "bits",
        "Give 1 at each position where an occurrence of {p} ends, and 0 elsewhere. "
        "Occurrences may overlap.",
        lambda p, xs: [int("".join(xs[: end + 1]).endswith(p)) for end in range(len(xs))],
        """# One head for each letter of the pattern looks that far back.
        found = 1
        for back, letter in enumerate(reversed({p})):
            there = (key(indices) == query(indices - back)).value(seq, ".")
            found = where(there == letter, found, 0)
        return found""",
        ["".join(word) for size in (2, 3) for word in product("abc", repeat=size)],
        "sort swap running_max",
    ),
    Stage(
        "since", "letters", "numbers",
        "At each position, give the number of consecutive elements other than {p} that end there "
        "(0 where the element is {p}).",
        _count_since_letter,
        """# Positions with the same count of the letter form a run that starts with it.
        so_far = key(indices) <= query(indices)
        run = so_far.value(where(seq == {p}, 1, 0))
        return (so_far & (key(run) == query(run))).value(where(seq == {p}, 0, 1))""",
        LETTERS, "swap running_max",
    ),
    Stage(
        "reverse", f"{_ANY_TYPE} bits", SAME_TYPE,
        "Reverse the sequence.",
        lambda _, xs: xs[::-1],
        """# Count the positions, then read from the mirror image of each.
        length = (key(1) == query(1)).value(1)
        return (key(indices) == query(length - 1 - indices)).value(seq)""",
        excluded_predecessors="sort",
    ),
    Stage(
        "rotate", f"{_ANY_TYPE} bits", SAME_TYPE,
        "Rotate the sequence {p} places to the left: the elements that fall off the front come "
        "back at the end, going round as often as needed.",
        lambda p, xs: xs[p % len(xs) :] + xs[: p % len(xs)],
        """# Read from further right, modulo the length.
        length = (key(1) == query(1)).value(1)
        return (key(indices) == query((indices + {p}) % length)).value(seq)""",
        range(2, 10),
    ),
    Stage(
        "sort", _ANY_TYPE, SAME_TYPE,
        "Sort the elements into {p} order.",
        lambda p, xs: sorted(xs, reverse=p == "descending"),
        """# An element's place is the number that go before it, with ties broken by position.
        order = {p}
        ahead = key(seq) < query(seq) if order == "ascending" else key(seq) > query(seq)
        tied = (key(seq) == query(seq)) & (key(indices) < query(indices))
        place = (ahead | tied).value(1)
        return (key(place) == query(indices)).value(seq)""",
        ("ascending", "descending"), f"{_REORDERING} running_count running_sum running_max",
    ),
    Stage(
        "rank", _ANY_TYPE, "numbers",
        "Replace each element with the number of positions that hold a strictly smaller one.",
        lambda _, xs: list(map(sorted(xs).index, xs)),
        """# Count the smaller elements.
        return (key(seq) < query(seq)).value(1)""",
    ),
    Stage(
        "occurrence", _ANY_TYPE, "numbers",
        "Replace each element with the number of times that it has appeared so far, "
        "this time included.",
        lambda _, xs: [xs[: index + 1].count(x) for index, x in enumerate(xs)],
        """# Count the equal elements in each prefix.
        return ((key(seq) == query(seq)) & (key(indices) <= query(indices))).value(1)""",
        excluded_predecessors="swap rank running_sum",
    ),
    Stage(
        "rare", _ANY_TYPE, "count",
        "Count the positions whose element appears at most {p} times in the whole sequence, "
        "and put that count at every position.",
        lambda p, xs: [sum(n for n in Counter(xs).values() if n <= p)] * len(xs),
        """# Count each element, then count the small counts.
        times = (key(seq) == query(seq)).value(1)
        return (key(times) <= query({p})).value(1)""",
        range(2, 7), f"{_REORDERING} swap rank running_sum",
    ),
    Stage(
        "double_histogram", _ANY_TYPE, "numbers",
        "Replace each element with the number of distinct elements, itself included, that appear "
        "exactly as often as it does.",
        _compute_double_histogram,
        """# Count each element, and let its first occurrence stand for it.
        same = key(seq) == query(seq)
        times = same.value(1)
        repeats = (same & (key(indices) < query(indices))).value(1)
        return ((key(times) == query(times)) & (key(repeats) == query(0))).value(1)""",
        excluded_predecessors="swap rank running_sum running_max running_count remainder histogram "
        "pattern prefix_parity",
    ),
    Stage(
        "induction", _ANY_TYPE, SAME_TYPE,
        "Replace each element with the one that came right after its most recent earlier "
        "occurrence. An element with no earlier occurrence stays as it is.",
        _compute_induction,
        """# Number the occurrences of each element, and fetch what follows each position.
        same = key(seq) == query(seq)
        earlier = (same & (key(indices) < query(indices))).value(1)
        following = (key(indices) == query(indices + 1)).value(seq)
        # The most recent occurrence is the one numbered one less.
        recalled = (same & (key(earlier) == query(earlier - 1))).value(following)
        return where(earlier > 0, recalled, seq)""",
        excluded_predecessors="sort running_max running_count running_sum",
    ),
    Stage(
        "most_frequent", _ANY_TYPE, "end",
        "List the distinct elements from the most to the least frequent, with ties in order of "
        'first appearance, and fill the remaining positions with ".".',
        _sort_by_frequency,
        """# Count each element, and let its first occurrence stand for it.
        same, earlier = key(seq) == query(seq), key(indices) < query(indices)
        times = same.value(1)
        first = key((same & earlier).value(1)) == query(0)
        # Its place is the number of first occurrences that beat it.
        beats = (key(times) > query(times)) | ((key(times) == query(times)) & earlier)
        place = (first & beats).value(1)
        return (first & (key(place) == query(indices))).value(seq, ".")""",
    ),
    Stage(
        "running_sum", "numbers bits", "numbers",
        "At each position, give the sum of the elements up to and including it.",
        lambda _, xs: list(accumulate(xs)),
        """# Each position sums its prefix.
        return (key(indices) <= query(indices)).value(seq)""",
    ),
    Stage(
        "running_max", _ANY_TYPE, SAME_TYPE,
        "At each position, give the greatest element up to and including it.",
        lambda _, xs: list(accumulate(xs, max)),
        """# A record beats everything before it. Each position reads the latest record.
        so_far = key(indices) <= query(indices)
        record = (so_far & (key(seq) >= query(seq))).value(1) == 1
        records = so_far.value(where(record, 1, 0))
        return ((key(records) == query(records)) & (key(record) == query(True))).value(seq)""",
        excluded_predecessors="sort running_count running_sum remainder induction",
    ),
    Stage(
        "window_sum", "numbers bits", "numbers",
        "At each position, give the sum of the last {p} elements, itself included, or of as many "
        "as there are.",
        lambda p, xs: [sum(xs[max(0, end - p) : end]) for end in range(1, len(xs) + 1)],
        """# Pick the sources between two bounds.
        window = (key(indices) <= query(indices)) & (key(indices) > query(indices - {p}))
        return window.value(seq)""",
        range(2, 9),
    ),
    Stage(
        "remainder", "numbers count", SAME_TYPE,
        "Replace each number with its remainder when divided by {p}.",
        lambda p, xs: [x % p for x in xs],
        """# No attention is needed.
        return seq % {p}""",
        range(2, 8), "double_histogram", uses_attention=False,
    ),
    Stage(
        "swap", "letters", SAME_TYPE,
        "Exchange the two letters in {p}: each becomes the other.",
        lambda p, xs: [{p[0]: p[1], p[1]: p[0]}.get(x, x) for x in xs],
        """# No attention is needed.
        one, other = {p}
        return where(seq == one, other, where(seq == other, one, seq))""",
        ["".join(two) for two in combinations(LETTERS, 2)], "reverse rotate induction",
        uses_attention=False,
    ),
    Stage(
        "dyck1", "brackets", "end",
        f"The brackets are {{p}}. {_PREFIX_LABELS}",
        lambda p, xs: _classify_prefixes(p, xs, nested=True),
        """# Track the depth. A prefix is lost once the depth has been negative.
        so_far = key(indices) <= query(indices)
        depth = so_far.value(where(seq == {p}[0], 1, -1))
        broken = so_far.value(where(depth < 0, 1, 0))
        return where(broken > 0, "F", where(depth == 0, "T", "P"))""",
        BRACKETS,
    ),
    Stage(
        "shuffle_dyck", "brackets", "end",
        "The brackets are the two pairs in {p}. Each pair must balance by itself, and the two "
        f"may interleave freely. {_PREFIX_LABELS}",
        lambda p, xs: _classify_prefixes(p, xs, nested=False),
        """# Track one depth for each pair. A prefix is lost once either has been negative.
        so_far = key(indices) <= query(indices)
        a, b, c, d = {p}
        one = so_far.value(where(seq == a, 1, where(seq == b, -1, 0)))
        two = so_far.value(where(seq == c, 1, where(seq == d, -1, 0)))
        broken = so_far.value(where((one < 0) | (two < 0), 1, 0))
        return where(broken > 0, "F", where(one + two == 0, "T", "P"))""",
        _TWO_PAIRS,
    ),
    Stage(
        "dyck2", "brackets", "end",
        "The brackets are the two pairs in {p}, and they must nest: each closing bracket has to "
        f"match the nearest one that is still open. {_PREFIX_LABELS}",
        lambda p, xs: _classify_prefixes(p, xs, nested=True),
        """# A bracket and its partner lie on the same level.
        so_far = key(indices) <= query(indices)
        a, b, c, d = {p}
        opens = seq.has([a, c])
        depth = so_far.value(where(opens, 1, -1))
        level = where(opens, depth, depth + 1)
        # Along one level, the partner of a closing bracket is the bracket just before it.
        same_level = key(level) == query(level)
        turn = (same_level & so_far).value(1)
        partner = (same_level & (key(turn) == query(turn - 1))).value(seq, ".")
        matched = opens | (partner == where(seq == b, a, c))
        broken = so_far.value(where(matched & (depth >= 0), 0, 1))
        return where(broken > 0, "F", where(depth == 0, "T", "P"))""",
        _TWO_PAIRS,
    ),
)  # fmt: skip
