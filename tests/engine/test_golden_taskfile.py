"""A stored task file of format 1 must keep grading to the scores that are recorded in it.

Its tasks and transcripts never change. To accept a change of scoring, run this module:
`python -m tests.engine.test_golden_taskfile`.
"""

import json
from pathlib import Path

import pytest

import engine
from engine.taskfile import grade_row

GOLDEN = Path(__file__).with_name("golden_format_1.jsonl")
ROWS = [json.loads(line) for line in GOLDEN.read_text(encoding="utf-8").splitlines()]


def compute_scores(row):
    score = grade_row(row)
    return {"reward": score.reward, "solved": score.solved, "metrics": score.metrics}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['env']}:{row['id']}:{row['player']}")
def test_a_stored_row_grades_to_its_recorded_score(row):
    now = compute_scores(row)
    kept = {name: now["metrics"].get(name) for name in row["metrics"]}  # new metrics are welcome
    assert now | {"metrics": kept} == {
        "reward": pytest.approx(row["reward"]),
        "solved": row["solved"],
        "metrics": {name: pytest.approx(value) for name, value in row["metrics"].items()},
    }


def test_the_file_holds_a_success_and_a_failure_of_every_game():
    found = {(row["format"], row["env"], row["solved"]) for row in ROWS}
    assert found == {(1, env, solved) for env in engine.IDS for solved in (True, False)}


if __name__ == "__main__":
    lines = [json.dumps(row | compute_scores(row)) + "\n" for row in ROWS]
    GOLDEN.write_text("".join(lines), encoding="utf-8")
