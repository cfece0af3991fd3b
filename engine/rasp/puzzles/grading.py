"""Grading of one program against a puzzle's hidden tests."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from engine.rasp.language.batch import Batch
from engine.rasp.language.errors import LimitError, RaspError
from engine.rasp.language.expressions import SOp
from engine.rasp.puzzles.puzzle import Arguments, Case, Puzzle, Size
from engine.rasp.puzzles.reference_programs import PROGRAMS
from engine.rasp.puzzles.registry import get_puzzle
from engine.rasp.sandbox.functions import Function
from engine.rasp.sandbox.graph_execution import execute_graph
from engine.rasp.sandbox.limits import MAX_STEPS, get_work_budget, limit_work
from engine.rasp.sandbox.methods import to_callable
from engine.rasp.sandbox.program import Program, require_sop, translate_errors
from engine.rasp.sandbox.values import Builtin
from engine.seeding import rng_from

SOLVED = "solved"
WRONG = "wrong output"
ERROR = "program error"
OVER_LIMIT = "over a limit"
OVER_BUDGET = "over budget"
NO_ANSWER = "no answer"


@dataclass(frozen=True)
class GradingResult:
    outcome: str
    error: str = ""
    case: Case | None = None
    """A short failing case."""
    output: list[Any] | None = None
    """The program's output for `case`."""
    passed_fraction: float = 0.0
    """The fraction of the hidden tests that passed."""
    layers: int = 0
    heads: int = 0
    is_name_error: bool = False


class CaseGroup(NamedTuple):
    """The test cases that share one call of the submitted function."""

    arguments: Arguments
    cases: list[Case]
    batch: Batch


@lru_cache(maxsize=64)
def generate_hidden_tests(name: str, seed: int) -> list[CaseGroup]:
    puzzle = get_puzzle(name)
    return [
        CaseGroup(args, [Case(args, x, puzzle.oracle(*args, x)) for x in inputs], Batch(inputs))
        for args, inputs in puzzle.sample_inputs(rng_from("rasp tests", name, seed))
    ]


@cache
def _compile_helpers(names: tuple[str, ...]) -> Program:
    return Program("\n".join(PROGRAMS[name] for name in names), reports_lines=False)


class Submission:
    """The function that `source` defines. Its module code runs under the current work budget."""

    def __init__(self, puzzle: Puzzle, source: str) -> None:
        # The helpers have their own scope, so redefining one does not affect the others.
        helpers = _compile_helpers(puzzle.helpers).run()
        provided = {name: helpers[name] for name in puzzle.helpers}
        scope = Program(source, entry=puzzle.function_name).run(provided)
        self.name, self.function = puzzle.function_name, scope.get(puzzle.function_name)
        if not isinstance(self.function, Function | Builtin):
            raise RaspError(f"the last code block must define the function {puzzle.signature}")

    def build_program(self, arguments: Arguments) -> SOp:
        return require_sop(to_callable(self.function)(*arguments), f"what {self.name} returns")


@contextmanager
def load_submission(
    name: str, source: str, timeout_seconds: float = math.inf
) -> Iterator[Submission]:
    with limit_work(timeout_seconds), translate_errors():
        yield Submission(get_puzzle(name), source)


def _rank_case(case: Case) -> tuple[bool, int]:
    """Return a sort key for `case` by length, with lengths 1 and 2 last as uninformative."""
    return len(case.input) < 3, len(case.input)


def _compute_outputs(program: SOp, batch: Batch) -> list[list[Any]]:
    with translate_errors(), execute_graph(program, batch) as evaluation:
        return evaluation.get_rows(program)


def _build_error_result(error: RaspError, case: Case | None = None) -> GradingResult:
    outcome = OVER_LIMIT if isinstance(error, LimitError) else ERROR
    return GradingResult(outcome, str(error), case, is_name_error=error.is_name_error)


def _find_failing_case(program: SOp, group: CaseGroup, error: RaspError) -> GradingResult:
    """Return the result for `error`, with a short failing case if it depends on the input."""
    try:
        _compute_outputs(program, Batch([]))
    except RaspError:
        return _build_error_result(error)
    for case in sorted(group.cases, key=_rank_case):
        try:
            _compute_outputs(program, Batch([case.input]))
        except RaspError as alone:
            return (
                _build_error_result(alone, case)
                if get_work_budget().steps <= MAX_STEPS
                else _build_error_result(error)
            )
    return _build_error_result(error)


def _run_tests(
    submission: Submission, groups: list[CaseGroup], budget: Size | None
) -> GradingResult:
    failures: list[tuple[Case, list[Any]]] = []
    layers = heads = 0
    for group in groups:
        program = submission.build_program(group.arguments)
        size = Size(program.layers, program.heads)
        if budget and not size.fits_budget(budget):
            excess = f"the program has {size}, and the budget is {budget}"
            return GradingResult(OVER_BUDGET, excess, layers=size.layers, heads=size.heads)
        try:
            outputs = _compute_outputs(program, group.batch)
        except RaspError as error:
            return _find_failing_case(program, group, error)
        layers, heads = max(layers, size.layers), max(heads, size.heads)
        pairs = zip(group.cases, outputs, strict=True)
        failures += [(case, output) for case, output in pairs if output != case.expected]
    if not failures:
        return GradingResult(SOLVED, passed_fraction=1.0, layers=layers, heads=heads)
    case, output = min(failures, key=lambda failure: _rank_case(failure[0]))
    passed = 1 - len(failures) / sum(len(group.cases) for group in groups)
    return GradingResult(WRONG, "", case, output, passed, layers, heads)


# Cached because each turn, and the final score, grade an episode's earlier attempts again.
@lru_cache(maxsize=2048)
def grade_program(
    name: str, seed: int, source: str, timeout_seconds: float = math.inf, budget: Size | None = None
) -> GradingResult:
    """Run a program against the hidden tests of a puzzle.

    Args:
        name: The puzzle's name.
        seed: The seed of the hidden tests.
        source: The untrusted program.
        timeout_seconds: The wall-clock limit.
        budget: The maximum numbers of layers and heads, or None.

    Returns:
        The outcome, with the error or a failing case.

    Raises:
        TimeoutError: If grading exceeds `timeout_seconds`.
    """
    groups = generate_hidden_tests(name, seed)
    try:
        with load_submission(name, source, timeout_seconds) as submission:
            return _run_tests(submission, groups, budget)
    except RaspError as error:
        return _build_error_result(error)


@lru_cache(maxsize=1024)
def measure_reference(name: str) -> Size:
    """Return the numbers of layers and heads in the reference program of puzzle `name`."""
    puzzle = get_puzzle(name)
    if puzzle.size:
        return puzzle.size
    with load_submission(name, puzzle.reference) as submission:
        program = submission.build_program(puzzle.example.arguments)
    return Size(program.layers, program.heads)
