"""`load_environment` and `vf-eval ID -m -n -r -t -T -a`, under verifiers 0.1.9 and 0.3."""

import asyncio
import json
from pathlib import Path

import pytest
import verifiers as vf

import engine
from tests.envs.mock_provider import (
    DP,
    FOG,
    KEY,
    KEY_VARIABLE,
    LOGIC,
    MODEL,
    OVERFLOW_MESSAGES,
    VERIFIERS_VERSION,
    assert_key_absent,
    compute_expected_score,
    compute_partial_reward,
    fail_at_turn,
    get_optimal_player,
    read_all_files,
    return_empty_reply,
    serve_provider,
    set_finish_reason,
    truncate_after_reasoning,
)

ORIGINAL_ARGUMENTS = {
    LOGIC: {"num_puzzles": 2, "difficulty_distribution": {"easy": 0.4, "medium": 0.4, "hard": 0.2}}
    | {"max_turns": 10, "min_turns": 3, "seed": 7},
    DP: {"max_examples": 2, "use_think": True, "seed": 123, "difficulty_range": [5, 15]}
    | {"problem_types": ["knapsack", "lcs", "coin_change"]},
    "transformerpuzzles": {"max_turns": 8, "timeout_minutes": 80},
    FOG: {"num_examples": 2, "target_range": 50, "d_min": 4, "d_max": 9, "max_pings": 100},
}


@pytest.fixture
def evaluate(run_command):
    def run_evaluation(url, game_id, flags="-n 1 -r 1"):
        flags += f" -m {MODEL} -b {url} -k {KEY_VARIABLE} -s"
        if VERIFIERS_VERSION >= (0, 3):
            flags += " --disable-tui --disable-env-server"
        settings = json.dumps(ORIGINAL_ARGUMENTS[game_id])
        assert run_command("vf-eval", game_id, *flags.split(), "-a", settings) == 0
        (path,) = Path().rglob("results.jsonl")
        rows = map(json.loads, path.read_text().splitlines())
        return sorted(rows, key=lambda row: row["example_id"])

    return run_evaluation


@pytest.mark.parametrize("game_id", ORIGINAL_ARGUMENTS)
def test_vf_eval_scores_as_the_engine_does(game_id, evaluate):
    game = engine.load(game_id, **ORIGINAL_ARGUMENTS[game_id])
    with serve_provider(game.players["optimal"]) as (url, requests):
        rows = evaluate(url, game_id, "-n 2 -r 2 -t 1024 -T 0.7")
    assert (requests[0]["max_completion_tokens"], requests[0]["temperature"]) == (1024, 0.7)
    assert requests[0].get("tools", []) == game.tools
    assert [row["example_id"] for row in rows] == [0, 0, 1, 1]
    assert sum(row["token_cost"] for row in rows) == 107 * len(requests)
    for row in rows:
        score = compute_expected_score(game, row["example_id"])
        assert row["reward"] == pytest.approx(score.reward)
        assert {name: row[name] for name in score.metrics} == pytest.approx(score.metrics)
        assert (row["solved"], row["failed"]) == (score.solved, 0)


@pytest.mark.parametrize(
    ("game_id", "modify_response"),
    [
        (FOG, fail_at_turn(2, 400, "out of order")),
        (FOG, fail_at_turn(0, 400, OVERFLOW_MESSAGES[0])),
        (DP, set_finish_reason("content_filter")),
        (DP, set_finish_reason(None)),
        (DP, return_empty_reply),
    ],
    ids=["later turn", "first prompt overflows", "filtered", "aborted", "empty"],
)
def test_a_provider_failure_is_not_scored(game_id, modify_response, evaluate):
    with serve_provider(get_optimal_player(game_id), modify_response) as (url, _):
        (row,) = evaluate(url, game_id)
    assert (row["failed"], row["reward"], row["solved"]) == (1, 0, 0)


@pytest.mark.parametrize("message", OVERFLOW_MESSAGES)
def test_a_context_overflow_after_the_first_turn_is_scored(message, evaluate):
    game = engine.load(FOG, **ORIGINAL_ARGUMENTS[FOG])
    with serve_provider(game.players["optimal"], fail_at_turn(2, 400, message)) as (url, _):
        (row,) = evaluate(url, FOG)
    assert row["failed"] == 0
    assert row["reward"] == compute_partial_reward(game, 2) < 0


def test_a_truncated_reply_is_scored_as_no_answer(evaluate):
    with serve_provider(get_optimal_player(DP), set_finish_reason("length")) as (url, _):
        (row,) = evaluate(url, DP)
    assert (row["failed"], row["reward"]) == (0, 0)


def test_a_reply_truncated_after_its_reasoning_is_scored_on_its_answer(evaluate):
    with serve_provider(get_optimal_player(DP), truncate_after_reasoning) as (url, _):
        (row,) = evaluate(url, DP)
    assert row["reward"] == 1


def test_a_quoted_key_is_not_saved_or_printed(evaluate, capfd, caplog):
    reject_key = fail_at_turn(0, 401, f"Incorrect API key provided: {KEY}")
    with serve_provider(get_optimal_player(DP), reject_key) as (url, _):
        (row,) = evaluate(url, DP)
    assert row["failed"] == 1
    assert_key_absent(read_all_files(".") + caplog.text + "".join(capfd.readouterr()))


def test_load_environment_accepts_the_original_forms_and_rejects_unknown_settings():
    env = vf.load_environment("dynamic_programming", problem_types="lcs", max_examples=3)
    assert len(env.get_dataset()) == len(env.get_eval_dataset()) == 3
    env = vf.load_environment("puzzle-game", game=FOG, settings={"d": 5, "num_examples": 2})
    assert json.loads(env.get_dataset()[1]["info"]["puzzle"])["d"] == 5
    with pytest.raises(RuntimeError, match="sede"):
        vf.load_environment(DP, sede=1)


def test_the_reward_function_scores_a_completion_without_a_rollout():
    env = vf.load_environment(DP, max_examples=1)
    row = env.get_dataset()[0]
    state = row | {"completion": [get_optimal_player(DP)(row["prompt"])]}
    assert asyncio.run(env.rubric.rubrics[0].funcs[0](state=state)) == 1
