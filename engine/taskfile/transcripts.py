"""Extraction of the conversation from a row's `messages` or `completion` column."""

from collections.abc import Mapping
from itertools import dropwhile
from typing import Any, NamedTuple

from engine.errors import InputError
from engine.game import AnyGame, Task
from engine.io.row_parser import get_cell, parse_completion_cell, parse_messages_cell
from engine.messages import (
    FINISH_REASON_KEYS,
    FinishReason,
    Message,
    assistant_messages,
    get_content_text,
    get_finish_reason,
    select_moves,
)


class RequestFailedError(InputError):
    """A row's request failed or was filtered, so the row has no reply to score."""


class Transcript(NamedTuple):
    messages: list[Message]
    """The task's prompt, then the row's normalized messages from its first reply onwards."""
    is_single_turn: bool
    """Whether the row gives one move as `completion`, so that no further turn was offered."""


def parse_transcript(row: Mapping[str, Any], game: AnyGame, task: Task) -> Transcript:
    """Extract the conversation that a row records.

    Args:
        row: A row with `messages` or `completion`, in any format that `normalize_messages`
            accepts. A finish reason in one of its columns applies to the last reply.
        game: The row's game, from `open_task`.
        task: The row's task.

    Returns:
        The normalized conversation.

    Raises:
        RequestFailedError: The last reply's finish reason is an error or a content filter.
        InputError: The row has no reply, has two that differ, or omits part of the episode.
    """
    completion_cell = get_cell(row, "completion")
    messages = _drop_prompt(parse_messages_cell(get_cell(row, "messages")))
    completion = _drop_prompt(parse_completion_cell(completion_cell))
    final_replies = [assistant_messages(source)[-1] for source in (messages, completion) if source]
    finish_cells = {column: row.get(column) for column in (*FINISH_REASON_KEYS, "status")}
    reason = _select_finish_reason([finish_cells, *final_replies])
    if reason is not None and reason.is_failure:
        raise RequestFailedError(f"the request failed: its finish_reason is {reason.value!r}")
    if len(set(map(get_content_text, final_replies))) > 1:
        # Typically an expert's transcript beside a model's reply, which would inflate the score.
        raise InputError("messages and completion end differently; keep only the one to grade")
    if messages and completion_cell is not None and not completion:
        raise InputError("completion holds no reply, though messages does; keep only one of them")
    if not final_replies:
        raise InputError('no messages or completion to grade (an empty reply is "")')

    conversation = [*game.prompt(task), *(messages or completion)]
    if reason is not None:
        index = max(i for i, message in enumerate(conversation) if message["role"] == "assistant")
        conversation[index] = conversation[index] | {"finish_reason": reason.value}
    is_single_turn = not messages and len(select_moves(completion, game.tool_names)) == 1
    if is_single_turn:
        _check_single_reply(game, task, conversation, isinstance(completion_cell, str))
    game.check_transcript(task, conversation)
    return Transcript(conversation, is_single_turn)


def _drop_prompt(messages: list[Message]) -> list[Message]:
    return list(dropwhile(lambda message: message["role"] != "assistant", messages))


def _select_finish_reason(sources: list[Mapping[str, Any]]) -> FinishReason | None:
    """Return the most severe finish reason in `sources`: `stop` does not override a truncation."""
    reasons = filter(None, map(get_finish_reason, sources))
    return max(
        reasons, key=lambda reason: (reason.is_failure, reason is FinishReason.LENGTH), default=None
    )


def _check_single_reply(
    game: AnyGame, task: Task, conversation: list[Message], is_text: bool
) -> None:
    """Raise `InputError` if the only move in `conversation` may be the last of a longer episode."""
    if not game.needs_several_turns(task):
        return
    score = game.score(task, conversation)
    # If a metric indicates a misconfigured server, the game's warning is the better diagnostic.
    has_warning = any(score.metrics[name] for name in game.warnings)
    if score.solved or (is_text and not has_warning) or game.respond(task, conversation):
        raise InputError(
            "one reply cannot finish this task; give the whole conversation as messages, "
            "or generate tasks with settings that allow an answer in the first turn"
        )
