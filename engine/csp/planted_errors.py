"""Proofs with a planted error, as training data for process reward models.

An error is a mutation of one step that keeps its sentence form, its categories and its number of
citations, so the step's own text does not reveal it. The rest of the proof is then derived again
from the mutated step. Nothing here assigns labels: `grading.step_labels` does.
"""

import random
from collections.abc import Iterator
from dataclasses import replace

from engine.csp.english.sentence_templates import DISTRACTOR
from engine.csp.grading.citations import build_cited_steps
from engine.csp.grading.entailment import (
    Premises,
    SatisfiabilityQuery,
    WorkBudget,
    WorkLimitExceededError,
    get_puzzle_context,
)
from engine.csp.model.puzzle import Puzzle
from engine.csp.players import get_proof_steps
from engine.csp.reply_parser.steps import Step, render_steps
from engine.csp.solvers.prover import build_proof, derive_consequences
from engine.messages import Message, assistant

ERROR_RATE = 0.28
"""The probability of an error, per step per cell. It is about a half for the default tasks.

If it did not grow with the proof, the sentence forms of long proofs would indicate a valid step.
"""
MIN_ERROR_PROBABILITY, MAX_ERROR_PROBABILITY = 0.3, 0.8
UNSUPPORTED_PROBABILITY = 0.6
"""The probability of trying an unsupported error first.

It exceeds 0.5 because some steps allow none.
"""
MAX_CANDIDATES = 12
CANDIDATE_WORK = 4_000_000


def sample_proof_message(puzzle: Puzzle, rng: random.Random) -> Message:
    """Return a reply to `puzzle` with one deduction per line and at most one planted error."""
    steps = [*get_proof_steps(puzzle).values()]
    probability = ERROR_RATE * len(steps) / len(puzzle.cells)
    if rng.random() < min(max(probability, MIN_ERROR_PROBABILITY), MAX_ERROR_PROBABILITY):
        steps = plant_error(puzzle, steps, rng.randrange(len(steps)), rng)
    lines = [render_steps(puzzle, [step])[0] for step in steps]
    return assistant("\n".join(["<deductions>", *lines, "</deductions>"]))


def plant_error(puzzle: Puzzle, steps: list[Step], index: int, rng: random.Random) -> list[Step]:
    """Return `steps[:index]`, an invalid variant of `steps[index]`, and its consequences."""
    facts = [step.fact for step in steps[:index]]
    premises, error = Premises.from_facts(facts), None
    if rng.random() < UNSUPPORTED_PROBABILITY:
        error = _sample_unsupported_step(puzzle, steps[index], premises, rng)
    if error:
        known = (*facts, error.fact)
        continuation = build_proof(puzzle, known)
    else:
        error = _sample_false_step(puzzle, steps[index], premises, rng)
        known = (error.fact, *facts)  # the error overrides any earlier fact that it contradicts
        continuation = derive_consequences(_remove_misapplied_clue(puzzle, error), known)
    return [*steps[:index], error, *build_cited_steps(puzzle, continuation, known).values()]


def _sample_unsupported_step(
    puzzle: Puzzle, step: Step, premises: Premises, rng: random.Random
) -> Step | None:
    """Return a true variant of `step` that its clues and `premises` do not imply, or None."""
    context = get_puzzle_context(puzzle)
    other_facts = [v for v in _iter_item_variants(puzzle, step) if context.is_true(v.fact)]
    other_citations = [*_iter_citation_variants(puzzle, step, rng)]
    candidates = []
    for variants in rng.sample([other_facts, other_citations], 2):
        candidates += rng.sample(variants, min(len(variants), MAX_CANDIDATES))
    for candidate in candidates:
        query = SatisfiabilityQuery(context, candidate.fact.negate(), premises, candidate.clues)
        try:
            if query.find_solution(WorkBudget(CANDIDATE_WORK)):
                return candidate
        except WorkLimitExceededError:
            continue
    return None


def _sample_false_step(puzzle: Puzzle, step: Step, premises: Premises, rng: random.Random) -> Step:
    """Return `step` with one item changed so that it is false, if possible consistently so far."""
    context = get_puzzle_context(puzzle)
    candidates = [
        variant
        for variant in _iter_item_variants(puzzle, step)
        if not context.is_true(variant.fact) and (variant.a == step.a or variant.b == step.b)
    ]
    rng.shuffle(candidates)
    for candidate in candidates:
        query = SatisfiabilityQuery(context, candidate.fact, premises, ())
        if not query.is_refuted_by_propagation(WorkBudget(CANDIDATE_WORK)):
            return candidate
    return candidates[0]


def _iter_item_variants(puzzle: Puzzle, step: Step) -> Iterator[Step]:
    """Yield `step` with each pair of items from the same two categories."""
    for a in puzzle.get_category_items(puzzle.get_category(step.a)):
        for b in puzzle.get_category_items(puzzle.get_category(step.b)):
            yield step._replace(a=a, b=b)


def _iter_citation_variants(puzzle: Puzzle, step: Step, rng: random.Random) -> Iterator[Step]:
    """Yield `step` with one random citation replaced by each clue that it does not cite."""
    if step.clues:
        kept = {*step.clues} - {rng.choice(step.clues)}
        for number in range(1, len(puzzle.clues) + 1):
            if number not in step.clues:
                yield step._replace(clues=tuple(sorted({*kept, number})))


def _remove_misapplied_clue(puzzle: Puzzle, error: Step) -> Puzzle:
    """Return `puzzle` without the one clue that `error` cites, which a solver would not recheck."""
    if len(error.clues) != 1:
        return puzzle
    clues = [*puzzle.clues]
    clues[error.clues[0] - 1] = DISTRACTOR
    relaxed = replace(puzzle, clues=tuple(clues))
    return relaxed if relaxed.has_houses == puzzle.has_houses else puzzle
