"""`Family`, a parameterized step of a long puzzle, and code that reference programs share."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from random import Random
from string import Template
from typing import Any

from engine.rasp.puzzles.puzzle import Size

MAX_INPUT_LENGTH = 509
MAX_SCAN_LENGTH = 251
"""The maximum input length of a scan.

It is lower because scans call Python per position and layer, and must stay within `MAX_STEPS`.
"""
MIN_INPUT_LENGTH = 7
"""The minimum input length.

All three lengths are prime. Multipliers are smaller, and so are invertible modulo any n.
"""
_DOUBLINGS = (MAX_SCAN_LENGTH - 1).bit_length()

Parameters = dict[str, Any]
"""A step's parameters by name: integers, nested lists of integers, and strings."""

SHARED_DEFINITIONS = {
    "so_far": "so_far = key(indices) <= query(indices)\n",
    "fetch": """\
def fetch(position, values, default=0):
    return (key(indices) == query(position)).value(values, default)
""",
    "pair": """\
def pair(high, low):
    # A float has 53 exact bits, so it holds two numbers under 2**18: one each side of its point.
    return high + low / 2**18

def unpair(both):
    high = both.map(int)
    return [high, ((both - high) * 2**18).map(int)]
""",
    "prefix_sums": """\
def prefix_sums(n, sequences):
    # A sum of n residues is under 2**18, so one head adds up a pair of sequences.
    terms, sums = [x % n for x in sequences] + [0], []
    for k in range(0, len(sequences), 2):
        sums += unpair(so_far.value(pair(terms[k], terms[k + 1])))
    return [total % n for total in sums]
""",
}
"""Source definitions that a reference program may use, by name, in dependency order."""


@dataclass(frozen=True)
class Family:
    """A parameterized step. In `description` and `body`, `$name` is a parameter's placeholder.

    The callable fields take the parameters as keyword arguments.
    """

    name: str
    description: str
    sample_parameters: Callable[[Random], Parameters]
    oracle: Callable[..., list[int]]
    """Computes the step's result in Python, from n, the sequence and the parameters."""
    body: str
    """The body of the reference function of `n` and `x`. Its comments explain the algorithm."""
    measure_size: Callable[..., Size]
    """Computes the size of the reference program for the longest input."""
    derive_substitutions: Callable[..., dict[str, str]] = lambda **_: {}
    """Computes additional substitutions for `body` from the parameters."""
    max_length: int = MAX_INPUT_LENGTH

    def format_description(self, parameters: Parameters) -> str:
        return Template(self.description).substitute(_format_parameters(parameters))

    def parse_description(self, text: str) -> Parameters | None:
        """Return the parameters that `format_description` formats as `text`, or None."""
        match = self._description_pattern.fullmatch(text)
        if match is None:
            return None
        return {name: json.loads(value) for name, value in match.groupdict().items()}

    def format_function(self, parameters: Parameters) -> str:
        body = Template(self.body).substitute(
            _format_parameters(parameters) | self.derive_substitutions(**parameters)
        )
        return f"def {self.name}(n, x):{body.rstrip()}\n"

    @cached_property
    def _description_pattern(self) -> re.Pattern[str]:
        value = r'(?P<\1>-?\\d+|"[a-z]+"|\\[[-\\d\\[\\], ]*\\])'
        return re.compile(re.sub(r"\\\$(\w+)", value, re.escape(self.description)))


def _format_parameters(parameters: Parameters) -> dict[str, str]:
    return {name: json.dumps(value) for name, value in parameters.items()}


def get_scan_size(**_: object) -> Size:
    return Size(_DOUBLINGS, _DOUBLINGS)


def sample_shift(rng: Random) -> int:
    """Sample a constant that a step adds to each element."""
    return rng.randrange(1, 100)


def sample_multiplier(rng: Random) -> int:
    return rng.randrange(2, MIN_INPUT_LENGTH)
