"""Run the benchmarks, and print them as Markdown tables."""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.measure import Comparison, Measurement, Row, Skipped, TableRow, TimingRow, run_suite

SUITES = (
    "logic",
    "logic_grading",
    "step_labels",
    "logic_levels",
    "dp",
    "knapsack",
    "fog",
    "rasp",
    "levels",
    "difficulty",
    "horizon",
    "curriculum",
    "prefetch",
    "interfaces",
    "rollouts",
    "faults",
    "startup",
    "features",
    "previous_release",
    "export",
)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{format_number(seconds * scale)} {unit}"


def format_target(value: float, at_least: float | None, at_most: float | None = None) -> str:
    if at_least is not None:
        return f"≥ {at_least:g}" + " MISSED" * (value < at_least)
    return "" if at_most is None else f"≤ {at_most:g}" + " MISSED" * (value > at_most)


def print_table(columns: list[str], lines: list[list[str]]) -> None:
    if lines:
        for cells in (columns, ["---"] * len(columns), *lines):
            print(f"| {' | '.join(cells)} |")
        print(flush=True)


def print_table_rows(title: str, rows: list[TableRow]) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row.cells))
    lines = [
        [
            row.name,
            *("" if cell is None else format_number(cell) for cell in map(row.cells.get, columns)),
        ]
        for row in rows
    ]
    print_table([title, *columns], lines)


def print_suite(name: str, rows: list[Row]) -> None:
    print(f"## {name}\n")
    print_table(
        ["Work", "Ours", "Peer", "Peer's time", "Ratio", "Target"],
        [
            [
                *(
                    row.name,
                    format_duration(row.our_seconds),
                    row.peer,
                    format_duration(row.peer_seconds),
                ),
                *(f"{format_number(row.ratio)}x", format_target(row.ratio, row.target)),
            ]
            for row in rows
            if isinstance(row, Comparison)
        ],
    )
    print_table(
        ["Measure", "Value", "Target"],
        [
            [
                row.name,
                f"{format_number(row.value)} {row.unit}",
                format_target(row.value, row.at_least, row.at_most),
            ]
            for row in rows
            if isinstance(row, Measurement)
        ],
    )
    if timings := [row for row in rows if isinstance(row, TimingRow)]:
        lines = [[row.name, *map(format_duration, row.seconds.values())] for row in timings]
        print_table(["Each task", *timings[0].seconds], lines)
    table_rows = [row for row in rows if isinstance(row, TableRow)]
    for title in dict.fromkeys(row.table for row in table_rows):
        print_table_rows(title, [row for row in table_rows if row.table == title])
    for row in rows:
        if isinstance(row, Skipped):
            print(f"Skipped: {row.name} ({row.reason})\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--quick", action="store_true", help="small samples")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {', '.join(unknown)}, expected any of {', '.join(SUITES)}")
    for name in arguments.suites or SUITES:
        print(f"Running {name}...", file=sys.stderr, flush=True)
        start = time.perf_counter()
        # A process per suite keeps one suite's imports out of another's garbage collections.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            rows = executor.submit(run_suite, name, arguments.quick).result()
        print_suite(name, rows)
        print(f"Ran {name} in {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
