"""The `ProblemSpec` of path counting."""

import re

from engine.dp.path_counting.instance import BLOCKED, OPEN, PathCounting
from engine.dp.path_counting.worked_solution import WORKED_SOLUTION
from engine.dp.shared.formatting import truncate_text
from engine.dp.shared.instance import Solution
from engine.dp.shared.numbers import extract_ints
from engine.dp.shared.spec import (
    InstanceGenerator,
    ProblemSpec,
    PromptSpec,
    ReplySpec,
    WitnessCodec,
)
from engine.game import Problem
from engine.views import Text, View

MAX_DENSE_FORMAT_CELLS = 1_000
SPARSE_FORMAT_NOTE = (
    'Every cell is "." except the "#" cells, whose columns are listed by row, counting from 1. '
    "A row that is not listed has none:"
)


def _format_data(instance: PathCounting) -> str:
    """Format each cell of `instance`, or only blocked ones if it is large and under 10% blocked."""
    grid = instance.grid
    size, cells = f"Grid of {len(grid)} rows and {len(grid[0])} columns", len(grid) * len(grid[0])
    if cells <= MAX_DENSE_FORMAT_CELLS or 10 * sum(row.count(BLOCKED) for row in grid) >= cells:
        return "\n".join([f"{size}:", *(" ".join(row) for row in grid)])
    lines = [
        f"Row {number}: {', '.join(str(block.end()) for block in re.finditer(BLOCKED, row))}"
        for number, row in enumerate(grid, 1)
        if BLOCKED in row
    ]
    return "\n".join([f"{size}. {SPARSE_FORMAT_NOTE}", *(lines or ["None."])])


def _parse_data(lines: list[str]) -> Problem:
    if not lines[0].endswith(SPARSE_FORMAT_NOTE):
        return {"grid": [line.replace(" ", "") for line in lines[1:]]}
    height, width, *_ = extract_ints(lines[:1])
    grid = [[OPEN] * width for _ in range(height)]
    for row, *columns in filter(None, (extract_ints([line]) for line in lines[1:])):
        for column in columns:
            grid[row - 1][column - 1] = BLOCKED
    return {"grid": list(map("".join, grid))}


def _build_views(_instance: PathCounting, solution: Solution) -> list[View]:
    count, moves = solution
    example = truncate_text(f"\nOne of them (R is right, D is down): {moves}") if moves else ""
    return [Text("Path counting", f"Paths: {count}{example}")]


def _load_generator() -> InstanceGenerator[PathCounting]:
    from engine.dp.path_counting import generator

    return generator


PATH_COUNTING = ProblemSpec(
    PathCounting,
    PromptSpec(
        goal="Path counting. Count the paths from the top-left cell to the bottom-right cell. Each "
        'move goes one cell right or one cell down, and a path uses only open cells: "." is open '
        'and "#" is blocked.',
        format_data=_format_data,
        parse_data=_parse_data,
        answer_format="[], number of paths",
        example="an open 2 x 2 grid has <solution>[], 2</solution>",
    ),
    ReplySpec(
        value_words="path paths way ways route routes distinct different unique valid possible p",
        detail_words="row rows column columns cells blocked obstacles moves steps",
    ),
    WORKED_SOLUTION,
    WitnessCodec(str, "".join),
    _build_views,
    _load_generator,
)
