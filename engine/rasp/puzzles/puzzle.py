"""The data types that the default eval puzzles, the chains and the long puzzles share."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

MAX_LENGTH = 64
"""The maximum input length, except in the long puzzles."""
SEPARATOR = " > "
"""The delimiter between the parts of a puzzle name."""

Arguments = tuple[Any, ...]
Input = str | list[int]
InputGroup = tuple[Arguments, list[Input]]
"""The arguments of one call of the submitted function, and the inputs for its program."""


class Size(NamedTuple):
    """The numbers of layers and heads in a program, or in a budget."""

    layers: int
    heads: int

    def fits_budget(self, budget: "Size") -> bool:
        return self.layers <= budget.layers and self.heads <= budget.heads

    def __str__(self) -> str:
        counts = zip(self, ("layer", "head"), strict=True)
        return " and ".join(f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts)


@dataclass(frozen=True)
class Case:
    arguments: Arguments
    """The arguments of the submitted function, which returns the program."""
    input: Input
    expected: list[Any]


@dataclass(frozen=True)
class Puzzle:
    name: str
    signature: str
    description: str
    domain: str
    """The prompt's description of the inputs and arguments in the hidden tests."""
    helpers: tuple[str, ...]
    reference: str
    """The source of a commented program that passes the tests."""
    oracle: Callable[..., list[Any]]
    """Computes the expected output in Python, from the arguments followed by the input."""
    sample_inputs: Callable[[random.Random], list[InputGroup]]
    example: Case
    size: Size | None = None
    """The size of the reference program, if it is known without executing it."""
    is_long: bool = False

    @property
    def function_name(self) -> str:
        return self.signature.partition("(")[0]


def format_numbered_list(steps: Sequence[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def sample_lengths(rng: random.Random, round_count: int = 1, min_length: int = 1) -> list[int]:
    """Sample eight input lengths per round. Most are short, to keep feedback short.

    Every third round includes `MAX_LENGTH`.
    """
    short = [(1, 1), (2, 3), (4, 5), (5, 7), (8, 11), (12, 16)]
    long, medium = [(25, MAX_LENGTH - 1), (MAX_LENGTH, MAX_LENGTH)], [(6, 10), (17, 24)]
    return [
        min(rng.randint(low, high) + min_length - 1, MAX_LENGTH)
        for round_index in range(round_count)
        for low, high in short + (medium if round_index % 3 else long)
    ]


def sample_text(rng: random.Random, alphabet: str, length: int) -> str:
    return "".join(rng.choices(alphabet, k=length))
