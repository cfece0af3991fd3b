"""The trail: domains in every viewpoint, and a numbered entry for each fact derived in them."""

from collections.abc import Callable
from typing import Annotated

from numba.cpython.unsafe.numbers import trailing_zeros

from engine.csp.model.constraints import CIRCUIT, MAX_PEOPLE, Constraint
from engine.csp.model.problem_parser import MAX_TOTAL_SIZE
from engine.csp.model.puzzle import MAX_CATEGORIES, MAX_CLUES, Puzzle
from engine.csp.solvers.constraint_table import (
    KIND,
    ONE,
    ROW_WIDTH,
    Ints,
    Masks,
    build_constraint_table,
    to_int64,
)
from engine.csp.solvers.jit import dynamically_linked, in_place_kernel, inner_kernel, kernel_part
from engine.kernel_structs import Struct

MAX_VIEWPOINTS = MAX_CATEGORIES + 1  # the houses are a viewpoint too
MAX_ITEMS = MAX_VIEWPOINTS * MAX_PEOPLE
MAX_ENTRIES = MAX_ITEMS * MAX_ITEMS // 2
MAX_TABLE_ROWS = 2 * MAX_PEOPLE * MAX_TOTAL_SIZE
"""The longest encoding is of `all_different` in a circuit: four rows for each pair of items."""
MAX_NESTING = 40

NO_ITEM = NO_ENTRY = NO_CLAIM = to_int64(-1)

# The causes of an entry.
GIVEN = to_int64(0)  # known, assumed or proved by contradiction; `detail` is its claim
SINGLETON = to_int64(1)  # `first` has one value left
CLUE = to_int64(2)  # `detail` is the clue's index
LINK = to_int64(3)  # `detail` is an item that belongs to the same person as `first`
NO_SUPPORT = to_int64(4)  # no value of `viewpoint` is compatible with both items
HALL_SET = to_int64(5)  # `detail` is the bitset of the Hall set's values

# The inference rules, simplest first.
SINGLETONS, CLUES, LINKS, PATHS, HALL_SETS = range(5)
RULE_COUNT = HALL_SETS + 1

ROW, ITEM = range(2)

ENTRY_WORK = 60

find_lowest_bit: Callable[[int], int] = trailing_zeros
"""In a kernel, returns the index of the lowest set bit."""


class Entry(Struct):
    """The fact that the items `first` and `second` belong to the `same` person, or not."""

    first: int
    second: int
    """`NO_ITEM` in a contradiction."""
    same: int
    cause: int
    viewpoint: int
    """The viewpoint in which `cause` was found."""
    detail: int
    is_cited: int
    claim: int
    """Its index in the proof graph, or `NO_CLAIM` if no step has needed it."""


class Checkpoint(Struct):
    """The state that backtracking restores. Entries are append-only, so their count suffices."""

    entry_count: int
    open_count: int
    """The number of values to prune from `domains` until each is a singleton."""
    is_halted: int
    """Whether the last entry is a contradiction or, if `stops_at_name`, an inferred name."""
    pending: Annotated[Masks, MAX_ITEMS, RULE_COUNT]
    """For each item and inference rule, the bitset of viewpoints with an unprocessed change."""
    first_singleton: int
    """No earlier item has a pending change for the rule `SINGLETONS`."""
    domains: Annotated[Masks, MAX_VIEWPOINTS, MAX_ITEMS]
    paired_by: Annotated[Ints, MAX_VIEWPOINTS, MAX_ITEMS]
    """Shaped like `domains`: the entry that fixed the item in that viewpoint, or `NO_ENTRY`."""


