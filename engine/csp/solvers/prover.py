"""Builds a proof in which each step uses at most one clue and every assumption is explicit."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from engine.csp.model.puzzle import Fact, Puzzle, Solution
from engine.csp.solvers.exact import get_unique_solution
from engine.csp.solvers.proving.proof_builder import ProofBuilder, ProofLimitExceededError

__all__ = [
    "Proof",
    "ProofLimitExceededError",
    "ProofSize",
    "ProofStep",
    "build_proof",
    "derive_consequences",
    "iter_steps",
    "measure_proof",
    "serialize_proof",
]

PROOF_WORK = 30_000_000_000
MAX_STEPS = 100_000
DERIVED_PER_STEP = 3
"""Proving stops after deriving this many steps for each step that the proof may have."""
MAX_UNUSED_STEPS = 2_000
"""A tighter limit for `measure_proof`, since a long proof uses nearly all derived steps."""
MAX_IDLE_BUILDERS = 4
"""A builder maps 240 MB of virtual memory, and keeps the pages that its longest proof wrote."""

_idle_builders: deque[ProofBuilder] = deque(maxlen=MAX_IDLE_BUILDERS)
"""Builders to reuse. A thread removes the one that it uses, since the kernels release the GIL."""


class ProofStep(NamedTuple):
    """A fact with its reasons, or with the subproof that refutes its negation."""

    id: int
    """The step id, from 1, in preorder: a step precedes the steps of its subproof."""
    fact: Fact | None
    """The fact that the step derives, or None in a contradiction."""
    clue: int | None = None
    """The number of the clue that it uses, from 1."""
    premises: tuple[int, ...] = ()
    """The ids of earlier steps. The facts that were known before have the ids -1, -2, and so on."""
    subproof: tuple["ProofStep", ...] = ()
    """In a proof by contradiction: the negated fact, its consequences, and a contradiction."""

    def get_used_clues(self) -> tuple[int, ...]:
        """Return the numbers of the clues that this step or its subproof uses."""
        return tuple(sorted({step.clue for step in iter_steps([self]) if step.clue}))

    def get_external_premises(self) -> tuple[int, ...]:
        """Return the ids of the earlier steps that this step or its subproof uses."""
        cited = {premise for step in iter_steps([self]) for premise in step.premises}
        return tuple(sorted(premise for premise in cited if premise < self.id))


Proof = tuple[ProofStep, ...]


class ProofSize(NamedTuple):
    steps: int
    assumption_step_count: int
    """The number of steps that are inside a subproof."""
    assumption_count: int
    nesting: int
    clues: frozenset[int]
    """The numbers of the clues that the proof uses."""


def iter_steps(steps: Iterable[ProofStep]) -> Iterator[ProofStep]:
    """Yield `steps` and the steps of their subproofs, in preorder."""
    for step in steps:
        yield step
        if step.subproof:
            yield from iter_steps(step.subproof)


@lru_cache(maxsize=256)
def build_proof(puzzle: Puzzle, known: tuple[Fact, ...] = ()) -> Proof:
    """Return steps that assign every value and house to a name, given the true facts `known`.

    Every step and premise is needed, and the easiest values come first.

    Raises:
        NoUniqueSolutionError: `puzzle` does not have exactly one solution.
        ProofLimitExceededError: The proof exceeds `PROOF_WORK` or `MAX_STEPS`.
    """
    solution = get_unique_solution(puzzle)
    if any((solution[fact.a] == solution[fact.b]) != fact.same for fact in known):
        raise AssertionError(f"known must hold only true facts, got {known}")
    return _build_steps(puzzle, solution, known, MAX_STEPS, DERIVED_PER_STEP * MAX_STEPS)


def derive_consequences(puzzle: Puzzle, known: Sequence[Fact]) -> Proof:
    """Return the steps that inference alone derives from `known`, which may be false.

    The steps end at a fixpoint or with a contradiction. `puzzle` may have any number of solutions.
    """
    return _build_steps(puzzle, None, known, MAX_STEPS, DERIVED_PER_STEP * MAX_STEPS)


def measure_proof(
    puzzle: Puzzle, max_steps: int = MAX_STEPS, solution: Solution | None = None
) -> ProofSize | None:
    """Return the size of the proof of `puzzle`, or None once it is likely to exceed `max_steps`."""
    max_derived = min(DERIVED_PER_STEP * max_steps, max_steps + MAX_UNUSED_STEPS)
    try:
        proof = _build_steps(
            puzzle, solution or get_unique_solution(puzzle), (), max_steps, max_derived
        )
    except ProofLimitExceededError:
        return None
    steps = [*iter_steps(proof)]
    assumption_count = sum(bool(step.subproof) for step in steps)
    clues = frozenset(step.clue for step in steps if step.clue)
    return ProofSize(
        len(steps), len(steps) - len(proof), assumption_count, _measure_nesting(proof), clues
    )


def serialize_proof(puzzle: Puzzle, steps: Iterable[ProofStep]) -> list[dict[str, Any]]:
    """Return `steps` in the public JSON format."""
    serialized = []
    for step in steps:
        entry: dict[str, Any] = {"id": step.id}
        if fact := step.fact:
            entry |= {
                "items": [puzzle.get_label(fact.a), puzzle.get_label(fact.b)],
                "same": fact.same,
            }
        if step.subproof:
            entry["suppose"] = serialize_proof(puzzle, step.subproof)
        else:
            entry |= {"clues": [step.clue] if step.clue else [], "from": list(step.premises)}
        serialized.append(entry)
    return serialized


def _measure_nesting(steps: Proof) -> int:
    return max((1 + _measure_nesting(step.subproof) for step in steps if step.subproof), default=0)


def _build_steps(
    puzzle: Puzzle,
    solution: Solution | None,
    known: Sequence[Fact],
    max_steps: int,
    max_derived: int,
) -> Proof:
    try:
        builder = _idle_builders.pop()
    except IndexError:
        builder = ProofBuilder()
    try:
        rows, premise_ids = builder.build_step_table(
            puzzle, solution, known, PROOF_WORK, max_derived
        )
    finally:
        _idle_builders.append(builder)
    if len(rows) > max_steps:
        raise ProofLimitExceededError
    return _decode_steps(enumerate(rows, 1), premise_ids)


def _decode_steps(rows: Iterator[tuple[int, list[int]]], premise_ids: tuple[int, ...]) -> Proof:
    """Return the steps for the `rows` of a `StepTable`, each given with its id."""
    create = tuple.__new__  # twice as fast as the constructor of a named tuple
    return tuple(
        [
            create(
                ProofStep,
                (
                    step_id,
                    _get_fact(a, b, same),
                    clue or None,
                    premise_ids[start:end],
                    _decode_steps(islice(rows, subproof_size), premise_ids)
                    if subproof_size
                    else (),
                ),
            )
            for step_id, (a, b, same, clue, start, end, subproof_size) in rows
        ]
    )


@lru_cache(maxsize=8192)  # item indices are small, so the same facts recur across puzzles
def _get_fact(a: int, b: int, same: int) -> Fact | None:
    return None if b < 0 else Fact(a, b, same == 1)
