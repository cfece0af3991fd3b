"""The engine's message type, which is a message of OpenAI's Chat Completions API as a dict."""

from collections.abc import Mapping
from typing import Any

Message = dict[str, Any]
"""A chat message. An assistant's may also have `finish_reason` and `reasoning_content`."""


def assistant(text: str) -> Message:
    """Return an assistant message whose content is `text`."""
    return {"role": "assistant", "content": text}


def user(text: str) -> Message:
    """Return a user message whose content is `text`."""
    return {"role": "user", "content": text}


def system(text: str) -> Message:
    """Return a system message whose content is `text`."""
    return {"role": "system", "content": text}


def get_raw_content(message: Mapping[str, Any]) -> str:
    """Return the content of `message` as one string. Source offsets index this string."""
    content = message.get("content")
    if isinstance(content, list):
        return "".join(map(_get_part_text, content))
    return content if isinstance(content, str) else ""


def get_content_text(message: Mapping[str, Any]) -> str:
    """Return the content of `message` as one string, with CRLF line endings converted to LF."""
    return get_raw_content(message).replace("\r\n", "\n")


def get_tool_calls(message: Mapping[str, Any]) -> list[Any]:
    """Return the `tool_calls` of `message`, whose entries are not validated, or an empty list."""
    calls = message.get("tool_calls")
    return calls if isinstance(calls, list) else []


def _get_part_text(part: object) -> str:
    if isinstance(part, dict) and part.get("type") in (None, "text", "input_text", "output_text"):
        part = part.get("text")
    return part if isinstance(part, str) else ""