class Trail(Checkpoint):
    """A puzzle and the state of inference on it."""

    person_count: int
    viewpoint_count: int
    item_count: int
    clue_count: int
    stops_at_name: int
    work_budget: Annotated[Ints, 1]
    item_viewpoints: Annotated[Ints, MAX_ITEMS]
    item_values: Annotated[Ints, MAX_ITEMS]

    clue_starts: Annotated[Ints, MAX_CLUES + 1, 2]
    """Each clue's first `ROW` of `table` and `ITEM` of `clue_items`, then the totals."""
    has_circuit: Annotated[Ints, MAX_CLUES]
    clue_items: Annotated[Ints, 2 * MAX_TOTAL_SIZE]
    table: Annotated[Ints, MAX_TABLE_ROWS, ROW_WIDTH]

    pruned_by: Annotated[Ints, MAX_ITEMS, MAX_ITEMS]
    """For two items assigned to different people, the first entry that derives that fact."""
    entries: Annotated[list[Entry], MAX_ENTRIES]
    checkpoints: Annotated[list[Checkpoint], MAX_NESTING + 2]
    """The state with only the proved claims, and then that before each open assumption."""
    conflict_weights: Annotated[Ints, MAX_ITEMS]

    # Scratch space.
    scope: Annotated[Ints, MAX_ITEMS]
    changed: Annotated[Masks, MAX_ITEMS]
    masks: Annotated[Masks, MAX_ITEMS]
    antecedents: Annotated[Ints, MAX_ENTRIES]


def reset_trail(trail: Trail, puzzle: Puzzle, work: int) -> None:
    """Load `puzzle` into `trail`, with no entries and a budget of `work` units."""
    constraints: list[Constraint] = []
    items: list[int] = []
    bounds, row_count = [0, 0], 0
    for clue in puzzle.clues:
        for constraint in puzzle.compile_clue(clue):
            constraints.append(constraint)
            row_count += 1 + len(constraint.circuit)
        items += clue.get_items()
        bounds += row_count, len(items)
    trail.table[:row_count] = build_constraint_table(constraints)
    trail.clue_items[: len(items)] = items
    trail.clue_starts.ravel()[: len(bounds)] = bounds
    trail.work_budget[0] = work
    _initialize_trail(trail, puzzle.person_count, puzzle.item_count, len(puzzle.clues))


@in_place_kernel
def _initialize_trail(trail: Trail, person_count: int, item_count: int, clue_count: int) -> None:
    viewpoint_count = trail.viewpoint_count = item_count // person_count
    trail.person_count, trail.item_count, trail.clue_count = person_count, item_count, clue_count
    trail.entry_count = trail.is_halted = 0
    trail.open_count = viewpoint_count * (item_count - person_count) * (person_count - 1)
    trail.first_singleton = item_count
    for item in range(item_count):
        category = trail.item_viewpoints[item] = item // person_count
        value = trail.item_values[item] = item - category * person_count
        trail.conflict_weights[item] = 1
        for rule in range(RULE_COUNT):
            trail.pending[item, rule] = (1 << viewpoint_count) - 1 if rule == CLUES else 0
        for viewpoint in range(viewpoint_count):
            trail.domains[viewpoint, item] = (1 << person_count) - 1
            trail.paired_by[viewpoint, item] = NO_ENTRY
        trail.domains[category, item] = 1 << value
    for clue in range(clue_count):
        start, end = trail.clue_starts[clue], trail.clue_starts[clue + 1]
        trail.has_circuit[clue] = False
        for row in range(start[ROW], end[ROW]):
            trail.has_circuit[clue] |= trail.table[row, KIND] == CIRCUIT
        for index in range(start[ITEM], end[ITEM]):
            trail.conflict_weights[trail.clue_items[index]] += 1


@dynamically_linked
@inner_kernel
def copy_state(target: Checkpoint, source: Checkpoint, trail: Trail) -> None:
    """Copy the state of `trail` from `source` to `target`, either of which may be `trail`."""
    target.entry_count, target.open_count = source.entry_count, source.open_count
    target.is_halted, target.first_singleton = source.is_halted, source.first_singleton
    item_count = trail.item_count
    for item in range(item_count):
        for rule in range(RULE_COUNT):
            target.pending[item, rule] = source.pending[item, rule]
    for viewpoint in range(trail.viewpoint_count):
        for item in range(item_count):
            target.domains[viewpoint, item] = source.domains[viewpoint, item]
            target.paired_by[viewpoint, item] = source.paired_by[viewpoint, item]


