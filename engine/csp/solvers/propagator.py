"""Constraint propagation on bitset domains.

`domains[viewpoint, item]` has bit v set while the item may belong to the same person as value v of
the category `first_category + viewpoint`. With one viewpoint, propagation is constraint filtering
and all-different propagation (*elimination*). With one viewpoint per category, it adds Hall-set
pruning, channelling and path consistency (*cross-referencing*).

`table` is laid out as in `constraint_table`. `work_budget[0]` counts down work units of about a
nanosecond.
"""

import numpy as np

from engine.csp.solvers.constraint_table import ZERO, Ints, Masks
from engine.csp.solvers.domain_filtering import PRUNED, UNCHANGED, filter_domains
from engine.csp.solvers.jit import (
    dynamically_linked,
    in_place_kernel,
    inner_kernel,
    kernel,
    kernel_part,
)


@inner_kernel
def count_bits(mask: int) -> int:
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


@dynamically_linked
@inner_kernel
def filter_all_different(source: Masks, target: Masks, person_count: int) -> int:
    """Prune `target` by the naked and hidden singles of each category in `source`."""
    # These are the hottest loops, so they branch only on rare conditions.
    pruned = first = 0
    while first < len(source):
        sources, targets = (
            source[first : first + person_count],
            target[first : first + person_count],
        )
        taken = covered = shared = 0
        for value, mask in enumerate(sources):
            fixed = 0 if mask & (mask - 1) else mask
            if (mask == 0) | (fixed & taken != 0):
                return first + value
            taken |= fixed
            shared |= covered & mask
            covered |= mask
        if covered != (1 << person_count) - 1:
            return first
        for value in range(person_count if shared else 0):
            mask = sources[value]
            exclusive = mask & ~shared
            allowed = (exclusive if exclusive else ~taken) if mask & (mask - 1) else mask
            remaining = targets[value] & allowed
            if (remaining == 0) | (exclusive & (exclusive - 1) != 0):
                return first + value
            pruned |= targets[value] ^ remaining
            targets[value] = remaining
        first += person_count
    return PRUNED if pruned else UNCHANGED


@kernel_part
def _propagate_viewpoint(
    domains: Masks,
    viewpoint: int,
    first_category: int,
    table: Ints,
    person_count: int,
    work_budget: Ints,
) -> int:
    """Run elimination on `domains[viewpoint]` to a fixpoint or a conflict."""
    masks = domains[viewpoint]
    while True:
        work_budget[0] -= 3 * len(table) + 2 * len(masks)
        constraint_outcome = filter_domains(
            domains, viewpoint, first_category, masks, table, person_count, work_budget
        )
        if constraint_outcome >= 0:
            return constraint_outcome
        all_different_outcome = filter_all_different(masks, masks, person_count)
        if all_different_outcome >= 0 or constraint_outcome == all_different_outcome == UNCHANGED:
            return all_different_outcome


@inner_kernel
def find_hall_set(masks: Masks, first: int, slots: int, person_count: int) -> int:
    """Return the bitset of values from item `first` that form a Hall set on `slots`, or 0."""
    size, hall_set = count_bits(slots), ZERO
    for value in range(person_count if 1 < size < person_count else 0):
        hall_set |= (masks[first + value] & ~slots == 0) << value
    return hall_set if count_bits(hall_set) >= size else 0


@kernel_part
def _prune_hall_sets(masks: Masks, person_count: int) -> None:
    """Remove the slots of each Hall set from the `masks` of the other items of its category."""
    for first in range(0, len(masks), person_count):
        for item in range(first, first + person_count):
            slots = masks[item]
            if find_hall_set(masks, first, slots, person_count):
                for other in range(first, first + person_count):
                    if masks[other] & ~slots:
                        masks[other] &= ~slots


