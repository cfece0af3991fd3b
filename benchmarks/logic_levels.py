"""The parity levels of the logic game: `engine.solve` against CaDiCaL, and the generation time.

Both solvers find the solution and prove it unique. Our time includes parsing the problem and
classifying its tier. CaDiCaL's includes loading its clauses, but not encoding them.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import engine
from benchmarks.difficulty.common import SEED
from benchmarks.difficulty.logic_cadical import run_cadical
from benchmarks.measure import (
    Comparison,
    Measurement,
    Row,
    Skipped,
    measure_cpu_time,
    measure_unit_seconds,
)

TASK_COUNTS = {18: 20, 19: 10, 20: 6, 21: 3, 22: 2, 23: 1, 24: 1}
QUICK_TASK_COUNTS = {18: 5, 20: 2}
MAX_UNITS_PER_TASK = 100


def run_benchmark(quick: bool) -> Iterator[Row]:
    game = engine.load("logic-puzzle-solver", seed=SEED)
    engine.solve(game.at_level(18).task(1000).problem)  # loads the kernels
    for level, count in (QUICK_TASK_COUNTS if quick else TASK_COUNTS).items():
        tasks, seconds = measure_cpu_time(
            partial(list, map(game.at_level(level).task, range(count)))
        )
        name = f"Generate level {level}, with its certificate"
        yield Measurement(name, seconds / count, "s")
        if level == game.levels - 1 and (unit := measure_unit_seconds(quick=True)):
            yield Measurement(name, seconds / count / unit, "units", at_most=MAX_UNITS_PER_TASK)

        name = f"Solve level {level} and prove it unique"
        if not find_spec("pysat"):
            yield Skipped(name, "python-sat is not installed")
            continue
        problems = [task.problem for task in tasks]
        results, seconds = measure_cpu_time(partial(list, map(engine.solve, problems)))
        peer_results = [run_cadical(task.puzzle, 2, seed) for seed, task in enumerate(tasks)]
        counts = [r["solutions"] for r in results] + [r.solution_count for r in peer_results]
        if set(counts) != {1}:
            raise AssertionError(f"level {level} has the solution counts {counts}, expected 1")
        peer_seconds = sum(result.seconds for result in peer_results)
        yield Comparison(name, "CaDiCaL 1.5.3", seconds / count, peer_seconds / count, target=2)
