"""One dynamic-programming instance with its prompt and scoring options."""

from typing import Annotated, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from engine.dp.prompts import format_answer
from engine.dp.registry import parse_instance
from engine.dp.settings import MAX_DIFFICULTY, MIN_DIFFICULTY, Scoring
from engine.dp.shared.instance import Instance
from engine.errors import InputError
from engine.game import Problem, Task
from engine.replies import MAX_REPLY_CHARS


class DPTask(Task):
    """A dynamic-programming task.

    It stores no answer, so a task file cannot leak one or contain an incorrect one.
    """

    instance: SerializeAsAny[Instance]
    difficulty: Annotated[int, Field(ge=MIN_DIFFICULTY, le=MAX_DIFFICULTY)] | None
    """The generator's difficulty, or None at a level and for a user's own problem."""
    use_think: bool
    scoring: Scoring

    @field_validator("instance", mode="before")
    @classmethod
    def _parse_instance(cls, instance: object) -> object:
        if not isinstance(instance, dict | Instance):
            raise InputError(f"must be a JSON object, got {type(instance).__name__}")
        return parse_instance(instance) if isinstance(instance, dict) else instance

    # Solving here rejects an instance that exceeds a limit at load time, never during scoring.
    @model_validator(mode="after")
    def _check_answer_length(self) -> Self:
        answer = self.instance.best_answer
        if len(answer.solution) > MAX_REPLY_CHARS or len(format_answer(answer)) > MAX_REPLY_CHARS:
            raise InputError(
                f"the optimal answer has {len(answer.solution):,} elements, which exceeds the "
                f"limit of {MAX_REPLY_CHARS:,} characters for a reply"
            )
        return self

    @property
    def problem(self) -> Problem:
        return self.instance.to_problem()

    @property
    def variant(self) -> str:
        return self.instance.type

    @property
    def facets(self) -> dict[str, str]:
        difficulty = {} if self.difficulty is None else {"difficulty": str(self.difficulty)}
        return super().facets | {"type": self.instance.type, **difficulty}
