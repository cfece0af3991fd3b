"""Parsing, compilation and execution of source text. Every failure becomes a `RaspError`."""

import ast
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from engine.python_parser import list_children, parse_python
from engine.rasp.language.errors import (
    CATCHABLE_ERRORS,
    LimitError,
    ProgramError,
    RaspError,
    get_error_line,
)
from engine.rasp.language.expressions import Selector, SOp
from engine.rasp.sandbox.graph_execution import apply_program
from engine.rasp.sandbox.library import PRELOADED
from engine.rasp.sandbox.limits import (
    MAX_SOURCE,
    MAX_STEPS,
    RECURSION_MESSAGE,
    charge_steps,
    limit_work,
)
from engine.rasp.sandbox.scopes import PARENT, Scope
from engine.rasp.sandbox.statements import Compiler

MAX_MESSAGE_CHARS = 500
_FILENAME = "<rasp>"
_LAST_EXPRESSION = "last expression"  # not an identifier, so no program can access it
_EXAMPLE_STATEMENTS = (ast.Expr, ast.Assert, ast.Assign, ast.For)
_COSTLY_TO_COMPILE = (ast.stmt, ast.Lambda, ast.comprehension)
_SHORT_SOURCE_LENGTH = 2_000

warnings.filterwarnings("ignore", module=_FILENAME)  # such as an unknown escape in a string


@contextmanager
def translate_errors() -> Iterator[None]:
    """Convert any error of a program into a `RaspError` with one printable line."""
    try:
        yield
    except (*CATCHABLE_ERRORS, ProgramError, SyntaxError) as error:
        error_class = LimitError if isinstance(error, LimitError | RecursionError) else RaspError
        line = get_error_line(error) or get_error_line(error.__cause__ or error)
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        if isinstance(error, SyntaxError):
            line, cause = error.lineno or 0, f"{type(error).__name__}: {error.msg}"
        elif isinstance(error, RaspError | RecursionError):
            cause = str(error) if isinstance(error, RaspError) else RECURSION_MESSAGE
        message = "".join(c if c.isprintable() else " " for c in cause[:MAX_MESSAGE_CHARS])
        translated = error_class(f"line {line}: {message}" if line else message)
        translated.is_name_error = getattr(error, "is_name_error", type(error) is NameError)
        raise translated from None


def _estimate_compile_steps(body: list[ast.stmt]) -> int:
    """Return the compilation cost of `body` by node count, which bounds unusually dense source."""
    steps = 0
    stack: list[ast.AST] = list(body)
    while stack:
        node = stack.pop()
        stack += list_children(node)
        if isinstance(node, _COSTLY_TO_COMPILE):
            steps += 900
        elif isinstance(node, ast.expr):
            steps += 200
        if steps > MAX_STEPS:
            raise LimitError("the program has too many statements and expressions")
    return steps


def _find_examples_start(body: list[ast.stmt], entry: str | None) -> int:
    """Return the index after the last statement that defines `entry` or a function's global."""
    functions = [node for node in body if isinstance(node, ast.FunctionDef)]
    has_entry = any(function.name == entry for function in functions)
    if not has_entry or not isinstance(body[-1], _EXAMPLE_STATEMENTS):
        return len(body)

    def collect_names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
        return {
            n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)
        }

    needed = {entry}.union(
        *(collect_names(f, ast.Load) - collect_names(f, ast.Store) for f in functions)
    )
    end = len(body)
    while (
        isinstance(body[end - 1], _EXAMPLE_STATEMENTS)
        and not collect_names(body[end - 1], ast.Store) & needed
    ):
        end -= 1
    return end


def _has_module_state(body: list[ast.stmt]) -> bool:
    """Return whether `body` may have a global variable, which later statements could modify."""
    definitions = (ast.FunctionDef, ast.Import, ast.ImportFrom, ast.Expr)
    return not all(isinstance(node, definitions) for node in body) or any(
        isinstance(node, ast.Global) for node in ast.walk(ast.Module(body, []))
    )


class Program:
    """Compiled source. It is stateless, so threads can run it concurrently.

    If the source defines the function `entry`, errors in the usage examples after it are ignored.
    They are not run at all unless they could modify a global variable.
    """

    def __init__(self, source: str, reports_lines: bool = True, entry: str | None = None) -> None:
        if len(source) > MAX_SOURCE:
            raise LimitError(f"the program is longer than {MAX_SOURCE:,} characters")
        try:
            body = parse_python(source, _FILENAME).body
        except (MemoryError, RecursionError):  # the parser's own limits on nesting
            raise LimitError("the code is nested too deeply; give its parts names") from None
        self._steps = 40 * len(source)
        if len(source) > _SHORT_SOURCE_LENGTH:
            self._steps = max(self._steps, _estimate_compile_steps(body))
        end = _find_examples_start(body, entry)
        if end < len(body) and not _has_module_state(body[:end]):
            del body[end:]
        for index, node in enumerate(body):
            if isinstance(node, ast.Expr):
                body[index] = ast.Assign(
                    [ast.Name(_LAST_EXPRESSION)], node.value, lineno=node.lineno
                )
        compiler = Compiler(reports_lines)
        self._run, self._run_examples = (
            compiler.compile_block(body[:end]),
            compiler.compile_block(body[end:]),
        )

    def run(self, provided: Mapping[str, Any] | None = None) -> Scope:
        """Execute the module code under the current work budget, and return its variables."""
        charge_steps(self._steps)
        scope = {PARENT: {**PRELOADED, **provided} if provided else PRELOADED}
        self._run(scope)
        try:
            self._run_examples(scope)
        except (LimitError, RecursionError):
            raise
        except (*CATCHABLE_ERRORS, ProgramError):
            pass
        return scope


def require_sop(value: Any, origin: str) -> SOp:
    if isinstance(value, SOp):
        return value
    hint = "; call .value(x) on it" if isinstance(value, Selector) else ""
    description = "None" if value is None else f"a {type(value).__name__}"
    raise RaspError(f"{origin} must be a sequence expression, not {description}{hint}")


def evaluate(source: str, sequence: Sequence[Any]) -> list[Any]:
    """Run an untrusted program in the sandbox.

    Args:
        source: Python source whose last expression is a RASP sequence expression.
        sequence: The input string or list.

    Returns:
        The output of that expression for `sequence`.

    Raises:
        RaspError: If the program fails. The message names the line.
        LimitError: If the program exceeds a resource limit.
    """
    with limit_work(), translate_errors():
        program = require_sop(Program(source).run().get(_LAST_EXPRESSION), "the last expression")
        return apply_program(program, sequence).toseq()
