"""Solving constraints with CP-SAT, by encoding them as clauses over a `cpsat_model`."""

import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import getitem

from ortools.sat.python import cp_model

from engine.csp.model.constraints import (
    AND_GATE,
    APART,
    CIRCUIT,
    RELATED,
    SAME,
    Constraint,
    Gate,
    negate_constraint,
)
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.solvers.cpsat_model import FALSE, TRUE, BaseModel, Clause, ReusableModel
from engine.csp.solvers.truth_tables import build_truth_table


class ConflictLimitExceededError(Exception):
    """CP-SAT reached its conflict limit before deciding the model."""


def _create_solver(**parameters: float) -> cp_model.CpSolver:
    """Return a solver for plain search, since on these models all else costs more than it saves."""
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.cp_model_presolve = False
    solver.parameters.cp_model_probing_level = 0
    solver.parameters.linearization_level = 0
    solver.parameters.symmetry_level = 0
    solver.parameters.catch_sigint_signal = False
    for name, value in parameters.items():
        setattr(solver.parameters, name, value)
    return solver


class _ThreadState(threading.local):
    """Models and solvers for each thread to reuse: creating a model costs as much as a solve."""

    def __init__(self) -> None:
        self.get_model = lru_cache(maxsize=32)(ReusableModel)
        self.solver = _create_solver()
        # Inprocessing is a sixth of the time that refuting a second solution takes.
        self.certificate_solver = _create_solver(use_sat_inprocessing=False)
        # Parity puzzles resemble random formulas: slow activity decay and few learned clauses help.
        self.parity_solver = _create_solver(
            use_sat_inprocessing=False,
            variable_activity_decay=0.99,
            glucose_max_decay=0.99,
            clause_cleanup_period=4000,
            clause_cleanup_lbd_bound=3,
        )


_thread_state = _ThreadState()


class _Encoder:
    """Encodes constraints as clauses, numbering auxiliary variables after those of `base`."""

    def __init__(self, base: BaseModel) -> None:
        self.literals, self.negations = base.literals, base.negations
        self.slot_category, self.variable_count = base.slot_category, base.variable_count
        self.clauses: list[Clause] = []
        self._value_literals: dict[tuple[int, int], Sequence[int]] = {}
        self._order_literals: dict[tuple[int, int], Sequence[int]] = {}
        self.has_parity = False

    def add_constraint(self, constraint: Constraint) -> None:
        if constraint.kind != CIRCUIT:
            self.clauses += self._encode_primitive(constraint)
            return
        table = build_truth_table(constraint)
        if table and table.is_parity:
            self.has_parity = True
            flags = [*map(self._reify_atom, table.atoms)]
            for row in table.list_false_rows():
                self.clauses.append(tuple(~f if row >> n & 1 else f for n, f in enumerate(flags)))
            return
        # Plaisted-Greenbaum encoding: in a monotone circuit, a node need only imply its inputs.
        nodes = self._add_variables(len(constraint.circuit))
        for output, node in zip(nodes, constraint.circuit, strict=True):
            if isinstance(node, Gate):
                left, right = nodes[node.left], nodes[node.right]
                implied: Iterable[Clause] = (
                    [(left,), (right,)] if node.kind == AND_GATE else [(left, right)]
                )
            else:
                implied = self._encode_primitive(node)
            self.clauses += [(~output, *clause) for clause in implied]
        self.clauses.append((nodes[-1],))

    def exclude_solution(self, solution: Solution) -> None:
        """Add the clause that some item is in another slot than in `solution`."""
        person_count = len(self.literals[0])
        first = self.slot_category * person_count
        slots = map(solution[first : first + person_count].index, solution)
        self.clauses.append(tuple(map(getitem, self.negations, slots)))

    def _reify_atom(self, atom: Constraint) -> int:
        """Return a new literal that is equivalent to `atom`."""
        (flag,), values = self._add_variables(1), range(len(self.literals[0]))
        if atom.supports == tuple((1 << len(values)) - (2 << value) for value in values):  # a < b
            a, b = (self._get_order_literals(item, atom.category) for item in (atom.a, atom.b))
            never_equal = atom.a != atom.b and atom.a // len(values) == atom.b // len(values)
            self.clauses += [(~flag, ~a[v], b[v + 1]) for v in values]
            self.clauses += [(flag, ~b[v], a[v + never_equal]) for v in values]
            return flag
        (negation,) = negate_constraint(atom)
        self.clauses += [(~flag, *clause) for clause in self._encode_primitive(atom)]
        self.clauses += [(flag, *clause) for clause in self._encode_primitive(negation)]
        return flag

    def _encode_primitive(self, constraint: Constraint) -> Iterable[Clause]:
        kind, item_a, item_b, item_c, category, supports, _ = constraint
        if kind == RELATED:
            a, b = (
                self._get_value_literals(item_a, category),
                self._get_value_literals(item_b, category),
            )
            values = range(len(a))
            forward = [(~a[v], *(b[w] for w in values if supports[v] >> w & 1)) for v in values]
            backward = [(~b[w], *(a[v] for v in values if supports[v] >> w & 1)) for w in values]
            return forward + backward
        not_a, not_b, b = self.negations[item_a], self.negations[item_b], self.literals[item_b]
        if kind == SAME:
            rows = zip(self.literals[item_a], b, strict=True)
            return [clause for x, y in rows for clause in ((~x, y), (~y, x))]
        if kind != APART:
            return zip(not_a, b, self.literals[item_c], strict=True)
        if item_a != item_b and item_a // len(b) == item_b // len(b):
            return ()  # implied by the base model
        return zip(not_a, not_b, strict=True)

    def _get_value_literals(self, item: int, category: int) -> Sequence[int]:
        """Return a literal per value of `category`: whether it and `item` belong to one person."""
        item_literals = self.literals[item]
        if category == self.slot_category:
            return item_literals
        if (item, category) not in self._value_literals:
            pairings = self._add_variables(len(item_literals))
            self._value_literals[item, category] = pairings
            for value, paired in enumerate(pairings, category * len(item_literals)):
                for a, b in zip(item_literals, self.literals[value], strict=True):
                    self.clauses += [(~a, ~b, paired), (~paired, ~a, b), (~paired, ~b, a)]
        return self._value_literals[item, category]

    def _get_order_literals(self, item: int, category: int) -> Sequence[int]:
        """Return the order encoding: literal v is that the value of `item` has index v or more."""
        if (item, category) not in self._order_literals:
            equal = self._get_value_literals(item, category)
            at_least = [TRUE, *self._add_variables(len(equal) - 1), FALSE]
            self._order_literals[item, category] = at_least
            for exact, low, high in zip(equal, at_least, at_least[1:], strict=False):
                self.clauses += [(~high, low), (~exact, low), (~exact, ~high), (exact, ~low, high)]
        return self._order_literals[item, category]

    def _add_variables(self, count: int) -> range:
        self.variable_count += count
        return range(self.variable_count - count, self.variable_count)


