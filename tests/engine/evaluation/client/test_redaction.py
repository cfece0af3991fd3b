import base64
import json
import logging
import traceback
from urllib.parse import quote

import pytest
from aiohttp import web

from engine.evaluation.client.redaction import Redactor
from tests.support.model_server import create_error_response
from tests.support.scripted_server import (
    KEY,
    KEY_VARIABLE,
    TOOL_CALL,
    assert_key_absent,
    create_chunk,
    create_stream_response,
    run_conversations,
)

REDACTOR = Redactor([KEY])
JSON_ESCAPED_KEY = KEY.replace("/", "\\/").replace("+", "\\u002B")


@pytest.mark.parametrize(
    "quoted_key",
    [
        KEY,
        KEY[:8],
        KEY[-21:],
        KEY.upper(),
        JSON_ESCAPED_KEY,
        json.dumps(JSON_ESCAPED_KEY)[1:-1],
        "".join(f"\\u{ord(character):04x}" for character in KEY),
        quote(KEY, safe=""),
        quote(quote(KEY, safe="")),
        KEY.replace("+", " "),
        KEY.replace("/", "&#x2F;").replace("+", "&#43;"),
        KEY.replace("/", "&amp;sol;"),
        KEY.encode().hex(),
    ],
)
def test_quoted_key_is_replaced_whole(quoted_key):
    text = f'{{"message": "bad: \\"{quoted_key}\\"."}}'
    assert REDACTOR.redact(text) == '{"message": "bad: \\"[key]\\"."}'


@pytest.mark.parametrize("prefix", ["", "a", "Bearer ", "me: "])
def test_base64_key_is_replaced_at_any_alignment(prefix):
    encoded = base64.b64encode(f"{prefix}{KEY}".encode()).decode()
    assert len(REDACTOR.redact(encoded).replace("[key]", "")) < 2 * len(prefix) + 8
    assert REDACTOR.redact_reply(encoded) == REDACTOR.redact(encoded)


def test_masked_or_line_wrapped_key_is_replaced():
    assert_key_absent(REDACTOR.redact(f"{KEY[:12]}****{KEY[-9:]} and {KEY[:15]}\n{KEY[15:]}"))


def test_text_without_key_is_unchanged():
    text = "100% of a\\/b &amp; c%2Fd"
    assert REDACTOR.redact(text) == text


@pytest.mark.parametrize(
    "key", ["sk-no-key-required", "1234567890", "ABCDABCDAB", "x", "my-solution-key-123"]
)
def test_placeholder_key_never_changes_reply(key):
    reply = "x: 1234567890 is required, for <solution>ABCDABCDAB</solution>"
    assert Redactor([key]).redact_reply(reply) == reply


def test_real_key_is_replaced_in_reply():
    assert REDACTOR.redact_reply(f"{JSON_ESCAPED_KEY} has no credit") == "[key] has no credit"


KEY_QUOTING_SCRIPTS = {
    "401": lambda _: create_error_response(401, f"Incorrect API key provided: {KEY}"),
    "retried 500": lambda _: create_error_response(500, KEY),
    "rate limit": lambda _: create_error_response(429, KEY),
    "escaped slashes": lambda _: web.Response(status=401, text=JSON_ESCAPED_KEY),
    "at length limit": lambda _: create_error_response(401, f"{'x' * 485}{KEY}"),
    "error in 200": lambda _: create_error_response(200, f"Bad key: {KEY}"),
    "error event": lambda _: create_stream_response({"error": {"message": KEY}}),
    "invalid event": lambda _: web.Response(text=f"data: {KEY}\n\n"),
    "html page": lambda _: web.Response(text=f"<p>{KEY.replace('/', '&#x2F;')}</p>"),
    "link": lambda _: web.Response(status=403, text=f"See /keys?key={quote(KEY, safe='')}"),
    "invalid content": lambda exchange: exchange.message.update(content={"key": KEY}),
    "finish reason": lambda exchange: exchange.choice.update(finish_reason=KEY),
    "reply in short chunks": lambda exchange: exchange.message.update(content=KEY),
    "reasoning": lambda exchange: exchange.message.update(reasoning_content=KEY),
    "tool call": lambda exchange: exchange.message.update(tool_calls=[TOOL_CALL | {KEY: KEY}]),
    "failed tool call": lambda _: web.json_response(
        {"error": {"code": "tool_use_failed", "failed_generation": KEY}}, status=400
    ),
    "unfinished stream": lambda _: create_stream_response(create_chunk({"content": KEY})),
}


@pytest.mark.parametrize("name", KEY_QUOTING_SCRIPTS)
def test_key_reaches_no_reply_error_or_log(name, monkeypatch, caplog):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    with caplog.at_level(logging.DEBUG):
        result = run_conversations(KEY_QUOTING_SCRIPTS[name], retries=1)
    assert result.exchanges[0].request.headers["Authorization"] == f"Bearer {KEY}"
    assert_key_absent(repr([result.completions, result.errors]) + caplog.text)
    for error in result.errors:
        assert (error.__cause__, error.__context__) == (None, None)
        assert_key_absent("".join(traceback.format_exception(error)))
