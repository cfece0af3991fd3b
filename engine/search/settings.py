"""The settings of `vf-thick-fog`."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from engine.search.levels import DEFAULT_RULES, LEVELS
from engine.search.rules import (
    Actions,
    CorrectReward,
    NoiseRadius,
    PingBudget,
    RewardScale,
    Rules,
    TargetRange,
)
from engine.settings import Settings
from engine.validation import validate_model

RewardKind = Literal["realized", "expected", "regret"]


class FogSettings(Settings):
    levels: ClassVar[int] = len(LEVELS)
    set_by_level: ClassVar[tuple[str, ...]] = ("d", *Rules.model_fields)

    num_examples: int | None = Field(None, ge=1)
    """The number of tasks in a full run. Unset: 1,000, or 10,000 on the train split."""
    target_range: TargetRange | None = None
    """Each target coordinate is uniform on [-target_range, target_range]. Unset: 50."""
    d: NoiseRadius | None = None
    """A fixed noise radius, stated in the prompt. It overrides d_min and d_max."""
    d_min: NoiseRadius | None = None
    """The minimum noise radius of an episode. Unset: 4."""
    d_max: NoiseRadius | None = None
    """The maximum noise radius of an episode. Unset: 9."""
    max_pings: PingBudget | None = None
    """The sample budget. Exceeding it ends the episode with no guess. Unset: 100."""
    correct_reward: CorrectReward | None = None
    """The reward for a correct guess. Each sample costs 1. Unset: 600."""
    actions: Actions = "tools"
    """`tools` provides a ping tool. `text` uses `<ping>x y k</ping>` tags and needs no tools."""
    reward: RewardKind = "realized"
    """`realized` rewards a correct guess, `expected` the guess's posterior probability, and
    `regret` is the optimal baseline minus the regret of each move. Every policy has the same mean
    under all three.
    """
    reward_scale: RewardScale = 1
    """A factor on the reward, to match the scale of other games. Metrics are not scaled."""

    @model_validator(mode="after")
    def _validate_rules(self) -> Self:
        self.get_rules()
        return self

    def get_rules(self) -> Rules:
        if self.level is not None:
            return LEVELS[self.level]
        values = {name: getattr(self, name) for name in Rules.model_fields}
        if self.d is not None:
            values |= {"d_min": self.d, "d_max": self.d}
        overrides = {name: value for name, value in values.items() if value is not None}
        return validate_model(Rules, DEFAULT_RULES.model_dump() | overrides)
