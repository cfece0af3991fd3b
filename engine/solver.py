"""The interface between `puzzles solve` and a game whose problems have an exact solution."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from engine.game import Problem
from engine.views import View

Result = dict[str, Any]
"""The fields that `puzzles solve --json` prints for one problem."""


@dataclass(frozen=True)
class Solver:
    """The functions that solve, display and check the problems of one game."""

    solve: Callable[[Problem], Result]
    """Solves a problem, or raises `InputError`. The result starts with the problem's `id`."""
    show: Callable[[Problem, Result], list[View]]
    """Returns the views that display a result."""
    explain: Callable[[Problem], list[View]]
    """Returns the views that display a worked solution."""
    check_result: Callable[[Problem, Result, object], str | None]
    """Compares an external solver's output with the reference result; returns any error message."""
    parse_text: Callable[[str], Problem | list[Problem]]
    """Parses the game's text formats, some of which hold several problems."""
    external_solvers: Mapping[str, Callable[[Problem], object]] = field(default_factory=dict)
    """Independent solvers, by the name that `--solver` accepts."""
    get_explanation_fields: Callable[[Problem], Result] = lambda problem: {}
    """Returns the fields that `--explain --json` adds, such as a logic problem's `proof`."""
