"""Generates grids whose path count is neither small nor given by a closed formula."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import comb, isqrt
from random import Random

from engine.dp.answer import Answer
from engine.dp.path_counting.instance import (
    BLOCKED,
    OPEN,
    PathCounting,
    compute_reachable_masks,
    count_paths,
)
from engine.dp.shared.depth import get_target_depth, is_depth_in_range
from engine.dp.shared.spec import SplitPredicate

MIN_SIDE = 4
MIN_PATH_COUNT = 3  # the prompt's example is 2
BLOCKED_CELLS_PER_ROW = 3
MAX_BLOCKED_CELLS_ESTIMATED = 2_000


def generate_at_difficulty(
    rng: Random, difficulty: int, is_in_split: SplitPredicate
) -> PathCounting:
    """Return a grid whose sides are about `difficulty + 1`."""
    height, width = (rng.randint(max(difficulty, MIN_SIDE), difficulty + 2) for _ in range(2))
    cell_count = height * width
    while True:
        grid = _sample_grid(rng, height, width, rng.randint(cell_count // 8 + 1, cell_count // 5))
        if is_in_split(grid) and _is_nontrivial(grid):
            return PathCounting(grid=grid)


def generate_at_level(rng: Random, level: int, is_in_split: SplitPredicate) -> PathCounting:
    """Return a grid whose depth is in the range of `level`.

    A large grid is sparse, so that the prompt can list its blocked cells. There are still enough
    of them that inclusion-exclusion over their pairs is more work than the table.
    """
    side = isqrt(get_target_depth(level)) + (1 if level < 8 else 3)
    while True:
        height, width = (rng.randint(side, side + 2) for _ in range(2))
        max_blocked = min(height * width // 5, BLOCKED_CELLS_PER_ROW * height)
        blocked_count = rng.randint(2 * max_blocked // 3 + 1, max_blocked + 1)
        grid = _sample_grid(rng, height, width, blocked_count)
        if is_in_split(grid) and _is_nontrivial(grid):
            instance = PathCounting(grid=grid)
            if is_depth_in_range(level, compute_depth(instance)):
                return instance


def compute_depth(instance: PathCounting) -> int:
    """Return the number of cells of `instance` that lie on at least one path."""
    from_start = compute_reachable_masks(instance.grid)
    rotated = compute_reachable_masks([row[::-1] for row in reversed(instance.grid)])
    width = len(instance.grid[0])
    from_end = (int(f"{mask:0{width}b}"[::-1], 2) for mask in reversed(rotated))
    return sum((a & b).bit_count() for a, b in zip(from_start, from_end, strict=True))


def solve_heuristically(instance: PathCounting) -> Answer:
    """Estimate the path count of `instance` as if paths avoided each blocked cell independently."""
    open_count = _count_open_paths(len(instance.grid), len(instance.grid[0]))
    estimate = open_count << 32  # fixed point
    for blocked_count in islice(_count_blocked_paths(instance.grid), MAX_BLOCKED_CELLS_ESTIMATED):
        estimate -= estimate * blocked_count // open_count
    return Answer((estimate + (1 << 31)) >> 32)


def guess_answer(instance: PathCounting, rng: Random) -> Answer:
    """Return a uniform count between 0 and the path count of `instance` without blocked cells."""
    return Answer(rng.randint(0, _count_open_paths(len(instance.grid), len(instance.grid[0]))))


def _sample_grid(rng: Random, height: int, width: int, blocked_count: int) -> tuple[str, ...]:
    cell_count = height * width
    blocked = set(rng.sample(range(1, cell_count - 1), blocked_count))
    cells = "".join(BLOCKED if cell in blocked else OPEN for cell in range(cell_count))
    return tuple(cells[start : start + width] for start in range(0, cell_count, width))


def _is_nontrivial(grid: Sequence[str]) -> bool:
    """Return whether `grid`'s count is large, and differs from first-order inclusion-exclusion."""
    # Counts concentrate near zero, where a constant answer would often be correct.
    min_count = max(MIN_PATH_COUNT, len(grid) * len(grid[0]) // 4)
    first_order = _count_open_paths(len(grid), len(grid[0])) - sum(_count_blocked_paths(grid))
    return min_count <= count_paths(grid) != first_order


def _count_blocked_paths(grid: Sequence[str]) -> Iterator[int]:
    """Yield, for each blocked cell of `grid`, the number of open-grid paths through it."""
    height, width = len(grid), len(grid[0])
    for row, cells in enumerate(grid):
        for column, cell in enumerate(cells):
            if cell == BLOCKED:
                incoming = _count_open_paths(row + 1, column + 1)
                yield incoming * _count_open_paths(height - row, width - column)


def _count_open_paths(height: int, width: int) -> int:
    return comb(height + width - 2, height - 1)
