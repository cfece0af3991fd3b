"""The Inspect tasks, resolved through their entry point and played against a loopback provider."""

import json
import subprocess
import sys

import inspect_ai
import pytest
from aiohttp import web
from inspect_ai.log import read_eval_log
from inspect_ai.tool import tool

import engine
from engine.messages import assistant
from tests.envs.mock_provider import (
    DP,
    FOG,
    GAME_IDS,
    KEY,
    MODEL,
    OVERFLOW_MESSAGES,
    compute_expected_score,
    compute_partial_reward,
    fail_at_turn,
    get_optimal_player,
    return_empty_reply,
    serve_provider,
    set_finish_reason,
    truncate_after_reasoning,
)
from tests.support.model_server import serve_players

MODEL_NAME = f"openai-api/mock/{MODEL}"  # reads the key from MOCK_API_KEY
SMALL_SETS = {DP: {"max_examples": 1}, FOG: {"num_examples": 1}}
SMALL_SETS["logic-puzzle-solver"] = {"num_puzzles": 1}


def get_task_name(game_id):
    return f"puzzle_engine/{game_id.replace('-', '_')}"


@pytest.fixture
def evaluate(tmp_path):
    def run_evaluation(game_id, url, model=MODEL_NAME, model_args=None, **task_args):
        options = {"log_dir": str(tmp_path), "display": "none", "max_retries": 0}
        options |= {"model": model, "model_base_url": url}
        options["max_tokens"] = 1024
        options["model_args"] = {"api_key": KEY} | (model_args or {})
        task_args |= SMALL_SETS[game_id]
        (log,) = inspect_ai.eval(get_task_name(game_id), task_args=task_args, **options)
        return log.samples[0]

    return run_evaluation


def get_reward(sample):
    assert sample.error is None, sample.error.traceback
    return sample.scores["grade_episode"].value["reward"]


@pytest.mark.parametrize("game_id", GAME_IDS)
def test_inspect_eval_scores_as_the_engine_does(game_id, run_command, tmp_path):
    settings = {"seed": 3} | SMALL_SETS.get(game_id, {})
    game = engine.load(game_id, **settings)
    flags = [f"-T{name}={value}" for name, value in settings.items()]
    with serve_provider(game.players["optimal"]) as (url, _):
        flags += f"--model {MODEL_NAME} --model-base-url {url} --limit 1 --display none".split()
        assert run_command("inspect", "eval", get_task_name(game_id), *flags) == 0
    log = read_eval_log(next(tmp_path.rglob("*.eval")))
    expected = compute_expected_score(game)
    assert log.samples[0].id == game.task(0).id
    assert get_reward(log.samples[0]) == pytest.approx(expected.reward)
    means = {score.name: score.metrics["mean"].value for score in log.results.scores}
    assert means == pytest.approx({"reward": expected.reward, "solved": float(expected.solved)})


@pytest.mark.parametrize(
    "modify_response",
    [
        fail_at_turn(2, 400, "out of order"),
        fail_at_turn(2, 500, "out of order"),
        fail_at_turn(0, 400, OVERFLOW_MESSAGES[0]),
        fail_at_turn(0, 400, "input length exceeds the limit"),
        set_finish_reason("content_filter"),
        set_finish_reason("abort"),
        return_empty_reply,
    ],
    ids=[
        "400",
        "500",
        "first overflow",
        "first overflow as a reply",
        "filtered",
        "aborted",
        "empty",
    ],
)
def test_a_provider_failure_is_not_scored(modify_response, evaluate):
    with serve_provider(get_optimal_player(FOG), modify_response) as (url, _):
        sample = evaluate(FOG, url)
    assert sample.error is not None
    assert not sample.scores


@pytest.mark.parametrize("message", [*OVERFLOW_MESSAGES, "input length exceeds the limit"])
def test_a_context_overflow_after_the_first_turn_is_scored(message, evaluate):
    with serve_provider(get_optimal_player(FOG), fail_at_turn(2, 400, message)) as (url, _):
        assert get_reward(evaluate(FOG, url)) == compute_partial_reward(engine.load(FOG), 2) < 0


