"""`ladder=True`, through `engine.run_evaluation`."""

import asyncio
import random
from pathlib import Path
from unittest.mock import patch

import pytest

import engine
from engine.evaluation.saved_runs.reader import open_run
from engine.evaluation.summary import summarize_run
from tests.support.mock_model import MODEL, read_saved_episodes, serve_model
from tests.support.model_server import create_error_response
from tests.support.staircase_game import (
    StaircaseGame,
    create_logistic_player,
    create_player,
    create_threshold_player,
    parse_prompt,
)

DP, FOG = "dynamic-programming", "vf-thick-fog"


def evaluate_model(player, alter=None, **options):
    """Evaluate `player`, and return the only result row and the level of each request."""
    if "resume" not in options:
        options = {"envs": "staircase", "ladder": True} | options
    with serve_model(player, alter) as (url, requests):
        (row,) = engine.run_evaluation(model=MODEL, base_url=url, **options)
    return row, [parse_prompt(body["messages"])[0] for body in requests]


def evaluate_player(player, settings=None, **options):
    (row,) = engine.run_evaluation(
        {"staircase": settings or {}}, player=player, ladder=True, **options
    )
    return row


def get_level(body):
    return parse_prompt(body["messages"])[0]


def test_search_starts_low_and_concentrates_at_the_horizon():
    row, levels = evaluate_model(create_threshold_player(10))
    assert (row["episodes"], row["planned"], row["tasks"]) == (60, 60, 60)
    assert max(levels[:3]) <= 2
    assert sum(8 <= level <= 11 for level in levels) > 30
    assert row["horizon_low"] < 9.5 < row["horizon_high"] < row["horizon_low"] + 2
    assert row["horizon_depth"] == pytest.approx(2 ** row["horizon"])
    assert [(r["level"], r["depth"], r["episodes"], r["solved"]) for r in row["by_level"]] == [
        (level, 2**level, levels.count(level), level < 10) for level in sorted(set(levels))
    ]


def test_saved_run_gives_the_same_row_without_generating_or_playing_anything():
    row = evaluate_player(create_logistic_player(7), save=True)
    with (
        patch.object(StaircaseGame, "generate", side_effect=AssertionError),
        patch.object(StaircaseGame, "score", side_effect=AssertionError),
    ):
        assert summarize_run(open_run(Path(row["run"])))[0].row == row


def test_mean_reward_is_left_out_because_it_ranks_models_backwards():
    row = evaluate_player(create_threshold_player(5))
    assert (row["reward"], row["gap_closed"], row["reward_high"]) == (None, None, None)


def test_tasks_and_horizon_do_not_depend_on_concurrency_or_completion_order():
    delays, active, peak = random.Random(0), 0, 0

    async def delay_response(body, completion):
        nonlocal active, peak
        active += 1
        peak = max(peak, active)
        await asyncio.sleep(delays.random() * 0.03)
        active -= 1

    serial, _ = evaluate_model(create_logistic_player(8), concurrency=1)
    parallel, _ = evaluate_model(create_logistic_player(8), delay_response, concurrency=64)
    assert serial | {"run": None} == parallel | {"run": None}
    assert peak > 3


@pytest.mark.parametrize("kept_lines", [slice(0, 9), slice(3, 25, 2)])
def test_resumed_run_equals_an_uninterrupted_one(kept_lines):
    player = create_logistic_player(6)
    whole, _ = evaluate_model(player, task_count=40)
    path = Path(whole["run"], "episodes.jsonl")
    kept = path.read_text().splitlines(keepends=True)[kept_lines]
    path.write_text("".join(kept))
    resumed, levels = evaluate_model(player, resume=path.parents[1])
    assert resumed == whole
    assert len(levels) == 40 - len(kept)


def test_run_that_continued_past_errors_equals_a_clean_one_after_resuming():
    player, request_numbers = create_logistic_player(8), iter(range(1000))

    def fail_some_requests(body, completion):
        is_failing = next(request_numbers) in (2, 5, 9, 14, 15)
        return create_error_response(500, "failed") if is_failing else None

    clean, _ = evaluate_model(player)
    first, _ = evaluate_model(player, fail_some_requests, retries=0, concurrency=1)
    scored_count = first["episodes"] - first["errors"]
    resumed, levels = evaluate_model(player, resume=Path(first["run"]).parent)
    assert first["errors"] and resumed | {"run": None} == clean | {"run": None}
    moved = Path(first["run"], "unscheduled.jsonl").read_text().splitlines()
    assert len(moved) == scored_count + len(levels) - 60 > 0


def test_extended_run_equals_one_that_was_planned_at_that_length():
    player = create_logistic_player(4)
    whole, _ = evaluate_model(player, task_count=20)
    first, _ = evaluate_model(player, task_count=7)
    extended, levels = evaluate_model(player, task_count=20, resume=Path(first["run"]).parent)
    assert len(levels) == 13
    assert extended | {"run": None} == whole | {"run": None}


@pytest.mark.parametrize(
    ("player", "label", "horizon"), [("optimal", "above 15", 15), ("random", "below 0", 0)]
)
def test_horizon_off_the_scale_ends_the_run_early_without_a_warning(player, label, horizon):
    row = evaluate_player(player)
    assert (row["horizon_label"], row["horizon_interval"]) == (label, label)
    assert (row["horizon"], row["horizon_depth"], row["warnings"]) == (horizon, None, [])
    assert row["settled"] and 20 <= row["episodes"] == row["planned"] < 60


