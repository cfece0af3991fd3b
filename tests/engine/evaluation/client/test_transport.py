"""Streams, timeouts and connections, against servers on loopback."""

import asyncio
import json
import os
import socket

import pytest
from aiohttp import web

from engine.errors import RunError
from engine.evaluation.client import transport
from engine.evaluation.client.endpoint import Endpoint
from engine.evaluation.client.model_client import ModelClient
from engine.evaluation.errors import ErrorCode, RequestError
from engine.messages import user
from tests.support.model_server import create_error_response, encode_event, serve_players
from tests.support.scripted_server import (
    KEY_VARIABLE,
    REPLY,
    create_chunk,
    create_stream_response,
    run_conversations,
    start_stream,
)

DRAFT_CHUNK = create_chunk({"content": "draft"})
FINAL_CHUNK = create_chunk({"content": "text"}, "stop")


async def hang_before_response(exchange):
    await asyncio.Future()


async def hang_during_stream(exchange):
    await start_stream(exchange.request, DRAFT_CHUNK)
    await asyncio.Future()


async def close_during_stream(exchange, chunk=DRAFT_CHUNK):
    response = await start_stream(exchange.request, chunk)
    exchange.request.transport.close()
    return response


async def close_during_body(exchange):
    response = web.StreamResponse(headers={"Content-Length": "1000"})
    await response.prepare(exchange.request)
    await response.write(b'{"choices": ')
    exchange.request.transport.close()
    return response


TIMEOUT_SCRIPTS = {
    "408": lambda _: create_error_response(408, "Request Timeout"),
    "504": lambda _: create_error_response(504, "Gateway Timeout"),
    "524": lambda _: web.Response(status=524, text="<html>", headers={"Retry-After": "120"}),
    "504 in 200": lambda _: web.json_response({"error": {"code": 504, "message": "Failed"}}),
    "timeout in 200": lambda _: create_error_response(200, "Upstream request timed out"),
    "no finish reason": lambda _: create_stream_response(DRAFT_CHUNK),
    "error event": lambda _: create_stream_response(DRAFT_CHUNK, {"error": {"code": 502}}),
    "aborted": lambda _: create_stream_response(create_chunk({"content": "draft"}, "abort")),
    "closed stream": close_during_stream,
    "closed body": close_during_body,
}


@pytest.mark.parametrize("name", TIMEOUT_SCRIPTS)
def test_timeout_or_broken_stream_is_counted_although_retry_succeeds(name):
    result = run_conversations(
        lambda exchange: TIMEOUT_SCRIPTS[name](exchange) if exchange.index < 2 else None, retries=2
    )
    assert (result.message["content"], result.timeout_count) == (REPLY, 2)


@pytest.mark.parametrize("script", [hang_before_response, hang_during_stream])
def test_silence_longer_than_timeout_is_error(script):
    result = run_conversations(script, timeout=0.2, retries=1)
    assert (result.error.code, result.timeout_count) == (ErrorCode.TIMEOUT, 2)
    assert "timeout of 0.2 s" in result.error.message


@pytest.mark.slow
def test_stream_may_last_longer_than_timeout():
    async def stream_slowly(exchange):
        response = await start_stream(exchange.request)
        for _ in range(25):
            await asyncio.sleep(0.1)
            await response.write(b": keep-alive\n\n" + encode_event(create_chunk({"content": "a"})))
        await response.write(encode_event(FINAL_CHUNK))
        return response

    result = run_conversations(stream_slowly, timeout=2)
    assert (result.message["content"], result.timeout_count) == ("a" * 25 + "text", 0)


@pytest.mark.parametrize(
    ("idle_seconds", "code", "timeout_count"),
    [(60, ErrorCode.CONNECTION, 0), (0, ErrorCode.TIMEOUT, 1)],
)
def test_dropped_connection_is_timeout_only_after_long_silence(
    monkeypatch, idle_seconds, code, timeout_count
):
    monkeypatch.setattr(transport, "MIN_IDLE_TIMEOUT_SECONDS", idle_seconds)
    result = run_conversations(lambda exchange: exchange.request.transport.abort())
    assert (result.error.code, result.timeout_count) == (code, timeout_count)


def test_stream_that_breaks_after_finish_reason_is_complete():
    result = run_conversations(lambda exchange: close_during_stream(exchange, FINAL_CHUNK))
    assert (result.message["content"], result.timeout_count) == ("text", 0)


