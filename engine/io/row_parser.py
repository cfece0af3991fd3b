"""Parsing the cells of a task file's row, as pandas, `datasets` or a CSV file store them."""

import re
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from engine.errors import InputError
from engine.game import AnyGame, Task
from engine.messages import Message, assistant, normalize_messages
from engine.python_parser import parse_literal
from engine.registry import get_game_class
from engine.validation import parse_json, prefix_errors, validate_model

FORMAT = 2
READABLE_FORMATS = (1, 2)
ROLES = ("system", "developer", "user", "assistant", "tool", "function")

_SERIALIZED_OBJECT_START = re.compile(r"""\s*+\[?\s*+"?\{\s*+\\?["']""")
_SERIALIZED_MESSAGES_START = re.compile(
    r"""\s*+\[\s*+(?:\]\s*+\Z"""
    r"""|\{\s*+["'](?:content|role["']: ?["'](?:system|user|assistant|model))["'])"""
)
_ENTRY_KEYS = frozenset(("role", "choices", "finish_reason", "call_id", "object"))
"""Keys that tell a serialized message, choice, response or item from a reply that is JSON."""
_DESERIALIZATION_ERRORS = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def get_cell(row: Mapping[str, Any], column: str) -> Any:
    """Return `row[column]`, or None if it is absent or is pandas' NaN or NA."""
    value = row.get(column)
    is_missing = value != value if isinstance(value, float) else type(value).__name__ == "NAType"
    return None if is_missing else value


def parse_stored_task(row: Mapping[str, Any]) -> tuple[type[AnyGame], Task]:
    """Return the game class and the task of `row`, or raise `InputError` if a cell is invalid."""
    version, env, task = (get_cell(row, column) for column in ("format", "env", "task"))
    if version is not None and str(version).removesuffix(".0") not in map(str, READABLE_FORMATS):
        raise InputError(
            f"format is {reprlib.repr(version)}; this version reads formats up to {FORMAT}"
        )
    if not isinstance(env, str):
        raise InputError(
            f"env must name the game, as in the rows of `puzzles generate`, got {reprlib.repr(env)}"
        )
    if not isinstance(task, str):
        raise InputError(
            f"task must be the JSON string that `puzzles generate` wrote, got {reprlib.repr(task)}"
        )
    game_class = get_game_class(env)
    with prefix_errors("task"):
        return game_class, validate_model(game_class.task_type, parse_json(task))


def parse_messages_cell(value: object) -> list[Message]:
    """Return the normalized messages of the `messages` cell `value`, or raise `InputError`."""
    if value is None or (isinstance(value, str) and not value):  # CSV stores null as ""
        return []
    if isinstance(value, str):
        with prefix_errors("messages"):
            value = _deserialize_entries(value) or parse_json(value)
    return _parse_entries(value, "messages")


def parse_completion_cell(value: object) -> list[Message]:
    """Return the normalized messages of the `completion` cell `value`, or raise `InputError`.

    Text is one reply, unless it is a serialized message, response or list of messages.
    """
    if isinstance(value, str):
        return _deserialize_entries(value) or [assistant(value)]
    return [] if value is None else _parse_entries(value, "completion")


def is_malformed_message_list(value: object) -> bool:
    """Return whether `value` is a serialized list of messages that is empty or does not parse."""
    return (
        isinstance(value, str)
        and _SERIALIZED_MESSAGES_START.match(value) is not None
        and not _deserialize_entries(value)
    )


def _deserialize_entries(text: str) -> list[Message] | None:
    """Parse `text` as messages in JSON, or in the Python syntax that pandas writes to CSV."""
    if _SERIALIZED_OBJECT_START.match(text):
        for deserialize in (parse_json, parse_literal):
            with suppress(*_DESERIALIZATION_ERRORS):
                value = deserialize(text)
                entries = value if isinstance(value, list) else [value]
                if any(isinstance(one, str) or _ENTRY_KEYS & set(one) for one in entries):
                    messages = _parse_entries(entries, "messages")
                    if entries is value or messages[0]["role"] == "assistant":
                        return messages
    return None


def _parse_entries(value: Any, column: str) -> list[Message]:
    if hasattr(value, "tolist"):  # a row of a pandas frame holds arrays
        value = value.tolist()
    if isinstance(value, str | bytes | int | float | None):
        raise InputError(
            f"{column} must be a list of messages, a message or a response, "
            f"got {reprlib.repr(value)}"
        )
    entries = []
    for index, entry in enumerate(value if isinstance(value, list | tuple) else [value]):
        with prefix_errors(f"{column}[{index}]"):
            entries.append(_parse_entry(entry, allows_text=column == "completion"))
    with prefix_errors(column):
        messages = normalize_messages(entries)
        for message in messages:
            if message.get("role") not in ROLES:
                raise InputError(
                    f"expected a message, a choice or a response, got {reprlib.repr(message)}"
                )
    return messages


def _parse_entry(entry: object, allows_text: bool) -> object:
    """Validate one `entry` of a cell, and remove the nulls that a columnar format adds to it."""
    if isinstance(entry, str):
        if allows_text:
            return _deserialize_entries(entry) or entry
        entry = parse_json(entry)  # `datasets` stores messages of differing shapes as JSON
        if not isinstance(entry, dict):
            raise InputError(f"a message must be an object, got {reprlib.repr(entry)}")
    if not isinstance(entry, dict):
        return entry
    fields = {
        key: value.tolist() if hasattr(value, "tolist") else value
        for key, value in entry.items()
        if value is not None
    }
    if "role" in fields and fields["role"] not in ROLES:
        role = reprlib.repr(fields["role"])
        raise InputError(f"role must be one of {', '.join(ROLES)}, got {role}")
    if not isinstance(content := fields.get("content"), str | list | None):
        raise InputError(f"content must be text or a list of parts, got {reprlib.repr(content)}")
    return fields
