"""Chat messages in OpenAI's format, and the conversion of other providers' messages to it."""

from engine.messages.chat import (
    Message,
    assistant,
    get_content_text,
    get_raw_content,
    get_tool_calls,
    system,
    user,
)
from engine.messages.finish_reasons import (
    FINISH_REASON_KEYS,
    FinishReason,
    get_finish_reason,
    is_truncated,
    parse_finish_reason,
)
from engine.messages.normalization import (
    assistant_messages,
    get_last_reply,
    normalize_messages,
    to_assistant_message,
)
from engine.messages.tool_calls import (
    MAX_CONSECUTIVE_NON_MOVES,
    get_tool_name,
    is_move,
    reject_unknown_calls,
    select_moves,
    sort_tool_results,
)

__all__ = [
    "FINISH_REASON_KEYS",
    "MAX_CONSECUTIVE_NON_MOVES",
    "FinishReason",
    "Message",
    "assistant",
    "assistant_messages",
    "get_content_text",
    "get_finish_reason",
    "get_last_reply",
    "get_raw_content",
    "get_tool_calls",
    "get_tool_name",
    "is_move",
    "is_truncated",
    "normalize_messages",
    "parse_finish_reason",
    "reject_unknown_calls",
    "select_moves",
    "sort_tool_results",
    "system",
    "to_assistant_message",
    "user",
]
