"""The constraints that clues compile to. `are_satisfied` defines their semantics."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

MAX_PEOPLE = 16

SAME = 0  # a and b belong to the same person
APART = 1  # a and b belong to different people
AMONG = 2  # a belongs to the same person as b or c
RELATED = 3  # in an ordered category, b's value supports a's
CIRCUIT = 4  # the last node of a circuit is true
AND_GATE, OR_GATE = 5, 6  # gate kinds, numbered above all constraint kinds

Number = int | float


class Gate(NamedTuple):
    """An AND or OR gate whose inputs are earlier nodes of the circuit, given by index."""

    kind: int
    left: int
    right: int


class Constraint(NamedTuple):
    """A relation of the given `kind` between the people assigned to items `a`, `b` and `c`."""

    kind: int
    a: int
    b: int
    c: int
    """The third item, which equals `b` in a binary constraint."""
    category: int = 0
    supports: tuple[int, ...] = ()
    """For each value of `a` in `category`, the bitset of compatible values of `b`."""
    circuit: tuple["Constraint | Gate", ...] = ()
    """Primitive constraints and gates. Nodes are shared, so its size is linear in the clue's."""


# This costs half as much as the constructor of a named tuple, which is a Python function.
_new_tuple = tuple.__new__


def require_same(a: int, b: int) -> Constraint:
    """Return the constraint that items `a` and `b` are assigned to the same person."""
    return _new_tuple(Constraint, (SAME, a, b, b, 0, (), ()))


def require_apart(a: int, b: int) -> Constraint:
    """Return the constraint that items `a` and `b` are assigned to different people."""
    return _new_tuple(Constraint, (APART, a, b, b, 0, (), ()))


def require_among(a: int, b: int, c: int) -> Constraint:
    """Return the constraint that item `a` is assigned to the same person as `b` or `c`."""
    return _new_tuple(Constraint, (AMONG, a, b, c, 0, (), ()))


def require_related(
    a: int,
    b: int,
    category: int,
    numbers: tuple[Number, ...],
    differences: tuple[Number, ...] | None,
) -> Constraint:
    """Return the constraint that, in `category`, `b`'s number minus `a`'s is in `differences`.

    `numbers` are those of the category's values. If `differences` is None, any positive difference
    is allowed.
    """
    supports = _compute_supports(numbers, differences)
    return _new_tuple(Constraint, (RELATED, a, b, b, category, supports, ()))


def require_circuit(circuit: Sequence[Constraint | Gate]) -> Constraint:
    """Return the constraint that the last node of `circuit` is true."""
    first = next(node.a for node in circuit if isinstance(node, Constraint))
    return Constraint(CIRCUIT, first, first, first, circuit=tuple(circuit))


@lru_cache(maxsize=4096)
def _compute_supports(
    numbers: tuple[Number, ...], differences: tuple[Number, ...] | None
) -> tuple[int, ...]:
    """Return, for each of `numbers`, the bitset of those that exceed it by an allowed amount."""
    # Decimal arithmetic, because 0.3 - 0.1 != 0.2 in floating point.
    fractions = [Fraction(str(number)) for number in numbers]
    allowed_differences = {Fraction(str(difference)) for difference in differences or ()}
    return tuple(
        sum(
            1 << value
            for value, high in enumerate(fractions)
            if (high > low if differences is None else high - low in allowed_differences)
        )
        for low in fractions
    )


def negate_constraint(constraint: Constraint) -> list[Constraint]:
    """Return constraints whose conjunction is the negation of the primitive `constraint`."""
    if constraint.kind == RELATED:
        full_mask = (1 << len(constraint.supports)) - 1
        return [
            constraint._replace(
                supports=tuple(full_mask ^ values for values in constraint.supports)
            )
        ]
    if constraint.kind == APART:
        return [require_same(constraint.a, constraint.b)]
    return [
        require_apart(constraint.a, other) for other in dict.fromkeys((constraint.b, constraint.c))
    ]


def get_primitive_constraints(constraint: Constraint) -> list[Constraint]:
    """Return the leaves of `constraint`'s circuit, or `constraint` itself if it is primitive."""
    return [node for node in constraint.circuit if isinstance(node, Constraint)] or [constraint]


def are_satisfied(constraints: Iterable[Constraint], slots: Sequence[int]) -> bool:
    """Return whether all `constraints` hold when items with equal `slots` belong to one person."""
    for kind, a, b, c, category, supports, circuit in constraints:
        if kind == SAME:
            holds = slots[a] == slots[b]
        elif kind == APART:
            holds = slots[a] != slots[b]
        elif kind == RELATED:
            first = category * len(supports)
            values = slots[first : first + len(supports)]
            try:
                holds = supports[values.index(slots[a])] >> values.index(slots[b]) & 1 == 1
            except ValueError:  # no value of the category is in that slot
                holds = False
        elif kind == AMONG:
            holds = slots[a] in (slots[b], slots[c])
        else:
            holds = _evaluate_circuit(circuit, slots)
        if not holds:
            return False
    return True


def _evaluate_circuit(circuit: Sequence[Constraint | Gate], slots: Sequence[int]) -> bool:
    node_values: list[bool] = []
    for node in circuit:
        if isinstance(node, Gate):
            combine = all if node.kind == AND_GATE else any
            node_values.append(combine((node_values[node.left], node_values[node.right])))
        else:
            node_values.append(are_satisfied([node], slots))
    return node_values[-1]
