"""Generates strings whose optimal alignment is hidden off the main diagonal, for the high levels.

The second string is a copy of the first, shifted and then edited. The shift costs a burst of edits
at both ends, so a beam search from either end prunes the alignment, and a band misses it. The edits
are evenly spaced and move it further out and back, so the alignment has no long run of matches and
no fixed diagonal. Its cost is uniform over a range that lies below the distance of random
strings, which is what a search reports when it misses.
"""

from array import array
from collections.abc import Sequence
from math import isqrt
from random import Random

from rapidfuzz.distance import Levenshtein

from engine.dp.shared.string_pair import StringPair
from engine.dp.shared.wavefront import SearchLimits

MIN_DISTANCE_PERCENT, MAX_DISTANCE_PERCENT = 80, 135  # of the level's typical distance
MAX_DISTANCE_TO_LENGTH_PERCENT = 42
MAX_STEPS = 300


def generate_shifted_pair(rng: Random, typical_distance: int, alphabet_size: int) -> StringPair:
    """Return strings whose distance is a uniform sample from a range around `typical_distance`."""
    max_distance = MAX_DISTANCE_PERCENT * typical_distance // 100
    min_distance = MIN_DISTANCE_PERCENT * typical_distance // 100
    length = 100 * max_distance // MAX_DISTANCE_TO_LENGTH_PERCENT
    target = rng.randint(min_distance, max_distance)
    while True:
        lengths = rng.sample((length, length + rng.randint(0, 2)), 2)
        pair = StringPair(rng, lengths, alphabet_size, allow_substitution=True)
        if _hide_alignment(rng, pair, alphabet_size, target, max_distance):
            return pair


def _hide_alignment(
    rng: Random, pair: StringPair, alphabet_size: int, target: int, max_distance: int
) -> bool:
    """Edit `pair` to distance `target`. Return whether all searches report over `max_distance`."""
    length = len(pair.a)
    lag = 3 * isqrt(length) // 4
    shift = rng.randint(3 * lag // 4, lag)
    source, destination = rng.sample((pair.a, pair.b), 2)
    copy = _apply_spaced_edits(rng, source[shift:], max(0, target - 2 * shift), alphabet_size)
    copy = copy[: len(destination)]
    destination[: len(copy)] = copy
    searches = [
        SearchLimits(lag=lag),
        SearchLimits(lag=lag, backwards=True),
        SearchLimits(band=lag),
    ]

    def compute_cost(cutoff: float) -> int:
        cost = 2 * abs(Levenshtein.distance(pair.a, pair.b) - target)
        for limits in searches:
            if cost <= cutoff:
                cost += max(0, max_distance + 1 - pair.aligner.compute_cost(limits))
        return cost

    return pair.minimize_cost(compute_cost, MAX_STEPS) == 0


def _apply_spaced_edits(
    rng: Random, source: Sequence[int], edit_count: int, alphabet_size: int
) -> "array[int]":
    """Return `source` with one random edit in each of `edit_count` equal segments.

    Half of the edits are substitutions. The others are deletions first, and then insertions.
    """
    edited = array("I", source)
    for segment in reversed(range(edit_count)):
        start, stop = (len(source) * each // edit_count for each in (segment, segment + 1))
        index = min(stop - 1, (start + stop) // 2 - rng.randrange(2))
        other = (source[index] + rng.randrange(1, alphabet_size)) % alphabet_size
        indel = [] if 2 * segment < edit_count else [other, source[index]]
        edited[index : index + 1] = array("I", rng.choice((indel, [other])))
    return edited
