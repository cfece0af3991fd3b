"""Collect only the tests of the library version that is installed. CI has one of each."""

import logging
import os
import signal
import sys
from importlib.metadata import entry_points
from importlib.util import find_spec

import pytest

from tests.envs.mock_provider import KEY, KEY_VARIABLE, VERIFIERS_VERSION

collect_ignore = []
if VERIFIERS_VERSION < (0, 4):
    collect_ignore += ["test_commands.py", "test_harness.py", "test_taskset.py"]
if not (0, 1) <= VERIFIERS_VERSION < (0, 4):
    collect_ignore.append("test_legacy.py")
if VERIFIERS_VERSION != (0, 4):
    collect_ignore.append("test_env_server.py")
if find_spec("inspect_ai") is None:
    collect_ignore.append("test_inspect.py")


@pytest.fixture(autouse=True)
def api_key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)


@pytest.fixture
def run_command(monkeypatch, tmp_path):
    """A function that runs a console script in this process, to import its library only once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    for logger in map(logging.getLogger, ("", "verifiers", "verifiers.v1")):
        monkeypatch.setattr(logger, "handlers", list(logger.handlers))

    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        try:
            entry_points(group="console_scripts")[name].load()()
        except SystemExit as error:
            return error.code or 0
        return 0

    return run_script
