"""Selects an assumption by lookahead: the pairing that prunes most per step of its refutation."""

import heapq
from typing import Annotated

from engine.csp.model.puzzle import Solution
from engine.csp.solvers.constraint_table import Ints
from engine.csp.solvers.jit import in_place_kernel, kernel_part
from engine.csp.solvers.propagator import count_bits
from engine.csp.solvers.proving.antecedents import collect_antecedents
from engine.csp.solvers.proving.inference import run_inference
from engine.csp.solvers.proving.trail import (
    MAX_ENTRIES,
    MAX_ITEMS,
    NO_CLAIM,
    NO_ENTRY,
    Trail,
    assume_fact,
    copy_state,
)
from engine.kernel_structs import Struct

LOOKAHEAD_WORK = 1_000_000
"""The work budget for trying pairings, once one of them has been refuted."""
EXTENDED_LOOKAHEAD_WORK = 3_000_000
"""The work budget until a pairing is refuted.

It is larger because nested assumptions make much longer proofs.
"""
TRIAL_WORK = 10_000
"""The fixed cost of a trial, in addition to its inference."""
FINALIST_COUNT = 8

# The columns of a pairing. WEIGHT is the sum of its items' conflict weights.
FIRST, SECOND, ALTERNATIVE_COUNT, WEIGHT = range(4)


class Lookahead(Struct):
    depth: int
    """The number of open assumptions."""
    solution: Annotated[Ints, MAX_ITEMS]
    pairings: Annotated[Ints, MAX_ENTRIES, WEIGHT + 1]
    """The item pairs that may be assumed."""


def select_assumption(
    trail: Trail, lookahead: Lookahead, depth: int, solution: Solution
) -> tuple[int, int]:
    """Return the two items to pair next, under `depth` open assumptions.

    `trail` must equal its checkpoint `depth + 1`, and is left so.
    """
    lookahead.solution[: len(solution)], lookahead.depth = solution, depth
    pairings = lookahead.pairings[: _list_open_pairings(trail, lookahead)]
    # A pairing is promising if it has few alternatives and its items are often in conflicts.
    order = (pairings[:, ALTERNATIVE_COUNT] ** 2 / pairings[:, WEIGHT]).argsort(kind="stable")
    a, b, *_ = pairings[_select_pairing(trail, lookahead, order.tolist())].tolist()
    return a, b


def _select_pairing(trail: Trail, lookahead: Lookahead, indices: list[int]) -> int:
    """Try the pairings at `indices` until the work budget is spent, and return the best index."""
    refuted: dict[int, float] = {}
    unrefuted: dict[int, float] = {}
    total_work = 0
    for index in indices:
        gain, length, work = _run_trial(trail, lookahead, index, 1)
        total_work += work
        if length:
            negated_gain, negated_length, work = _run_trial(trail, lookahead, index, 0)
            total_work += work
            refuted[index] = negated_gain / (length + negated_length)
        else:
            unrefuted[index] = gain
        if total_work > (LOOKAHEAD_WORK if refuted else EXTENDED_LOOKAHEAD_WORK):
            break
    if refuted:
        return max(refuted, key=refuted.__getitem__)
    # A nested assumption will be needed, so both branches should prune many values.
    finalists = heapq.nlargest(FINALIST_COUNT, unrefuted, key=unrefuted.__getitem__)
    return max(finalists, key=lambda n: unrefuted[n] * _run_trial(trail, lookahead, n, 0)[0])


@in_place_kernel
def _list_open_pairings(trail: Trail, lookahead: Lookahead) -> int:
    """Write the undecided item pairs to `lookahead.pairings`, in order, and count them."""
    domains, viewpoints, item_count = trail.domains, trail.item_viewpoints, trail.item_count
    # An item linked to an earlier one would only repeat that item's pairings.
    is_linked, count = trail.scope, 0
    for item in range(item_count):
        is_linked[item] = False
        for viewpoint in range(viewpoints[item]):
            is_linked[item] |= trail.paired_by[viewpoint, item] != NO_ENTRY
    for a in range(item_count):
        for b in range((viewpoints[a] + 1) * trail.person_count, item_count):
            domain = domains[viewpoints[a], b]
            # Under a false assumption, the true solution cannot guide the choice.
            is_true = lookahead.depth == 0 and lookahead.solution[a] == lookahead.solution[b]
            if domain >> trail.item_values[a] & 1 and not is_linked[b] and not is_true:
                size_a, size_b = count_bits(domains[viewpoints[b], a]), count_bits(domain)
                pairing = lookahead.pairings[count]
                pairing[FIRST], pairing[SECOND] = a, b
                pairing[ALTERNATIVE_COUNT] = size_a if size_a < size_b else size_b
                pairing[WEIGHT] = trail.conflict_weights[a] + trail.conflict_weights[b]
                count += 1
    trail.work_budget[0] -= 5 * item_count * item_count + 5 * TRIAL_WORK
    return count


@kernel_part
def _estimate_refutation_length(trail: Trail, start: int) -> int:
    """Count the last entry's ancestors from `start` on, and raise their items' weights."""
    entries, antecedents = trail.entries, trail.antecedents
    entries[trail.entry_count - 1].is_cited = True
    length = 0
    for entry_index in range(trail.entry_count - 1, start - 1, -1):
        if entries[entry_index].is_cited:
            length += 1
            trail.conflict_weights[entries[entry_index].first] += 1
            for index in range(collect_antecedents(trail, entry_index)):
                if antecedents[index] >= start:
                    entries[antecedents[index]].is_cited = True
    return length


@in_place_kernel
def _run_trial(trail: Trail, lookahead: Lookahead, index: int, same: int) -> tuple[float, int, int]:
    """Assume the pairing at `index` or, if not `same`, its negation, run inference, and backtrack.

    Returns the fraction of the open values that it prunes, the estimated number of steps to a
    contradiction or 0 if there is none, and the work done.
    """
    start, initial_work = trail.checkpoints[lookahead.depth + 1], trail.work_budget[0]
    trail.work_budget[0] -= TRIAL_WORK
    assume_fact(
        trail, lookahead.pairings[index, FIRST], lookahead.pairings[index, SECOND], same, NO_CLAIM
    )
    if run_inference(trail):
        gain, length = 1.0, _estimate_refutation_length(trail, start.entry_count)
    else:
        gain, length = 1 - trail.open_count / start.open_count, 0
    copy_state(trail, start, trail)
    return gain, length, initial_work - trail.work_budget[0]
