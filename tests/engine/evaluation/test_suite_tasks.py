"""Pins the tasks of `standard-v1` at every level. If a test fails, the change needs a new suite.

`python -m tests.engine.evaluation.test_suite_tasks` prints the hashes, for recording a new suite.
"""

import hashlib
import json
from pathlib import Path

import pytest

import engine
from engine.evaluation.suites import STANDARD_V1

HASHES_PATH = Path(__file__).with_name("fixtures") / "standard-v1.json"
LOGIC = "logic-puzzle-solver"
FIRST_SLOW_LEVEL, FIRST_EXHAUSTIVE_LOGIC_LEVEL = 13, 22
PARTS = {
    f"{env}/{variant}" if variant else env: game
    for env, suite_game in STANDARD_V1.games.items()
    for variant, game in engine.load(env, **suite_game.settings).variants.items()
}


def hash_level(part, level):
    """Return a hash of the first tasks of `part` at `level`, with all that a model is sent."""
    game = PARTS[part].at_level(level)
    tasks = map(game.task, range(3 if level < FIRST_SLOW_LEVEL else 1))
    content = [(task.to_json(), game.prompt(task), game.get_tools(task)) for task in tasks]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def create_case(part, level):
    marks = [pytest.mark.slow] if level >= FIRST_SLOW_LEVEL else []
    if part == LOGIC and level >= FIRST_EXHAUSTIVE_LOGIC_LEVEL:
        marks = [pytest.mark.exhaustive]
    return pytest.param(part, level, marks=marks)


@pytest.mark.parametrize(
    ("part", "level"),
    [create_case(part, level) for part, game in PARTS.items() for level in range(game.levels)],
)
def test_tasks_and_prompts_are_unchanged(part, level):
    assert hash_level(part, level) == json.loads(HASHES_PATH.read_text())[part][level]


def test_parts_episode_counts_and_budget_are_unchanged():
    recorded = json.loads(HASHES_PATH.read_text())
    assert {part: game.levels for part, game in PARTS.items()} == {
        part: len(hashes) for part, hashes in recorded.items()
    }
    games = STANDARD_V1.games.values()
    assert [(game.episode_count, game.is_scored) for game in games] == [
        (100, True),
        (100, True),
        (40, False),
        (40, False),
    ]
    assert STANDARD_V1.max_episode_tokens == 32_768


if __name__ == "__main__":
    hashes = {
        part: [hash_level(part, level) for level in range(game.levels)]
        for part, game in PARTS.items()
    }
    print(json.dumps(hashes, indent=1))
