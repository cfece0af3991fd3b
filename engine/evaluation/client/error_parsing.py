"""Classification of a provider's error response.

Servers share HTTP statuses but no error codes, so this is the one module that matches their
messages. Everything else depends on the `ErrorCode` and `Rejection` values that it returns.
"""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from engine.evaluation.errors import ErrorCode
from engine.messages import Message, is_truncated

MAX_MESSAGE_LENGTH = 500
MAX_BODY_LENGTH = 20_000
"""Only this many characters of an error body are searched or redacted."""

INVALID_REQUEST_STATUSES = (400, 413, 422)
_CODE_BY_STATUS = {
    **dict.fromkeys((401, 403, 407), ErrorCode.AUTHENTICATION),
    **dict.fromkeys((402, 429), ErrorCode.RATE_LIMIT),
    **dict.fromkeys((301, 302, 303, 307, 308, 404, 405), ErrorCode.NOT_FOUND),
    **dict.fromkeys((408, 504, 524), ErrorCode.TIMEOUT),
    409: ErrorCode.SERVER,
}


class Rejection(Enum):
    """A part of a request that a server rejected, and that the client can send another way."""

    STREAM_OPTIONS = auto()
    STREAM = auto()
    MAX_TOKENS_NAME = auto()
    MAX_TOKENS_VALUE = auto()
    SYSTEM_MESSAGE = auto()


