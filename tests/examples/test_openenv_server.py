"""examples/openenv_server.py over OpenEnv's WebSocket protocol. It needs an install of its own."""

import runpy
from pathlib import Path

import pytest

import engine

pytest.importorskip("openenv")


@pytest.fixture(scope="module")
def client():
    from fastapi.testclient import TestClient

    path = Path(__file__).parents[2] / "examples" / "openenv_server.py"
    with TestClient(runpy.run_path(str(path))["app"]) as client:
        yield client


def send_request(session, request_type, **data):
    session.send_json({"type": request_type, "data": data})
    response = session.receive_json()
    assert response["type"] == "observation", response
    return response["data"]


@pytest.mark.parametrize("env", engine.IDS)
def test_session_returns_the_games_messages_and_turn_rewards(client, env):
    game = engine.load(env, split="train", level=1)
    task, player = game.task(3), game.players["optimal"]
    with client.websocket_connect("/ws") as session:
        result = send_request(session, "reset", env=env, settings={"level": 1}, index=3)
        assert result["observation"]["tools"] == game.tools
        messages, rewards = result["observation"]["messages"], []
        while not result["done"]:
            messages.append(player(messages))
            result = send_request(session, "step", message=messages[-1])
            messages += result["observation"]["messages"]
            rewards.append(result["reward"])
    assert messages == game.play(task, player)
    assert rewards == game.turn_rewards(task, messages)


def test_sessions_without_an_index_share_a_games_task_sequence(client):
    request = {"env": "dynamic-programming", "settings": {"level": 2}}
    game = engine.load("dynamic-programming", split="train", level=2)
    with client.websocket_connect("/ws") as first, client.websocket_connect("/ws") as second:
        results = [send_request(session, "reset", **request) for session in (first, second, first)]
        seeded = [send_request(session, "reset", seed=7, **request) for session in (first, second)]
    prompts = [result["observation"]["messages"] for result in results]
    assert prompts == [game.prompt(game.task(index)) for index in range(3)]
    assert seeded[0] == seeded[1]


def test_settings_without_a_game_are_refused(client):
    with client.websocket_connect("/ws") as session:
        session.send_json({"type": "reset", "data": {"settings": {"level": 2}}})
        assert "without env" in session.receive_json()["data"]["message"]


def test_concurrent_sessions_draw_distinct_curriculum_tasks(client):
    with client.websocket_connect("/ws") as first, client.websocket_connect("/ws") as second:
        assert send_request(first, "reset") != send_request(second, "reset")
