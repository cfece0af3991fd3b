"""The JSON format of a saved `Curriculum`. Field names are stored data."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from engine.metrics.horizon import Evidence

DEFAULT_MEMORY = 200
DEFAULT_MAX_REPEATS = 31


class _StateModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class MixedRates(_StateModel):
    """Moving averages of the fraction of groups that have both successes and failures."""

    fresh: float = Field(0.8, ge=0, le=1)
    repeated: float = Field(0.9, ge=0, le=1)


class SamplerState(_StateModel):
    """The position of one variant's `TaskSampler` in its task sequences."""

    fresh_counts: dict[NonNegativeInt, NonNegativeInt] = {}
    repeat_queue: list[str] = []
    """The JSON of each task that waits to be repeated."""
    repeat_counts: dict[str, PositiveInt] = {}
    mixed_rates: MixedRates = MixedRates()


class CurriculumState(_StateModel):
    format: Literal[1, 2] = 1
    """The format version.

    Format 1 ends at `evidence`, which it keys by game id. Format 2 keys it as `horizons` does.
    """
    games: dict[str, dict[str, Any]] = Field(min_length=1)
    weights: dict[str, Any] = {}
    memory: float = Field(gt=1)
    drawn: NonNegativeInt = 0
    evidence: dict[str, Evidence] = {}
    seed: NonNegativeInt = 0
    level_range: tuple[int, int] | None = None
    max_repeats: NonNegativeInt = DEFAULT_MAX_REPEATS
    samplers: dict[str, SamplerState] = {}


def merge_upper_levels(evidence: Evidence, level_count: int) -> Evidence:
    """Return `evidence` for the first `level_count` levels, which some settings now stop at.

    A success above them counts as one at the highest. A failure there implies nothing about it.
    """
    episodes, successes = evidence.episodes[:level_count], evidence.successes[:level_count]
    if episodes and (upper_successes := sum(evidence.successes[level_count:])) > 0:
        episodes[-1] += upper_successes
        successes[-1] += upper_successes
    return Evidence(episodes=episodes, successes=successes, floors=evidence.floors[:level_count])
