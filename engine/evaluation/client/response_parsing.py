"""Conversion of a chat completion, as any server writes it, to a `Completion`."""

import json
import math
import re
import reprlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from engine.evaluation.client.error_parsing import extract_error_message, is_empty_reply
from engine.evaluation.client.provider_error import ProviderError
from engine.evaluation.errors import ErrorCode
from engine.evaluation.policy import Completion
from engine.messages import (
    FinishReason,
    Message,
    assistant,
    get_finish_reason,
    get_tool_calls,
    to_assistant_message,
)

TOOL_CALL_ID_LENGTH = 9
"""The length of a tool call id. Mistral accepts no other length."""


def parse_completion(body: Any, max_tokens: int | None) -> Completion:
    """Return the reply and token usage in the first choice of a response.

    Args:
        body: The decoded JSON of a chat completion.
        max_tokens: The request's token limit, if any. A reply of exactly that length is truncated,
            whatever its finish reason says.

    Raises:
        RequestError: `body` reports an error, or its reply was filtered, is unfinished, or is
            empty with no tokens generated. The message is not redacted.
    """
    if (recovered := recover_failed_tool_call(body)) is not None:
        return recovered
    choice = _get_first_choice(body)
    _raise_reported_error(body, choice)
    finish_reason = _get_valid_finish_reason(body, choice)
    message = _parse_message(choice["message"])
    usage = parse_usage(body.get("usage"))
    # Gemini reports a tool call that it cannot parse this way, and that is the model's failure.
    is_malformed_call = "malformed_function_call" in str(choice.get("finish_reason")).lower()
    if finish_reason is not FinishReason.LENGTH:
        if is_empty_reply(message, usage.get("completion_tokens")) and not is_malformed_call:
            raise ProviderError(
                ErrorCode.INVALID_RESPONSE, "the reply is empty and has no completion tokens"
            )
        reported_count = _get_count(body.get("usage"), "completion_tokens")
        if max_tokens and max_tokens in (reported_count, usage.get("completion_tokens")):
            finish_reason = FinishReason.LENGTH
    return Completion(message | {"finish_reason": finish_reason.value}, usage)


def recover_failed_tool_call(body: Any) -> Completion | None:
    """Return the model's text if `body` is Groq's error for a tool call that it cannot parse."""
    with suppress(LookupError, TypeError):
        if body["error"]["code"] == "tool_use_failed":
            message = assistant(str(body["error"]["failed_generation"]))
            return Completion(message | {"finish_reason": FinishReason.STOP.value})
    return None


def build_history_message(body: Any, completion: Completion) -> Message:
    """Return the reply in `body` for later requests, with its signatures, reasoning and parts."""
    original = _get_first_choice(body).get("message")
    original = original if isinstance(original, dict) else {}
    message = {
        name: value
        for name, value in original.items()
        if value and name not in ("tool_calls", "function_call", "finish_reason")
    }
    message["role"] = "assistant"
    calls = completion.message.get("tool_calls")
    content = message.get("content")
    # Tool calls among the parts are sent as `tool_calls`, and must not be repeated.
    if isinstance(content, list) and (original.get("tool_calls") or not calls):
        return message | ({"tool_calls": calls} if calls else {})
    text = completion.message["content"]
    return message | ({"content": text, "tool_calls": calls} if calls else {"content": text or ""})


