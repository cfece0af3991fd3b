"""Stage 1 of reply parsing: convert any provider's messages to the engine's `Message`.

The inputs are OpenAI Chat Completions, OpenAI Responses and Anthropic Messages objects, as dicts
or as SDK objects. SDK objects are duck-typed, so no SDK is imported.
"""

import json
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from engine.errors import InputError
from engine.messages.chat import Message, assistant, get_raw_content, get_tool_calls
from engine.messages.finish_reasons import FINISH_REASON_KEYS, FinishReason, get_finish_reason

Fields = dict[str, Any]

_NORMALIZED_KEYS = frozenset(
    ("role", "content", "tool_calls", "tool_call_id", "finish_reason", "reasoning_content")
)
_NORMALIZED_REASONS = (None, *(reason.value for reason in FinishReason))
_PROVIDER_KEYS = frozenset(
    (*FINISH_REASON_KEYS, "type", "status", "incomplete_details", "function_call")
)
_ANTHROPIC_RESPONSE_KEYS = frozenset(("id", "model", "usage", "stop_sequence", "container"))
_SDK_ATTRIBUTES = (
    *_NORMALIZED_KEYS,
    *_PROVIDER_KEYS,
    *("choices", "message", "output", "text", "reasoning", "thinking", "summary", "id"),
    *("call_id", "tool_use_id", "function", "name", "arguments", "input"),
)
_REASONING_TYPES = ("thinking", "reasoning", "redacted_thinking")
_CLIENT_CALL_TYPES = ("function_call", "custom_tool_call")
_REDACTED_REASONING = "[redacted]"
"""The `reasoning_content` of a reply whose provider returned its reasoning encrypted or empty."""


def normalize_messages(conversation: object) -> list[Message]:
    """Convert a conversation to the engine's messages, without modifying it.

    Args:
        conversation: A list, or one entry of a list. An entry is a message, a choice, a whole
            response, a Responses item, a list of such items, or the text of an assistant message.

    Returns:
        Chat messages, in which adjacent Responses output items are one assistant message and each
        tool result is a `tool` message. An assistant message has string or null `content`, and
        may have `tool_calls`, `reasoning_content`, and a `FinishReason` value as `finish_reason`.
        An entry that is already in this form is returned itself, not copied.

    Raises:
        InputError: An entry has none of these forms, or is a response without exactly one choice.
    """
    messages: list[Message] = []
    output_items: list[Fields] = []
    for entry in _to_list(conversation):
        if not output_items and _is_normalized(entry):
            messages.append(entry)
            continue
        fields = _to_fields(entry)
        if fields is not None and _is_output_item(fields, continues_turn=bool(output_items)):
            output_items.append(fields)
            continue
        if output_items:
            messages.append(_merge_output_items(output_items))
            output_items = []
        messages += _convert_entry(entry, fields)
    return [*messages, _merge_output_items(output_items)] if output_items else messages


def assistant_messages(messages: object) -> list[Message]:
    """Return the assistant messages of `normalize_messages(messages)`."""
    entries, replies = _to_list(messages), []
    for entry in entries:  # each turn of an episode repeats this loop, so it avoids copying
        if type(entry) is dict and entry.get("role") in ("tool", "user", "system"):
            continue
        if not _is_normalized(entry):
            return [one for one in normalize_messages(entries) if one.get("role") == "assistant"]
        if entry["role"] == "assistant":
            replies.append(entry)
    return replies


def get_last_reply(messages: object) -> Message:
    """Return the last of `assistant_messages(messages)`, or {} if there is none."""
    entries = _to_list(messages)
    last_entries = entries[-2:]  # a Responses item may precede the last message of its turn
    replies = assistant_messages(last_entries) if all(map(_is_normalized, last_entries)) else []
    return (replies or assistant_messages(entries) or [{}])[-1]


