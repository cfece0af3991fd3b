"""Tests of suite evaluation, on a small suite.

test_suite_tasks.py pins the tasks of `standard-v1`.
"""

from pathlib import Path
from statistics import fmean

import pytest

import engine
from engine.evaluation.evaluator import IncompleteRunError
from engine.evaluation.suites import SUITES, Suite, SuiteGame
from tests.support.cli import run_cli
from tests.support.mock_model import MODEL, serve_model
from tests.support.model_server import create_error_response
from tests.support.staircase_game import create_threshold_player

DP = "dynamic-programming"


@pytest.fixture(autouse=True)
def small_suite(monkeypatch):
    games = {
        "staircase": SuiteGame({}, 30, is_scored=True),
        DP: SuiteGame({"problem_types": ["path_counting", "lcs"]}, 6, is_scored=True),
        "transformerpuzzles": SuiteGame({}, 2, is_scored=False),
    }
    monkeypatch.setitem(SUITES, "small", Suite("small", games, max_episode_tokens=1000))


def play_staircase_only(messages):
    is_staircase = messages[0]["content"][0].isdigit()
    return create_threshold_player(9)(messages) if is_staircase else "I do not know."


def test_score_is_the_mean_of_the_scored_horizons_and_the_report_repeats_it():
    with serve_model(play_staircase_only) as (url, requests):
        result = run_cli(f"eval --suite small -m {MODEL} -b {url} --json")
    *rows, suite = result.rows
    assert [row["variant"] or row["env"] for row in rows] == [
        "staircase",
        "path_counting",
        "lcs",
        "transformerpuzzles",
    ]
    assert suite["score"] == pytest.approx(fmean(row["horizon"] for row in rows[:3]), abs=0.01)
    assert suite["score_low"] < 8.5 / 3 < suite["score_high"]
    assert max(body["max_tokens"] for body in requests) == 1000
    assert "at most 44,000 completion tokens" in result.stderr
    bound = f"{rows[2]['horizon_high']:.1f}"  # six failures do not show that it is below 0
    assert f"lcs is at most {bound}, and enters the score as 0" in result.stderr
    assert run_cli("report outputs --json").rows[-1] == suite
    table = run_cli(f"grade {suite['run']}").stdout
    assert f"small: score {suite['score']:.2f} (95% interval: " in table


def test_incomplete_suite_has_no_score():
    def reject_dp(body, completion):
        is_staircase = body["messages"][0]["content"][0].isdigit()
        return None if is_staircase else create_error_response(400, "no")

    with (
        serve_model(play_staircase_only, reject_dp) as (url, _),
        pytest.raises(IncompleteRunError) as raised,
    ):
        engine.run_evaluation(suite="small", model=MODEL, base_url=url)
    suite = raised.value.rows[-1]
    assert (suite["score"], suite["score_low"], suite["score_high"]) == (None, None, None)
    with pytest.raises(engine.InputError, match="cannot be combined with -n"):
        engine.run_evaluation(resume=suite["run"], task_count=99)


def test_citation_has_the_current_version():
    citation = (Path(__file__).parents[3] / "CITATION.cff").read_text()
    assert f"\nversion: {engine.__version__}\n" in citation


def test_score_warns_of_the_failed_episodes_that_it_leaves_out():
    failures = [create_error_response(400, "no") for _ in range(2)]

    def reject_twice(body, completion):
        is_staircase = body["messages"][0]["content"][0].isdigit()
        return failures.pop() if is_staircase and failures else None

    SUITES["small"] = Suite("small", {"staircase": SuiteGame({}, 12, is_scored=True)}, 1000)
    with serve_model(play_staircase_only, reject_twice) as (url, _):
        *_, suite = engine.run_evaluation(
            suite="small", model=MODEL, base_url=url, sampling={"stream": False}
        )
    assert "leaves out 2 failed episodes" in suite["warnings"][-1]
