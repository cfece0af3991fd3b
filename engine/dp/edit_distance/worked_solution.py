"""The worked solution of edit distance: the Wagner-Fischer table, row by row."""

from engine.dp.answer import Answer
from engine.dp.edit_distance.instance import EditDistance
from engine.dp.shared.formatting import join_with_spaces
from engine.dp.shared.spec import SolutionMethod, Steps, WorkedSolutionSpec
from engine.dp.shared.strings import format_character, quote_string


def _generate_steps(instance: EditDistance) -> Steps:
    a, b = instance.a, instance.b
    yield f"Columns j=0 to {len(b)}: {join_with_spaces(['-', *map(format_character, b)])}"
    row = list(range(len(b) + 1))
    yield f"i=0: {join_with_spaces(row)}"
    for i, letter in enumerate(a, 1):
        previous, row = row, [i]
        for j, other in enumerate(b):
            row.append(min(previous[j + 1] + 1, row[j] + 1, previous[j] + (letter != other)))
        yield f"i={i} {format_character(letter)}: {join_with_spaces(row)}"
    yield f"D[{len(a)}][{len(b)}] = {row[-1]}."
    return Answer(row[-1])


def _format_hint(instance: EditDistance) -> str | None:
    if not (edits := instance.optimum.witness):
        return None
    op, position, letter = edits[0]
    templates = {"replace": "put {} in place of", "insert": "insert {} before", "delete": "delete"}
    return (
        f"One best way starts: {templates[op].format(quote_string(letter))} character {position}."
    )


_TABLE = SolutionMethod(
    "Let D[i][j] be the distance between the first i characters of string 1 and the first j "
    "of string 2. D[i][0] = i, D[0][j] = j, and D[i][j] is the least of D[i-1][j] + 1, "
    "D[i][j-1] + 1 and D[i-1][j-1] + (0 if the two last characters match, else 1).",
    _generate_steps,
)
WORKED_SOLUTION = WorkedSolutionSpec(
    lambda _instance: _TABLE,
    _format_hint,
    max_level=15,
    max_difficulty=50,
)
