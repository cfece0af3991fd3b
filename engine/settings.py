"""The settings that all games share."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, model_validator

from engine.errors import InputError

Split = Literal["eval", "train"]


class Settings(BaseModel):
    """Each field is declared once, for Python, `-a` and verifiers.

    A number may come as text, as it does from a command line, but never as true or false.
    Unset is None, not a missing key, because verifiers saves and reloads every field.
    """

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    levels: ClassVar[int] = 0
    """The number of difficulty levels."""
    set_by_level: ClassVar[tuple[str, ...]] = ()
    """The difficulty settings that a level decides. Each has the default None."""

    split: Split | None = None
    """`eval` (when unset) or `train`. The two share no task."""
    seed: int = 42
    """The seed of the task generator."""
    level: int | None = None
    """The difficulty level, from 0. It determines the game's difficulty settings."""
    problems_file: Path | None = None
    """A file of your own problems, played in place of generated ones."""

    @field_validator("*", mode="before")
    @classmethod
    def _reject_bool_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        if _contains_bool(value) and not _accepts_bool(
            cls.model_fields[info.field_name or ""].annotation
        ):
            raise InputError(f"must not be a boolean, got {value!r}")
        return value

    @model_validator(mode="after")
    def _check_task_source(self) -> Self:
        for name in ("split", "level"):
            if self.problems_file is not None and getattr(self, name) is not None:
                raise InputError(
                    f"problems_file cannot be combined with {name}, which applies only to "
                    f"generated tasks; got {name}={getattr(self, name)!r}"
                )
        return self

    @model_validator(mode="after")
    def _check_level(self) -> Self:
        if self.level is None:
            return self
        if not self.levels:
            raise InputError(f"level: this game has no levels, got {self.level}")
        if not 0 <= self.level < self.levels:
            raise InputError(f"level must be from 0 to {self.levels - 1}, got {self.level}")
        if conflicts := [name for name in self.set_by_level if getattr(self, name) is not None]:
            raise InputError(
                f"level cannot be combined with {' or '.join(conflicts)}, which level determines"
            )
        return self


def _contains_bool(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(isinstance(item, bool) for item in value)
    return isinstance(value, bool)


def _accepts_bool(annotation: object) -> bool:
    return annotation in (bool, Any) or any(map(_accepts_bool, get_args(annotation)))
