"""Adapters between the games and verifiers, each imported on first use.

`taskset` and `harness` serve verifiers 0.4 and later, and `legacy` serves earlier versions. In
both, a provider's failure is an error, and a context overflow after the first turn is scored.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import engine
from engine.game import AnyGame

__all__ = ["PuzzleEnv", "PuzzleHarness"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"no attribute {name!r}, expected one of {__all__}")
    return resolve_name(f"puzzle_harness.harness:{name}")


def create_exports(game_id: str | None) -> tuple[list[str], Callable[..., Any], Callable[..., Any]]:
    """Return `__all__`, `__getattr__` and `load_environment` for the module of `game_id`.

    If `game_id` is None, the user supplies the arguments `game` and `settings` instead.
    """

    def get_attribute(name: str) -> Any:
        if name == "GameTaskset":
            return resolve_name("puzzle_harness.taskset:create_taskset_class")(game_id)
        return __getattr__(name)

    def load_environment(ladder: bool = False, **arguments: Any) -> Any:
        game = engine.load(game_id, **arguments) if game_id else load_any_game(**arguments)
        return resolve_name("puzzle_harness.legacy:LegacyEnv")(game, ladder)

    return ["GameTaskset", *__all__], get_attribute, load_environment


def load_any_game(game: str = "", settings: dict[str, Any] | None = None) -> AnyGame:
    """Load the game with the id `game` and `settings`, the arguments of `puzzle-game`."""
    return engine.load(game, **settings or {})
