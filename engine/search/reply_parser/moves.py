"""Parses a move: the pings that it requests, or else its guess."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from engine.messages import Message, assistant, get_tool_calls, get_tool_name, user
from engine.replies import (
    ANSWER_TAGS,
    extract_visible_text,
    find_elements,
    mask_reasoning_elements,
)
from engine.search.reply_parser.guesses import FinalReply, parse_final_reply
from engine.search.reply_parser.pings import TAG_FORMAT, Call, parse_ping_call, parse_ping_tag
from engine.search.rules import MAX_INVALID_CALLS, MAX_PINGS, TOOL_NAMES, Actions

_MAX_TAGS = MAX_PINGS + MAX_INVALID_CALLS
"""The limit on parsed ping tags. Every episode ends within this many."""
_TURN_END_CHARS = 2_000
"""The number of characters before an invented user turn that are searched for a move."""
_MAX_CACHED_CHARS = 10_000
_TEXT_MESSAGE_KEYS = frozenset(("role", "content", "finish_reason"))


def get_ping_calls(message: Message) -> list[Any]:
    """Return the calls to the ping tool in `message`, which is one of `select_moves`."""
    calls = get_tool_calls(message)
    for call in calls:  # every turn replays all the earlier ones, so the usual case copies nothing
        if call["function"].get("name") not in TOOL_NAMES:
            return [one for one in calls if get_tool_name(one) in TOOL_NAMES]
    return calls


def parse_move(
    message: Message, actions: Actions, prompt_texts: tuple[str, ...] = (), turn_index: int = 0
) -> Iterable[Call] | FinalReply:
    """Return the pings of the move `message` or, if it has none, its guess.

    `prompt_texts` and `turn_index` identify an echoed prompt, as in `extract_visible_text`.
    """
    if message.get("tool_calls"):
        return map(parse_ping_call, get_ping_calls(message))
    content, finish_reason = message.get("content") or "", message.get("finish_reason")
    if _TEXT_MESSAGE_KEYS.issuperset(message) and len(content) <= _MAX_CACHED_CHARS:
        return _parse_cached_text_move(content, finish_reason, actions, prompt_texts, turn_index)
    return _parse_text_move(message, actions, prompt_texts, turn_index)


@lru_cache(maxsize=4096)  # every turn parses all the earlier replies again
def _parse_cached_text_move(
    content: str,
    finish_reason: str | None,
    actions: Actions,
    prompt_texts: tuple[str, ...],
    turn_index: int,
) -> tuple[Call, ...] | FinalReply:
    message = assistant(content) | {"finish_reason": finish_reason}
    return _parse_text_move(message, actions, prompt_texts, turn_index)


def _parse_text_move(
    message: Message, actions: Actions, prompt_texts: tuple[str, ...], turn_index: int
) -> tuple[Call, ...] | FinalReply:
    prompt, tags = list(map(user, prompt_texts)), ("ping", *ANSWER_TAGS)
    source = extract_visible_text(
        message, _ends_with_move, prompt, turn_index, tags, has_game_tools=True
    )
    text = mask_reasoning_elements(source.text)
    if actions == "tools":
        return parse_final_reply(text)
    parsed_tags = (parse_ping_tag(tag[1]) for tag in find_elements(text, "ping")[:_MAX_TAGS])
    if calls := tuple(call for call in parsed_tags if call is not None):
        return calls
    guess, has_call_as_text = parse_final_reply(text)
    # No server was asked to parse a call, so a ping in another format is the model's error.
    return (TAG_FORMAT,) if has_call_as_text and guess is None else FinalReply(guess, False)


def _ends_with_move(text: str) -> bool:
    return any(parse_final_reply(text[-_TURN_END_CHARS:]))
