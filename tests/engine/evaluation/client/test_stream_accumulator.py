import pytest

from engine.evaluation.client.stream_accumulator import StreamAccumulator
from tests.support.scripted_server import create_chunk


def accumulate_chunks(*chunks):
    accumulator = StreamAccumulator()
    for chunk in chunks:
        accumulator.add_chunk(chunk)
    return accumulator.build_body()


def accumulate_deltas(*deltas):
    return accumulate_chunks(*map(create_chunk, deltas))["choices"][0]["message"]


def create_call_delta(name=None, arguments="", **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


def test_text_is_concatenated_and_repeated_role_is_not():
    deltas = [{"reasoning_content": "a"}, {"reasoning_content": "b", "content": None}]
    deltas += [{"content": "c", "tool_calls": None}, {"content": "d"}]
    message = accumulate_deltas(*(delta | {"role": "assistant"} for delta in deltas))
    assert message == {"role": "assistant", "reasoning_content": "ab", "content": "cd"}


CALL_STREAMS = {
    "interleaved": [
        create_call_delta("f", "[1", index=0, id="a"),
        create_call_delta("g", "[2", index=1, id="b"),
        create_call_delta(None, "]", index=0),
        create_call_delta(None, "]", index=1),
    ],
    "same index": [
        create_call_delta("f", "[1]", index=0, id="a"),
        create_call_delta("g", "[2]", index=0, id="b"),
    ],
    "no index or id": [
        create_call_delta("f", "[1", id=""),
        create_call_delta(None, "]"),
        create_call_delta("g", "[2]", id=""),
    ],
    "repeated id and name": [
        create_call_delta("f", "[1", index=1, id="a"),
        create_call_delta("f", "]", index=1, id="a"),
        create_call_delta("g", "[2", index=2, id="b"),
        create_call_delta("", "]", index=2, id="c"),
    ],
}


@pytest.mark.parametrize("name", CALL_STREAMS)
def test_parallel_tool_calls_are_kept_separate(name):
    calls = accumulate_deltas(*CALL_STREAMS[name])["tool_calls"]
    expected = [{"name": "f", "arguments": "[1]"}, {"name": "g", "arguments": "[2]"}]
    assert [call["function"] for call in calls] == expected


def test_content_parts_followed_by_plain_text_are_merged():
    def create_thinking_part(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    contents = ["", [create_thinking_part("a")], [create_thinking_part("b")], "c", "d"]
    message = accumulate_deltas(*({"content": content} for content in contents))
    assert message["content"] == [create_thinking_part("ab"), {"type": "text", "text": "cd"}]


def test_reasoning_details_keep_their_signatures_and_encrypted_blocks():
    text = {"type": "reasoning.text", "index": 0}
    encrypted = [{"type": "reasoning.encrypted", "data": data} for data in "xy"]
    details = [text | {"text": "a"}, text | {"text": "b"}, text | {"signature": "s"}]
    details += [text | {"text": "c"}, *encrypted]
    message = accumulate_deltas(*({"reasoning_details": [detail]} for detail in details))
    expected = [text | {"text": "ab", "signature": "s"}, text | {"text": "c"}, *encrypted]
    assert message["reasoning_details"] == expected


def test_latest_usage_and_first_choice_are_kept():
    body = accumulate_chunks(
        {"choices": [], "prompt_filter_results": []},
        create_chunk({"content": "a"}) | {"usage": {"prompt_tokens": 9, "completion_tokens": 1}},
        {"choices": [{"index": 1, "delta": {"content": "b"}, "finish_reason": "length"}]},
        create_chunk({}, "stop"),
        create_chunk({}) | {"usage": {"completion_tokens": 2}},
        "ping",
    )
    assert body["choices"] == [{"message": {"content": "a"}, "finish_reason": "stop"}]
    assert body["usage"] == {"prompt_tokens": 9, "completion_tokens": 2}
