"""Backtracking search that maintains propagation, with dom/wdeg branching."""

import numpy as np

from engine.csp.solvers.constraint_table import ONE, A, B, C, Ints, Masks, select_viewpoint
from engine.csp.solvers.jit import (
    dynamically_linked,
    kernel,
    kernel_part,
)
from engine.csp.solvers.propagator import (
    copy_domains,
    count_bits,
    create_domains,
    create_solved_domains,
    propagate,
)

WORK_LIMIT_EXCEEDED = -1
ELIMINATION_WORK_PER_ITEM = 6_000
"""The work limit per item of a search in one viewpoint.

Beyond it, the search is probably thrashing, and restarts with all viewpoints.
"""


@kernel_part
def _select_branch_variable(domains: Masks, conflict_weights: Ints) -> tuple[int, int]:
    """Return the unfixed (viewpoint, item) that minimizes domain size / `conflict_weights`."""
    best_priority, best_viewpoint, best_item = -1.0, -1, -1
    for item in range(domains.shape[1]):
        for viewpoint in range(domains.shape[0]):
            mask = domains[viewpoint, item]
            if mask & (mask - 1):
                priority = conflict_weights[item] / count_bits(mask)
                if priority > best_priority:
                    best_priority, best_viewpoint, best_item = priority, viewpoint, item
    return best_viewpoint, best_item


@kernel_part
def _extract_solution(masks: Masks, person_count: int, solution: Ints) -> None:
    for item in range(len(masks)):
        for person in range(person_count):
            if masks[item] == masks[person]:
                solution[item] = person


@dynamically_linked
@kernel
def search_solutions(
    domains: Masks,
    first_category: int,
    table: Ints,
    person_count: int,
    hint: Masks,
    solutions: Ints,
    work_budget: Ints,
) -> tuple[int, int]:
    """Fill the rows of `solutions`, trying the values in the domains `hint` first.

    Returns the number of solutions, or `WORK_LIMIT_EXCEEDED`, and the number of conflicts.
    """
    viewpoint_count, item_count = domains.shape
    conflict_weights = np.empty(item_count, np.int64)
    for item in range(item_count):  # `np.zeros` takes longer to compile
        conflict_weights[item] = 0
    for row in range(len(table)):
        for column in (A, B, C):
            conflict_weights[table[row, column]] += 1
    stack = np.empty((item_count + 1, viewpoint_count, item_count), np.int64)
    copy_domains(stack[0], domains)
    depth = solution_count = conflict_count = 0
    while depth >= 0 and solution_count < len(solutions):
        if work_budget[0] < 0:
            return WORK_LIMIT_EXCEEDED, conflict_count
        current = stack[depth]
        conflict_item = propagate(current, first_category, table, person_count, work_budget)
        work_budget[0] -= 3 * domains.size
        if conflict_item >= 0:
            conflict_weights[conflict_item] += 2
            conflict_count += 1
            depth -= 1
            continue
        viewpoint, item = _select_branch_variable(current, conflict_weights)
        if viewpoint < 0:
            _extract_solution(current[0], person_count, solutions[solution_count])
            solution_count += 1
            depth -= 1
            continue
        domain = current[viewpoint, item]
        value = (domain & hint[viewpoint, item]) or (domain & -domain)
        depth += 1
        copy_domains(stack[depth], current)
        stack[depth, viewpoint, item] = value
        current[viewpoint, item] ^= value
    return solution_count, conflict_count


@dynamically_linked
@kernel
def find_solutions(
    table: Ints, person_count: int, hint: Ints, solutions: Ints, work_budget: Ints
) -> int:
    """Return the count of `search_solutions` from full domains, guided by the solution `hint`."""
    category_count = len(hint) // person_count
    first_category, viewpoint_count = select_viewpoint(table), ONE
    reserved_work = max(0, work_budget[0] - ELIMINATION_WORK_PER_ITEM * len(hint))
    while True:
        domains = create_domains(person_count, category_count, first_category, viewpoint_count)
        work_budget[0] -= reserved_work
        hint_domains = create_solved_domains(hint, person_count, first_category, viewpoint_count)
        solution_count, _ = search_solutions(
            domains, first_category, table, person_count, hint_domains, solutions, work_budget
        )
        work_budget[0] += reserved_work
        if solution_count != WORK_LIMIT_EXCEEDED or not reserved_work:
            return solution_count
        first_category, viewpoint_count, reserved_work = 0, category_count, 0
