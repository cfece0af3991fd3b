"""Exact solving: compiled backtracking, then the search for parity clues, then CP-SAT."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.csp.model.constraints import Constraint, are_satisfied
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.model.tiers import TIERS, Tier
from engine.csp.solvers.backtracking import WORK_LIMIT_EXCEEDED, find_solutions
from engine.csp.solvers.constraint_table import Ints, build_constraint_table
from engine.csp.solvers.difficulty import measure_difficulty
from engine.csp.solvers.mac_search import SearchResult, search_parity_puzzle
from engine.errors import InputError

WORK_BEFORE_CPSAT = 2_000_000
"""The backtracking work limit: about CP-SAT's startup cost.

Beyond it, clause learning makes CP-SAT the faster solver.
"""
TRIAL_PARITY_STEPS, TRIAL_CONFLICTS = 2_000_000, 2_000
"""The limits of each solver's first attempt at a puzzle of parity clues: about 0.1 s each."""
MAX_PARITY_STEPS = 300_000_000
"""The step limit of the search for parity clues: several times the depth of the highest level."""
MIN_REUSED_CONFLICTS = 100
"""From this many conflicts, the search of `measure_difficulty` would stop at its work limit."""
MAX_CONFLICTS = 200_000
MAX_KNOWN_SOLUTION_CONFLICTS = 20_000_000
"""The conflict limit for certifying a `known_solution`, far above what the highest level needs."""
MAX_MINIMIZATION_WORK = 5_000_000_000
"""The work limit of all searches of `find_unsatisfiable_subset` together: about five seconds."""

# The work of each operation, in the propagator's units of about a nanosecond.
PARITY_STEP_WORK, CONFLICT_WORK = 50, 50_000
TABLE_ROW_WORK, MODEL_ROW_WORK = 1_000, 30_000


class NoUniqueSolutionError(InputError):
    """The puzzle has no solution, or more than one."""


class PuzzleTooHardError(InputError):
    """CP-SAT's conflict limit or a `SearchBudget` was reached before the puzzle was decided."""


@dataclass
class SearchBudget:
    """The remaining total work of several searches. The limits of each search also apply."""

    remaining: float = math.inf

    def require_work(self, work: int) -> None:
        """Raise `PuzzleTooHardError` if less than `work` remains."""
        if self.remaining < work:
            raise PuzzleTooHardError("the puzzle is too hard: the search exceeded its work limit")

    def cap_count(self, count: int, unit_work: int) -> int:
        """Return `count`, reduced to the number of operations of `unit_work` that remain.

        Raises:
            PuzzleTooHardError: No operation remains.
        """
        self.require_work(unit_work)
        return int(min(count, self.remaining / unit_work))


class UnsatisfiableSubset(NamedTuple):
    clue_numbers: list[int]
    is_minimal: bool
    """False if the work limit ended the minimization, so that some clues may be unnecessary."""


def is_solution(puzzle: Puzzle, constraints: Sequence[Constraint], solution: Solution) -> bool:
    """Return whether `solution` is a bijection in each category and satisfies `constraints`."""
    person_count = puzzle.person_count
    all_people = set(range(person_count))
    for first in range(0, puzzle.item_count, person_count):
        if set(solution[first : first + person_count]) != all_people:
            return False
    return are_satisfied(constraints, solution)


def solve_constraints(
    puzzle: Puzzle,
    constraints: Sequence[Constraint],
    max_solutions: int = 2,
    budget: SearchBudget | None = None,
) -> list[Solution]:
    """Return up to `max_solutions` solutions of `constraints`, from `search_constraints`."""
    table = build_constraint_table(constraints)
    return search_constraints(puzzle, constraints, table, max_solutions, budget)[0]


