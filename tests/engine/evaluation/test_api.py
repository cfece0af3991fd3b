"""Fixed runs and sweeps, through `engine.run_evaluation`."""

import asyncio
import errno
import json
import threading
from collections import Counter
from pathlib import Path

import pytest

import engine
from engine.evaluation.evaluator import IncompleteRunError
from engine.evaluation.saved_runs import storage
from tests.support.mock_model import MODEL, read_saved_episodes, serve_model
from tests.support.model_server import create_error_response
from tests.support.staircase_game import create_player, create_threshold_player, parse_prompt

OPTIMAL = create_threshold_player(99)


def evaluate_model(envs, player=OPTIMAL, alter=None, **options):
    with serve_model(player, alter) as (url, requests):
        return engine.run_evaluation(envs, model=MODEL, base_url=url, **options), requests


def test_rows_are_json_and_a_player_runs_in_the_calling_thread():
    threads = set()

    def record_thread(messages):
        threads.add(threading.current_thread())
        return OPTIMAL(messages)["content"]

    (row,) = engine.run_evaluation(["flat"], player=record_thread, task_count=3)
    assert json.loads(json.dumps(row)) == row
    assert (row["kind"], row["reward"], row["floor"], row["run"]) == ("own player", 1, 0, None)
    assert threads == {threading.current_thread()}


def test_player_can_run_its_own_event_loop():
    def play_asynchronously(messages):
        return asyncio.run(asyncio.sleep(0, OPTIMAL(messages)))

    (row,) = engine.run_evaluation("flat", player=play_asynchronously, task_count=2)
    assert (row["errors"], row["solved"]) == (0, 1)


def test_evaluation_works_inside_a_running_event_loop():
    async def evaluate_in_loop():
        return evaluate_model("flat", task_count=2)[0]

    assert asyncio.run(evaluate_in_loop())[0]["solved"] == 1


def test_games_share_one_concurrency_limit():
    active, peak, overlap = Counter(), 0, False

    async def count_requests(body, completion):
        nonlocal peak, overlap
        height = parse_prompt(body["messages"])[0]
        active[height] += 1
        peak, overlap = max(peak, active.total()), overlap or len(+active) == 2
        await asyncio.sleep(0.05)
        active[height] -= 1

    settings = {"flat": {"height": 1}, "staircase": {"height": 2}}
    evaluate_model(settings, alter=count_requests, task_count=8, concurrency=4)
    assert peak <= 4 and overlap


def test_progress_reports_episodes_score_tokens_and_errors(monkeypatch):
    def add_usage(body, completion):
        completion["usage"] = {"prompt_tokens": 3, "completion_tokens": 10}
        return create_error_response(400, "no") if parse_prompt(body["messages"])[1] == 3 else None

    monkeypatch.setattr("engine.evaluation.evaluator.PROGRESS_INTERVAL_SECONDS", 0)
    monkeypatch.setattr("engine.evaluation.evaluator.PROGRESS_COST_FACTOR", 0)
    updates = []
    evaluate_model("flat", alter=add_usage, task_count=4, on_progress=updates.append)
    (last,) = updates[-1]
    assert (last.episode_count, last.planned_count, last.error_count) == (4, 4, 1)
    assert (last.completion_tokens, last.headline) == (30, "reward 1")


def create_retry_selector(status):
    """Return a hook under which 4 tasks in 10 succeed at once, and the rest on a retry."""
    attempted = set()

    def time_out_first_attempt(body, completion):
        number = parse_prompt(body["messages"])[1]
        if number % 10 >= 4 and number not in attempted:
            attempted.add(number)
            return create_error_response(status, "failed")

    return time_out_first_attempt


@pytest.mark.parametrize(("status", "retries"), [(504, 2), (524, 2), (504, 0)])
def test_retried_timeouts_give_a_range_and_no_single_score(status, retries, no_backoff):
    selector = create_retry_selector(status)
    (row,), _ = evaluate_model("flat", alter=selector, task_count=20, retries=retries)
    assert (row["timeouts"], row["errors"]) == (12, 0 if retries else 12)
    assert (row["solved_low"], row["solved_high"]) == (0.4, 1)
    assert (row["reward_low"], row["reward_high"]) == (0.4, 1)
    assert {row["solved"], row["reward"], row["gap_closed"], row["metrics"]["solved"]} == {None}


