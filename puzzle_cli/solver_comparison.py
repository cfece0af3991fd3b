"""Checks and times external solvers against the built-in solver, on the same problems."""

import copy
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from time import perf_counter
from typing import Literal

from engine.errors import InputError
from engine.game import Problem
from engine.io.user_code import describe_exception, import_function
from engine.solver import Result, Solver

ExternalSolver = Callable[[Problem], object]


@dataclass(frozen=True)
class SolverResult:
    """One external solver's outcome on one problem. The field names are JSON keys."""

    name: str
    verdict: Literal["right", "wrong", "crashed"]
    fault: str | None
    """The error message, unless the verdict is `right`."""
    seconds: float | None
    """The external solver's time, or None if it crashed."""
    our_seconds: float
    """The built-in solver's time."""

    def format_line(self) -> str:
        """Return the verdict, both times and any error message as one line."""
        if self.seconds is None:
            return f"{self.name} crashed: {self.fault}"
        times = f"{_format_duration(self.seconds)}, ours {_format_duration(self.our_seconds)}"
        error_suffix = f": {self.fault}" if self.fault else ""
        return f"{self.name} is {self.verdict} ({times}){error_suffix}"


class SolverComparison:
    """Accumulates the results of the solvers named by `--solver`.

    Times are wall-clock, because an external solver may use threads or a subprocess.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.results: list[SolverResult] = []
        self._user_solvers = {
            name: import_function(name) if ":" in name else None for name in names
        }
        self._warmed_up_types: set[str] = set()

    def solve_problem(self, solver: Solver, problem: Problem) -> tuple[Result, list[SolverResult]]:
        """Return the result of the built-in `solver` and one result per external solver.

        Raises:
            InputError: `problem` is invalid, or a named solver does not support its type.
        """
        external_solvers = {name: self._get_solver(solver, name) for name in self._user_solvers}
        problem_type = str(problem.get("type"))
        # The first problem of each type is solved twice, to exclude import and compile time.
        if external_solvers and problem_type not in self._warmed_up_types:
            _run_solvers(solver, external_solvers, problem)
            self._warmed_up_types.add(problem_type)
        reference_result, results = _run_solvers(solver, external_solvers, problem)
        self.results += results
        return reference_result, results

    def _get_solver(self, solver: Solver, name: str) -> ExternalSolver:
        if external_solver := self._user_solvers[name] or solver.external_solvers.get(name):
            return external_solver
        choices = " or ".join([*solver.external_solvers, "your own module:function"])
        raise InputError(f"--solver: no solver {name!r} for this problem; use {choices}")

    def format_summaries(self) -> Iterator[str]:
        """Yield a line of verdict counts and total times for each solver that has run."""
        for name in self._user_solvers:
            if results := [result for result in self.results if result.name == name]:
                yield _format_summary(name, results)


def _run_solvers(
    solver: Solver, external_solvers: dict[str, ExternalSolver], problem: Problem
) -> tuple[Result, list[SolverResult]]:
    start_time = perf_counter()
    reference_result = solver.solve(problem)
    reference_seconds = perf_counter() - start_time
    results = []
    for name, external_solver in external_solvers.items():
        problem_copy = copy.deepcopy(problem)  # the external solver may mutate its argument
        try:
            with redirect_stdout(sys.stderr):  # its output must not corrupt that of `--json`
                start_time = perf_counter()
                external_result = external_solver(problem_copy)
                seconds = perf_counter() - start_time
        except (Exception, SystemExit) as error:
            crash = describe_exception(error)
            results.append(SolverResult(name, "crashed", crash, None, reference_seconds))
        else:
            message = solver.check_result(problem, reference_result, external_result)
            verdict: Literal["right", "wrong"] = "wrong" if message else "right"
            results.append(SolverResult(name, verdict, message, seconds, reference_seconds))
    return reference_result, results


def _format_summary(name: str, results: list[SolverResult]) -> str:
    verdicts = [result.verdict for result in results]
    counts = (f"{verdicts.count(verdict)} {verdict}" for verdict in ("right", "wrong", "crashed"))
    summary = f"{name}: {', '.join(counts)}."
    if correct_results := [result for result in results if result.verdict == "right"]:
        external_time = _format_duration(sum(result.seconds or 0 for result in correct_results))
        reference_time = _format_duration(sum(result.our_seconds for result in correct_results))
        summary += f" Its right answers took {external_time}; ours took {reference_time}."
    return summary


def _format_duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