def search_constraints(
    puzzle: Puzzle,
    constraints: Sequence[Constraint],
    table: Ints,
    max_solutions: int = 2,
    budget: SearchBudget | None = None,
) -> tuple[list[Solution], int]:
    """Find up to `max_solutions` solutions of `constraints`, each verified by `is_solution`.

    Args:
        puzzle: Supplies the items. Its clues are ignored.
        constraints: The constraints to satisfy.
        table: The constraint table of `constraints`.
        max_solutions: 1 to test satisfiability, or 2 to test uniqueness too.
        budget: If given, it limits the search and is charged for it.

    Returns:
        The solutions, and the conflicts of the search for parity clues, or 0 if it did not run.

    Raises:
        PuzzleTooHardError: CP-SAT exceeded `MAX_CONFLICTS`, or `budget` is exhausted.
    """
    if budget:
        budget.require_work(1)
    parity_conflict_count = 0
    rows = np.zeros((max_solutions, puzzle.item_count), np.int64)
    no_hint = np.zeros(puzzle.item_count, np.int64)
    work_left = np.array([WORK_BEFORE_CPSAT])
    solution_count = find_solutions(table, puzzle.person_count, no_hint, rows, work_left)
    if budget:
        budget.remaining -= TABLE_ROW_WORK * len(table) + WORK_BEFORE_CPSAT - int(work_left[0])
    if solution_count != WORK_LIMIT_EXCEEDED:
        solutions = [*map(tuple, rows.tolist()[:solution_count])]
    else:
        budget = budget or SearchBudget()
        budget.remaining -= MODEL_ROW_WORK * (len(table) + puzzle.item_count)
        solutions, parity_conflict_count = _search_hard_puzzle(
            puzzle, constraints, max_solutions, budget
        )
    for solution in solutions:
        if not is_solution(puzzle, constraints, solution):
            raise RuntimeError("a solver returned an assignment that violates a constraint")
    return solutions, parity_conflict_count


def _search_hard_puzzle(
    puzzle: Puzzle, constraints: Sequence[Constraint], max_solutions: int, budget: SearchBudget
) -> tuple[list[Solution], int]:
    """Solve `constraints` by parity search and CP-SAT, with trial limits and then full limits.

    The parity search learns no clauses, so it can spend its whole limit on a contradiction between
    two clues, which CP-SAT finds at once.
    """

    def search_parity(max_steps: int) -> SearchResult | None:
        max_steps = budget.cap_count(max_steps, PARITY_STEP_WORK)
        if result := search_parity_puzzle(puzzle, constraints, max_solutions, max_steps):
            budget.remaining -= PARITY_STEP_WORK * result.step_count
        return result

    def enumerate_with_cpsat(max_conflicts: int) -> list[Solution]:
        if not (first := _solve_with_cpsat(puzzle, constraints, max_conflicts, budget)):
            return []
        second = max_solutions > 1 and _solve_with_cpsat(
            puzzle, constraints, max_conflicts, budget, first
        )
        return [first, second] if second else [first]

    result = search_parity(TRIAL_PARITY_STEPS)
    if result and not result.is_complete:
        with suppress(PuzzleTooHardError):
            return enumerate_with_cpsat(TRIAL_CONFLICTS), 0
        result = search_parity(MAX_PARITY_STEPS)
    if result and result.is_complete:
        return result.solutions, result.conflict_count
    return enumerate_with_cpsat(_get_conflict_limit(puzzle)), 0


def _get_conflict_limit(puzzle: Puzzle) -> int:
    return MAX_KNOWN_SOLUTION_CONFLICTS if puzzle.known_solution else MAX_CONFLICTS


def _solve_with_cpsat(
    puzzle: Puzzle,
    constraints: Sequence[Constraint],
    max_conflicts: int,
    budget: SearchBudget,
    excluded_solution: Solution | None = None,
) -> Solution | None:
    from engine.csp.solvers import cpsat

    conflict_count = max_conflicts = budget.cap_count(max_conflicts, CONFLICT_WORK)
    try:
        solution, conflict_count = cpsat.find_solution(
            puzzle, constraints, max_conflicts, excluded_solution
        )
    except cpsat.ConflictLimitExceededError:
        raise _create_too_hard_error(max_conflicts) from None
    finally:
        budget.remaining -= CONFLICT_WORK * conflict_count
    return solution


def _create_too_hard_error(max_conflicts: int) -> PuzzleTooHardError:
    return PuzzleTooHardError(
        f"the puzzle is too hard: CP-SAT exceeded its limit of {max_conflicts:,} conflicts"
    )


def certify_unique_solution(puzzle: Puzzle, solution: Solution) -> None:
    """Raise `InputError` unless `solution` is valid and CP-SAT proves that no other exists."""
    from engine.csp.solvers import cpsat

    constraints, max_conflicts = puzzle.get_constraints(), _get_conflict_limit(puzzle)
    try:
        is_unique = is_solution(puzzle, constraints, solution) and not cpsat.has_other_solution(
            puzzle, constraints, max_conflicts, solution
        )
    except cpsat.ConflictLimitExceededError:
        raise _create_too_hard_error(max_conflicts) from None
    if not is_unique:
        raise InputError("CP-SAT does not confirm that the puzzle has exactly this one solution")


