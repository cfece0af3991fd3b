"""Encoders from a chat message to each provider's format, written from the providers' schemas."""

import json
from types import SimpleNamespace

ANTHROPIC_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


def to_chat_message(message):
    return message


def to_chat_choice(message):
    inner = {key: value for key, value in message.items() if key != "finish_reason"}
    return {"index": 0, "message": inner, "finish_reason": message.get("finish_reason")}


def to_chat_response(message):
    return {"id": "chatcmpl-1", "object": "chat.completion", "choices": [to_chat_choice(message)]}


def to_responses_items(message):
    status = {"length": "incomplete", None: None}.get(message.get("finish_reason"), "completed")
    items = []
    if reasoning := message.get("reasoning_content"):
        summary = [{"type": "summary_text", "text": reasoning}]
        items.append({"type": "reasoning", "id": "rs_1", "summary": summary})
    if message.get("content") or not message.get("tool_calls"):
        content = [{"type": "output_text", "text": message["content"], "annotations": []}]
        items.append({"type": "message", "role": "assistant", "content": content, "status": status})
    for call in message.get("tool_calls", []):
        call_fields = {"type": "function_call", "id": "fc_1", "call_id": call["id"]}
        items.append(call_fields | call["function"] | {"status": status})
    return items


def to_responses_response(message):
    items = to_responses_items(message)
    response = {"object": "response", "status": items[-1]["status"], "output": items}
    if response["status"] == "incomplete":
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    return response


def to_anthropic_message(message):
    blocks = []
    if reasoning := message.get("reasoning_content"):
        blocks.append({"type": "thinking", "thinking": reasoning, "signature": "c2ln"})
    if message.get("content"):
        blocks.append({"type": "text", "text": message["content"]})
    for call in message.get("tool_calls", []):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    reason = ANTHROPIC_REASONS.get(message.get("finish_reason"))
    return {"type": "message", "role": "assistant", "content": blocks, "stop_reason": reason}


def to_object(value):
    """Return `value` with attribute access, as an SDK returns it. Tool inputs stay dicts."""
    if isinstance(value, dict):
        fields = {key: part if key == "input" else to_object(part) for key, part in value.items()}
        return SimpleNamespace(**fields)
    return list(map(to_object, value)) if isinstance(value, list) else value


ENCODERS = [
    to_chat_message,
    to_chat_choice,
    to_chat_response,
    to_responses_items,
    to_responses_response,
    to_anthropic_message,
]


def encode_conversation(messages, encode):
    """Return `messages` as the provider of `encode` stores a conversation."""
    entries = []
    for message in messages:
        call_id, content = message.get("tool_call_id"), message.get("content")
        if message["role"] == "assistant":
            encoded = encode(message)
            entries += encoded if isinstance(encoded, list) else [encoded]
        elif message["role"] == "tool" and encode is to_anthropic_message:
            result = {"type": "tool_result", "tool_use_id": call_id, "content": content}
            entries.append({"role": "user", "content": [result]})
        elif message["role"] == "tool" and encode in (to_responses_items, to_responses_response):
            entries.append({"type": "function_call_output", "call_id": call_id, "output": content})
        else:
            entries.append(message)
    return entries
