"""Composition of steps into a long puzzle, with a name such as `long > hops#12 > affine#7`.

The number after a family's name is the seed of that step's parameters.
"""

import re
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from engine.rasp.puzzles.long import algebra, automata, containers, matrices, pointers, routes
from engine.rasp.puzzles.long.family import MIN_INPUT_LENGTH, SHARED_DEFINITIONS, Family, Parameters
from engine.rasp.puzzles.puzzle import (
    SEPARATOR,
    Case,
    Input,
    InputGroup,
    Puzzle,
    Size,
    format_numbered_list,
)
from engine.rasp.sandbox.limits import MAX_STEPS
from engine.seeding import rng_from

FAMILIES = {
    family.name: family
    for family in (
        *(pointers.HOPS, pointers.WALK, pointers.STRIDES, routes.ROUTE),
        *(automata.AUTOMATON, automata.SHUFFLES, automata.CASCADE, matrices.MATRICES),
        *(algebra.CONTINUANT, algebra.AFFINE, algebra.ECHO, algebra.PRODUCTS),
        *(containers.STACK, containers.QUANTILE),
    )
}
SOURCE = "long"
VARIANT_COUNT = 10**9

_STEP_NAME = re.compile(r"([a-z]+)#(0|[1-9][0-9]{0,8})")
_EXAMPLE_LENGTH = 11
_MEDIUM_LENGTHS = (37, 41, 43, 47)
_ONE_STEP = "Call the input x. The output is r, defined as follows."
_SEVERAL_STEPS = (
    "Call the input x. Each step defines a sequence r from x. Before the next step, every x[i] is "
    "replaced by (x[i] + r[i]) % n. The output is the r of the last step."
)
_MAX_SHORT_TEST_POSITIONS = 250


class Step(NamedTuple):
    family: Family
    parameters: Parameters

    @property
    def size(self) -> Size:
        return self.family.measure_size(**self.parameters)


def format_long_name(variants: dict[str, int]) -> str:
    return SEPARATOR.join([SOURCE, *(f"{name}#{variant}" for name, variant in variants.items())])


def parse_long_name(name: str) -> list[Step] | None:
    """Return the steps of the long puzzle called `name`, or None if the name is invalid."""
    source, *parts = name.split(SEPARATOR, len(FAMILIES))
    matches = [_STEP_NAME.fullmatch(part) for part in parts]
    variants = {part[1]: int(part[2]) for part in matches if part and part[1] in FAMILIES}
    if source != SOURCE or not parts or len(variants) < len(parts):
        return None
    return [
        Step(
            FAMILIES[family],
            FAMILIES[family].sample_parameters(rng_from("rasp step", family, variant)),
        )
        for family, variant in variants.items()
    ]


def parse_step_descriptions(lines: Sequence[str]) -> list[Step] | None:
    """Return the steps that a prompt's `lines` describe, or None if any line is unknown."""
    steps = [
        Step(family, parameters)
        for line in lines
        for family in FAMILIES.values()
        if (parameters := family.parse_description(line))
    ]
    return steps if steps and len(steps) == len(lines) else None


def sum_step_sizes(steps: Sequence[Step]) -> Size:
    sizes = [step.size for step in steps]
    return Size(sum(size.layers for size in sizes), sum(size.heads for size in sizes))


def build_long_puzzle(name: str, steps: list[Step]) -> Puzzle:
    lines = [family.format_description(parameters) for family, parameters in steps]
    sample = rng_from("example", lines).choices(range(_EXAMPLE_LENGTH), k=_EXAMPLE_LENGTH)
    oracle, max_length = (
        partial(_compute_output, steps),
        min(family.max_length for family, _ in steps),
    )
    preamble = _ONE_STEP if len(steps) == 1 else _SEVERAL_STEPS
    return Puzzle(
        name=name,
        signature="solve(n, seq=tokens)",
        description=f"{preamble}\n{format_numbered_list(lines)}",
        domain=_format_domain(max_length),
        helpers=(),
        reference=build_reference(steps),
        oracle=oracle,
        sample_inputs=partial(_sample_inputs, max_length),
        example=Case((_EXAMPLE_LENGTH,), sample, oracle(_EXAMPLE_LENGTH, sample)),
        size=sum_step_sizes(steps),
        is_long=True,
    )


def _format_domain(max_length: int) -> str:
    return (
        f"`n` is a prime from {MIN_INPUT_LENGTH} to {max_length}. The input has exactly n "
        "elements, each an integer from 0 to n - 1. "
        "Floats, if you use any, are Python's own, with 53 bits. The "
        "tests call your function three times, and run its programs on up to "
        f"{max_length + _MAX_SHORT_TEST_POSITIONS} positions in all, within {MAX_STEPS:,} steps. A "
        "head or an operator on whole sequences costs a few steps a position. An operation or a "
        "call in ordinary Python costs 5 to 50, and a mapped function is called once for each "
        "distinct set of arguments."
    )


def _compute_output(steps: list[Step], n: int, x: list[int]) -> list[int]:
    for family, parameters in steps:
        result = family.oracle(n, x, **parameters)
        x = [(element + added) % n for element, added in zip(x, result, strict=True)]
    return result


def build_reference(steps: Sequence[Step]) -> str:
    *earlier, last = (family.name for family, _ in steps)
    calls = "".join(f'    seq = (seq + {name}(n, seq).name("{name}")) % n\n' for name in earlier)
    parts = [family.format_function(parameters) for family, parameters in steps]
    parts.append(f'def solve(n, seq=tokens):\n{calls}    return {last}(n, seq).name("{last}")\n')
    for name, source in reversed(SHARED_DEFINITIONS.items()):
        if any(re.search(rf"\b{name}(?:[(.)]| &)", part) for part in parts):
            parts.insert(0, source)
    return "\n".join(parts)


def _sample_inputs(max_length: int, rng: Random) -> list[InputGroup]:
    """Sample the test inputs. The longest is first, since its program is the largest.

    There is only one input of `max_length`, to save sandbox steps.
    """

    def sample_random_inputs(n: int) -> list[Input]:
        # A permutation, interpreted as pointers, has long cycles.
        return [rng.choices(range(n), k=n), rng.sample(range(n), n)]

    def sample_edge_cases(n: int) -> list[Input]:
        two_valued = rng.choices(rng.sample(range(n), 2), k=n)
        return [[0] * n, [n - 1] * n, list(range(n)), list(range(n))[::-1], two_valued]

    medium_length = rng.choice(_MEDIUM_LENGTHS)
    return [
        ((max_length,), [rng.choices(range(max_length), k=max_length)]),
        (
            (medium_length,),
            [*sample_random_inputs(medium_length), [rng.randrange(medium_length)] * medium_length],
        ),
        (
            (MIN_INPUT_LENGTH,),
            [
                *sample_edge_cases(MIN_INPUT_LENGTH),
                *(x for _ in range(5) for x in sample_random_inputs(MIN_INPUT_LENGTH)),
            ],
        ),
    ]
