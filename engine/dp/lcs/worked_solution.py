"""The worked solution of LCS, by the threshold recurrence of Hunt and Szymanski."""

from collections.abc import Iterator

from engine.dp.answer import Answer
from engine.dp.lcs.instance import LCS
from engine.dp.shared.formatting import join_with_spaces
from engine.dp.shared.spec import SolutionMethod, Steps, WorkedSolutionSpec
from engine.dp.shared.strings import format_character, quote_string


def generate_threshold_rows(a: str, b: str) -> Iterator[list[int]]:
    """Yield the threshold row for each prefix of `a`, starting with the empty one.

    Entry k of a row is the shortest prefix of `b` with a common subsequence of length k.
    """
    ends = [0]
    yield ends
    for letter in a:
        extended = [b.find(letter, end) + 1 for end in ends]
        merged = [
            new if 0 < new < old else old for new, old in zip(extended, ends[1:], strict=False)
        ]
        ends = [0, *merged, extended[-1]] if extended[-1] else [0, *merged]
        yield ends


def _generate_steps(instance: LCS) -> Steps:
    a, b = instance.a, instance.b
    yield "The positions of each letter in string 2:"
    for letter in sorted(set(a) & set(b)):
        positions = (position for position, other in enumerate(b, 1) if other == letter)
        yield f"{format_character(letter)}: {join_with_spaces(positions)}"
    yield "E[1], E[2], ... after each letter of string 1:"
    rows: list[list[int]] = []
    for i, ends in enumerate(generate_threshold_rows(a, b)):
        if i:
            row = "no change" if ends == rows[-1] else join_with_spaces(ends[1:])
            yield f"i={i} {format_character(a[i - 1])}: {row}"
        rows.append(ends)

    length, subsequence = len(rows[-1]) - 1, ""
    yield f"The last row has length {length}. Walking back:"
    for i in range(len(a), 0, -1):
        if length and rows[i][length : length + 1] != rows[i - 1][length : length + 1]:
            yield f"E[{length}] = {rows[i][length]} came with i={i}: {format_character(a[i - 1])}."
            length, subsequence = length - 1, a[i - 1] + subsequence
    return Answer(len(subsequence), subsequence)


def _format_hint(instance: LCS) -> str | None:
    subsequence = instance.optimum.witness
    return (
        f"One longest subsequence starts with {quote_string(subsequence[0])}."
        if subsequence
        else None
    )


_TABLE = SolutionMethod(
    "Take the letters of string 1 in order. Let E[k] be the earliest position in string 2 at which "
    "a common subsequence of length k can end, with E[0] = 0. For each letter, the new E[k] is "
    "that letter's first position after the old E[k-1], if the old E[k] is later or missing.",
    _generate_steps,
)
WORKED_SOLUTION = WorkedSolutionSpec(
    lambda _instance: _TABLE,
    _format_hint,
    max_level=16,
    max_difficulty=75,
)
