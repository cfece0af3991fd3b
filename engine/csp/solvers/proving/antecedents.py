"""Computes the earlier entries that a trail entry depends on.

Its cause identifies a few items, whose earlier entries are sufficient. Deletion-based minimization,
by exact search over only their categories, then removes the redundant ones. No constraint therefore
needs its own explanation routine.
"""

from typing import Annotated

from engine.csp.model.constraints import APART, RELATED, SAME
from engine.csp.solvers.backtracking import find_solutions
from engine.csp.solvers.constraint_table import (
    CATEGORY,
    KIND,
    ROW_WIDTH,
    ZERO,
    A,
    B,
    C,
    Ints,
    Masks,
    select_viewpoint,
)
from engine.csp.solvers.jit import dynamically_linked, inner_kernel, kernel_part
from engine.csp.solvers.propagator import propagate
from engine.csp.solvers.proving.trail import (
    CLUE,
    GIVEN,
    HALL_SET,
    ITEM,
    LINK,
    MAX_ENTRIES,
    MAX_ITEMS,
    MAX_TABLE_ROWS,
    MAX_VIEWPOINTS,
    NO_ENTRY,
    NO_ITEM,
    NO_SUPPORT,
    ROW,
    SINGLETON,
    Entry,
    Trail,
    find_lowest_bit,
)
from engine.kernel_structs import Struct, view_as_array

CHECK_WORK = 2_000_000
"""A premise is kept if proving it redundant would take more work than this."""
CALL_WORK = 1_000


class Subproblem(Struct):
    """The constraints that test which premises an entry needs, over only their own categories."""

    category_count: int
    clue_end: int
    premise_start: int
    new_indices: Annotated[Ints, MAX_VIEWPOINTS]
    """For each category of the puzzle, its index here plus 1, or 0 if it is absent."""
    work_budget: Annotated[Ints, 1]
    masks: Annotated[Masks, MAX_ITEMS]
    no_hint: Annotated[Ints, MAX_ITEMS]
    table: Annotated[Ints, MAX_TABLE_ROWS + MAX_ENTRIES, ROW_WIDTH]
    """The clue up to `clue_end`, the entry's negation, and the premises from `premise_start`."""


@dynamically_linked
@inner_kernel
def sort_integers(values: Ints, start: int, end: int) -> None:
    """Sort `values` from index `start` to `end` by insertion, since there are only a few."""
    for position in range(start + 1, end):
        index, value = position, values[position]
        while index > start and values[index - 1] > value:
            values[index] = values[index - 1]
            index -= 1
        values[index] = value


@inner_kernel
def _add_pair_entry(trail: Trail, a: int, b: int, before: int, count: int) -> int:
    """Add the entry that decided items `a` and `b`, if it precedes `before`. Prefer a pairing."""
    viewpoint = trail.item_viewpoints[b]
    is_possible = trail.domains[viewpoint, a] >> trail.item_values[b] & 1
    entry, pairing = before if is_possible else trail.pruned_by[a, b], trail.paired_by[viewpoint, a]
    # An entry after the pairing prunes the pairing itself, so it must be kept.
    if pairing != NO_ENTRY and pairing < before and not pairing < entry < before:
        entry = pairing
    if entry >= before or viewpoint == trail.item_viewpoints[a]:
        return count
    for index in range(count):
        if trail.antecedents[index] == entry:
            return count
    trail.antecedents[count] = entry
    return count + 1


@kernel_part
def _collect_scope(trail: Trail, entry: Entry) -> int:
    """Write the items that the cause of `entry` involves to `trail.scope`, and count them."""
    scope, cause, detail = trail.scope, entry.cause, entry.detail
    scope[0], size = entry.first, 0
    if cause == CLUE:
        for index in range(trail.clue_starts[detail, ITEM], trail.clue_starts[detail + 1, ITEM]):
            scope[size] = trail.clue_items[index]
            size += 1
    elif cause == HALL_SET:
        for value in range(trail.person_count):
            scope[size] = entry.first - trail.item_values[entry.first] + value
            size += detail >> value & 1
    elif cause == LINK:
        scope[1], size = detail, 2
    elif cause == NO_SUPPORT:
        scope[1], size = entry.second, 2
    elif cause != GIVEN:
        size = 1
    return size


