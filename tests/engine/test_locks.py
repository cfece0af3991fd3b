"""A child that is forked while another thread holds a lock must be able to acquire that lock."""

import multiprocessing
import os
import re
import threading
from pathlib import Path

import pytest
from numba.core.compiler_lock import global_compiler_lock

import engine
from engine.python_parser import _PARSER_LOCK
from engine.rasp.puzzles.long.family import Family
from engine.search.episode import reward_decomposition
from engine.search.solvers import policy, value_function

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="the platform has no fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

LOCK_GETTERS = {
    "policy": lambda: policy._SOLVER_LOCK,
    "value function": lambda: value_function._SOLVER_LOCK,
    "decomposition cache": lambda: reward_decomposition._CACHE._lock,
    "parser": lambda: _PARSER_LOCK,
    "numba compiler": lambda: global_compiler_lock,
    "cached_property": lambda: getattr(Family._description_pattern, "lock", _PARSER_LOCK),
}


@pytest.mark.parametrize("get_lock", LOCK_GETTERS.values(), ids=LOCK_GETTERS)
def test_a_forked_child_acquires_a_lock_that_another_thread_held(get_lock):
    acquired, forked = threading.Event(), threading.Event()

    def hold_lock():
        with get_lock():
            acquired.set()
            forked.wait(timeout=0.5)

    def acquire_lock():
        with get_lock():
            pass

    thread = threading.Thread(target=hold_lock)
    thread.start()
    acquired.wait()
    child = multiprocessing.get_context("fork").Process(target=acquire_lock)
    child.start()
    forked.set()
    child.join(timeout=20)
    exit_code = child.exitcode
    child.kill()
    thread.join()
    assert exit_code == 0


def test_the_games_create_no_lock_outside_the_locks_module():
    root = Path(engine.__file__).parent
    paths = [
        path for game in ("csp", "dp", "rasp", "search") for path in (root / game).rglob("*.py")
    ]
    assert [path for path in paths if re.search(r"\bR?Lock\(", path.read_text())] == []
