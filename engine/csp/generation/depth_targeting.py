"""Rejection sampling of a puzzle whose written proof has a target number of steps.

Removing a redundant clue lengthens the proof, since what it stated must then be derived. So a
candidate whose proof is too long gets back the clues that were removed last, and one whose proof is
too short is rejected.
"""

import random
from typing import NamedTuple

import numpy as np

from engine.csp.generation.clue_sampling import sample_candidate
from engine.csp.generation.clue_templates import ClueDistribution, build_template_set
from engine.csp.generation.distractors import (
    filter_distinct_clues,
    insert_clues_randomly,
    sample_irrelevant_statements,
)
from engine.csp.generation.entity_sampling import Entities
from engine.csp.model.clues import Clue
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.solvers.prover import measure_proof
from engine.kernels import create_rng_state
from engine.settings import Split

MAX_CANDIDATES = 1000
"""The limit on candidates. A level needs only a few, so only a defect reaches it."""
CANDIDATE_WORK, CHECK_WORK = 10**11, 1_500_000
FIRST_RESTORE_COUNT = 2


class ProofLevelSpec(NamedTuple):
    distribution: ClueDistribution
    distractor_count: int
    step_range: range
    """The accepted numbers of proof steps."""
    min_assumption_fraction: float
    """The minimum fraction of the steps that lie under an assumption."""


def generate_proof_puzzle(
    spec: ProofLevelSpec, split: Split, rng: random.Random
) -> tuple[Puzzle, Solution]:
    """Return a puzzle of `split` whose proof matches `spec`, and its unique solution."""
    template_set = build_template_set(spec.distribution)
    entities = spec.distribution.sample_entities(split, rng)
    rng_state = create_rng_state(rng.getrandbits(64))
    for _ in range(MAX_CANDIDATES):
        work_budget = np.array([CANDIDATE_WORK])
        rows, kept_count, _, assignment = sample_candidate(
            rng_state, template_set.templates, template_set.shape, CHECK_WORK, False, work_budget
        )
        if kept_count:
            required = template_set.decode_clues(rows[:kept_count])
            removed = template_set.decode_clues(rows[kept_count : 2 * kept_count])
            redundant = filter_distinct_clues(required, removed)
            solution = tuple(assignment.tolist())
            if puzzle := _fit_proof_length(spec, entities, required, redundant, solution, rng):
                return puzzle, solution
    raise RuntimeError(f"none of {MAX_CANDIDATES} candidates has a step count in {spec.step_range}")


def _fit_proof_length(
    spec: ProofLevelSpec,
    entities: Entities,
    clues: list[Clue],
    redundant: list[Clue],
    solution: Solution,
    rng: random.Random,
) -> Puzzle | None:
    """Restore `redundant` clues while the proof is too long. Return None if it misses `spec`."""
    rng.shuffle(clues)
    puzzle = entities.create_puzzle(clues)
    distractors = sample_irrelevant_statements(puzzle, spec.distractor_count, rng)
    clues, restore_count = insert_clues_randomly(clues, distractors, rng), FIRST_RESTORE_COUNT
    while True:
        puzzle = entities.create_puzzle(clues)
        if size := measure_proof(puzzle, spec.step_range[-1], solution):
            has_assumptions = (
                size.assumption_step_count >= spec.min_assumption_fraction * size.steps
            )
            return puzzle if size.steps in spec.step_range and has_assumptions else None
        if not redundant:
            return None
        clues = insert_clues_randomly(clues, redundant[:restore_count], rng)
        redundant, restore_count = redundant[restore_count:], 2 * restore_count
