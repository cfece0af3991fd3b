"""A loopback model that records its requests and lets a test alter its responses."""

import asyncio
import json
from contextlib import contextmanager
from pathlib import Path

from aiohttp import web

from engine.evaluation.saved_runs.reader import open_run
from tests.support.model_server import serve_players

MODEL = "mock"


@contextmanager
def serve_model(player, alter=None):
    """Serve `player` as `MODEL`, and yield the URL and the list of request bodies.

    `alter(body, completion)` may change the completion, or return a response in its place.
    """
    requests = []

    @web.middleware
    async def record_request(request, handler):
        response = await handler(request)
        if request.method != "POST" or response.status != 200:
            return response
        body = await request.json() | {"key": request.headers.get("Authorization")}
        requests.append(body)
        completion = json.loads(response.text)
        replacement = alter and alter(body, completion)
        if asyncio.iscoroutine(replacement):
            replacement = await replacement
        return web.json_response(completion) if replacement is None else replacement

    with serve_players({MODEL: player}, [record_request]) as url:
        yield url, requests


def read_saved_episodes(run_path):
    return sorted(open_run(Path(run_path)).read_episodes(), key=lambda episode: episode.key)


def read_all_text(directory):
    return "".join(
        path.read_text() for path in sorted(Path(directory).rglob("*")) if path.is_file()
    )
