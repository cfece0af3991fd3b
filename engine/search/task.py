"""A task: the hidden target, noise radius and noise seed, and the rules of the episode."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

from engine.errors import InputError
from engine.game import Problem, Task
from engine.search.rules import Actions, RewardScale, Rules
from engine.search.settings import RewardKind
from engine.seeding import derive_seed

NoiseSeed = Annotated[StrictInt, Field(ge=0, lt=2**64)]


class FogProblem(BaseModel):
    """The public JSON format of a problem."""

    model_config = ConfigDict(extra="forbid")

    target: tuple[StrictInt, StrictInt]
    d: StrictInt
    noise_seed: NoiseSeed | None = None


class FogTask(Task):
    target: tuple[StrictInt, StrictInt]
    d: StrictInt
    noise_seed: NoiseSeed
    rules: Rules
    reward: RewardKind
    reward_scale: RewardScale
    actions: Actions = Field(default="tools", exclude_if=lambda actions: actions == "tools")

    @model_validator(mode="after")
    def _validate_against_rules(self) -> Self:
        rules = self.rules
        if not rules.is_on_board(*self.target):
            raise InputError(
                f"target {list(self.target)} is outside the board: "
                f"target_range is {rules.target_range}"
            )
        if self.d not in rules.radii:
            raise InputError(
                f"d is {self.d}, but the settings allow d from {rules.d_min} to {rules.d_max}"
            )
        return self

    @property
    def problem(self) -> Problem:
        return {"target": list(self.target), "d": self.d, "noise_seed": self.noise_seed}

    @property
    def facets(self) -> dict[str, str]:
        return super().facets | {"d": str(self.d)}

    def compute_reading(self, x: int, y: int, sample_index: int) -> int:
        """Return the reading of sample `sample_index`, from 0, at the probe (x, y)."""
        noise = derive_seed("noise", self.noise_seed, sample_index) % (2 * self.d + 1) - self.d
        return abs(x - self.target[0]) + abs(y - self.target[1]) + noise
