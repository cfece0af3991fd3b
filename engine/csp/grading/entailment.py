"""Entailment by refutation: clues and premises imply a fact if its negation is unsatisfiable.

Work is counted in the propagator's units and never timed, so verdicts do not depend on load.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.csp.model.puzzle import Fact, Puzzle, Solution
from engine.csp.solvers.backtracking import WORK_LIMIT_EXCEEDED, find_solutions
from engine.csp.solvers.constraint_table import ROW_WIDTH, Ints, build_constraint_table
from engine.csp.solvers.exact import WORK_BEFORE_CPSAT, get_unique_solution
from engine.csp.solvers.propagator import create_domains, propagate

MAX_SEARCH_WORK = 2 * WORK_BEFORE_CPSAT
PROBE_BUDGET_DIVISOR = 100
CALL_WORK, ROW_WORK, CLUE_WORK = 12_000, 8, 200
CPSAT_WORK_PER_CONSTRAINT, CPSAT_WORK_PER_CONFLICT = 30_000, 50_000


class WorkLimitExceededError(Exception):
    """The work limit was reached before the query was decided."""


@dataclass
class WorkBudget:
    """The remaining work units of a series of queries."""

    remaining: int

    def spend(self, work: int) -> None:
        """Subtract `work`, or raise `WorkLimitExceededError` if the budget is already empty."""
        if self.remaining <= 0:
            raise WorkLimitExceededError
        self.remaining -= work


@dataclass(frozen=True)
class Premises:
    """Facts that a query may assume."""

    facts: Sequence[Fact]
    rows: Ints
    """The facts as a constraint table."""

    @classmethod
    def from_facts(cls, facts: Iterable[Fact]) -> "Premises":
        facts = tuple(facts)
        return cls(facts, build_constraint_table(fact.to_constraint() for fact in facts))

    def get_prefix(self, length: int) -> "Premises":
        return Premises(self.facts[:length], self.rows[:length])


class PuzzleContext:
    """The solution and clue tables that all queries about one puzzle share."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle, self.solution = puzzle, get_unique_solution(puzzle)
        self.solution_hint = np.array(self.solution)
        self.clue_tables = [
            build_constraint_table(puzzle.compile_clue(clue)) for clue in puzzle.clues
        ]
        self.clue_items = [frozenset(clue.get_items()) for clue in puzzle.clues]

    def is_true(self, fact: Fact) -> bool:
        return (self.solution[fact.a] == self.solution[fact.b]) == fact.same

    def is_mentioned_by_single_clue(self, fact: Fact, clues: Sequence[int]) -> bool:
        """Return whether `clues` has exactly one clue, and it mentions an item of `fact`."""
        return len(clues) == 1 and not self.clue_items[clues[0] - 1].isdisjoint(fact[:2])

    def filter_clue_numbers(self, cited: Iterable[int]) -> list[int]:
        """Return `cited` without the numbers that are out of range."""
        return [number for number in cited if 0 < number <= len(self.clue_tables)]


get_puzzle_context = lru_cache(maxsize=256)(PuzzleContext)


class SatisfiabilityQuery:
    """Decides whether `assumption` is consistent with `premises` and the numbered `clues`."""

    def __init__(
        self, context: PuzzleContext, assumption: Fact, premises: Premises, clues: Sequence[int]
    ) -> None:
        self.puzzle, self._solution_hint = context.puzzle, context.solution_hint
        self.assumption, self.premises, self.clues = assumption, premises, clues
        cited = [context.clue_tables[number - 1] for number in clues]
        self._rows = np.concatenate([get_fact_row(assumption), *cited, premises.rows])
        self._overhead = CALL_WORK + ROW_WORK * len(self._rows) + CLUE_WORK * len(clues)

    def is_refuted_by_propagation(self, budget: WorkBudget) -> bool:
        """Return whether propagation finds a conflict in the viewpoint of either assumed item."""
        person_count, work_budget = self.puzzle.person_count, np.zeros(1, np.int64)
        for item in self.assumption[:2]:
            budget.spend(self._overhead)
            domains = create_domains(
                person_count, self.puzzle.item_count // person_count, item // person_count, 1
            )
            work_budget[0] = 0
            conflict_item = propagate(
                domains, item // person_count, self._rows, person_count, work_budget
            )
            budget.remaining += int(work_budget[0])
            if conflict_item >= 0:
                return True
        return False

    def is_refuted_by_probing(self, budget: WorkBudget, probing_budget: WorkBudget) -> bool:
        """Return whether propagation, or a search on a fraction of `probing_budget`, refutes it."""
        if self.is_refuted_by_propagation(budget):
            return True
        try:
            return (
                self.search_solution(
                    probing_budget, probing_budget.remaining // PROBE_BUDGET_DIVISOR
                )
                is None
            )
        except WorkLimitExceededError:
            return False

    def search_solution(self, budget: WorkBudget, work_limit: int) -> Solution | None:
        """Return a solution close to the true one, or None, by backtracking within `work_limit`."""
        if work_limit < self._overhead:
            raise WorkLimitExceededError
        budget.spend(self._overhead)
        solutions = np.empty((1, self.puzzle.item_count), np.int64)
        work_budget = np.array([work_limit])
        solution_count = find_solutions(
            self._rows, self.puzzle.person_count, self._solution_hint, solutions, work_budget
        )
        budget.remaining -= work_limit - int(work_budget[0])
        if solution_count == WORK_LIMIT_EXCEEDED:
            raise WorkLimitExceededError
        return tuple(solutions[0].tolist()) if solution_count else None

    def find_solution(self, budget: WorkBudget, reserve: int = 0) -> Solution | None:
        """Return a solution, or None if the query is unsatisfiable.

        Search leaves `reserve` work units of `budget` unspent, and a quarter of the rest.

        Raises:
            WorkLimitExceededError: `budget` is too small to decide the query.
        """
        if self.is_refuted_by_propagation(budget):
            return None
        allowed = (budget.remaining - reserve) * 3 // 4
        try:
            return self.search_solution(budget, min(MAX_SEARCH_WORK, allowed))
        except WorkLimitExceededError:
            return self._solve_with_cpsat(budget, allowed - MAX_SEARCH_WORK)

    def _solve_with_cpsat(self, budget: WorkBudget, work: int) -> Solution | None:
        startup_work = CPSAT_WORK_PER_CONSTRAINT * (len(self._rows) + self.puzzle.item_count)
        allowed = (work - startup_work) // CPSAT_WORK_PER_CONFLICT
        if allowed <= 0:
            raise WorkLimitExceededError
        from engine.csp.solvers import cpsat

        facts = [self.assumption, *self.premises.facts]
        constraints = [
            *self.puzzle.get_constraints(self.clues),
            *(fact.to_constraint() for fact in facts),
        ]
        try:
            solution, conflicts = cpsat.find_solution(
                self.puzzle, constraints, max_conflicts=allowed
            )
        except cpsat.ConflictLimitExceededError:
            budget.remaining -= work
            raise WorkLimitExceededError from None
        budget.remaining -= startup_work + CPSAT_WORK_PER_CONFLICT * conflicts
        return solution


NO_PREMISES = Premises((), np.empty((0, ROW_WIDTH), np.int64))


@lru_cache(maxsize=8192)
def get_fact_row(fact: Fact) -> Ints:
    """Return `fact` as a constraint table of one row."""
    return build_constraint_table([fact.to_constraint()])
