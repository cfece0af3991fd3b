"""Detection of stored fog transcripts that omit pings, which would inflate the reward."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from engine.errors import InputError
from engine.messages import Message, get_content_text, reject_unknown_calls
from engine.search.episode.replay import compute_readings, replay_episode
from engine.search.rules import TOOL_NAMES, Ping
from engine.search.task import FogTask


def is_hit_without_pings(task: FogTask, messages: Sequence[Message]) -> bool:
    """Return whether `messages` guess the target of `task` without taking a sample."""
    episode = replay_episode(task, messages)
    return episode.final.guess == task.target and not episode.sample_count


def check_stored_readings(task: FogTask, messages: Sequence[Message]) -> None:
    """Raise `InputError` if a ping result in `messages` is not one that its pings produce."""
    pings = [call for call in replay_episode(task, messages).calls if isinstance(call, Ping)]
    samples_left, expected = task.rules.max_pings, {}
    for ping, samples in zip(pings, compute_readings(task, pings), strict=True):
        samples_left -= ping.k
        expected[samples_left] = [ping.x, ping.y, samples]
    for samples_left, stored in _parse_stored_results(messages):
        if stored != expected.get(samples_left):
            raise InputError(
                f"messages has the readings (x, y, samples) {stored} at samples_left="
                f"{samples_left}, but replaying its pings gives {expected.get(samples_left)}; "
                "give every turn of the conversation, with the task that was played"
            )


def _parse_stored_results(messages: Sequence[Message]) -> Iterator[tuple[int, list[Any]]]:
    """Yield `samples_left` and `[x, y, samples]` for each well-formed ping result in `messages`."""
    other_call_ids: list[object] = []
    for message in messages:
        if message["role"] == "assistant":
            other_call_ids = [
                error["tool_call_id"] for error in reject_unknown_calls(message, TOOL_NAMES)
            ]
        elif message["role"] != "tool" or message.get("tool_call_id") not in other_call_ids:
            for line in get_content_text(message).splitlines():
                with suppress(ValueError, KeyError, TypeError, OverflowError, RecursionError):
                    result = json.loads(line)
                    yield int(result["samples_left"]), [result[k] for k in ("x", "y", "samples")]
