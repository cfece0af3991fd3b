"""Dynamic programming: for each problem type, a table of work and a table of shortcuts.

The suite takes small samples. `python -m benchmarks.difficulty.dp` takes samples of any size.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from statistics import median

import engine
from benchmarks.difficulty.common import SEED, generate_tasks
from benchmarks.difficulty.dp import alignment_work
from benchmarks.difficulty.dp.answer_statistics import measure_mode_percents
from benchmarks.difficulty.dp.shortcuts import Family, HeuristicResult, evaluate_heuristics
from benchmarks.measure import Row, Skipped, TableRow
from engine.dp.coin_change import depth as coin_depth
from engine.dp.knapsack import depth as knapsack_depth
from engine.dp.shared.depth import LEVEL_COUNT
from engine.game import AnyGame

STATE_COUNTERS = {
    "knapsack": knapsack_depth.STATE_COUNTERS,
    "coin_change": coin_depth.STATE_COUNTERS,
    "lcs": alignment_work.STATE_COUNTERS,
    "edit_distance": alignment_work.STATE_COUNTERS,
}
"""Path counting has one method, whose work is the depth."""
STATE_LIMIT = 100_000
SHORTCUT_LEVELS = {
    "knapsack": (None, 10, 12, 15, 18, 22),
    "lcs": (None, 10),
    "coin_change": (None, 10, 12, 15, 18),
    "path_counting": (None, 10, 15),
    "edit_distance": (None, 10, 15, 18),
}
"""None is the default task set."""
TEST_COUNT, TRAIN_COUNT = 20, 30


def run_benchmark(quick: bool) -> Iterator[Row]:
    use_trees = find_spec("lightgbm") is not None
    if not use_trees:
        yield Skipped("Learned DP heuristics", "lightgbm is in the bench group")
    for problem_type, levels in SHORTCUT_LEVELS.items():
        for level in (4, 12) if quick else range(LEVEL_COUNT):
            yield measure_work(problem_type, level, 3 if level < 20 else 1)
        for level in levels[1:2] if quick else levels:
            counts = (4, 10) if quick else (TEST_COUNT, TRAIN_COUNT)
            yield measure_shortcuts(problem_type, level, *counts, use_trees)[0]


def measure_work(problem_type: str, level: int | None, task_count: int) -> TableRow:
    """Return the median states of each method, which is blank above `STATE_LIMIT`, and the cost."""
    game = _load_game(problem_type, level, "eval")
    tasks, cost_cells = generate_tasks(game, task_count)
    cells: dict[str, float | None] = {"depth": median(map(game.depth, tasks))}
    for method, count_states in STATE_COUNTERS.get(problem_type, {}).items():
        states = median(count_states(task.instance, STATE_LIMIT) or float("inf") for task in tasks)
        cells[method] = states if states <= STATE_LIMIT else None
    return TableRow(f"{problem_type}: states", _format_level(level), cells | cost_cells)


def measure_shortcuts(
    problem_type: str, level: int | None, test_count: int, train_count: int, use_trees: bool
) -> tuple[TableRow, list[HeuristicResult]]:
    """Return the success of each family's best heuristic as a row, and those heuristics."""
    test, train = (
        [task.instance for task in map(_load_game(problem_type, level, split).task, range(count))]
        for split, count in (("eval", test_count), ("train", train_count))
    )
    results = evaluate_heuristics(test, train, use_trees)
    families = ([result for result in results if result.family is each] for each in Family)
    best = [max(each, key=lambda r: (r.solved_fraction, r.reward)) for each in families if each]
    cells = {str(result.family): 100 * result.solved_fraction for result in best}
    title = f"{problem_type}: % of {test_count} tasks"
    return TableRow(title, _format_level(level), cells | measure_mode_percents(test)), best


def _load_game(problem_type: str, level: int | None, split: str) -> AnyGame:
    return engine.load(
        "dynamic-programming", problem_types=problem_type, level=level, split=split, seed=SEED
    )


def _format_level(level: int | None) -> str:
    return "Default" if level is None else f"Level {level}"
