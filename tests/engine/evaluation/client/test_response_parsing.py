import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.evaluation.client.response_parsing import (
    build_history_message,
    parse_completion,
    sanitize_json,
)
from engine.evaluation.client.stream_accumulator import StreamAccumulator
from engine.evaluation.errors import ErrorCode, RequestError

USAGE = {"prompt_tokens": 10, "completion_tokens": 4}


def create_body(message=None, finish_reason="stop", usage=USAGE):
    message = {"content": "text"} if message is None else message
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage}


def get_error(body):
    with pytest.raises(RequestError) as error:
        parse_completion(body, None)
    return error.value


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        *((reason, "stop") for reason in ("eos", "eos_token", "end_turn", "STOP")),
        *((reason, "length") for reason in ("length", "model_length", "max_tokens", "repetition")),
        ("tool_use", "tool_calls"),
    ],
)
def test_finish_reason_is_normalized(reason, expected):
    message = parse_completion(create_body(finish_reason=reason), None).message
    assert message == {"role": "assistant", "content": "text", "finish_reason": expected}


@pytest.mark.parametrize(
    ("reason", "code"),
    [
        ("content_filter", ErrorCode.CONTENT_FILTER),
        ("SAFETY", ErrorCode.CONTENT_FILTER),
        (None, ErrorCode.INVALID_RESPONSE),
        ("abort", ErrorCode.INVALID_RESPONSE),
        ("unheard_of", ErrorCode.INVALID_RESPONSE),
    ],
)
def test_filtered_or_unfinished_reply_is_error(reason, code):
    assert get_error(create_body(finish_reason=reason)).code is code


@pytest.mark.parametrize(
    ("max_tokens", "expected"), [(4, "length"), (5, "stop"), (3, "stop"), (None, "stop")]
)
def test_stop_at_exactly_max_tokens_is_truncation(max_tokens, expected):
    assert parse_completion(create_body(), max_tokens).message["finish_reason"] == expected


@pytest.mark.parametrize("content", [None, "", []])
@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 10, "completion_tokens": 0}])
def test_empty_reply_without_completion_tokens_is_error(content, usage):
    error = get_error(create_body({"content": content}, usage=usage))
    assert error.code is ErrorCode.INVALID_RESPONSE


@pytest.mark.parametrize(
    ("reason", "usage"), [("stop", USAGE), ("length", None), ("MALFORMED_FUNCTION_CALL", None)]
)
def test_empty_reply_that_model_generated_is_scored(reason, usage):
    assert (
        parse_completion(create_body({"content": ""}, reason, usage), None).message["content"] == ""
    )


def test_refusal_is_scored_as_content():
    body = create_body({"content": None, "refusal": "I cannot."}, usage=None)
    assert parse_completion(body, None).message["content"] == "I cannot."


def add_reasoning_count(usage, count):
    return usage | {"completion_tokens_details": {"reasoning_tokens": count}}


OUTSIDE_USAGE = {"prompt_tokens": 150, "completion_tokens": 40, "total_tokens": 5190}


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (USAGE, (10, 4, None)),
        ({"input_tokens": 10, "output_tokens": 4}, (10, 4, None)),
        ({"prompt_tokens": 10, "completion_tokens": None, "total_tokens": 14}, (10, 4, None)),
        ({"prompt_tokens": 10, "completion_tokens": -1}, (10, None, None)),
        ({"total_tokens": 14}, (None, None, None)),
        ("none", (None, None, None)),
        (add_reasoning_count(USAGE | {"total_tokens": 14}, 3), (10, 4, 3)),
        (OUTSIDE_USAGE, (150, 5040, 5000)),
        (add_reasoning_count(OUTSIDE_USAGE, 5000), (150, 5040, 5000)),
        (add_reasoning_count(OUTSIDE_USAGE | {"total_tokens": 190}, 5000), (150, 5040, 5000)),
    ],
)
def test_usage_has_reasoning_inside_completion_tokens(usage, expected):
    counts = parse_completion(create_body(usage=usage), None).usage
    names = ("prompt_tokens", "completion_tokens", "reasoning_tokens")
    assert tuple(map(counts.get, names)) == expected


ERROR = {"code": 502, "message": "Provider returned error", "metadata": {"raw": "overloaded"}}
EMPTY_CHOICE = {"message": {"content": ""}, "finish_reason": "stop"}


@pytest.mark.parametrize(
    "body",
    [
        {"error": ERROR},
        {"object": "error", **ERROR},
        {"error": ERROR, "choices": [EMPTY_CHOICE]},
        {"choices": [EMPTY_CHOICE | {"error": ERROR}]},
    ],
)
def test_error_inside_200_has_provider_message(body):
    error = get_error(body)
    assert (error.code, error.status) == (ErrorCode.SERVER, 502)
    assert error.message == "HTTP 502: Provider returned error: overloaded"


@pytest.mark.parametrize(
    "body", [None, [], "text", {}, {"choices": []}, {"choices": [1]}, create_body({"content": 5})]
)
def test_body_that_is_not_chat_completion_is_error(body):
    assert get_error(body).code is ErrorCode.INVALID_RESPONSE


@pytest.mark.parametrize(
    "calls",
    [
        [{"function": {"name": "ping", "arguments": {"x": 5}}}],
        [{"name": "ping", "arguments": '{"x": 5}'}],
        {"function": {"name": "ping", "arguments": '{"x": 5}'}},
    ],
)
def test_incomplete_tool_call_gets_required_fields(calls):
    (call,) = parse_completion(create_body({"tool_calls": calls}), None).message["tool_calls"]
    assert len(call.pop("id")) == 9
    assert call == {"type": "function", "function": {"name": "ping", "arguments": '{"x": 5}'}}


def test_reasoning_field_is_saved_as_reasoning_content():
    body = create_body({"content": "text", "reasoning": "steps"})
    assert parse_completion(body, None).message["reasoning_content"] == "steps"


FIELD_NAMES = st.sampled_from(
    [
        "content",
        "tool_calls",
        "function_call",
        "function",
        "name",
        "arguments",
        "id",
        "index",
        "type",
        "text",
        "thinking",
        "signature",
        "reasoning",
        "reasoning_content",
        "refusal",
        "role",
        "finish_reason",
    ]
)
JSON_VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, float("nan"), "", "text", "thinking", "tool_use", "\ud83d"]),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(FIELD_NAMES, values, max_size=4),
    max_leaves=8,
)


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(st.dictionaries(FIELD_NAMES, JSON_VALUES, max_size=3), min_size=1, max_size=3))
def test_arbitrary_deltas_give_serializable_message_or_invalid_response(deltas):
    accumulator = StreamAccumulator()
    for delta in deltas:
        accumulator.add_chunk({"choices": [{"delta": delta, "finish_reason": "stop"}]})
    for raw_body in (accumulator.build_body() | {"usage": USAGE}, create_body(deltas[0])):
        body = sanitize_json(raw_body, str)
        try:
            completion = parse_completion(body, None)
        except RequestError as error:
            assert error.code is ErrorCode.INVALID_RESPONSE
            continue
        for message in (completion.message, build_history_message(body, completion)):
            encoded = json.dumps(message, allow_nan=False, ensure_ascii=False).encode()
            assert json.loads(encoded)["role"] == "assistant"
        assert isinstance(completion.message["content"], str | None)
