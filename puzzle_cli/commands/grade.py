"""`puzzles grade`: score transcripts that were produced elsewhere, or a saved run again."""

from pathlib import Path
from typing import Annotated

import typer

from engine.errors import InputError
from puzzle_cli.options import AsJson, Jobs
from puzzle_cli.terminal import print_status


def grade_transcripts(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE|RUN",
            help="Task rows with messages or a completion, batch results, or a saved run.",
        ),
    ],
    tasks_path: Annotated[
        Path | None,
        typer.Option(
            "--tasks", metavar="FILE", help="The tasks to join to FILE, by custom_id or id."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("-m", "--model", metavar="NAME", help="The model's name in the results."),
    ] = None,
    output_directory: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output-dir", metavar="DIR", help="Save a run under DIR, for puzzles report."
        ),
    ] = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Score transcripts or batch results, or score a saved run again."""
    if not (path.is_dir() or tasks_path or model or output_directory):
        from puzzle_cli.row_grading import print_row_scores

        if not print_row_scores(path, jobs, as_json):
            raise typer.Exit(2)
        return

    from engine.evaluation.offline_grading import grade_results, rescore_runs
    from puzzle_cli.progress import show_progress
    from puzzle_cli.score_tables import print_results

    if path.is_dir() and (tasks_path or model):
        raise InputError(f"--tasks and -m apply only to a results file, got the saved run {path}")
    with show_progress("Grading", None) as advance:
        if path.is_dir():
            rows = rescore_runs(path, output_directory, advance)
        else:
            rows = grade_results(
                path,
                tasks_path,
                model=model,
                output_directory=output_directory,
                worker_count=jobs,
                on_task=advance,
            )
    print_results(rows, as_json)
    for directory in dict.fromkeys(Path(r["run"]).parent for r in rows if r["run"] and "env" in r):
        print_status(f"Saved in {directory}")
    if not any(row["errors"] < row["episodes"] for row in rows if "env" in row):
        raise typer.Exit(1)
