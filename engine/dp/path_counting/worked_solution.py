"""The worked solution of path counting: the table of counts, row by row."""

from itertools import islice

from engine.dp.answer import Answer
from engine.dp.path_counting.instance import PathCounting, generate_count_rows
from engine.dp.shared.formatting import join_with_spaces, truncate_text
from engine.dp.shared.spec import SolutionMethod, Steps, WorkedSolutionSpec


def _generate_steps(instance: PathCounting) -> Steps:
    for number, row in enumerate(generate_count_rows(instance.grid), 1):
        yield f"Row {number}: {join_with_spaces(row)}"
    yield f"The bottom-right cell has {row[-1]}."
    return Answer(row[-1])


def _format_hint(instance: PathCounting) -> str | None:
    if not (middle := len(instance.grid) // 2):
        return None
    row = next(islice(generate_count_rows(instance.grid), middle - 1, None))
    return truncate_text(f"Row {middle} of P is {join_with_spaces(row)}.")


_TABLE = SolutionMethod(
    "Let P be the number of paths into a cell. It is 0 for a blocked cell, 1 for an open "
    "start, and otherwise P of the cell above plus P of the cell to the left.",
    _generate_steps,
)
WORKED_SOLUTION = WorkedSolutionSpec(
    lambda _instance: _TABLE,
    _format_hint,
    max_level=17,
    max_difficulty=50,
)
