"""Measurements in a new process, of this installation or of an earlier release."""

import os
import resource
import subprocess
import sys
from pathlib import Path

PREVIOUS_VARIABLE = "PREVIOUS_PYTHON_PATH"
"""Names an interpreter that has an earlier release of this package installed."""
PREVIOUS_RELEASE = "the previous release"
WORKLOADS_PATH = Path(__file__).with_name("workloads.py")


def build_puzzles_command(python: str = sys.executable) -> list[str]:
    return [python, "-P", "-c", "from puzzle_cli.main import main; main()"]


def measure_command(command: list[str], cwd: Path | None = None, **variables: str) -> float:
    """Return the CPU seconds of `command` and its children, with the environment `variables`."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _run_command(command, "", cwd, variables)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_workload(python: str, name: str, count: int, stdin: str = "") -> float:
    """Return the CPU seconds per item that `measure_<name>` in workloads.py reports."""
    command = [python, "-P", str(WORKLOADS_PATH), name, str(count)]
    return float(_run_command(command, stdin, None, {}))


def _run_command(
    command: list[str], stdin: str, cwd: Path | None, variables: dict[str, str]
) -> str:
    environment = os.environ | variables
    if command[0] == os.environ.get(PREVIOUS_VARIABLE):
        environment.pop("PYTHONPATH", None)  # it may name this checkout
    process = subprocess.run(
        command, input=stdin, capture_output=True, text=True, cwd=cwd, env=environment
    )
    if process.returncode:
        raise RuntimeError(f"{command} exited with status {process.returncode}: {process.stderr}")
    return process.stdout
