"""The rules of an episode, which the prompt states, their limits, and the action types."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from engine.errors import InputError

MAX_TARGET_RANGE = 20_000
MAX_NOISE = 100
MAX_PINGS = 10_000
MAX_CORRECT_REWARD = 1_000_000
MAX_GRADING_WORK = 200_000_000
"""The limit on grading work.

Pings can leave a band of candidates across the board, and each sample updates all of it.
"""

TOOL_NAMES = ("ping",)
MAX_INVALID_TURNS = 10
"""The episode ends after this many turns with an invalid call."""
MAX_INVALID_CALLS = 1_000
"""The episode also ends after this many invalid calls, which bounds the work of one turn."""

Actions = Literal["tools", "text"]
"""How pings are requested: by tool calls, or by `<ping>` tags in the reply."""
TargetRange = Annotated[int, Field(ge=0, le=MAX_TARGET_RANGE)]
NoiseRadius = Annotated[int, Field(ge=0, le=MAX_NOISE)]
PingBudget = Annotated[int, Field(ge=0, le=MAX_PINGS)]
CorrectReward = Annotated[float, Field(gt=0, le=MAX_CORRECT_REWARD)]
RewardScale = Annotated[float, Field(gt=0, le=1_000_000)]


class Cell(NamedTuple):
    x: int
    y: int


class Sample(NamedTuple):
    """One reading and the coordinates of its probe."""

    x: int
    y: int
    reading: int


class Ping(NamedTuple):
    """A request for `k` samples at (x, y)."""

    x: int
    y: int
    k: int = 1


class Guess(NamedTuple):
    """The answer, which ends the episode."""

    x: int
    y: int


Action = Guess | Ping | list[Ping]
"""The action of one turn. The pings in a list are sent together."""


class Rules(BaseModel):
    """The rules of an episode.

    The target is uniform on the board, and d on the integers from `d_min` to `d_max`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    target_range: TargetRange
    d_min: NoiseRadius
    d_max: NoiseRadius
    max_pings: PingBudget
    correct_reward: CorrectReward

    @model_validator(mode="after")
    def _validate_limits(self) -> Self:
        if self.d_min > self.d_max:
            raise InputError(f"d_min ({self.d_min}) must not be above d_max ({self.d_max})")
        if (work := self.grading_work) > MAX_GRADING_WORK:
            raise InputError(
                f"(2 * target_range + 1) * (2 * d_max + 1) * max_pings is {work:,}, "
                f"above the limit of {MAX_GRADING_WORK:,}: lower one of the three"
            )
        return self

    @property
    def side(self) -> int:
        return 2 * self.target_range + 1

    @property
    def grading_work(self) -> int:
        return self.side * (2 * self.d_max + 1) * self.max_pings

    @property
    def radii(self) -> range:
        """The possible values of the noise radius d."""
        return range(self.d_min, self.d_max + 1)

    def is_on_board(self, x: int, y: int) -> bool:
        return abs(x) <= self.target_range and abs(y) <= self.target_range
