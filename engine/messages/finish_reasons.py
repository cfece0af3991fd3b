"""The mapping from each provider's finish reasons to the engine's five."""

from collections.abc import Mapping
from enum import Enum, StrEnum
from typing import Any


class FinishReason(StrEnum):
    """Why generation ended. Messages store the plain string value."""

    STOP = "stop"
    """The model ended its turn, or generated a stop string."""
    LENGTH = "length"
    """The server truncated the reply, at a token limit or on detecting repetition."""
    TOOL_CALLS = "tool_calls"
    FILTERED = "content_filter"
    ERROR = "error"

    @property
    def is_failure(self) -> bool:
        """Whether the request failed, so that the reply does not measure the model."""
        return self in (FinishReason.FILTERED, FinishReason.ERROR)


FINISH_REASON_KEYS = ("finish_reason", "stop_reason", "done_reason", "finishReason")
"""The finish reason keys, by precedence.

Beside `finish_reason`, vLLM's `stop_reason` is the stop string.
"""

_SPELLINGS = {
    FinishReason.STOP: (
        "stop stop_sequence stop_string eos eos_token end_turn complete completed "
        "malformed_function_call"
    ),
    FinishReason.LENGTH: (
        "length max_length max_tokens max_new_tokens max_output_tokens max_completion_tokens "
        "token_limit limit model_length context_length model_context_window_exceeded "
        "repetition incomplete truncated"
    ),
    FinishReason.TOOL_CALLS: "tool_calls tool_call tool_use function_call",
    FinishReason.FILTERED: (
        "content_filter content_filtered guardrail_intervened refusal safety recitation "
        "prohibited_content blocklist spii sensitive"
    ),
    FinishReason.ERROR: (
        "error abort aborted failed cancelled canceled timeout network_error "
        "insufficient_system_resource"
    ),
}
_REASON_BY_SPELLING = {
    spelling: reason for reason, spellings in _SPELLINGS.items() for spelling in spellings.split()
}


def parse_finish_reason(value: object) -> FinishReason | None:
    """Map a provider's finish reason to the engine's.

    Args:
        value: A string in any case (`max_tokens`, `STOP`), an enum member or its string form
            (`FinishReason.MAX_TOKENS`), or SGLang's `{"type": "stop"}`.

    Returns:
        The finish reason, or None if `value` is missing or unknown.
    """
    if isinstance(value, Enum):
        value = value.value if isinstance(value.value, str) else value.name
    elif isinstance(value, dict):
        value = value.get("type")
    if not isinstance(value, str):
        return None
    name = value.strip().lower().rpartition(".")[2].replace("-", "_")
    return _REASON_BY_SPELLING.get(
        name.removeprefix("finish_reason_").removeprefix("function_call_filter: ")
    )


def get_finish_reason(fields: Mapping[str, Any]) -> FinishReason | None:
    """Return the finish reason in the `fields` of a message, choice, response or row, or None."""
    for key in FINISH_REASON_KEYS:
        if (value := fields.get(key)) is not None and (reason := parse_finish_reason(value)):
            return reason
    status = fields.get("status")
    if not isinstance(status, str):
        return None
    if status == "incomplete":
        details = fields.get("incomplete_details")
        cause = (
            details.get("reason") if isinstance(details, dict) else getattr(details, "reason", 0)
        )
        return parse_finish_reason(cause) or FinishReason.LENGTH
    is_responses_object = "output" in fields or "type" in fields
    return parse_finish_reason(status) if is_responses_object else None


def is_truncated(message: Mapping[str, Any]) -> bool:
    """Return whether the finish reason of `message` is `FinishReason.LENGTH`."""
    return get_finish_reason(message) is FinishReason.LENGTH
