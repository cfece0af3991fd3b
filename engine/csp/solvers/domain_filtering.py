"""Domain filtering for each kind of constraint. `propagator` describes the array layout."""

import numpy as np

from engine.csp.model.constraints import AMONG, AND_GATE, APART, CIRCUIT, OR_GATE, RELATED, SAME
from engine.csp.solvers.constraint_table import (
    CATEGORY,
    KIND,
    LEFT,
    RIGHT,
    SPAN,
    SUPPORTS,
    ZERO,
    A,
    B,
    C,
    Ints,
    Masks,
    get_supports,
)
from engine.csp.solvers.jit import (
    dynamically_linked,
    inner_kernel,
    kernel,
    kernel_part,
)

# A filter returns one of these or, on a conflict, the index of an item involved in it.
UNCHANGED, PRUNED = -1, -2

NODE_WORK = 12
_ALLOWED = 0  # the column of `node_states` before A to C


@kernel_part
def _get_item(table: Ints, row: int, column: int) -> np.uint64:
    # An unsigned index spares numba the check for negative indexing.
    return np.uint64(table[row, column])


@inner_kernel
def _filter_supports(table: Ints, row: int, a: int, b: int, person_count: int) -> tuple[int, int]:
    """Return the values in the domains `a` and `b` that have a support under the RELATED `row`."""
    supported_a = supported_b = 0
    for value in range(person_count):
        partners = get_supports(table, row, value) & b & -(a >> value & 1)
        supported_a |= (partners != 0) << value
        supported_b |= partners
    return supported_a, supported_b


@inner_kernel
def _filter_projected_supports(
    masks: Masks, table: Ints, row: int, a: int, b: int, person_count: int
) -> tuple[int, int]:
    """Filter a RELATED `row` in another viewpoint, by projecting slots to values and back."""
    first = table[row, CATEGORY] * person_count
    values_a = values_b = slots_a = slots_b = 0
    for value in range(person_count):
        values_a |= (masks[first + value] & a != 0) << value
        values_b |= (masks[first + value] & b != 0) << value
    values_a, values_b = _filter_supports(table, row, values_a, values_b, person_count)
    for value in range(person_count):
        slots_a |= masks[first + value] & -(values_a >> value & 1)
        slots_b |= masks[first + value] & -(values_b >> value & 1)
    return a & slots_a, b & slots_b


@kernel_part
def filter_primitive(
    masks: Masks, category: int, table: Ints, row: int, person_count: int, projects: bool
) -> tuple[int, int, int]:
    """Return the filtered domains of the three items of `row`, in the viewpoint of `category`."""
    kind = table[row, KIND]
    a, b, c = (
        masks[_get_item(table, row, A)],
        masks[_get_item(table, row, B)],
        masks[_get_item(table, row, C)],
    )
    if kind == SAME:
        a = b = a & b
    elif kind == AMONG:
        a &= b | c
        if not a & c:
            b &= a
        elif not a & b:
            c &= a
    elif kind == RELATED and table[row, CATEGORY] == category:
        a, b = _filter_supports(table, row, a, b, person_count)
    else:
        if kind == RELATED and projects:
            a, b = _filter_projected_supports(masks, table, row, a, b, person_count)
        # If no value supports itself, the two items belong to different people.
        if kind == APART or not table[row, SUPPORTS] & 1:
            if not a & (a - 1):
                b &= ~a
            elif not b & (b - 1):
                a &= ~b
    return a, b, c


@kernel_part
def _evaluate_circuit(circuit: Ints, item: int, domain: int, node_states: Masks) -> int:
    """Return the values in `domain` of `item` with which `circuit` can be true."""
    left = 0
    for node in range(len(circuit)):
        kind = circuit[node, KIND]
        if not node_states[node, _ALLOWED]:
            left = 0
        elif kind == AND_GATE:
            left = (
                node_states[circuit[node, LEFT], _ALLOWED]
                & node_states[circuit[node, RIGHT], _ALLOWED]
            )
        elif kind == OR_GATE:
            left = (
                node_states[circuit[node, LEFT], _ALLOWED]
                | node_states[circuit[node, RIGHT], _ALLOWED]
            )
        else:
            left = domain
            for column in range(A, C + 1):
                if circuit[node, column] == item:
                    left &= node_states[node, column]
                    node_states[node, column] = domain  # marks the item as filtered
        node_states[node, _ALLOWED] = left
    return left


