"""Calls to tools that are not the game's, such as a Python tool that the user's harness adds.

A *move* is an assistant message that a game reads. A message whose tool calls are all to other
tools is not a move: its text is ignored, and it uses no turn.
"""

import json
import reprlib
from collections.abc import Sequence

from engine.messages.chat import Message, get_tool_calls
from engine.messages.normalization import assistant_messages

MAX_CONSECUTIVE_NON_MOVES = 10
"""The limit at which `Game.respond` ends a live episode. `Game.score` skips any number."""


def get_tool_name(call: Message) -> str:
    """Return the lower-case tool name of a normalized `call`, or "" if it has none.

    Some servers leave part of the chat template on the name, as in `functions.ping<|channel|>`.
    """
    name = call["function"].get("name")
    if not isinstance(name, str):
        return ""
    return name.lower().partition("<|")[0].removeprefix("functions.")


def is_move(message: Message, tool_names: Sequence[str] = ()) -> bool:
    """Return whether a normalized assistant `message` calls no tool, or one of `tool_names`."""
    calls = message.get("tool_calls") or ()
    for call in calls:
        if call["function"].get("name") in tool_names or get_tool_name(call) in tool_names:
            return True
    return not calls


def select_moves(messages: object, tool_names: Sequence[str] = ()) -> list[Message]:
    """Return the moves of a conversation.

    Args:
        messages: A conversation, in any form that `normalize_messages` accepts.
        tool_names: The lower-case names of the game's tools.

    Returns:
        The normalized assistant messages, except those that call only other tools.
    """
    replies = assistant_messages(messages)
    return [reply for reply in replies if "tool_calls" not in reply or is_move(reply, tool_names)]


def reject_unknown_calls(message: Message, tool_names: Sequence[str] = ()) -> list[Message]:
    """Return an error result for each call in `message` to a tool outside `tool_names`."""
    return [
        {"role": "tool", "tool_call_id": call.get("id"), "content": _format_error(name, tool_names)}
        for call in get_tool_calls(message)
        if (name := get_tool_name(call)) not in tool_names
    ]


def _format_error(name: str, tool_names: Sequence[str]) -> str:
    available = f"only {', '.join(tool_names)}" if tool_names else "nor any other"
    error = f"There is no tool {reprlib.repr(name)}, {available}. To answer, reply with no call."
    return json.dumps({"error": error})


def sort_tool_results(message: Message, replies: list[Message]) -> list[Message]:
    """Return `replies` with the tool results first, in the order of the calls in `message`."""
    calls = get_tool_calls(message)
    call_indices = {str(call.get("id")): index for index, call in enumerate(calls)}
    return sorted(
        replies,
        key=lambda reply: (
            call_indices.get(str(reply["tool_call_id"]), 0)
            if reply["role"] == "tool"
            else len(calls)
        ),
    )
