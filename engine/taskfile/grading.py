"""Scoring the transcript in a row of a task file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from engine.game import AnyGame, Score, Task
from engine.messages import Message, assistant_messages, is_truncated
from engine.taskfile.rows import open_task
from engine.taskfile.transcripts import parse_transcript

UNFINISHED = "unfinished"
"""The outcome of a conversation that stops while the game awaits a reply."""


class GradedTranscript(NamedTuple):
    game: AnyGame
    task: Task
    messages: list[Message]
    """The task's prompt, then the row's normalized messages."""
    score: Score


def grade_row(row: Mapping[str, Any]) -> Score:
    """Score the `messages` or the `completion` of a row.

    Args:
        row: A row of a task file, with a transcript as `parse_transcript` describes.

    Returns:
        The episode's score, whose outcome is `unfinished` if the game still awaits a reply.

    Raises:
        RequestFailedError: The last reply's finish reason is an error or a content filter.
        InputError: The task or the transcript is invalid.
    """
    return grade_transcript(row).score


def grade_transcript(row: Mapping[str, Any]) -> GradedTranscript:
    """Score `row` as `grade_row` does, and also return its game, task and conversation."""
    game, task = open_task(row)
    messages, is_single_turn = parse_transcript(row, game, task)
    score = game.score(task, messages)
    is_final = is_single_turn or is_truncated(assistant_messages(messages)[-1])
    if not is_final and game.respond(task, messages):
        score = replace(score, outcome=UNFINISHED)
    return GradedTranscript(game, task, messages, score)
