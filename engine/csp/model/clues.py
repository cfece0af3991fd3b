"""The clue types, and their compilation to constraints, which all solvers share."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from engine.csp.model.constraints import (
    AND_GATE,
    OR_GATE,
    Constraint,
    Gate,
    Number,
    negate_constraint,
    require_among,
    require_apart,
    require_circuit,
    require_related,
    require_same,
)

ITEM_COUNTS = {
    "same": 2,
    "different": 2,
    "either": 3,
    "together": 4,
    "at": 1,
    "not_at": 1,
    "directly_left": 2,
    "left_of": 2,
    "next_to": 2,
    "gap": 2,
    "less": 2,
}
"""The length of `items` in the JSON format, for the clue types that have a fixed length."""
HOUSE_TYPES = ("at", "not_at")
POSITIONAL_TYPES = (*HOUSE_TYPES, "directly_left", "left_of", "next_to", "gap")
ORDERING_TYPES = (*POSITIONAL_TYPES, "less")
COMPOUND_TYPES = ("all", "any", "one", "none")

Scales = Sequence[tuple[Number, ...]]
"""The numbers of each category's values, followed by the house numbers."""


class Clue(NamedTuple):
    """A clue, with the fields of the JSON format and with items given by index."""

    type: str
    items: tuple[int, ...] = ()
    """The item indices. In `at` and `not_at`, the house is the second item."""
    houses_between: int = 0
    category: int = 0
    """The category whose numbers a `less` clue compares."""
    by: Number | None = None
    of: tuple["Clue", ...] = ()
    text: str = ""
    """Custom text that replaces the rendered sentence."""

    def iter_parts(self) -> Iterator["Clue"]:
        """Yield this clue and every nested clue, in preorder."""
        yield self
        for part in self.of:
            yield from part.iter_parts()

    def get_items(self) -> tuple[int, ...]:
        """Return the distinct items that this clue or a nested clue mentions."""
        if not self.of:
            return self.items
        return tuple(dict.fromkeys(item for part in self.iter_parts() for item in part.items))


def compile_clue(clue: Clue, scales: Scales) -> list[Constraint]:
    """Return constraints whose conjunction is equivalent to `clue`."""
    items = clue.items
    match clue.type:
        case "same" | "at":
            return [require_same(items[0], items[1])]
        case "different" | "not_at":
            return [require_apart(items[0], items[1])]
        case "left_of":
            return [require_related(items[0], items[1], len(scales) - 1, scales[-1], None)]
        case "directly_left":
            return [require_related(items[0], items[1], len(scales) - 1, scales[-1], (1,))]
        case "next_to" | "gap":
            distances = (-clue.houses_between - 1, clue.houses_between + 1)
            return [require_related(items[0], items[1], len(scales) - 1, scales[-1], distances)]
        case "either":
            x, a, b = items
            return [require_among(x, a, b), require_apart(a, b)]
        case "together":
            a, b, x, y = items
            memberships = [
                require_among(a, x, y),
                require_among(b, x, y),
                require_among(x, a, b),
                require_among(y, a, b),
            ]
            return [*memberships, require_apart(a, b), require_apart(x, y)]
        case "all_different":
            return [require_apart(a, b) for a, b in combinations(items, 2)]
        case "less":
            category, differences = clue.category, None if clue.by is None else (clue.by,)
            return [require_related(items[0], items[1], category, scales[category], differences)]
        case "all" | "any" | "one" | "none":
            return _compile_literal(clue, scales, polarity=True)
    raise NotImplementedError(f"clue type {clue.type!r} has no compilation to constraints")


