"""Batch requests and results, through `puzzles generate` and `puzzles grade`."""

import random
from pathlib import Path

import pytest

import engine
from tests.support.cli import read_jsonl, run_cli, write_jsonl
from tests.support.staircase_game import create_logistic_player, create_threshold_player

DP, FOG = "dynamic-programming", "vf-thick-fog"
OPTIMAL = create_threshold_player(99)
GRADE = "grade results.jsonl --tasks batch.tasks.jsonl -j 1"


def generate_batch(arguments):
    result = run_cli(f"generate {arguments} --format openai-batch -m mock -o batch.jsonl -j 1")
    assert result.exit_code == 0, result.stderr
    return read_jsonl(Path("batch.jsonl"))


def build_result(request, player=OPTIMAL, finish_reason="stop"):
    body = {
        "model": "mock-2027",
        "choices": [
            {"message": player(request["body"]["messages"]), "finish_reason": finish_reason}
        ],
        "usage": {"prompt_tokens": 9, "completion_tokens": 100},
    }
    response = {"status_code": 200, "body": body}
    return {"id": "batch_1", "custom_id": request["custom_id"], "response": response, "error": None}


def build_failure(request, status):
    response = {"status_code": status, "body": {"error": {"message": "overloaded"}}}
    return {"custom_id": request["custom_id"], "response": response}


def grade_results(results, arguments="--json"):
    write_jsonl(Path("results.jsonl"), results)
    return run_cli(f"{GRADE} {arguments}")


def test_requests_hold_the_eval_prompts_and_sampling_but_no_task():
    requests = generate_batch(f"{DP} -n 2 -t 500 -T 0.5")
    game, tasks = engine.load(DP), read_jsonl(Path("batch.tasks.jsonl"))
    assert [task["task"] for task in tasks] == [game.task(index).to_json() for index in range(2)]
    assert requests[1] == {
        "custom_id": tasks[1]["id"],
        "method": "POST",
        "url": "/v1/chat/completions",
        "body": {
            "model": "mock",
            "max_completion_tokens": 500,
            "temperature": 0.5,
            "messages": game.prompt(game.task(1)),
        },
    }


def test_tasks_of_several_turns_are_left_out_of_a_batch():
    assert len(generate_batch(f"{DP} {FOG} -n 4")) == 2
    result = run_cli(f"generate {FOG} -n 1 --format openai-batch -m mock -o fog.jsonl")
    assert (result.exit_code, "several turns" in result.stderr) == (2, True)
    assert not list(Path().glob("*fog*"))


def test_shuffled_results_give_the_row_of_the_same_sweep():
    player = create_logistic_player(6)
    results = [build_result(r, player) for r in generate_batch("staircase --levels 2-9 -n 48")]
    random.Random(0).shuffle(results)
    (row,) = grade_results(results, "--json -o runs").rows
    (expected,) = engine.run_evaluation("staircase", player=player, levels=(2, 9), task_count=48)
    for name in ("tasks_hash", "reward", "reward_se", "floor", "horizon", "horizon_low"):
        assert row[name] == expected[name]
    assert (row["player"], row["completion_tokens"]) == ("mock-2027", 100)
    assert run_cli("report runs --json").rows == [row]
    assert f"horizon {row['horizon']:.1f} (95% interval" in grade_results(results, "").stdout


def test_failed_and_missing_results_are_errors_and_a_truncated_one_is_scored():
    solved, truncated, failed, expired, filtered, _ = generate_batch("flat -n 6")
    results = [
        build_result(solved),
        build_result(truncated, finish_reason="length"),
        build_failure(failed, 500),
        {"custom_id": expired["custom_id"], "response": None, "error": {"message": "expired"}},
        build_result(filtered, finish_reason="content_filter"),
    ]
    (row,) = grade_results(results).rows
    assert (row["episodes"], row["errors"], row["truncated"], row["solved"]) == (6, 4, 1, 0.5)


