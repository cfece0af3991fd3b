"""Runs the solver's stages from cheapest to costliest, until one proves optimality."""

from math import floor

from engine.dp.knapsack.solver.core import Core
from engine.dp.knapsack.solver.flips import build_flip_rows, group_equal_items
from engine.dp.knapsack.solver.initial_core import solve_initial_core
from engine.dp.knapsack.solver.lp_relaxation import (
    ArrayInstance,
    Relaxation,
    Selection,
    solve_relaxation,
)
from engine.dp.knapsack.solver.portfolio import run_portfolio
from engine.dp.knapsack.solver.state_dp import Incumbent
from engine.dp.knapsack.solver.upper_bounds import (
    compute_bonus_bound,
    compute_cardinality_bounds,
    compute_divisibility_bound,
    compute_gcd,
)

# Variables are fixed if at most this fraction stays free: between bounds, and during a search.
REBOUND_FRACTION = 0.7
RESTART_FRACTION, LATE_RESTART_FRACTION = 0.5, 0.05
LATE_VISIT_COUNT = 1_000_000
"""After this many visits a restart discards much work, so `LATE_RESTART_FRACTION` applies."""


def solve_knapsack(instance: ArrayInstance) -> Selection:
    """Return an optimal solution of `instance`.

    Raises:
        InputError: The search exceeds its work limit or its memory limit.
    """
    lp = solve_relaxation(instance)
    incumbent, is_optimal = solve_initial_core(instance, lp)
    if is_optimal:
        return incumbent
    lp_bound = lp.break_solution.value + floor(lp.max_gain)
    bound = compute_bonus_bound(instance, solve_knapsack) or lp_bound
    core = Core(instance, incumbent, bound - bound % compute_gcd(instance.values))
    core.fix_variables([lp], max_free_fraction=1)
    while not core.is_solved:
        relaxation = _find_tightest_relaxation(core)
        if relaxation and _search_core(core, relaxation):
            break
    return core.incumbent


def _find_tightest_relaxation(core: Core) -> Relaxation | None:
    """Return a relaxation that bounds every improving solution, or None if `core` was reduced."""
    instance, lp = core.instance, solve_relaxation(core.instance)
    core.update_incumbent(lp.break_solution)
    with_cut = compute_divisibility_bound(instance, lp)
    if core.fix_variables([with_cut], REBOUND_FRACTION):
        return None
    cases = compute_cardinality_bounds(instance, lp, core.incumbent_value)
    for case in sorted(cases, key=lambda case: -case.compute_gap(core.incumbent_value)):
        if case is not lp and case.compute_gap(core.incumbent_value) >= 0:
            core.update_incumbent(solve_initial_core(instance, case)[0])  # a different core
    if core.fix_variables(cases, REBOUND_FRACTION):
        return None
    cases = [case for case in cases if case.compute_gap(core.incumbent_value) >= 0]
    if len(cases) > 1:
        return with_cut
    return min(with_cut, *cases, key=lambda case: case.compute_gap(core.incumbent_value))


def _search_core(core: Core, relaxation: Relaxation) -> bool:
    """Return True if the search completed, or False if a new incumbent reduced `core` first."""
    core.update_incumbent(relaxation.break_solution)
    groups, break_value = (
        group_equal_items(core.instance, relaxation),
        relaxation.break_solution.value,
    )
    flips = build_flip_rows(core.instance, relaxation, groups.items[groups.starts], groups.sizes)
    incumbent = Incumbent(core.incumbent_value - break_value)

    def commit_improvement() -> bool:
        if incumbent.flips is None or break_value + incumbent.gain <= core.incumbent_value:
            return False
        items = groups.get_items(incumbent.flips)
        core.update_incumbent(relaxation.apply_flips(incumbent.gain, items))
        return True

    for visit_count in run_portfolio(flips, relaxation, incumbent):
        fraction = LATE_RESTART_FRACTION if visit_count > LATE_VISIT_COUNT else RESTART_FRACTION
        if commit_improvement() and core.fix_variables([relaxation], fraction):
            return False
    commit_improvement()
    return True
