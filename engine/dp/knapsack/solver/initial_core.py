"""A work-limited DP over the cheapest flips, the only ones sorted. It solves most instances."""

import numpy as np

from engine.dp.knapsack.solver.flips import COST, COST_UNIT, INFINITY, build_flip_rows
from engine.dp.knapsack.solver.lp_relaxation import ArrayInstance, Relaxation, Selection
from engine.dp.knapsack.solver.meet_in_the_middle import pair_with_flips
from engine.dp.knapsack.solver.state_dp import Incumbent, StateDP

CORE_SIZE = 96
VISIT_LIMIT = 8_000
EXTRA_VISIT_LIMIT = 40_000
"""Additional visits for a core that contains every flip within the gap."""


def solve_initial_core(instance: ArrayInstance, relaxation: Relaxation) -> tuple[Selection, bool]:
    """Return a solution, and whether it is optimal among those that `relaxation` bounds."""
    costs, max_gain = relaxation.costs, relaxation.max_gain
    if max_gain < 1:
        return relaxation.break_solution, True
    if len(costs) <= CORE_SIZE:
        items = costs.argsort(kind="stable")
        flips, min_excluded_cost = build_flip_rows(instance, relaxation, items), INFINITY
    else:
        items = costs.argpartition(CORE_SIZE)[:CORE_SIZE]
        items = items[costs[items].argsort()]
        flips = build_flip_rows(instance, relaxation, items)
        min_excluded_cost = int(flips[-1, COST])
    dp, incumbent = StateDP(flips, items, relaxation, min_excluded_cost), Incumbent(0)
    dp.process_flips(incumbent, VISIT_LIMIT)
    if not dp.is_finished and min_excluded_cost * COST_UNIT > max_gain - (incumbent.gain + 1):
        dp.process_flips(incumbent, EXTRA_VISIT_LIMIT)

    gap = max_gain - (incumbent.gain + 1)
    is_optimal = not len(dp.states) or (dp.is_finished and min_excluded_cost * COST_UNIT > gap)
    if not is_optimal:
        is_unprocessed = costs <= gap
        is_unprocessed[items[: dp.position]] = False
        (items,) = np.nonzero(is_unprocessed)
        pair_with_flips(dp, build_flip_rows(instance, relaxation, items), items, incumbent)
        is_optimal = max_gain < incumbent.gain + 1
    if incumbent.flips is None:
        return relaxation.break_solution, is_optimal
    return relaxation.apply_flips(incumbent.gain, incumbent.flips), is_optimal
