"""Backtracking that maintains arc consistency (MAC), with dom/ddeg variable ordering.

This is the search for puzzles of parity clues. They resemble random constraint satisfaction
problems, on which learned clauses rarely recur: this search meets about as many conflicts as a
CDCL solver does, and each costs several times less. No atom occurs in two clues of a generated
puzzle, so Gaussian elimination would have nothing to combine.

`constraint_network` describes the arrays. All arithmetic is on integers, so `step_count` is the
same on every platform. Generated tasks depend on it: a change to the order of propagation or
branching changes levels 15 and above.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.csp.model.constraints import Constraint
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.solvers.constraint_network import (
    FLAG,
    MAX_VALUES,
    SOURCE,
    TABLE,
    TARGET,
    UNDECIDED,
    ConstraintNetwork,
    build_network,
)
from engine.csp.solvers.constraint_table import Ints
from engine.csp.solvers.truth_tables import build_truth_table
from engine.kernels import in_place_kernel, inner_kernel, kernel_part

MIN_PARITY_FRACTION = 0.25
"""With fewer parity constraints, a puzzle may have structure that clause learning exploits."""
_CONFLICT = -1
"""Returned in place of the queue's tail when a domain becomes empty."""
_UNDECIDED_WEIGHT, _DECIDED_WEIGHT = 2, 6
"""The degree that a non-entailed atom adds to an item, by the state of the atom's flag."""
_SLOT_PRIORITY, _NUMBER_PRIORITY = 4, 3
"""Score factors for viewpoint 0 and for the others, from which less propagates."""
_INVERSE_SIZES = np.array([840 // max(1, domain.bit_count()) for domain in range(1 << MAX_VALUES)])


class SearchResult(NamedTuple):
    solutions: list[Solution]
    is_complete: bool
    """False if the step limit ended the search."""
    step_count: int
    """The number of inferences: domain reductions that were propagated."""
    conflict_count: int


class _Queue(NamedTuple):
    """A FIFO ring buffer of changed variables. The kernels pass its tail index by value."""

    entries: NDArray[np.uint32]
    """The ring buffer. Its length is a power of two above the variable count."""
    is_queued: Ints


def search_parity_puzzle(
    puzzle: Puzzle, constraints: Sequence[Constraint], max_solutions: int, max_steps: int
) -> SearchResult | None:
    """Enumerate the solutions of `constraints`, if this search applies to them.

    Args:
        puzzle: The categories that `constraints` refer to.
        constraints: The constraints to satisfy.
        max_solutions: The search stops after this many solutions.
        max_steps: The search stops after this many inferences.

    Returns:
        The result, or None if too few constraints are parity constraints, or the puzzle exceeds the
        limits of a `ConstraintNetwork`.
    """
    tables = [table for table in map(build_truth_table, constraints) if table]
    parity_count = sum(table.is_parity for table in tables)
    if len(tables) < len(constraints) or parity_count <= MIN_PARITY_FRACTION * len(tables):
        return None
    network = build_network(puzzle, tables)
    if network is None:
        return None
    variable_count = len(network.domains)
    max_depth = len(network.viewpoint_categories) * puzzle.item_count
    stack = np.tile(network.domains, (max_depth + 1, 1))
    queue = _Queue(
        np.zeros(1 << variable_count.bit_length(), np.uint32), np.zeros(variable_count, np.int64)
    )
    found = np.empty((max_solutions, puzzle.item_count), np.int64)
    solution_count, is_complete, step_count, conflict_count = _search_network(
        network, stack, np.zeros(max_depth + 1, np.int64), queue, found, max_steps
    )
    solutions = [
        tuple(map(slots[: puzzle.person_count].index, slots))
        for slots in found[:solution_count].tolist()
    ]
    return SearchResult(solutions, is_complete, step_count, conflict_count)


@inner_kernel
def _set_domain(domains: Ints, variable: int, domain: int, queue: _Queue, tail: int) -> int:
    """Assign `domain`, enqueue `variable` if that changes it, and return the new tail."""
    index = np.uint64(variable)  # unsigned, so that numba omits the check for a negative index
    is_added = (domains[index] != domain) & (queue.is_queued[index] == 0)
    domains[index] = domain
    queue.entries[np.uint64(tail & len(queue.entries) - 1)] = index
    queue.is_queued[index] |= is_added
    return int(tail + is_added)


@kernel_part
def _revise_arcs(
    network: ConstraintNetwork, domains: Ints, variable: int, queue: _Queue, tail: int
) -> int:
    """Revise the arcs of the changed `variable`. Return the new tail or `_CONFLICT`."""
    arcs = network.arcs
    for arc in range(network.arc_starts[variable], network.arc_starts[variable + 1]):
        flag, target = domains[arcs[arc, FLAG]], domains[arcs[arc, TARGET]]
        supports = network.supports[np.uint64(arcs[arc, TABLE] + domains[arcs[arc, SOURCE]])]
        when_true = supports & target & -(flag >> 1)
        when_false = supports >> MAX_VALUES & target & -(flag & 1)
        new_flag, new_target = 2 * (when_true != 0) + (when_false != 0), when_true | when_false
        if (new_flag != flag) | (new_target != target):
            if not new_target:
                return _CONFLICT
            tail = _set_domain(domains, int(np.int64(arcs[arc, FLAG])), new_flag, queue, tail)
            tail = _set_domain(domains, int(np.int64(arcs[arc, TARGET])), new_target, queue, tail)
    return tail


@kernel_part
def _filter_permutation(domains: Ints, first: int, count: int, queue: _Queue, tail: int) -> int:
    """Propagate naked and hidden singles among the `count` variables from index `first`."""
    group = domains[first : first + count]
    assigned = repeated = covered = shared = 0
    for domain in group:
        single = 0 if domain & domain - 1 else domain
        repeated |= assigned & single
        assigned |= single
        shared |= covered & domain
        covered |= domain
    if repeated or covered != (1 << count) - 1:
        return _CONFLICT
    for index, domain in enumerate(group):
        exclusive = domain & ~shared
        allowed = (
            (exclusive if exclusive else domain & ~assigned) if domain & domain - 1 else domain
        )
        if (allowed == 0) | (exclusive & exclusive - 1 != 0):
            return _CONFLICT
        if allowed != domain:
            tail = _set_domain(domains, first + index, allowed, queue, tail)
    return tail


@kernel_part
def _channel_viewpoint(
    network: ConstraintNetwork, domains: Ints, viewpoint: int, queue: _Queue, tail: int
) -> int:
    """Enforce that an item has a value in `viewpoint` only if the two can share a slot."""
    first = network.viewpoint_categories[viewpoint] * network.person_count
    value_slots = domains[first : first + network.person_count]
    for item in range(network.item_count):
        variable = viewpoint * network.item_count + item
        old_slots, old_values = domains[np.uint64(item)], domains[np.uint64(variable)]
        slots = values = value_sum = 0
        for value, candidates in enumerate(value_slots):
            shared = candidates & old_slots & -(old_values >> value & 1)
            slots |= shared
            values |= (shared != 0) << value
            value_sum += (shared != 0) * value
        if not slots:
            return _CONFLICT
        tail = _set_domain(domains, item, slots, queue, tail)
        tail = _set_domain(domains, variable, values, queue, tail)
        if not values & values - 1:
            tail = _set_domain(domains, first + value_sum, slots, queue, tail)
    return tail


@kernel_part
def _propagate_queue(
    network: ConstraintNetwork, domains: Ints, queue: _Queue, tail: int
) -> tuple[bool, int]:
    """Propagate `queue` to a fixpoint, cheapest first. Return consistency and the step count."""
    person_count, viewpoint_count = network.person_count, len(network.viewpoint_categories)
    head = changed_groups = 0
    while head < tail:
        while head < tail:
            variable = queue.entries[np.uint64(head & len(queue.entries) - 1)]
            head += 1
            queue.is_queued[variable] = 0
            if variable < viewpoint_count * network.item_count:
                changed_groups |= 1 << variable // np.uint32(person_count)
            tail = _revise_arcs(network, domains, variable, queue, tail)
        first = 0
        while changed_groups and tail != _CONFLICT:
            if changed_groups & 1:
                tail = _filter_permutation(domains, first, person_count, queue, tail)
            changed_groups >>= 1
            first += person_count
        for viewpoint in range(1, viewpoint_count):
            if head == tail:
                tail = _channel_viewpoint(network, domains, viewpoint, queue, tail)
    return tail != _CONFLICT, head


@kernel_part
def _select_branch_variable(network: ConstraintNetwork, domains: Ints) -> int:
    """Return the unfixed item variable of `network` with maximum degree / domain size, or -1."""
    arcs, best_score, best_variable = network.arcs, 0, -1
    for variable in range(len(network.viewpoint_categories) * network.item_count):
        domain, degree = domains[variable], 1
        if domain & domain - 1:
            for arc in range(network.arc_starts[variable], network.arc_starts[variable + 1]):
                supports = network.supports[np.uint64(arcs[arc, TABLE] + domain)]
                target = domains[arcs[arc, TARGET]]
                is_open = (supports & target != 0) & (supports >> MAX_VALUES & target != 0)
                is_undecided = domains[arcs[arc, FLAG]] == UNDECIDED
                degree += is_open * (_UNDECIDED_WEIGHT if is_undecided else _DECIDED_WEIGHT)
            priority = _SLOT_PRIORITY if variable < network.item_count else _NUMBER_PRIORITY
            score = degree * priority * _INVERSE_SIZES[domain]
            if score > best_score:
                best_score, best_variable = score, variable
    return best_variable


@in_place_kernel
def _search_network(
    network: ConstraintNetwork,
    stack: Ints,
    branch_variables: Ints,
    queue: _Queue,
    found: Ints,
    max_steps: int,
) -> tuple[int, bool, int, int]:
    """Search depth-first from `stack[0]`, writing the slots of each solution to a row of `found`.

    `stack[d]` holds the domains of an open node, of which only `branch_variables[d]` has changed
    since their last fixpoint. Returns the fields of `SearchResult`, with a count for the solutions.
    """
    depth = solution_count = step_count = conflict_count = 0
    while depth >= 0 and solution_count < len(found):
        if step_count > max_steps:
            return solution_count, False, step_count, conflict_count
        domains, is_root = stack[depth], step_count == 0
        for variable in range(len(domains)):
            queue.is_queued[variable] = is_root
        tail = len(domains) if is_root else 1
        for index in range(tail):
            queue.entries[index] = index + branch_variables[depth]
        is_consistent, steps = _propagate_queue(network, domains, queue, tail)
        step_count += steps
        variable = _select_branch_variable(network, domains) if is_consistent else -1
        if variable < 0:
            for item in range(network.item_count if is_consistent else 0):
                found[solution_count, item] = domains[item]
            solution_count += is_consistent
            conflict_count += not is_consistent
            depth -= 1
            continue
        child = stack[depth + 1]
        for index in range(len(domains)):
            child[index] = domains[index]
        child[variable] &= -child[variable]
        domains[variable] ^= child[variable]
        branch_variables[depth] = branch_variables[depth + 1] = variable
        depth += 1
    return solution_count, True, step_count, conflict_count
