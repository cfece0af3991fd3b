"""The CPU overhead of evaluation: for a streamed model request, and for a built-in player."""

import asyncio
import io
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

import engine
from benchmarks.measure import Measurement, Row
from engine.evaluation.client.endpoint import Endpoint
from engine.messages import assistant, user
from tests.support.model_server import encode_stream, serve_players

MODEL = "mock"
CONCURRENCY = 256
CHUNK_LENGTH = 4
"""The characters in each streamed chunk, which is about one token."""
SINGLE_TURN_ENV = "dynamic-programming"
UNSET_KEY_VARIABLE = "PUZZLES_BENCHMARK_KEY"
TASK_COUNTS = {
    "logic-puzzle-solver": 30,
    "dynamic-programming": 300,
    "transformerpuzzles": 8,
    "vf-thick-fog": 60,
}


def run_benchmark(quick: bool) -> Iterator[Row]:
    yield from compare_streamed_requests(
        request_count=CONCURRENCY if quick else 2 * CONCURRENCY, chunk_count=30 if quick else 100
    )
    for env, task_count in TASK_COUNTS.items():
        if not quick or env == "vf-thick-fog":
            yield compare_player_evaluation(env, task_count)


def measure_in_process(function: Callable[[int], object], count: int) -> float:
    """Return the CPU seconds of `function(count)` in a new process, after `function(1)`.

    Each side of a comparison thus starts with its modules imported and its task caches empty.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(_measure_after_warmup, function, count).result()


def _measure_after_warmup(function: Callable[[int], object], count: int) -> float:
    function(1)
    start = time.process_time()
    function(count)
    return time.process_time() - start


def compare_streamed_requests(request_count: int, chunk_count: int) -> Iterator[Row]:
    """Compare three clients of one server, which runs in this process and is not counted."""
    reply = "word" * chunk_count
    with serve_players({}, [create_token_stream_middleware(reply)], chunk_length=None) as url:
        sdk_seconds, client_seconds, evaluation_seconds = (
            measure_in_process(partial(function, url, reply), request_count)
            for function in (request_with_sdk, request_with_client, request_with_evaluation)
        )
    name = f"Streamed request of {chunk_count} chunks, {CONCURRENCY} in flight"
    yield Measurement(f"{name}: bare openai loop", 1e3 * sdk_seconds / request_count, "ms")
    for label, seconds in (("ModelClient", client_seconds), ("run_evaluation", evaluation_seconds)):
        yield Measurement(f"{name}: {label}", seconds / sdk_seconds, "x the bare loop", at_most=1.5)


def create_token_stream_middleware(reply: str) -> Middleware:
    """Return a middleware that streams `reply` with one write for each token."""
    completion = {
        "id": "chatcmpl-0123456789abcdef0123456789abcdef",
        "created": 0,
        "model": MODEL,
        "choices": [{"index": 0, "message": assistant(reply), "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 300, "completion_tokens": len(reply) // CHUNK_LENGTH},
    }
    events = encode_stream(completion, CHUNK_LENGTH, has_usage=True)

    @web.middleware
    async def stream_tokens(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method != "POST":
            return await handler(request)
        await request.read()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in events[:-1]:
            await response.write(event)
            await asyncio.sleep(0)
        await response.write_eof(events[-1])
        return response

    return stream_tokens


def request_with_sdk(url: str, reply: str, count: int) -> None:
    import openai

    async def request_reply(client: openai.AsyncOpenAI) -> str:
        stream = await client.chat.completions.create(
            model=MODEL,
            messages=[{"role": "user", "content": "Question"}],
            stream=True,
            stream_options={"include_usage": True},
        )
        deltas = [choice.delta.content async for chunk in stream for choice in chunk.choices]
        return "".join(filter(None, deltas))

    http_client = openai.DefaultAsyncHttpxClient(trust_env=False)
    client = openai.AsyncOpenAI(base_url=url, api_key="EMPTY", http_client=http_client)
    asyncio.run(_run_requests(client, request_reply, reply, count))


def request_with_client(url: str, reply: str, count: int) -> None:
    from engine.evaluation.client.model_client import ModelClient

    async def request_reply(client: ModelClient) -> str:
        completion = await client.start_conversation().complete([user("Question")], [], None)
        return completion.message["content"]

    client = ModelClient(Endpoint(url, UNSET_KEY_VARIABLE), MODEL, {}, timeout=600, retries=0)
    asyncio.run(_run_requests(client, request_reply, reply, count))


async def _run_requests(client: Any, request_reply: Any, expected_reply: str, count: int) -> None:
    semaphore = asyncio.Semaphore(CONCURRENCY)

    async def check_reply() -> None:
        async with semaphore:
            if (reply := await request_reply(client)) != expected_reply:
                raise AssertionError(f"expected {expected_reply!r}, got {reply!r}")

    await asyncio.gather(*(check_reply() for _ in range(count)))
    await client.close()


def request_with_evaluation(url: str, reply: str, count: int) -> None:
    """Also generate, score and save one task for each request."""
    with tempfile.TemporaryDirectory() as directory:
        (row,) = engine.run_evaluation(
            SINGLE_TURN_ENV,
            model=MODEL,
            base_url=url,
            key_variable=UNSET_KEY_VARIABLE,
            task_count=count,
            concurrency=CONCURRENCY,
            output_directory=directory,
        )
    if (row["episodes"], row["errors"]) != (count, 0):
        raise AssertionError(f"expected {count} episodes and no error, got {row}")


def compare_player_evaluation(env: str, task_count: int) -> Row:
    evaluation_seconds, baseline_seconds = (
        measure_in_process(partial(run_command, command, env), task_count)
        for command in ("eval", "baseline")
    )
    name = f"puzzles eval of the optimal player, {task_count} tasks of {env}"
    return Measurement(name, evaluation_seconds / baseline_seconds, "x puzzles baseline", at_most=2)


def run_command(command: str, env: str, task_count: int) -> None:
    from puzzle_cli.main import app

    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        status = app([command, env, "-n", str(task_count), "--json"], standalone_mode=False)
    if status:
        raise AssertionError(f"puzzles {command} {env} exited with status {status}")
