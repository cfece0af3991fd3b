"""Distractors (the setting `red_herrings`): true statements that the proof does not cite.

A distractor is a redundant clue, or an irrelevant statement about a trait that is in no category.
Each trait is mentioned once, so irrelevant statements neither conflict nor imply anything.
"""

import random
from collections.abc import Sequence

from engine.csp.english.clue_renderer import ClueRenderer
from engine.csp.english.sentence_templates import (
    DISTRACTOR,
    DISTRACTOR_TEMPLATES,
    HOUSE_DISTRACTOR_TEMPLATES,
    parse_template,
)
from engine.csp.english.vocabulary import TRAITS_BY_VERB
from engine.csp.generation.entity_sampling import Entities
from engine.csp.model.clues import Clue
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.solvers.exact import classify_difficulty
from engine.csp.solvers.prover import ProofLimitExceededError, build_proof, iter_steps

MAX_ROUNDS = 4
"""How many redundant clues are tried at one index before an irrelevant statement is used."""


def sample_irrelevant_statements(puzzle: Puzzle, count: int, rng: random.Random) -> list[Clue]:
    renderer = ClueRenderer(puzzle)
    template_names = [
        template_name
        for template_name in DISTRACTOR_TEMPLATES
        if puzzle.has_houses or template_name not in HOUSE_DISTRACTOR_TEMPLATES
    ]
    statements = []
    for trait in _sample_traits(count, rng):
        template_name = rng.choice(template_names)
        if any(segment.role == "house" for segment in parse_template(template_name, True)):
            subject = puzzle.get_house_item(rng.randint(1, puzzle.person_count))
        else:
            subject = rng.randrange(len(puzzle.values))
        statements.append(
            DISTRACTOR._replace(
                text=f"{renderer.render_template(template_name, (subject, trait))}."
            )
        )
    return statements


def _sample_traits(count: int, rng: random.Random) -> list[str]:
    """Sample `count` traits round-robin by verb.

    Two traits with one verb would suggest two different people.
    """
    verbs = rng.sample(TRAITS_BY_VERB, min(count, len(TRAITS_BY_VERB)))
    by_verb = [rng.sample(traits, min(count, len(traits))) for traits in verbs]
    return [trait for round_traits in zip(*by_verb, strict=False) for trait in round_traits][:count]


def insert_clues_randomly(
    clues: Sequence[Clue], others: Sequence[Clue], rng: random.Random
) -> list[Clue]:
    """Return `clues` in order, with each of `others` inserted at a random index."""
    mixed = list(clues)
    for other in others:
        mixed.insert(rng.randint(0, len(mixed)), other)
    return mixed


def add_distractors(
    entities: Entities,
    required: Sequence[Clue],
    redundant: Sequence[Clue],
    solution: Solution,
    count: int,
    rng: random.Random,
) -> Puzzle:
    """Return the puzzle with `count` distractors, up to half from `redundant`, at the same tier."""
    base_puzzle = entities.create_puzzle(required)
    tier, _ = classify_difficulty(base_puzzle, base_puzzle.get_constraints(), solution)
    statements = sample_irrelevant_statements(base_puzzle, count, rng)
    clues = insert_clues_randomly(required, statements, rng)
    statements_by_index = {
        clues.index(statement): statement for statement in statements[: count // 2]
    }
    candidates = filter_distinct_clues(required, redundant)
    rng.shuffle(candidates)

    def preserves_tier(index: int, clue: Clue) -> bool:
        trial = entities.create_puzzle([*clues[:index], clue, *clues[index + 1 :]])
        return classify_difficulty(trial, trial.get_constraints(), solution)[0] == tier

    pending_indices = [*statements_by_index]
    for round_number in range(MAX_ROUNDS + len(statements_by_index)):
        for index in pending_indices:
            clues[index] = statements_by_index[index]
            attempts = (candidates.pop() for _ in range(min(MAX_ROUNDS, len(candidates))))
            if round_number < MAX_ROUNDS:
                clues[index] = next(
                    (c for c in attempts if preserves_tier(index, c)), statements_by_index[index]
                )
        puzzle = entities.create_puzzle(clues)
        replaced_indices = [
            index for index in statements_by_index if clues[index] != statements_by_index[index]
        ]
        pending_indices = _find_cited_indices(puzzle, replaced_indices) if replaced_indices else []
        if (
            not pending_indices
            and classify_difficulty(puzzle, puzzle.get_constraints(), solution)[0] == tier
        ):
            return puzzle
        pending_indices = pending_indices or replaced_indices
    return entities.create_puzzle(
        [statements_by_index.get(index, clue) for index, clue in enumerate(clues)]
    )


def filter_distinct_clues(required: Sequence[Clue], redundant: Sequence[Clue]) -> list[Clue]:
    """Return the clues of `redundant` whose item set no other clue has."""
    used_item_sets = {frozenset(clue.get_items()) for clue in required}
    by_items = {frozenset(clue.get_items()): clue for clue in redundant}
    return [clue for items, clue in by_items.items() if items not in used_item_sets]


def _find_cited_indices(puzzle: Puzzle, indices: list[int]) -> list[int]:
    try:
        cited = {step.clue for step in iter_steps(build_proof(puzzle))}
    except ProofLimitExceededError:
        return indices
    return [index for index in indices if index + 1 in cited]
