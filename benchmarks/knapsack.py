"""The knapsack solver against OR-Tools and, given a build of it (see `knapsack_peers`), COMBO."""

import csv
import os
from collections.abc import Iterator
from functools import partial
from itertools import product
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

import engine
from benchmarks.knapsack_classes import PISINGER_CLASSES, sample_jooken, sample_pisinger
from benchmarks.knapsack_peers import COMBO_VARIABLE, run_combo, run_engine, time_fastest_or_tools
from benchmarks.measure import (
    SHARED_DATA,
    Comparison,
    Measurement,
    Row,
    Skipped,
    measure_min_cpu_time,
    measure_peak_megabytes,
)
from engine.dp.knapsack.formats import parse_numeric_layout
from engine.dp.solver_api import SOLVER

KPLIB = SHARED_DATA / "kplib"
SEED = 1999
HARD_INSTANCE_SECONDS = 0.005


class SolverTimes(NamedTuple):
    """CPU seconds on one instance. None if the solver did not finish, or was not run."""

    items: int
    engine_seconds: float | None
    combo_seconds: float | None


def run_benchmark(quick: bool) -> Iterator[Row]:
    combo, rng, timeout = os.environ.get(COMBO_VARIABLE), np.random.default_rng(SEED), 2.0
    if not combo:
        yield Skipped("COMBO", f"{COMBO_VARIABLE} does not name a build of it")
    warm_up = sample_pisinger(np.random.default_rng(0), "subset sum", 300, 10**9)
    engine.solve(warm_up)  # loads all kernels
    sizes, weight_ranges, groups = (100, 1000, 10_000), (10**3, 10**5, 10**7), 36
    if quick:
        sizes, weight_ranges, groups, timeout = (10_000,), (10**3,), 4, 0.2
    classes = {
        "Pisinger's": [
            sample_pisinger(rng, *shape)
            for shape in product(PISINGER_CLASSES, sizes, weight_ranges)
        ],
        "Jooken's": [sample_jooken(rng) for _ in range(groups)],
    }
    for name, problems in classes.items():
        times = [_time_solvers(problem, combo, timeout) for problem in problems]
        solved = [time.engine_seconds for time in times if time.engine_seconds is not None]
        unit = f"of {len(times)} in {timeout:g} s"
        yield Measurement(f"{name} knapsacks that we solve", len(solved), unit)
        yield Measurement(f"{name}, our slowest of those", max(solved), "s")
        if combo:
            yield from _compare_with_combo(name, times, timeout)
    yield from _compare_on_kplib(combo, quick)
    yield from _measure_large_instance(rng, quick)


def _time_solvers(problem: engine.Problem, combo: str | None, timeout: float) -> SolverTimes:
    engine_result = run_engine(problem, timeout)
    combo_result = run_combo(combo, problem, timeout) if combo else None
    if engine_result and combo_result and engine_result.value != combo_result.value:
        raise AssertionError(f"COMBO found {combo_result.value}, expected {engine_result.value}")
    return SolverTimes(
        len(problem["weights"]),
        engine_result and engine_result.seconds,
        combo_result and combo_result.seconds,
    )


def _compare_with_combo(name: str, times: list[SolverTimes], timeout: float) -> Iterator[Row]:
    solved_by_combo = [time for time in times if time.combo_seconds is not None]
    yield Measurement(f"{name} that COMBO solves", len(solved_by_combo), f"of {len(times)}")
    missed = sum(time.engine_seconds is None for time in solved_by_combo)
    yield Measurement(f"{name} that only COMBO solves", missed, f"of {len(times)}", at_most=0)
    hard = [time for time in solved_by_combo if time.combo_seconds > HARD_INSTANCE_SECONDS]
    easy = [time for time in solved_by_combo if time.combo_seconds <= HARD_INSTANCE_SECONDS]
    groups = [
        ("that take COMBO over 5 ms", hard, 2),
        ("others of 10,000 items", [time for time in easy if time.items >= 10_000], 1 / 3),
        ("smaller others", [time for time in easy if time.items < 10_000], None),
    ]
    for label, group, target in groups:
        if group:
            engine_seconds = geometric_mean(time.engine_seconds or timeout for time in group)
            peer = geometric_mean(time.combo_seconds for time in group)
            yield Comparison(
                f"{name} knapsacks: {len(group)} {label}", "COMBO", engine_seconds, peer, target
            )
    if hard:
        worst = min(time.combo_seconds / (time.engine_seconds or timeout) for time in hard)
        yield Measurement(f"{name}, the lowest ratio over 5 ms", worst, "x COMBO's speed")


def _compare_on_kplib(combo: str | None, quick: bool) -> Iterator[Row]:
    if not KPLIB.is_dir():
        yield Skipped("Knapsack, kplib", "the instances are not in ../shared/data")
        return
    with (KPLIB / "optima.csv").open() as table:
        optima = {row["name"]: int(row["optimum"]) for row in csv.DictReader(table)}
    paths = sorted([*KPLIB.glob("*_n00200_*.kp"), *KPLIB.glob("*_n01000_*.kp")])
    paths, timeout = (paths[::9], 0.05) if quick else (paths, 0.3)
    times, or_tools = [], []
    for path in paths:
        problem = parse_numeric_layout(path.read_text())
        result = engine.solve(problem)
        expected = optima.get(path.name, result["value"])
        if error := SOLVER.check_result(problem, {"value": expected}, result):
            raise AssertionError(f"{path.name}: {error}")
        times.append(_time_solvers(problem, combo, timeout))
        or_tools.append(time_fastest_or_tools(problem, expected, timeout))
    name = f"{len(paths)} kplib knapsacks, as lists"
    engine_seconds = geometric_mean(time.engine_seconds or timeout for time in times)
    stopped = f"{or_tools.count(timeout)} unfinished, counted as {timeout} s"
    yield Comparison(
        name,
        f"the fastest OR-Tools solver for each ({stopped})",
        engine_seconds,
        geometric_mean(or_tools),
        target=None if quick else 20,  # the short timeout understates the ratio
    )
    if combo:
        yield Comparison(
            name,
            "COMBO",
            engine_seconds,
            geometric_mean(time.combo_seconds or timeout for time in times),
        )


def _measure_large_instance(rng: np.random.Generator, quick: bool) -> Iterator[Row]:
    items = 10_000 if quick else 100_000
    solve = partial(engine.solve, sample_pisinger(rng, "weak", items, 10**7))
    yield Measurement(
        f"A weakly correlated knapsack of {items:,} items", measure_min_cpu_time(solve)[1], "s"
    )
    yield Measurement("Its memory", measure_peak_megabytes(solve), "MB", at_most=50)
