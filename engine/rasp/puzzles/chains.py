"""Chain puzzles: an input type followed by stages, such as `letters > reverse > pattern:ab`."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from random import Random
from typing import Any

from engine.rasp.puzzles.puzzle import (
    MAX_LENGTH,
    SEPARATOR,
    Case,
    Input,
    InputGroup,
    Puzzle,
    format_numbered_list,
    sample_lengths,
    sample_text,
)
from engine.rasp.puzzles.stages import LETTERS, SAME_TYPE, STAGES, Stage
from engine.seeding import rng_from

MAX_STAGES = 3
SOURCES = ("letters", "numbers", "brackets")
_MIN_DISCRIMINATING_CASES = 16  # twice the default number of attempts
_MAX_CANDIDATES = 500

Step = tuple[Stage, Any]
"""A stage and its parameter."""


@dataclass(frozen=True)
class ChainShape:
    """A chain with unspecified stage parameters."""

    source: str
    stages: tuple[Stage, ...]

    @property
    def variant_count(self) -> int:
        return math.prod(len(stage.parameters) for stage in self.stages)

    def format_name(self, variant: int) -> str:
        parts = [self.source]
        for stage in self.stages:
            variant, choice = divmod(variant, len(stage.parameters))
            parts.append(_format_step_name(stage, stage.parameters[choice]))
        return SEPARATOR.join(parts)


def _format_step_name(stage: Stage, parameter: Any) -> str:
    return stage.name if parameter is None else f"{stage.name}:{parameter}"


_STEPS = {_format_step_name(stage, p): (stage, p) for stage in STAGES for p in stage.parameters}


def _infer_output_type(
    sequence_type: str, predecessors: Sequence[Stage], stage: Stage
) -> str | None:
    """Return the output type of `stage` after `predecessors`, or None if it cannot follow them."""
    excluded = stage.excluded_predecessors.split()
    if sequence_type not in stage.input_types.split() or any(
        stage is earlier for earlier in predecessors
    ):
        return None
    if any("*" in excluded or earlier.name in excluded for earlier in predecessors):
        return None
    return sequence_type if stage.output_type == SAME_TYPE else stage.output_type


@cache
def list_shapes(stage_count: int) -> list[ChainShape]:
    """Return every valid chain shape with `stage_count` stages."""

    def extend_chain(
        source: str, sequence_type: str, stages: tuple[Stage, ...]
    ) -> Iterator[ChainShape]:
        if len(stages) < stage_count:
            for stage in STAGES:
                if output_type := _infer_output_type(sequence_type, stages, stage):
                    yield from extend_chain(source, output_type, (*stages, stage))
        elif any(stage.uses_attention for stage in stages):
            yield ChainShape(source, stages)

    return [shape for source in SOURCES for shape in extend_chain(source, source, ())]


def build_chain(name: str) -> Puzzle | None:
    """Return the chain puzzle called `name`, or None if `name` is not a valid chain."""
    source, *parts = name.split(SEPARATOR, MAX_STAGES)
    if source not in SOURCES or not all(part in _STEPS for part in parts):
        return None
    steps = [_STEPS[part] for part in parts]
    stages = [stage for stage, _ in steps]
    sequence_type: str | None = source
    for index, stage in enumerate(stages):
        sequence_type = sequence_type and _infer_output_type(sequence_type, stages[:index], stage)
    if sequence_type is None or not any(stage.uses_attention for stage in stages):
        return None
    oracle = partial(_compute_output, steps)
    samples = [_sample_input(rng_from("example", name, n), source, steps, 8) for n in range(12)]
    example = max(samples, key=lambda sample: _score_example(sample, oracle(sample)))
    return Puzzle(
        name=name,
        signature="solve(seq=tokens)",
        description=_format_description(steps),
        domain=_format_domain(source, steps),
        helpers=(),
        reference=_build_reference(steps),
        oracle=oracle,
        sample_inputs=partial(_sample_inputs, source, steps),
        example=Case((), example, oracle(example)),
    )


def _score_example(sample: Input, output: list[Any]) -> tuple[int, ...]:
    return output != list(sample), min(len(set(output)), 4), any(output), min(len(set(sample)), 4)


def _compute_output(steps: list[Step], sequence: Input) -> list[Any]:
    elements: list[Any] = list(sequence)
    for stage, parameter in steps:
        elements = stage.oracle(parameter, elements)
    return elements


def _fill_template(template: str, parameter: Any) -> str:
    return template.replace("{p}", json.dumps(parameter))


@cache
def _index_steps_by_description() -> dict[str, str]:
    return {_fill_template(stage.description, p): name for name, (stage, p) in _STEPS.items()}


def parse_chain_name(lines: Sequence[str], domain: str) -> str | None:
    """Return the name of the chain that a prompt's `lines` and `domain` describe, or None."""
    parts = [_index_steps_by_description().get(line, "") for line in lines]
    if not parts or not all(parts):
        return None
    steps = [_STEPS[part] for part in parts]
    source = next(
        (candidate for candidate in SOURCES if domain.startswith(_format_domain(candidate, steps))),
        None,
    )
    return source and SEPARATOR.join([source, *parts])


