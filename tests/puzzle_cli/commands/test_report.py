import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import engine
from tests.puzzle_cli.report.helpers import (
    DP,
    FOG,
    ParsedPage,
    save_ladder,
    save_rewards,
    save_suite,
    write_report,
)
from tests.support.cli import run_cli

FIXTURES = Path(__file__).parents[2] / "engine" / "evaluation" / "fixtures"


def read_csv_rows(*paths):
    return list(csv.DictReader(io.StringIO(write_report("csv", *paths))))


def test_the_page_shows_what_eval_saved_and_survives_a_failed_rebuild():
    [row] = run_cli(f"eval {DP} -n 5 --player shortcut -o runs --json").rows
    html = write_report("html", "runs", "runs")
    assert (row["reward"], row["reward_se"]) == pytest.approx((0.8, 0))
    weight = 1 - 0.025 ** (1 / 5)  # the highest rate at which five tasks can miss another score
    low, high = 0.8 - 0.8 * weight, 0.8 + 0.2 * weight
    assert f"built-in:shortcut 0.800 {low:.3f} to {high:.3f}" in ParsedPage(html).text

    [path] = Path("runs").rglob("episodes.jsonl")
    record = json.loads(path.read_text().splitlines()[0])
    path.write_text(json.dumps(record | {"task": "{}"}) + "\n")
    result = run_cli("report runs -o output.html")
    assert result.exit_code == 2 and f"Error: {path.parent}" in result.stderr
    shutil.rmtree(path.parent)
    assert "no saved run here" in run_cli("report runs -o output.html").stderr
    assert Path("output.html").read_text(encoding="utf-8") == html


def test_several_outputs_are_written_unless_one_has_an_unknown_suffix():
    path = save_ladder("a", "model-a", 3.5)
    result = run_cli("report -o table.md -o figure.png", path)
    assert result.exit_code == 2 and "got figure.png" in result.stderr
    assert not Path("table.md").exists()
    assert run_cli("report -o table.md -o figure.SVG -o page.html", path).exit_code == 0
    for name, prefix in (("table.md", "**"), ("figure.SVG", "<svg"), ("page.html", "<!doctype")):
        text = Path(name).read_text(encoding="utf-8")
        assert text.lstrip().startswith(prefix) and "model-a" in text


@pytest.mark.slow
def test_the_json_equals_that_of_eval_and_the_csv_averages_to_it():
    rows = run_cli(f"eval {DP} {FOG} -n 2 -r 2 --player shortcut -o runs --json").rows
    assert run_cli("report runs --json").rows == rows
    assert not Path("report.html").exists()

    episodes = read_csv_rows("runs")
    columns = list(episodes[0])
    assert columns[:5] == ["run", "model", "env", "id", "rollout"]
    assert columns[columns.index("reward") :][:3] == ["reward", "solved", "outcome"]
    assert columns[-6:-3] == ["prompt_tokens", "completion_tokens", "reasoning_tokens"]
    for row in rows:
        lines = [line for line in episodes if line["env"] == row["env"]]
        ids = [engine.load(row["env"]).task(index).id for index in range(2)]
        assert [(one["id"], one["rollout"]) for one in lines] == [(i, r) for i in ids for r in "01"]
        for name, mean in ({"reward": row["reward"]} | row["metrics"]).items():
            assert sum(float(line[name]) for line in lines) / 4 == pytest.approx(mean)
    assert (episodes[0]["type"], episodes[0]["d"], episodes[-1]["type"]) == ("knapsack", "", "")


def test_the_csv_has_variants_timeouts_error_codes_and_token_costs():
    path = save_ladder("a", "a", lambda level: level < 2 or None, [0, 2], count=1, timeouts=[0])
    names = ("variant", "timed_out", "error_code", "token_cost")
    assert [[row[name] for name in names] for row in read_csv_rows(path)] == [
        ["lcs", "1", "", "100.0"],
        ["lcs", "0", "server_error", ""],
    ]


def test_text_stays_text_in_a_spreadsheet_and_an_error_has_no_score():
    problems = [{"type": "lcs", "a": a, "b": "BA", "id": "=1+1"} for a in ("AB", "ZZZ")]
    Path("own.json").write_text(json.dumps(problems))
    Path("mine.py").write_text(
        "def play(messages):\n"
        "    assert 'ZZZ' not in str(messages)\n"
        "    return '<solution>[QQ], 2</solution>'"
    )
    run_cli(f"eval {DP} --player mine:play -o runs -a", '{"problems_file": "own.json"}')
    cells = [(row["id"], row["reward"], row["solved"]) for row in read_csv_rows("runs")]
    assert cells == [("'=1+1", "-0.5", "0"), ("'=1+1", "", "")]


@pytest.mark.slow
def test_an_interrupted_evaluation_reports_what_it_never_played():
    run_cli(f"eval {DP} {FOG} -n 3 -o runs")
    [directory] = Path("runs").iterdir()
    (directory / FOG / "episodes.jsonl").write_text("")
    path = directory / DP / "episodes.jsonl"
    path.write_text(path.read_text().splitlines()[0] + "\n")
    for options in ("-o a.csv", "--json"):
        stderr = run_cli(f"report runs {options}").stderr
        assert "after 1 of 3 episodes" in stderr and f"never started {FOG}, which is 3" in stderr
    for suffix in ("html", "md", "tex", "svg"):
        text = ParsedPage(write_report(suffix, "runs")).text
        assert "incomplete: 1 of 3 episodes" in text and f"never started {FOG}" in text
    assert "never started" not in run_cli("report --json", directory / DP).stderr


def test_a_variant_that_never_started_is_reported():
    path = save_ladder("a", "a", 3.5, adaptive_variants=["lcs", "knapsack"])
    assert "a never started knapsack" in run_cli("report --json", path).stderr


def test_only_an_unfinished_run_is_reported_as_stopped():
    settled = save_ladder("a", "a", 99, range(20, 25), count=20, planned=200)
    assert run_cli("report -o a.csv", settled).stderr == "Wrote a.csv.\n"
    unfinished = save_rewards("b", "b", {0: [1]}, planned=200)
    assert "stopped after 1 of 200" in run_cli("report -o a.csv", unfinished).stderr


@pytest.mark.slow
def test_json_ends_each_suite_with_its_score():
    paths = [save_suite(model, model, horizon) for model, horizon in (("a", 4.5), ("b", 7.5))]
    rows = run_cli("report --json", *paths).rows
    assert [row["score"] for row in rows[6::7]] == pytest.approx([4.5, 7.5], abs=0.2)


def test_json_of_a_dp_run_imports_no_heavy_library():
    program = (
        "import atexit, sys; from puzzle_cli.main import main; "
        "atexit.register(lambda: print(sorted({'jinja2', 'PIL', 'numba'} & set(sys.modules)))); "
        "main()"
    )
    command = [sys.executable, "-c", program, "report", "--json", save_ladder("a", "a", 3.5)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    row, imported = result.stdout.splitlines()
    assert (json.loads(row)["player"], imported) == ("a", "[]")


@pytest.mark.slow
@pytest.mark.parametrize("writer", ["0.1.0", "0.2.0", "verifiers_0.5.2"])
def test_runs_of_other_writers_are_reported_whole(writer):
    directory = FIXTURES / f"saved_by_{writer}"
    count = sum(len(path.read_text().splitlines()) for path in directory.rglob("traces.jsonl"))
    page = ParsedPage(write_report("html", directory))
    assert sum(one["class"] == "episode" for one in page.find_all("details")) == count
    assert len(read_csv_rows(directory)) == count
