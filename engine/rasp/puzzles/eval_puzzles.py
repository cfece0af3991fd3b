"""The oracles and hidden-test generators of the eight default eval puzzles.

Their descriptions are in `transformer_puzzles_dataset.json`. Each generator mixes random inputs
with the edge cases that nearly correct programs fail, so those are tested under every seed.
"""

import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from random import Random
from string import ascii_lowercase, digits
from typing import Any

from engine.rasp.puzzles.puzzle import (
    MAX_LENGTH,
    Case,
    Input,
    InputGroup,
    Puzzle,
    sample_lengths,
    sample_text,
)
from engine.rasp.puzzles.reference_programs import PROGRAMS

_MAX_VALUE = 999
_ALPHANUMERIC = ascii_lowercase + digits


def _sample_integers(rng: Random, length: int) -> list[int]:
    low, high = rng.choice([(0, 9), (-5, 5), (1, 99), (-99, -1), (-_MAX_VALUE, _MAX_VALUE)])
    return rng.choices(range(low, high + 1), k=length)


def _sample_text_or_integers(rng: Random, length: int) -> Input:
    return (
        sample_text(rng, ascii_lowercase, length)
        if rng.random() < 0.5
        else _sample_integers(rng, length)
    )


def _sample_marked_text(rng: Random, alphabet: str, mark: str, length: int) -> str:
    """Sample text in which 10% to 80% of the characters are `mark`."""
    mark_fraction, others = rng.choice([0.1, 0.3, 0.5, 0.8]), alphabet.replace(mark, "")
    return "".join(
        mark if rng.random() < mark_fraction else c for c in sample_text(rng, others, length)
    )


def solve_index(i: int, seq: Input) -> list[Any]:
    return [seq[i]] * len(seq)


def _sample_index_inputs(rng: Random) -> list[InputGroup]:
    positions = [0, 1, *rng.sample(range(2, 8), 3), *rng.sample(range(8, 63), 3), MAX_LENGTH - 1]
    return [
        ((i,), [_sample_text_or_integers(rng, n) for n in sample_lengths(rng, min_length=i + 1)])
        for i in positions
    ]


def solve_shift(i: int, default: Any, seq: Input) -> list[Any]:
    return [seq[p - i] if 0 <= p - i < len(seq) else default for p in range(len(seq))]


def _sample_shift_inputs(rng: Random) -> list[InputGroup]:
    sizes = [(1, 1), (2, 5), (6, 40), (41, 70)]
    offsets = [0, *(sign * rng.randint(low, high) for low, high in sizes for sign in (1, -1))]
    defaults = ["0", "0", 0, 0, "_", -1, *rng.sample("-.#*x", 2), rng.randint(1, 99)]
    rng.shuffle(defaults)
    return [
        ((i, default), [_sample_text_or_integers(rng, n) for n in sample_lengths(rng)])
        for i, default in zip(offsets, defaults, strict=True)
    ]


def solve_ralign(ldefault: str, seq: str) -> list[str]:
    return list(seq.rstrip("_").rjust(len(seq), ldefault))


def _sample_ralign_inputs(rng: Random) -> list[InputGroup]:
    def sample_padded_text(length: int) -> str:
        prefix_length = rng.randint(1, length)
        return _sample_marked_text(rng, _ALPHANUMERIC, "_", prefix_length).ljust(length, "_")

    def sample_edge_cases() -> list[Input]:
        a, b, c = rng.sample(_ALPHANUMERIC, 3)
        short = [f"{a}{b}{c}", f"{a}{b}__", f"{a}_{b}__", f"_{a}_", f"{a}__{b}", "_", "___"]
        return [*short, rng.choice([a, f"{a}_{b}", "_"]).ljust(MAX_LENGTH, "_")]

    fills = ["0", "-", "_", *rng.sample(_ALPHANUMERIC[:26] + ".#*", 2)]
    return [
        ((fill,), [*sample_edge_cases(), *map(sample_padded_text, sample_lengths(rng, 2))])
        for fill in fills
    ]


