"""Requests, retries, token limits and the history that a conversation sends back."""

import json
import math

import pytest
from aiohttp import web

from engine.errors import InputError
from engine.evaluation.errors import ErrorCode
from engine.messages import assistant, user
from tests.support.model_server import create_error_response
from tests.support.scripted_server import MODEL, REPLY, TOOL_CALL, run_conversations

both_stream_modes = pytest.mark.parametrize("chunk_length", [5, None], ids=["stream", "json"])


def test_request_is_streamed_with_usage_and_all_sampling_parameters():
    tools = [{"type": "function", "function": {"name": "ping"}}]
    sampling = {"temperature": 0.5, "top_k": 3, "chat_template_kwargs": {"enable_thinking": False}}
    result = run_conversations(sampling=sampling, tools=tools, max_tokens=99)
    assert result.bodies == [
        {
            **sampling,
            "model": MODEL,
            "messages": [user("Question")],
            "tools": tools,
            "max_tokens": 99,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
    ]
    assert result.message == assistant(REPLY) | {"finish_reason": "stop"}
    sent_usage = result.exchanges[0].completion["usage"]
    assert result.completions[0].usage["completion_tokens"] == sent_usage["completion_tokens"]


@pytest.mark.parametrize("value", [math.nan, object()])
def test_sampling_that_is_not_json_is_rejected(value):
    with pytest.raises(InputError, match="sampling must be JSON"):
        run_conversations(sampling={"temperature": value})


def test_each_conversation_has_one_session_id():
    result = run_conversations(conversation_count=2, turn_count=2)
    ids = [exchange.request.headers["X-Session-ID"] for exchange in result.exchanges]
    assert ids[0] == ids[1] != ids[2] == ids[3]


RETRYABLE_SCRIPTS = {
    "409": lambda _: create_error_response(409, "Conflict"),
    "500": lambda _: create_error_response(500, "Internal error"),
    "error in 200": lambda _: create_error_response(200, "Overloaded"),
    "empty body": lambda _: web.Response(content_type="application/json"),
    "html": lambda _: web.Response(text="<html>"),
    "no choices": lambda exchange: exchange.completion.update(choices=[]),
    "empty reply": lambda exchange: (
        exchange.message.update(content=None) or exchange.completion.update(usage=None)
    ),
    "dropped connection": lambda exchange: exchange.request.transport.abort(),
}


@pytest.mark.parametrize("name", RETRYABLE_SCRIPTS)
def test_transient_failure_is_retried_and_then_is_error(name):
    result = run_conversations(
        lambda exchange: RETRYABLE_SCRIPTS[name](exchange) if exchange.index < 5 else None,
        conversation_count=2,
        retries=2,
    )
    assert (len(result.errors), len(result.exchanges), result.timeout_count) == (1, 6, 0)
    assert [completion.message["content"] for completion in result.completions] == [REPLY]


def test_retry_delay_doubles_from_half_second_to_eight(clock):
    run_conversations(lambda _: create_error_response(500, "Internal error"), retries=6)
    for delay, maximum in zip(clock.delays, [0.5, 1, 2, 4, 8, 8], strict=True):
        assert 0.75 * maximum <= delay <= maximum


@pytest.mark.parametrize(
    ("script", "code"),
    [
        (lambda _: create_error_response(401, "Bad key"), ErrorCode.AUTHENTICATION),
        (lambda _: create_error_response(404, "No model"), ErrorCode.NOT_FOUND),
        (lambda one: one.choice.update(finish_reason="content_filter"), ErrorCode.CONTENT_FILTER),
    ],
)
def test_permanent_failure_is_not_retried(script, code):
    result = run_conversations(script, retries=5)
    assert (result.error.code, len(result.exchanges)) == (code, 1)


@pytest.mark.parametrize(
    ("message", "next_limit"),
    [
        (
            "This model's maximum context length is 4096 tokens. However, you requested 8904 "
            "tokens (904 in the messages, 8000 in the completion).",
            3192,
        ),
        (
            "'max_tokens' or 'max_completion_tokens' is too large: 8000. This model's maximum "
            "context length is 4096 tokens and your request has 904 input tokens",
            3192,
        ),
        (
            "Requested token count exceeds the model's maximum context length of 4096 tokens. You "
            "requested a total of 8904 tokens: 904 tokens from the input messages and 8000 tokens",
            3192,
        ),
        ("input length and `max_tokens` exceed context limit: 904 + 8000 > 4096", 3192),
        ("`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 904 `inputs` tokens", 3192),
        ("max_tokens is too large: 8000. This model supports at most 2048 completion tokens", 2048),
        (
            "This model's maximum context length is 4096 tokens. However, you requested 8000 "
            "output tokens and your prompt contains at least 11 input tokens",
            None,
        ),
        ("max_tokens=8000 cannot be greater than max_model_len=4096", None),
    ],
)
def test_max_tokens_that_exceeds_context_is_lowered(message, next_limit):
    def check_limit(exchange):
        if exchange.body.get("max_tokens", 0) > 3192:
            return create_error_response(400, message)

    result = run_conversations(check_limit, max_tokens=8000, turn_count=2)
    assert result.message["finish_reason"] == "stop"
    assert [body.get("max_tokens") for body in result.bodies] == [8000, next_limit] * 2


def test_stop_at_lowered_limit_is_truncation():
    def check_limit(exchange):
        exchange.completion["usage"] = {"prompt_tokens": 9, "completion_tokens": 50}
        if exchange.body["max_tokens"] > 50:
            return create_error_response(400, "This model supports at most 50 completion tokens")

    assert run_conversations(check_limit, max_tokens=99).message["finish_reason"] == "length"


@pytest.mark.parametrize(
    ("message", "limits"),
    [
        ("The maximum context length is 4096 tokens and your request has 5000 input tokens", [99]),
        ("The request exceeds the available context size", [99, None]),
    ],
)
def test_prompt_that_exceeds_context_is_overflow(message, limits):
    result = run_conversations(
        lambda _: create_error_response(400, message), max_tokens=99, retries=5
    )
    assert (result.error.code, result.error.status) == (ErrorCode.CONTEXT_OVERFLOW, 400)
    assert [body.get("max_tokens") for body in result.bodies] == limits


def test_finish_reason_is_saved_and_never_sent():
    result = run_conversations(
        lambda exchange: exchange.choice.update(finish_reason="length"),
        prompt=[user("Example"), assistant("Reply") | {"finish_reason": "stop"}, user("Question")],
        turn_count=2,
    )
    assert result.message["finish_reason"] == "length"
    assert "finish_reason" not in json.dumps(result.bodies)


@both_stream_modes
def test_content_parts_are_saved_as_text_and_sent_back_unchanged(chunk_length):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "steps"}]}
    parts = [thinking, {"type": "text", "text": REPLY}]
    result = run_conversations(
        lambda exchange: exchange.message.update(content=parts, tool_calls=[TOOL_CALL]),
        turn_count=2,
        chunk_length=chunk_length,
    )
    assert (result.message["content"], result.message["reasoning_content"]) == (REPLY, "steps")
    expected = {"role": "assistant", "content": parts, "tool_calls": [TOOL_CALL]}
    assert result.exchanges[-1].history == [expected]


