import json
import re
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import engine
from tests.support.cli import run_cli, write_jsonl

KNAPSACK = {"type": "knapsack", "weights": [2, 1, 3], "values": [12, 10, 20], "capacity": 5}
EDITS = {"type": "edit_distance", "a": "kitten", "b": "sitting"}
LOGIC = {
    "categories": {"Name": ["Ann", "Bo"], "Pet": ["cat", "dog"]},
    "clues": [{"type": "same", "items": ["Name:Ann", "Pet:dog"]}],
}


@pytest.fixture
def solve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_solve_command(problems, *options, solver=None):
        if solver:
            (tmp_path / "external.py").write_text(solver)
            options += ("--solver", "external:solve")
        return run_cli("solve", write_jsonl(tmp_path / "p.jsonl", problems).name, *options)

    yield run_solve_command
    sys.modules.pop("external", None)


def test_json_output_has_one_line_per_problem(solve):
    knapsack, edits, logic = solve([KNAPSACK | {"id": "k"}, EDITS, LOGIC], "--json").rows
    assert knapsack == {"id": "k", "value": 32, "solution": [1, 3]}
    assert (edits["value"], "id" in edits) == (3, False)
    assert logic["rows"] == [{"Name": "Ann", "Pet": "dog"}, {"Name": "Bo", "Pet": "cat"}]


def test_explain_flag_appends_proof_to_grid(solve):
    plain, explained = solve([LOGIC]).stdout, solve([LOGIC], "--explain").stdout
    assert ["Ann", "dog"] in [line.split() for line in plain.splitlines()]
    assert "Clue 1" in explained.removeprefix(plain)
    assert "Clue 1" in json.dumps(solve([LOGIC], "--explain", "--json").rows[0]["explanation"])


def test_invalid_problem_reports_location_and_others_are_solved(solve):
    outcome = solve([KNAPSACK | {"capacity": -1}, {"puzzle": "minimum"}, 7, EDITS], "--json")
    assert (outcome.exit_code, [row["value"] for row in outcome.rows]) == (2, [3])
    first, second, third = outcome.stderr.splitlines()
    assert first.startswith("Error: p.jsonl, line 1: capacity")
    assert second.startswith("Error: p.jsonl, line 2: a problem to solve is")
    assert third.startswith("Error: p.jsonl, line 3: ")


def test_files_with_bom_and_crlf_are_solved(tmp_path):
    (tmp_path / "a.kp").write_bytes("\ufeff3\r\n5\r\n\r\n12 2\r\n10 1\r\n20 3\r\n".encode())
    (tmp_path / "b.jsonl").write_bytes(f"\ufeff\r\n{json.dumps(EDITS)}\r\n\r\n".encode())
    rows = run_cli("solve", tmp_path / "a.kp", tmp_path / "b.jsonl", "--json").rows
    assert [(row["file"], row["value"]) for row in rows] == [
        (str(tmp_path / "a.kp"), 32),
        (str(tmp_path / "b.jsonl"), 3),
    ]


def test_named_solver_is_checked_against_reference(solve):
    outcome = solve([LOGIC], "--solver", "python-constraint", "--json")
    assert (outcome.exit_code, outcome.rows[0]["solvers"][0]["verdict"]) == (0, "right")
    assert "solver" not in outcome.rows[0]
    outcome = solve([LOGIC], "--solver", "z3")
    assert (outcome.exit_code, "use python-constraint or your own" in outcome.stderr) == (2, True)


@pytest.mark.parametrize(
    ("body", "verdict", "fault"),
    [
        ("return 32", "right", None),
        (
            "print('noise'); problem.clear(); return {'value': 32, 'solution': [3, 1]}",
            "right",
            None,
        ),
        ("return 30", "wrong", "should be 32"),
        ("return {'value': 32, 'solution': [1, 2, 3]}", "wrong", "invalid"),
        ("raise ValueError('oops')", "crashed", "ValueError: oops (external.py, line 2)"),
        ("raise SystemExit(3)", "crashed", "SystemExit"),
    ],
)
def test_user_solver_gets_verdict_and_crash_is_caught(solve, body, verdict, fault):
    outcome = solve([KNAPSACK] * 2, "--json", solver=f"def solve(problem):\n    {body}\n")
    assert outcome.exit_code == (1 if fault else 0)
    assert [(row["value"], row["solvers"][0]["verdict"]) for row in outcome.rows] == [
        (32, verdict)
    ] * 2
    assert fault is None or fault in outcome.rows[0]["solvers"][0]["fault"]
    assert f"2 {verdict}" in outcome.stderr


