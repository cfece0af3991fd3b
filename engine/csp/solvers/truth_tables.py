"""A constraint as a Boolean function of at most four atoms.

An atom is a binary constraint of kind `SAME` or `RELATED`. A circuit has separate nodes for an atom
and for its negation, which hides the structure of a parity clue from a solver. A truth table has
one input for both.
"""

from typing import NamedTuple

from engine.csp.model.constraints import (
    AND_GATE,
    APART,
    RELATED,
    Constraint,
    Gate,
    negate_constraint,
    require_same,
)

MAX_ATOMS = 4
_ALL_ROWS = 0xFFFF
_ROWS_WHERE_TRUE = (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)
"""For each atom index, the bitset of the rows in which that atom is true."""


class TruthTable(NamedTuple):
    atoms: tuple[Constraint, ...]
    true_rows: int
    """Bit r is the function's value when atom i has the value of bit i of r."""

    def list_false_rows(self) -> list[int]:
        """Return the assignments of `atoms`, as bitsets, that violate the constraint."""
        return [row for row in range(1 << len(self.atoms)) if not self.true_rows >> row & 1]

    @property
    def is_parity(self) -> bool:
        """Whether the function is the XOR of two or three atoms, or its negation."""
        parities = {2: (0x6666, 0x9999), 3: (0x9696, 0x6969)}
        return self.true_rows in parities.get(len(self.atoms), ())


def build_truth_table(constraint: Constraint) -> TruthTable | None:
    """Return the truth table of `constraint`, or None if it has more than `MAX_ATOMS` atoms."""
    atom_indices: dict[Constraint, int] = {}
    node_rows: list[int] = []
    for node in constraint.circuit or (constraint,):
        if isinstance(node, Gate):
            left, right = node_rows[node.left], node_rows[node.right]
            node_rows.append(left & right if node.kind == AND_GATE else left | right)
            continue
        atoms, is_negated = _split_into_atoms(node)
        rows = 0
        for atom in atoms:
            index = atom_indices.setdefault(atom, len(atom_indices))
            if index == MAX_ATOMS:
                return None
            rows |= _ROWS_WHERE_TRUE[index]
        node_rows.append(rows ^ _ALL_ROWS if is_negated else rows)
    return TruthTable(tuple(atom_indices), node_rows[-1])


def _split_into_atoms(primitive: Constraint) -> tuple[list[Constraint], bool]:
    """Return atoms whose disjunction is `primitive`, and whether that disjunction is negated."""
    if primitive.kind != RELATED:
        atoms = [require_same(primitive.a, other) for other in (primitive.b, primitive.c)]
        return atoms, primitive.kind == APART
    # Of a relation and its complement, the atom is the one that excludes the pair (0, 0).
    if primitive.supports[0] & 1:
        return negate_constraint(primitive), True
    return [primitive], False
