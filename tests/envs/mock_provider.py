"""A loopback model provider that records its requests and can inject failures."""

import asyncio
import json
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from aiohttp import web

import engine
from tests.support.model_server import create_error_response, serve_players

MODEL = "mock"
DP, FOG, LOGIC = "dynamic-programming", "vf-thick-fog", "logic-puzzle-solver"
GAME_IDS = (LOGIC, DP, "transformerpuzzles", FOG)
KEY, KEY_VARIABLE = "no-Qm7/xT2+Lp9Zr4/Vb8Nc1+Hd6Jf3Wg5", "MOCK_API_KEY"
OVERFLOW_MESSAGES = [
    "This model's maximum context length is 4096 tokens. However, you requested 5000",
    "request (700 tokens) exceeds the available context size (512 tokens)",
]
VERIFIERS_VERSION = (
    tuple(map(int, version("verifiers").split(".")[:2])) if find_spec("verifiers") else ()
)


@contextmanager
def serve_provider(player, modify_response=lambda body, completion: None):
    """Serve `player`, and yield the base URL and the list of request bodies.

    `modify_response(body, completion)` may edit the completion, or return another response.
    """
    requests = []

    @web.middleware
    async def record_request(request, handler):
        body = await request.json()
        requests.append(body)
        response = await handler(request)
        if response.status != 200:
            return response
        completion = json.loads(response.text)
        completion["usage"] = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
        replacement = modify_response(body, completion)
        if asyncio.iscoroutine(replacement):
            replacement = await replacement
        return web.json_response(completion) if replacement is None else replacement

    with serve_players({MODEL: player}, [record_request]) as url:
        yield url, requests


def fail_at_turn(turn, status, message):
    """Return a `modify_response` function that rejects the request for reply number `turn`."""

    def modify_response(body, completion):
        if sum(message["role"] == "assistant" for message in body["messages"]) == turn:
            return create_error_response(status, message)
        return None

    return modify_response


def set_finish_reason(reason):
    """Return a `modify_response` function that sets every reply's finish reason."""
    return lambda body, completion: completion["choices"][0].update(finish_reason=reason)


def return_empty_reply(body, completion):
    completion["choices"][0].update(
        message={"role": "assistant", "content": ""}, finish_reason="stop"
    )
    completion["usage"] = {"prompt_tokens": 5, "completion_tokens": 0, "total_tokens": 5}


def truncate_after_reasoning(body, completion):
    (choice,) = completion["choices"]
    choice["message"]["reasoning_content"] = "The reasoning is complete."
    choice["finish_reason"] = "length"


def get_optimal_player(game_id):
    return engine.load(game_id).players["optimal"]


def compute_expected_score(game, index=0, player="optimal"):
    """Return the score of task `index` when `player` plays it directly on the engine."""
    task = game.task(index)
    return game.score(task, game.play(task, game.players[player]))


def compute_partial_reward(game, turn_count):
    """Return the reward of task 0 after the optimal player's first `turn_count` replies."""
    task = game.task(0)
    messages = game.play(task, game.players["optimal"])
    indices = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    return game.score(task, messages[: indices[turn_count]]).reward


def assert_key_absent(text):
    assert not [index for index in range(len(KEY) - 7) if KEY[index : index + 8] in text]


def read_all_files(directory):
    return "".join(path.read_text() for path in Path(directory).rglob("*") if path.is_file())
