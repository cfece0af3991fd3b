"""Clue sampling for a planted solution, followed by deletion-based minimization.

A candidate puzzle is a table with one row for each clue: its items, then its template index. A clue
is redundant if no solution of the other clues violates it. Checking that takes one search for each
case of the clue's negation.
"""

from typing import NamedTuple

import numpy as np

from engine.csp.solvers.backtracking import WORK_LIMIT_EXCEEDED, find_solutions, search_solutions
from engine.csp.solvers.constraint_table import ONE, ROW_WIDTH, ZERO, A, C, Ints, Masks
from engine.csp.solvers.domain_filtering import PRUNED, filter_domains
from engine.csp.solvers.jit import (
    dynamically_linked,
    inner_kernel,
    kernel,
    kernel_part,
)
from engine.csp.solvers.propagator import (
    copy_domains,
    count_open_values,
    create_domains,
    create_solved_domains,
    propagate,
)
from engine.kernels import RngState, random_int

# The pools that items are sampled from: a name; any name or value; a value of an unused category;
# another value of the previous item's category; any item outside that category; any house; the
# first house; the last house.
UNUSED, NAME, ANY, NEW, SAME_CATEGORY, OTHER, HOUSE, FIRST_HOUSE, LAST_HOUSE = range(9)
MAX_ITEMS = 4
TEMPLATE, START = MAX_ITEMS, MAX_ITEMS + 1
"""The columns after a clue's items: its template index, and its first constraint row."""
IMPLIED = -1
"""The `START` of a clue that the preceding clues imply."""
POSITIVE_CASE = ZERO

MAX_ATTEMPTS_PER_CLUE = 500
CLUES_PER_ITEM = 24
SAMPLE_WORK, CHECK_WORK = 40, 500
QUICK_SEARCH_WORK = 20_000


class TemplateTable(NamedTuple):
    """Clue templates as arrays, indexed by template."""

    pools: Ints
    excluded_categories: Ints
    """A bitset of the categories that the clue's items may not come from."""
    constraints: Ints
    """Constraint rows over items 0 to 3: case `POSITIVE_CASE`, then each case of the negation."""
    row_counts: Ints
    negation_counts: Ints
    sampling_table: Ints
    """Template indices, each repeated in proportion to its weight."""


class PuzzleShape(NamedTuple):
    """The dimensions of a puzzle."""

    person_count: int
    attribute_count: int
    category_count: int
    """The number of categories, including the names and any houses."""
    viewpoint: int
    """The category whose values the domains range over."""


@kernel_part
def _sample_solution(rng_state: RngState, person_count: int, assignment: Ints) -> None:
    for item in range(len(assignment)):
        value = item % person_count
        swap_index = item if item < person_count else item - random_int(rng_state, value + 1)
        assignment[item] = assignment[swap_index]
        assignment[swap_index] = value


@inner_kernel
def _sample_items(
    rng_state: RngState, templates: TemplateTable, shape: PuzzleShape, clue: Ints
) -> bool:
    person_count, attribute_count, template = (
        shape.person_count,
        shape.attribute_count,
        clue[TEMPLATE],
    )
    used_categories = category = 0
    for index in range(MAX_ITEMS):
        pool = templates.pools[template, index]
        if pool == UNUSED:
            break
        if pool == NAME:
            category = 0
        elif pool == ANY:
            category = random_int(rng_state, attribute_count + 1)
        elif pool == OTHER:
            category = (category + 1 + random_int(rng_state, attribute_count)) % (
                attribute_count + 1
            )
        elif pool == NEW:
            category = 1 + random_int(rng_state, attribute_count)
            if used_categories >> category & 1:
                return False
        elif pool != SAME_CATEGORY:
            category = attribute_count + 1
        used_categories |= 1 << category
        value = (
            random_int(rng_state, person_count)
            if pool <= HOUSE
            else (person_count - 1) * (pool == LAST_HOUSE)
        )
        clue[index] = category * person_count + value
        for earlier in range(index):
            if clue[earlier] == clue[index]:
                return False
    return not used_categories & templates.excluded_categories[template]


@inner_kernel
def _write_constraints(
    templates: TemplateTable, clue: Ints, case: int, constraints: Ints, start: int
) -> int:
    """Write one `case` of `clue` to `constraints` from row `start`, and return the end row."""
    patterns, template = templates.constraints, clue[TEMPLATE]
    count = int(templates.row_counts[template, case])
    for row in range(count):
        for column in range(ROW_WIDTH):
            entry = patterns[template, case, row, column]
            constraints[start + row, column] = clue[entry] if A <= column <= C else entry
    return start + count