@both_stream_modes
def test_signatures_and_reasoning_are_sent_back_with_generated_call_id(chunk_length):
    signature = {"extra_content": {"google": {"thought_signature": "abc"}}}
    reasoning = {"reasoning": "steps", "reasoning_details": [{"type": "encrypted", "data": "xyz"}]}
    call = {"function": {"name": "ping", "arguments": {"x": 5}}, **signature}
    result = run_conversations(
        lambda exchange: exchange.message.update(reasoning, content=None, tool_calls=[call]),
        turn_count=2,
        chunk_length=chunk_length,
    )
    call_id = result.completions[0].message["tool_calls"][0]["id"]
    expected_call = TOOL_CALL | signature | {"id": call_id}
    assert result.exchanges[-1].history == [
        {"role": "assistant", "content": None, "tool_calls": [expected_call], **reasoning}
    ]


@pytest.mark.parametrize("status", [400, 200])
def test_tool_call_that_server_cannot_parse_is_scored_as_reply(status):
    error = {"code": "tool_use_failed", "failed_generation": "<function=ping>{x"}
    result = run_conversations(
        lambda _: web.json_response({"error": error}, status=status), turn_count=2
    )
    assert result.message == assistant("<function=ping>{x") | {"finish_reason": "stop"}
    assert result.exchanges[-1].history == [assistant("<function=ping>{x")]
