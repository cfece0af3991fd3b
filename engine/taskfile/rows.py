"""Conversion between tasks and the rows of a task file."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from engine.game import AnyGame, Task, TextPlayer
from engine.io.row_parser import FORMAT, parse_stored_task
from engine.io.storage import Row
from engine.loader import load
from engine.messages import assistant_messages, get_content_text

EXPERT = "expert"
"""The `player` column of a transcript that `Game.expert` played."""


def task_row(game: AnyGame, task: Task, split: str | None, transcript: bool = False) -> Row:
    """Convert a task to a row. Column types do not depend on the game, so files can be combined.

    Args:
        game: The game that `task` belongs to.
        task: The task to export.
        split: The `split` column, or None for a user's own problem.
        transcript: Whether to add the expert's episode and its score.

    Returns:
        The row, as a dict of JSON values.

    Raises:
        InputError: `transcript` is set and the expert's worked solution is too long to show.
    """
    row = {
        "format": FORMAT,
        "env": game.id,
        "split": split or "own",
        "id": task.id,
        "facets": json.dumps(task.facets),
        "prompt": game.prompt(task),
        "tools": json.dumps(game.get_tools(task)),
        "task": task.to_json(),
    }
    return row | create_transcript_cells(game, task, EXPERT, game.expert) if transcript else row


def create_step_label_cells(game: AnyGame, task: Task) -> Row:
    """Return the cells of TRL's stepwise format for a sampled proof of `task`.

    That format's `prompt` is a string, so it replaces the row's list of messages.

    Raises:
        InputError: `game` has no steps to label.
    """
    messages = game.sample_step_transcript(task)
    replies = [get_content_text(message) for message in assistant_messages(messages)]
    steps = game.label_steps(task, messages)
    return {
        "prompt": "\n\n".join(map(get_content_text, game.prompt(task))),
        "completions": [replies[step.turn][step.start : step.end] for step in steps],
        "labels": [step.label == "valid" for step in steps],
    }


def create_transcript_cells(game: AnyGame, task: Task, name: str, player: TextPlayer) -> Row:
    """Play `task` with `player`, and return the cells that record the episode under `name`."""
    messages = game.play(task, player)
    score = game.score(task, messages)
    # If only assistant messages have some key, `datasets` infers an open schema for messages.
    # Otherwise a file without tool calls could not be loaded together with one that has them.
    stored = [one | {"refusal": None} if one["role"] == "assistant" else one for one in messages]
    return {"player": name, "messages": stored, "reward": score.reward, "solved": score.solved}


def open_task(row: Mapping[str, Any]) -> tuple[AnyGame, Task]:
    """Load the game and the task of a row.

    Args:
        row: A row with the columns `env` and `task`.

    Returns:
        The game under its default settings, and the task, which holds its own rules.

    Raises:
        InputError: `format`, `env` or `task` is invalid.
    """
    game_class, task = parse_stored_task(row)
    return _load_default_game(game_class.id), task


@cache
def _load_default_game(env: str) -> AnyGame:
    return load(env)