@kernel_part
def _channel_viewpoints(domains: Masks, person_count: int) -> None:
    """Make `domains` symmetric: if b is pruned from a's domain, prune a from b's domain."""
    for source in range(len(domains)):
        for target in range(len(domains)):
            for a in range(person_count):
                partners = 0
                for b in range(person_count):
                    partners |= (domains[source, target * person_count + b] >> a & 1) << b
                domains[target, source * person_count + a] &= partners


@inner_kernel
def union_domains(domains: Masks, viewpoint: int, first: int, values: int) -> int:
    """Return the union of the domains of items `first + v`, for v in the bitset `values`."""
    union = 0
    while values:
        union |= domains[viewpoint, first + count_bits((values & -values) - 1)]
        values &= values - 1
    return union


@kernel_part
def _enforce_path_consistency(domains: Masks, person_count: int) -> None:
    """Keep an item pair in `domains` only if every third category has a value that fits both."""
    viewpoint_count, item_count = domains.shape
    for third in range(viewpoint_count):
        for item in range(item_count):
            domain = domains[third, item]
            if domain != (1 << person_count) - 1 and item // person_count != third:
                for viewpoint in range(viewpoint_count):
                    domains[viewpoint, item] &= union_domains(
                        domains, viewpoint, third * person_count, domain
                    )


@in_place_kernel
def count_open_values(domains: Masks) -> int:
    """Return the number of values to prune from `domains` until each is a singleton."""
    open_count = 0
    for viewpoint in range(domains.shape[0]):
        for item in range(domains.shape[1]):
            open_count += count_bits(domains[viewpoint, item]) - 1
    return open_count


@dynamically_linked
@in_place_kernel
def propagate(
    domains: Masks, first_category: int, table: Ints, person_count: int, work_budget: Ints
) -> int:
    """Propagate `table` to a fixpoint. Return `UNCHANGED`, or an item involved in a conflict."""
    viewpoint_count = len(domains)
    open_count = count_open_values(domains) if viewpoint_count > 1 else 0
    while True:
        for viewpoint in range(viewpoint_count):
            conflict_item = _propagate_viewpoint(
                domains, viewpoint, first_category, table, person_count, work_budget
            )
            if conflict_item >= 0 or viewpoint_count == 1:
                return conflict_item
            _prune_hall_sets(domains[viewpoint], person_count)
        _channel_viewpoints(domains, person_count)
        _enforce_path_consistency(domains, person_count)
        work_budget[0] -= domains.size * (viewpoint_count + person_count) * 2
        open_count, previous_count = count_open_values(domains), open_count
        if open_count == previous_count:
            return UNCHANGED


@kernel
def create_domains(
    person_count: int, category_count: int, first_category: int, viewpoint_count: int
) -> Masks:
    """Return full domains for `viewpoint_count` consecutive categories from `first_category`."""
    domains = np.empty((viewpoint_count, person_count * category_count), np.int64)
    for viewpoint in range(viewpoint_count):
        for item in range(person_count * category_count):
            is_viewpoint_item = item // person_count == first_category + viewpoint
            domains[viewpoint, item] = (
                1 << item % person_count if is_viewpoint_item else (1 << person_count) - 1
            )
    return domains


@inner_kernel
def create_solved_domains(
    solution: Ints, person_count: int, first_category: int, viewpoint_count: int
) -> Masks:
    """Return the singleton domains of `solution`, laid out as by `create_domains`."""
    domains = np.empty((viewpoint_count, len(solution)), np.int64)
    for viewpoint in range(viewpoint_count):
        for item in range(len(solution)):  # `np.zeros` takes longer to compile
            domains[viewpoint, item] = 0
        for value in range(person_count):
            owner = solution[(first_category + viewpoint) * person_count + value]
            for item in range(len(solution)):
                if solution[item] == owner:
                    domains[viewpoint, item] = 1 << value
    return domains


@inner_kernel
def copy_domains(target: Masks, source: Masks) -> None:
    # A slice assignment would take numba seconds to compile.
    for viewpoint in range(source.shape[0]):
        for item in range(source.shape[1]):
            target[viewpoint, item] = source[viewpoint, item]
