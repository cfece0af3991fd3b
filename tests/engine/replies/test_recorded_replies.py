import json
from functools import cache

import pytest

import engine
from engine.taskfile import grade_row


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@cache
def load_game(env, settings_json):
    return engine.load(env, **json.loads(settings_json))


def test_every_case_scores_as_expected(shared_data):
    cases, mismatches = read_jsonl(shared_data / "replies/cases.jsonl"), []
    for case in cases:
        game = load_game(case["env"], json.dumps(case["settings"]))
        score = game.score(game.task_from(case["problem"]), case["messages"])
        actual = score.metrics | {"solved": score.solved, "reward": score.reward}
        if {name: actual[name] for name in case["expected"]} != case["expected"]:
            mismatches.append((case["kind"], case["messages"][-1]["content"][-200:]))
    assert cases and not mismatches


def test_model_episodes_keep_their_scores(shared_data):
    rows = read_jsonl(shared_data / "model_play/episodes.jsonl")
    expected = [row["reward"] for row in rows]
    expected[12] = 0.955  # as version 0.2.0 scores it; its recorded reward is older
    assert [grade_row(row).reward for row in rows] == pytest.approx(expected)


def test_every_completion_shape_is_solved(shared_data):
    rows = read_jsonl(shared_data / "replies/grade_reply_shapes.jsonl")
    assert rows and all(grade_row(row).solved for row in rows)


def test_truncation_in_any_column_is_not_solved(shared_data):
    rows = read_jsonl(shared_data / "replies/grade_cut_off_other_column.jsonl")
    assert rows and not any(grade_row(row).solved for row in rows)
