"""Episodes played through verifiers 0.4 or later, against a loopback provider."""

import asyncio
import threading

import pytest
import verifiers.v1 as vf

import engine
from engine.messages import assistant
from tests.envs.mock_provider import (
    DP,
    FOG,
    GAME_IDS,
    KEY,
    KEY_VARIABLE,
    LOGIC,
    MODEL,
    OVERFLOW_MESSAGES,
    assert_key_absent,
    compute_partial_reward,
    fail_at_turn,
    get_optimal_player,
    return_empty_reply,
    serve_provider,
    set_finish_reason,
    truncate_after_reasoning,
)
from tests.support.model_server import create_error_response

NO_RETRIES = {"harness": {"retries": 0}}


def load_env(game_id, agent=None, **settings):
    config = {"taskset": {"id": game_id, **settings}, "agent": agent or {}}
    return vf.load_environment(vf.resolve_env_config(config))


def play_episodes(env, url, count=1, on_episode=lambda episode: None):
    """Play the first `count` tasks concurrently, and return their traces."""
    client = vf.EvalClientConfig(base_url=url, api_key_var=KEY_VARIABLE)

    async def play_episode(task):
        episode = await env.run_episode(task, vf.ModelContext(MODEL, client))
        assert episode.ok == episode.traces[0].ok
        on_episode(episode)
        return episode.traces[0]

    async def play_episodes():
        async with env.serving():
            return await asyncio.gather(*map(play_episode, env.taskset.take(count)))

    return asyncio.run(play_episodes())


def run_optimal_player(game_id, modify_response=lambda *_: None, agent=None, **settings):
    """Return the trace and the requests of one episode of the optimal player."""
    with serve_provider(get_optimal_player(game_id), modify_response) as (url, requests):
        (trace,) = play_episodes(load_env(game_id, agent, **settings), url)
    return trace, requests


def assert_unscored(trace, expected_message):
    assert not trace.ok
    assert not any(trace.rewards.values())
    assert expected_message in trace.last_error.message


@pytest.mark.parametrize("player", ["optimal", "shortcut"])
@pytest.mark.parametrize("game_id", GAME_IDS)
@pytest.mark.slow
def test_a_rollout_equals_the_engines_episode(game_id, player):
    game, env = engine.load(game_id, seed=5), load_env(game_id, seed=5)
    with serve_provider(game.players[player]) as (url, requests):
        (trace,) = play_episodes(env, url)
    task = game.task(0)
    messages = game.play(task, game.players[player])
    score = game.score(task, messages)
    assert (trace.ok, trace.num_branches, trace.info["key_hidden"]) == (True, 1, True)
    assert requests[-1]["messages"] == messages[:-1]
    assert requests[-1].get("tools", []) == game.tools
    assert trace.reward == pytest.approx(score.reward)
    assert {name: part.weight for name, part in trace.rewards.items()} == score.weights
    metrics = {name: part.score for name, part in trace.rewards.items()} | trace.metrics
    assert metrics == score.metrics | {"solved": score.solved, "token_cost": 107 * len(requests)}
    assert trace.info["outcome"] == score.outcome
    assert trace.info["turn_rewards"] == pytest.approx(game.turn_rewards(task, messages))
    assert next(iter(env.taskset)).passed(trace) is score.solved


def test_a_solved_task_passes_with_a_reward_below_one():
    trace, requests = run_optimal_player(FOG, reward_scale=0.001, actions="text")
    assert trace.reward < 1
    assert next(iter(load_env(FOG).taskset)).passed(trace)
    assert not any("tools" in body for body in requests)


@pytest.mark.parametrize("game_id", [LOGIC, DP])
def test_the_system_prompt_can_be_replaced(game_id, tmp_path):
    (tmp_path / "system.txt").write_text("Be brief.")
    trace, requests = run_optimal_player(game_id, system_prompt=tmp_path / "system.txt")
    system_messages = [m for m in requests[0]["messages"] if m["role"] == "system"]
    assert system_messages == [{"role": "system", "content": "Be brief."}]
    assert trace.metrics["solved"] == 1


def test_reasoning_is_sent_back_and_null_fields_are_not():
    def add_fields(body, completion):
        message = completion["choices"][0]["message"]
        message.update(reasoning_content="hm", refusal=None, annotations=[])

    trace, requests = run_optimal_player(FOG, add_fields)
    reply = next(m for m in requests[-1]["messages"] if m["role"] == "assistant")
    assert reply.keys() == {"role", "content", "tool_calls", "reasoning_content"}
    assert trace.num_branches == 1


def test_a_reply_without_content_is_scored_and_sent_back_as_empty_text():
    with serve_provider(lambda messages: {"role": "assistant", "content": None}) as (url, requests):
        (trace,) = play_episodes(load_env(LOGIC), url)
    assert {"role": "assistant", "content": ""} in requests[1]["messages"]
    assert (trace.ok, trace.reward, trace.info["outcome"]) == (True, 0, "no answer")


def test_a_truncated_reply_is_scored_as_no_answer():
    trace, _ = run_optimal_player(DP, set_finish_reason("length"))
    assert (trace.ok, trace.info["outcome"]) == (True, "no answer")


def test_a_reply_truncated_after_its_reasoning_is_scored_on_its_answer():
    trace, _ = run_optimal_player(DP, truncate_after_reasoning)
    assert (trace.ok, trace.reward) == (True, 1)


