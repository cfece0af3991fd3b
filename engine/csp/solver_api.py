"""Solving user-supplied puzzles: the result of `engine.solve` and the output of `puzzles solve`."""

from collections import Counter
from collections.abc import Iterable, Sequence

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.proof_renderer import render_proof_text
from engine.csp.english.puzzle_text import parse_puzzle_text
from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.model.puzzle import Puzzle, Row, Solution
from engine.csp.solvers import exact
from engine.csp.solvers.constraint_table import build_constraint_table
from engine.csp.solvers.prover import Proof, ProofLimitExceededError, build_proof, serialize_proof
from engine.errors import InputError
from engine.game import Problem
from engine.solver import Result, Solver
from engine.views import Table, Text, View

MAX_EXPLAINED_CONFLICTS = 10_000
"""A puzzle that takes more conflicts to solve is refused without an attempt at a proof.

Measured proofs took 26 to 474 steps for each conflict, so its proof would exceed `MAX_STEPS`.
"""
NOT_MINIMAL_NOTE = "some may be unnecessary: minimization reached its work limit"


def solve_problem(problem: Problem) -> Result:
    """Return the solution count and rows of `problem`, with its tier, conflict or second solution.

    Raises:
        InputError: `problem` is invalid, or too hard to decide within the work limit.
    """
    puzzle = parse_puzzle(problem)
    constraints = puzzle.get_constraints()
    table = build_constraint_table(constraints)
    solutions, parity_conflict_count = exact.search_constraints(puzzle, constraints, table)
    result: Result = {"id": problem["id"]} if problem.get("id") is not None else {}
    result |= _summarize_solutions(puzzle, solutions) | {"difficulty": None, "effort": None}
    if not solutions:
        result["clashing_clues"], is_minimal = exact.find_unsatisfiable_subset(puzzle)
        if not is_minimal:
            result["clashing_clues_are_minimal"] = False
    elif len(solutions) == 1:
        result["difficulty"], result["effort"] = exact.classify_difficulty(
            puzzle, constraints, solutions[0], table, parity_conflict_count
        )
    else:
        result["other_rows"] = puzzle.to_rows(solutions[1])
    return result


def _summarize_solutions(puzzle: Puzzle, solutions: Sequence[Solution]) -> Result:
    return {"solutions": len(solutions), "rows": puzzle.to_rows(solutions[0]) if solutions else []}


def solve_with_python_constraint(problem: Problem) -> Result:
    from engine.csp.solvers import python_constraint

    puzzle = parse_puzzle(problem)
    return _summarize_solutions(puzzle, python_constraint.find_solutions(puzzle))


def create_grid_table(title: str, puzzle: Puzzle, rows: Sequence[Row]) -> Table:
    """Return `rows` as a table, with a first column of house numbers if `puzzle` has houses."""
    cells = [list(row.values()) for row in rows]
    if not puzzle.has_houses:
        return Table(title, list(puzzle.categories), cells)
    numbered = [[str(house), *row] for house, row in enumerate(cells, 1)]
    return Table(title, ["House", *puzzle.categories], numbered)


def show_result(problem: Problem, result: Result) -> list[View]:
    puzzle = parse_puzzle(problem)
    if result["solutions"] == 0:
        render_clue = get_renderer(puzzle).render_listed_clue
        clues = (f"{n}. {render_clue(puzzle.clues[n - 1])}" for n in result["clashing_clues"])
        title = "No solution: these clues cannot all be true"
        if not result.get("clashing_clues_are_minimal", True):
            title += f" ({NOT_MINIMAL_NOTE})"
        return [Text(title, "\n".join(clues))]
    if result["solutions"] == 1:
        title = f"One solution ({result['difficulty']}, effort {result['effort']})"
        return [create_grid_table(title, puzzle, result["rows"])]
    return [
        create_grid_table("Several solutions. One:", puzzle, result["rows"]),
        create_grid_table("Another:", puzzle, result["other_rows"]),
    ]


def explain_problem(problem: Problem) -> list[View]:
    """Return the rendered proof of `problem`, or no views unless it has exactly one solution."""
    puzzle = parse_puzzle(problem)
    if (proof := _find_proof(puzzle)) is None:
        return []
    return [Text("Proof", render_proof_text(puzzle, proof))]


def get_proof_fields(problem: Problem) -> Result:
    """Return the proof as JSON data, or {} unless `problem` has exactly one solution."""
    puzzle = parse_puzzle(problem)
    proof = _find_proof(puzzle)
    return {} if proof is None else {"proof": serialize_proof(puzzle, proof)}


def _find_proof(puzzle: Puzzle) -> Proof | None:
    if len(exact.search_puzzle(puzzle)[0]) != 1:
        return None
    if exact.exceeds_conflict_count(puzzle, MAX_EXPLAINED_CONFLICTS):
        raise ProofLimitExceededError
    return build_proof(puzzle)


def check_result(problem: Problem, reference_result: Result, external_result: object) -> str | None:
    """Return the error in `external_result`, or None if it is correct.

    It is a list of rows, or a dict with `rows` and optionally the count `solutions`.
    """
    fields: Result = (
        external_result if isinstance(external_result, dict) else {"rows": external_result}
    )
    if fields.get("solutions", reference_result["solutions"]) != reference_result["solutions"]:
        return f"counts {fields['solutions']!r} solutions, not {reference_result['solutions']}"
    rows = fields.get("rows")
    if not rows:
        return "gives no rows, but there is a solution" if reference_result["solutions"] else None
    puzzle = parse_puzzle(problem)
    try:
        solution = _parse_rows(puzzle, rows)
    except (ValueError, KeyError, TypeError):
        return "rows must be a {category: value} for each person, using every value once"
    for number in range(1, len(puzzle.clues) + 1):
        if not exact.is_solution(puzzle, puzzle.get_constraints([number]), solution):
            return f"breaks clue {number}"
    return None


def _parse_rows(puzzle: Puzzle, rows: Iterable[Row]) -> Solution:
    grid = [[puzzle.item(f"{name}:{row[name]}") for name in puzzle.categories] for row in rows]
    counts = Counter(item for row in grid for item in row)
    for item in range(len(puzzle.values)):
        if counts[item] != 1:
            raise InputError(
                f"rows has {puzzle.get_label(item)!r} {counts[item]} times, "
                "expected every value exactly once"
            )
    owners = {item: row[0] for row in grid for item in row}
    residents = [row[0] for row in grid] if puzzle.has_houses else []
    return (*(owners[item] for item in sorted(owners)), *residents)


SOLVER = Solver(
    solve_problem,
    show_result,
    explain_problem,
    check_result,
    parse_text=lambda text: parse_puzzle_text(text).to_problem(),
    external_solvers={"python-constraint": solve_with_python_constraint},
    get_explanation_fields=get_proof_fields,
)
