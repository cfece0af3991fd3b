"""`ProblemSpec`: the interface through which the game uses each problem type."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Generic, Protocol, TypeVar

from engine.dp.answer import Answer
from engine.dp.shared.instance import Instance, Solution
from engine.game import Problem
from engine.views import View

InstanceT = TypeVar("InstanceT", bound=Instance)

SplitPredicate = Callable[[object], bool]
"""Returns whether a split key (an instance's data, or a fixed part of it) is in the split."""
Steps = Generator[str, None, Answer]
"""Lazily yields the lines of a worked solution, and returns the optimum that they derive."""

MAX_WORKED_SOLUTION_CHARS = 60_000


class TooLargeError(Exception):
    """Raised by `Steps` before it builds a table that exceeds `MAX_WORKED_SOLUTION_CHARS`."""


@dataclass(frozen=True)
class PromptSpec(Generic[InstanceT]):
    goal: str
    format_data: Callable[[InstanceT], str]
    """Formats the instance's data, with no blank line."""
    parse_data: Callable[[list[str]], Problem]
    """The inverse of `format_data`, given its lines."""
    answer_format: str
    example: str
    """A correct answer to another instance, which gets no reward on a generated one."""
    partial_credit: str = ""
    """How the reward tiers measure a valid answer, with `{}` for their percentages."""
    format_notation: Callable[[InstanceT], str] = lambda instance: ""
    """Explains any special notation in the output of `format_data`."""


@dataclass(frozen=True)
class ReplySpec(Generic[InstanceT]):
    value_words: str
    """The space-separated words that label the answer's value."""
    detail_words: str
    """The space-separated words that label other numbers in a reply."""
    parse_list: Callable[[str, InstanceT, int], Sequence[int] | str | None] = lambda *_: ()
    """Parses a list's text into a witness, given the claimed value. Returns None on failure."""


@dataclass(frozen=True)
class SolutionMethod(Generic[InstanceT]):
    recurrence: str
    generate_steps: Callable[[InstanceT], Steps]


@dataclass(frozen=True)
class WorkedSolutionSpec(Generic[InstanceT]):
    select_method: Callable[[InstanceT], SolutionMethod[InstanceT]]
    format_hint: Callable[[InstanceT], str | None]
    """States one element of an optimum, or returns None if the optimum is empty."""
    max_level: int
    max_difficulty: int
    """Generated tasks up to this and `max_level` have steps within `MAX_WORKED_SOLUTION_CHARS`."""


@dataclass(frozen=True)
class WitnessCodec:
    """Converts a witness to and from the `solution` field of `engine.solve`."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]
    """Converts a `solution` to a witness. Raises `TypeError` or `LookupError` on another format."""


class InstanceGenerator(Protocol[InstanceT]):
    """A module that generates instances on which heuristics fail, and runs those heuristics.

    Generation uses only integers and correctly rounded arithmetic, so a seed gives the same tasks
    on every platform.
    """

    def generate_at_difficulty(
        self, rng: Random, difficulty: int, is_in_split: SplitPredicate
    ) -> InstanceT:
        """Return an instance in the split whose size is set by `difficulty`."""

    def generate_at_level(self, rng: Random, level: int, is_in_split: SplitPredicate) -> InstanceT:
        """Return an instance in the split whose depth is in the range of `level`."""

    def compute_depth(self, instance: InstanceT) -> int | None:
        """Return the depth of `instance`, or None if it has too many states to count."""

    def solve_heuristically(self, instance: InstanceT) -> Answer:
        """Return the heuristic baseline's answer to `instance`."""

    def guess_answer(self, instance: InstanceT, rng: Random) -> Answer:
        """Return a random answer to `instance`, feasible where feasibility is cheap to ensure."""


@dataclass(frozen=True)
class ProblemSpec(Generic[InstanceT]):
    instance_type: type[InstanceT]
    prompt: PromptSpec[InstanceT]
    reply: ReplySpec[InstanceT]
    worked_solution: WorkedSolutionSpec[InstanceT]
    witness_codec: WitnessCodec
    build_views: Callable[[InstanceT, Solution], list[View]]
    """Formats a solution for display."""
    load_generator: Callable[[], InstanceGenerator[InstanceT]]
    """Imports the generator module on demand, because it imports numba."""
    compare_with_optimum: Callable[[InstanceT, Any], list[View]] = lambda *_: []
    """Formats how a given witness, which may be invalid, differs from the optimum."""

    @property
    def name(self) -> str:
        return str(self.instance_type.model_fields["type"].default)
