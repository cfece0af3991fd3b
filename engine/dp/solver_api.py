"""The `Solver` record through which `engine.solve` and `puzzles solve` call the DP solvers."""

import reprlib
from collections.abc import Mapping
from typing import Any

from engine.dp.answer import IMPOSSIBLE
from engine.dp.expert import build_worked_solution
from engine.dp.knapsack.formats import parse_knapsacks
from engine.dp.registry import get_spec, parse_instance
from engine.dp.shared.instance import Instance, InvalidWitnessError, Solution, coerce_int
from engine.dp.shared.spec import MAX_WORKED_SOLUTION_CHARS
from engine.game import Problem
from engine.solver import Result, Solver
from engine.views import Text, View

MAX_VALUE_BITS = 10_000


def solve_problem(problem: Problem) -> Result:
    """Return the `value` and `solution` of an optimum of `problem`, after its `id` if it has one.

    Raises:
        InputError: `problem` is invalid or exceeds a solver limit.
    """
    instance = parse_instance(problem)
    value, witness = instance.optimum
    solution = None if witness is None else get_spec(instance).witness_codec.encode(witness)
    id_field = {} if problem.get("id") is None else {"id": problem["id"]}
    return {**id_field, "value": value, "solution": solution}


def build_result_views(problem: Problem, result: Result) -> list[View]:
    """Return views of the `result` that `solve_problem` gave for `problem`."""
    instance, solution = parse_instance(problem), result["solution"]
    witness = None if solution is None else _decode_witness(instance, solution)
    return get_spec(instance).build_views(instance, Solution(result["value"], witness))


def explain_solution(problem: Problem) -> list[View]:
    """Return views of the recurrence and the worked solution of `problem`."""
    instance = parse_instance(problem)
    worked = build_worked_solution(instance)
    size_limit_message = (
        f"The problem is too large to work out within {MAX_WORKED_SOLUTION_CHARS:,} characters."
    )
    return [
        Text("Recurrence", get_spec(instance).worked_solution.select_method(instance).recurrence),
        Text("Working", size_limit_message if worked is None else worked.steps),
    ]


def find_result_error(problem: Problem, reference: Result, external: object) -> str | None:
    """Check an external solver's result.

    Args:
        problem: The problem that both solvers were given.
        reference: The result of `solve_problem`.
        external: A value, or a dict with `value` and optionally `solution`.

    Returns:
        A description of the first error in `external`, or None if it is optimal.
    """
    if not isinstance(external, Mapping):
        external = {"value": external}
    if "value" not in external:
        return f'the result has no "value" key, got {reprlib.repr(list(external))}'
    value, expected = coerce_int(external["value"]), reference["value"]
    if value is not None and type(value) is not int:
        return f"the value must be an integer or None, got {reprlib.repr(value)}"
    if value is not None and value.bit_length() > MAX_VALUE_BITS:
        return f"the value has {value.bit_length():,} bits, but it should be {expected}"
    if expected is None:
        is_correct = value in (None, IMPOSSIBLE)
        return None if is_correct else f"the value is {value}, but there is no solution"
    if (solution := external.get("solution")) is not None:
        instance = parse_instance(problem)
        try:
            witness_value = instance.evaluate_witness(_decode_witness(instance, solution))
        except InvalidWitnessError as error:
            return f"the solution is invalid: {error}"
        if witness_value not in (None, value):
            return f"the value is {value}, but the solution has value {witness_value}"
    return None if value == expected else f"the value is {value}, but it should be {expected}"


def _decode_witness(instance: Instance, solution: Any) -> Any:
    """Convert a result's `solution` field to the type that `evaluate_witness` takes."""
    try:
        return get_spec(instance).witness_codec.decode(solution)
    except (TypeError, LookupError):
        raise InvalidWitnessError(
            f"expected the solution format of {instance.type}, got {reprlib.repr(solution)}"
        ) from None


SOLVER = Solver(
    solve_problem, build_result_views, explain_solution, find_result_error, parse_knapsacks
)
