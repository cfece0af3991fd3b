"""Path counting: the number of right-and-down paths across a grid that avoid blocked cells."""

import re
import reprlib
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Annotated, ClassVar, Literal

from pydantic import FailFast, StrictStr, field_validator

from engine.dp.shared.instance import Instance, InvalidWitnessError, Solution
from engine.errors import InputError

OPEN, BLOCKED = ".", "#"
MAX_SIDE = 100_000
MAX_CELLS = 10_000_000

_OPEN_RUN = re.compile(r"\.+")
_INVALID_CELL = re.compile(r"[^.#]")


class PathCounting(Instance):
    """A path counting instance.

    Its witness is one path, as moves `R` and `D`, or None if there is no path.
    """

    type: Literal["path_counting"] = "path_counting"
    grid: Annotated[tuple[StrictStr, ...], FailFast()]
    is_value_only: ClassVar[bool] = True

    @field_validator("grid")
    @classmethod
    def _check_grid(cls, grid: tuple[str, ...]) -> tuple[str, ...]:
        if not grid or not grid[0]:
            raise InputError(f"must have at least one cell, got {reprlib.repr(list(grid))}")
        height, width = len(grid), len(grid[0])
        if max(height, width) > MAX_SIDE or height * width > MAX_CELLS:
            raise InputError(
                f"has {height:,} rows and {width:,} columns, over the limit of {MAX_SIDE:,} of "
                f"each and {MAX_CELLS:,} cells"
            )
        for number, row in enumerate(grid, 1):
            if invalid := _INVALID_CELL.search(row):
                raise InputError(
                    f"row {number} has {invalid[0]!r}; use '.' for open, '#' for blocked"
                )
            if len(row) != width:
                raise InputError(f"row {number} has {len(row)} cells, but row 1 has {width}")
        return grid

    def evaluate_witness(self, witness: str) -> None:
        down_count, right_count = len(self.grid) - 1, len(self.grid[0]) - 1
        if sorted(witness) != ["D"] * down_count + ["R"] * right_count:
            raise InvalidWitnessError(
                f"expected {down_count} D and {right_count} R moves, got {reprlib.repr(witness)}"
            )
        for step, row in enumerate(accumulate((move == "D" for move in witness), initial=0)):
            if self.grid[row][step - row] == BLOCKED:
                raise InvalidWitnessError(
                    f"the path enters the blocked cell at row {row + 1}, column {step - row + 1}"
                )

    def _compute_optimum(self) -> Solution:
        count = count_paths(self.grid)
        return Solution(count, _find_path(self.grid) if count else None)


def generate_count_rows(grid: Sequence[str]) -> Iterator[list[int]]:
    """Yield, for each row of `grid`, the number of paths into each of its cells."""
    above = [1] + [0] * (len(grid[0]) - 1)
    for cells in grid:
        row = [0] * len(cells)
        for run in _OPEN_RUN.finditer(cells):
            start, stop = run.span()
            row[start:stop] = accumulate(above[start:stop])
        yield row
        above = row


def count_paths(grid: Sequence[str]) -> int:
    """Return the number of paths from the top-left to the bottom-right cell of `grid`."""
    return deque(generate_count_rows(grid), maxlen=1)[0][-1]


def compute_reachable_masks(grid: Sequence[str]) -> list[int]:
    """Return, for each row of `grid`, a bitmask of the columns reachable from the start."""
    bits = str.maketrans(OPEN + BLOCKED, "10")
    reachable = [1]
    for cells in grid:
        open_mask = int(cells[::-1].translate(bits), 2)
        entries = reachable[-1] & open_mask
        # The addition's carry propagates from each entry to the next blocked cell.
        reachable.append(((open_mask + entries) ^ open_mask | entries) & open_mask)
    return reachable[1:]


def _find_path(grid: Sequence[str]) -> str:
    """Return the moves of one path across `grid`, by traceback through reachable cells."""
    reachable = compute_reachable_masks(grid)
    row, column, moves = len(grid) - 1, len(grid[0]) - 1, []
    while row or column:
        from_above = row > 0 and reachable[row - 1] >> column & 1
        moves.append("D" if from_above else "R")
        row, column = (row - 1, column) if from_above else (row, column - 1)
    return "".join(reversed(moves))
