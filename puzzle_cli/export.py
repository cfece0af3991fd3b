"""Generating the rows of a task file, in local processes or on a Dask cluster."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import engine
from engine.errors import RunError
from engine.evaluation.errors import RequestError
from engine.evaluation.players import load_player
from engine.game import AnyGame, Player, Task
from engine.io.storage import Row
from engine.parallel.executors import map_on_cluster, map_on_cores
from engine.taskfile import EXPERT, create_step_label_cells, create_transcript_cells, task_row
from engine.validation import parse_json, prefix_errors


@dataclass(frozen=True)
class RowOptions:
    player_name: str | None = None
    """The player whose transcript is added to each row."""
    single_reply_only: bool = False
    """Whether to omit tasks that take several turns."""
    has_step_labels: bool = False
    """Whether to add a proof with a label for each step."""


class _RowRequest(NamedTuple):
    env: str
    settings_json: str
    split: str | None
    task: int | Task


def generate_rows(
    selected: Iterable[tuple[AnyGame, int]],
    options: RowOptions,
    worker_count: int | None,
    dask_address: str | None,
) -> Generator[Row | None, None, None]:
    """Yield a row for each game and task index in `selected`, in order, or None if omitted."""
    requests = (_create_request(game, index) for game, index in selected)
    build_row = partial(_build_row, options)
    if dask_address:
        return map_on_cluster(build_row, requests, dask_address)
    return map_on_cores(build_row, requests, worker_count)


@lru_cache(maxsize=256)
def get_transcript_player(game: AnyGame, name: str) -> Player:
    return game.expert if name == EXPERT else load_player(game, name)


def _create_request(game: AnyGame, index: int) -> _RowRequest:
    if game.settings.problems_file is None:
        return _RowRequest(game.id, game.settings.model_dump_json(), game.split, index)
    # A worker may not see the file, so it is sent the task, which carries its own rules.
    return _RowRequest(game.id, "{}", None, game.task(index))


def _build_row(options: RowOptions, request: _RowRequest) -> Row | None:
    game = _load_game(request.env, request.settings_json)
    task = request.task if isinstance(request.task, Task) else game.task(request.task)
    if options.single_reply_only and game.needs_several_turns(task):
        return None
    row = task_row(game, task, request.split)
    if options.has_step_labels:
        with prefix_errors("--step-labels"):
            row |= create_step_label_cells(game, task)
    if (name := options.player_name) is None:
        return row
    try:
        with prefix_errors(f"the transcript of {task.id}"):
            return row | create_transcript_cells(
                game, task, name, get_transcript_player(game, name)
            )
    except RequestError as error:
        raise RunError(f"{task.id}: {error}") from None


@lru_cache(maxsize=256)
def _load_game(env: str, settings_json: str) -> AnyGame:
    return engine.load(env, **parse_json(settings_json))
