"""Running `puzzles` from a test: in this process for speed, or in its own for signals."""

import io
import json
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

from puzzle_cli.main import main

COMMAND = [sys.executable, "-c", "from puzzle_cli.main import main; main()"]


@dataclass
class CommandResult:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


def run_cli(command_line, *arguments, stdin="", columns=None):
    """Run `command_line`, split at spaces. With `columns`, stdout is a terminal of that width."""
    argv = ["puzzles", *command_line.split(), *map(str, arguments)]
    stdout, stderr, exit_code = FakeTerminal() if columns else io.StringIO(), io.StringIO(), 0
    with (
        patch.multiple(sys, argv=argv, stdin=io.StringIO(stdin), path=[*sys.path]),
        patch.dict(os.environ, COLUMNS=str(columns or 80), LINES="24", TERM="dumb"),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        try:
            main()
        except SystemExit as system_exit:
            exit_code = system_exit.code or 0
    return CommandResult(exit_code, stdout.getvalue(), stderr.getvalue())


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)
