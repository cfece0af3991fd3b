"""The messages that answer pings, and the parser that players use for them."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import Any

from engine.messages import Message, user
from engine.search.episode.replay import EpisodeReplay, compute_readings
from engine.search.reply_parser.moves import get_ping_calls
from engine.search.rules import Ping, Sample
from engine.search.task import FogTask


def build_ping_results(task: FogTask, episode: EpisodeReplay) -> list[Message]:
    """Return the results of `episode`'s last turn: a message per tool call, or a line per tag."""
    calls = episode.calls[episode.turn_starts[-1] :]
    earlier_sample_count = episode.sample_count - sum(
        call.k for call in calls if isinstance(call, Ping)
    )
    samples_left, lines = task.rules.max_pings - earlier_sample_count, []
    for call, samples in zip(
        calls, compute_readings(task, calls, earlier_sample_count), strict=True
    ):
        samples_left -= len(samples)
        result: dict[str, Any]
        if isinstance(call, str):
            result = {"error": f"No samples taken: {call}.", "samples_left": samples_left}
        else:
            result = {"x": call.x, "y": call.y, "samples": samples, "samples_left": samples_left}
        lines.append(json.dumps(result))
    if tool_calls := get_ping_calls(episode.last_reply or {}):
        return list(map(_build_tool_message, tool_calls, lines))
    return [user("\n".join(lines))]


def _build_tool_message(call: Any, content: str) -> Message:
    call_id = call.get("id") if isinstance(call, dict) else None
    return {
        "role": "tool",
        "tool_call_id": call_id if isinstance(call_id, str) else "",
        "content": content,
    }


@lru_cache(maxsize=4096)  # each turn parses all earlier results again
def parse_samples(text: str) -> tuple[Sample, ...]:
    """Return the samples in the result message `text`. An error result has none."""
    samples: list[Sample] = []
    for line in text.splitlines():
        with suppress(ValueError, KeyError, TypeError):
            result = json.loads(line)
            samples += [Sample(result["x"], result["y"], reading) for reading in result["samples"]]
    return tuple(samples)
