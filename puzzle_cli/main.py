"""The entry point: the list of commands, and the exit status of each kind of error."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import engine
from engine.errors import InputError, RunError
from puzzle_cli.commands import baseline, evaluate, generate, grade, play, report, solve
from puzzle_cli.terminal import print_engine_logs, print_error

_GC_ALLOCATION_THRESHOLD = 50_000

app = typer.Typer(
    help="Puzzle environments for language models, with an exact solver behind every reward.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("eval")(evaluate.evaluate_policy)
app.command("baseline")(baseline.measure_baselines)
app.command("solve")(solve.solve_problems)
app.command("generate")(generate.generate_tasks)
app.command("grade")(grade.grade_transcripts)
app.command("play")(play.play_game)
app.command("report")(report.write_report)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print("puzzle-engine", engine.__version__)
        raise typer.Exit


@app.callback()
def _parse_common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Imports and compilation allocate millions of long-lived objects. Frequent collections, and
    # the interpreter's last one, would scan them for most of a second.
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Line buffering detects a closed pipe while typer can still exit without a traceback.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    try:
        with print_engine_logs():
            app()
    except InputError as error:
        print_error(str(error))
        sys.exit(2)
    except (RunError, OSError) as error:
        print_error(str(error))
        sys.exit(1)