def test_first_solver_call_is_not_timed(solve, monkeypatch):
    # The solver advances a fake clock: 100 for its first call, as if compiling, then 1 per call.
    source = (
        "now = 0\ndef solve(problem):\n    global now\n    now += 1 if now else 100\n    return 32"
    )
    monkeypatch.setattr(
        "puzzle_cli.solver_comparison.perf_counter", lambda: sys.modules["external"].now
    )
    rows = solve([KNAPSACK] * 2, "--json", solver=source).rows
    assert [(row["solvers"][0]["seconds"], row["solvers"][0]["our_seconds"]) for row in rows] == [
        (1, 0)
    ] * 2


def test_manual_example_solver_is_correct(solve):
    manual = (Path(__file__).parents[3] / "docs" / "solving.md").read_text(encoding="utf-8")
    source = re.search(r"```python\n(def knapsack.*?)```", manual, re.DOTALL)[1]
    game = engine.load("dynamic-programming")
    problems = [game.task(index).problem for index in range(10)]
    outcome = solve(problems, solver=f"{source}\nsolve = knapsack")
    assert (outcome.exit_code, "10 right" in outcome.stderr) == (0, True)


SAMPLES = [
    ("p.json", json.dumps([LOGIC, EDITS])),
    ("p.jsonl", f"{json.dumps(KNAPSACK)}\n{json.dumps(LOGIC)}"),
    ("p.kp", "3\n5\n12 2\n10 1\n20 3\n"),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(
    sample=st.sampled_from(SAMPLES),
    fraction=st.floats(0, 1),
    removed=st.integers(0, 6),
    inserted=st.binary(max_size=3) | st.text('0123456789-.,:"[]{} \n', max_size=3).map(str.encode),
)
def test_corrupted_file_is_solved_or_error_names_file(
    tmp_path, sample, fraction, removed, inserted
):
    path, content = tmp_path / sample[0], sample[1].encode()
    offset = int(fraction * len(content))
    path.write_bytes(content[:offset] + inserted + content[offset + removed :])
    outcome = run_cli("solve", path, "--json")
    assert (outcome.exit_code == 0 and outcome.rows) or (
        outcome.exit_code == 2 and str(path) in outcome.stderr
    )


def test_multiple_solvers_are_reported_separately(tmp_path):
    (tmp_path / "mine.py").write_text("def two(problem): return 2\ndef three(problem): return 3")
    (tmp_path / "a.json").write_text('{"type": "coin_change", "coins": [1, 3, 4], "target": 6}')
    outcome = run_cli("solve a.json --json --solver mine:two --solver mine:three")
    verdicts = [(result["name"], result["verdict"]) for result in outcome.rows[0]["solvers"]]
    assert (outcome.exit_code, verdicts) == (1, [("mine:two", "right"), ("mine:three", "wrong")])
    assert (
        "mine:two: 1 right" in outcome.stderr and "mine:three: 0 right, 1 wrong" in outcome.stderr
    )


def test_unreadable_file_does_not_stop_other_files(tmp_path):
    (malformed := tmp_path / "short.txt").write_text("9 4\n6 5\n8 4\n")
    (capacity_first := tmp_path / "stanford.txt").write_text("9 3\n6 5\n8 4\n9 6\n")
    good = write_jsonl(tmp_path / "good.jsonl", [KNAPSACK])
    outcome = run_cli("solve", malformed, capacity_first, good, "--json")
    assert (outcome.exit_code, [row["value"] for row in outcome.rows]) == (2, [14, 32])
    assert "short.txt" in outcome.stderr and "capacity first" in outcome.stderr
