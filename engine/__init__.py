"""Puzzle games with an exact solver behind every reward.

`load` returns a game, `solve` solves one logic or dynamic-programming problem, and `run_evaluation`
evaluates a model. Each name is imported on first use, so that commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.errors import InputError, RunError
    from engine.evaluation.api import run_evaluation
    from engine.game import Game, Player, Problem, Score, StepLabel, Task
    from engine.game_checker import check_game
    from engine.loader import load
    from engine.messages import Message
    from engine.registry import solve
    from engine.settings import Settings
    from engine.training.curriculum import Curriculum
    from engine.training.env import Env
    from engine.training.rollouts import Rollout, collect_rollouts

    IDS: tuple[str, ...]

__version__ = "0.3.0"

__all__ = [
    "IDS",
    "Curriculum",
    "Env",
    "Game",
    "InputError",
    "Message",
    "Player",
    "Problem",
    "Rollout",
    "RunError",
    "Score",
    "Settings",
    "StepLabel",
    "Task",
    "check_game",
    "collect_rollouts",
    "load",
    "run_evaluation",
    "solve",
]

_EXPORTS_BY_MODULE = {
    "game_checker": ["check_game"],
    "training.curriculum": ["Curriculum"],
    "training.env": ["Env"],
    "training.rollouts": ["Rollout", "collect_rollouts"],
    "errors": ["InputError", "RunError"],
    "evaluation.api": ["run_evaluation"],
    "game": ["Game", "Player", "Problem", "Score", "StepLabel", "Task"],
    "loader": ["load"],
    "messages": ["Message"],
    "registry": ["solve"],
    "settings": ["Settings"],
}


def __getattr__(name: str) -> Any:
    if name == "IDS":
        return import_module("engine.registry").get_game_ids()
    for module, names in _EXPORTS_BY_MODULE.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"engine.{module}"), name))
    raise AttributeError(f"module 'engine' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
