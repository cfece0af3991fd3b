"""The registry of games and solvers. A game's package is imported on first use."""

import reprlib
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

from engine.errors import InputError
from engine.game import AnyGame, Game, Problem
from engine.solver import Solver


class GameRegistration(NamedTuple):
    """The import paths of a built-in game, and how its solver's inputs are recognized."""

    game_path: str
    solver_path: str | None = None
    problem_key: str | None = None
    """The key that identifies a JSON problem as this solver's."""
    text_suffix: str | None = None
    """The file suffix of the solver's text format."""
    text_detector_path: str | None = None
    """A predicate that recognizes that format by content, under any suffix."""


GAMES = {
    "logic-puzzle-solver": GameRegistration(
        "engine.csp.game:LogicGame", "engine.csp.solver_api:SOLVER", "categories", ".txt"
    ),
    "dynamic-programming": GameRegistration(
        "engine.dp.game:DPGame",
        "engine.dp.solver_api:SOLVER",
        "type",
        ".kp",
        "engine.dp.knapsack.formats:is_knapsack_text",
    ),
    "transformerpuzzles": GameRegistration("engine.rasp.game:RaspGame"),
    "vf-thick-fog": GameRegistration("engine.search.game:FogGame"),
}
TEXT_SUFFIXES = {game.text_suffix: game.solver_path for game in GAMES.values() if game.text_suffix}
"""Maps each text suffix to the import path of the solver that parses it."""
ENTRY_POINTS = "puzzle_engine.games"


@cache
def _discover_plugin_games() -> dict[str, str]:
    """Return the import path of each game that another package registers, by id."""
    from importlib.metadata import entry_points

    plugins = [(_normalize_id(each.name), each.value) for each in entry_points(group=ENTRY_POINTS)]
    return {env: path for env, path in sorted(plugins) if env not in GAMES}


def _normalize_id(env: str) -> str:
    return env.replace("_", "-")


def get_game_ids() -> tuple[str, ...]:
    """Return the ids of the built-in games, followed by those of plugin games."""
    return (*GAMES, *_discover_plugin_games())


def get_game_class(env: str) -> type[AnyGame]:
    """Return the class of the game with the id `env`, written with hyphens or underscores.

    Raises:
        InputError: `env` is unknown, or its entry point is not a `Game` with that id.
    """
    name = _normalize_id(env)
    if name in GAMES:
        builtin_class: type[AnyGame] = resolve_name(GAMES[name].game_path)
        return builtin_class
    if name not in _discover_plugin_games():
        raise InputError(f"unknown environment {env!r}; choose from {', '.join(get_game_ids())}")
    path = _discover_plugin_games()[name]
    try:
        plugin_class = resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise InputError(f"the game {name} is installed as {path}, but {error}") from None
    if not (isinstance(plugin_class, type) and issubclass(plugin_class, Game)):
        raise InputError(f"the game {name} is installed as {path}, which is not an engine.Game")
    if getattr(plugin_class, "id", None) != name:
        raise InputError(f"{path} is installed as the game {name}, so its id must be {name!r}")
    return plugin_class


@cache
def _load_solver(path: str) -> Solver:
    solver: Solver = resolve_name(path)
    return solver


def get_solver(problem: Problem) -> Solver:
    """Return the solver whose `problem_key` is in `problem`.

    Raises:
        InputError: `problem` is not a dict with any solver's key.
    """
    for game in GAMES.values():
        if game.solver_path and isinstance(problem, dict) and game.problem_key in problem:
            return _load_solver(game.solver_path)
    keys = (f'"{game.problem_key}" ({env})' for env, game in GAMES.items() if game.solver_path)
    raise InputError(
        f"a problem to solve is an object with the key {' or '.join(keys)}, "
        f"got {reprlib.repr(problem)}"
    )


def find_text_solver(text: str, suffix: str) -> Solver | None:
    """Return the solver that recognizes `text` by content or else by file `suffix`, if any."""
    for game in GAMES.values():
        detector_path = game.text_detector_path
        if game.solver_path and detector_path and resolve_name(detector_path)(text):
            return _load_solver(game.solver_path)
    solver_path = TEXT_SUFFIXES.get(suffix)
    return _load_solver(solver_path) if solver_path else None


def solve(problem: Problem) -> dict[str, Any]:
    """Solve a logic or dynamic-programming problem.

    Args:
        problem: A problem in the public JSON format.

    Returns:
        The fields that `puzzles solve --json` prints.

    Raises:
        InputError: `problem` is invalid or exceeds a solver limit.
    """
    return get_solver(problem).solve(problem)
