"""A task: the puzzle's name, the seed of its hidden tests and the episode's limits."""

import re

from pydantic import BaseModel, ConfigDict, Field, StrictInt, field_validator

from engine.game import Problem, Task
from engine.rasp.puzzles.eval_puzzles import EVAL_PUZZLE_NAMES
from engine.rasp.puzzles.puzzle import SEPARATOR, Size
from engine.rasp.puzzles.registry import get_puzzle
from engine.rasp.sandbox.limits import MAX_HEADS
from engine.rasp.settings import Minutes, Turns


class Budget(BaseModel):
    """The maximum numbers of layers and heads in a program."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    layers: StrictInt = Field(ge=1, le=MAX_HEADS)
    heads: StrictInt = Field(ge=1, le=MAX_HEADS)

    @property
    def size(self) -> Size:
        return Size(self.layers, self.heads)


class RaspTask(Task):
    puzzle: str
    test_seed: int
    max_turns: Turns
    timeout_minutes: Minutes
    budget: Budget | None = Field(default=None, exclude_if=lambda budget: budget is None)

    @field_validator("puzzle")
    @classmethod
    def _validate_puzzle(cls, name: str) -> str:
        return get_puzzle(name).name

    @property
    def problem(self) -> Problem:
        return self.model_dump(include={"puzzle", "budget"})

    @property
    def facets(self) -> dict[str, str]:
        if self.puzzle in EVAL_PUZZLE_NAMES:
            return super().facets | {"puzzle": self.puzzle}
        _, *steps = self.puzzle.split(SEPARATOR)
        last_stage = re.split("[:#]", steps[-1])[0]
        return super().facets | {"stages": str(len(steps)), "last stage": last_stage}
