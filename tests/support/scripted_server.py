"""Requests through a `ModelClient` to a loopback server whose responses a test scripts."""

import asyncio
import html
import inspect
import json
from dataclasses import dataclass, field
from urllib.parse import unquote

from aiohttp import web

from engine.evaluation.client.endpoint import Endpoint
from engine.evaluation.client.model_client import ModelClient
from engine.evaluation.errors import RequestError
from engine.messages import assistant, user
from tests.support.model_server import add_usage, encode_event, serve_players

MODEL = "mock"
REPLY = "The answer is 42."
KEY = "no-Qm7/xT2+Lp9Zr4/Vb8Nc1+Hd6Jf3Wg5"
KEY_VARIABLE = "PUZZLES_TEST_KEY"
TOOL_CALL = {"id": "a1", "type": "function", "function": {"name": "ping", "arguments": '{"x": 5}'}}


@dataclass
class Exchange:
    """One request as the server received it, and the reply that it is about to send."""

    index: int
    request: web.Request
    body: dict
    completion: dict

    @property
    def choice(self):
        return self.completion["choices"][0]

    @property
    def message(self):
        return self.choice["message"]

    @property
    def history(self):
        return [message for message in self.body["messages"] if message["role"] == "assistant"]


@dataclass
class Result:
    exchanges: list = field(default_factory=list)
    completions: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    timeout_count: int = 0

    @property
    def bodies(self):
        return [exchange.body for exchange in self.exchanges]

    @property
    def message(self):
        assert self.errors == []
        return self.completions[-1].message

    @property
    def error(self):
        (error,) = self.errors
        return error


def run_conversations(
    script=lambda exchange: None,
    *,
    turn_count=1,
    conversation_count=1,
    is_concurrent=False,
    prompt=None,
    tools=(),
    max_tokens=None,
    sampling=None,
    timeout=30,
    retries=0,
    chunk_length=5,
):
    """Run conversations on one client, and return what the client and the server received.

    `script(exchange)` may modify `exchange.completion`, or return a response in its place.
    """
    result = Result()

    @web.middleware
    async def apply_script(request, handler):
        completion = json.loads((await handler(request)).text)
        exchange = Exchange(len(result.exchanges), request, await request.json(), completion)
        result.exchanges.append(exchange)
        response = script(exchange)
        if inspect.isawaitable(response):
            response = await response
        return web.json_response(completion) if response is None else response

    async def run_conversation(client):
        conversation = client.start_conversation()
        messages = list(prompt or [user("Question")])
        try:
            for _ in range(turn_count):
                result.completions.append(await conversation.complete(messages, tools, max_tokens))
                messages += [result.completions[-1].message, user("Continue")]
        except RequestError as error:
            result.errors.append(error)
        result.timeout_count += conversation.timeout_count

    async def run_client(url):
        endpoint = Endpoint(url, KEY_VARIABLE)
        client = ModelClient(endpoint, MODEL, sampling or {}, timeout=timeout, retries=retries)
        if is_concurrent:
            await asyncio.gather(*(run_conversation(client) for _ in range(conversation_count)))
        else:
            for _ in range(conversation_count):
                await run_conversation(client)
        await client.close()

    players = {MODEL: lambda messages: assistant(REPLY)}
    with serve_players(players, [apply_script, add_usage], chunk_length=chunk_length) as url:
        asyncio.run(run_client(url))
    return result


def create_chunk(delta, finish_reason=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def create_stream_response(*chunks, content_type="text/event-stream"):
    return web.Response(body=b"".join(map(encode_event, chunks)), content_type=content_type)


async def start_stream(request, *chunks):
    """Send `chunks` as server-sent events, and return the response, which is still open."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(b"".join(map(encode_event, chunks)))
    return response


def assert_key_absent(text, key=KEY):
    """Assert that `text` has no eight consecutive characters of `key`, even when decoded."""
    for _ in range(3):
        assert not [start for start in range(len(key) - 7) if key[start : start + 8] in text]
        text = html.unescape(unquote(text.replace("\\u002b", "+").replace("\\", "")))
