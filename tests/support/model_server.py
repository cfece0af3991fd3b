"""An OpenAI-compatible server on loopback whose models are players.

Middlewares always see the reply as one JSON chat completion. The outermost layer then converts it
to server-sent events if the request asked for a stream.
"""

import asyncio
import json
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from engine.game import TextPlayer
from engine.messages import Message, to_assistant_message

MAX_REQUEST_BYTES = 100_000_000
CHARACTERS_PER_TOKEN = 3


@contextmanager
def serve_players(
    players: Mapping[str, TextPlayer],
    middlewares: Sequence[Middleware] = (),
    *,
    chunk_length: int | None = 200,
) -> Iterator[str]:
    """Serve each player as the model of that name on a free port, and yield the base URL.

    Args:
        players: The players by model name. Replies have no `usage` without `add_usage`.
        middlewares: aiohttp middlewares, outermost first.
        chunk_length: The characters of text in each streamed chunk, or None to ignore `stream`.
    """
    layers = [_create_stream_middleware(chunk_length)] if chunk_length else []
    # One thread calls every player, so a player need not be thread-safe.
    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="player") as executor:
        app = web.Application(
            middlewares=[*layers, *middlewares], client_max_size=MAX_REQUEST_BYTES
        )
        routes = _Routes(players, executor)
        app.router.add_get("/v1/models", routes.list_models)
        app.router.add_post("/v1/chat/completions", routes.create_completion)
        with _run_in_thread(app) as port:
            yield f"http://127.0.0.1:{port}/v1"


def create_error_response(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)


@web.middleware
async def add_usage(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Add token counts, estimated from the lengths of the request and the reply."""
    response = await handler(request)
    if (completion := _parse_completion(response)) is None:
        return response
    body = await request.json()
    prompt_count = len(json.dumps([body["messages"], body.get("tools")])) // CHARACTERS_PER_TOKEN
    reply_count = len(json.dumps(completion["choices"][0]["message"])) // CHARACTERS_PER_TOKEN
    usage = {
        "prompt_tokens": prompt_count,
        "completion_tokens": reply_count,
        "total_tokens": prompt_count + reply_count,
    }
    return web.json_response(completion | {"usage": usage})


def encode_stream(completion: dict[str, Any], chunk_length: int, has_usage: bool) -> list[bytes]:
    """Return the server-sent events in which OpenAI's API would stream `completion`."""
    choice = dict(completion["choices"][0])
    deltas = _split_message(choice.pop("message"), chunk_length)
    envelope = {name: value for name, value in completion.items() if name != "usage"}
    envelope["object"] = "chat.completion.chunk"
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    chunks = [envelope | {"choices": [one]} for one in (*choices, choice | {"delta": {}})]
    if has_usage and completion.get("usage"):
        chunks.append(envelope | {"choices": [], "usage": completion["usage"]})
    return [*map(encode_event, chunks), b"data: [DONE]\n\n"]


def encode_event(chunk: Any) -> bytes:
    return f"data: {json.dumps(chunk)}\n\n".encode()


def _split_message(message: Message, chunk_length: int) -> Iterator[Message]:
    def split_text(text: str) -> list[str]:
        return [text[start : start + chunk_length] for start in range(0, len(text), chunk_length)]

    texts = {
        name: message[name]
        for name in ("reasoning_content", "content")
        if isinstance(message.get(name), str)
    }
    other_fields = {name: value for name, value in message.items() if name != "tool_calls"}
    yield other_fields | dict.fromkeys(texts, "")
    for name, text in texts.items():
        yield from ({name: fragment} for fragment in split_text(text))
    for index, call in enumerate(message.get("tool_calls") or []):
        arguments = call["function"].get("arguments")
        fragments = split_text(arguments) if isinstance(arguments, str) else []
        function = call["function"] | ({"arguments": ""} if fragments else {})
        yield {"tool_calls": [call | {"index": index, "function": function}]}
        for fragment in fragments:
            yield {"tool_calls": [{"index": index, "function": {"arguments": fragment}}]}


def _parse_completion(response: web.StreamResponse) -> dict[str, Any] | None:
    """Return the chat completion in `response`, or None if it holds anything else."""
    if isinstance(response, web.Response) and response.status == 200:
        with suppress(ValueError, LookupError, TypeError):
            completion = json.loads(response.text)
            if isinstance(completion["choices"][0]["message"], dict):
                return completion
    return None


def _create_stream_middleware(chunk_length: int) -> Middleware:
    @web.middleware
    async def stream_completion(request: web.Request, handler: Handler) -> web.StreamResponse:
        response = await handler(request)
        completion = _parse_completion(response)
        if completion is None or not (body := await request.json()).get("stream"):
            return response
        has_usage = bool((body.get("stream_options") or {}).get("include_usage"))
        events = encode_stream(completion, chunk_length, has_usage)
        return web.Response(body=b"".join(events), content_type="text/event-stream")

    return stream_completion


@contextmanager
def _run_in_thread(app: web.Application) -> Iterator[int]:
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="model-server", daemon=True)
    thread.start()

    async def start_site() -> int:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        return int(runner.addresses[0][1])

    try:
        yield asyncio.run_coroutine_threadsafe(start_site(), loop).result()
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Routes:
    def __init__(self, players: Mapping[str, TextPlayer], executor: ThreadPoolExecutor) -> None:
        self.players = players
        self.executor = executor

    async def list_models(self, request: web.Request) -> web.Response:
        models = [{"id": name, "object": "model"} for name in self.players]
        return web.json_response({"object": "list", "data": models})

    async def create_completion(self, request: web.Request) -> web.Response:
        try:
            body = await request.json()
            model, messages = str(body["model"]), list(body["messages"])
        except (ValueError, KeyError, TypeError):
            return create_error_response(
                400, "a request is a JSON object with a model and messages"
            )
        if model not in self.players:
            return create_error_response(
                404, f"no model {model!r}; choose from {', '.join(self.players)}"
            )
        # A player that failed would fail again, so the status is one that clients do not retry.
        try:
            reply = await asyncio.wrap_future(self.executor.submit(self.players[model], messages))
        except Exception as error:
            return create_error_response(424, f"{model} cannot play these messages: {error!r}")
        return web.json_response(_build_completion(model, to_assistant_message(reply)))


def _build_completion(model: str, message: Message) -> dict[str, Any]:
    default_reason = "tool_calls" if message.get("tool_calls") else "stop"
    finish_reason = message.pop("finish_reason", None) or default_reason
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
    }
