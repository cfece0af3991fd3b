import json

import engine
from engine.taskfile import task_row
from tests.support.cli import run_cli, write_jsonl

KNAPSACK = {"type": "knapsack", "weights": [2, 1, 3], "values": [12, 10, 20], "capacity": 5}


def create_answered_row(name, answer):
    game = engine.load("dynamic-programming")
    row = task_row(game, game.task_from(KNAPSACK | {"id": name}), None)
    return row | {"completion": f"<solution>{answer}</solution>"}


def grade_file(path):
    outcome = run_cli("grade", path, "--json", "--jobs", 1)
    assert outcome.exit_code == 0, outcome.stderr
    return [(row["id"], row["reward"], row["solved"]) for row in outcome.rows]


def test_bad_rows_are_named_by_their_lines_and_the_rest_are_graded(tmp_path):
    rows = [
        create_answered_row("a", "[1, 3], 32"),
        create_answered_row("b", "") | {"env": "x"},
        create_answered_row("c", "[2, 3], 30"),
    ]
    first, unknown, last = map(json.dumps, rows)
    path = tmp_path / "a.jsonl"
    path.write_bytes(f"\ufeff{first}\r\n\r\n{first[:50]}\r\n{unknown}\r\n{last}".encode())
    outcome = run_cli("grade", path, "--json")
    assert outcome.exit_code == 2
    assert [(row["id"], row["line"], row["reward"], row["solved"]) for row in outcome.rows] == [
        ("a", 1, 1, True),
        ("c", 5, 0.8, False),
    ]
    assert outcome.rows[1]["metrics"]["dp_reward"] == 0.8
    assert "a.jsonl, line 3: not valid JSON" in outcome.stderr
    assert "a.jsonl, line 4: unknown environment 'x'" in outcome.stderr
    assert "Graded 2 of 4 rows" in outcome.stderr


def test_the_table_has_means_and_outcomes(tmp_path):
    rows = [create_answered_row("a", "[1, 3], 32"), create_answered_row("b", "[2, 3], 30")]
    out = run_cli("grade", write_jsonl(tmp_path / "a.jsonl", rows)).stdout
    lines = [line.split() for line in out.splitlines()]
    assert ["reward", "0.900"] in lines
    assert ["solved", "0.500"] in lines
    assert ["suboptimal", "1"] in lines


def test_row_without_an_id_uses_the_task_id(tmp_path):
    row = create_answered_row("a", "[1, 3], 32")
    bare = {column: row[column] for column in ("env", "task", "completion")}
    assert grade_file(write_jsonl(tmp_path / "a.jsonl", [bare])) == [("a", 1, True)]


def test_an_empty_file_is_bad_input(tmp_path):
    outcome = run_cli("grade", write_jsonl(tmp_path / "a.jsonl", []))
    assert (outcome.exit_code, "has no rows" in outcome.stderr) == (2, True)


def test_misconfigured_server_gets_the_games_warning(tmp_path):
    game = engine.load("vf-thick-fog")
    row = task_row(game, game.task(0), "eval") | {"completion": '<tool_call>{"x": 50, "y": 50}'}
    outcome = run_cli("grade", write_jsonl(tmp_path / "a.jsonl", [row]))
    assert "--tool-call-parser" in outcome.stderr


def test_unfinished_conversations_are_counted_and_named(tmp_path):
    game = engine.load("vf-thick-fog")
    row = task_row(game, game.task(0), "eval")
    whole = game.play(game.task(0), game.players["optimal"])
    rows = [row | {"messages": messages} for messages in (whole, whole[:4], whole[:3])]
    outcome = run_cli("grade", write_jsonl(tmp_path / "a.jsonl", rows))
    assert ["unfinished", "2"] in [line.split() for line in outcome.stdout.splitlines()]
    assert "2 of 3 conversations are unfinished, the first on line 2" in outcome.stderr


def test_expert_transcripts_get_a_warning(tmp_path):
    game = engine.load("dynamic-programming")
    row = task_row(game, game.task_from(KNAPSACK), None, transcript=True)
    ignored = write_jsonl(tmp_path / "a.jsonl", [row | {"output": "I give up."}])
    assert "the expert's own transcripts" in run_cli("grade", ignored).stderr
    replaced = row | {"messages": [{"role": "assistant", "content": "I give up."}]}
    assert run_cli("grade", write_jsonl(tmp_path / "b.jsonl", [row, replaced])).stderr == ""
