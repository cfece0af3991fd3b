"""CaDiCaL on a logic puzzle, in a one-hot support encoding."""

import random
import time
from collections.abc import Sequence
from itertools import combinations, count
from typing import NamedTuple

from engine.csp.model.constraints import Constraint
from engine.csp.model.puzzle import Puzzle
from engine.csp.solvers.truth_tables import build_truth_table

Clause = list[int]


class CadicalResult(NamedTuple):
    solution_count: int
    conflict_count: int
    seconds: float
    """The CPU time of loading the clauses and solving, without that of encoding."""


class SupportEncoding:
    """A variable for each item in each slot, for each item with each number, and for each atom."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.clauses: list[Clause] = []
        self._puzzle, self._variables = puzzle, count(1)
        self._viewpoints: dict[int, list[list[int]]] = {}
        self.slots = self._get_viewpoint(puzzle.slot_category)
        for constraint in puzzle.get_constraints():
            table = build_truth_table(constraint)
            assert table is not None
            flags = [*map(self._add_atom, table.atoms)]
            for row in table.list_false_rows():
                self.clauses.append([-f if row >> n & 1 else f for n, f in enumerate(flags)])
        self.variable_count = next(self._variables) - 1

    def _get_viewpoint(self, category: int) -> list[list[int]]:
        """Return `literals[item][value]`: that the item goes with that value of `category`."""
        if category in self._viewpoints:
            return self._viewpoints[category]
        puzzle, values = self._puzzle, range(self._puzzle.person_count)
        literals = [[next(self._variables) for _ in values] for _ in range(puzzle.item_count)]
        self._viewpoints[category] = literals
        for first in range(0, puzzle.item_count, len(values)):
            square = literals[first : first + len(values)]
            for line in (*square, *zip(*square, strict=True)):
                self._require_exactly_one(line)
        for value, value_item in enumerate(puzzle.get_category_items(category)):
            self.clauses.append([literals[value_item][value]])
            for item in range(puzzle.item_count if category != puzzle.slot_category else 0):
                paired = literals[item][value]
                for a, b in zip(self.slots[item], self.slots[value_item], strict=True):
                    self.clauses += [[-a, -b, paired], [-paired, -a, b], [-paired, -b, a]]
        return literals

    def _require_exactly_one(self, literals: Sequence[int]) -> None:
        self.clauses += [list(literals), *([-a, -b] for a, b in combinations(literals, 2))]

    def _add_atom(self, atom: Constraint) -> int:
        literals = self._get_viewpoint(atom.category) if atom.supports else self.slots
        a, b, flag = literals[atom.a], literals[atom.b], next(self._variables)
        values = range(len(a))
        supports = atom.supports or [1 << value for value in values]
        for truth, guard in ((1, -flag), (0, flag)):
            for v in values:
                forward = [b[w] for w in values if supports[v] >> w & 1 == truth]
                backward = [a[w] for w in values if supports[w] >> v & 1 == truth]
                self.clauses += [[guard, -a[v], *forward], [guard, -b[v], *backward]]
        return flag


def run_cadical(puzzle: Puzzle, max_solutions: int, seed: int) -> CadicalResult:
    """Search for up to `max_solutions` solutions, with the variable order shuffled by `seed`."""
    from pysat.solvers import Solver

    encoding = SupportEncoding(puzzle)
    order = random.Random(seed).sample(range(encoding.variable_count), encoding.variable_count)
    shuffled = {
        sign * old: sign * (new + 1) for old, new in enumerate(order, 1) for sign in (1, -1)
    }
    clauses = [[shuffled[literal] for literal in clause] for clause in encoding.clauses]
    slot_variables = {shuffled[literal] for row in encoding.slots for literal in row}
    start, solution_count = time.process_time(), 0
    with Solver(name="cadical153", bootstrap_with=clauses) as solver:
        while solution_count < max_solutions and solver.solve():
            solution_count += 1
            solver.add_clause([-true for true in solver.get_model() if true in slot_variables])
        conflict_count = solver.accum_stats()["conflicts"]
    return CadicalResult(solution_count, conflict_count, time.process_time() - start)
