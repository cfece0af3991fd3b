"""Runs that 0.1.0, 0.2.0 and verifiers 0.5.2 saved."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import engine
from engine.evaluation.offline_grading import rescore_runs
from engine.evaluation.saved_runs.reader import find_runs, open_run
from engine.evaluation.summary import summarize_run
from tests.support.json_damage import JUNK_VALUES, replace_value
from tests.support.mock_model import read_all_text, read_saved_episodes, serve_model

FIXTURES = Path(__file__).parents[1] / "fixtures"
DP, FOG, RASP = "dynamic-programming", "vf-thick-fog", "transformerpuzzles"
KEY_FRAGMENT = "Lp9Zr4"
"""A part of the key that the provider quoted in 0.1.0's run `keyed`."""


def copy_fixture(version):
    shutil.copytree(FIXTURES / f"saved_by_{version}", ".", dirs_exist_ok=True)


def read_rows(path):
    return [s.row for run in find_runs([Path(path)]) for s in summarize_run(open_run(run))]


def edit_plan(directory, *envs, **changes):
    """Keep only `envs` in the plan, and apply `changes` to the settings of the last."""
    plan = json.loads(Path(directory, "plan.json").read_text())
    plan["settings"] = {env: plan["settings"][env] for env in envs}
    plan["settings"][envs[-1]] |= changes
    Path(directory, "plan.json").write_text(json.dumps(plan))


def test_runs_of_0_1_0_are_summarized():
    rows = read_rows(FIXTURES / "saved_by_0.1.0" / "optimal")
    assert len(rows) == 4
    for row in rows:
        assert (row["player"], row["kind"], row["version"]) == (
            "optimal",
            "built-in player",
            "0.1.0",
        )
        assert (row["episodes"], row["planned"], row["solved"]) == (1, 1, 1)


def test_runs_of_0_2_0_give_the_rows_that_it_printed():
    printed = (FIXTURES / "saved_by_0.2.0" / "fixed_rows.jsonl").read_text().splitlines()
    rows = read_rows(FIXTURES / "saved_by_0.2.0" / "fixed")
    for row, expected in zip(rows, map(json.loads, printed), strict=True):
        del expected["run"]
        assert row.pop("metrics") == pytest.approx(expected.pop("metrics"))
        assert {name: row[name] for name in expected} == expected


def test_mixed_ladder_of_0_2_0_gets_a_horizon_for_each_type_and_resumes():
    copy_fixture("0.2.0")
    rows = read_rows("ladder")
    assert [(row["variant"], row["episodes"]) for row in rows] == [("lcs", 5), ("path_counting", 3)]
    before = {episode.task for episode in read_saved_episodes(Path("ladder", DP))}
    assert [row["episodes"] for row in engine.run_evaluation(resume="ladder")] == [8, 8]
    assert before < {episode.task for episode in read_saved_episodes(Path("ladder", DP))}


def test_runs_of_verifiers_0_5_are_summarized():
    failed, ladder, overflow = read_rows(FIXTURES / "saved_by_verifiers_0.5.2")
    assert (failed["episodes"], failed["planned"], failed["errors"]) == (4, 4, 2)
    assert (failed["player"], failed["reward"], failed["completion_tokens"]) == ("mock", 1, 7)
    assert (ladder["horizon"], ladder["horizon_status"]) == (7, "at_least")
    assert (overflow["truncated"], overflow["errors"], overflow["reward"]) == (1, 0, -6)


def test_tool_calls_are_read_as_openai_messages():
    game = engine.load(FOG)
    expected = game.play(game.task(0), game.players["optimal"])
    (episode,) = read_saved_episodes(FIXTURES / "saved_by_0.2.0" / "fixed" / FOG)
    assert [m.get("tool_calls") for m in episode.messages] == [
        m.get("tool_calls") for m in expected
    ]


@pytest.mark.parametrize(
    ("version", "directory", "envs"),
    [("0.1.0", "optimal", [FOG]), ("0.2.0", "fixed", ["logic-puzzle-solver", DP, RASP, FOG])],
)
def test_old_run_resumes_where_its_tasks_are_unchanged(version, directory, envs):
    copy_fixture(version)
    edit_plan(directory, *envs)
    before = [read_saved_episodes(Path(directory, env))[0] for env in envs]
    rows = engine.run_evaluation(resume=directory, task_count=2)
    assert [(row["episodes"], row["solved"]) for row in rows] == [(2, 1)] * len(envs)
    for env, old in zip(envs, before, strict=True):
        new = read_saved_episodes(Path(directory, env))[0]
        assert (new.messages, new.reward, new.metrics) == (old.messages, old.reward, old.metrics)


def test_old_run_is_left_unchanged_where_its_tasks_have_changed():
    copy_fixture("0.1.0")
    edit_plan("optimal", FOG, DP, seed=1)
    before = read_all_text("optimal")
    with pytest.raises(engine.InputError, match=f"task 0 of {DP} has changed"):
        engine.run_evaluation(resume="optimal", task_count=2)
    assert read_all_text("optimal") == before


def test_key_in_an_old_run_is_never_shown_and_is_removed_on_resuming():
    copy_fixture("0.1.0")
    assert KEY_FRAGMENT in read_all_text("keyed")
    episodes = read_saved_episodes(Path("keyed", DP))
    assert episodes[1].error_code == "authentication"
    assert KEY_FRAGMENT not in repr((episodes, read_rows("keyed")))
    with serve_model(engine.load(DP).players["optimal"]) as (url, requests):
        (row,) = engine.run_evaluation(resume="keyed", base_url=url)
    assert (row["episodes"], row["errors"], len(requests)) == (2, 0, 1)
    assert KEY_FRAGMENT not in read_all_text("keyed")


def test_rescoring_replaces_a_stored_score_and_leaves_the_run_unchanged():
    copy_fixture("0.2.0")
    path = Path("fixed", DP, "traces.jsonl")
    record = json.loads(path.read_text())
    record["traces"][0]["metrics"]["solved"] = 0
    path.write_text(json.dumps(record))
    (row,) = rescore_runs(path.parent, Path("rescored"))
    assert (row["solved"], row["version"]) == (1, engine.__version__)
    assert (read_rows(path.parent)[0]["solved"], read_rows("rescored")) == (0, [row])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from(JUNK_VALUES))
def test_any_damage_gives_a_summary_or_an_input_error(position, junk):
    source = FIXTURES / "saved_by_0.2.0" / "fixed" / DP
    shutil.copytree(source, "run", dirs_exist_ok=True)
    damaged = replace_value((source / "traces.jsonl").read_text(), position, junk)
    Path("run/traces.jsonl").write_text(f"{damaged}\n")
    with suppress(engine.InputError):
        assert read_rows("run")[0]["episodes"] == 1


def test_old_run_opens_although_its_settings_are_now_refused():
    copy_fixture("0.2.0")
    path = Path("fixed/logic-puzzle-solver/configs/resolved/eval.json")
    config = json.loads(path.read_text())
    config["env"]["taskset"] |= {"level": 20, "scoring": "weighted"}
    path.write_text(json.dumps(config))
    (row,) = read_rows("fixed/logic-puzzle-solver")
    assert (row["solved"], row["settings"]["level"]) == (1, 20)
