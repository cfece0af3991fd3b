"""Generates strings whose edit distance is hard to predict from any cheap estimate.

The answer is one number, so an estimate with a constant bias is as good as an exact one. Each task
therefore samples its distance from a range. Hill climbing then resamples characters until the
strings have that distance and the banded and beam searches all report at least the top of the
range. A small alphabet makes random matches common, so shared n-grams are uninformative too.

From `FIRST_SHIFTED_LEVEL`, `shifted_alignment` reaches a wider range than hill climbing alone.
"""

from collections import Counter
from collections.abc import Sequence
from math import isqrt, sqrt
from operator import ne
from random import Random
from statistics import fmean

from rapidfuzz.distance import Levenshtein

from engine.dp.answer import Answer
from engine.dp.edit_distance.instance import EditDistance
from engine.dp.edit_distance.shifted_alignment import generate_shifted_pair
from engine.dp.shared.depth import get_target_depth, is_depth_in_range
from engine.dp.shared.spec import SplitPredicate
from engine.dp.shared.string_pair import StringPair
from engine.dp.shared.wavefront import Aligner, SearchLimits, encode_string, split_into_chunks

ALPHABET_SIZE = 3
RANDOM_DISTANCE_PERCENT = 44  # the distance of long random strings, as a percentage of their length
MIN_DISTANCE = 2  # the prompt's example is 1
LEVEL_STEPS_PER_CHARACTER, DIFFICULTY_STEPS_PER_CHARACTER = 50, 5
MAX_STEPS = 3_000
FIRST_SHIFTED_LEVEL = 9
MIN_SEARCH_LENGTH = 10
"""Below this length, any alignment is as much work as the table."""
MAX_LENGTH_COUNTED = 4_000
NGRAM_LENGTH = 6
# The heuristic's regression coefficients, by least squares on generated tasks.
INTERCEPT, SEARCH_COEFFICIENT, NGRAM_COEFFICIENT = 1.35, 0.6, -0.3


def generate_at_difficulty(
    rng: Random, difficulty: int, is_in_split: SplitPredicate
) -> EditDistance:
    """Return strings of about `2 * difficulty + 24` characters."""
    return _generate_strings(rng, 2 * difficulty + 24, DIFFICULTY_STEPS_PER_CHARACTER, is_in_split)


def generate_at_level(rng: Random, level: int, is_in_split: SplitPredicate) -> EditDistance:
    """Return strings whose depth is in the range of `level`."""
    typical_distance = isqrt(get_target_depth(level))
    if level >= FIRST_SHIFTED_LEVEL:
        pair = generate_shifted_pair(rng, typical_distance, ALPHABET_SIZE)
        a, b = pair.render_strings(is_in_split)
        return EditDistance(a=a, b=b)
    length = (
        100 * typical_distance // RANDOM_DISTANCE_PERCENT + 1 if level > 2 else (3, 4, 6)[level]
    )
    while True:
        instance = _generate_strings(rng, length, LEVEL_STEPS_PER_CHARACTER, is_in_split)
        distance = Levenshtein.distance(instance.a, instance.b)
        if distance >= MIN_DISTANCE and is_depth_in_range(level, compute_depth(instance)):
            return instance


def compute_depth(instance: EditDistance) -> int | None:
    """Count the furthest-reaching cells up to `instance`'s distance, or return None if too many."""
    if len(instance.a + instance.b) > MAX_LENGTH_COUNTED:
        return None
    return _create_aligner(instance.a, instance.b).count_states(SearchLimits())


def solve_heuristically(instance: EditDistance) -> Answer:
    """Return a regression estimate of the edit distance of `instance`."""
    chunks = split_into_chunks(instance.a, instance.b)
    return Answer(sum(_estimate_distance(a, b) for a, b in chunks))


def guess_answer(instance: EditDistance, rng: Random) -> Answer:
    """Return a uniform sample of the distances that the string lengths of `instance` allow."""
    min_length, max_length = sorted((len(instance.a), len(instance.b)))
    return Answer(rng.randint(max_length - min_length, max_length))


def _create_aligner(a: str, b: str) -> Aligner:
    return Aligner(encode_string(a), encode_string(b), allow_substitution=True)


def _estimate_distance(a: str, b: str) -> int:
    """Estimate the edit distance of `a` and `b`.

    The midpoint of the distance range is adjusted by the search results and the shared n-grams.
    """
    length = min(len(a), len(b))
    if length < MIN_SEARCH_LENGTH:
        return _compute_hamming_distance(a, b)
    searches, distances = _get_searches(length), _get_distance_range(length)
    held_out_search = SearchLimits(lag=searches[-1].lag + 1)
    upper_bound = min(map(_create_aligner(a, b).compute_cost, [*searches, held_out_search]))
    estimate = fmean(distances) + INTERCEPT + SEARCH_COEFFICIENT * (upper_bound - distances[-1])
    estimate += NGRAM_COEFFICIENT * _compute_ngram_z_score(a, b)
    return max(abs(len(a) - len(b)), min(upper_bound, round(estimate)))


def _compute_ngram_z_score(a: str, b: str) -> float:
    """Return the z-score of the number of n-grams that `a` and `b` share."""
    in_a, in_b = (
        Counter(text[i : i + NGRAM_LENGTH] for i in range(len(text) - NGRAM_LENGTH + 1))
        for text in (a, b)
    )
    expected: float = in_a.total() * in_b.total() / ALPHABET_SIZE**NGRAM_LENGTH
    return (sum(in_a[ngram] * in_b[ngram] for ngram in in_a) - expected) / sqrt(max(expected, 1))


def _compute_hamming_distance(a: Sequence[object], b: Sequence[object]) -> int:
    """Return the mismatches of `a` and `b` at equal indices, plus their length difference."""
    return abs(len(a) - len(b)) + sum(map(ne, a, b))


def _get_distance_range(length: int) -> range:
    max_distance = RANDOM_DISTANCE_PERCENT * length // 100 + isqrt(length) // 2 + 1
    return range(max(MIN_DISTANCE, max_distance - isqrt(3 * length // 2)), max_distance + 1)


def _get_searches(length: int) -> list[SearchLimits]:
    band, lag = min(length // 24 + 1, isqrt(length)), isqrt(length) // 3
    return [SearchLimits(band=band), SearchLimits(lag=lag), SearchLimits(lag=lag, backwards=True)]


def _generate_strings(
    rng: Random, length: int, steps_per_character: int, is_in_split: SplitPredicate
) -> EditDistance:
    lengths = rng.sample((length, length + rng.randint(0, min(2, length // 4))), 2)
    pair = StringPair(rng, lengths, ALPHABET_SIZE, allow_substitution=True)
    searches, distances = _get_searches(length), _get_distance_range(length)
    target, requires_shift = rng.choice(distances), rng.randrange(2)

    def compute_cost(cutoff: float) -> int:
        cost = 2 * abs(Levenshtein.distance(pair.a, pair.b) - target)
        if length < MIN_SEARCH_LENGTH:
            return cost + (requires_shift and _compute_hamming_distance(pair.a, pair.b) == target)
        if cost > cutoff:
            return cost
        return cost + max(0, distances[-1] - min(map(pair.aligner.compute_cost, searches)))

    pair.minimize_cost(compute_cost, min(steps_per_character * length, MAX_STEPS))
    a, b = pair.render_strings(is_in_split)
    return EditDistance(a=a, b=b)
