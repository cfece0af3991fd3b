"""A solver on python-constraint, as a check that shares no search code with the other solvers."""

from collections.abc import Callable
from itertools import islice

import constraint as python_constraint

from engine.csp.model.constraints import (
    RELATED,
    Constraint,
    are_satisfied,
    get_primitive_constraints,
)
from engine.csp.model.puzzle import Puzzle, Solution


def find_solutions(puzzle: Puzzle) -> list[Solution]:
    """Return up to two solutions of `puzzle`."""
    problem = python_constraint.Problem(python_constraint.BacktrackingSolver())
    slots = list(range(puzzle.person_count))
    fixed_category = puzzle.slot_category
    for category in range(puzzle.item_count // puzzle.person_count):
        items = list(puzzle.get_category_items(category))
        for slot, item in enumerate(items):
            problem.addVariable(item, [slot] if category == fixed_category else slots)
        problem.addConstraint(python_constraint.AllDifferentConstraint(), items)
    for constraint in puzzle.get_constraints():
        items = _get_scope(puzzle, constraint)
        problem.addConstraint(
            python_constraint.FunctionConstraint(_create_predicate(puzzle, constraint, items)),
            items,
        )
    solutions = []
    for item_slots in islice(problem.getSolutionIter(), 2):
        residents = [item_slots[person] for person in range(puzzle.person_count)]
        solutions.append(
            tuple(residents.index(item_slots[item]) for item in range(puzzle.item_count))
        )
    return solutions


def _get_scope(puzzle: Puzzle, constraint: Constraint) -> list[int]:
    """Return the items whose slots determine whether `constraint` is satisfied."""
    items: set[int] = set()
    for part in get_primitive_constraints(constraint):
        items |= {part.a, part.b, part.c}
        if part.kind == RELATED and part.category != puzzle.slot_category:
            items.update(puzzle.get_category_items(part.category))
    return sorted(items)


def _create_predicate(
    puzzle: Puzzle, constraint: Constraint, items: list[int]
) -> Callable[..., bool]:
    # Outside its scope, a constraint reads only the items of the slot category, which are fixed.
    slots = [item % puzzle.person_count for item in range(puzzle.item_count)]

    def check_slots(*scope_slots: int) -> bool:
        for item, slot in zip(items, scope_slots, strict=True):
            slots[item] = slot
        return are_satisfied([constraint], slots)

    return check_slots