def classify_difficulty(
    puzzle: Puzzle,
    constraints: Sequence[Constraint],
    solution: Solution,
    table: Ints | None = None,
    parity_conflict_count: int = 0,
) -> tuple[Tier, int]:
    """Return the tier and the effort of a puzzle whose only solution is `solution`.

    `table` and `parity_conflict_count` are those of `search_constraints`, if the caller ran it.
    """
    conflict_count = parity_conflict_count if parity_conflict_count >= MIN_REUSED_CONFLICTS else 0
    owners, work_budget = np.array(solution, np.int64), np.zeros(1, np.int64)
    table = build_constraint_table(constraints) if table is None else table
    tier, effort = measure_difficulty(
        table, puzzle.person_count, puzzle.has_houses, owners, conflict_count, work_budget
    )
    return TIERS[tier], effort


def minimize_by_deletion(
    clues: Sequence[int], is_sufficient: Callable[[list[int]], bool]
) -> list[int]:
    """Return a minimal sufficient subset of `clues`, by deletion-based minimization in order.

    Deleting a chunk at once gives the same result, so the chunk size doubles after each success.
    """
    kept: list[int] = []
    remaining, chunk_size = list(clues), 1
    while remaining:
        chunk_size = min(chunk_size, len(remaining))
        if is_sufficient(kept + remaining[chunk_size:]):
            del remaining[:chunk_size]
            chunk_size *= 2
        elif chunk_size > 1:
            chunk_size //= 2
        else:
            kept.append(remaining.pop(0))
    return kept


def find_unsatisfiable_subset(
    puzzle: Puzzle, assumptions: Sequence[Constraint] = (), budget: SearchBudget | None = None
) -> UnsatisfiableSubset:
    """Return a minimal unsatisfiable subset (MUS) of the clues of `puzzle`, given `assumptions`.

    All clues together must contradict `assumptions`. Once `budget` is exhausted, the clues that are
    not yet tested stay in the subset. The default budget is `MAX_MINIMIZATION_WORK`.
    """
    clue_constraints = dict(enumerate(map(puzzle.compile_clue, puzzle.clues), 1))
    budget, is_minimal = budget or SearchBudget(MAX_MINIMIZATION_WORK), True

    def is_proven_unsatisfiable(subset: list[int]) -> bool:
        nonlocal is_minimal
        if is_minimal:
            constraints = [*assumptions, *(part for n in subset for part in clue_constraints[n])]
            with suppress(PuzzleTooHardError):
                return not solve_constraints(puzzle, constraints, max_solutions=1, budget=budget)
        is_minimal = False
        return False

    clue_numbers = minimize_by_deletion([*clue_constraints], is_proven_unsatisfiable)
    return UnsatisfiableSubset(clue_numbers, is_minimal)


@lru_cache(maxsize=1024)
def search_puzzle(puzzle: Puzzle) -> tuple[list[Solution], int]:
    """Return the cached result of `search_constraints` for all clues of `puzzle`."""
    constraints = puzzle.get_constraints()
    return search_constraints(puzzle, constraints, build_constraint_table(constraints))


def exceeds_conflict_count(puzzle: Puzzle, conflict_count: int) -> bool:
    """Return whether both the parity search and CP-SAT need more than `conflict_count` conflicts.

    `puzzle` must have exactly one solution, and the conflicts are those of proving that. The result
    is False unless the parity search is what decided `puzzle`.
    """
    (solution,), parity_conflict_count = search_puzzle(puzzle)
    if parity_conflict_count <= conflict_count:
        return False
    with suppress(PuzzleTooHardError):
        _solve_with_cpsat(
            puzzle, puzzle.get_constraints(), conflict_count, SearchBudget(), solution
        )
        return False
    return True


def get_unique_solution(puzzle: Puzzle) -> Solution:
    """Return the only solution of `puzzle`, or raise `NoUniqueSolutionError`."""
    if puzzle.known_solution:
        return puzzle.known_solution
    solutions, _ = search_puzzle(puzzle)
    if not solutions:
        numbers = ", ".join(map(str, find_unsatisfiable_subset(puzzle).clue_numbers))
        raise NoUniqueSolutionError(f"the puzzle has no solution: these clues conflict: {numbers}")
    if len(solutions) > 1:
        raise NoUniqueSolutionError(
            "the puzzle has several solutions, expected one; `puzzles solve` shows two"
        )
    return solutions[0]
