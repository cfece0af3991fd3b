import json

import pytest
import verifiers.v1 as vf

import engine
from tests.envs.mock_provider import DP, FOG, GAME_IDS


def load_env(game_id, **settings):
    return vf.load_environment(vf.resolve_env_config({"taskset": {"id": game_id, **settings}}))


def select_task_ids(taskset, **selection):
    return [task.data.id for task in taskset.select(vf.SelectConfig(**selection))]


@pytest.mark.parametrize("game_id", GAME_IDS)
def test_the_default_runtime_is_local_and_the_config_has_the_games_settings(game_id):
    env = load_env(game_id.replace("-", "_"), split="train", seed=9)
    game = engine.load(game_id, split="train", seed=9)
    assert env.config.agent.runtime.type == "subprocess"
    assert env.config.agent.max_turns is None
    assert env.taskset.game.settings == game.settings
    assert next(iter(env.taskset)).data.puzzle == game.task(0).to_json()


@pytest.mark.parametrize("game_id", GAME_IDS)
def test_an_unknown_setting_is_rejected(game_id):
    with pytest.raises(ValueError, match="sede"):
        load_env(game_id, sede=1)


def test_the_selection_overrides_the_size_of_a_generated_set():
    taskset = load_env(DP, max_examples=3).taskset
    assert len(select_task_ids(taskset, limit=5)) == 5
    assert len(select_task_ids(taskset, limit=2)) == 2
    assert select_task_ids(taskset, skip=4, limit=1) == [f"{DP}-eval-42-4"]
    assert select_task_ids(taskset, include={"idx": [4]}) == [f"{DP}-eval-42-4"]
    assert len(select_task_ids(taskset)) == 3


def test_a_fixed_set_caps_the_selection(tmp_path):
    path = tmp_path / "problems.json"
    path.write_text(json.dumps([{"id": name, "target": [1, 2], "d": 5} for name in "ab"]))
    assert select_task_ids(load_env(FOG, problems_file=path).taskset, limit=50) == ["a", "b"]


def test_the_problems_file_is_not_read_until_tasks_are_selected(tmp_path):
    env = load_env(FOG, problems_file=tmp_path / "missing.json")
    with pytest.raises(SystemExit, match="missing"):
        select_task_ids(env.taskset)


def test_numbers_are_accepted_as_command_line_strings():
    game = load_env(DP, max_examples="7", difficulty_range=["3", "4"]).taskset.game
    assert (game.size, game.settings.difficulty_range) == (7, [3, 4])