def test_a_transient_error_is_retried():
    errors = [create_error_response(500, "overloaded")]
    trace, requests = run_optimal_player(DP, lambda *_: errors.pop() if errors else None)
    assert (trace.ok, trace.reward, trace.num_turns, len(requests)) == (True, 1, 1, 2)


@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_a_provider_failure_in_a_later_turn_is_an_error(status):
    trace, requests = run_optimal_player(FOG, fail_at_turn(1, status, "out of order"), NO_RETRIES)
    assert_unscored(trace, "out of order")
    assert len(requests) == 2


def test_an_empty_reply_without_tokens_is_an_error():
    trace, _ = run_optimal_player(DP, return_empty_reply, NO_RETRIES)
    assert_unscored(trace, "empty")


@pytest.mark.parametrize("reason", ["content_filter", "abort", None])
def test_a_filtered_or_aborted_reply_is_an_error(reason):
    trace, _ = run_optimal_player(DP, set_finish_reason(reason), NO_RETRIES)
    assert_unscored(trace, "finish_reason")


def test_a_rollout_timeout_is_an_error():
    async def wait_forever(body, completion):
        await asyncio.Future()

    trace, _ = run_optimal_player(DP, wait_forever, {"timeout": {"rollout": 0.05}})
    assert_unscored(trace, "timed out")


def test_a_scoring_timeout_is_an_error(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(type(engine.load(DP)), "score", lambda *_: released.wait())
    try:
        trace, _ = run_optimal_player(DP, agent={"timeout": {"scoring": 0.05}})
    finally:
        released.set()
    assert_unscored(trace, "timed out")


def test_another_harness_is_an_error(monkeypatch):
    async def exit_successfully(*_, **__):  # instead of installing and starting its program
        return vf.ProgramResult(0, "", "")

    harness_class = type(vf.load_harness(vf.harness_config_type("null")(id="null")))
    monkeypatch.setattr(harness_class, "setup", exit_successfully)
    monkeypatch.setattr(harness_class, "launch", exit_successfully)
    trace, _ = run_optimal_player(DP, agent={"harness": {"id": "null"}})
    assert_unscored(trace, "'null' cannot play")


@pytest.mark.parametrize("message", OVERFLOW_MESSAGES)
def test_a_context_overflow_is_scored_only_after_the_first_turn(message):
    trace, _ = run_optimal_player(FOG, fail_at_turn(0, 400, message))
    assert_unscored(trace, message[-20:])
    trace, _ = run_optimal_player(FOG, fail_at_turn(2, 400, message))
    assert (trace.ok, trace.stop_condition) == (True, "prompt_too_long")
    assert trace.reward == compute_partial_reward(engine.load(FOG), 2) < 0


def test_a_token_limit_that_exceeds_the_context_is_dropped():
    def reject_limit(body, completion):
        return create_error_response(400, OVERFLOW_MESSAGES[0]) if "max_tokens" in body else None

    trace, requests = run_optimal_player(DP, reject_limit, {"harness": {"max_tokens": 99}})
    assert [body.get("max_tokens") for body in requests] == [99, None]
    assert (trace.ok, trace.reward) == (True, 1)


def test_an_invalid_token_limit_is_an_error():
    agent = {"harness": {"max_tokens": 10**9}}
    trace, requests = run_optimal_player(
        DP, fail_at_turn(0, 400, "Invalid max_tokens value"), agent
    )
    assert_unscored(trace, "Invalid max_tokens")
    assert len(requests) == 1


def test_an_episode_stopped_by_max_turns_is_scored():
    trace, requests = run_optimal_player(FOG, agent={"max_turns": 1})
    assert (trace.ok, len(requests), trace.info["outcome"]) == (True, 1, "no answer")


@pytest.mark.parametrize(
    "modify_response",
    [
        fail_at_turn(0, 401, f"Incorrect API key provided: {KEY}"),
        lambda body, completion: completion["choices"][0]["message"].update(content=f"Bad {KEY}"),
    ],
    ids=["error", "reply"],
)
def test_a_quoted_key_is_redacted_and_the_trace_is_not_marked(modify_response):
    trace, _ = run_optimal_player(DP, modify_response)
    assert "[key]" in trace.model_dump_json()
    assert_key_absent(trace.model_dump_json())
    assert "key_hidden" not in trace.info  # an env server would have streamed the original


@pytest.mark.slow
@pytest.mark.parametrize("method_name", ["respond", "score"])
def test_blocked_gradings_do_not_delay_other_episodes(method_name, monkeypatch):
    """More gradings block than asyncio has threads, until all other episodes have finished."""
    blocked_count, unblocked_count = 40, 5
    game_class = type(engine.load(DP))
    original_method = getattr(game_class, method_name)
    released = threading.Event()
    finished_indices = []

    def call_after_release(game, task, messages):
        if int(task.id.rsplit("-", 1)[1]) < blocked_count:
            assert released.wait(60)
        return original_method(game, task, messages)

    def record_episode(episode):
        finished_indices.append(episode.task.data.idx)
        if len(finished_indices) == unblocked_count:
            released.set()

    monkeypatch.setattr(game_class, method_name, call_after_release)
    with serve_provider(lambda messages: assistant("pass")) as (url, _):
        traces = play_episodes(load_env(DP), url, blocked_count + unblocked_count, record_episode)
    assert all(trace.ok for trace in traces)
    assert min(finished_indices[:unblocked_count]) == blocked_count
