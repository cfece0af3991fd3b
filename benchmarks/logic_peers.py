"""Logic grids against the fastest peers and an earlier release, each given by a path.

A peer is an executable that prints its CPU seconds and its number of successes:

- `WATSON_PATH SIDE COUNT` generates puzzles with Watson's `create_game_with_clues`. It renders no
  text and has no independent certificate.
- `GECODE_PATH` reads problems as JSON lines on stdin, and searches each for two solutions. Its time
  excludes parsing and building the result.
- `LOGIC_GRID_PATH` reads the same input, and explains each with logic-grid's `deduce`. That states
  a proof by contradiction as one step, and does not minimize premises.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.measure import SHARED_DATA, Comparison, Row, Skipped, measure_cpu_time
from benchmarks.processes import PREVIOUS_RELEASE, PREVIOUS_VARIABLE, run_workload
from engine.csp.solver_api import SOLVER

ZEBRALOGIC_PATH = SHARED_DATA / "zebralogic" / "puzzles.jsonl"
PEER_VARIABLES = {
    "Watson": "WATSON_PATH",
    "Gecode": "GECODE_PATH",
    "logic-grid": "LOGIC_GRID_PATH",
    PREVIOUS_RELEASE: PREVIOUS_VARIABLE,
}


def compare_with_peers(quick: bool) -> Iterator[Row]:
    paths = {name: os.environ.get(variable) for name, variable in PEER_VARIABLES.items()}
    for name in (name for name, path in paths.items() if not path):
        yield Skipped(name, f"{PEER_VARIABLES[name]} is not set")
    watson, gecode, logic_grid, previous = paths.values()
    if watson or previous:
        name, count = "Generate a certified 5x5 with its prompt", 200 if quick else 2000
        seconds = run_workload(sys.executable, "generation", count)
        if watson:
            yield Comparison(
                name, "Watson", seconds, _run_peer([watson, "5", str(count)], count), 1 / 7
            )
        if previous:
            previous_seconds = run_workload(previous, "generation", count)
            yield Comparison(name, PREVIOUS_RELEASE, seconds, previous_seconds, 2)
    if ZEBRALOGIC_PATH.exists():
        lines = ZEBRALOGIC_PATH.read_text().splitlines()[:: 5 if quick else 1]
        yield from _compare_on_zebralogic(lines, gecode, logic_grid, previous)


def _compare_on_zebralogic(
    lines: list[str], gecode: str | None, logic_grid: str | None, previous: str | None
) -> Iterator[Row]:
    name, text, count = "Solve a ZebraLogic puzzle", "\n".join(lines), len(lines)
    if gecode or previous:
        seconds = run_workload(sys.executable, "solving", count, text)
    if gecode:
        yield Comparison(name, "Gecode", seconds, _run_peer([gecode], count, text), 1 / 4)
    if previous:
        previous_seconds = run_workload(previous, "solving", count, text)
        yield Comparison(name, PREVIOUS_RELEASE, seconds, previous_seconds, 2)
    if logic_grid:
        problems = [*map(json.loads, lines)]
        for problem in problems[::50]:  # loads the kernels; the story makes it another puzzle
            SOLVER.explain(problem | {"story": "Warm-up."})
        seconds = measure_cpu_time(lambda: [*map(SOLVER.explain, problems)])[1] / count
        peer_seconds = _run_peer([logic_grid], count, text)
        yield Comparison("Explain a ZebraLogic puzzle", "logic-grid", seconds, peer_seconds, 2)


def _run_peer(command: list[str], count: int, stdin: str = "") -> float:
    """Return the CPU seconds per puzzle of a peer, which must succeed on all `count` puzzles."""
    process = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    seconds, success_count = process.stdout.split()
    if int(success_count) != count:
        raise AssertionError(f"{command[0]} succeeded on {success_count} puzzles, expected {count}")
    return float(seconds) / count