def solve_split(v: str, get_first_part: bool, seq: str) -> list[str]:
    before, _, after = seq.partition(v)
    return list((before if get_first_part else after.replace(v, "0")).rjust(len(seq), "0"))


def _sample_split_inputs(rng: Random) -> list[InputGroup]:
    def sample_inputs(v: str) -> list[Input]:
        alphabet = (_ALPHANUMERIC + "+-*,").replace(v, "")

        def sample_separated(length: int, separator_count: int) -> str:
            marked = rng.sample(range(length), min(separator_count, length))
            return "".join(
                v if p in marked else c for p, c in enumerate(sample_text(rng, alphabet, length))
            )

        a, b, c = rng.sample(ascii_lowercase.replace(v, ""), 3)
        edge_cases = [v + a + b, a + b + v, a + b + c, v.join([a, b, c]), a + v + v + b]
        longest = rng.choice(
            [sample_separated(MAX_LENGTH - 1, 0) + v, sample_separated(MAX_LENGTH, 3)]
        )
        return [
            *edge_cases,
            longest,
            sample_separated(9, 2),
            *(sample_separated(n, 1) for n in sample_lengths(rng)),
        ]

    separators = ["+", "-", rng.choice("*,"), rng.choice(ascii_lowercase)]
    return [((v, first_part), sample_inputs(v)) for v in separators for first_part in (True, False)]


def solve_minimum(seq: list[int]) -> list[int]:
    return [min(seq)] * len(seq)


def _sample_minimum_inputs(rng: Random) -> list[InputGroup]:
    def sample_with_tie(length: int) -> list[int]:
        elements = _sample_integers(rng, length)
        elements[rng.randrange(length)] = min(elements)
        return elements

    ascending = sorted(rng.sample(range(-_MAX_VALUE, _MAX_VALUE), MAX_LENGTH))
    edge_cases: list[Input] = [
        ascending,
        ascending[::-1],
        [_MAX_VALUE] * 3,
        [5, -_MAX_VALUE, 0],
        [3, 0, 0, 2],
    ]
    edge_cases += [
        [rng.randint(100, _MAX_VALUE)] * MAX_LENGTH,
        rng.sample(range(100, _MAX_VALUE), 5),
    ]
    random_inputs = [_sample_integers(rng, n) for n in sample_lengths(rng, 5)] + [
        sample_with_tie(n) for n in sample_lengths(rng, 4)
    ]
    return [((), [*edge_cases, *random_inputs])]


def solve_first(token: Any, seq: Input) -> list[int]:
    return [list(seq).index(token)] * len(seq)


def _sample_first_inputs(rng: Random) -> list[InputGroup]:
    def sample_inputs(token: Any) -> list[Input]:
        is_text = isinstance(token, str)
        others = [x for x in (ascii_lowercase if is_text else range(-9, 10)) if x != token]

        def sample_with_token(length: int, position: int) -> Input:
            later = rng.choices([token, *others[:2], rng.choice(others)], k=length - position - 1)
            elements: list[Any] = [*rng.choices(others, k=position), token, *later]
            return "".join(elements) if is_text else elements

        edge_cases = [
            sample_with_token(4, 0),
            sample_with_token(4, 3),
            sample_with_token(MAX_LENGTH, MAX_LENGTH - 1),
        ]
        return [*edge_cases, *(sample_with_token(n, rng.randrange(n)) for n in sample_lengths(rng))]

    search_tokens = [
        *rng.sample(ascii_lowercase, 3),
        0,
        -1,
        rng.randint(1, 9),
        rng.randint(10, _MAX_VALUE),
    ]
    return [((token,), sample_inputs(token)) for token in search_tokens]


def solve_slide(match: str, seq: str) -> list[str]:
    elements = list(seq)
    for p in reversed(range(len(seq) - 1)):
        if elements[p] == match:
            elements[p] = elements[p + 1]
    return elements


