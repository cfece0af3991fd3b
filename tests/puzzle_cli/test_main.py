import os
import subprocess

import pytest

import engine
from tests.support.cli import COMMAND, run_cli


def test_version_flag_prints_the_version():
    assert run_cli("--version").stdout == f"puzzle-engine {engine.__version__}\n"


@pytest.mark.parametrize(
    "command", ["", "eval", "baseline", "solve", "generate", "grade", "play", "report"]
)
def test_help_has_no_truncated_or_internal_text(command):
    outcome = run_cli(f"{command} -h")
    assert outcome.exit_code == 0
    for fragment in ("]...]", "...}", "told...", "int range"):
        assert fragment not in outcome.stdout


BASELINE = [*COMMAND, "baseline", "transformerpuzzles", "-n", "2"]


@pytest.mark.slow
def test_table_prints_on_an_ascii_terminal():
    completed = subprocess.run(
        BASELINE, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True
    )
    assert (completed.returncode, b"1.000" in completed.stdout) == (0, True)


@pytest.mark.slow
def test_closed_pipe_prints_no_error(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with subprocess.Popen(BASELINE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
