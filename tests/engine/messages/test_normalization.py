import copy
import enum

import pytest

import engine
from engine.messages import (
    assistant,
    normalize_messages,
    parse_finish_reason,
    to_assistant_message,
    user,
)
from tests.support.message_formats import (
    ENCODERS,
    encode_conversation,
    to_chat_response,
    to_object,
    to_responses_response,
)

CALL = {"id": "c1", "type": "function", "function": {"name": "ping", "arguments": '{"x": 1}'}}
MESSAGES = [
    assistant("7") | {"finish_reason": "stop"},
    assistant("7, so") | {"finish_reason": "length", "reasoning_content": "Maybe 8."},
    assistant("Pinging.") | {"finish_reason": "stop", "tool_calls": [CALL]},
]


@pytest.mark.parametrize("encode", ENCODERS)
@pytest.mark.parametrize("message", MESSAGES)
def test_every_format_normalizes_to_the_chat_message(encode, message):
    encoded = encode(message)
    original = copy.deepcopy(encoded)
    assert to_assistant_message(encoded) == to_assistant_message(to_object(encoded)) == message
    assert encoded == original


@pytest.mark.parametrize("encode", ENCODERS)
def test_conversation_keeps_its_turns_and_tool_results(encode):
    result = {"role": "tool", "tool_call_id": "c1", "content": "3"}
    conversation = [user("Find it."), MESSAGES[2], result, MESSAGES[1], user("Go on."), MESSAGES[0]]
    assert normalize_messages(encode_conversation(conversation, encode)) == conversation


@pytest.mark.slow
def test_openai_sdk_objects_are_normalized():
    types = pytest.importorskip("openai.types.chat")
    responses = pytest.importorskip("openai.types.responses")
    completion = types.ChatCompletion.construct(**to_chat_response(MESSAGES[2]))
    assert to_assistant_message(completion) == MESSAGES[2]
    assert to_assistant_message(completion.choices[0].message)["tool_calls"] == [CALL]
    response = responses.Response.construct(**to_responses_response(MESSAGES[1]))
    assert to_assistant_message(response) == to_assistant_message(response.output) == MESSAGES[1]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("END_TURN", "stop"),
        ({"type": "stop", "matched": "</answer>"}, "stop"),
        ("FinishReason.MAX_TOKENS", "length"),
        (enum.IntEnum("FinishReason", "STOP MAX_TOKENS").MAX_TOKENS, "length"),
        ("repetition", "length"),
        ("incomplete", "length"),
        ("tool_use", "tool_calls"),
        ("SAFETY", "content_filter"),
        ({"type": "abort"}, "error"),
        ("other", None),
        (128009, None),
        (None, None),
    ],
)
def test_finish_reason_spellings_map_to_one_value(value, expected):
    assert parse_finish_reason(value) == expected


def test_vllm_stop_string_does_not_override_finish_reason():
    choice = {"text": "7", "finish_reason": "stop", "stop_reason": "length"}
    assert to_assistant_message(choice) == MESSAGES[0]


@pytest.mark.parametrize(
    ("reply", "error_message"),
    [
        (user("7"), r"got roles \['user'\]"),
        (7, "got 7"),
        (None, "got None"),
        ({"choices": [{"text": "7"}, {"text": "8"}]}, "exactly one entry, got 2"),
    ],
)
def test_invalid_reply_raises_input_error(reply, error_message):
    with pytest.raises(engine.InputError, match=error_message):
        to_assistant_message(reply)