def to_assistant_message(reply: object) -> Message:
    """Convert one reply to an assistant message.

    Args:
        reply: Text, a message, a choice, a whole response, or a list of Responses items.

    Returns:
        A new dict, in the form that `normalize_messages` describes.

    Raises:
        InputError: `reply` is not exactly one assistant message.
    """
    messages = normalize_messages(reply)
    roles = [message.get("role", "assistant") for message in messages]
    if roles != ["assistant"]:
        raise InputError(f"reply must be one assistant message, got roles {reprlib.repr(roles)}")
    return {"role": "assistant", **messages[0]}


def _is_normalized(entry: Any) -> bool:
    """Return whether `entry` needs no conversion. Each turn checks all earlier messages again."""
    if type(entry) is not dict or "role" not in entry or not _NORMALIZED_KEYS.issuperset(entry):
        return False
    content, calls = entry.get("content"), entry.get("tool_calls")
    if calls is not None:
        for call in calls if type(calls) is list else [None]:
            if type(call) is not dict or type(call.get("function")) is not dict:
                return False
    is_text = content is None or type(content) is str
    return is_text and entry.get("finish_reason") in _NORMALIZED_REASONS


def _to_list(value: Any) -> list[Any]:
    """Return the elements of a sequence or NumPy array, or else `[value]`."""
    if type(value) is list:
        return value
    if isinstance(value, str | bytes | Mapping) or hasattr(value, "model_dump"):
        return [value]
    return list(value) if isinstance(value, Iterable) else [value]


def _to_fields(value: Any) -> Fields | None:
    """Return the fields of `value` if it is a mapping or an SDK object, or else None."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return dict(value.model_dump(exclude_none=True, warnings=False))
    if value is None or isinstance(value, str | list):
        return None
    attributes = ((name, getattr(value, name, None)) for name in _SDK_ATTRIBUTES)
    return {name: field for name, field in attributes if field is not None} or None


def _get_blocks(content: object) -> list[Fields]:
    """Return `content`, which is text or a list of content blocks, as a list of blocks."""
    return [
        {"type": "text", "text": block} if isinstance(block, str) else _to_fields(block) or {}
        for block in _to_list(content)
    ]


def _convert_entry(entry: object, fields: Fields | None) -> list[Message]:
    """Convert a conversation's `entry`, which is not a Responses output item, to chat format."""
    if isinstance(entry, str):
        return [assistant(entry)]
    if fields is None:
        if isinstance(entry, list | tuple) and not any(isinstance(one, list) for one in entry):
            return normalize_messages(entry)
        raise InputError(
            f"a message must be text, a dict or an SDK object, got {reprlib.repr(entry)}"
        )
    if fields.get("role") == "assistant":
        return [_convert_assistant_message(fields)]
    if fields.get("role") is not None:
        return list(_convert_input_message(fields))
    if str(fields.get("type")).endswith("_call_output"):
        return [_create_tool_message(fields.get("call_id"), fields.get("output"))]
    return [_convert_response(fields)]


def _convert_response(fields: Fields) -> Message:
    """Convert `fields` of a response, choice or message without a role; leave others unchanged."""
    if fields.get("choices") is not None:
        choices = _to_list(fields["choices"])
        if len(choices) != 1:
            raise InputError(f"choices must have exactly one entry, got {len(choices)}")
        fields = _to_fields(choices[0]) or {}
    if (inner := _to_fields(fields.get("message"))) is not None:
        message = _convert_assistant_message(inner)
    elif fields.get("output") is not None:
        message = _merge_output_items(_get_blocks(fields["output"]))
    elif isinstance(fields.get("text"), str):
        message = assistant(fields["text"])
    elif "content" in fields or "tool_calls" in fields:
        return _convert_assistant_message(fields)
    else:
        return fields
    return _set_finish_reason(message, fields)


def _set_finish_reason(message: Message, source: Fields) -> Message:
    """Return `message` with the finish reason of `source`, if `source` has one."""
    reason = get_finish_reason(source)
    return message | {"finish_reason": reason.value} if reason else message