def test_error_event_before_any_text_is_classified_and_is_no_timeout():
    error = {"code": 400, "message": "the request exceeds the available context size"}
    chunks = create_chunk({"role": "assistant", "content": ""}), {"error": error}
    result = run_conversations(lambda _: create_stream_response(*chunks))
    assert (result.error.code, result.timeout_count) == (ErrorCode.CONTEXT_OVERFLOW, 0)


def test_server_that_ignores_stream_is_read_as_json():
    result = run_conversations(chunk_length=None)
    assert (result.message["content"], len(result.exchanges)) == (REPLY, 1)
    assert result.completions[0].usage["completion_tokens"] > 0


def test_stream_with_wrong_content_type_is_read():
    response = create_stream_response(DRAFT_CHUNK, FINAL_CHUNK, content_type="application/json")
    assert run_conversations(lambda _: response).message["content"] == "drafttext"


def test_json_with_byte_order_mark_and_raw_line_break_is_read():
    text = '\ufeff{"choices": [{"message": {"content": "a\nb"}, "finish_reason": "stop"}]}'
    assert run_conversations(lambda _: web.Response(text=text)).message["content"] == "a\nb"


def test_split_surrogate_pair_is_joined_and_lone_surrogate_is_replaced():
    chunks = [create_chunk({"content": text}) for text in ("\ud83d", "\ude00\u2028", "\ud83d")]
    result = run_conversations(lambda _: create_stream_response(*chunks, FINAL_CHUNK), turn_count=2)
    assert result.message["content"] == "\U0001f600\u2028\ufffdtext"


@pytest.mark.parametrize("depth", [900, 100_000])
def test_deeply_nested_json_is_error_or_reply_and_never_crash(depth):
    message = f'{{"content": "text", "extra": {"[" * depth}{"]" * depth}}}'
    text = f'{{"choices": [{{"message": {message}, "finish_reason": "stop"}}]}}'
    result = run_conversations(lambda _: web.Response(text=text))
    assert len(result.errors) + len(result.completions) == 1


def test_redirect_is_not_followed():
    redirect = web.Response(status=307, headers={"Location": "/v1/chat/completions"})
    result = run_conversations(lambda _: redirect, retries=5)
    assert (result.error.code, len(result.exchanges)) == (ErrorCode.NOT_FOUND, 1)
    assert "redirect to /v1/chat/completions was not followed" in result.error.message


@pytest.fixture
def closed_url():
    """The URL of a loopback port that is bound and not listening, so it refuses connections."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound_socket.getsockname()[1]}"


def test_loopback_bypasses_proxy_without_changing_environment(monkeypatch, closed_url):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, closed_url)
    environment = dict(os.environ)
    assert run_conversations().message["content"] == REPLY
    assert dict(os.environ) == environment


def test_keys_in_sdk_variables_are_not_sent(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "other-secret")
    (exchange,) = run_conversations().exchanges
    assert "other-secret" not in json.dumps(dict(exchange.request.headers))


def call_client(url, call):
    async def run_call():
        client = ModelClient(Endpoint(url, KEY_VARIABLE), "mock", {}, timeout=5, retries=0)
        try:
            return await call(client)
        finally:
            await client.close()

    return asyncio.run(run_call())


def test_refused_connection_fails_probe_and_request(closed_url):
    with pytest.raises(RunError, match=f"cannot connect to {closed_url}"):
        call_client(closed_url, ModelClient.check_reachable)
    with pytest.raises(RequestError) as error:
        call_client(
            closed_url, lambda client: client.start_conversation().complete([user("a")], [], None)
        )
    assert error.value.code is ErrorCode.CONNECTION


@pytest.mark.parametrize("path", ["", "/missing"])
def test_probe_accepts_any_http_response(path, caplog):
    with serve_players({}) as url:
        call_client(url + path, ModelClient.check_reachable)
    assert caplog.text == ""


def test_probe_warns_about_server_that_does_not_respond(monkeypatch, caplog):
    @web.middleware
    async def hang_request(request, handler):
        await asyncio.Future()

    monkeypatch.setattr(transport, "PROBE_TIMEOUT_SECONDS", 0.1)
    with serve_players({}, [hang_request]) as url:
        call_client(url, ModelClient.check_reachable)
    assert "is not responding yet" in caplog.text
