"""The settings of the logic game."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from engine.csp.model.tiers import Tier
from engine.errors import InputError
from engine.settings import Settings
from engine.validation import validate_model

ClueType = Literal[
    "direct",
    "negative",
    "relationship",
    "either",
    "combination",
    "at",
    "not_at",
    "directly_left",
    "left_of",
    "next_to",
    "gap",
    "order",
    "difference",
    "neither",
    "all_different",
    "between",
    "at_end",
    "or",
    "if",
]
MAX_TURNS = 100
MAX_SIDE = 10
MAX_DISTRACTORS = 50
FIRST_ANSWER_ONLY_LEVEL = 15
"""From this level, a proof is too long to write or to grade."""

Turns = Annotated[int, Field(ge=1, le=MAX_TURNS)]
Questions = Annotated[int, Field(ge=0, le=MAX_TURNS)]
Feedback = Literal["claims", "checked"]
Scoring = Literal["weighted", "strict"]


class EpisodeRules(BaseModel, frozen=True, extra="forbid"):
    """The rules of the conversation, which are stored in every task."""

    max_turns: Turns = 10
    min_turns: Turns = 3
    max_questions: Questions = 2
    feedback: Feedback = "claims"
    scoring: Scoring = Field("weighted", exclude_if=lambda scoring: scoring == "weighted")
    answer_only: bool = Field(False, exclude_if=lambda answer_only: not answer_only)
    """Whether the puzzle has no written proof, so that steps are neither graded nor shown."""

    @model_validator(mode="after")
    def _check_turn_limits(self) -> Self:
        if self.min_turns > self.max_turns:
            raise InputError(
                f"min_turns ({self.min_turns}) cannot be above max_turns ({self.max_turns})"
            )
        return self

    @model_validator(mode="after")
    def _check_answer_only(self) -> Self:
        for name, value in (("scoring", "weighted"), ("feedback", "checked")):
            if self.answer_only and getattr(self, name) == value:
                raise InputError(
                    f"{name}={value} needs a level from 0 to {FIRST_ANSWER_ONLY_LEVEL - 1}: "
                    "above that, a proof is too long to grade"
                )
        return self


class RuleSettings(Settings):
    max_turns: Turns | None = None
    """The episode ends after this many replies. Unset: 10, or 1 from level 15."""
    min_turns: Turns | None = None
    """An answer before this turn is not graded. Unset: 3, or 1 at a level or if strict."""
    max_questions: Questions | None = None
    """The maximum number of answered questions. Unset: 2, or 0 at a level or if strict."""
    feedback: Feedback = "claims"
    """`claims` shows the model the grid that it has claimed. `checked` adds step verdicts."""
    scoring: Scoring | None = None
    """`weighted` also rewards cited steps. `strict`, a level's default, rewards only a solution."""

    def get_rules(self) -> EpisodeRules:
        """Return the episode rules, with defaults for the settings that are unset."""
        values = self.model_dump(include=set(EpisodeRules.model_fields), exclude_none=True)
        if self.level is not None or self.scoring == "strict":
            values = {"scoring": "strict", "min_turns": 1, "max_questions": 0} | values
        if self.level is not None and self.level >= FIRST_ANSWER_ONLY_LEVEL:
            required_turns = max(values["min_turns"], values["max_questions"] + 1)
            values = {"answer_only": True, "max_turns": min(required_turns, MAX_TURNS)} | values
        return validate_model(EpisodeRules, values, noun="setting")

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        self.get_rules()
        return self


class LogicSettings(RuleSettings):
    levels = 25
    set_by_level = ("difficulty_distribution", "clue_types", "size", "red_herrings")

    num_puzzles: int | None = Field(None, ge=1)
    """The number of puzzles. Unset: 100 on the eval split and 10,000 on train."""
    difficulty_distribution: dict[Tier, Annotated[float, Field(ge=0)]] | None = None
    """Each tier's weight. Unset: 30% easy, 40% medium and 30% hard, or any tier with `size`."""
    clue_types: list[ClueType] | None = Field(None, min_length=1)
    """Unset: the five that need no houses, and in the expert tier the positional ones too."""
    size: list[int] | None = None
    """[people, attributes], from [2, 1] to [10, 10]. Unset, each tier has its own sizes."""
    red_herrings: int | None = Field(None, ge=0, le=MAX_DISTRACTORS)
    """The number of distractors: true statements that the proof does not need. Unset: 0."""

    @model_validator(mode="after")
    def _check_generation_settings(self) -> Self:
        if self.size is not None and not (
            len(self.size) == 2 and 2 <= self.size[0] <= MAX_SIDE and 1 <= self.size[1] <= MAX_SIDE
        ):
            raise InputError(
                f"size must be [people, attributes], from [2, 1] to [{MAX_SIDE}, {MAX_SIDE}], "
                f"got {self.size}"
            )
        generation_settings = [name for name in self.set_by_level if getattr(self, name)]
        if self.problems_file is not None and generation_settings:
            raise InputError(
                f"{' and '.join(generation_settings)} cannot be set with problems_file; "
                "they apply only to generated puzzles"
            )
        weights = self.difficulty_distribution
        if weights is not None and not any(weights.values()):
            raise InputError(f"difficulty_distribution must have a weight above 0, got {weights}")
        return self