def _convert_assistant_message(fields: Fields) -> Message:
    """Convert a chat or Anthropic message's `fields`, keeping unknown ones such as signatures."""
    dropped_keys = _PROVIDER_KEYS | (_ANTHROPIC_RESPONSE_KEYS if fields.get("type") else set())
    message = {key: value for key, value in fields.items() if key not in dropped_keys}
    message["role"] = "assistant"
    calls = [
        call
        for key in ("tool_calls", "function_call")
        if fields.get(key) is not None
        for call in _to_list(fields[key])
    ]
    if not isinstance(fields.get("content"), str | None):
        blocks = _get_blocks(fields["content"])
        message["content"] = get_raw_content({"content": blocks})
        calls += [block for block in blocks if block.get("type") == "tool_use"]
        if reasoning := _join_reasoning(blocks):
            message["reasoning_content"] = reasoning
    if calls or fields.get("tool_calls") is not None:
        message["tool_calls"] = list(map(_convert_tool_call, calls))
    return _set_finish_reason(message, fields)


def _join_reasoning(blocks: list[Fields]) -> str:
    """Return the text of the reasoning blocks among `blocks`, or "" if there is no such block."""
    texts = [
        get_raw_content({"content": [part.get("text") for part in _get_blocks(block.get(key))]})
        for block in blocks
        if block.get("type") in _REASONING_TYPES
        for key in ("thinking", "reasoning", "text", "content", "summary")
    ]
    return "".join(texts) or (_REDACTED_REASONING if texts else "")


def _convert_tool_call(call: object) -> Fields:
    fields = _to_fields(call) or {}
    if (function := _to_fields(fields.get("function"))) is not None:
        return fields | {"function": function}
    source = _to_fields(fields.get("custom")) or fields
    arguments = source.get("input") if source.get("arguments") is None else source["arguments"]
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, default=str)
    return {
        "id": fields.get("call_id") or fields.get("id"),
        "type": "function",
        "function": {"name": source.get("name"), "arguments": arguments},
    }


def _convert_input_message(fields: Fields) -> Iterator[Message]:
    """Yield a `tool` message per Anthropic tool result in `fields`, then the remaining message."""
    if isinstance(fields.get("content"), str | None):
        yield fields
        return
    blocks = _get_blocks(fields["content"])
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for result in results:
        yield _create_tool_message(result.get("tool_use_id"), result.get("content"))
    if (text := get_raw_content({"content": blocks})) or not results:
        yield fields | {"content": text}


def _create_tool_message(call_id: object, content: object) -> Message:
    text = get_raw_content({"content": _get_blocks(content)})
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def _is_output_item(fields: Fields, continues_turn: bool) -> bool:
    """Return whether `fields` is a Responses output item, as opposed to a whole message."""
    item_type = str(fields.get("type"))
    if fields.get("role") is None:
        return item_type in ("reasoning", "mcp_list_tools") or item_type.endswith("_call")
    if fields["role"] != "assistant":
        return False
    return continues_turn or (
        item_type == "message"
        and any(block.get("type") == "output_text" for block in _get_blocks(fields.get("content")))
    )


def _merge_output_items(items: list[Fields]) -> Message:
    """Merge one turn's Responses `items`, dropping the calls that the provider executed."""
    parts = [_convert_assistant_message(item) for item in items if item.get("role") == "assistant"]
    message = assistant("\n\n".join(map(get_raw_content, parts)))
    calls = [call for part in parts for call in get_tool_calls(part)]
    calls += [_convert_tool_call(item) for item in items if item.get("type") in _CLIENT_CALL_TYPES]
    if calls:
        message["tool_calls"] = calls
    if reasoning := _join_reasoning(items):
        message["reasoning_content"] = reasoning
    return _set_finish_reason(message, items[-1]) if items else message
