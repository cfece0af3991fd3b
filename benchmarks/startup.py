"""The CPU time of short commands from launch, with compiled kernels in the cache."""

import sys
from collections.abc import Iterator

import engine
from benchmarks.measure import Measurement, Row, Skipped, measure_unit_seconds
from benchmarks.processes import build_puzzles_command, measure_command


def run_benchmark(quick: bool) -> Iterator[Row]:
    if (unit := measure_unit_seconds(quick)) is None:
        yield Skipped("Start-up", "reasoning-gym, which sets the unit, is not installed")
        return

    def measure_min_units(command: list[str]) -> float:
        return min(measure_command(command) for _ in range(1 if quick else 2)) / unit

    puzzles = build_puzzles_command()
    yield Measurement("One unit", unit, "s")
    yield Measurement("puzzles --help", measure_min_units([*puzzles, "--help"]), "units", at_most=2)
    for env in engine.IDS:
        engine.load(env).task(0)  # fills the kernel cache
        program = f"import engine; engine.load({env!r}).task(0)"
        units = measure_min_units([sys.executable, "-c", program])
        yield Measurement(f"First task of {env}, from launch", units, "units", at_most=12)
    yield Measurement("puzzles eval", measure_min_units([*puzzles, "eval"]), "units", at_most=80)