@kernel_part
def _needs_singleton_entry(domain: int, paired_by: int) -> bool:
    # A pairing can itself be pruned, which empties the domain.
    return (domain == 0) | (domain & (domain - 1) == 0) & (paired_by == NO_ENTRY)


@inner_kernel
def _remove_values(trail: Trail, viewpoint: int, item: int, values: int) -> None:
    """Remove `values` from one domain, and queue the change for each rule that it can affect."""
    domain = trail.domains[viewpoint, item] = trail.domains[viewpoint, item] ^ values
    for rule in range(CLUES, RULE_COUNT):
        trail.pending[item, rule] |= 1 << viewpoint
    if _needs_singleton_entry(domain, trail.paired_by[viewpoint, item]):
        trail.pending[item, SINGLETONS] |= 1 << viewpoint
        if item < trail.first_singleton:
            trail.first_singleton = item


@kernel_part
def _prune_values(trail: Trail, viewpoint: int, item: int, values: int, entry: int) -> None:
    """Remove `values` from the domain of `item`, and `item` from the domains of those values."""
    _remove_values(trail, viewpoint, item, values)
    while values:
        other = viewpoint * trail.person_count + find_lowest_bit(values)
        _remove_values(trail, trail.item_viewpoints[item], other, 1 << trail.item_values[item])
        trail.pruned_by[item, other] = trail.pruned_by[other, item] = entry
        trail.open_count -= 2
        values &= values - 1


@dynamically_linked
@inner_kernel
def push_entry(
    trail: Trail, first: int, second: int, same: int, cause: int, cause_viewpoint: int, detail: int
) -> None:
    """Append an undecided fact or a contradiction to `trail`, and prune its domains."""
    entry_index = trail.entry_count
    trail.entry_count += 1
    trail.work_budget[0] -= ENTRY_WORK
    entry = trail.entries[entry_index]
    entry.first, entry.second, entry.same = first, second, same
    entry.cause, entry.viewpoint, entry.detail = cause, cause_viewpoint, detail
    entry.is_cited = is_given = cause == GIVEN
    entry.claim = detail if is_given else NO_CLAIM
    if second == NO_ITEM:
        trail.is_halted = True
        return
    if same and not is_given and (first < trail.person_count or second < trail.person_count):
        trail.is_halted = trail.stops_at_name
    for _ in range(1 + same):
        viewpoint, values = trail.item_viewpoints[second], 1 << trail.item_values[second]
        if same:
            trail.paired_by[viewpoint, first] = entry_index
            values ^= trail.domains[viewpoint, first]
        _prune_values(trail, viewpoint, first, values, entry_index)
        first, second = second, first


@dynamically_linked
@inner_kernel
def assume_fact(trail: Trail, a: int, b: int, same: int, claim: int) -> None:
    """Append a fact with the cause `GIVEN`, unless items `a` and `b` are already decided."""
    viewpoint = trail.item_viewpoints[b]
    if (
        trail.domains[viewpoint, a] >> trail.item_values[b] & 1
        and trail.paired_by[viewpoint, a] == NO_ENTRY
        and viewpoint != trail.item_viewpoints[a]
    ):
        push_entry(trail, a, b, same, GIVEN, viewpoint, claim)


@dynamically_linked
@inner_kernel
def propagate_singletons(trail: Trail) -> None:
    """Add an entry for each pending domain of `trail` that is empty or a singleton, in order."""
    if not trail.is_halted:
        trail.work_budget[0] -= trail.item_count
    while trail.first_singleton < trail.item_count and not trail.is_halted:
        item = trail.first_singleton
        viewpoints = trail.pending[item, SINGLETONS]
        if not viewpoints:
            trail.first_singleton += 1
            continue
        trail.pending[item, SINGLETONS] &= viewpoints - 1
        viewpoint = find_lowest_bit(viewpoints)
        domain = trail.domains[viewpoint, item]
        if _needs_singleton_entry(domain, trail.paired_by[viewpoint, item]):
            last = viewpoint * trail.person_count + find_lowest_bit(domain) if domain else NO_ITEM
            push_entry(trail, item, last, ONE, SINGLETON, viewpoint, item)