@dynamically_linked
@inner_kernel
def collect_antecedents(trail: Trail, entry_index: int) -> int:
    """Write sufficient antecedents of `entry_index` to `trail.antecedents`, and count them."""
    entry, person_count = trail.entries[entry_index], trail.person_count
    scope_size, count = _collect_scope(trail, entry), ZERO
    viewpoints, with_pairs = 1 << entry.viewpoint, entry.cause == LINK
    if entry.cause == CLUE and trail.has_circuit[entry.detail]:
        with_pairs = True
        for row in range(
            trail.clue_starts[entry.detail, ROW], trail.clue_starts[entry.detail + 1, ROW]
        ):
            if trail.table[row, KIND] == RELATED:
                viewpoints |= 1 << trail.table[row, CATEGORY]
    for index in range(scope_size):
        item, remaining = trail.scope[index], viewpoints
        while remaining:
            first = find_lowest_bit(remaining) * person_count
            for other in range(first, first + person_count):
                count = _add_pair_entry(trail, item, other, entry_index, count)
            remaining &= remaining - 1
        for other_index in range(index if with_pairs else 0):
            count = _add_pair_entry(trail, item, trail.scope[other_index], entry_index, count)
    trail.work_budget[0] -= 4 * scope_size * person_count
    return count


@kernel_part
def _sort_by_cost(trail: Trail, count: int) -> None:
    """Sort `count` antecedents so that entries already cited come first, and then by index."""
    antecedents = trail.antecedents
    for index in range(count):
        if trail.entries[antecedents[index]].is_cited:
            antecedents[index] -= MAX_ENTRIES
    sort_integers(antecedents, ZERO, count)
    for index in range(count):
        if antecedents[index] < 0:
            antecedents[index] += MAX_ENTRIES


@inner_kernel
def _write_fact_row(row: Ints, first: int, second: int, same: int) -> None:
    row[KIND] = SAME if same else APART
    row[A], row[B], row[C] = first, second, second


@kernel_part
def _compact_categories(
    trail: Trail, subproblem: Subproblem, row_count: int, cause_viewpoint: int
) -> None:
    """Renumber the rows of `subproblem` to their own categories, `cause_viewpoint` first."""
    table, new_indices = subproblem.table, subproblem.new_indices
    for category in range(trail.viewpoint_count):
        new_indices[category] = category == cause_viewpoint
    subproblem.category_count = 1
    for row in range(row_count):
        for column in range(A, CATEGORY + (table[row, KIND] == RELATED)):
            value = table[row, column]
            category = value if column == CATEGORY else trail.item_viewpoints[value]
            if not new_indices[category]:
                subproblem.category_count += 1
                new_indices[category] = subproblem.category_count
            shift = new_indices[category] - 1 - category
            table[row, column] += shift if column == CATEGORY else shift * trail.person_count


