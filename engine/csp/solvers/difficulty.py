"""Difficulty is the weakest level of inference that solves a puzzle.

easy    elimination in one viewpoint, in a few rounds
medium  more rounds of elimination, or cross-referencing between viewpoints
hard    propagation reaches a fixpoint, so an assumption must be refuted
expert  the puzzle has houses, and search from that fixpoint meets several conflicts
"""

import numpy as np

from engine.csp.solvers.backtracking import search_solutions
from engine.csp.solvers.constraint_table import ONE, ZERO, Ints, Masks, select_viewpoint
from engine.csp.solvers.domain_filtering import filter_domains
from engine.csp.solvers.jit import (
    kernel,
    kernel_part,
)
from engine.csp.solvers.propagator import (
    copy_domains,
    count_open_values,
    create_domains,
    create_solved_domains,
    filter_all_different,
    propagate,
)

EASY, MEDIUM, HARD, EXPERT = range(4)
MIN_MEDIUM_ROUNDS = 9
"""The number of elimination rounds from which a puzzle is no longer easy."""
MIN_EXPERT_CONFLICTS = 5
SEARCH_WORK = 30_000_000


@kernel_part
def _eliminate_in_rounds(
    domains: Masks, category: int, table: Ints, person_count: int, work_budget: Ints
) -> tuple[int, int]:
    """Return the rounds until a fixpoint, and the sum of the open values before each round.

    A round reads only the previous round's domains, so the clue order does not affect the result.
    """
    previous = domains.copy()
    rounds = examined_count = 0
    while True:
        open_count = count_open_values(domains)
        copy_domains(previous, domains)
        filter_domains(previous, ZERO, category, domains[0], table, person_count, work_budget)
        filter_all_different(previous[0], domains[0], person_count)
        if count_open_values(domains) == open_count:
            return rounds, examined_count
        rounds += 1
        examined_count += open_count


@kernel_part
def _propagate_all_viewpoints(
    table: Ints, person_count: int, category_count: int, work_budget: Ints
) -> Masks:
    domains = create_domains(person_count, category_count, ZERO, category_count)
    propagate(domains, ZERO, table, person_count, work_budget)
    return domains


@kernel
def is_solved_by_one_assumption(
    table: Ints, person_count: int, solution: Ints, work_budget: Ints
) -> bool:
    """Return whether propagating `table` refutes a pairing whose negation solves the puzzle."""
    category_count = len(solution) // person_count
    domains = _propagate_all_viewpoints(table, person_count, category_count, work_budget)
    solved_domains = create_solved_domains(solution, person_count, ZERO, category_count)
    trial = domains.copy()
    for viewpoint in range(category_count):
        for item in range(viewpoint * person_count):
            for value in range(person_count):
                pairing = 1 << value
                if domains[viewpoint, item] & pairing & ~solved_domains[viewpoint, item]:
                    copy_domains(trial, domains)
                    trial[viewpoint, item] ^= pairing
                    propagate(trial, ZERO, table, person_count, work_budget)
                    if not count_open_values(trial):
                        copy_domains(trial, domains)
                        trial[viewpoint, item] = pairing
                        if propagate(trial, ZERO, table, person_count, work_budget) >= 0:
                            return True
    return False


@kernel
def measure_difficulty(
    table: Ints,
    person_count: int,
    has_houses: bool,
    solution: Ints,
    conflict_count: int,
    work_budget: Ints,
) -> tuple[int, int]:
    """Return the tier and the effort of a puzzle whose only solution is `solution`.

    Effort counts the open values that a solver examines: once per elimination round, once per
    viewpoint for cross-referencing, and once per search conflict. A `conflict_count` above 0 is
    that of an earlier search, and replaces the search here.
    """
    category_count = len(solution) // person_count
    category = category_count - 1 if has_houses else select_viewpoint(table)
    domains = create_domains(person_count, category_count, category, ONE)
    rounds, effort = _eliminate_in_rounds(domains, category, table, person_count, work_budget)
    open_count = count_open_values(domains)
    if not open_count:
        return (EASY if rounds < MIN_MEDIUM_ROUNDS else MEDIUM), effort
    effort += open_count * category_count
    category = category or category_count - 1
    domains = _propagate_all_viewpoints(table, person_count, category_count, work_budget)[
        category : category + 1
    ]
    open_count = count_open_values(domains)
    if not open_count:
        return MEDIUM, effort
    if not conflict_count:
        reserved_work, work_budget[0] = work_budget[0] - SEARCH_WORK, SEARCH_WORK
        solved_domains = create_solved_domains(solution, person_count, category, ONE)
        solutions = np.empty((2, len(solution)), np.int64)
        _, conflict_count = search_solutions(
            domains, category, table, person_count, solved_domains, solutions, work_budget
        )
        work_budget[0] += reserved_work
    return (
        EXPERT if has_houses and conflict_count >= MIN_EXPERT_CONFLICTS else HARD
    ), effort + conflict_count * open_count