def _compile_alternatives(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


_CONTEXT_OVERFLOW = _compile_alternatives(
    r"context[ _](length|window|size|limit)",
    r"prompt (is too long|length)|input is too long|too large for model with",
    r"exceeds the maximum (number of tokens|allowed length)",
    r"longer than the (maximum model length|model)",
    r"reduce the length of the messages|exceeded model token limit|maximum prompt length",
    r"max_new_tokens` must be <=|`inputs` must have less than",
)
_CONTEXT_LENGTH = _compile_alternatives(
    r"(?:context length (?:is|of)|must be <=|context limit: \d+ \+ \d+ >) (\d{1,12})\b"
)
# In "at least 900 input tokens", the server stopped counting early.
_PROMPT_LENGTH = _compile_alternatives(
    r"(?<!at least )\b(\d{1,12}) (?:in the messages|in your prompt|tokens from the input"
    r"|of text input|input tokens|`inputs` tokens|\+ \d+ >)"
)
_MAX_COMPLETION_LENGTH = _compile_alternatives(r"supports at most (\d{1,12}) completion tokens")
_LIMIT_EXCEEDS_CONTEXT = _compile_alternatives(
    r"max_(completion_)?tokens=\d+ cannot be greater than max_model"
)
_UNSUPPORTED_MAX_TOKENS = _compile_alternatives(
    r"max_completion_tokens", r"unsupported.{0,40}max_tokens|max_tokens.{0,40}(un|not )supported"
)
_STREAM_OPTIONS = _compile_alternatives(r"stream_?options|include_?usage")
_STREAM = _compile_alternatives(r"\bstream(ing)?\b")
_UNSUPPORTED_STREAM = _compile_alternatives(
    r"(cannot use|not support|unsupported).{0,40}\bstream",
    r"\bstream.{0,40}(unsupported|not (yet )?(supported|implemented))",
)
_SYSTEM_MESSAGE = _compile_alternatives(
    r"\bsystem\W{1,3}(role|message|prompt|instruction)|\brole\b.{0,60}\bsystem\b",
    r"roles must alternate|only user and assistant roles|developer instruction is not enabled",
)
_PERMANENT_LIMIT = _compile_alternatives(
    r"insufficient[_ ](quota|balance|credits)", r"request too large"
)
_CONTENT_FILTER = _compile_alternatives(r"content[_ ](filter|policy|management policy)")
_RATE_LIMIT = _compile_alternatives(r"rate[_ ]limit|too many requests|insufficient_quota")
_TIMEOUT = _compile_alternatives(r"timed[ _-]?out|time[ _-]?out|deadline[ _]exceeded")


def is_context_overflow(status: int | None, text: str) -> bool:
    """Return whether an error says that the prompt and `max_tokens` exceed the model's context.

    Args:
        status: The HTTP status, or None for an error that has none, as inside a stream.
        text: The response body, or the message in it.
    """
    is_request_error = status is None or status in INVALID_REQUEST_STATUSES
    return is_request_error and _CONTEXT_OVERFLOW.search(text, 0, MAX_BODY_LENGTH) is not None


def is_empty_reply(message: Message, completion_tokens: int | None) -> bool:
    """Return whether `message` is empty because of the provider, not because of the model."""
    fields = (value for name, value in message.items() if name not in ("role", "finish_reason"))
    return not (completion_tokens or is_truncated(message) or any(fields))


def classify_error(status: int | None, text: str) -> ErrorCode:
    """Return the code of an error.

    Args:
        status: The HTTP status, or None for an error that has none, as inside a stream.
        text: The response body, or the message in it.
    """
    text = text[:MAX_BODY_LENGTH]
    if status in _CODE_BY_STATUS:
        return _CODE_BY_STATUS[status]
    if is_context_overflow(status, text):
        return ErrorCode.CONTEXT_OVERFLOW
    if (status is None or status in INVALID_REQUEST_STATUSES) and _CONTENT_FILTER.search(text):
        return ErrorCode.CONTENT_FILTER
    if status is None and _RATE_LIMIT.search(text):
        return ErrorCode.RATE_LIMIT
    if status is None or status >= 500:
        # An HTML error page may mention a timeout in a script, far from its title.
        if _TIMEOUT.search(text, 0, MAX_MESSAGE_LENGTH):
            return ErrorCode.TIMEOUT
        return ErrorCode.UNKNOWN if status is None else ErrorCode.SERVER
    return ErrorCode.INVALID_REQUEST if status >= 400 else ErrorCode.INVALID_RESPONSE


def find_rejections(status: int | None, text: str) -> frozenset[Rejection]:
    """Return the parts of the request that the error `text` names as unacceptable."""
    text = text[:MAX_BODY_LENGTH]
    is_request_error = status in INVALID_REQUEST_STATUSES
    is_limit_too_high = _MAX_COMPLETION_LENGTH.search(text) or _LIMIT_EXCEEDS_CONTEXT.search(text)
    if is_context_overflow(status, text) or (is_request_error and is_limit_too_high):
        return frozenset({Rejection.MAX_TOKENS_VALUE})
    # A validation error may echo the whole request, so only its message is searched.
    message = extract_error_message(text)
    is_rejected = {
        Rejection.MAX_TOKENS_NAME: is_request_error and _UNSUPPORTED_MAX_TOKENS.search(text),
        Rejection.STREAM_OPTIONS: is_request_error and _STREAM_OPTIONS.search(message),
        Rejection.STREAM: (_STREAM if is_request_error else _UNSUPPORTED_STREAM).search(message),
        # llama.cpp answers 500 when the chat template raises an exception.
        Rejection.SYSTEM_MESSAGE: (is_request_error or status in (500, None))
        and _SYSTEM_MESSAGE.search(message),
    }
    return frozenset(rejection for rejection, is_match in is_rejected.items() if is_match)


def parse_remaining_tokens(text: str) -> int | None:
    """Return the largest `max_tokens` that the server would accept, if the error `text` says."""
    text = text[:MAX_BODY_LENGTH]
    if max_length := _MAX_COMPLETION_LENGTH.search(text):
        return int(max_length[1])
    context_length, prompt_length = _CONTEXT_LENGTH.search(text), _PROMPT_LENGTH.search(text)
    if context_length and prompt_length:
        return int(context_length[1]) - int(prompt_length[1])
    return None


def is_permanent_limit(text: str) -> bool:
    """Return whether the error `text` reports a permanent limit, such as exhausted credit."""
    return _PERMANENT_LIMIT.search(text, 0, MAX_BODY_LENGTH) is not None


def parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the delay in seconds that `headers` request, as a number or as a date."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def extract_error_message(body_text: str) -> str:
    """Return the provider's own message in `body_text`, as one line of bounded length.

    The result is not redacted. Pass it to `Redactor.redact` if it may quote a key.
    """
    line = " ".join(_unwrap_error_json(body_text).split())
    return line if len(line) <= MAX_MESSAGE_LENGTH else f"{line[:MAX_MESSAGE_LENGTH]}..."


def _unwrap_error_json(text: str) -> str:
    """Return the innermost message in `text`, and any upstream one that OpenRouter attaches."""
    with suppress(ValueError, RecursionError):
        value, upstream_text = json.loads(text), None
        while isinstance(value, dict | list) and value:
            if isinstance(value, list):
                value = value[0]
                continue
            if isinstance(value.get("metadata"), dict):
                upstream_text = value["metadata"].get("raw")
            value = next(filter(None, map(value.get, ("error", "message", "detail", "msg"))), text)
        if isinstance(upstream_text, str):
            return f"{value}: {_unwrap_error_json(upstream_text)}"
        return str(value)
    return text