@dynamically_linked
@kernel
def _filter_circuit(
    domains: Masks,
    viewpoint: int,
    first_category: int,
    target: Masks,
    circuit: Ints,
    person_count: int,
    work_budget: Ints,
) -> int:
    """Prune `target` by constructive disjunction: keep what some branch of `circuit` allows."""
    source, is_single_viewpoint = domains[viewpoint], len(domains) == 1
    node_states = np.empty((len(circuit), C + 1), np.int64)
    for node in range(len(circuit)):
        kind = circuit[node, KIND]
        if kind >= AND_GATE:
            left = node_states[circuit[node, LEFT], _ALLOWED]
            right = node_states[circuit[node, RIGHT], _ALLOWED]
            node_states[node, _ALLOWED] = left & right if kind == AND_GATE else left | right
            continue
        # A leaf may be refuted in its native viewpoint though not in this one.
        native_viewpoint = (
            circuit[node, CATEGORY] if kind == RELATED else circuit[node, A] // person_count
        )
        node_states[node, _ALLOWED] = True
        for current in (viewpoint if is_single_viewpoint else native_viewpoint, viewpoint):
            a, b, c = filter_primitive(
                domains[current],
                first_category + current,
                circuit,
                node,
                person_count,
                is_single_viewpoint,
            )
            node_states[node, A], node_states[node, B], node_states[node, C] = a, b, c
            node_states[node, _ALLOWED] &= a != 0 and b != 0 and c != 0
            if is_single_viewpoint:
                break
    work_budget[0] -= NODE_WORK * (len(circuit) + person_count)
    if not node_states[-1, _ALLOWED]:
        return int(circuit[0, A])
    outcome = UNCHANGED
    for node in range(len(circuit)):
        for column in range(A, C + 1):
            item = circuit[node, column]
            is_leaf = circuit[node, KIND] <= RELATED
            if (
                is_leaf
                and node_states[node, _ALLOWED]
                and source[item] & ~node_states[node, column]
            ):
                work_budget[0] -= 2 * len(circuit)
                domain = target[item] & _evaluate_circuit(circuit, item, source[item], node_states)
                if not domain:
                    return int(item)
                if domain != target[item]:
                    target[item], outcome = domain, PRUNED
    return outcome


@dynamically_linked
@inner_kernel
def filter_domains(
    domains: Masks,
    viewpoint: int,
    first_category: int,
    target: Masks,
    table: Ints,
    person_count: int,
    work_budget: Ints,
) -> int:
    """Apply each constraint of `table` once to `domains[viewpoint]`, pruning `target`.

    `target` may be that same row. Returns `UNCHANGED`, `PRUNED` or a conflicting item.
    """
    source, category, is_single_viewpoint = (
        domains[viewpoint],
        first_category + viewpoint,
        len(domains) == 1,
    )
    outcome, row = UNCHANGED, ZERO
    while row < len(table):
        if table[row, KIND] == CIRCUIT:
            circuit = table[row + 1 : row + 1 + table[row, SPAN]]
            circuit_outcome = _filter_circuit(
                domains, viewpoint, first_category, target, circuit, person_count, work_budget
            )
            if circuit_outcome >= 0:
                return circuit_outcome
            if circuit_outcome == PRUNED:
                outcome = PRUNED
            row += 1 + len(circuit)
            continue
        i, j, k = _get_item(table, row, A), _get_item(table, row, B), _get_item(table, row, C)
        # With several viewpoints, channelling propagates a RELATED row to the others.
        a, b, c = filter_primitive(source, category, table, row, person_count, is_single_viewpoint)
        if target[i] & ~a | target[j] & ~b | target[k] & ~c:
            if not target[i] & a:
                return int(table[row, A])
            if not (target[j] & b and target[k] & c):
                return int(table[row, B])
            target[i] &= a
            target[j] &= b
            target[k] &= c
            outcome = PRUNED
        row += 1
    return outcome