@pytest.mark.parametrize(("status", "timeout_count"), [(500, 0), (504, 1)])
def test_resubmitted_request_replaces_its_failure(status, timeout_count):
    (request,) = generate_batch("flat -n 1")
    (row,) = grade_results([build_result(request), build_failure(request, status)]).rows
    assert (row["episodes"], row["errors"], row["timeouts"]) == (1, 0, timeout_count)


def test_anthropic_results_and_plain_rows_are_joined_too():
    first, second = generate_batch("flat -n 2")
    texts = [OPTIMAL(request["body"]["messages"])["content"] for request in (first, second)]
    message = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": texts[0]}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 4, "output_tokens": 2},
    }
    results = [
        {"custom_id": first["custom_id"], "result": {"type": "succeeded", "message": message}},
        {"id": second["custom_id"], "completion": texts[1]},
    ]
    (row,) = grade_results(results, "--json -m mine").rows
    assert (row["player"], row["solved"], row["completion_tokens"]) == ("mine", 1, 2)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"custom_id": "other", "completion": "2"}, "line 1: batch.tasks.jsonl has no task"),
        ({"completion": "2"}, "line 1: a result needs a custom_id or an id"),
        ({"id": "flat-eval-42-0"}, "line 1: no messages or completion"),
    ],
)
def test_result_that_cannot_be_joined_or_read_is_refused(result, message):
    generate_batch("flat -n 1")
    outcome = grade_results([result], "-o runs")
    assert (outcome.exit_code, message in outcome.stderr) == (2, True), outcome.stderr
    assert not Path("runs").exists()


def test_batch_files_given_in_the_wrong_role_are_explained():
    write_jsonl(Path("results.jsonl"), map(build_result, generate_batch("flat -n 1")))
    assert "--tasks" in run_cli("grade results.jsonl").stderr
    assert ".tasks.jsonl beside it" in run_cli("grade results.jsonl --tasks batch.jsonl").stderr


def test_saved_run_is_scored_again_to_the_same_row():
    (row,) = engine.run_evaluation(
        "staircase", player=create_logistic_player(5), ladder=True, save=True
    )
    assert run_cli("grade outputs --json").rows == [row | {"run": None}]


def test_response_without_an_http_envelope_is_scored():
    (request,) = generate_batch("flat -n 1")
    result = build_result(request)
    (row,) = grade_results([result | {"response": result["response"]["body"]}]).rows
    assert (row["errors"], row["solved"], row["completion_tokens"]) == (0, 1, 100)


def test_responses_api_result_has_its_reasoning_tokens():
    (request,) = generate_batch("flat -n 1")
    text = {"type": "output_text", "text": OPTIMAL(request["body"]["messages"])["content"]}
    usage = {"input_tokens": 4, "output_tokens": 9}
    body = {
        "status": "completed",
        "output": [{"type": "message", "role": "assistant", "content": [text]}],
        "usage": usage | {"output_tokens_details": {"reasoning_tokens": 7}},
    }
    (row,) = grade_results([build_result(request) | {"response": {"body": body}}]).rows
    assert (row["solved"], row["completion_tokens"], row["reasoning_tokens"]) == (1, 9, 7)


def test_null_completion_is_an_error_and_an_empty_one_is_scored():
    ids = [request["custom_id"] for request in generate_batch("flat -n 2")]
    results = [{"id": ids[0], "completion": None}, {"id": ids[1], "completion": ""}]
    (row,) = grade_results(results).rows
    assert (row["episodes"], row["errors"], row["solved"]) == (2, 1, 0)


def test_result_that_holds_another_task_with_the_same_id_is_refused():
    generate_batch('flat -n 1 -a {"modulus":7}')
    results = [row | {"completion": "2"} for row in read_jsonl(Path("batch.tasks.jsonl"))]
    assert grade_results(results).exit_code == 0
    generate_batch("flat -n 1")
    outcome = grade_results(results)
    assert (outcome.exit_code, "line 1: its task differs" in outcome.stderr) == (2, True)


def test_status_code_stored_as_text_is_a_success():
    result = build_result(*generate_batch("flat -n 1"))
    result["response"]["status_code"] = "200"
    assert grade_results([result]).rows[0]["solved"] == 1
