"""`puzzles report`: saved runs as an offline page, a table, a figure, CSV or JSON lines."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import InputError
from puzzle_cli.options import AsJson
from puzzle_cli.terminal import print_status

if TYPE_CHECKING:
    from engine.evaluation.summary import Summary

DEFAULT_OUTPUT = Path("report.html")
OUTPUT_SUFFIXES = (".html", ".htm", ".md", ".tex", ".svg", ".csv")


def write_report(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="RUN_DIR", help="Saved runs, or directories that contain some."),
    ],
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="An .html page, the leaderboard as an .md or .tex table or an .svg figure, or a "
            f".csv with a row for each episode. May be repeated. Default: {DEFAULT_OUTPUT}.",
        ),
    ] = None,
    episodes: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many episodes of each run the page embeds.")
    ] = 60,
    as_json: AsJson = False,
) -> None:
    """Rank and compare saved runs, on an offline page or as a table, a figure, CSV or JSON."""
    outputs = outputs or ([] if as_json else [DEFAULT_OUTPUT])
    for output in outputs:
        if output.suffix.lower() not in OUTPUT_SUFFIXES:
            raise InputError(f"-o must end in one of {', '.join(OUTPUT_SUFFIXES)}, got {output}")

    from engine.evaluation.saved_runs.reader import find_runs, open_run
    from engine.evaluation.summary import summarize_run
    from puzzle_cli.report.missing_runs import list_unstarted_warnings
    from puzzle_cli.report.runs import ReportRun

    directories, runs = find_runs(paths), []
    if outputs:
        needs_scores = as_json or any(output.suffix.lower() != ".csv" for output in outputs)
        runs = [ReportRun(directory, needs_scores) for directory in directories]
        summaries = [result.summary for run in runs for result in run.results]
    else:
        summaries = [one for path in directories for one in summarize_run(open_run(path))]
    if as_json:
        _print_json_rows(summaries)
    else:
        _warn_of_incomplete_runs(summaries)
    warnings = list_unstarted_warnings(paths, summaries)
    for warning in warnings:
        print_status(f"Warning: {warning}")
    if outputs:
        from puzzle_cli.report.writer import ReportWriter

        writer = ReportWriter(runs, warnings, episodes)
        for output in outputs:
            writer.write_file(output)
            print_status(f"Wrote {output}.")


def _print_json_rows(summaries: "list[Summary]") -> None:
    """Print each evaluation's rows in `summaries` as JSON, followed by its suite's row."""
    from engine.evaluation.summary import list_rows
    from puzzle_cli.score_tables import print_results

    evaluations: dict[object, list[Summary]] = {}
    for summary in summaries:
        directory = summary.path and summary.path.resolve().parent
        key = directory, summary.metadata.player, summary.metadata.suite
        evaluations.setdefault(key, []).append(summary)
    for evaluation in evaluations.values():
        print_results(list_rows(evaluation), as_json=True)


def _warn_of_incomplete_runs(summaries: "list[Summary]") -> None:
    for summary in summaries:
        if not summary.is_complete:
            row = summary.row
            name = f"{summary.path} ({row['variant']})" if row["variant"] else summary.path
            print_status(
                f"Warning: {name}: it stopped after {row['episodes']:,} of {row['planned']:,} "
                "episodes"
            )
