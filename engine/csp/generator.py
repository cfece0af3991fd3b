"""Puzzle generation by index: rejection sampling for a tier or a level, then certification."""

import random
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np

from engine.csp.generation.clue_sampling import sample_candidate
from engine.csp.generation.clue_templates import (
    DIRECTIONAL_CLUE_TYPES,
    HOUSE_CLUE_TYPES,
    ClueDistribution,
    build_template_set,
)
from engine.csp.generation.depth_targeting import generate_proof_puzzle
from engine.csp.generation.distractors import add_distractors
from engine.csp.generation.parity_puzzles import ParityLevelSpec, generate_parity_puzzle
from engine.csp.levels import get_level_spec
from engine.csp.model.clues import Clue
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.model.tiers import TIERS, Tier
from engine.csp.settings import ClueType, LogicSettings
from engine.csp.solvers.constraint_table import Ints
from engine.csp.solvers.difficulty import is_solved_by_one_assumption, measure_difficulty
from engine.csp.solvers.exact import certify_unique_solution, classify_difficulty
from engine.errors import InputError
from engine.kernels import create_rng_state
from engine.seeding import rng_from
from engine.settings import Split

DEFAULT_TIER_WEIGHTS: dict[Tier, float] = {"easy": 0.3, "medium": 0.4, "hard": 0.3}
SIZES: dict[Tier, list[tuple[int, int]]] = {
    "easy": [(3, 4), (4, 3), (4, 4), (4, 5)],
    "medium": [(4, 4), (5, 3), (5, 4)],
    "hard": [(5, 4), (5, 5), (6, 4), (6, 5)],
    "expert": [(7, 4), (7, 5), (8, 4)],
}

# Sampling weights. Minimization removes most weak clues, so their weights are higher.
DEFAULT_WEIGHTS = {"direct": 4, "negative": 14, "relationship": 6, "either": 8, "combination": 4}
POSITIONAL_WEIGHTS = {
    "at": 3,
    "not_at": 4,
    "directly_left": 3,
    "left_of": 5,
    "next_to": 3,
    "gap": 2,
}
OTHER_WEIGHTS = {"order": 6, "difference": 3, "neither": 6, "all_different": 4}
OTHER_WEIGHTS |= {"between": 3, "at_end": 3, "or": 6, "if": 8}
TIER_CLUE_WEIGHTS: dict[Tier | None, dict[str, int]] = {
    # Clues with names would let a heuristic guess small puzzles.
    "easy": {"direct": 3, "relationship": 11},
    # Interdependent either/or clues make a puzzle require assumptions.
    "hard": {"direct": 5, "negative": 20, "either": 17},
}

# Work is counted in the propagator's units.
CHECK_WORK = 4_000_000
"""A candidate is rejected if one redundancy check takes more, which bounds its grading time."""
CANDIDATE_WORK = 10_000
TRIAL_WORK = 400_000_000
"""The total work limit of the feasibility trials for one set of settings: under two seconds."""
TRIAL_PUZZLES = 3
TASK_WORK = 200 * TRIAL_WORK


class PuzzleSpec(NamedTuple):
    """The target tier (None for any) and the clue distribution of a puzzle."""

    tier: Tier | None
    distribution: ClueDistribution


class Candidate(NamedTuple):
    clues: list[Clue]
    redundant: Ints
    """The table rows of the redundant clues."""
    solution: Solution
    tier: Tier


class GeneratedPuzzle(NamedTuple):
    puzzle: Puzzle
    tier: Tier
    search_steps: int | None = None
    """At an answer-only level, the steps of the search that proves the solution unique."""


def generate_puzzle(settings: LogicSettings, split: Split, index: int) -> GeneratedPuzzle:
    """Return puzzle number `index` of `split`, after CP-SAT has certified its uniqueness."""
    search_steps = None
    if settings.level is None:
        puzzle, solution, tier = _generate_by_tier(settings, split, index)
    else:
        rng = rng_from("logic", split, settings.seed, index, settings.level)
        spec = get_level_spec(settings.level)
        if isinstance(spec, ParityLevelSpec):
            puzzle, solution, search_steps = generate_parity_puzzle(spec, split, rng)
            puzzle = replace(puzzle, known_solution=solution)
        else:
            puzzle, solution = generate_proof_puzzle(spec, split, rng)
        tier, _ = classify_difficulty(puzzle, puzzle.get_constraints(), solution)
    certify_unique_solution(puzzle, solution)
    return GeneratedPuzzle(puzzle, tier, search_steps)


def check_feasible(settings: LogicSettings) -> None:
    """Raise `InputError` if `size` and `clue_types` in `settings` cannot give a requested tier."""
    if settings.level is None:
        _get_specs(settings, _get_tier_weights(settings))


def _generate_by_tier(
    settings: LogicSettings, split: Split, index: int
) -> tuple[Puzzle, Solution, Tier]:
    rng = rng_from("logic", split, settings.seed, index)
    tier_weights = _get_tier_weights(settings)
    tier = _schedule_tiers(tuple(tier_weights.items()))[index % 100] if tier_weights else None
    spec = rng.choice(_get_specs(settings, tier_weights)[tier])
    candidate = _sample_matching_candidate(spec, rng, np.array([TASK_WORK]))
    if candidate is None:
        raise InputError(_describe_infeasible_spec(spec))
    rng.shuffle(candidate.clues)
    entities, clues = spec.distribution.sample_entities(split, rng), candidate.clues
    if settings.red_herrings:
        redundant = build_template_set(spec.distribution).decode_clues(candidate.redundant)
        puzzle = add_distractors(
            entities, clues, redundant, candidate.solution, settings.red_herrings, rng
        )
        return puzzle, candidate.solution, candidate.tier
    return entities.create_puzzle(clues), candidate.solution, candidate.tier


