"""The manual's example game, installed as a package of its own, under every command."""

import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import engine
from engine import registry
from tests.support.cli import read_jsonl, run_cli

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "inversions"


def install_package(site, entry_points):
    """Write the package and its `entry_points` to the directory `site`, as an installer would."""
    shutil.copy(EXAMPLE / "inversions.py", site)
    record = site / "inversions-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: inversions\nVersion: 1.0\n")
    lines = [
        line
        for group, names in entry_points.items()
        for line in (f"[{group}]", *map(" = ".join, names.items()))
    ]
    (record / "entry_points.txt").write_text("\n".join(lines))


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """A directory of installed packages, for this process and for its workers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    registry._discover_plugin_games.cache_clear()
    yield tmp_path
    registry._discover_plugin_games.cache_clear()
    sys.modules.pop("inversions", None)


def test_the_manual_shows_the_whole_package_in_under_sixty_lines():
    page = (ROOT / "docs" / "adding-a-game.md").read_text()
    assert all((EXAMPLE / name).read_text() in page for name in ("inversions.py", "pyproject.toml"))
    assert len((EXAMPLE / "inversions.py").read_text().splitlines()) < 60


def test_every_command_accepts_the_plugin_game(site):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    install_package(site, project["entry-points"])

    def run_command(command_line):
        outcome = run_cli(command_line)
        assert outcome.exit_code == 0, outcome.stderr
        return outcome.rows

    assert engine.IDS[-1] == "inversions"
    engine.check_game(engine.load("inversions"))
    [evaluated] = run_command("eval inversions -n 3 -o runs --json")
    assert (evaluated["reward"], evaluated["ceiling"], evaluated["errors"]) == (1, 1, 0)
    baselines = run_command("baseline inversions -n 3 --json")
    assert [row["player"] for row in baselines] == ["optimal", "random"]
    run_command("generate inversions -n 6 --levels 2-4 --transcripts -j 2 -o tasks.jsonl")
    assert len({row["id"] for row in read_jsonl(site / "tasks.jsonl")}) == 6
    assert [row["reward"] for row in run_command("grade tasks.jsonl --json")] == [1] * 6
    run_command("report runs -o report.html")
    assert "How many pairs are out of order?" in (site / "report.html").read_text()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("inversions:Inversions", "its id must be 'other'"),
        ("inversions:play_optimal_move", "not an engine.Game"),
        ("absent:Game", "No module named 'absent'"),
    ],
)
def test_a_broken_entry_point_is_named(site, target, cause):
    install_package(site, {"puzzle_engine.games": {"other": target}})
    outcome = run_cli("baseline other")
    assert (outcome.exit_code, cause in outcome.stderr) == (2, True)
