"""The settings of the dynamic-programming game."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, field_validator

from engine.dp.registry import PROBLEM_SPECS
from engine.dp.shared.depth import LEVEL_COUNT
from engine.errors import InputError
from engine.settings import Settings

if TYPE_CHECKING:
    ProblemType = str
else:
    ProblemType = Literal[tuple(PROBLEM_SPECS)]
Scoring = Literal["tiered", "strict"]

MIN_DIFFICULTY, MAX_DIFFICULTY = 2, 200
DEFAULT_DIFFICULTY_RANGE = 5, 15


class DPSettings(Settings):
    levels: ClassVar[int] = LEVEL_COUNT
    set_by_level: ClassVar[tuple[str, ...]] = ("difficulty_range",)

    max_examples: Annotated[int, Field(ge=1)] | None = None
    """The number of tasks in a run. The default is 100, or 10,000 on the train split."""
    use_think: bool = True
    """Whether the prompt asks for thinking before the answer. It never changes a score."""
    difficulty_range: list[int] | None = None
    """The lowest and the highest difficulty, from 2 to 200; [5, 15] when unset."""
    problem_types: list[ProblemType] = Field(default=["knapsack"], min_length=1)
    """One problem type, or a list of types that are assigned to tasks round-robin."""
    scoring: Scoring | None = None
    """`tiered` rewards -0.5 to 1 by quality; `strict` rewards 1 for an optimum and otherwise 0.
    The default is `strict` at a level and otherwise `tiered`."""

    @property
    def effective_scoring(self) -> Scoring:
        return self.scoring or ("tiered" if self.level is None else "strict")

    @field_validator("problem_types", mode="before")
    @classmethod
    def _wrap_single_type(cls, types: object) -> object:
        return [types] if isinstance(types, str) else types

    @field_validator("difficulty_range")
    @classmethod
    def _check_difficulty_range(cls, bounds: list[int] | None) -> list[int] | None:
        if bounds is None:
            return None
        if len(bounds) != 2 or not MIN_DIFFICULTY <= bounds[0] <= bounds[1] <= MAX_DIFFICULTY:
            raise InputError(
                f"must be [low, high] with {MIN_DIFFICULTY} <= low <= high <= {MAX_DIFFICULTY}, "
                f"got {bounds}"
            )
        return bounds
