"""An algorithm portfolio: two exact searches that are time-sliced and share the incumbent.

Each is intractable on some instances that the other solves quickly. A search is a generator that
yields the number of states visited in each time slice.
"""

from collections.abc import Generator, Iterator
from contextlib import suppress

import numpy as np

from engine.dp.knapsack.solver.flips import COST, COST_UNIT, VALUE, WEIGHT, build_completion_bound
from engine.dp.knapsack.solver.lp_relaxation import Ints, Relaxation
from engine.dp.knapsack.solver.meet_in_the_middle import pair_with_flips, pair_with_states
from engine.dp.knapsack.solver.state_dp import MAX_STATES, Incumbent, StateDP, StateLimitError
from engine.errors import InputError

MAX_VISITS = 4_000_000_000
TIME_SLICE = 6_000
"""The visits between two updates of the completion bound. An update costs about as much."""
SECOND_SEARCH_DELAY = 30_000
"""`search_by_cost` usually ends within this many visits, so `search_by_weight` starts after."""
INITIAL_BEAM_WIDTH, WIDE_BEAM_WIDTH, STALL_FRACTION = 500, 30_000, 0.9
"""Once a wide beam leaves `STALL_FRACTION` of the gap, the next pass has no width limit."""
GOLDEN_RATIO = (1 + 5**0.5) / 2
PRIORITY_FACTOR = 3
"""The search that last improved the incumbent gets this many times the other's visits."""


def run_portfolio(flips: Ints, relaxation: Relaxation, incumbent: Incumbent) -> Iterator[int]:
    """Search `flips`, sorted by ascending cost, until `incumbent` is optimal.

    Yields:
        The total visit count after each time slice.

    Raises:
        InputError: The searches exceed `MAX_VISITS`, or both exceed `MAX_STATES`.
    """
    virtual_times = {
        search_by_cost(flips, relaxation, incumbent): 0.0,
        search_by_weight(flips, relaxation, incumbent): float(SECOND_SEARCH_DELAY),
    }
    visits, prioritized = 0, None
    while virtual_times:
        search, gain = min(virtual_times, key=virtual_times.__getitem__), incumbent.gain
        try:
            slice_visits = next(search)
        except StopIteration:
            return
        except StateLimitError:
            del virtual_times[search]
            continue
        prioritized = search if incumbent.gain > gain else prioritized
        virtual_times[search] += (
            slice_visits / PRIORITY_FACTOR if search is prioritized else slice_visits
        )
        visits += slice_visits
        if visits > MAX_VISITS:
            raise _build_limit_error(f"work limit of {MAX_VISITS:,} states")
        yield visits
    raise _build_limit_error(f"memory limit of {MAX_STATES:,} states at once")


def _build_limit_error(limit: str) -> InputError:
    advice = "rounding the weights to a coarser unit makes it smaller"
    return InputError(f"this knapsack exceeds the solver's {limit}; {advice}")


def search_by_cost(flips: Ints, relaxation: Relaxation, incumbent: Incumbent) -> Iterator[int]:
    """Run Pisinger's expanding-core DP on `flips`, with meet-in-the-middle each time work doubles.

    It suits instances that can be filled almost exactly, and those with few items.
    """
    dp, next_pairing = StateDP(flips.copy(), np.arange(len(flips)), relaxation), 0
    try:
        for visits in _run_time_slices(dp, incumbent):
            yield visits
            if dp.visits > next_pairing and not dp.is_finished:
                next_pairing = 2 * dp.visits
                if (yield from _run_meet_in_the_middle(dp, incumbent)):
                    return
    except StateLimitError:
        if not (yield from _run_meet_in_the_middle(dp, incumbent)):
            raise


def _run_meet_in_the_middle(dp: StateDP, incumbent: Incumbent) -> Generator[int, None, bool]:
    """Pair `dp` with each pending flip, then with a DP over them. Return whether that ended."""
    flips, flip_ids = dp.flips[dp.position :], dp.flip_ids[dp.position :]
    pair_with_flips(dp, flips, flip_ids, incumbent)
    yield len(flips)
    # Interleaving costly and cheap flips reaches weights that are far from the states of `dp`.
    shuffled = np.argsort(np.arange(len(flips)) * GOLDEN_RATIO % 1)
    other = StateDP(flips[shuffled], flip_ids[shuffled], dp.relaxation, min_excluded_cost=0)
    bound = build_completion_bound(dp.flips[_sort_by_efficiency(dp.flips)])
    with suppress(StateLimitError):
        other.process_flips(incumbent, len(dp.states), bound)
    pair_with_states(dp, other, incumbent)
    visits, is_finished = other.visits + len(other.states), other.is_finished
    del other  # the other search may need the memory
    if not is_finished:
        yield visits
    return is_finished


def search_by_weight(flips: Ints, relaxation: Relaxation, incumbent: Incumbent) -> Iterator[int]:
    """Run the DP on `flips` by descending weight, for clustered weights with a weak LP bound.

    After the heavy flips, the completion bound of the light ones prunes most states. Feasible
    solutions appear only late, so beam searches of increasing width first find an incumbent.
    """
    _, exponents = np.frexp(abs(flips[:, WEIGHT]))
    order = np.argsort(-exponents, kind="stable")  # a flip stays before those that it dominates
    width, is_exact = INITIAL_BEAM_WIDTH, False
    while not is_exact:
        dp, is_exact = StateDP(flips[order], order, relaxation), True
        gap = relaxation.max_gain - incumbent.gain
        for visits in _run_time_slices(dp, incumbent):
            if len(dp.states) > 2 * width:
                dp.retain_states(_select_cluster_minima(dp.states, width))
                is_exact = False
            yield visits
        is_stalled = (
            width >= WIDE_BEAM_WIDTH and relaxation.max_gain - incumbent.gain > STALL_FRACTION * gap
        )
        width = MAX_STATES if is_stalled else 8 * width


def _select_cluster_minima(states: Ints, cluster_count: int) -> Ints:
    """Split `states` at the widest weight gaps, and return each cluster's cheapest index."""
    gaps = np.diff(states[:, WEIGHT], prepend=np.iinfo(np.int64).min // 2)
    starts = np.sort(gaps.argpartition(-cluster_count)[-cluster_count:])
    costs = states[:, COST]
    minima = np.minimum.reduceat(costs, starts).repeat(np.diff(starts, append=len(states)))
    (cheapest,) = np.nonzero(costs == minima)
    return cheapest[cheapest.searchsorted(starts)]


def _run_time_slices(dp: StateDP, incumbent: Incumbent) -> Iterator[int]:
    """Run `dp` to completion, with the completion bound of its pending flips."""
    flips = dp.flips
    pending = _sort_by_efficiency(flips)
    while not dp.is_finished:
        gap = (dp.relaxation.max_gain - (incumbent.gain + 1)) / COST_UNIT
        pending = pending[(pending >= dp.position) & (flips[:, COST][pending] <= gap)]
        before = dp.visits
        dp.process_flips(
            incumbent,
            TIME_SLICE + 4 * len(pending),
            build_completion_bound(flips.take(pending, axis=0)),
        )
        yield dp.visits - before + len(pending)


def _sort_by_efficiency(flips: Ints) -> Ints:
    return np.argsort(flips[:, VALUE] / flips[:, WEIGHT])
