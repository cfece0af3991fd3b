"""Runs knapsack solvers in a subprocess with a CPU timer, since not all support a timeout.

COMBO may only be used for academic or non-commercial purposes, so it is not included. Name a shared
library of it in `COMBO_LIBRARY`. That must export, with 64-bit `itype` and `stype`,

    stype combo(item *first, item *last, stype capacity, stype lower, stype upper,
                int define_solution, int relaxed)

where an item takes 24 bytes: its value, its weight, and 8 more for COMBO's own use. A compiler that
fuses multiplications with additions makes it loop forever on some large weights.
"""

import ctypes
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np
from ortools.algorithms.python.knapsack_solver import KnapsackSolver, SolverType

import engine

COMBO_VARIABLE = "COMBO_LIBRARY"
OR_TOOLS = [
    SolverType.KNAPSACK_MULTIDIMENSION_BRANCH_AND_BOUND_SOLVER,
    SolverType.KNAPSACK_MULTIDIMENSION_CP_SAT_SOLVER,
    SolverType.KNAPSACK_DIVIDE_AND_CONQUER_SOLVER,
    SolverType.KNAPSACK_MULTIDIMENSION_SCIP_MIP_SOLVER,
    SolverType.KNAPSACK_MULTIDIMENSION_CBC_MIP_SOLVER,
    SolverType.KNAPSACK_DYNAMIC_PROGRAMMING_SOLVER,
]
"""Every OR-Tools knapsack solver that takes more than 64 items."""

Prepare = Callable[[], Callable[[], int | None]]
"""Does the untimed setup, and returns the timed call, which returns a value or None."""


class TimedResult(NamedTuple):
    value: int
    seconds: float


def run_engine(problem: engine.Problem, timeout: float) -> TimedResult | None:
    """Time all of `engine.solve`: validating the input, solving, and listing the items."""

    def solve() -> int | None:
        try:
            return engine.solve(problem)["value"]
        except engine.InputError:
            return None

    return _run_in_subprocess(lambda: solve, timeout)


def run_combo(library: str, problem: engine.Problem, timeout: float) -> TimedResult | None:
    """Time only the C call, on items that are already in its memory layout."""
    combo = ctypes.CDLL(library).combo
    combo.restype = ctypes.c_int64
    combo.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int64] * 3 + [ctypes.c_int] * 2

    def prepare() -> Callable[[], int]:
        _disable_malloc_trimming()
        items = np.zeros((len(problem["weights"]), 3), np.int64)
        items[:, 0], items[:, 1] = problem["values"], problem["weights"]
        first, last = (row.ctypes.data_as(ctypes.c_void_p) for row in (items[0], items[-1]))
        return partial(combo, first, last, problem["capacity"], 0, 0, True, False)

    return _run_in_subprocess(prepare, timeout)


def _disable_malloc_trimming() -> None:
    """Keep freed memory mapped, since COMBO allocates its whole state buffer on each call."""
    trim_threshold, mmap_max = -1, -4
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(mmap_max, 0)
        mallopt(trim_threshold, 2**31 - 1)


def time_fastest_or_tools(problem: engine.Problem, optimum: int, timeout: float) -> float:
    """Return the minimum time in which an OR-Tools solver finds `optimum`, or else `timeout`."""

    def solve(solver_type: SolverType) -> int:
        solver = KnapsackSolver(solver_type, "benchmark")
        solver.init(problem["values"], [problem["weights"]], [problem["capacity"]])
        return solver.solve()

    for solver_type in OR_TOOLS:
        run = _run_in_subprocess(
            lambda solver_type=solver_type: partial(solve, solver_type), timeout
        )
        if run and run.value > optimum:
            raise AssertionError(
                f"{solver_type.name} found {run.value}, expected at most {optimum}"
            )
        if run and run.value == optimum:  # the MIP solvers may stop within a tolerance of it
            timeout = run.seconds
    return timeout


def _run_in_subprocess(prepare: Prepare, timeout: float) -> TimedResult | None:
    """Return the fastest of four runs, or one long run, or None if all exceed `timeout`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_repeat_timed_call, args=(prepare, timeout, sender))
    child.start()
    sender.close()
    child.join()
    runs = []
    with receiver:
        while True:
            try:
                runs.append(receiver.recv())
            except EOFError:
                break
    return min(
        (run for run in runs if run.seconds <= timeout), key=lambda r: r.seconds, default=None
    )


def _repeat_timed_call(prepare: Prepare, timeout: float, sender: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # COMBO prints there as it runs out of memory
    for _ in range(4):
        solve = prepare()
        signal.setitimer(signal.ITIMER_PROF, timeout + 0.02)  # a fresh child's first call is slow
        start = time.thread_time()  # under a CPU timer, `time.process_time` only moves in ticks
        value, seconds = solve(), time.thread_time() - start
        if value is None:
            return
        sender.send(TimedResult(value, seconds))
        if seconds >= 0.05:
            return
