"""The first evaluation, RASP grading and reports, against an earlier release of this package."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Comparison, Row, Skipped
from benchmarks.processes import (
    PREVIOUS_RELEASE,
    PREVIOUS_VARIABLE,
    WORKLOADS_PATH,
    build_puzzles_command,
    measure_command,
    run_workload,
)


def run_benchmark(quick: bool) -> Iterator[Row]:
    if not (previous_python := os.environ.get(PREVIOUS_VARIABLE)):
        yield Skipped(PREVIOUS_RELEASE, f"{PREVIOUS_VARIABLE} is not set")
        return
    program_count, episode_count = (2, 2) if quick else (12, 12)
    cases = [
        (
            "Grade a correct RASP program at level 10",
            partial(run_workload, name="rasp_grading", count=program_count),
            5,
        ),
        (
            f"`puzzles report --json` on ladders of at most {episode_count} episodes a game",
            partial(measure_ladder_report, episode_count=episode_count),
            10,
        ),
    ]
    if not quick:
        cases.append(("The first `puzzles eval`", measure_first_evaluation, 3))
    for name, measure_seconds, target in cases:
        seconds, previous_seconds = map(measure_seconds, (sys.executable, previous_python))
        yield Comparison(name, PREVIOUS_RELEASE, seconds, previous_seconds, target)


def measure_first_evaluation(python: str) -> float:
    """Return the CPU seconds of `puzzles eval` from launch, with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as directory:
        command = [*build_puzzles_command(python), "eval"]
        return measure_command(command, Path(directory), NUMBA_CACHE_DIR=directory)


def measure_ladder_report(python: str, episode_count: int) -> float:
    """Return the CPU seconds, from launch, to report on ladders that the same release saved."""
    puzzles = build_puzzles_command(python)
    with tempfile.TemporaryDirectory() as directory:
        shutil.copy(WORKLOADS_PATH, directory)  # `--player` imports from the working directory
        options = f"--ladder -n {episode_count} --player workloads:play_short_prompts --save"
        measure_command([*puzzles, "eval", *options.split()], Path(directory))
        return measure_command([*puzzles, "report", "outputs", "--json"], Path(directory))
