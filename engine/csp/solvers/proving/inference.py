"""The inference rules that extend a trail. Each runs only at a fixpoint of all simpler ones."""

from engine.csp.solvers.constraint_table import ONE, ROW_WIDTH, ZERO, A, B, C
from engine.csp.solvers.domain_filtering import filter_domains, filter_primitive
from engine.csp.solvers.jit import dynamically_linked, inner_kernel, kernel_part
from engine.csp.solvers.propagator import count_bits, find_hall_set, union_domains
from engine.csp.solvers.proving.trail import (
    CLUE,
    CLUES,
    HALL_SET,
    ITEM,
    LINK,
    LINKS,
    MAX_ITEMS,
    NO_ENTRY,
    NO_ITEM,
    NO_SUPPORT,
    PATHS,
    ROW,
    RULE_COUNT,
    Trail,
    find_lowest_bit,
    propagate_singletons,
    push_entry,
)
from engine.kernel_structs import view_as_array

MAX_HALL_SET_SIZE = 4
"""The size limit of a Hall set. A larger one could need more than three premises per person."""
VISIT_WORK = 12


@dynamically_linked
@inner_kernel
def _restrict_domain(
    trail: Trail,
    viewpoint: int,
    item: int,
    allowed: int,
    cause: int,
    cause_viewpoint: int,
    detail: int,
) -> None:
    """Append the entries that restrict the domain of `item` to `allowed`, unless halted."""
    remaining, pruned = (
        trail.domains[viewpoint, item] & allowed,
        trail.domains[viewpoint, item] & ~allowed,
    )
    if trail.is_halted:
        return
    if cause <= LINK and not remaining & (remaining - 1):  # a single entry states the result
        last = viewpoint * trail.person_count + find_lowest_bit(remaining) if remaining else NO_ITEM
        push_entry(trail, item, last, ONE, cause, cause_viewpoint, detail)
        pruned = 0
    while pruned:
        push_entry(
            trail,
            item,
            viewpoint * trail.person_count + find_lowest_bit(pruned),
            ZERO,
            cause,
            cause_viewpoint,
            detail,
        )
        pruned &= pruned - 1
    propagate_singletons(trail)


@kernel_part
def _may_prune(trail: Trail, clue: int, viewpoint: int) -> bool:
    """Return False if `clue` has no circuit and none of its rows prunes a value in `viewpoint`."""
    if trail.has_circuit[clue]:
        return True
    domains, table, pruned = trail.domains[viewpoint], trail.table, 0
    for row in range(trail.clue_starts[clue, ROW], trail.clue_starts[clue + 1, ROW]):
        a, b, c = filter_primitive(domains, viewpoint, table, row, trail.person_count, False)
        pruned |= (
            domains[table[row, A]] ^ a | domains[table[row, B]] ^ b | domains[table[row, C]] ^ c
        )
    return pruned != 0


@kernel_part
def _apply_clue(trail: Trail, clue: int, viewpoint: int) -> None:
    """Restrict the domains in `viewpoint` of the items of `clue` to the values that it allows."""
    start, end = trail.clue_starts[clue, ITEM], trail.clue_starts[clue + 1, ITEM]
    row_count = trail.clue_starts[clue + 1, ROW] - trail.clue_starts[clue, ROW]
    domains, filtered = trail.domains[viewpoint], trail.masks
    trail.work_budget[0] -= VISIT_WORK * (1 + row_count)
    if not _may_prune(trail, clue, viewpoint):  # the usual case, and much cheaper than the call
        return
    for index in range(start, end):
        item = trail.clue_items[index]
        filtered[item] = domains[item]
    conflict_item = filter_domains(
        view_as_array(trail.domains, (trail.viewpoint_count, MAX_ITEMS)),
        viewpoint,
        ZERO,
        view_as_array(filtered, (MAX_ITEMS,)),
        view_as_array(trail.table[trail.clue_starts[clue, ROW]], (row_count, ROW_WIDTH)),
        trail.person_count,
        view_as_array(trail.work_budget, (1,)),
    )
    if conflict_item >= 0:
        # A constant in a circuit is encoded with items 0 and 1, which the clue may not mention.
        item = trail.clue_items[start]
        for index in range(start, end):
            if trail.clue_items[index] == conflict_item:
                item = conflict_item
        _restrict_domain(trail, viewpoint, item, ZERO, CLUE, viewpoint, clue)
        return
    for index in range(start, end):
        item = trail.clue_items[index]
        if domains[item] & ~filtered[item]:
            _restrict_domain(trail, viewpoint, item, filtered[item], CLUE, viewpoint, clue)


