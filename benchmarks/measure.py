"""The row types of a benchmark's results, and the functions that measure CPU time and memory.

Each suite has `run_benchmark(quick)`, which yields these rows and raises if two solvers disagree.
"""

import importlib
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Comparison:
    """The CPU seconds of the engine and a peer on one workload. `target` is a minimum ratio."""

    name: str
    peer: str
    our_seconds: float
    peer_seconds: float
    target: float | None = None

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.our_seconds


@dataclass(frozen=True)
class Measurement:
    """A single measured value, with an optional target bound."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None


@dataclass(frozen=True)
class TimingRow:
    """A table row with the CPU seconds of several operations on one input."""

    name: str
    seconds: dict[str, float]


@dataclass(frozen=True)
class TableRow:
    """One row of the table titled `table`. A cell that was not measured is None or absent."""

    table: str
    name: str
    cells: Mapping[str, float | None]


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str


Row = Comparison | Measurement | TimingRow | TableRow | Skipped


def run_suite(name: str, quick: bool) -> list[Row]:
    return list(importlib.import_module(f"benchmarks.{name}").run_benchmark(quick))


def measure_cpu_time(work: Callable[[], T]) -> tuple[T, float]:
    """Return the result of calling `work`, and the CPU seconds of the call."""
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def measure_min_cpu_time(work: Callable[[], T]) -> tuple[T, float]:
    """Return the result of `work` and its CPU seconds: the minimum of four calls if under 50 ms."""
    result, seconds = measure_cpu_time(work)
    if seconds < 0.05:
        seconds = min(seconds, *(measure_cpu_time(work)[1] for _ in range(3)))
    return result, seconds


def measure_peak_megabytes(work: Callable[[], object]) -> float:
    """Return the peak memory that Python and numpy allocate during `work`."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure_reasoning_gym_seconds(side: int, count: int) -> float | None:
    """Return reasoning-gym's CPU seconds per zebra puzzle, or None if it is not installed."""
    try:
        import reasoning_gym
    except ImportError:
        return None
    puzzles = reasoning_gym.create_dataset(
        "zebra_puzzles", num_people=side, num_characteristics=side, seed=8675309, size=count
    )
    return measure_cpu_time(lambda: list(puzzles))[1] / count


@cache
def measure_unit_seconds(quick: bool) -> float | None:
    """Return the CPU seconds of one *unit*, which makes targets independent of the machine."""
    return measure_reasoning_gym_seconds(5, 3 if quick else 10)


def create_grading_row(name: str, seconds: float, quick: bool) -> Measurement:
    """Return `seconds` against the limit of 1 s or, with reasoning-gym, of two units."""
    if (unit := measure_unit_seconds(quick)) is None:
        return Measurement(name, seconds, "s", at_most=1)
    return Measurement(name, seconds / unit, "units", at_most=2)
