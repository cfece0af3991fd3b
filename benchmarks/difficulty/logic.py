"""Logic grids: the work of three strong methods, and the success of each shortcut, by level.

The suite stops at level 21, since one task of level 24 takes a minute to measure. For other levels
or larger samples, run
`python -m benchmarks.difficulty.logic TASK_COUNT [LEVEL ...]`.
"""

import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from statistics import correlation, fmean, median

import engine
from benchmarks.difficulty import logic_shortcuts as shortcuts
from benchmarks.difficulty.common import SEED, generate_tasks, measure_solved_percent
from benchmarks.difficulty.logic_annealing import count_annealing_moves
from benchmarks.difficulty.logic_cadical import run_cadical
from benchmarks.measure import Measurement, Row, Skipped, TableRow
from engine.csp.generation.parity_puzzles import ParityLevelSpec, generate_parity_puzzle
from engine.csp.levels import get_level_spec
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.settings import FIRST_ANSWER_ONLY_LEVEL
from engine.csp.solvers.exact import MAX_PARITY_STEPS, get_unique_solution
from engine.csp.solvers.mac_search import search_parity_puzzle
from engine.game import AnyGame

GAME_ID = "logic-puzzle-solver"
TASK_COUNTS = {4: 10, 8: 10, 12: 10, 14: 10, 15: 40, 16: 20, 17: 10, 18: 10, 19: 5, 20: 3, 21: 1}
QUICK_TASK_COUNTS = {12: 3, 15: 5, 18: 2}
MAX_ANNEALING_MOVES = 50_000_000
TRAINING_LEVELS = (15, 16, 17)

Example = tuple[Puzzle, Solution]


def run_benchmark(quick: bool) -> Iterator[Row]:
    return measure_levels(QUICK_TASK_COUNTS if quick else TASK_COUNTS, 5 if quick else 60)


def measure_levels(task_counts: Mapping[int, int], training_count: int) -> Iterator[Row]:
    """Yield the rows of each level in `task_counts`, learning from `training_count` a level."""
    if not find_spec("pysat"):
        yield Skipped("CaDiCaL's conflicts", "python-sat is not installed")
    for level, count in task_counts.items():
        game, name = engine.load(GAME_ID, level=level, seed=SEED), f"Level {level}"
        tasks, resources = generate_tasks(game, count)
        work = _measure_work(game, tasks)
        yield TableRow("Logic: median work", name, {"tasks": count} | work | resources)
        solved = _measure_shortcuts(game, tasks, _train_rule(training_count))
        yield TableRow("Logic: shortcuts, % solved", name, solved)
        if level >= FIRST_ANSWER_ONLY_LEVEL:
            yield Measurement(
                f"Logic level {level}, best shortcut", max(solved.values()), "%", at_most=5
            )
            correlations = _correlate_with_houses([task.puzzle for task in tasks])
            yield TableRow("Logic: correlation with the house number", name, correlations)
        if level == game.levels - 1 and (conflicts := work["CaDiCaL, conflicts"]):
            yield Measurement(f"Logic level {level}, conflicts", conflicts, "", at_least=100_000)


def _measure_work(game: AnyGame, tasks: Sequence[engine.Task]) -> dict[str, float | None]:
    """Return the median work of each method until its first solution, and the median depth."""
    ours, cadical, annealing = [], [], []
    for seed, task in enumerate(tasks):
        puzzle = task.puzzle
        if result := search_parity_puzzle(puzzle, puzzle.get_constraints(), 1, MAX_PARITY_STEPS):
            ours.append(result.conflict_count)
        if find_spec("pysat"):
            cadical.append(run_cadical(puzzle, 1, seed).conflict_count)
        annealing.append(count_annealing_moves(puzzle, MAX_ANNEALING_MOVES, seed))
    return {
        "clues": median(len(task.puzzle.clues) for task in tasks),
        "depth, steps": median(map(game.depth, tasks)),
        "CaDiCaL, conflicts": median(cadical) if cadical else None,
        "our search, conflicts": median(ours) if ours else None,
        "annealing, moves": median(annealing),
    }


@cache
def _train_rule(count: int) -> shortcuts.LearnedRule:
    """Return a rule learned from the train split. Its puzzles need no certificate."""
    examples: list[Example] = []
    for level in TRAINING_LEVELS:
        spec, rng = get_level_spec(level), random.Random(level)
        assert isinstance(spec, ParityLevelSpec)
        examples += [generate_parity_puzzle(spec, "train", rng)[:2] for _ in range(count)]
    game = engine.load(GAME_ID, level=10, split="train")
    puzzles = [game.task(index).puzzle for index in range(count)]
    return shortcuts.LearnedRule(examples + [(p, get_unique_solution(p)) for p in puzzles])


def _measure_shortcuts(
    game: AnyGame, tasks: Sequence[engine.Task], rule: shortcuts.LearnedRule
) -> dict[str, float]:
    rng = random.Random(SEED)
    methods: dict[str, Callable[[Puzzle], Solution | None]] = {
        "propagate, then guess": lambda p: shortcuts.propagate_then_guess(p, rng, probes=False),
        "the same, with probing": lambda p: shortcuts.propagate_then_guess(p, rng, probes=True),
        "our search, no backtracking": shortcuts.search_without_backtracking,
        "item frequency": lambda p: shortcuts.sort_by_statistic(p, shortcuts.count_mentions(p)),
        "item side": lambda p: shortcuts.sort_by_statistic(p, shortcuts.count_sides(p)),
        "learned rule": rule.predict_owners,
    }

    def is_correct(puzzle: Puzzle, guess: Solution | None) -> bool:
        value_count = len(puzzle.values)
        return (guess or ())[:value_count] == get_unique_solution(puzzle)[:value_count]

    return {
        name: 100 * fmean(is_correct(task.puzzle, method(task.puzzle)) for task in tasks)
        for name, method in methods.items()
    } | {"shortcut player": measure_solved_percent(game, tasks, "shortcut")}


def _correlate_with_houses(puzzles: Sequence[Puzzle]) -> dict[str, float]:
    houses, mentions, sides = [], [], []
    for puzzle in puzzles:
        solution, value_count = get_unique_solution(puzzle), len(puzzle.values)
        houses += map(solution[value_count:].index, solution[:value_count])
        mentions += shortcuts.count_mentions(puzzle)
        sides += shortcuts.count_sides(puzzle)
    middle = (puzzles[0].person_count - 1) / 2
    return {
        "items": len(houses),
        "frequency": correlation(mentions, houses),
        "frequency (with distance from the middle)": correlation(
            mentions, [abs(house - middle) for house in houses]
        ),
        "side": correlation(sides, houses),
    }


if __name__ == "__main__":
    from benchmarks.__main__ import print_suite

    task_count, *levels = map(int, sys.argv[1:])
    counts = dict.fromkeys(levels or range(FIRST_ANSWER_ONLY_LEVEL, 25), task_count)
    print_suite("difficulty", [*measure_levels(counts, 500)])