@kernel_part
def _apply_clues(trail: Trail) -> None:
    """Apply each clue in the viewpoints in which one of its items is `changed`."""
    for clue in range(trail.clue_count):
        viewpoints = 0
        for index in range(trail.clue_starts[clue, ITEM], trail.clue_starts[clue + 1, ITEM]):
            viewpoints |= trail.changed[trail.clue_items[index]]
        if viewpoints and trail.has_circuit[clue]:  # a refuted leaf affects every viewpoint
            viewpoints = (1 << trail.viewpoint_count) - 1
        while viewpoints and not trail.is_halted:
            _apply_clue(trail, clue, find_lowest_bit(viewpoints))
            viewpoints &= viewpoints - 1


@kernel_part
def _follow_links(trail: Trail, item: int, changed: int) -> None:
    """Restrict each item assigned to the same person as `item` to the domains of `item`."""
    domains = trail.domains
    for link_viewpoint in range(trail.viewpoint_count):
        if trail.paired_by[link_viewpoint, item] != NO_ENTRY and domains[link_viewpoint, item]:
            partner = link_viewpoint * trail.person_count + find_lowest_bit(
                domains[link_viewpoint, item]
            )
            trail.work_budget[0] -= VISIT_WORK
            for viewpoint in range(trail.viewpoint_count):
                domain = domains[viewpoint, item]
                if (
                    domains[viewpoint, partner] & ~domain
                    and (changed >> viewpoint | changed >> link_viewpoint) & 1
                ):
                    _restrict_domain(trail, viewpoint, partner, domain, LINK, viewpoint, item)


@kernel_part
def _apply_path_consistency(trail: Trail, item: int, third: int) -> None:
    """Restrict `item` to the values compatible with one of its values in category `third`."""
    domains, person_count = trail.domains, trail.person_count
    domain = domains[third, item]
    if domain & (domain - 1):  # a singleton is handled as a link
        trail.work_budget[0] -= VISIT_WORK * trail.viewpoint_count
        for viewpoint in range(trail.viewpoint_count):
            allowed = union_domains(domains, viewpoint, third * person_count, domain)
            if domains[viewpoint, item] & ~allowed:
                _restrict_domain(trail, viewpoint, item, allowed, NO_SUPPORT, third, item)


@kernel_part
def _apply_hall_sets(trail: Trail, item: int, viewpoint: int) -> None:
    """Remove the slots of each Hall set that contains `item` from the rest of its category."""
    masks, person_count = trail.domains[viewpoint], trail.person_count
    first = item - trail.item_values[item]
    trail.work_budget[0] -= VISIT_WORK * person_count
    if not 1 < count_bits(masks[item]) <= MAX_HALL_SET_SIZE:
        return
    for widest in range(first, first + person_count):
        slots = masks[widest]
        if (masks[item] & ~slots == 0) & (count_bits(slots) <= MAX_HALL_SET_SIZE):
            hall_set = find_hall_set(masks, first, slots, person_count)
            for other in range(first, first + person_count if hall_set else first):
                if masks[other] & slots and masks[other] & ~slots:
                    _restrict_domain(trail, viewpoint, other, ~slots, HALL_SET, viewpoint, hall_set)


@dynamically_linked
@inner_kernel
def run_inference(trail: Trail) -> bool:
    """Extend `trail` until a fixpoint or until it halts, and return whether it halted."""
    propagate_singletons(trail)
    rule, item_count = CLUES, trail.item_count
    while rule < RULE_COUNT and not trail.is_halted:
        entry_count = trail.entry_count
        trail.work_budget[0] -= item_count
        for item in range(item_count):
            trail.changed[item], trail.pending[item, rule] = trail.pending[item, rule], 0
        if rule == CLUES:
            _apply_clues(trail)
        for item in range(0 if rule == CLUES else item_count):
            viewpoints = trail.changed[item]
            while viewpoints and not trail.is_halted:
                if rule == LINKS:
                    _follow_links(trail, item, viewpoints)
                    break
                if rule == PATHS:
                    _apply_path_consistency(trail, item, find_lowest_bit(viewpoints))
                else:
                    _apply_hall_sets(trail, item, find_lowest_bit(viewpoints))
                viewpoints &= viewpoints - 1
        rule = CLUES if trail.entry_count > entry_count else rule + 1
    return trail.is_halted != 0
