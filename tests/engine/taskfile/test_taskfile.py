import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import engine
from engine.io import storage
from engine.io.row_parser import is_malformed_message_list, parse_messages_cell
from engine.io.storage import get_row_writer, parse_row, read_stored_rows
from engine.messages import to_assistant_message
from engine.taskfile import grade_row, task_row

KNAPSACK = {"type": "knapsack", "weights": [2, 1, 3], "values": [12, 10, 20], "capacity": 5}
RIGHT, NEAR = "<solution>[1, 3], 32</solution>", "<solution>[2, 3], 30</solution>"
COLUMNS = ["format", "env", "split", "id", "facets", "prompt", "tools", "task"]

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def row():
    game = engine.load("dynamic-programming")
    return task_row(game, game.task_from(KNAPSACK), None)


@pytest.fixture(scope="module", params=engine.IDS)
def transcript_row(request):
    game = engine.load(request.param, split="train")
    return task_row(game, game.task(0), "train", transcript=True)


def create_replies(text):
    return [{"role": "assistant", "content": text}]


def write_rows(path, rows):
    with path.open("wb") as file:
        get_row_writer(path)(rows, file)
    return path


def read_rows(path):
    return [parse_row(stored) for _, stored in read_stored_rows(path)]


def drop_nulls(messages):
    return [{key: value for key, value in one.items() if value is not None} for one in messages]


