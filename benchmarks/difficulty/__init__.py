"""Difficulty by level: the work of strong methods, the success of shortcuts, and resource growth.

Each module in `GAME_MODULES` has `run_benchmark(quick)`, like a suite.
"""

from collections.abc import Iterator
from importlib import import_module

from benchmarks.measure import Row

GAME_MODULES = ("logic", "dp", "rasp_and_fog")


def run_benchmark(quick: bool) -> Iterator[Row]:
    for name in GAME_MODULES:
        yield from import_module(f"{__name__}.{name}").run_benchmark(quick)
