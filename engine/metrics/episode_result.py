"""The result of one episode. A saved run has one on each line."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, with_config

from engine.game import Score
from engine.messages import Message
from engine.metrics.baselines import LevelBaseline

TOKEN_KINDS = ("prompt_tokens", "completion_tokens", "reasoning_tokens")
"""The token types that are counted. Reasoning tokens are included in the completion tokens."""

Count = Annotated[int, Field(ge=0, lt=2**63)]


@with_config(ConfigDict(allow_inf_nan=False))
@dataclass(frozen=True, kw_only=True)
class EpisodeResult:
    index: Count | None = None
    """The task's index in its run, which its rollouts share. None if it is played only once."""
    rollout: Count = 0
    variant: str | None = None
    level: Count | None = None
    task: str = ""
    """The task as JSON, for `game.task_from_json`."""
    messages: list[Message] = field(default_factory=list)
    """OpenAI chat messages. Each of the assistant's has a `finish_reason`."""
    reward: float | None = None
    """The episode's reward, which is None exactly when there is an `error_code`."""
    solved: bool = False
    outcome: str = "error"
    metrics: dict[str, float] = field(default_factory=dict)
    """The game's metrics, unweighted."""
    error_code: str | None = None
    """Why the episode has no score: a value of `engine.evaluation.errors.ErrorCode`."""
    error_message: str | None = None
    timed_out: bool = False
    """Whether any attempt timed out or had its stream broken, even if a retry succeeded."""
    truncated: bool = False
    """Whether a token limit or the context ended a reply or the episode. It is still scored."""
    tokens: dict[str, Count] = field(default_factory=dict)
    """The sum over all requests of each of the `TOKEN_KINDS` that the provider reported."""
    diagnostics: tuple[str, ...] = ()
    """Signs of a misconfigured server: values of `engine.evaluation.diagnostics.Diagnostic`."""
    baselines: dict[str, float] = field(default_factory=dict)
    """Each baseline player's comparison metric on this task. Empty in an adaptive run."""
    level_baseline: LevelBaseline | None = None
    """The baseline of the task's level. It is set in the runs from which a horizon is fitted."""

    @classmethod
    def from_score(cls, score: Score, **fields: Any) -> Self:
        metrics = {name: float(value) for name, value in score.metrics.items()}
        return cls(
            reward=score.reward,
            solved=bool(score.solved),
            outcome=score.outcome,
            metrics=metrics,
            **fields,
        )

    @property
    def is_scored(self) -> bool:
        return self.reward is not None

    @property
    def key(self) -> tuple[str, int, int]:
        """Identifies the episode within its run, and sorts in task order within a variant."""
        return self.variant or "", self.index or 0, self.rollout