@inner_kernel
def _sample_clue(
    rng_state: RngState,
    templates: TemplateTable,
    shape: PuzzleShape,
    solved_domains: Masks,
    clue: Ints,
    constraints: Ints,
    work_budget: Ints,
) -> bool:
    """Write a clue that `solved_domains` satisfies to `clue`. Return whether one was found."""
    clue[TEMPLATE] = templates.sampling_table[random_int(rng_state, len(templates.sampling_table))]
    solved_masks, clue_rows = (
        solved_domains[0],
        constraints[: templates.row_counts[clue[TEMPLATE], POSITIVE_CASE]],
    )
    for _ in range(MAX_ATTEMPTS_PER_CLUE):
        work_budget[0] -= SAMPLE_WORK
        if _sample_items(rng_state, templates, shape, clue):
            _write_constraints(templates, clue, POSITIVE_CASE, clue_rows, ZERO)
            if (
                filter_domains(
                    solved_domains,
                    ZERO,
                    shape.viewpoint,
                    solved_masks,
                    clue_rows,
                    shape.person_count,
                    work_budget,
                )
                < 0
            ):
                return True
    return False


@dynamically_linked
@inner_kernel
def _sample_until_solved(
    rng_state: RngState,
    templates: TemplateTable,
    shape: PuzzleShape,
    solved_domains: Masks,
    clues: Ints,
    constraints: Ints,
    prefix_domains: Masks,
    domains: Masks,
    work_budget: Ints,
) -> tuple[int, int, bool]:
    """Sample clues until propagation solves the puzzle.

    Returns the clue count, the constraint row count, and whether propagation solves the puzzle.
    `domains` must be full. `prefix_domains[n]` is set to the propagation fixpoint before clue n.
    """
    person_count, viewpoint = shape.person_count, shape.viewpoint
    count = end = ZERO
    for _ in range(len(clues)):
        clue, trial = clues[count], prefix_domains[count]
        if work_budget[0] < 0:
            break
        if not _sample_clue(
            rng_state, templates, shape, solved_domains, clue, constraints[end:], work_budget
        ):
            continue
        count += 1
        for case in range(1, 1 + templates.negation_counts[clue[TEMPLATE]]):
            copy_domains(trial, domains)
            negation = constraints[
                end : _write_constraints(templates, clue, case, constraints, end)
            ]
            if (
                filter_domains(
                    trial, ZERO, viewpoint, trial[0], negation, person_count, work_budget
                )
                < 0
            ):
                break
        else:
            clue[START] = IMPLIED
            continue
        copy_domains(trial, domains)
        clue[START], end = end, _write_constraints(templates, clue, POSITIVE_CASE, constraints, end)
        clue_rows = constraints[clue[START] : end]
        if (
            filter_domains(
                domains, ZERO, viewpoint, domains[0], clue_rows, person_count, work_budget
            )
            == PRUNED
        ):
            propagate(domains, viewpoint, constraints[:end], person_count, work_budget)
            if not count_open_values(domains):
                return count, end, True
    return count, end, False


@kernel_part
def _has_swap_solution(
    domains: Masks, constraints: Ints, shape: PuzzleShape, solved_domains: Masks, work_budget: Ints
) -> bool:
    """Return whether swapping two values of one category gives a solution of `constraints`."""
    solved_masks, masks, person_count = solved_domains[0], domains[0], shape.person_count
    for a in range(len(solved_masks)):
        for b in range(a - a % person_count, a):
            if masks[a] & solved_masks[b] and masks[b] & solved_masks[a]:
                solved_masks[a], solved_masks[b] = solved_masks[b], solved_masks[a]
                is_satisfied = (
                    filter_domains(
                        solved_domains,
                        ZERO,
                        shape.viewpoint,
                        solved_masks,
                        constraints,
                        person_count,
                        work_budget,
                    )
                    < 0
                )
                solved_masks[a], solved_masks[b] = solved_masks[b], solved_masks[a]
                if is_satisfied:
                    return True
    return False


@kernel_part
def _find_alternative(
    domains: Masks,
    constraints: Ints,
    shape: PuzzleShape,
    solved_domains: Masks,
    assignment: Ints,
    found: Ints,
    work_budget: Ints,
) -> int:
    """Return 1 if `domains` contain a solution, 0 if not, or `WORK_LIMIT_EXCEEDED`."""
    if propagate(domains, shape.viewpoint, constraints, shape.person_count, work_budget) >= 0:
        return 0
    reserved_work = max(0, work_budget[0] - QUICK_SEARCH_WORK * shape.person_count)
    work_budget[0] -= reserved_work
    alternative_count, _ = search_solutions(
        domains,
        shape.viewpoint,
        constraints,
        shape.person_count,
        solved_domains,
        found,
        work_budget,
    )
    work_budget[0] += reserved_work
    if alternative_count == WORK_LIMIT_EXCEEDED and reserved_work:
        return find_solutions(constraints, shape.person_count, assignment, found, work_budget)
    return alternative_count


