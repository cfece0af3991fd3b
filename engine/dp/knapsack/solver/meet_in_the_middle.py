"""Meet-in-the-middle (Horowitz and Sahni): pairs DP states with a list of complements.

This covers the product of the two lists in time near their sum, so it tends to fill the capacity
exactly long before the DP does.
"""

import numpy as np

from engine.dp.knapsack.solver.flips import COST, COST_UNIT, VALUE, WEIGHT
from engine.dp.knapsack.solver.lp_relaxation import Ints
from engine.dp.knapsack.solver.state_dp import Incumbent, StateDP
from engine.kernels import in_place_kernel


def pair_with_flips(dp: StateDP, flips: Ints, flip_ids: Ints, incumbent: Incumbent) -> None:
    """Update `incumbent` with the best state of `dp` plus one of the unprocessed `flips`."""
    if pair := _find_improving_pair(dp, flips, incumbent.gain):
        incumbent.gain, state, complement = pair
        incumbent.flips = np.append(dp.get_state_flips(state), flip_ids[complement])


def pair_with_states(dp: StateDP, other: StateDP, incumbent: Incumbent) -> None:
    """Update `incumbent` with the best state of `dp` plus one of `other`, over disjoint flips."""
    if pair := _find_improving_pair(dp, other.states, incumbent.gain):
        incumbent.gain, state, complement = pair
        incumbent.flips = np.append(dp.get_state_flips(state), other.get_state_flips(complement))


def _find_improving_pair(
    dp: StateDP, complements: Ints, incumbent_gain: int
) -> tuple[int, int, int] | None:
    """Return the (gain, state, complement) of the best pair, if it beats `incumbent_gain`."""
    residual, max_gain = dp.relaxation.residual, dp.relaxation.max_gain
    pair = _find_best_pair(dp.states, complements, residual, max_gain, incumbent_gain)
    return pair if pair[0] > incumbent_gain else None


@in_place_kernel
def _find_best_pair(
    states: Ints, complements: Ints, residual: int, max_gain: float, best: int
) -> tuple[int, int, int]:
    """Pair each of `complements` with the heaviest fitting state. Return the best triple."""
    best_state = best_complement = 0
    for complement in range(len(complements) if len(states) else 0):
        max_weight = residual - complements[complement, WEIGHT]
        if max_weight < states[0, WEIGHT] or complements[
            complement, COST
        ] * COST_UNIT > max_gain - (best + 1):
            continue
        state, span = 0, len(states)
        while span > 1:  # branchless binary search
            half = span >> 1
            state += half * (states[np.uint64(state + half), WEIGHT] <= max_weight)
            span -= half
        gain = states[state, VALUE] + complements[complement, VALUE]
        if gain > best:
            best, best_state, best_complement = gain, state, complement
    return best, best_state, best_complement
