"""The levels. Each fixes a puzzle size, a mix of clues and a range of depths, in inference steps.

Below `FIRST_ANSWER_ONLY_LEVEL`, the steps are those of a written proof, and double every two
levels. From there the clues are mostly parity clues, the steps are those of the fastest built-in
search, and they nearly triple with each level.
"""

import math

from engine.csp.generation.clue_templates import ClueDistribution
from engine.csp.generation.depth_targeting import ProofLevelSpec
from engine.csp.generation.parity_puzzles import ClueForm, ParityLevelSpec
from engine.csp.settings import FIRST_ANSWER_ONLY_LEVEL

DEPTH_TOLERANCE = 1.6
"""A task's depth is within this factor of its level's target."""

# The sampling weight of each clue type.
_BASIC = {"direct": 2, "negative": 4, "relationship": 4}
_CLASSIC = {"direct": 2, "negative": 10, "relationship": 4, "either": 10, "combination": 4}
_CLASSIC |= {"order": 4, "difference": 3, "neither": 4, "all_different": 3}
_ALL = _CLASSIC | {"direct": 1, "negative": 6, "relationship": 1, "either": 6, "combination": 2}
_ALL |= {"at": 1, "not_at": 4, "directly_left": 1, "left_of": 6, "next_to": 4, "gap": 2}
_ALL |= {"order": 8, "difference": 2, "between": 2, "at_end": 2, "or": 4, "if": 2}
_WEAK = _ALL | {"negative": 10, "next_to": 8, "between": 12, "or": 40, "if": 40}

# People, attributes, clue weights, distractors, and minimum fraction of steps under assumptions.
_PROOF_LEVELS = {
    0: (2, 1, {"direct": 1}, 0, 0),
    1: (3, 1, _BASIC, 0, 0),
    2: (2, 2, _BASIC, 0, 0),
    3: (3, 2, _BASIC, 0, 0),
    4: (3, 2, _CLASSIC, 0, 0),
    5: (4, 2, _CLASSIC, 0, 0),
    6: (3, 3, _CLASSIC, 0, 0),
    7: (4, 3, _CLASSIC, 0, 0),
    8: (5, 3, _CLASSIC, 1, 0),
    9: (4, 4, _CLASSIC, 1, 0),
    10: (4, 4, _ALL, 2, 0),
    11: (5, 3, _ALL, 2, 0),
    12: (4, 5, _ALL, 3, 0),
    13: (4, 4, _WEAK, 3, 0.35),
    14: (5, 3, _WEAK, 4, 0.5),
}

# People, attributes, and the percentage of clues of each form.
_PARITY_LEVELS: dict[int, tuple[int, int, dict[ClueForm, int]]] = {
    15: (5, 4, {"plain": 32, "disjunction": 26, "two_way": 34, "three_way": 8}),
    16: (5, 4, {"plain": 21, "disjunction": 25, "two_way": 44, "three_way": 10}),
    17: (5, 4, {"plain": 12, "disjunction": 22, "two_way": 56, "three_way": 10}),
    18: (5, 4, {"plain": 5, "disjunction": 17, "two_way": 66, "three_way": 12}),
    19: (6, 3, {"disjunction": 15, "two_way": 73, "three_way": 12}),
    20: (6, 3, {"two_way": 77, "three_way": 23}),
    21: (6, 4, {"two_way": 88, "three_way": 12}),
    22: (7, 3, {"two_way": 78, "three_way": 22}),
    23: (7, 3, {"two_way": 62, "three_way": 38}),
    24: (7, 4, {"two_way": 78, "three_way": 22}),
}


def get_target_depth(level: int) -> float:
    """Return the number of inference steps that the tasks of `level` are sampled around."""
    if level < FIRST_ANSWER_ONLY_LEVEL:
        return float(2 * 2 ** (level / 2))
    return float(2600 * 2.92 ** (level - FIRST_ANSWER_ONLY_LEVEL))


def get_level_spec(level: int) -> ProofLevelSpec | ParityLevelSpec:
    """Return the generation parameters of `level`."""
    depth = get_target_depth(level)
    step_range = range(math.ceil(depth / DEPTH_TOLERANCE), math.floor(depth * DEPTH_TOLERANCE) + 1)
    if level >= FIRST_ANSWER_ONLY_LEVEL:
        return ParityLevelSpec(*_PARITY_LEVELS[level], step_range)
    person_count, attribute_count, weights, distractor_count, fraction = _PROOF_LEVELS[level]
    distribution = ClueDistribution(person_count, attribute_count, tuple(weights.items()))
    return ProofLevelSpec(distribution, distractor_count, step_range, fraction)
