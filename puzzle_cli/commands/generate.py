"""`puzzles generate`: write tasks as JSONL or Parquet, or as requests for a batch API."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import InputError
from puzzle_cli.options import (
    EnvArgs,
    Jobs,
    MaxTokens,
    RequiredEnvIds,
    Sampling,
    Temperature,
    load_games,
    parse_json_object,
    parse_level_range,
    parse_settings,
)
from puzzle_cli.terminal import print_status

if TYPE_CHECKING:
    from engine.game import AnyGame
    from engine.io.storage import Row


class OutputFormat(StrEnum):
    TASKS = "tasks"
    OPENAI_BATCH = "openai-batch"


def generate_tasks(
    ids: RequiredEnvIds,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A .jsonl or .parquet file.")
    ],
    row_count: Annotated[
        int | None,
        typer.Option(
            "-n", "--num-examples", min=1, metavar="N", help="Rows. Default: the sets' sizes."
        ),
    ] = None,
    env_args: EnvArgs = None,
    levels: Annotated[
        str | None, typer.Option(metavar="A-B", help="Levels to cycle through, such as 4-12.")
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(metavar="W,W", help="Each game's weight: 3,1 or JSON by id. Default: equal."),
    ] = None,
    start: Annotated[int, typer.Option(min=0, metavar="N", help="The first row's index.")] = 0,
    transcripts: Annotated[
        bool, typer.Option("--transcripts", help="Add the expert's worked conversation.")
    ] = False,
    player: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Add this player's conversation: optimal, shortcut, random or module:function.",
        ),
    ] = None,
    step_labels: Annotated[
        bool,
        typer.Option(
            "--step-labels", help="Add a proof with labelled steps, in TRL's stepwise format."
        ),
    ] = False,
    output_format: Annotated[
        OutputFormat,
        typer.Option(
            "--format",
            help="openai-batch writes requests for eval tasks, and the tasks as NAME.tasks.jsonl.",
        ),
    ] = OutputFormat.TASKS,
    model: Annotated[
        str | None, typer.Option("-m", "--model", metavar="NAME", help="The batch's model.")
    ] = None,
    max_tokens: MaxTokens = None,
    temperature: Temperature = None,
    sampling: Sampling = None,
    jobs: Jobs = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")
    ] = None,
) -> None:
    """Write tasks to a file, by default from the train split."""
    from engine.evaluation.batch_requests import BatchWriter
    from engine.evaluation.plan import merge_sampling
    from engine.io.atomic_write import write_atomically
    from engine.io.storage import get_row_writer
    from engine.taskfile import EXPERT
    from engine.taskfile.task_selection import TaskSelection
    from puzzle_cli.export import RowOptions, generate_rows, get_transcript_player
    from puzzle_cli.progress import show_progress

    if dask and jobs:
        raise InputError(
            f"--jobs {jobs} cannot be combined with --dask, which sets the worker count"
        )
    write_rows = get_row_writer(output)
    player = player or (EXPERT if transcripts else None)
    parameters = merge_sampling(parse_json_object(sampling, "--sampling"), max_tokens, temperature)
    if step_labels and (player or output_format is not OutputFormat.TASKS):
        raise InputError(
            "--step-labels cannot be combined with --transcripts, --player or --format"
        )
    batch = None
    if output_format is OutputFormat.OPENAI_BATCH:
        if player:
            raise InputError(
                "--format openai-batch cannot be combined with --transcripts or --player"
            )
        batch = BatchWriter(output, model, parameters)
    elif model or parameters:
        raise InputError("-m, -t, -T and --sampling require --format openai-batch")
    games = _load_games(ids, env_args, default_split="eval" if batch else "train")
    for game in games:
        _check_not_overwritten(game, [output, batch.tasks_path] if batch else [output])
        if player:
            get_transcript_player(game, player)
    selection = TaskSelection(games, _parse_weights(weights, games), parse_level_range(levels))
    indexes = range(start, start + (row_count or selection.size))
    if not (total := selection.count_tasks(indexes)):
        size = selection.count_tasks(range(indexes.stop))
        raise InputError(f"--start {start} is past the end: the set has {size} tasks")

    options = RowOptions(player, single_reply_only=batch is not None, has_step_labels=step_labels)
    skipped_count = 0
    with (
        show_progress("Generating", total) as advance,
        closing(generate_rows(selection.select_tasks(indexes), options, jobs, dask)) as rows,
    ):

        def track_rows() -> Iterator[Row]:
            nonlocal skipped_count
            for row in rows:
                if row is None:
                    skipped_count += 1
                else:
                    yield row
                advance()

        if batch:
            batch.write_rows(track_rows())
        else:
            with write_atomically(output) as file:
                write_rows(track_rows(), file)
    notes = [f"{skipped_count:,} that take several turns are left out"] if skipped_count else []
    if row_count and total < row_count:
        notes += [f"{g.id}: the set has {g.fixed_size:,}" for g in games if g.fixed_size]
    count = total - skipped_count
    destination = f"{batch.tasks_path}, and their requests to {output}" if batch else output
    suffix = f" ({'; '.join(notes)})" if notes else ""
    print_status(f"Wrote {count:,} {'task' if count == 1 else 'tasks'} to {destination}{suffix}.")


def _load_games(ids: list[str], env_args: str | None, default_split: str) -> list[AnyGame]:
    settings_by_id = parse_settings(ids, env_args)
    for settings in settings_by_id.values():
        if settings.get("split") is None and settings.get("problems_file") is None:
            settings["split"] = default_split
    return load_games(settings_by_id)


def _check_not_overwritten(game: AnyGame, outputs: list[Path]) -> None:
    source = game.settings.problems_file
    for output in outputs:
        if source and output.exists() and output.samefile(source):
            raise InputError(f"{output} is the problems_file; write to another file")


def _parse_weights(text: str | None, games: list[AnyGame]) -> dict[str, float]:
    if text is None or text.lstrip().startswith("{"):
        return parse_json_object(text, "--weights")
    try:
        return {game.id: float(word) for game, word in zip(games, text.split(","), strict=True)}
    except ValueError:
        raise InputError(
            f"--weights must have a number for each of the {len(games)} games, got {text!r}"
        ) from None
