"""The forms in which a request can be sent, and the next one to try when a server rejects it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from engine.evaluation.client.error_parsing import (
    INVALID_REQUEST_STATUSES,
    Rejection,
    find_rejections,
)
from engine.evaluation.client.provider_error import ProviderError
from engine.evaluation.errors import ErrorCode
from engine.messages import Message, get_content_text

EMPTY_REPLY_PLACEHOLDER = "(no reply)"
_STANDARD_FIELDS = ("role", "content", "tool_calls")


class Workaround(Enum):
    """A departure from the default request. It changes what is sent, never what is saved."""

    OMIT_STREAM_OPTIONS = auto()
    DISABLE_STREAM = auto()
    FORCE_STREAM = auto()
    """Overrides `DISABLE_STREAM`."""
    USE_MAX_COMPLETION_TOKENS = auto()
    """Not the default, since some servers ignore that name without an error."""
    MERGE_SYSTEM_MESSAGE = auto()
    REPAIR_HISTORY = auto()
    """Replaces the model's own empty replies and malformed tool calls with valid ones."""
    OMIT_PROVIDER_FIELDS = auto()
    """For a server that rejects its own extra fields, such as `reasoning_content`, as input."""


Workarounds = frozenset[Workaround]


@dataclass(frozen=True)
class Request:
    model: str
    sampling: Mapping[str, Any]
    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]]
    max_tokens: int | None

    def build_body(self, workarounds: Workarounds) -> dict[str, Any]:
        """Return the JSON body of this request with `workarounds` applied."""
        messages = list(self.messages)
        if Workaround.MERGE_SYSTEM_MESSAGE in workarounds:
            messages = _merge_system_message(messages)
        if Workaround.REPAIR_HISTORY in workarounds:
            messages = list(map(_repair_reply, messages))
        if Workaround.OMIT_PROVIDER_FIELDS in workarounds:
            messages = list(map(_omit_provider_fields, messages))
        body = {**self.sampling, "model": self.model, "messages": messages}
        if self.tools:
            body["tools"] = list(self.tools)
        if self.max_tokens is not None:
            uses_new_name = Workaround.USE_MAX_COMPLETION_TOKENS in workarounds
            body["max_completion_tokens" if uses_new_name else "max_tokens"] = self.max_tokens
        if is_streamed(workarounds):
            body["stream"] = True
            if Workaround.OMIT_STREAM_OPTIONS not in workarounds:
                body["stream_options"] = {"include_usage": True}
        return body

    def select_workaround(
        self, error: ProviderError, workarounds: Workarounds, is_stream_verified: bool
    ) -> Workaround | None:
        """Return a further workaround that may avoid `error` and that changes the body, or None.

        Args:
            error: The failure of this request under `workarounds`.
            workarounds: Those already applied.
            is_stream_verified: Whether the server has accepted an earlier streamed request.
        """
        body = self.build_body(workarounds)
        for workaround in _propose_workarounds(error, workarounds, is_stream_verified):
            if self.build_body(workarounds | {workaround}) != body:
                return workaround
        return None


def is_streamed(workarounds: Workarounds) -> bool:
    return Workaround.FORCE_STREAM in workarounds or Workaround.DISABLE_STREAM not in workarounds


def _propose_workarounds(
    error: ProviderError, workarounds: Workarounds, is_stream_verified: bool
) -> Iterator[Workaround]:
    """Yield the workarounds that `error` names, then those that may explain an unspecific one."""
    rejections = find_rejections(error.status, error.body)
    if Rejection.MAX_TOKENS_VALUE in rejections:
        return
    if Rejection.MAX_TOKENS_NAME in rejections:
        yield Workaround.USE_MAX_COMPLETION_TOKENS
    if Rejection.STREAM_OPTIONS in rejections:
        yield Workaround.OMIT_STREAM_OPTIONS
    if Rejection.STREAM in rejections:
        yield Workaround.DISABLE_STREAM if is_streamed(workarounds) else Workaround.FORCE_STREAM
    if Rejection.SYSTEM_MESSAGE in rejections:
        yield Workaround.MERGE_SYSTEM_MESSAGE
    is_invalid = (
        error.code is ErrorCode.INVALID_REQUEST and error.status in INVALID_REQUEST_STATUSES
    )
    if is_invalid or error.status == 500:
        yield Workaround.REPAIR_HISTORY
    if is_invalid:
        yield Workaround.OMIT_PROVIDER_FIELDS
        if not is_stream_verified:
            yield Workaround.OMIT_STREAM_OPTIONS
            yield Workaround.DISABLE_STREAM


def _merge_system_message(messages: list[Message]) -> list[Message]:
    """Return `messages` with a leading system message moved into the first user message."""
    if [message.get("role") for message in messages[:2]] != ["system", "user"]:
        return messages
    content = "\n\n".join(map(get_content_text, messages[:2]))
    return [messages[1] | {"content": content}, *messages[2:]]


def _repair_reply(message: Message) -> Message:
    if message.get("role") != "assistant":
        return message
    if calls := message.get("tool_calls"):
        return message | {"tool_calls": list(map(_repair_tool_call, calls))}
    if get_content_text(message).strip():
        return message
    return message | {"content": EMPTY_REPLY_PLACEHOLDER}


def _repair_tool_call(call: dict[str, Any]) -> dict[str, Any]:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    try:
        is_valid = isinstance(json.loads(arguments, parse_constant=int), dict)  # NaN is not JSON
    except (ValueError, RecursionError):
        is_valid = False
    function = {
        "name": re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed",
        "arguments": arguments if is_valid else json.dumps({"unreadable": arguments}),
    }
    return call | {"function": function}


def _omit_provider_fields(message: Message) -> Message:
    if message.get("role") != "assistant":
        return message
    standard = {name: message[name] for name in _STANDARD_FIELDS if name in message}
    if isinstance(standard.get("content"), list):
        standard["content"] = get_content_text(message)
    return standard
