"""The commands of verifiers 0.4 (`vf-eval`, `vf-replay`) and 0.5 (`vf-run`), and `vf-validate`."""

import json
import re
import shlex
from pathlib import Path

import pytest

import engine
from tests.envs.mock_provider import (
    DP,
    FOG,
    GAME_IDS,
    KEY,
    KEY_VARIABLE,
    MODEL,
    VERIFIERS_VERSION,
    assert_key_absent,
    compute_expected_score,
    fail_at_turn,
    get_optimal_player,
    read_all_files,
    serve_provider,
    set_finish_reason,
)

IS_VERSION_0_4 = VERIFIERS_VERSION == (0, 4)
COMMAND = "vf-eval --no-push --no-rich" if IS_VERSION_0_4 else "vf-run"
MANUAL_PATH = Path(__file__).parents[2] / "docs" / "integrations.md"


def read_episodes(directory):
    lines = Path(directory, "traces.jsonl").read_text().splitlines()
    return sorted(map(json.loads, lines), key=lambda episode: episode["task"]["data"]["idx"])


def get_reward(episode):
    return sum(part["score"] * part["weight"] for part in episode["traces"][0]["rewards"].values())


@pytest.fixture
def evaluate(run_command):
    def run_evaluation(url, arguments):
        name, *flags = COMMAND.split()
        flags += f"-m {MODEL} -o . --run.name run --env.agent.runtime.type subprocess".split()
        flags += ["--client.base-url", url, "--client.api-key-var", KEY_VARIABLE]
        run_command(name, *arguments.split(), *flags)
        return read_episodes("run")

    return run_evaluation


@pytest.mark.slow
@pytest.mark.parametrize("game_id", GAME_IDS)
def test_the_command_scores_as_the_engine_does(game_id, evaluate):
    game = engine.load(game_id, seed=3)
    flags = "--env.taskset.seed 3 --env.agent.harness.max-tokens 512 --sampling.temperature 0.7"
    with serve_provider(game.players["optimal"]) as (url, requests):
        episodes = evaluate(url, f"{game_id} -n 2 {flags}")
    assert (requests[0]["max_tokens"], requests[0]["temperature"]) == (512, 0.7)
    assert len(episodes) == 2
    for index, episode in enumerate(episodes):
        data = episode["task"]["data"]
        assert (data["game"], data["puzzle"]) == (game_id, game.task(index).to_json())
        assert get_reward(episode) == pytest.approx(compute_expected_score(game, index).reward)
        assert episode["traces"][0]["info"]["puzzle_engine_version"] == engine.__version__


def test_the_manuals_commands_run(run_command):
    manual = MANUAL_PATH.read_text(encoding="utf-8").replace("\\\n", "")
    line = re.search(rf"^{COMMAND.split()[0]} .*--client.base-url.*", manual, re.MULTILINE)[0]
    with serve_provider(get_optimal_player(DP)) as (url, requests):
        line = line.replace("http://127.0.0.1:8000/v1", url).replace("OPENAI_API_KEY", KEY_VARIABLE)
        line = line.replace("Qwen/Qwen3-8B", MODEL).replace("-n 20 -r 3", "-n 2")
        assert run_command(*shlex.split(line)) == 0
    assert list(map(get_reward, read_episodes("outputs/first"))) == [1, 1]
    assert requests[0]["max_tokens"] == 1024
    if IS_VERSION_0_4:
        line = re.search(r"^vf-replay .*", manual, re.MULTILINE)[0]
        assert run_command(*shlex.split(line, comments=True), "-o", "replay") == 0
        assert list(map(get_reward, read_episodes("replay"))) == [1, 1]


def test_a_quoted_key_is_not_saved_logged_or_printed(evaluate, capfd):
    reject_key = fail_at_turn(0, 401, f"Incorrect API key provided: {KEY}")
    with serve_provider(get_optimal_player(DP), reject_key) as (url, _):
        (episode,) = evaluate(url, f"{DP} -n 1")
    output = "".join(capfd.readouterr())
    assert not episode["ok"]
    assert "provided: [key]" in output
    assert_key_absent(read_all_files(".") + output)


def test_the_generic_id_accepts_the_ladder_option(evaluate):
    flags = f'--env.taskset.game {FOG} --env.taskset.settings {{"seed":1}} --env.taskset.ladder'
    with serve_provider(get_optimal_player(FOG)) as (url, _):
        episodes = evaluate(url, f"puzzle-game -n 2 {flags}")
    expected_tasks = [engine.load(FOG, seed=1, level=level).task(0).to_json() for level in (0, 1)]
    assert [episode["task"]["data"]["puzzle"] for episode in episodes] == expected_tasks
    assert all(episode["ok"] for episode in episodes)


@pytest.mark.skipif(not IS_VERSION_0_4, reason="only verifiers 0.4 has vf-replay")
@pytest.mark.parametrize(("finish_reason", "expected_reward"), [("stop", 1), ("length", 0)])
def test_a_replay_reproduces_the_score(finish_reason, expected_reward, evaluate, run_command):
    with serve_provider(get_optimal_player(DP), set_finish_reason(finish_reason)) as (url, _):
        episodes = evaluate(url, f"{DP} -n 1")
    assert run_command("vf-replay", "run", "--no-rich", "-o", "replay") == 0
    assert list(map(get_reward, episodes + read_episodes("replay"))) == [expected_reward] * 2


def get_valid_rate(run_command, game_id):
    flags = "-n 2 --runtime.type subprocess -o . --run.name run" + " --no-rich" * IS_VERSION_0_4
    run_command("vf-validate", game_id, *flags.split())
    return json.loads(Path("run", "summary.json").read_text())["valid_rate"]


@pytest.mark.slow
@pytest.mark.parametrize("game_id", GAME_IDS)
def test_validate_accepts_generated_tasks(game_id, run_command):
    assert get_valid_rate(run_command, game_id) == 1


def test_validate_rejects_a_task_that_the_solver_rejects(run_command, monkeypatch):
    def reject_task(game, task):
        raise engine.InputError("no optimum")

    monkeypatch.setattr(type(engine.load(DP)), "validate", reject_task)
    assert get_valid_rate(run_command, DP) == 0
