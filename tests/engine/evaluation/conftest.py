import asyncio

import pytest

from tests.support.staircase_game import install_games


@pytest.fixture(autouse=True)
def isolated_evaluation(monkeypatch, tmp_path):
    """Use an empty working directory, no real endpoint, and the test games."""
    monkeypatch.chdir(tmp_path)
    for variable in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    with install_games():
        yield


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("engine.evaluation.client.model_client.sleep", lambda _: asyncio.sleep(0))