@dynamically_linked
@inner_kernel
def _may_be_satisfiable(trail: Trail, subproblem: Subproblem, start: int, end: int) -> bool:
    """Return False if the rows `start` to `end` of `subproblem` are proved unsatisfiable.

    Only the items in those rows need values. A greedy dive nearly always finds them, or propagation
    fails at once, so a complete search is rarely needed.
    """
    person_count, masks = trail.person_count, subproblem.masks
    item_count = person_count * subproblem.category_count
    table = view_as_array(subproblem.table[start], (end - start, ROW_WIDTH))
    domains = view_as_array(masks, (1, item_count))
    work_budget, viewpoint = view_as_array(subproblem.work_budget, (1,)), select_viewpoint(table)
    subproblem.work_budget[0] = CHECK_WORK
    for item in range(item_count):
        masks[item] = (1 << person_count) - 1
    for value in range(person_count):
        masks[viewpoint * person_count + value] = 1 << value
    if propagate(domains, viewpoint, table, person_count, work_budget) >= 0:
        return False
    needs_search = False
    for row_index in range(start, end):
        row = subproblem.table[row_index]
        needs_search |= row[KIND] == RELATED and row[CATEGORY] != viewpoint
        for column in range(A, C + 1):
            mask = masks[row[column]]
            if mask & (mask - 1) and not needs_search:
                masks[row[column]] = mask & -mask
                needs_search = propagate(domains, viewpoint, table, person_count, work_budget) >= 0
    if not needs_search:
        return True
    subproblem.work_budget[0] = CHECK_WORK
    hint, solutions = view_as_array(subproblem.no_hint, (item_count,)), domains
    return find_solutions(table, person_count, hint, solutions, work_budget) != 0


@kernel_part
def _load_subproblem(
    trail: Trail, subproblem: Subproblem, entry: Entry, clue: int, count: int
) -> None:
    """Write the clue numbered `clue` or 0, the negation of `entry`, and `count` antecedents."""
    table, row_count = subproblem.table, 0
    if clue:
        for row in range(trail.clue_starts[clue - 1, ROW], trail.clue_starts[clue, ROW]):
            for column in range(ROW_WIDTH):
                table[row_count, column] = trail.table[row, column]
            row_count += 1
    subproblem.clue_end = row_count
    if entry.second != NO_ITEM:
        _write_fact_row(table[row_count], entry.first, entry.second, 1 - entry.same)
        row_count += 1
    subproblem.premise_start = row_count
    for index in range(count):
        premise = trail.entries[trail.antecedents[index]]
        _write_fact_row(table[row_count + index], premise.first, premise.second, premise.same)
    _compact_categories(trail, subproblem, row_count + count, entry.viewpoint)


@kernel_part
def _delete_redundant_premises(trail: Trail, subproblem: Subproblem, count: int) -> int:
    """Test `count` antecedents in reverse order, and return how many remain at the front."""
    antecedents, start = trail.antecedents, subproblem.premise_start
    for index in range(count - 1, -1, -1):
        count -= 1  # a swap to the end excludes the premise
        antecedents[index], antecedents[count] = antecedents[count], antecedents[index]
        here, last = subproblem.table[start + index], subproblem.table[start + count]
        for column in range(C + 1):
            here[column], last[column] = last[column], here[column]
        count += _is_reason_needed(trail, subproblem, ZERO, start + count)
    return count


@inner_kernel
def _is_reason_needed(trail: Trail, subproblem: Subproblem, start: int, end: int) -> bool:
    """Return whether the rows `start` to `end`, which exclude one reason, may be satisfiable."""
    is_needed = _may_be_satisfiable(trail, subproblem, start, end)
    trail.work_budget[0] -= CHECK_WORK - subproblem.work_budget[0] + CALL_WORK
    return is_needed


@dynamically_linked
@inner_kernel
def minimize_antecedents(trail: Trail, subproblem: Subproblem, entry_index: int) -> tuple[int, int]:
    """Write minimal antecedents of the entry `entry_index` to `trail.antecedents`.

    Returns their count, and the number of the clue that the entry needs or 0.
    """
    entry = trail.entries[entry_index]
    count = collect_antecedents(trail, entry_index)
    clue = entry.detail + 1 if entry.cause == CLUE else 0
    # In a pairing by elimination, each antecedent is the only one that excludes its value.
    if entry.cause != SINGLETON or entry.second == NO_ITEM:
        _sort_by_cost(trail, count)
        _load_subproblem(trail, subproblem, entry, clue, count)
        count = _delete_redundant_premises(trail, subproblem, count)
        end = subproblem.premise_start + count
        if clue and not _is_reason_needed(trail, subproblem, subproblem.clue_end, end):
            clue = 0
    for index in range(count):
        trail.entries[trail.antecedents[index]].is_cited = True
    return count, clue