def _compile_literal(clue: Clue, scales: Scales, polarity: bool) -> list[Constraint]:
    """Compile `clue`, or its negation if `polarity` is false. Only disjunctions use a circuit."""
    if clue.type not in COMPOUND_TYPES:
        constraints = compile_clue(clue, scales)
        if polarity:
            return constraints
        if len(constraints) == 1:
            return negate_constraint(constraints[0])
    elif len(clue.of) == 1 or _get_gate_kind(clue, polarity) == AND_GATE:
        part_polarity = polarity != (clue.type == "none")
        return [
            constraint
            for part in clue.of
            for constraint in _compile_literal(part, scales, part_polarity)
        ]
    circuit = _CircuitBuilder(scales)
    root_index = circuit.add_clue(clue, polarity)
    return [require_circuit([*circuit.node_indices][: root_index + 1])]


def _get_gate_kind(clue: Clue, polarity: bool) -> int | None:
    """Return the gate that combines the parts of `clue` under `polarity`, or None for `one`."""
    if clue.type == "one":
        return None
    return AND_GATE if polarity != (clue.type == "any") else OR_GATE


class _CircuitBuilder:
    """Builds a circuit in negation normal form, sharing equal nodes."""

    def __init__(self, scales: Scales) -> None:
        self.scales = scales
        self.node_indices: dict[Constraint | Gate, int] = {}
        self._clue_nodes: dict[tuple[Clue, bool], int] = {}

    def add_clue(self, clue: Clue, polarity: bool) -> int:
        """Return the index of a node that is true exactly when `clue` evaluates to `polarity`."""
        if (clue, polarity) not in self._clue_nodes:
            self._clue_nodes[clue, polarity] = self._build_node(clue, polarity)
        return self._clue_nodes[clue, polarity]

    def _build_node(self, clue: Clue, polarity: bool) -> int:
        if clue.type not in COMPOUND_TYPES:
            constraints = compile_clue(clue, self.scales)
            if polarity:
                return self._add_conjunction(constraints)
            return self._add_gates(
                OR_GATE,
                (
                    self._add_conjunction(negate_constraint(constraint))
                    for constraint in constraints
                ),
            )
        gate = _get_gate_kind(clue, polarity)
        if gate is None:
            return (
                self._add_exactly_one(clue.of) if polarity else self._add_not_exactly_one(clue.of)
            )
        if not clue.of:  # a constant: items 0 and 1 always belong to different people
            return self._add_node(require_apart(0, 1) if gate == AND_GATE else require_same(0, 1))
        return self._add_gates(
            gate, (self.add_clue(p, polarity != (clue.type == "none")) for p in clue.of)
        )

    def _add_exactly_one(self, parts: Sequence[Clue]) -> int:
        none_true, one_true = self.add_clue(parts[0], False), self.add_clue(parts[0], True)
        for number, part in enumerate(parts[1:], 2):
            is_true, is_false = self.add_clue(part, True), self.add_clue(part, False)
            cases = [
                self._add_gates(AND_GATE, (one_true, is_false)),
                self._add_gates(AND_GATE, (none_true, is_true)),
            ]
            one_true = self._add_gates(OR_GATE, cases)
            if number < len(parts):
                none_true = self._add_gates(AND_GATE, (none_true, is_false))
        return one_true

    def _add_not_exactly_one(self, parts: Sequence[Clue]) -> int:
        cases = [self._add_gates(AND_GATE, (self.add_clue(part, False) for part in parts))]
        any_earlier = self.add_clue(parts[0], True)
        for part in parts[1:]:
            cases.append(self._add_gates(AND_GATE, (any_earlier, self.add_clue(part, True))))
            any_earlier = self._add_gates(OR_GATE, (any_earlier, self.add_clue(part, True)))
        return self._add_gates(OR_GATE, cases)

    def _add_conjunction(self, constraints: Iterable[Constraint]) -> int:
        return self._add_gates(AND_GATE, map(self._add_node, constraints))

    def _add_gates(self, kind: int, inputs: Iterable[int]) -> int:
        return reduce(lambda left, right: self._add_node(Gate(kind, left, right)), inputs)

    def _add_node(self, node: Constraint | Gate) -> int:
        return self.node_indices.setdefault(node, len(self.node_indices))