def find_solution(
    puzzle: Puzzle,
    constraints: Sequence[Constraint],
    max_conflicts: int,
    excluded_solution: Solution | None = None,
) -> tuple[Solution | None, int]:
    """Return a solution of `constraints`, or None, and the number of conflicts.

    Args:
        puzzle: Supplies the items. Its clues are ignored.
        constraints: The constraints to satisfy.
        max_conflicts: The limit on CP-SAT's conflicts.
        excluded_solution: A solution that the result must differ from.

    Raises:
        ConflictLimitExceededError: `max_conflicts` was reached.
    """
    solver, is_satisfiable = _solve(
        puzzle, constraints, max_conflicts, excluded_solution, _thread_state.solver
    )
    if not is_satisfiable:
        return None, solver.num_conflicts
    values = list(solver.response_proto.solution)
    item_slots = [
        next(slot for slot, literal in enumerate(row) if literal != FALSE and values[literal])
        for row in _get_model(puzzle).base.literals
    ]
    return tuple(map(item_slots[: puzzle.person_count].index, item_slots)), solver.num_conflicts


def has_other_solution(
    puzzle: Puzzle, constraints: Sequence[Constraint], max_conflicts: int, solution: Solution
) -> bool:
    """Return whether `constraints` over the items of `puzzle` have a solution besides `solution`.

    Raises:
        ConflictLimitExceededError: `max_conflicts` was reached.
    """
    return _solve(puzzle, constraints, max_conflicts, solution, _thread_state.certificate_solver)[1]


def _get_model(puzzle: Puzzle) -> ReusableModel:
    return _thread_state.get_model(puzzle.person_count, puzzle.item_count, puzzle.slot_category)


def _solve(
    puzzle: Puzzle,
    constraints: Sequence[Constraint],
    max_conflicts: int,
    excluded_solution: Solution | None,
    default_solver: cp_model.CpSolver,
) -> tuple[cp_model.CpSolver, bool]:
    """Return the solver that holds the response, and whether it found a solution."""
    model = _get_model(puzzle)
    encoder = _Encoder(model.base)
    for constraint in constraints:
        encoder.add_constraint(constraint)
    if excluded_solution:
        encoder.exclude_solution(excluded_solution)
    clauses = [clause for clause in encoder.clauses if TRUE not in clause]
    solver = _thread_state.parity_solver if encoder.has_parity else default_solver
    solver.parameters.max_number_of_conflicts = max_conflicts
    status = model.solve(solver, encoder.variable_count, clauses)
    if status not in (cp_model.OPTIMAL, cp_model.INFEASIBLE):
        raise ConflictLimitExceededError
    return solver, status == cp_model.OPTIMAL
