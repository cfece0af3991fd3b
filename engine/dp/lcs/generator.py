"""Generates strings whose LCS no banded or beam search finds, in either direction.

Hill climbing resamples characters until every optimal alignment leaves the band around the main
diagonal and is pruned by the beam. It also keeps the optimum shorter than that of random strings;
otherwise it would plant a long one, which its runs of matches would reveal. At a level it also
minimizes the guess probability, so that a learned policy fails.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import frexp, isqrt
from random import Random

from rapidfuzz.distance import LCSseq

from engine.dp.answer import Answer
from engine.dp.lcs.guess_probability import compute_guess_probability
from engine.dp.lcs.instance import LCS
from engine.dp.lcs.worked_solution import generate_threshold_rows
from engine.dp.shared.depth import get_target_depth, is_depth_in_range, sum_state_counts
from engine.dp.shared.spec import SplitPredicate
from engine.dp.shared.string_pair import StringPair
from engine.dp.shared.wavefront import Aligner, SearchLimits, encode_string, split_into_chunks

ALPHABET_SIZE = 4
RANDOM_LCS_PERCENT = 65  # the LCS length of long random strings, as a percentage of their length
CELLS_PER_STATE = 16
BASELINE_BAND = 3
MAX_GUESS_BITS = 36
MAX_GUESSABLE_LENGTH = 128
"""Above this length the guess probability is negligible, so it is not part of the cost."""
# The cost, in bits of guess probability, of one excess character or one successful search.
EXCESS_CHARACTER_COST, SUCCESSFUL_SEARCH_COST = 6, 3
MIN_SEARCH_LENGTH = 32
"""Below this length, only a single pass does less work than the table."""
LEVEL_STEP_COUNT, DIFFICULTY_STEP_COUNT = 1_000, 120
MAX_CELLS_COUNTED = 10_000_000


def generate_at_difficulty(rng: Random, difficulty: int, is_in_split: SplitPredicate) -> LCS:
    """Return strings of about `2 * difficulty + 30` characters."""
    length = 2 * difficulty + 30
    pair = _sample_pair(rng, length)
    _harden_pair(pair, _get_baseline_searches(length), 0, DIFFICULTY_STEP_COUNT)
    a, b = pair.render_strings(is_in_split)
    return LCS(a=a, b=b)


def generate_at_level(rng: Random, level: int, is_in_split: SplitPredicate) -> LCS:
    """Return strings whose depth is in the range of `level`."""
    cell_count = CELLS_PER_STATE * get_target_depth(level)
    length = isqrt(cell_count) - 3 if level > 2 else (3, 7, 11)[level]
    lag = max(isqrt(length) + 1, length // 16)
    searches = [*_get_beam_searches(lag), SearchLimits(band=min(length // 8, 2 * lag))]
    guess_bits = min(length // 2, MAX_GUESS_BITS) if length <= MAX_GUESSABLE_LENGTH else 0
    while True:
        pair = _sample_pair(rng, length)
        if length < MIN_SEARCH_LENGTH or _harden_pair(pair, searches, guess_bits, LEVEL_STEP_COUNT):
            a, b = pair.render_strings(is_in_split)
            instance = LCS(a=a, b=b)
            # Short strings cannot defeat both greedy passes, so one is chosen at random.
            greedy_fails = len(_match_greedily(*rng.sample((a, b), 2))) < LCSseq.similarity(a, b)
            if greedy_fails and is_depth_in_range(level, compute_depth(instance)):
                return instance


def compute_depth(instance: LCS) -> int | None:
    """Return the dominant match count of `instance` plus the empty state, or None if too many."""
    if len(instance.a) * len(instance.b) > MAX_CELLS_COUNTED:
        return None
    rows = pairwise(generate_threshold_rows(instance.a, instance.b))
    return sum_state_counts([1, *(len(set(new).difference(old)) for old, new in rows)])


def solve_heuristically(instance: LCS) -> Answer:
    """Return the best result of two beam searches and one banded search on `instance`."""
    subsequence = ""
    for a, b in split_into_chunks(instance.a, instance.b):
        if len(a + b) < 2 * MIN_SEARCH_LENGTH:
            subsequence += _match_greedily(a, b)
        else:
            aligner = Aligner(encode_string(a), encode_string(b), allow_substitution=False)
            best = min(_get_baseline_searches(len(a + b) // 2), key=aligner.compute_cost)
            subsequence += aligner.find_common_subsequence(best)
    return Answer(len(subsequence), subsequence)


def guess_answer(instance: LCS, rng: Random) -> Answer:
    """Greedily match a random half of the characters of `instance.a`."""
    subsequence = _match_greedily([each for each in instance.a if rng.randrange(2)], instance.b)
    return Answer(len(subsequence), subsequence)


def _sample_pair(rng: Random, length: int) -> StringPair:
    lengths = rng.sample((length, length + rng.randint(0, 2)), 2)
    return StringPair(rng, lengths, ALPHABET_SIZE, allow_substitution=False)


def _get_beam_searches(lag: int) -> list[SearchLimits]:
    return [SearchLimits(lag=lag), SearchLimits(lag=lag, backwards=True)]


def _get_baseline_searches(length: int) -> list[SearchLimits]:
    return [*_get_beam_searches(isqrt(length) - 1), SearchLimits(band=BASELINE_BAND)]


def _harden_pair(
    pair: StringPair, searches: list[SearchLimits], guess_bits: int, max_steps: int
) -> bool:
    """Return whether all `searches` fail and the guess probability is below 2^-`guess_bits`."""
    total_length = len(pair.a) + len(pair.b)
    max_optimum = RANDOM_LCS_PERCENT * total_length // 200 - isqrt(total_length // 6)

    def compute_cost(cutoff: float) -> int:
        optimum = LCSseq.similarity(pair.a, pair.b)
        cost = EXCESS_CHARACTER_COST * max(0, optimum - max_optimum)
        for limits in searches:
            if cost <= cutoff and pair.aligner.compute_cost(limits) == total_length - 2 * optimum:
                cost += SUCCESSFUL_SEARCH_COST
        if guess_bits and cost <= cutoff:
            _, exponent = frexp(compute_guess_probability(*pair.codes, ALPHABET_SIZE))
            cost += max(0, guess_bits + exponent)
        return cost

    return pair.minimize_cost(compute_cost, max_steps) == 0


def _match_greedily(a: Sequence[str], b: str) -> str:
    """Match each character of `a` to its next occurrence in `b`, if there is one."""
    matched, start = [], 0
    for character in a:
        if (index := b.find(character, start)) >= 0:
            matched.append(character)
            start = index + 1
    return "".join(matched)
