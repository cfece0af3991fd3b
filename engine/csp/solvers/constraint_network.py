"""Constraints as a network of reified binary relations, the input of `mac_search`.

The variables are each item in each viewpoint, at index `viewpoint * item_count + item`, followed by
the Booleans. Viewpoint 0 is `puzzle.slot_category`, and each other category that a constraint
orders has one too. A domain is a bitset of values; for a Boolean, bit 0 is false and bit 1 true.

Every constraint of the network has a Boolean `flag` and two variables, and lists the pairs of their
values that are allowed under each value of the flag. An atom is one such constraint over two items,
and a truth table is one over three Booleans.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.csp.model.constraints import RELATED, Constraint
from engine.csp.model.puzzle import Puzzle
from engine.csp.solvers.truth_tables import TruthTable

MAX_VALUES = 8
MAX_ARITY = 3
MAX_GROUPS = 63
"""The limit on all-different groups (categories times viewpoints), which share one bitset."""
FALSE, TRUE, UNDECIDED = 0b01, 0b10, 0b11
FLAG, TARGET, SOURCE, TABLE = range(4)
"""The columns of an arc, which prunes `FLAG` and `TARGET` given the domain of `SOURCE`."""

Relation = tuple[int, ...]
"""For each source value: the target values that a true flag allows, in the low `MAX_VALUES` bits,
and those that a false flag allows, in the next `MAX_VALUES`."""


class ConstraintNetwork(NamedTuple):
    domains: NDArray[np.int64]
    arcs: NDArray[np.uint32]
    arc_starts: NDArray[np.uint32]
    """`arcs[arc_starts[v] : arc_starts[v + 1]]` are revised when variable v changes."""
    supports: NDArray[np.uint16]
    """`supports[TABLE + source domain]` is the union of the arc's `Relation` over that domain."""
    viewpoint_categories: NDArray[np.int64]
    person_count: int
    item_count: int


def build_network(puzzle: Puzzle, tables: Sequence[TruthTable]) -> ConstraintNetwork | None:
    """Return the network of `tables`, or None if it exceeds one of the `MAX_*` limits."""
    ordered = {atom.category for table in tables for atom in table.atoms if atom.kind == RELATED}
    categories = [puzzle.slot_category, *sorted(ordered - {puzzle.slot_category})]
    group_count = len(categories) * puzzle.item_count // puzzle.person_count
    arity = max(len(table.atoms) for table in tables)
    if puzzle.person_count > MAX_VALUES or group_count > MAX_GROUPS or arity > MAX_ARITY:
        return None
    builder = _NetworkBuilder(puzzle.person_count, puzzle.item_count, categories)
    for table in tables:
        builder.add_truth_table(table)
    return builder.build()


class _NetworkBuilder:
    def __init__(self, person_count: int, item_count: int, categories: list[int]) -> None:
        self._person_count, self._item_count = person_count, item_count
        self._categories = categories
        self._domains = [
            1 << item % person_count if item // person_count == category else 2**person_count - 1
            for category in categories
            for item in range(item_count)
        ]
        self._arcs: list[list[int]] = [[] for _ in self._domains]
        self._table_offsets: dict[Relation, int] = {}

    def add_truth_table(self, table: TruthTable) -> None:
        if table.is_parity and len(table.atoms) == 2:
            # The atoms are equivalent or opposite, so they share one Boolean.
            flag = self._add_boolean(UNDECIDED)
            self._add_atom(flag, table.atoms[0], is_negated=False)
            self._add_atom(flag, table.atoms[1], is_negated=not table.true_rows & 1)
            return
        flags = [
            self._add_boolean(UNDECIDED if index < len(table.atoms) else FALSE)
            for index in range(MAX_ARITY)
        ]
        for flag, atom in zip(flags, table.atoms, strict=False):
            self._add_atom(flag, atom, is_negated=False)
        self._add_constraint(flags[2], flags[1], flags[0], _get_table_relation(table.true_rows))

    def build(self) -> ConstraintNetwork:
        arc_counts = (len(arcs) // 4 for arcs in self._arcs)
        return ConstraintNetwork(
            np.array(self._domains, np.int64),
            np.fromiter(chain.from_iterable(self._arcs), np.uint32).reshape(-1, 4),
            np.fromiter(accumulate(arc_counts, initial=0), np.uint32),
            np.array([*map(_tabulate_supports, self._table_offsets)], np.uint16).ravel(),
            np.array(self._categories, np.int64),
            self._person_count,
            self._item_count,
        )

    def _add_boolean(self, domain: int) -> int:
        self._domains.append(domain)
        self._arcs.append([])
        return len(self._domains) - 1

    def _add_atom(self, flag: int, atom: Constraint, is_negated: bool) -> None:
        offset = self._categories.index(atom.category) * self._item_count if atom.supports else 0
        relation = _get_atom_relation(atom.supports, self._person_count, is_negated)
        self._add_constraint(flag, offset + atom.a, offset + atom.b, relation)

    def _add_constraint(self, flag: int, first: int, second: int, relation: Relation) -> None:
        for source, target, directed in (
            (first, second, relation),
            (second, first, _transpose_relation(relation)),
        ):
            offsets = self._table_offsets
            arc = (flag, target, source, offsets.setdefault(directed, len(offsets) << MAX_VALUES))
            self._arcs[source] += arc
            self._arcs[flag] += arc


@lru_cache(maxsize=256)
def _get_atom_relation(supports: tuple[int, ...], value_count: int, is_negated: bool) -> Relation:
    """Return the relation of an atom with these `supports`, or of equality if they are empty."""
    all_values = (1 << value_count) - 1
    when_true = [
        values ^ all_values if is_negated else values
        for values in supports or [1 << value for value in range(value_count)]
    ]
    return tuple(values | (values ^ all_values) << MAX_VALUES for values in when_true)


def _get_table_relation(true_rows: int) -> Relation:
    """Return `true_rows` as a relation with flag, source and target at atoms 2, 1 and 0."""
    return tuple(
        true_rows >> 4 + 2 * value & 0b11 | (true_rows >> 2 * value & 0b11) << MAX_VALUES
        for value in range(2)
    )


@lru_cache(maxsize=1024)
def _transpose_relation(relation: Relation) -> Relation:
    both_flag_values = 1 | 1 << MAX_VALUES
    return tuple(
        sum((row >> target & both_flag_values) << source for source, row in enumerate(relation))
        for target in range(len(relation))
    )


@lru_cache(maxsize=1024)
def _tabulate_supports(relation: Relation) -> NDArray[np.uint16]:
    supports = np.zeros(1 << MAX_VALUES, np.uint16)
    for value, row in enumerate(relation):
        supports[1 << value : 2 << value] = supports[: 1 << value] | row
    return supports
