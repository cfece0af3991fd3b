"""Assembly of a stream's chunks into the body that an unstreamed request would have returned.

The SDK's accumulator requires an `index` on every list item and concatenates every string, so it
fails on servers that omit the index, repeat `role` or `id`, or stream `content` as parts.
"""

from typing import Any

MAX_INTERLEAVED_CALLS = 128
"""A delta may continue one of this many latest tool calls, which bounds the search."""

_TEXT_FIELDS = frozenset(
    {"content", "refusal", "reasoning", "reasoning_content", "reasoning_text", "arguments"}
    | {"text", "thinking", "summary", "signature"}
)
"""The fields that arrive in fragments. Any other scalar replaces its earlier value."""


class _Fragments(list[str]):
    """The parts of one string, joined once at the end so that accumulation takes linear time."""


class StreamAccumulator:
    def __init__(self) -> None:
        self._message: dict[str, Any] = {}
        self._finish_reason: Any = None
        self._usage: dict[str, Any] = {}
        self._error: Any = None

    @property
    def is_started(self) -> bool:
        """Whether any part of the reply has arrived, other than its role."""
        fields = (value for name, value in self._message.items() if name != "role")
        return any(map(_join_fragments, fields))

    @property
    def is_finished(self) -> bool:
        """Whether the server has ended the reply, with a finish reason or an error."""
        return bool(self._finish_reason or self._error)

    def add_chunk(self, chunk: Any) -> None:
        """Merge `chunk`, one decoded event. Only the first choice is kept."""
        if not isinstance(chunk, dict):
            return
        if chunk.get("object") == "error":
            self._error = chunk
        if error := chunk.get("error"):
            self._error = error
        self._add_usage(chunk)
        choices = chunk.get("choices")
        for choice in choices if isinstance(choices, list) else ():
            if not isinstance(choice, dict) or choice.get("index"):
                continue
            if isinstance(delta := choice.get("delta"), dict):
                _merge_delta(self._message, delta)
            elif isinstance(message := choice.get("message"), dict):  # the whole reply at once
                self._message = {}
                _merge_delta(self._message, message)
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            self._error = choice.get("error") or self._error
            self._add_usage(choice)

    def build_body(self) -> dict[str, Any]:
        """Return the chat completion assembled from the chunks received so far."""
        choice = {"message": _join_fragments(self._message), "finish_reason": self._finish_reason}
        return {"choices": [choice], "usage": self._usage, "error": self._error}

    def _add_usage(self, container: dict[str, Any]) -> None:
        """Store the latest value of each count in `container`: repeated usage is cumulative."""
        if isinstance(usage := container.get("usage"), dict):
            self._usage |= {name: count for name, count in usage.items() if count is not None}


def _merge_delta(target: dict[str, Any], delta: dict[str, Any]) -> None:
    for name, value in delta.items():
        if value is None:
            continue
        current = target.get(name)
        if isinstance(value, str) and name in _TEXT_FIELDS:
            if isinstance(current, _Fragments):
                current.append(value)
            elif not current:
                target[name] = _Fragments([value])
            elif value and isinstance(current, list):  # Mistral sends parts, then plain text
                _merge_item(current, {"type": "text", "text": value}, is_tool_call=False)
        elif isinstance(value, dict):
            if not isinstance(current, dict):
                current = target[name] = {}
            _merge_delta(current, value)
        elif isinstance(value, list):
            if isinstance(current, _Fragments):
                if not value:
                    continue
                current = [{"type": "text", "text": current}] if any(current) else []
            items = target[name] = current if isinstance(current, list) else []
            for item in value:
                _merge_item(items, item, is_tool_call=name == "tool_calls")
        elif value != "":
            target[name] = value


def _merge_item(items: list[Any], item: Any, is_tool_call: bool) -> None:
    """Merge `item` into the element of `items` that it continues, or append it."""
    if not isinstance(item, dict):
        items.append(item)
        return
    target = (
        _find_continued_call(items, item) if is_tool_call else _find_continued_part(items, item)
    )
    if target is None:
        items.append(target := {})
    _merge_delta(target, item)


def _find_continued_call(calls: list[Any], delta: dict[str, Any]) -> dict[str, Any] | None:
    """Return the tool call that `delta` continues, or None if it starts one.

    Gemini gives parallel calls the same `index` or none, so a second name with another `id` also
    starts a call.
    """
    index, call_id = delta.get("index"), delta.get("id")
    for call in reversed(calls[-MAX_INTERLEAVED_CALLS:]):
        if isinstance(call, dict) and index in (None, call.get("index")):
            has_other_id = call_id != call.get("id") if call_id else index is None
            return None if has_other_id and _has_name(delta) and _has_name(call) else call
    return None


def _has_name(call: dict[str, Any]) -> bool:
    function = call.get("function")
    return isinstance(function, dict) and bool(function.get("name"))


def _find_continued_part(parts: list[Any], delta: dict[str, Any]) -> dict[str, Any] | None:
    """Return the last content or reasoning part if `delta` continues its text, or else None."""
    if not parts or not isinstance(part := parts[-1], dict) or _TEXT_FIELDS.isdisjoint(delta):
        return None
    is_same_part = all(
        delta.get(name) in (None, part.get(name)) for name in ("type", "index", "id")
    )
    signature = part.get("signature")
    is_signed = isinstance(signature, _Fragments) and bool(signature[-1])
    # A signature covers the text before it, so further text starts another part.
    has_text = bool(delta.get("text") or delta.get("thinking"))
    return part if is_same_part and not (is_signed and has_text) else None


def _join_fragments(value: Any) -> Any:
    if isinstance(value, _Fragments):
        return "".join(value)
    if isinstance(value, dict):
        return {name: _join_fragments(item) for name, item in value.items()}
    return list(map(_join_fragments, value)) if isinstance(value, list) else value