def test_resuming_a_timed_out_episode_counts_as_a_retry():
    selector = create_retry_selector(504)
    (first,), _ = evaluate_model("flat", alter=selector, task_count=20, retries=0)
    (row,), requests = evaluate_model(None, alter=selector, resume=Path(first["run"]).parent)
    assert (len(requests), row["episodes"], row["errors"], row["timeouts"]) == (12, 20, 0, 12)
    assert (row["solved"], row["solved_low"], row["solved_high"]) == (None, 0.4, 1)
    assert len(read_saved_episodes(row["run"])) == 20


def test_saved_timeouts_that_recur_do_not_stop_a_resumed_run(monkeypatch):
    monkeypatch.setattr("engine.evaluation.circuit_breaker.TIMEOUT_LIMIT_FACTOR", 1)

    def time_out_odd_tasks(body, completion):
        return create_error_response(504, "") if parse_prompt(body["messages"])[1] % 2 else None

    options = {"alter": time_out_odd_tasks, "retries": 0, "concurrency": 1}
    (first,), _ = evaluate_model("flat", task_count=34, **options)
    (row,), _ = evaluate_model(None, resume=Path(first["run"]).parent, task_count=36, **options)
    assert (row["episodes"], row["errors"]) == (36, 18)


def test_a_rare_timeout_keeps_the_single_score(no_backoff):
    failures = [create_error_response(504, "timed out")]
    player = create_player(lambda height, number: number % 2)
    (row,), _ = evaluate_model(
        "flat", player, lambda *_: failures.pop() if failures else None, task_count=30
    )
    assert (row["timeouts"], row["solved"], row["solved_high"]) == (1, 0.5, 0.5)


def test_a_retried_server_error_is_not_a_timeout(no_backoff):
    (row,), _ = evaluate_model("flat", alter=create_retry_selector(500), task_count=10)
    assert (row["timeouts"], row["solved"], row["solved_low"]) == (0, 1, 1)


def use_tokens(count, is_limit_obeyed=True):
    def report_usage(body, completion):
        limit = body.get("max_tokens") if is_limit_obeyed else None
        completion["usage"] = {"prompt_tokens": 1, "completion_tokens": min(count, limit or count)}

    return report_usage


def test_episode_budget_lowers_each_limit_and_truncates_the_episode():
    (row,), requests = evaluate_model(
        {"flat": {"turns": 9}},
        alter=use_tokens(40),
        task_count=1,
        max_tokens=50,
        max_episode_tokens=100,
    )
    assert [body["max_tokens"] for body in requests] == [50, 50, 20]
    assert (row["completion_tokens"], row["truncated"], row["errors"]) == (100, 1, 0)
    assert row["solved"] == 0


def test_episode_budget_holds_when_the_server_reports_no_usage():
    (row,), requests = evaluate_model({"flat": {"turns": 99}}, task_count=1, max_episode_tokens=100)
    assert len(requests) < 10 and row["truncated"] == 1


@pytest.mark.parametrize(("budget", "solved"), [(100, 0), (200, 1)])
def test_a_reply_beyond_the_budget_is_not_scored(budget, solved):
    alter = use_tokens(150, is_limit_obeyed=False)
    (row,), _ = evaluate_model("flat", alter=alter, task_count=1, max_episode_tokens=budget)
    assert (row["solved"], row["truncated"]) == (solved, 1 - solved)


@pytest.mark.parametrize(("overflow_turn", "error_count"), [(0, 2), (1, 0)])
def test_context_overflow_is_scored_only_after_the_first_turn(overflow_turn, error_count):
    def overflow(body, completion):
        is_served = parse_prompt(body["messages"])[1] == 2
        if not is_served and len(body["messages"]) == 1 + 2 * overflow_turn:
            return create_error_response(400, "maximum context length exceeded")

    (row,), _ = evaluate_model({"flat": {"turns": 2}}, alter=overflow, task_count=3)
    assert (row["errors"], row["truncated"]) == (error_count, 2 - error_count)
    codes = [episode.error_code for episode in read_saved_episodes(row["run"])]
    assert codes.count("context_overflow") == error_count


