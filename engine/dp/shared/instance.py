"""The base class of problem instances, and the field types that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, FailFast, Field, StrictInt, StrictStr

from engine.dp.answer import IMPOSSIBLE, Answer
from engine.errors import InputError
from engine.game import Problem

MAX_NUMBER = 10**12
MAX_ENTRIES = 1_000_000
MAX_STRING_LENGTH = 300_000


def coerce_int(number: Any) -> Any:
    """Return an integral `number` of any type, such as 5.0, as an int; any other unchanged."""
    if isinstance(number, float):
        return int(number) if number.is_integer() else number
    return int(number) if isinstance(number, Integral) and not isinstance(number, bool) else number


def coerce_ints(numbers: Any) -> Any:
    """Return a tuple of `coerce_int` applied to each entry of the list or array `numbers`.

    Raises:
        InputError: `numbers` is not a sequence, or has more than `MAX_ENTRIES` entries.
    """
    is_scalar = not isinstance(numbers, Iterable) or getattr(numbers, "ndim", 1) == 0
    if is_scalar or isinstance(numbers, str | bytes | dict | set):
        raise InputError(f"must be a list of integers, got {type(numbers).__name__}")
    entries = tuple(numbers)
    if len(entries) > MAX_ENTRIES:
        raise InputError(f"has {len(entries):,} entries, over the limit of {MAX_ENTRIES:,}")
    return entries if set(map(type, entries)) <= {int} else tuple(map(coerce_int, entries))


_Amount = Annotated[StrictInt, Field(ge=0, le=MAX_NUMBER)]
Amount = Annotated[_Amount, BeforeValidator(coerce_int)]
Amounts = Annotated[tuple[_Amount, ...], FailFast(), BeforeValidator(coerce_ints)]
BoundedString = Annotated[StrictStr, Field(max_length=MAX_STRING_LENGTH)]


class Solution(NamedTuple):
    value: int | None
    """The optimal objective value, or None if the problem is infeasible."""
    witness: Any


class InvalidWitnessError(ValueError):
    """A witness violates a constraint of its instance. The message names the constraint."""


class Instance(BaseModel, ABC):
    model_config = ConfigDict(frozen=True, extra="forbid")

    type: str
    is_value_only: ClassVar[bool] = False
    """Whether an answer is the value alone, with no witness to check."""

    @cached_property
    def optimum(self) -> Solution:
        """An optimal solution. Raises `InputError` if the solver exceeds a limit."""
        return self._compute_optimum()

    @property
    def best_answer(self) -> Answer:
        value, witness = self.optimum
        if value is None:
            return Answer(IMPOSSIBLE)
        return Answer(value, () if self.is_value_only else witness)

    @abstractmethod
    def _compute_optimum(self) -> Solution: ...

    @abstractmethod
    def evaluate_witness(self, witness: Any) -> int | None:
        """Return the objective value of `witness`, or None if a witness does not determine one.

        Raises:
            InvalidWitnessError: `witness` violates a constraint.
        """

    def to_problem(self) -> Problem:
        """Return this instance in the public JSON format."""
        return self.model_dump(mode="json")
