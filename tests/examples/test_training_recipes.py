"""The recipes in examples/ that need no torch, on the files that docs/training.md generates."""

import importlib
import re
import shlex
import tomllib
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest

import engine
from engine.messages import assistant, get_content_text
from engine.taskfile import open_task
from tests.support.cli import run_cli

datasets = pytest.importorskip("datasets")
pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", autouse=True)
def task_files(tmp_path_factory):
    """Change to a working directory with four rows of each task file in the training guide."""
    directory = tmp_path_factory.mktemp("guide")
    guide = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    with chdir(directory), pytest.MonkeyPatch.context() as patch:
        for arguments in re.findall(r"^puzzles (generate .*)", guide, re.MULTILINE):
            assert run_cli(*shlex.split(arguments.replace("-n 10000", "-n 4"))).exit_code == 0
        patch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
        patch.setattr(datasets.config, "HF_DATASETS_CACHE", directory / "cache")
        patch.syspath_prepend(ROOT / "examples")
        word_tokenizer = SimpleNamespace(encode=str.split)
        patch.setattr("puzzle_reward.load_tokenizer", lambda: word_tokenizer)
        yield


def test_sft_dataset_has_whole_conversations_with_parsed_tool_arguments(run_recipe):
    dataset = run_recipe("trl_from_files.py sft sft.jsonl").dataset
    assert sorted(dataset.column_names) == ["messages", "tools"]
    assert "<answer>" in dataset[0]["messages"][-1]["content"]
    tool_call = dataset[1]["messages"][2]["tool_calls"][0]
    assert set(tool_call["function"]["arguments"]) == {"x", "y", "k"}


def test_grpo_reward_grades_a_mix_of_games_and_rejects_truncated_replies(run_recipe):
    trainer = run_recipe("trl_from_files.py grpo tasks.parquet")
    batch, reward_function = trainer.dataset[:], trainer.arguments[1]
    prompts = batch.pop("prompt")
    optimal = [
        [engine.load(env).players["optimal"](prompt)]
        for env, prompt in zip(batch["env"], prompts, strict=True)
    ]

    def compute_rewards(completions, token_count):
        ids = [[0] * token_count] * 4
        return reward_function(
            prompts=prompts, completions=completions, completion_ids=ids, **batch
        )

    assert len(set(batch["env"])) == 2
    assert compute_rewards(optimal, 8191) == [1] * 4
    assert compute_rewards(optimal, 8192) == compute_rewards([[assistant("?")]] * 4, 1) == [0] * 4


@pytest.mark.parametrize("arguments", ["sft sft.jsonl", "grpo tasks.parquet"])
def test_training_from_files_uses_no_bf16_without_a_gpu(run_recipe, arguments):
    config = run_recipe(f"trl_from_files.py {arguments}").config
    assert (config.use_cpu, config.bf16) == (True, False)


def test_verl_reward_scores_a_converted_row():
    recipe = importlib.import_module("puzzle_reward")
    recipe.convert_task_file("tasks.parquet", "verl.parquet")
    row = datasets.Dataset.from_parquet("verl.parquet")[1]
    arguments = {"data_source": row["data_source"], "extra_info": {}, **row["reward_model"]}
    optimal = engine.load(row["data_source"]).players["optimal"](row["prompt"])["content"]
    assert recipe.compute_score(solution_str=optimal, **arguments) == {"score": 1, "acc": 1}
    for text in ("?", optimal + " but wait" * 4096):
        assert recipe.compute_score(solution_str=text, **arguments) == {"score": 0, "acc": 0}


def test_skyrl_env_plays_all_four_games():
    skyrl_gym = pytest.importorskip("skyrl_gym")
    importlib.import_module("skyrl_env")
    dataset = datasets.Dataset.from_parquet("skyrl.parquet")
    assert tuple(dataset["env"]) == engine.IDS
    for row in dataset:
        game, task = open_task(row)
        env = skyrl_gym.make("puzzles", env_config={}, extras=row)
        messages, _ = env.init(row["prompt"])
        total_reward, is_done = 0, False
        while not is_done:
            messages.append(game.players["optimal"](messages))
            step = env.step(get_content_text(messages[-1]))
            messages += step["observations"]
            total_reward, is_done = total_reward + step["reward"], step["done"]
        score = game.score(task, messages)
        assert score.solved and total_reward == pytest.approx(score.reward)


def test_prime_rl_sources_load_and_have_one_reward_scale():
    vf = pytest.importorskip("verifiers.v1")
    config = tomllib.loads((ROOT / "examples" / "prime_rl.toml").read_text())
    for source in config["orchestrator"]["train"]["source"]:
        game = vf.load_environment(vf.resolve_env_config(source["env"])).taskset.game
        task = game.task(0)
        assert (game.split, game.size) == ("train", 10_000)
        assert 0.5 < game.score(task, game.play(task, game.players["optimal"])).reward <= 1
