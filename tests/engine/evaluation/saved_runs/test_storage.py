import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import engine
from engine.evaluation.saved_runs.reader import find_runs, open_run
from engine.evaluation.summary import summarize_run
from tests.support.json_damage import JUNK_VALUES, replace_value
from tests.support.mock_model import read_saved_episodes


@pytest.fixture
def episodes_path():
    (row,) = engine.run_evaluation("staircase", levels=(2, 3), task_count=2, save=True)
    return Path(row["run"], "episodes.jsonl")


def test_any_reply_survives_saving():
    reply = "\0\ud800\u2028 </script>"
    (row,) = engine.run_evaluation("flat", player=lambda _: reply, task_count=1, save=True)
    assert read_saved_episodes(row["run"])[0].messages[-1]["content"] == reply


def test_resaved_or_torn_file_reads_like_a_clean_one(episodes_path):
    expected, data = read_saved_episodes(episodes_path.parent), episodes_path.read_bytes()
    for variant in (
        b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        data + data[:50],
        data[:-1],
    ):
        episodes_path.write_bytes(variant)
        assert read_saved_episodes(episodes_path.parent) == expected


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data + b"{oops\n", "line 3: not valid JSON"),
        (lambda data: data.replace(b"\n", b"\r"), "line 1: not valid JSON"),
        (lambda data: data + b"[1]\n", "line 3: not a saved episode"),
    ],
)
def test_damaged_line_is_named(episodes_path, damage, message):
    episodes_path.write_bytes(damage(episodes_path.read_bytes()))
    with pytest.raises(engine.InputError, match=message):
        read_saved_episodes(episodes_path.parent)


def test_later_format_is_refused_by_number(episodes_path):
    path = episodes_path.with_name("metadata.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(engine.InputError, match="format is 2; this version reads run format 1"):
        open_run(path.parent)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from(JUNK_VALUES))
def test_any_damage_gives_a_summary_or_an_input_error(episodes_path, position, junk):
    original = episodes_path.read_text()
    first, second = original.splitlines()
    episodes_path.write_text(f"{replace_value(first, position, junk)}\n{second}\n")
    try:
        with suppress(engine.InputError):
            summaries = summarize_run(open_run(episodes_path.parent))
            assert sum(summary.row["episodes"] for summary in summaries) == 2
    finally:
        episodes_path.write_text(original)


def test_runs_are_found_below_any_directory(episodes_path):
    run = episodes_path.parent
    assert find_runs([Path("outputs"), run.parent, run]) == [run]
    Path("empty").mkdir()
    with pytest.raises(engine.InputError, match="no saved run"):
        find_runs([Path("empty")])
    with pytest.raises(engine.InputError, match="no such directory"):
        find_runs([Path("nowhere")])
