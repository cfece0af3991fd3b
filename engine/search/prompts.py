"""The prompt and the ping tool, with the parsers that players use for the prompt."""

import re
from functools import lru_cache
from typing import Any

from engine.messages import Message, system, user
from engine.search.rules import MAX_INVALID_TURNS, Actions, Rules
from engine.validation import validate_model

PING_TOOL: dict[str, Any] = {
    "type": "function",
    "function": {
        "name": "ping",
        "description": (
            "Take k noisy samples of the L1 distance from (x, y) to the target. "
            "Returns the samples and the budget left."
        ),
        "parameters": {
            "type": "object",
            "properties": {
                "x": {"type": "integer", "description": "The x of a cell on the board."},
                "y": {"type": "integer", "description": "The y of a cell on the board."},
                "k": {"type": "integer", "description": "Samples: 1 (default) up to those left."},
            },
            "required": ["x", "y"],
        },
    },
}

_SYSTEM = "You are searching for a hidden target in thick fog. {method}, then guess once."

_RULES = """\
A target is hidden on a board of integer cells (x, y), with x and y from {low} to {high}. \
Every cell is equally likely.

{ping} Each sample is the L1 distance \
|x - target_x| + |y - target_y| plus fresh noise, a uniform integer from -d to d, so it can be \
negative. {noise}

Guessing the exact cell pays {correct_reward} and any other guess pays 0. Each sample costs 1. \
Your budget of samples is {max_pings}, and a turn may hold several {call}s. Asking for more \
samples than are left ends the game with no guess, and those already taken still cost. An invalid \
{call}, such as one off the board, takes no samples, but {faulty_turns} turns with one also end \
the game.

A reply with no {request} is your one guess and ends the game. Finish it with x, then y, like this:
Answer: {example}"""

_TAG = "<ping>x y k</ping>"
_PHRASES: dict[Actions, dict[str, str]] = {
    "tools": {
        "method": "Use the ping tool",
        "ping": "The tool ping(x, y, k=1) takes k samples at a cell of the board.",
        "call": "call",
        "request": "tool call",
    },
    "text": {
        "method": "Send pings",
        "ping": (
            f"To take k samples at a cell (x, y) of the board, write {_TAG}, such as "
            "<ping>0 0 2</ping>, and end your reply. The next message gives the samples."
        ),
        "call": "ping",
        "request": "ping",
    },
}

_FIXED_NOISE = "In this game d is {d_min}."
_HIDDEN_NOISE = (
    "d is hidden and stays the same all game: it is a uniform integer from {d_min} to {d_max}."
)

_RULES_PATTERN = re.compile(
    r"with x and y from -?\d+ to (?P<target_range>\d+)\. .{0,400}?"
    r"(?:game d is|uniform integer from) (?P<d_min>\d+)(?: to (?P<d_max>\d+))?\.\s+"
    r"Guessing the exact cell pays (?P<correct_reward>\S+) .{0,80}?samples is (?P<max_pings>\d+)",
    re.DOTALL,
)


def list_tools(actions: Actions) -> list[dict[str, Any]]:
    return [PING_TOOL] if actions == "tools" else []


def build_prompt(rules: Rules, actions: Actions) -> list[Message]:
    noise = _FIXED_NOISE if rules.d_min == rules.d_max else _HIDDEN_NOISE
    target_range = rules.target_range
    text = _RULES.format(
        low=-target_range,
        high=target_range,
        noise=noise.format(d_min=rules.d_min, d_max=rules.d_max),
        correct_reward=str(rules.correct_reward).removesuffix(".0"),
        max_pings=rules.max_pings,
        faulty_turns=MAX_INVALID_TURNS,
        example=f"{min(3, target_range)} {-min(8, target_range)}",
        **_PHRASES[actions],
    )
    return [system(_SYSTEM.format(**_PHRASES[actions])), user(text)]


@lru_cache(maxsize=64)
def parse_rules(text: str) -> Rules | None:
    """Return the rules that the prompt `text` states, or None if it is not a prompt."""
    match = _RULES_PATTERN.search(text)
    if match is None:
        return None
    return validate_model(Rules, match.groupdict(default=match["d_min"]))


def parse_action_mode(prompt_text: str) -> Actions:
    return "text" if _TAG in prompt_text else "tools"