class _Workspace(NamedTuple):
    """The arrays that `sample_candidate` allocates for the redundancy checks."""

    assignment: Ints
    solved_domains: Masks
    prefix_domains: Masks
    trial: Masks
    found: Ints
    check_budget: Ints


@dynamically_linked
@inner_kernel
def _remove_redundant_clues(
    templates: TemplateTable,
    shape: PuzzleShape,
    clues: Ints,
    constraints: Ints,
    workspace: _Workspace,
    check_work: int,
    require_minimal: bool,
    work_budget: Ints,
) -> int:
    """Move the redundant `clues` to the end, and return the number of others, or 0 on failure."""
    assignment, solved_domains, prefix_domains, trial, found, check_budget = workspace
    middle = first = len(constraints) // 2
    kept_count = len(clues)
    for clue_index in range(len(clues) - 1, -1, -1):
        clue, alternative_count = clues[clue_index], 0
        if clue[START] != IMPLIED:
            start, check_budget[0] = middle + clue[START], check_work
            propagate(
                prefix_domains[clue_index],
                shape.viewpoint,
                constraints[first:start],
                shape.person_count,
                check_budget,
            )
            alternative_count = int(
                _has_swap_solution(
                    prefix_domains[clue_index],
                    constraints[first:start],
                    shape,
                    solved_domains,
                    check_budget,
                )
            )
            for case in range(1, 1 + templates.negation_counts[clue[TEMPLATE]]):
                if alternative_count or not count_open_values(prefix_domains[clue_index]):
                    break
                end = _write_constraints(templates, clue, case, constraints, start)
                copy_domains(trial, prefix_domains[clue_index])
                alternative_count = _find_alternative(
                    trial,
                    constraints[first:end],
                    shape,
                    solved_domains,
                    assignment,
                    found,
                    check_budget,
                )
            work_budget[0] -= CHECK_WORK + check_work - check_budget[0]
        if work_budget[0] < 0 or (require_minimal and alternative_count == WORK_LIMIT_EXCEEDED):
            kept_count = 0
            break
        if alternative_count:
            first -= templates.row_counts[clue[TEMPLATE], POSITIVE_CASE]
            _write_constraints(templates, clue, POSITIVE_CASE, constraints, first)
        else:
            kept_count -= 1
            for column in range(START):
                clue[column], clues[kept_count, column] = clues[kept_count, column], clue[column]
    return kept_count


@kernel
def sample_candidate(
    rng_state: RngState,
    templates: TemplateTable,
    shape: PuzzleShape,
    check_work: int,
    require_minimal: bool,
    work_budget: Ints,
) -> tuple[Ints, int, Ints, Ints]:
    """Return the clue table, the count of kept clues, their constraints and their unique solution.

    The redundant clues follow the kept ones, last removed first. A clue whose redundancy check
    exceeds `check_work` is kept, or fails the candidate if `require_minimal` is set. A failed
    candidate, or one that exhausts `work_budget`, has a kept count of 0.
    """
    assignment = np.empty(shape.person_count * shape.category_count, np.int64)
    _sample_solution(rng_state, shape.person_count, assignment)
    solved_domains = create_solved_domains(assignment, shape.person_count, shape.viewpoint, ONE)
    max_clues = CLUES_PER_ITEM * len(assignment)
    clues = np.empty((max_clues, START + 1), np.int64)
    prefix_domains = np.empty((max_clues, 1, len(assignment)), np.int64)
    # Sampled rows grow up from `middle` and kept rows grow down, so each check is one slice.
    middle = (max_clues + 1) * templates.constraints.shape[2]
    constraints = np.empty((2 * middle, ROW_WIDTH), np.int64)
    trial = create_domains(shape.person_count, shape.category_count, shape.viewpoint, ONE)
    sampled_count, end, is_solved = _sample_until_solved(
        rng_state,
        templates,
        shape,
        solved_domains,
        clues,
        constraints[middle:],
        prefix_domains,
        trial,
        work_budget,
    )
    found, check_budget = np.empty((2, len(assignment)), np.int64), np.empty(1, np.int64)
    if not is_solved:  # disjunctions may determine the solution without propagating
        check_budget[0] = check_work
        if (
            find_solutions(
                constraints[middle : middle + end],
                shape.person_count,
                assignment,
                found,
                check_budget,
            )
            != 1
        ):
            sampled_count = 0
        work_budget[0] -= check_work - check_budget[0]

    workspace = _Workspace(
        assignment, solved_domains, prefix_domains, trial, found[:1], check_budget
    )
    kept_count = _remove_redundant_clues(
        templates,
        shape,
        clues[:sampled_count],
        constraints,
        workspace,
        check_work,
        require_minimal,
        work_budget,
    )
    end = ZERO
    for clue_index in range(kept_count):
        end = _write_constraints(templates, clues[clue_index], POSITIVE_CASE, constraints, end)
    return clues[:sampled_count], kept_count, constraints[:end], assignment