def test_correct_guesses_do_not_raise_the_horizon():
    row = evaluate_player(create_threshold_player(6), {"modulus": 2}, task_count=120)
    assert {level["floor"] for level in row["by_level"]} <= {0.5, 1 / 3}
    assert row["horizon"] == pytest.approx(5.5, abs=0.7)


@pytest.mark.parametrize(
    ("status", "message"), [(400, "prompt is too long"), (504, "gateway timeout")]
)
def test_horizon_is_a_lower_bound_when_higher_levels_have_no_score(status, message, no_backoff):
    def reject_high_levels(body, completion):
        return create_error_response(status, message) if get_level(body) > 9 else None

    row, _ = evaluate_model(create_threshold_player(99), reject_high_levels, retries=1)
    assert (row["horizon"], row["horizon_label"]) == (9, "at least 9")
    assert row["episodes"] == 60 and row["errors"] <= 12
    assert any("at least 9" in warning for warning in row["warnings"])


def test_run_ends_with_its_scores_when_every_later_request_times_out():
    count = iter(range(1000))

    def time_out_later(body, completion):
        return create_error_response(504, "timeout") if next(count) > 10 else None

    row, _ = evaluate_model(create_threshold_player(99), time_out_later, retries=0, concurrency=1)
    assert (row["episodes"], row["errors"], row["timeouts"]) == (60, 49, 49)


def test_failure_at_the_lowest_levels_alone_is_reported_as_a_misfit():
    row = evaluate_player(create_player(lambda height, number: 3 <= height <= 7))
    assert (row["horizon"], row["horizon_status"]) == (None, "no_fit")
    assert "does not fit" in row["horizon_label"]


def test_interval_covers_both_readings_of_retried_timeouts(no_backoff):
    attempted = set()

    def time_out_first_attempt(body, completion):
        prompt = body["messages"][0]["content"]
        if get_level(body) > 4 and prompt not in attempted:
            attempted.add(prompt)
            return create_error_response(524, "timeout")

    row, _ = evaluate_model(create_threshold_player(12), time_out_first_attempt)
    assert (row["horizon"], row["horizon_status"], row["errors"]) == (None, "range", 0)
    assert 3 < row["horizon_low"] < 4.5 and 11.5 < row["horizon_high"] < 13.5


def report_usage(body, completion):
    """Set the usage of `completion`.

    Level n takes 2**(n + 3) tokens, and is truncated by a lower limit.
    """
    needed, limit = 2 ** (get_level(body) + 3), body.get("max_tokens") or 10**9
    completion["usage"] = {"prompt_tokens": 5, "completion_tokens": min(needed - 1, limit)}
    if needed > limit:
        completion["choices"][0]["finish_reason"] = "length"


def test_horizon_by_budget_counts_longer_episodes_as_failed():
    row, _ = evaluate_model(create_threshold_player(11), report_usage, task_count=100)
    by_budget = row["horizon_by_budget"]
    assert list(by_budget)[:3] == ["64", "128", "256"]
    for power in range(7, 14):
        assert by_budget[str(2**power)] == pytest.approx(power - 2.5, abs=0.8)
    assert list(by_budget.values())[-1] == row["horizon"]
    assert not row["budget_limited"]


def test_output_says_when_the_budget_set_the_horizon():
    row, _ = evaluate_model(create_threshold_player(99), report_usage, max_episode_tokens=1024)
    assert row["horizon"] == pytest.approx(7.5, abs=0.5)
    assert row["budget_limited"]
    assert any("token budget set this horizon" in warning for warning in row["warnings"])


def test_each_dp_type_has_its_own_horizon():
    game = engine.load(DP)

    def solve_only_paths(messages):
        is_paths = game.observe(messages).type == "path_counting"
        return game.players["optimal"](messages) if is_paths else "I do not know."

    settings = {DP: {"problem_types": ["path_counting", "lcs"]}}
    paths, lcs = engine.run_evaluation(settings, player=solve_only_paths, ladder=True, task_count=8)
    assert [(row["variant"], row["episodes"]) for row in (paths, lcs)] == [
        ("path_counting", 8),
        ("lcs", 8),
    ]
    assert (paths["horizon_status"], lcs["horizon_label"]) == ("at_least", "below 0")


def test_fog_is_measured_without_luck_against_exact_baselines():
    (row,) = engine.run_evaluation(FOG, player="shortcut", ladder=True, task_count=1, save=True)
    (level,), (episode,) = row["by_level"], read_saved_episodes(row["run"])
    expected = engine.load(FOG, level=level["level"]).get_level_baseline()
    assert (level["floor"], level["ceiling"]) == expected
    assert level["success"] == episode.metrics["luck_free_reward"]


@pytest.mark.parametrize(
    ("envs", "options", "message"),
    [
        ({"staircase": {"level": 3}}, {}, "cannot be combined with level"),
        ({"staircase": {"height": 3}}, {}, "cannot be combined with height"),
        ("staircase", {"rollout_count": 2}, "raise -n"),
        ("staircase", {"levels": (1, 2)}, "cannot be combined with --levels"),
        ("flat", {}, "flat: this game has no levels"),
    ],
)
def test_conflicting_options_are_refused_before_anything_is_saved(envs, options, message):
    with pytest.raises(engine.InputError, match=message):
        engine.run_evaluation(envs, ladder=True, save=True, **options)
    assert not Path("outputs").exists()


def test_scale_ends_at_the_last_level_that_the_settings_allow(monkeypatch):
    monkeypatch.setattr(StaircaseGame, "levels", 8)
    row = evaluate_player("optimal")
    assert (row["horizon_label"], row["settled"], row["levels"]) == ("above 7", True, 8)
