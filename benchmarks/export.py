"""`puzzles generate` on easy logic tasks with transcripts: peak memory and parallel speedup."""

import filecmp
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.measure import Measurement, Row, Skipped
from benchmarks.processes import build_puzzles_command
from engine.io.storage import parse_row, read_stored_rows
from engine.taskfile import grade_row

SETTINGS = {"difficulty_distribution": {"easy": 1}}
SAMPLE_SIZE = 200

# A child inherits its parent's peak resident size, so a small intermediate process starts it.
_PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_PEAK_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


def run_benchmark(quick: bool) -> Iterator[Row]:
    return (
        measure_export(300, compare_jobs=False)
        if quick
        else measure_export(8_000, compare_jobs=True)
    )


def measure_export(count: int, compare_jobs: bool) -> Iterator[Row]:
    name = f"Exporting {count:,} easy logic tasks with transcripts"
    with tempfile.TemporaryDirectory() as directory:
        serial_path, parallel_path = (
            Path(directory, "serial.parquet"),
            Path(directory, "parallel.parquet"),
        )
        if compare_jobs:
            _run_generate(10, 1, serial_path)  # compiles the kernels before the timed runs
        seconds, peak = _run_generate(count, 2, parallel_path)
        _check_sample(parallel_path, count)
        yield Measurement(f"{name}, two jobs", count / seconds, "tasks/s")
        yield Measurement(f"{name}, peak memory of any process", peak, "MB", at_most=500)
        speedup_name = f"{name}, wall-clock speedup of two jobs"
        if not compare_jobs:
            yield Skipped(speedup_name, "startup would dominate a quick run")
            return
        serial_seconds, _ = _run_generate(count, 1, serial_path)
        if not filecmp.cmp(serial_path, parallel_path, shallow=False):
            raise AssertionError("--jobs 1 and --jobs 2 wrote different files")
        yield Measurement(speedup_name, serial_seconds / seconds, "x", at_least=1.6)


def _run_generate(count: int, jobs: int, path: Path) -> tuple[float, float]:
    """Return the command's wall-clock seconds and its largest process's peak megabytes."""
    options = ["-n", str(count), "-a", json.dumps(SETTINGS), "--jobs", str(jobs), "-o", str(path)]
    command = [
        *build_puzzles_command(),
        "generate",
        "logic-puzzle-solver",
        "--transcripts",
        *options,
    ]
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *command])
    return time.perf_counter() - start, int(peak) * _PEAK_UNIT_BYTES / 1e6


def _check_sample(path: Path, count: int) -> None:
    for row_number, stored in islice(read_stored_rows(path), 0, None, max(1, count // SAMPLE_SIZE)):
        row = parse_row(stored)
        if not grade_row(row).reward == row["reward"] == 1:
            raise AssertionError(f"row {row_number} does not grade to its recorded score of 1")