def _get_tier_weights(settings: LogicSettings) -> Mapping[Tier, float]:
    """Return the weight of each tier in `settings`, or an empty mapping if any tier is accepted."""
    tier_weights = settings.difficulty_distribution or (
        {} if settings.size else DEFAULT_TIER_WEIGHTS
    )
    return {tier: tier_weights[tier] for tier in TIERS if tier_weights.get(tier)}


@lru_cache(maxsize=256)
def _schedule_tiers(tier_weights: tuple[tuple[Tier, float], ...]) -> list[Tier]:
    """Return a cycle of 100 tiers, round-robin by `tier_weights` so short prefixes are mixed."""
    total = sum(weight for _, weight in tier_weights)
    schedule: list[Tier] = []
    for count in range(1, 101):
        deficits = {
            tier: count * (weight / total) - schedule.count(tier) for tier, weight in tier_weights
        }
        schedule.append(max(deficits, key=deficits.__getitem__))
    return schedule


def _get_specs(
    settings: LogicSettings, tier_weights: Mapping[Tier, float]
) -> dict[Tier | None, list[PuzzleSpec]]:
    size = (settings.size[0], settings.size[1]) if settings.size else None
    tiers: tuple[Tier | None, ...] = tuple(tier_weights) or (None,)
    return _find_feasible_specs(tiers, size, frozenset(settings.clue_types or ()))


@lru_cache(maxsize=256)
def _find_feasible_specs(
    tiers: tuple[Tier | None, ...], size: tuple[int, int] | None, clue_types: frozenset[str]
) -> dict[Tier | None, list[PuzzleSpec]]:
    """Return, for each of `tiers`, the specs that produce puzzles within `TRIAL_WORK`."""
    requested = {
        tier: [
            PuzzleSpec(tier, ClueDistribution(*dimensions, _get_clue_weights(tier, clue_types)))
            for dimensions in ([size] if size else SIZES[tier or "easy"])
        ]
        for tier in tiers
    }
    if not (size or clue_types):
        return requested
    feasible: dict[Tier | None, list[PuzzleSpec]] = {tier: [] for tier in tiers}
    work_left, remaining_count = TRIAL_WORK, sum(map(len, requested.values()))
    for tier, specs in requested.items():
        for spec in specs:
            work_limit = work_left // remaining_count
            rng, work_budget = rng_from("trial"), np.array([work_limit])
            # After several successes, failing within the far larger `TASK_WORK` is improbable.
            if all(
                _sample_matching_candidate(spec, rng, work_budget) for _ in range(TRIAL_PUZZLES)
            ):
                feasible[tier].append(spec)
            work_left -= work_limit - int(work_budget[0])
            remaining_count -= 1
        if not feasible[tier]:
            raise InputError(_describe_infeasible_spec(specs[-1]))
    return feasible


def _get_clue_weights(tier: Tier | None, clue_types: frozenset[str]) -> tuple[tuple[str, int], ...]:
    weights = DEFAULT_WEIGHTS | POSITIONAL_WEIGHTS | OTHER_WEIGHTS | TIER_CLUE_WEIGHTS.get(tier, {})
    selected_types = clue_types or (
        DEFAULT_WEIGHTS | POSITIONAL_WEIGHTS if tier == "expert" else DEFAULT_WEIGHTS
    )
    return tuple((name, weights[name]) for name in get_args(ClueType) if name in selected_types)


def _describe_infeasible_spec(spec: PuzzleSpec) -> str:
    tier, distribution = spec
    selected_types = list(distribution.clue_types)
    if tier == "expert" and not distribution.has_houses:
        return f"expert puzzles need positional clue_types: {list(HOUSE_CLUE_TYPES)}"
    if distribution.has_mirror_symmetry:
        return (
            f"clue_types {selected_types} gives no puzzles with one solution, since none tells "
            f"left from right; add one of {list(DIRECTIONAL_CLUE_TYPES)}"
        )
    puzzles = f"{tier} puzzles" if tier else "puzzles with one solution"
    size = [distribution.person_count, distribution.attribute_count]
    return (
        f"size {size} with clue_types {selected_types} gives no "
        f"{puzzles}, or too few to find promptly; change size, clue_types or "
        "difficulty_distribution, or use a level"
    )


def _sample_matching_candidate(
    spec: PuzzleSpec, rng: random.Random, work_budget: Ints
) -> Candidate | None:
    """Return a candidate that matches `spec`, or None if `work_budget` is exhausted first."""
    template_set = build_template_set(spec.distribution)
    person_count, has_houses = spec.distribution.person_count, spec.distribution.has_houses
    if (
        not template_set.patterns
        or spec.distribution.has_mirror_symmetry
        or (spec.tier == "expert" and not has_houses)
    ):
        return None
    rng_state = create_rng_state(rng.getrandbits(64))
    while work_budget[0] > 0:
        work_budget[0] -= CANDIDATE_WORK
        rows, kept_count, constraints, assignment = sample_candidate(
            rng_state, template_set.templates, template_set.shape, CHECK_WORK, True, work_budget
        )
        if not kept_count:
            continue
        tier = TIERS[
            measure_difficulty(constraints, person_count, has_houses, assignment, 0, work_budget)[0]
        ]
        if spec.tier in (None, tier):
            # The tier counts one search's assumptions; another branching order may need only one.
            if spec.tier == "expert" and is_solved_by_one_assumption(
                constraints, person_count, assignment, work_budget
            ):
                continue
            return Candidate(
                template_set.decode_clues(rows[:kept_count]),
                rows[kept_count:],
                tuple(assignment.tolist()),
                tier,
            )
    return None
