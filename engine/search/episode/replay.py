"""Replay of the assistant's messages under a task's rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from engine.messages import Message, select_moves
from engine.search.prompts import build_prompt
from engine.search.reply_parser.guesses import FinalReply
from engine.search.reply_parser.moves import parse_move
from engine.search.reply_parser.pings import Call
from engine.search.rules import (
    MAX_INVALID_CALLS,
    MAX_INVALID_TURNS,
    TOOL_NAMES,
    Actions,
    Ping,
    Rules,
)
from engine.search.task import FogTask

Ending = Literal["replied", "over budget", "invalid calls"]
_NO_GUESS = FinalReply(None, False)


@dataclass(slots=True)
class EpisodeReplay:
    calls: list[Call] = field(default_factory=list)
    """The calls that received a result: a `Ping`, or the error message of an invalid one."""
    turn_starts: list[int] = field(default_factory=list)
    """The index in `calls` of the first call of each turn."""
    sample_count: int = 0
    invalid_call_count: int = 0
    ending: Ending | None = None
    last_reply: Message | None = None
    final: FinalReply = _NO_GUESS


def replay_episode(task: FogTask, messages: Sequence[Message]) -> EpisodeReplay:
    episode, invalid_turn_count = EpisodeReplay(), 0
    calls, target_range, budget = episode.calls, task.rules.target_range, task.rules.max_pings
    prompt_texts = _get_prompt_texts(task.rules, task.actions)
    for turn_index, message in enumerate(select_moves(messages, TOOL_NAMES)):
        episode.last_reply = message
        parsed = parse_move(message, task.actions, prompt_texts, turn_index)
        if isinstance(parsed, FinalReply):
            episode.ending, episode.final = "replied", parsed
            break
        episode.turn_starts.append(len(calls))
        has_invalid_call = False
        for call in parsed:
            if isinstance(call, str):
                calls.append(call)
            elif abs(call.x) > target_range or abs(call.y) > target_range:
                calls.append(
                    f"x and y must be on the board, from {-target_range} to {target_range}"
                )
            elif episode.sample_count + call.k > budget:
                episode.ending = "over budget"
                return episode
            else:
                calls.append(call)
                episode.sample_count += call.k
                continue
            episode.invalid_call_count += 1
            has_invalid_call = True
            if episode.invalid_call_count == MAX_INVALID_CALLS:
                break
        if has_invalid_call:
            invalid_turn_count += 1
            if (
                invalid_turn_count == MAX_INVALID_TURNS
                or episode.invalid_call_count == MAX_INVALID_CALLS
            ):
                episode.ending = "invalid calls"
                break
    return episode


@lru_cache(maxsize=64)
def _get_prompt_texts(rules: Rules, actions: Actions) -> tuple[str, ...]:
    return tuple(message["content"] for message in build_prompt(rules, actions))


def compute_readings(
    task: FogTask, calls: Iterable[Call], sample_count: int = 0
) -> list[list[int]]:
    """Return the readings of each of `calls`, given `sample_count` earlier samples."""
    readings = []
    for call in calls:
        x, y, k = call if isinstance(call, Ping) else (0, 0, 0)
        readings.append(
            [task.compute_reading(x, y, index) for index in range(sample_count, sample_count + k)]
        )
        sample_count += k
    return readings