def sanitize_json(value: Any, transform_text: Callable[[str], str]) -> Any:
    """Return `value` as strict JSON in valid Unicode, with `transform_text` applied to its strings.

    A surrogate pair that was split between two chunks is rejoined, and a lone one is replaced.
    """
    if isinstance(value, str):
        return transform_text(value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    if isinstance(value, list):
        return [sanitize_json(item, transform_text) for item in value]
    if isinstance(value, dict):
        return {
            sanitize_json(name, transform_text): sanitize_json(item, transform_text)
            for name, item in value.items()
        }
    return None if isinstance(value, float) and not math.isfinite(value) else value


def parse_usage(usage: Any) -> dict[str, int]:
    """Return the token counts in a response's `usage`, with reasoning inside completion tokens."""
    prompt_count = _get_count(usage, "prompt_tokens", "input_tokens")
    completion_count = _get_count(usage, "completion_tokens", "output_tokens")
    if prompt_count is None and completion_count is None:
        return {}
    total_count = _get_count(usage, "total_tokens")
    details = usage.get("completion_tokens_details") or usage.get("output_tokens_details")
    reasoning_count = _get_count(details, "reasoning_tokens")
    if reasoning_count is None:
        reasoning_count = _get_count(usage, "reasoning_tokens")
    surplus = max(0, (total_count or 0) - (prompt_count or 0) - (completion_count or 0))
    if prompt_count is None:
        prompt_count = surplus or None
    elif completion_count is None:
        completion_count = surplus if total_count else None
    elif surplus:  # Gemini and xAI count reasoning only in the total
        completion_count += surplus
        reasoning_count = reasoning_count or surplus
    if reasoning_count and reasoning_count > (completion_count or 0):
        completion_count = (completion_count or 0) + reasoning_count
    counts = {
        "prompt_tokens": prompt_count,
        "completion_tokens": completion_count,
        "reasoning_tokens": reasoning_count,
    }
    return {name: count for name, count in counts.items() if count is not None}


def _get_count(counts: Any, *names: str) -> int | None:
    """Return the first of `names` whose value in `counts` is a non-negative number."""
    for name in names:
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            if 0 <= (count := int(counts[name])) < 2**53:
                return count
    return None


def _get_first_choice(body: Any) -> dict[str, Any]:
    with suppress(LookupError, TypeError):
        if isinstance(choice := body["choices"][0], dict):
            return choice
    return {}


def _raise_reported_error(body: Any, choice: dict[str, Any]) -> None:
    """Raise the error in a 200 response's `body`, as a gateway sends if its provider fails late."""
    if not isinstance(body, dict):
        return
    error = body.get("error") or choice.get("error") or (body.get("object") == "error" and body)
    if not error:
        return
    fields = error if isinstance(error, dict) else {}
    codes = (str(fields.get(name)) for name in ("code", "status", "status_code"))
    status = next((int(code) for code in codes if re.fullmatch(r"[45][0-9]{2}", code)), None)
    raise ProviderError.from_response(status, json.dumps({"error": error}, ensure_ascii=False))


def _get_valid_finish_reason(body: Any, choice: dict[str, Any]) -> FinishReason:
    """Return the finish reason of `choice`, or raise if it has no reply that can be scored."""
    finish_reason = get_finish_reason(choice)
    if finish_reason is FinishReason.FILTERED:
        raise ProviderError(ErrorCode.CONTENT_FILTER, "the provider filtered the reply")
    message = choice.get("message")
    if not (isinstance(message, dict) and isinstance(message.get("content"), str | list | None)):
        summary = extract_error_message(json.dumps(body))
        raise ProviderError(
            ErrorCode.INVALID_RESPONSE, f"the response is not a chat completion: {summary}"
        )
    if finish_reason is None or finish_reason is FinishReason.ERROR:
        value = reprlib.repr(choice.get("finish_reason"))
        raise ProviderError(
            ErrorCode.INVALID_RESPONSE,
            f"the reply did not finish: its finish_reason is {value}",
            is_interrupted=True,
        )
    return finish_reason


def _parse_message(original: dict[str, Any]) -> Message:
    """Return the fields of the message `original` that are saved and scored."""
    normalized = to_assistant_message(original | {"role": "assistant"})
    content = normalized.get("content") or _get_text(original, "refusal")
    message: Message = {"role": "assistant", "content": content or normalized.get("content")}
    if reasoning := _get_text(normalized, "reasoning_content") or _get_text(original, "reasoning"):
        message["reasoning_content"] = reasoning
    if calls := get_tool_calls(normalized):
        message["tool_calls"] = list(map(_complete_tool_call, calls))
    return message


def _get_text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def _complete_tool_call(call: dict[str, Any]) -> dict[str, Any]:
    """Return `call` with every field that the API requires. Others, as signatures, are kept."""
    arguments = call["function"].get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments)
    return {name: value for name, value in call.items() if name != "index"} | {
        "id": str(call.get("id") or secrets.token_hex(8)[:TOOL_CALL_ID_LENGTH]),
        "type": "function",
        "function": {"name": str(call["function"].get("name") or ""), "arguments": arguments},
    }
