"""Parses a ping from a tool call or a `<ping>` tag. An invalid one gives an error message."""

import json
import re
from functools import lru_cache
from typing import Any

from engine.replies import is_placeholder, plain
from engine.search.rules import Ping

MAX_ARGUMENT_CHARS = 1_000
TAG_FORMAT = "write a ping as <ping>x y k</ping>, with integers for x, y and k"

Call = Ping | str
"""A ping, or the error message for an invalid one."""

_MAX_TAG_CHARS = 60
_MAX_NUMBER_CHARS = 30
_INTEGER = re.compile(r"([-+]?[0-9]+)(?:\.0*)?")
_FORMAT_DESCRIPTION = re.compile(r"\W*+x\W++y(?:\W++k)?\W*+", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""["']? ?[=:] ?["']?""")
_PUNCTUATION = re.compile(r"""[(),;\[\]{}"']|^ping\b""")


def parse_ping_call(call: dict[str, Any]) -> Call:
    """Parse the arguments of a normalized `call` to the ping tool."""
    arguments = call["function"].get("arguments")
    if not isinstance(arguments, str):
        return _parse_arguments(arguments)
    if len(arguments) > MAX_ARGUMENT_CHARS:
        return f"the arguments are longer than {MAX_ARGUMENT_CHARS} characters"
    return _parse_json_arguments(arguments)


@lru_cache(maxsize=4096)  # every turn parses all the earlier calls again
def _parse_json_arguments(text: str) -> Call:
    try:
        arguments = json.loads(text)
        if isinstance(arguments, str):
            arguments = json.loads(arguments)
    except (ValueError, RecursionError):
        arguments = None
    return _parse_arguments(arguments)


def parse_ping_tag(content: str) -> Call | None:
    """Parse the `content` of a `<ping>` tag. Return None if it only describes the format."""
    if is_placeholder(content) or _FORMAT_DESCRIPTION.fullmatch(content):
        return None
    if len(content := content.strip()) > _MAX_TAG_CHARS:
        return TAG_FORMAT
    words = _PUNCTUATION.sub(" ", _ASSIGNMENT.sub("=", plain(content).lower())).split()
    arguments: dict[str, str] = {}
    for word, name in zip(words, Ping._fields, strict=False):
        label, _, value = word.rpartition("=")
        arguments[label or name] = value
    return _parse_arguments(arguments) if len(words) == len(arguments) > 1 else TAG_FORMAT


def _parse_arguments(arguments: object) -> Call:
    if not isinstance(arguments, dict):
        return 'the arguments must be a JSON object, such as {"x": 0, "y": 0, "k": 1}'
    if any(name not in Ping._fields for name in arguments):
        return "ping takes only x, y and k"
    x, y = parse_integer(arguments.get("x")), parse_integer(arguments.get("y"))
    k = 1 if arguments.get("k") is None else parse_integer(arguments["k"])
    if x is None or y is None:
        return "x and y must both be given, as integers"
    if k is None or k < 1:
        return "k must be an integer of at least 1"
    return Ping(x, y, k)


def parse_integer(value: object) -> int | None:
    """Return `value`, a number or its text, as an int, or None if it is not an integer."""
    if isinstance(value, str):
        match = len(value) <= _MAX_NUMBER_CHARS and _INTEGER.fullmatch(plain(value))
        return int(match[1]) if match else None
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int) and not isinstance(value, bool) else None
