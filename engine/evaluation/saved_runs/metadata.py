"""A run's metadata: its model or player, its game, and how its tasks were selected."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

import engine
from engine.errors import InputError
from engine.game import AnyGame
from engine.loader import load
from engine.registry import get_game_class

RUN_FORMAT = 1

PolicyKind = Literal["model", "built-in player", "own player"]


class Design(StrEnum):
    FIXED = "fixed"
    """One set of tasks, with no horizon."""
    SWEEP = "sweep"
    """A fixed set of tasks over several levels."""
    ADAPTIVE = "adaptive"
    """Levels that were chosen from the results, so that mean rewards are not comparable."""


class RunMetadata(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = RUN_FORMAT
    version: str = engine.__version__
    """The version of the package that scored the run."""
    env: str
    player: str
    """The name that was given to `-m` or `--player`."""
    kind: PolicyKind = "model"
    settings: dict[str, Any] = {}
    """The game's settings. Empty if the tasks came from a task file."""
    sampling: dict[str, Any] = {}
    max_episode_tokens: int | None = None
    design: Design = Design.FIXED
    level_count: int | None = Field(None, ge=1, le=1000)
    """The number of levels under `settings`. None means all of the game's levels."""
    suite: str | None = None
    rollouts: int = Field(1, ge=1)
    planned: int | None = Field(None, ge=0)
    """The number of episodes that were planned, over all variants, if it is known."""
    adaptive_variants: list[str | None] = []
    """The variants that were each planned an equal part of an adaptive run."""

    def load_game(self) -> AnyGame:
        """Load the game, under its default settings if this version refuses the run's.

        Episodes carry their tasks and rules, so neither those nor a problems file are needed.
        """
        try:
            return load(self.env, **self.settings | {"problems_file": None})
        except InputError:
            return load(self.env)

    def get_level_count(self) -> int:
        return self.level_count or get_game_class(self.env).settings_type.levels