def _format_description(steps: list[Step]) -> str:
    lines = [_fill_template(stage.description, parameter) for stage, parameter in steps]
    if len(lines) == 1:
        return lines[0]
    step_list = format_numbered_list(lines)
    return f"Apply these steps in order, each to the result of the one before.\n{step_list}"


def _format_domain(source: str, steps: list[Step]) -> str:
    if source == "letters":
        return f'The input is characters from "{LETTERS}". A later letter counts as greater.'
    if source == "numbers":
        return "The input is integers from 0 to 9."
    return f'The input is characters from "{steps[0][1]}".'


def _build_reference(steps: list[Step]) -> str:
    def format_function(name: str, stage: Stage, parameter: Any) -> str:
        body = _fill_template(stage.body, parameter).replace("\n        ", "\n    ")
        return f"def {name}(seq=tokens):\n    {body}\n"

    if len(steps) == 1:
        return format_function("solve", *steps[0])
    calls = "".join(f'    seq = {stage.name}(seq).name("{stage.name}")\n' for stage, _ in steps)
    parts = [format_function(stage.name, stage, parameter) for stage, parameter in steps]
    return "\n".join([*parts, f"def solve(seq=tokens):\n{calls}    return seq\n"])


def _sample_brackets(rng: Random, pairs: str, length: int) -> str:
    """Sample `length` mostly well-nested brackets, since uniform ones are rarely balanced."""
    error_probability, crossing_probability = (
        rng.choice([0, 0, 1, 2, 4]) / (length + 4),
        rng.choice([0, 0, 0.3]),
    )
    characters = ""
    pending_closers: list[str] = []
    for index in range(length):
        if rng.random() < error_probability:
            characters += rng.choice(pairs[1::2])
            pending_closers[-1:] = []
        elif pending_closers and (rng.random() < 0.45 or len(pending_closers) >= length - index):
            characters += pending_closers.pop(
                rng.randrange(len(pending_closers)) if rng.random() < crossing_probability else -1
            )
        else:
            opener = rng.randrange(0, len(pairs), 2)
            characters += pairs[opener]
            pending_closers.append(pairs[opener + 1])
    return characters


def _sample_input(rng: Random, source: str, steps: list[Step], length: int) -> Input:
    if source == "brackets":
        return _sample_brackets(rng, steps[0][1], length)
    # A small alphabet makes ties and patterns frequent, and a large one makes them rare.
    if source == "numbers":
        return rng.choices(rng.sample(range(10), rng.choice([2, 3, 5, 10, 10])), k=length)
    alphabet = rng.choice([LETTERS, LETTERS, "abc", "".join(rng.sample(LETTERS, 2))])
    characters = sample_text(rng, alphabet, length)
    for stage, word in steps:
        if stage.name == "pattern" and rng.random() < 0.5:
            index = rng.randrange(length)
            characters = (characters[:index] + word + word[::-1] + characters[index:])[:length]
    return characters


def _sample_inputs(source: str, steps: list[Step], rng: Random) -> list[InputGroup]:
    inputs = [_sample_input(rng, source, steps, length) for length in sample_lengths(rng, 9)]
    if source == "brackets":
        pairs, half = steps[0][1], MAX_LENGTH // 2
        inputs += [pairs[1] + pairs[0], pairs[0] * half + pairs[1] * half, pairs[::2] + pairs[1::2]]
        deep = sample_text(rng, pairs[::2], half)
        closers = "".join(pairs[pairs.index(opener) + 1] for opener in reversed(deep))
        inputs += [deep + closers, deep + closers[:-1] + rng.choice(pairs)]
    else:
        inputs += [inputs[0] * 4, inputs[8] * MAX_LENGTH]
    return [((), inputs + _sample_discriminating_inputs(source, steps, rng, inputs))]


def _sample_discriminating_inputs(
    source: str, steps: list[Step], rng: Random, inputs: list[Input]
) -> list[Input]:
    """Sample extra inputs if too few of `inputs` rule out a constant or the identity function."""
    outputs = [_compute_output(steps, sequence) for sequence in inputs]
    most_common = Counter(x for output in outputs for x in output).most_common(1)[0][0]

    def is_discriminating(sequence: Input, output: list[Any]) -> bool:
        return output != list(sequence) and any(x != most_common for x in output)

    missing = max(0, _MIN_DISCRIMINATING_CASES - sum(map(is_discriminating, inputs, outputs)))
    candidates = (
        _sample_input(rng, source, steps, rng.randint(4, 24)) for _ in range(_MAX_CANDIDATES)
    )
    return list(
        islice((x for x in candidates if is_discriminating(x, _compute_output(steps, x))), missing)
    )
