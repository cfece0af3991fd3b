"""`puzzles solve`: solve the problems in a file, alone or beside other solvers."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import InputError
from puzzle_cli.options import AsJson
from puzzle_cli.terminal import print_error, print_json, print_status

if TYPE_CHECKING:
    from engine.game import Problem
    from puzzle_cli.solver_comparison import SolverComparison


def solve_problems(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE", help="Problems or tasks: .json, .jsonl, .parquet, .kp or .txt."
        ),
    ],
    explain: Annotated[
        bool, typer.Option("--explain", help="Show a proof or a worked solution.")
    ] = False,
    solvers: Annotated[
        list[str] | None,
        typer.Option(
            "--solver",
            metavar="NAME",
            help="Also check and time python-constraint or your module:function. May be repeated.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Solve the logic or dynamic-programming problems in a file."""
    from engine.io.problem_files import read_problems
    from engine.validation import prefix_errors
    from puzzle_cli.solver_comparison import SolverComparison

    comparison = SolverComparison(solvers or [])
    problems: list[tuple[Path, str, Problem]] = []
    error_count = 0
    for file in files:
        try:
            problems += [(file, *located_problem) for located_problem in read_problems(file)]
        except InputError as error:
            print_error(str(error))
            error_count += 1
    for file, location, problem in problems:
        try:
            with prefix_errors(location):
                if as_json:
                    source = {"file": str(file)} if len(files) > 1 else {}
                    print_json(_build_json_record(problem, explain, comparison) | source)
                else:
                    has_heading = max(len(files), len(problems)) > 1
                    _print_result(location if has_heading else None, problem, explain, comparison)
        except InputError as error:
            print_error(str(error))
            error_count += 1
    for line in comparison.format_summaries():
        print_status(line)
    if error_count:
        raise typer.Exit(2)
    if any(result.fault for result in comparison.results):
        raise typer.Exit(1)


def _build_json_record(
    problem: Problem, explain: bool, comparison: SolverComparison
) -> dict[str, object]:
    from engine.registry import get_solver

    solver = get_solver(problem)
    record, results = comparison.solve_problem(solver, problem)
    if results:
        record["solvers"] = list(map(asdict, results))
    if explain:
        record |= solver.get_explanation_fields(problem)
        views = solver.explain(problem)
        record["explanation"] = [{"view": type(v).__name__.lower(), **asdict(v)} for v in views]
    return record


def _print_result(
    location: str | None, problem: Problem, explain: bool, comparison: SolverComparison
) -> None:
    from engine.registry import get_solver
    from engine.views import Text, View
    from puzzle_cli.view_renderer import render_views

    solver = get_solver(problem)
    reference_result, results = comparison.solve_problem(solver, problem)
    views: list[View] = (
        [Text(f"== {reference_result.get('id', location)} ==", "")] if location else []
    )
    views += solver.show(problem, reference_result)
    if explain:
        views += solver.explain(problem)
    if results:
        views.append(Text("", "\n".join(result.format_line() for result in results)))
    render_views(views)