def test_a_truncated_reply_is_scored_as_no_answer(evaluate):
    with serve_provider(get_optimal_player(DP), set_finish_reason("length")) as (url, _):
        assert evaluate(DP, url).scores["grade_episode"].explanation == "no answer"


def test_a_reply_truncated_after_its_reasoning_is_scored_on_its_answer(evaluate):
    with serve_provider(get_optimal_player(DP), truncate_after_reasoning) as (url, _):
        assert get_reward(evaluate(DP, url)) == 1


@tool
def double():
    async def execute(number: int):
        """Double a number.

        Args:
            number: The number to double.
        """
        return 2 * number

    return execute


@pytest.mark.parametrize(("game_id", "is_combined"), [(DP, False), (FOG, False), (FOG, True)])
def test_an_extra_tool_is_executed_and_is_not_a_move(game_id, is_combined, evaluate):
    game = engine.load(game_id)
    episode = game.play(game.task(0), game.players["optimal"])
    replies = [message for message in episode if message["role"] == "assistant"]
    function = {"name": "double", "arguments": '{"number": 21}'}
    extra_calls = [{"id": "extra", "type": "function", "function": function}]
    if is_combined:
        replies[0] = replies[0] | {"tool_calls": extra_calls + replies[0]["tool_calls"]}
    else:
        replies.insert(0, assistant("") | {"tool_calls": extra_calls})
    with serve_provider(lambda messages: replies.pop(0)) as (url, requests):
        sample = evaluate(game_id, url, tools=[double()])
    assert {"role": "tool", "tool_call_id": "extra", "content": "42"} in requests[1]["messages"]
    assert get_reward(sample) == compute_expected_score(game).reward


def test_a_tool_can_be_given_by_name(evaluate):
    with serve_provider(get_optimal_player(DP)) as (url, requests):
        assert get_reward(evaluate(DP, url, tools="think")) == 1
    assert [tool["function"]["name"] for tool in requests[0]["tools"]] == ["think"]


def format_anthropic_response(text, calls):
    blocks = [
        {"type": "tool_use", "id": id, "name": name, "input": args} for id, name, args in calls
    ]
    return {
        "type": "message",
        "role": "assistant",
        "id": "message",
        "model": MODEL,
        "content": blocks or [{"type": "text", "text": text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 7},
    }


def format_google_response(text, calls):
    parts = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in calls]
    content = {"role": "model", "parts": parts or [{"text": text}]}
    return {"candidates": [{"content": content, "finishReason": "STOP", "index": 0}]}


@pytest.mark.parametrize(
    ("model", "format_response", "result_marker"),
    [
        ("anthropic/claude-sonnet-4-5", format_anthropic_response, '"type": "tool_result"'),
        ("google/gemini-2.5-pro", format_google_response, '"functionResponse"'),
    ],
    ids=["anthropic", "google"],
)
def test_tool_calls_work_through_native_apis(model, format_response, result_marker, evaluate):
    game = engine.load(FOG)
    episode = game.play(game.task(0), game.players["optimal"])
    replies = [message for message in episode if message["role"] == "assistant"]
    requests = []

    @web.middleware
    async def send_next_reply(request, handler):
        requests.append(await request.json())
        reply = replies[len(requests) - 1]
        calls = [
            (call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
            for call in reply.get("tool_calls", ())
        ]
        return web.json_response(format_response(reply["content"], calls))

    with serve_players({}, [send_next_reply]) as url:
        sample = evaluate(FOG, url.removesuffix("/v1"), model, {"streaming": False})
    assert get_reward(sample) == compute_expected_score(game).reward
    results = [message for message in episode if message["role"] == "tool"]
    assert json.dumps(requests[-1]).count(result_marker) == len(results)
    assert {message.function for message in sample.messages if message.role == "tool"} == {"ping"}


def test_importing_the_entry_point_loads_no_game():
    code = "import sys, puzzle_engine; print({'numba', 'ortools', 'openai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
