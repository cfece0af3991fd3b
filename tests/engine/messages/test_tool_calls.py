from functools import cache

import pytest

import engine
from engine.messages import MAX_CONSECUTIVE_NON_MOVES, assistant
from engine.taskfile import grade_row, task_row
from tests.support.message_formats import ENCODERS, encode_conversation, to_object

CALL = {"id": "py1", "type": "function", "function": {"name": "python", "arguments": "{}"}}
PYTHON_CALL = assistant("Let me compute. Answer: 0 0") | {"tool_calls": [CALL]}
PYTHON_RESULT = {
    "role": "tool",
    "tool_call_id": "py1",
    "content": '{"x": 0, "y": 0, "samples": [1], "samples_left": 99}',
}


@cache
def play_optimal_episode(env):
    game = engine.load(env)
    task = game.task(0)
    return game, task, game.play(task, game.players["optimal"])


@pytest.mark.parametrize("env", engine.IDS)
@pytest.mark.parametrize("encode", ENCODERS)
def test_python_calls_do_not_change_the_score(env, encode):
    game, task, messages = play_optimal_episode(env)
    with_python = []
    for message in messages:
        with_python += [PYTHON_CALL, PYTHON_RESULT] * (message["role"] == "assistant") + [message]
    encoded, expected = encode_conversation(with_python, encode), game.score(task, messages)
    assert game.score(task, encoded) == game.score(task, to_object(encoded)) == expected
    assert grade_row(task_row(game, task, "eval") | {"messages": encoded}) == expected
    assert game.respond(task, encoded) == []


@pytest.mark.parametrize("env", engine.IDS)
def test_stored_transcript_may_have_any_number_of_python_calls(env):
    game, task, messages = play_optimal_episode(env)
    with_python = [*messages[:-1], *[PYTHON_CALL, PYTHON_RESULT] * 50, messages[-1]]
    assert game.score(task, with_python) == game.score(task, messages)
    assert game.respond(task, [*messages, PYTHON_CALL]) == []


@pytest.mark.parametrize("env", engine.IDS)
def test_live_episode_of_unknown_calls_terminates(env):
    game, task, _ = play_optimal_episode(env)
    messages = game.play(task, lambda _: PYTHON_CALL)[len(game.prompt(task)) :]
    assert messages[::2] == [PYTHON_CALL] * MAX_CONSECUTIVE_NON_MOVES
    assert {message["tool_call_id"] for message in messages[1::2]} == {"py1"}
    assert game.score(task, messages).outcome == "no answer"
    assert game.turn_rewards(task, messages) == [0] * MAX_CONSECUTIVE_NON_MOVES


@pytest.mark.parametrize("env", engine.IDS)
def test_player_continues_after_an_unknown_call(env):
    game, task, messages = play_optimal_episode(env)
    replayed = game.play(
        task, lambda seen: game.players["optimal"](seen) if PYTHON_CALL in seen else PYTHON_CALL
    )
    assert game.score(task, replayed) == game.score(task, messages)


def test_every_call_of_a_mixed_turn_is_answered_in_order():
    game, task, _ = play_optimal_episode("vf-thick-fog")
    ping = {"function": {"name": "ping", "arguments": '{"x": 1, "y": 2}'}}
    calls = [ping | {"id": "a"}, CALL, ping | {"id": "b"}]
    messages = [*game.prompt(task), assistant("") | {"tool_calls": calls}]
    assert [reply["tool_call_id"] for reply in game.respond(task, messages)] == ["a", "py1", "b"]
    metrics = game.score(task, messages).metrics
    assert (metrics["pings_number"], metrics["invalid_calls"]) == (2, 0)
