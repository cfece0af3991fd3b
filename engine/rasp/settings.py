"""The settings of `transformerpuzzles`."""

from typing import Annotated, ClassVar

from pydantic import Field

from engine.rasp.levels import LEVELS
from engine.rasp.puzzles.chains import MAX_STAGES
from engine.settings import Settings

DEFAULT_TURNS = 8
MAX_TURNS = 100

Turns = Annotated[int, Field(ge=1, le=MAX_TURNS)]
Minutes = Annotated[float, Field(gt=0, allow_inf_nan=False)]
StageCount = Annotated[int, Field(ge=1, le=MAX_STAGES)]


class RaspSettings(Settings):
    levels: ClassVar[int] = len(LEVELS)
    set_by_level: ClassVar[tuple[str, ...]] = ("stages",)

    max_turns: Turns | None = None
    """The maximum number of attempts at one puzzle. Unset: 8, or the level's limit."""
    timeout_minutes: Minutes = 80
    """The wall-clock timeout for grading one program. Exceeding it raises an error."""
    stages: Annotated[list[StageCount], Field(min_length=1)] | None = None
    """The allowed numbers of stages in a train task, from 1, 2 and 3. Unset: all three."""

    def get_max_turns(self) -> int:
        default = DEFAULT_TURNS if self.level is None else LEVELS[self.level].attempts
        return self.max_turns or default

    def get_stage_counts(self) -> list[int]:
        return self.stages or list(range(1, MAX_STAGES + 1))
