"""The logic task. Only an answer-only task stores its solution, since finding it is slow."""

import reprlib
from dataclasses import replace
from typing import Annotated

from pydantic import Field, PlainSerializer, PlainValidator

from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.model.puzzle import Puzzle
from engine.csp.model.tiers import Tier
from engine.csp.settings import EpisodeRules
from engine.csp.solvers.exact import is_solution
from engine.errors import InputError
from engine.game import Problem, Task


def _validate_puzzle(value: object) -> Puzzle:
    if isinstance(value, Puzzle):
        return value
    if not isinstance(value, dict) or "solution" not in value:
        return parse_puzzle(value)
    problem = dict(value)
    owners = problem.pop("solution")
    puzzle = parse_puzzle(problem)
    if not (
        isinstance(owners, list)
        and [*map(type, owners)] == [int] * puzzle.item_count
        and owners[: puzzle.person_count] == [*range(puzzle.person_count)]
        and is_solution(puzzle, puzzle.get_constraints(), tuple(owners))
    ):
        raise InputError(
            f"solution must list the owners of {puzzle.item_count} items and satisfy the clues, "
            f"got {reprlib.repr(owners)}"
        )
    return replace(puzzle, known_solution=tuple(owners))


def _serialize_puzzle(puzzle: Puzzle) -> Problem:
    solution = puzzle.known_solution
    return puzzle.to_problem() | ({"solution": list(solution)} if solution else {})


class LogicTask(Task):
    """A puzzle, its difficulty tier and the rules of its episodes."""

    puzzle: Annotated[Puzzle, PlainValidator(_validate_puzzle), PlainSerializer(_serialize_puzzle)]
    difficulty: Tier
    rules: EpisodeRules
    search_steps: int | None = Field(None, ge=1, exclude_if=lambda steps: steps is None)
    """The depth of an answer-only task, as measured when it was generated."""

    @property
    def problem(self) -> Problem:
        return self.puzzle.to_problem()

    @property
    def facets(self) -> dict[str, str]:
        size = f"{self.puzzle.person_count}x{len(self.puzzle.categories) - 1}"
        return super().facets | {"difficulty": self.difficulty, "size": size}