def test_one_rejected_game_does_not_stop_the_others():
    def reject_height_one(body, completion):
        return create_error_response(400, "no") if parse_prompt(body["messages"])[0] == 1 else None

    settings = {"flat": {"height": 1}, "staircase": {"height": 2}}
    with pytest.raises(IncompleteRunError, match="flat: stopped") as raised:
        evaluate_model(settings, alter=reject_height_one, task_count=30, concurrency=4)
    assert [(row["env"], row["episodes"]) for row in raised.value.rows] == [("staircase", 30)]
    assert len(read_saved_episodes(next(Path("outputs").glob("*/flat")))) < 15


def test_sweep_takes_the_levels_in_turn_and_fits_a_horizon():
    (row,) = engine.run_evaluation(
        "staircase", player=create_threshold_player(6), levels=(3, 8), rollout_count=2
    )
    assert [(level["level"], level["episodes"]) for level in row["by_level"]] == [
        (level, 10) for level in range(3, 9)
    ]
    assert (row["reward"], row["floor"], row["ceiling"]) == (0.5, 0, 1)
    assert row["horizon"] == pytest.approx(5.5, abs=0.2)


@pytest.mark.parametrize(("threshold", "label"), [(99, "at least 8"), (0, "at most 3")])
def test_sweep_claims_nothing_outside_its_levels(threshold, label):
    player = create_threshold_player(threshold)
    (row,) = engine.run_evaluation("staircase", player=player, levels=(3, 8))
    assert row["horizon_label"] == label


def test_larger_task_count_extends_a_run_and_a_smaller_one_is_refused():
    (first,), _ = evaluate_model("flat", task_count=2, rollout_count=2)
    directory = Path(first["run"]).parent
    (extended,), requests = evaluate_model(None, task_count=3, resume=directory)
    (fresh,), _ = evaluate_model("flat", task_count=3, rollout_count=2)
    assert len(requests) == 2
    assert extended | {"run": None} == fresh | {"run": None}
    with pytest.raises(engine.InputError, match="can grow but not shrink"):
        evaluate_model(None, task_count=2, resume=directory)
    with pytest.raises(engine.InputError, match="cannot be combined with -o"):
        evaluate_model(None, resume=directory, output_directory="elsewhere")


def test_full_disk_names_the_file_and_the_run_can_be_resumed(monkeypatch):
    serialize, free_lines = storage._serialize_episode, [True, True]

    def fill_disk(episode):
        if not free_lines:
            with next(Path("outputs").rglob("episodes.jsonl")).open("a") as file:
                file.write('{"index": 2, "tas')
            raise OSError(errno.ENOSPC, "No space left on device")
        free_lines.pop()
        return serialize(episode)

    with monkeypatch.context() as patch:
        patch.setattr(storage, "_serialize_episode", fill_disk)
        with pytest.raises(engine.RunError, match=r"jsonl cannot be written: No space") as raised:
            engine.run_evaluation("flat", task_count=5, save=True)
    assert [(row["episodes"], row["planned"]) for row in raised.value.rows] == [(2, 5)]
    (row,) = engine.run_evaluation(resume=next(Path("outputs").iterdir()))
    assert (row["episodes"], row["errors"]) == (5, 0)


def test_grading_timeout_is_an_error_of_one_episode(monkeypatch):
    def respond_or_time_out(game, task, messages):
        if messages[-1]["content"] == "slow":
            raise TimeoutError("too slow")
        return []

    def play_with_one_slow_reply(messages):
        return "slow" if parse_prompt(messages)[1] == 3 else OPTIMAL(messages)

    monkeypatch.setattr("tests.support.staircase_game.StaircaseGame.respond", respond_or_time_out)
    (row,) = engine.run_evaluation("flat", player=play_with_one_slow_reply, task_count=3)
    assert (row["errors"], row["timeouts"], row["solved"]) == (1, 0, 1)
