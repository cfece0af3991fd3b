"""Workarounds for servers that reject a part of the default request."""

import json

import pytest

from engine.evaluation.errors import ErrorCode
from engine.messages import assistant, system, user
from tests.support.model_server import create_error_response
from tests.support.scripted_server import REPLY, TOOL_CALL, run_conversations


def reject_if(predicate, message, status=400):
    """Return a script that answers with an error when `predicate(request_body)` is true."""
    return lambda exchange: (
        create_error_response(status, message) if predicate(exchange.body) else None
    )


def get_stream_modes(result):
    return [(body.get("stream", False), "stream_options" in body) for body in result.bodies]


WITH_USAGE, WITHOUT_USAGE, UNSTREAMED = (True, True), (True, False), (False, False)


@pytest.mark.parametrize(
    ("field", "status", "message", "expected"),
    [
        ("stream_options", 422, "Unknown parameter: 'stream_options'", [WITHOUT_USAGE]),
        ("stream_options", 422, "Extra inputs are not permitted", [WITHOUT_USAGE]),
        ("stream", 400, "Your organization must be verified to stream this model", [UNSTREAMED]),
        ("stream", 500, "Cannot use tools with stream", [UNSTREAMED]),
        ("stream", 400, "Bad request", [WITHOUT_USAGE, UNSTREAMED]),
    ],
)
def test_rejected_stream_parameter_is_omitted(field, status, message, expected):
    result = run_conversations(reject_if(lambda body: field in body, message, status))
    assert result.message["content"] == REPLY
    assert get_stream_modes(result) == [WITH_USAGE, *expected]


def test_successful_workaround_is_shared_by_later_conversations(caplog):
    script = reject_if(lambda body: "stream" in body, "Streaming is not supported")
    result = run_conversations(script, conversation_count=3)
    assert get_stream_modes(result) == [WITH_USAGE, *[UNSTREAMED] * 3]
    assert caplog.text.count("rejects streaming") == 1


def test_unsuccessful_workaround_is_not_kept():
    result = run_conversations(
        lambda exchange: create_error_response(400, "Bad") if exchange.index < 3 else None,
        conversation_count=2,
    )
    assert (result.error.code, result.error.message) == (ErrorCode.INVALID_REQUEST, "HTTP 400: Bad")
    assert get_stream_modes(result) == [WITH_USAGE, WITHOUT_USAGE, UNSTREAMED, WITH_USAGE]


def test_unspecific_rejection_is_final_once_streaming_has_succeeded():
    result = run_conversations(
        lambda exchange: create_error_response(400, "Bad") if exchange.index else None,
        conversation_count=2,
        retries=5,
    )
    assert (result.error.code, len(result.exchanges)) == (ErrorCode.INVALID_REQUEST, 2)


def test_model_that_requires_streaming_succeeds_at_first_request():
    result = run_conversations(reject_if(lambda body: "stream" not in body, "stream must be true"))
    assert (result.message["content"], len(result.exchanges)) == (REPLY, 1)


def test_sampling_can_disable_streaming():
    result = run_conversations(sampling={"stream": False})
    assert (result.message["content"], get_stream_modes(result)) == (REPLY, [UNSTREAMED])


def test_ignored_stream_options_cause_unstreamed_requests_that_have_usage():
    result = run_conversations(
        lambda exchange: (
            exchange.completion.update(usage=None) if "stream" in exchange.body else None
        ),
        turn_count=3,
    )
    assert get_stream_modes(result) == [WITH_USAGE, UNSTREAMED, UNSTREAMED]
    assert [bool(completion.usage) for completion in result.completions] == [False, True, True]


@pytest.mark.parametrize(
    "create_unstreamed_response",
    [
        lambda: None,
        lambda: create_error_response(504, "Gateway Timeout"),
        lambda: create_error_response(400, "This model only supports stream mode"),
    ],
    ids=["no usage", "timeout", "rejected"],
)
def test_streaming_resumes_if_unstreamed_request_brings_no_usage(create_unstreamed_response):
    def omit_usage(exchange):
        del exchange.completion["usage"]
        return None if "stream" in exchange.body else create_unstreamed_response()

    result = run_conversations(omit_usage, conversation_count=4, retries=1)
    assert (len(result.completions), get_stream_modes(result).count(UNSTREAMED)) == (4, 1)


def test_rejected_max_tokens_is_sent_as_max_completion_tokens():
    message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    script = reject_if(lambda body: "max_tokens" in body, message)
    result = run_conversations(script, conversation_count=2, max_tokens=99)
    limits = [(body.get("max_tokens"), body.get("max_completion_tokens")) for body in result.bodies]
    assert limits == [(99, None), (None, 99), (None, 99)]


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "System role not supported"),
        (500, "Jinja Exception: System role not supported"),
        (400, "Conversation roles must alternate user/assistant/user/assistant/..."),
        (400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        (400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
    ],
)
def test_rejected_system_message_is_merged_into_first_user_message(status, message, caplog):
    script = reject_if(lambda body: body["messages"][0]["role"] == "system", message, status)
    result = run_conversations(script, prompt=[system("Rules"), user("Task")], turn_count=2)
    assert result.bodies[-1]["messages"] == [
        user("Rules\n\nTask"),
        assistant(REPLY),
        user("Continue"),
    ]
    assert (len(result.completions), len(result.exchanges)) == (2, 3)
    assert "merged into the first user message" in caplog.text


def test_transient_server_error_leaves_request_unchanged():
    result = run_conversations(
        lambda exchange: (
            None if exchange.index else create_error_response(500, "System overloaded")
        ),
        prompt=[system("Rules"), user("Task")],
        retries=1,
    )
    first_body, second_body = result.bodies
    assert first_body == second_body


@pytest.mark.parametrize("status", [400, 500])
def test_malformed_tool_call_is_saved_as_is_and_repaired_in_history(status):
    malformed_call = TOOL_CALL | {"function": {"name": "ping", "arguments": '{"x": 5, "y'}}

    def validate_history(exchange):
        exchange.message["tool_calls"] = [malformed_call]
        try:
            for message in exchange.history:
                json.loads(message["tool_calls"][0]["function"]["arguments"])
        except ValueError:
            return create_error_response(status, "Failed to parse tool call arguments as JSON")

    result = run_conversations(validate_history, turn_count=3)
    assert [one.message["tool_calls"] for one in result.completions] == [[malformed_call]] * 3
    assert len(result.exchanges) == 4


def test_empty_reply_is_saved_as_is_and_replaced_in_history():
    def validate_history(exchange):
        exchange.message["content"] = ""
        if assistant("") in exchange.history:
            return create_error_response(400, "Assistant message must have content or tool_calls")

    result = run_conversations(validate_history, turn_count=3)
    assert [completion.message["content"] for completion in result.completions] == [""] * 3
    assert result.exchanges[-1].history == [assistant("(no reply)")] * 2


def test_rejected_reasoning_is_omitted_from_history():
    def validate_history(exchange):
        exchange.message["reasoning_content"] = "steps"
        if any("reasoning_content" in message for message in exchange.history):
            return create_error_response(400, "property 'reasoning_content' is unsupported")

    result = run_conversations(validate_history, turn_count=2)
    assert result.message["reasoning_content"] == "steps"
    assert result.exchanges[-1].history == [assistant(REPLY)]