def iter_json_paths(value, path=()):
    """Yield the path to every part of the JSON `value`."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from iter_json_paths(value[key], (*path, key))


def test_row_has_the_documented_columns(row, transcript_row):
    assert list(row) == COLUMNS
    assert list(transcript_row) == [*COLUMNS, "player", "messages", "reward", "solved"]
    assert transcript_row["messages"][: len(transcript_row["prompt"])] == transcript_row["prompt"]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_a_file_keeps_every_cell_and_grades_to_its_recorded_score(transcript_row, suffix, tmp_path):
    [back] = read_rows(write_rows(tmp_path / f"tasks{suffix}", [transcript_row]))
    assert back | {"messages": transcript_row["messages"]} == transcript_row
    assert parse_messages_cell(back["messages"]) == drop_nulls(transcript_row["messages"])
    score = grade_row(back)
    assert (score.reward, score.solved) == (transcript_row["reward"], transcript_row["solved"])


def test_parquet_is_written_incrementally(row, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "ROW_GROUP_CHARS", 10_000)
    path, written = tmp_path / "tasks.parquet", []

    def generate_rows():
        for number in range(200):
            written.append(path.stat().st_size)
            yield row | {"id": str(number)}

    assert [one["id"] for one in read_rows(write_rows(path, generate_rows()))] == list(
        map(str, range(200))
    )
    assert written[-1] > path.stat().st_size / 2


def test_tool_calls_are_kept_after_a_first_row_without_any(tmp_path):
    game = engine.load("vf-thick-fog")
    pinged = task_row(game, game.task(0), "eval", transcript=True)
    guessed = pinged | {"messages": pinged["prompt"] + create_replies("0 0")}
    back = read_rows(write_rows(tmp_path / "tasks.parquet", [guessed, pinged]))
    assert parse_messages_cell(back[1]["messages"]) == drop_nulls(pinged["messages"])


@pytest.mark.parametrize(
    ("cells", "reward"),
    [
        ({"completion": RIGHT}, 1),
        ({"completion": NEAR}, 0.8),
        ({"completion": ""}, 0),
        ({"completion": create_replies(RIGHT)}, 1),
        ({"messages": create_replies(RIGHT)}, 1),
        ({"messages": create_replies(None)}, 0),
        ({"messages": create_replies([{"type": "text", "text": RIGHT}])}, 1),
        ({"messages": json.dumps(create_replies(RIGHT))}, 1),
        ({"messages": [json.dumps(message) for message in create_replies(RIGHT)]}, 1),
        ({"messages": create_replies(RIGHT), "completion": RIGHT}, 1),
        ({"messages": create_replies(RIGHT), "completion": None}, 1),
        ({"messages": float("nan"), "completion": RIGHT, "format": 1.0}, 1),
        ({"messages": [{"role": "user", "content": RIGHT}], "completion": NEAR}, 0.8),
        ({"completion": json.dumps(create_replies(f"<think>{RIGHT}</think>\n{NEAR}"))}, 0.8),
        ({"completion": json.dumps([*create_replies(NEAR), *create_replies(RIGHT)])}, 0.8),
        ({"completion": repr([*create_replies(NEAR), *create_replies(RIGHT)])}, 0.8),
        ({"completion": f'[{{"item": 1}}] {RIGHT}'}, 1),
        ({"completion": f"{RIGHT} but wait, I should", "finish_reason": "length"}, 0),
        ({"messages": create_replies(f"{RIGHT} but wait"), "finish_reason": "length"}, 0),
        ({"completion": [{**create_replies(RIGHT)[0], "finish_reason": "length"}]}, 0),
        ({"completion": f"Hm.</think>{RIGHT} That is", "finish_reason": "length"}, 1),
        ({"completion": RIGHT, "finish_reason": "stop"}, 1),
        ({"completion": RIGHT, "finish_reason": float("nan")}, 1),
        ({"completion": NEAR, "reward": 1, "solved": True, "model": "mine"}, 0.8),
    ],
)
def test_each_reply_format_is_graded(row, cells, reward):
    assert grade_row(row | cells).reward == reward


@pytest.mark.parametrize(
    ("cells", "error_message"),
    [
        ({"completion": None}, "no messages or completion"),
        ({"completion": []}, "no messages or completion"),
        ({"completion": "[]", "messages": create_replies(RIGHT)}, "end differently"),
        ({"completion": [], "messages": create_replies(RIGHT)}, "completion holds no reply"),
        ({"completion": None, "messages": [{"role": "user", "content": RIGHT}]}, "no messages or"),
        ({"completion": "", "finish_reason": "error"}, "the request failed"),
        ({"format": 3}, "format is 3"),
        ({"env": "chess"}, "unknown environment 'chess'"),
        ({"env": None}, "env must name the game"),
        ({"env": "vf-thick-fog"}, "task: "),
        ({"task": None}, "task must be the JSON string"),
        ({"task": "{"}, "task: not valid JSON"),
        ({"task": "[" * 100_000}, "task: the JSON is nested too deeply"),
        ({"completion": 7}, "completion must be a list"),
        ({"completion": [{"role": "gpt", "content": RIGHT}]}, r"completion\[0\]: role must be"),
        ({"completion": create_replies({"text": RIGHT})}, "content must be text"),
        ({"messages": create_replies(NEAR)}, "messages and completion end differently"),
    ],
)
def test_invalid_row_raises_a_specific_error(row, cells, error_message):
    with pytest.raises(ValueError, match=error_message):
        grade_row(row | {"completion": RIGHT} | cells)


def test_one_reply_is_refused_where_it_could_never_finish():
    quick = engine.load("logic-puzzle-solver", min_turns=1, max_turns=1)
    answer = quick.expert(quick.prompt(quick.task(0)))["content"]
    assert grade_row(task_row(quick, quick.task(0), "eval") | {"completion": answer}).reward == 1
    slow = engine.load("logic-puzzle-solver")
    with pytest.raises(ValueError, match="one reply cannot finish this task"):
        grade_row(task_row(slow, slow.task(0), "eval") | {"completion": answer})


def test_fog_completion_without_pings_is_refused():
    game = engine.load("vf-thick-fog")
    row = task_row(game, game.task(0), "eval")
    x, y = game.task(0).problem["target"]
    for completion in (f"{x} {y}", create_replies(f"{x} {y}"), f"{x} {-y or 1}"):
        with pytest.raises(engine.InputError, match="one reply cannot finish this task"):
            grade_row(row | {"completion": completion})
    assert grade_row(row | {"completion": create_replies(f"{x} {-y or 1}")}).reward == 0


@pytest.mark.parametrize("env", ["logic-puzzle-solver", "vf-thick-fog"])
def test_incomplete_conversation_is_unfinished_unless_truncated(env):
    game = engine.load(env)
    task = game.task(0)
    messages = [*game.prompt(task), to_assistant_message(game.expert(game.prompt(task)))]
    row = task_row(game, task, "eval") | {"messages": messages}
    score = grade_row(row)
    assert (score.outcome, score.reward) == ("unfinished", game.score(task, messages).reward)
    assert grade_row(row | {"finish_reason": "length"}).outcome != "unfinished"


def test_single_wrong_attempt_is_scored():
    game = engine.load("transformerpuzzles")
    row = task_row(game, game.task(0), "eval")
    assert grade_row(row | {"completion": "```python\nx = 1\n```"}).reward == 0


def test_byte_order_mark_crlf_and_blank_lines_are_ignored(row, tmp_path):
    line = json.dumps(row | {"completion": "\u2028é"}, ensure_ascii=False)
    path = tmp_path / "tasks.JSONL"
    path.write_bytes(f"\ufeff\r\n{line}\r\n \r\n\ufeff{line}".encode())
    assert [number for number, _ in read_stored_rows(path)] == [2, 4]
    assert read_rows(path) == [json.loads(line)] * 2


@pytest.mark.parametrize(
    ("name", "content", "error_message"),
    [
        ("tasks.csv", b"", "end in .jsonl or .parquet"),
        ("tasks.parquet", b"{}", "tasks.parquet: not a readable Parquet file"),
        ("tasks.jsonl", None, "tasks.jsonl: cannot be read"),
        ("tasks.jsonl", "{}\n{}".encode("utf-16"), "tasks.jsonl: not UTF-8"),
        ("tasks.jsonl", b'{"id": "\xe9"}', "not UTF-8"),
        ("tasks.jsonl", b"[]", "one JSON object on one line"),
        ("tasks.jsonl", b"{}\n" + b"x" * 2000, "line 2 is over the limit"),
    ],
)
def test_invalid_file_raises_a_specific_error(name, content, error_message, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_LINE_BYTES", 1000)
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=error_message):
        read_rows(tmp_path / name)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(where=st.floats(0, 1), removed=st.integers(0, 20), inserted=st.binary(max_size=20))
def test_a_damaged_file_gives_a_score_or_a_clear_error(
    row, tmp_path, suffix, where, removed, inserted
):
    path = write_rows(tmp_path / f"tasks{suffix}", [row | {"messages": create_replies(NEAR)}])
    content = path.read_bytes()
    at = int(where * len(content))
    path.write_bytes(content[:at] + inserted + content[at + removed :])
    try:
        rewards = [grade_row(one).reward for one in read_rows(path)]
    except engine.InputError as error:
        assert str(error)
    else:
        assert all(-0.5 <= reward <= 1 for reward in rewards)


@settings(max_examples=40)
@given(data=st.data(), value=json_values, in_task=st.booleans())
def test_any_value_anywhere_in_a_row_gives_a_score_or_a_clear_error(
    transcript_row, data, value, in_task
):
    row = json.loads(json.dumps(transcript_row | {"messages": transcript_row["messages"][:5]}))
    whole = json.loads(row["task"]) if in_task else row
    *steps, last = data.draw(st.sampled_from(list(iter_json_paths(whole))))
    part = whole
    for step in steps:
        part = part[step]
    part[last] = value
    try:
        score = grade_row(row | {"task": json.dumps(whole)} if in_task else row)
    except engine.InputError as error:
        assert str(error)
    else:
        assert score.reward == score.reward
        assert score.solved == (score.outcome == "solved")


RIGHT_REPLY = create_replies("Take 1 and 3.\n<solution>[1,\n3], 32</solution>")


@pytest.mark.parametrize(
    "cells",
    [
        {"completion": json.dumps(RIGHT_REPLY[0])},
        {"completion": json.dumps(list(map(json.dumps, RIGHT_REPLY)))},
        {"completion": RIGHT_REPLY, "format": "2", "messages": "", "finish_reason": ""},
        {"completion": RIGHT_REPLY, "messages": pd.NA},
        {
            "completion": create_replies(
                np.array([{"type": "text", "text": RIGHT_REPLY[0]["content"]}])
            )
        },
    ],
)
def test_dataframe_and_csv_cells_are_parsed(row, cells):
    assert grade_row(row | cells).solved


@pytest.mark.parametrize(
    "completion", ["[]", json.dumps(RIGHT_REPLY)[:-3], str(np.array(RIGHT_REPLY * 2))]
)
def test_malformed_message_list_is_detected_but_scored_by_grade_row(row, completion):
    row = row | {"completion": completion}
    assert is_malformed_message_list(completion)
    assert not grade_row(row).solved


def test_truncation_in_either_cell_applies(row):
    truncated = [RIGHT_REPLY[0] | {"finish_reason": "length"}]
    assert not grade_row(row | {"messages": truncated, "finish_reason": ""}).solved
    assert not grade_row(row | {"messages": RIGHT_REPLY, "completion": truncated}).solved