def _sample_slide_inputs(rng: Random) -> list[InputGroup]:
    def sample_inputs(match: str) -> list[Input]:
        others = (_ALPHANUMERIC + "<<<<**??").replace(match, "")
        a, b = rng.sample(_ALPHANUMERIC.replace(match, ""), 2)
        distractor = "*" if match == "<" else "<"
        edge_cases = [
            a + b + a,
            match * 2 + a,
            a + match + distractor + b,
            a + match + "0" + match + b,
        ]
        edge_cases.append(a + match * (MAX_LENGTH - 2) + b)
        random_inputs = [
            _sample_marked_text(rng, others, match, n - 1) + rng.choice(others)
            for n in sample_lengths(rng, 2)
        ]
        return [*edge_cases, *random_inputs]

    matches = ["<", "*", "?", rng.choice(ascii_lowercase), rng.choice(digits[1:])]
    return [((match,), sample_inputs(match)) for match in matches]


def solve_add(seq: str) -> list[int]:
    return [int(digit) for digit in str(sum(map(int, seq.split("+")))).zfill(len(seq))]


def _sample_add_inputs(rng: Random) -> list[InputGroup]:
    def sample_sum(length: int) -> str:
        left = rng.randint(1, length - 2)
        return f"{sample_text(rng, digits, left)}+{sample_text(rng, digits, length - 1 - left)}"

    def sample_carry_sum(length: int) -> str:
        """Sample operands whose columns mostly sum to 9, so that carries propagate."""
        left = sample_text(rng, digits, (length - 1) // 2)
        right = [str(9 - int(d)) if rng.random() < 0.75 else rng.choice(digits) for d in left]
        return f"{left}+{''.join(right)}"

    def sample_carry_chain(nines: int) -> str:
        return f"{rng.randint(1, 8)}{'9' * nines}+{rng.randint(1, 9)}"

    nines = "9" * (MAX_LENGTH - 2)
    edge_cases = ["0+0", "9+9", "99+1", "1+999", "45+54", "007+05", f"{nines}+1", f"1+{nines}"]
    edge_cases += [
        f"{nines}+0",
        f"{nines[:32]}+{nines[:31]}",
        *map(sample_carry_chain, (2, 3, 5, 9, 17, 33, 61)),
    ]
    random_inputs = [
        sample_input(n)
        for sample_input in (sample_sum, sample_carry_sum)
        for n in sample_lengths(rng, 5, min_length=3)
    ]
    return [((), [*edge_cases, *random_inputs])]


_ORACLES_AND_SAMPLERS: dict[
    str, tuple[Callable[..., list[Any]], Callable[[Random], list[InputGroup]]]
] = {
    "index": (solve_index, _sample_index_inputs),
    "shift": (solve_shift, _sample_shift_inputs),
    "ralign": (solve_ralign, _sample_ralign_inputs),
    "split": (solve_split, _sample_split_inputs),
    "minimum": (solve_minimum, _sample_minimum_inputs),
    "first": (solve_first, _sample_first_inputs),
    "slide": (solve_slide, _sample_slide_inputs),
    "add": (solve_add, _sample_add_inputs),
}
EVAL_PUZZLE_NAMES = tuple(_ORACLES_AND_SAMPLERS)


@cache
def load_eval_puzzles() -> dict[str, Puzzle]:
    dataset = files("engine.rasp.puzzles").joinpath("transformer_puzzles_dataset.json")
    puzzles = {}
    for row in json.loads(dataset.read_text(encoding="utf-8")):
        name, arguments, sequence = (
            row["challenge_id"],
            row["example_arguments"],
            row["example_input"],
        )
        oracle, sample_inputs = _ORACLES_AND_SAMPLERS[name]
        puzzles[name] = Puzzle(
            name=name,
            signature=row["code_template"].removeprefix("def ").removesuffix(":"),
            description=row["description"],
            domain=row["domain"],
            helpers=tuple(row["helpers"]),
            reference=PROGRAMS[name],
            oracle=oracle,
            sample_inputs=sample_inputs,
            example=Case(tuple(arguments), sequence, oracle(*arguments, sequence)),
        )
    return puzzles
