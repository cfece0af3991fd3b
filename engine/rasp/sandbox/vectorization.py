"""Vectorized evaluation of simple functions, such as `lambda k, q: k <= q - i`, on whole columns.

Calling a predicate per pair of elements takes tens of thousands of calls. The column operators
follow Python semantics, so a few array operations give the same result. A subexpression that reads
only the key or only the query, such as `k.split(",")`, is interpreted once per element. Both sides
of a branch are evaluated for every element, so any error falls back to scalar calls.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import count
from math import prod
from operator import itemgetter
from typing import Any

import numpy as np

from engine.rasp.language.columns import (
    Column,
    ExecutionGuard,
    apply_operator,
    create_column,
    map_distinct,
)
from engine.rasp.language.errors import CATCHABLE_ERRORS, LimitError, ProgramError
from engine.rasp.sandbox.functions import Function
from engine.rasp.sandbox.limits import charge_steps, get_work_budget, limit_speculative_work
from engine.rasp.sandbox.operators import OPERATOR_NAMES
from engine.rasp.sandbox.scopes import PARENT
from engine.rasp.sandbox.values import Builtin, collect_items, freeze_reachable

_OPERATORS = {
    node_type: name for node_type, name in OPERATOR_NAMES.items() if name != "invert"
}  # ~True differs
_BINARY = set(_OPERATORS.values()) - {"neg", "pos", "not_"}
_MAX_EXPANSIONS = 8  # branches and inlined calls per function


class _NotVectorizableError(ValueError):
    pass


def try_vectorized_call(
    function: Callable[..., Any], operands: Sequence[Column], guard: ExecutionGuard
) -> Column | None:
    """Return `function` applied to `operands`, or None if it must be called per element."""
    code = function.code if isinstance(function, Function) else function
    if len(operands) < 2 or code in get_work_budget().unvectorizable_code:
        return None
    try:
        with limit_speculative_work():
            return _vectorize_call(function, operands, guard, count())
    except LimitError:
        get_work_budget().unvectorizable_code.add(code)
    except (*CATCHABLE_ERRORS, ProgramError):
        pass  # the error may be in a branch that no element takes, so fall back to scalar calls
    return None


def _vectorize_call(
    function: Any, operands: Sequence[Column], guard: ExecutionGuard, expansions: Iterator[int]
) -> Column:
    if (
        isinstance(function, Function)
        and function.code.is_positional_only
        and next(expansions) <= _MAX_EXPANSIONS
    ):
        return _VectorizedCall(function, operands, guard, expansions).evaluate_body(
            function.code.source
        )
    match function.name if isinstance(function, Builtin) else None, len(operands):
        case "abs", 1:
            return apply_operator("abs", operands, guard)
        case "bool", 1:
            return apply_operator("not_", [apply_operator("not_", operands, guard)], guard)
        case ("min" | "max") as extremum, 2:
            second_wins = apply_operator("lt" if extremum == "min" else "gt", operands[::-1], guard)
            return apply_operator("where", [second_wins, *operands[::-1]], guard)
        case str(op), 2 if op in _BINARY:
            return apply_operator(op, operands, guard)
    raise _NotVectorizableError


def _compute_broadcast_size(columns: Iterable[Column]) -> int:
    shapes = {column.data.shape for column in columns}
    return prod(shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes))


class _TupleGuard(ExecutionGuard):
    """Accepts the elements that `guard` accepts, and flat lists and tuples of them."""

    def __init__(self, guard: ExecutionGuard) -> None:
        self.guard = guard

    def charge_steps(self, steps: int) -> None:
        self.guard.charge_steps(steps)

    def check_elements(self, elements: Iterable[Any]) -> None:
        groups = [element if type(element) in (list, tuple) else [element] for element in elements]
        self.charge_steps(4 * sum(map(len, groups)))
        self.guard.check_elements(atom for group in groups for atom in group)


class _VectorizedCall:
    """One call of a function, with a column for each of its variables."""

    def __init__(
        self,
        function: Function,
        operands: Sequence[Column],
        guard: ExecutionGuard,
        expansions: Iterator[int],
    ) -> None:
        self.function, self.guard, self.expansions = function, guard, expansions
        self.size = _compute_broadcast_size(operands)
        names = function.code.positional
        charge_steps(200 + 40 * len(names))
        supplied, others = names[: len(operands)], names[len(operands) :]
        self.variables = dict(zip(supplied, operands, strict=True))
        self.variables |= {name: self._create_constant(function.defaults[name]) for name in others}

    def _load_outer_variable(self, name: str) -> Any:
        return self.function.code.names.compile_load(name)({PARENT: self.function.scope})

    def _create_constant(self, value: Any) -> Column:
        self.guard.check_elements([value])
        return create_column([value])

    def _apply_operator(self, op: str, *operands: Column) -> Column:
        return apply_operator(op, operands, self.guard)

    def _map_distinct(self, function: Callable[..., Any], *operands: Column) -> Column:
        # A palette's list is shared by many positions, so it must not be mutated.
        with freeze_reachable(operand.palette for operand in operands):
            return map_distinct(function, operands, _TupleGuard(self.guard))

    def _evaluate_and(self, first: Column, second: Column) -> Column:
        if first.data.dtype == second.data.dtype == bool:
            return self._apply_operator("and_", first, second)
        return self._apply_operator("where", first, second, first)

    def _evaluate_or(self, first: Column, second: Column) -> Column:
        return self._apply_operator("where", first, first, second)

    def evaluate_body(self, body: list[ast.stmt]) -> Column:
        for index, statement in enumerate(body):
            charge_steps(10)
            match statement:
                case ast.Expr(ast.Constant()) | ast.Pass():
                    pass
                case ast.Assign([ast.Name(name)], value):
                    self.variables[name] = self.evaluate_expression(value)
                case ast.AugAssign(ast.Name(name) as target, op, value):
                    self.variables[name] = self.evaluate_expression(ast.BinOp(target, op, value))
                case ast.Assign([ast.Tuple(targets)], value):
                    names = [target.id for target in targets if isinstance(target, ast.Name)]
                    self.variables.update(
                        zip(names, self._unpack_expression(value, len(targets)), strict=True)
                    )
                case ast.Return(ast.expr() as value):
                    return self.evaluate_expression(value)
                case ast.If(test, then_body, else_body) if next(self.expansions) <= _MAX_EXPANSIONS:
                    rest, before, sides = (
                        body[index + 1 :],
                        self.variables,
                        [self.evaluate_expression(test)],
                    )
                    for branch in (then_body, else_body):
                        self.variables = dict(before)
                        sides.append(self.evaluate_body(branch + rest))
                    return self._apply_operator("where", *sides)
                case ast.Try(try_body, _, else_block, []) if (
                    next(self.expansions) <= _MAX_EXPANSIONS
                ):
                    return self.evaluate_body(
                        try_body + else_block + body[index + 1 :]
                    )  # assumes no error
                case _:
                    raise _NotVectorizableError
        return self._create_constant(None)

    def _unpack_expression(self, node: ast.expr, part_count: int) -> list[Column]:
        if isinstance(node, ast.Tuple) and len(node.elts) == part_count:
            return [self.evaluate_expression(part) for part in node.elts]
        packed = self._interpret_subexpression(node, collect_items)
        if packed is None or any(len(element) != part_count for element in packed.palette or ()):
            raise _NotVectorizableError
        return [self._map_distinct(itemgetter(index), packed) for index in range(part_count)]

    def _interpret_subexpression(
        self, node: ast.expr, finish: Callable[[Any], Any] = lambda result: result
    ) -> Column | None:
        """Interpret `node` per element, or return None unless its operands are smaller than the
        call's.
        """
        descendants = list(ast.walk(node))
        charge_steps(100 + 20 * len(descendants))
        names = [part.id for part in descendants if isinstance(part, ast.Name)]
        inputs = {name: self.variables[name] for name in names if name in self.variables}
        if _compute_broadcast_size(inputs.values()) >= self.size or ast.NamedExpr in map(
            type, descendants
        ):
            return None
        evaluate, steps = self.function.code.expressions[node]

        def evaluate_elements(*elements: Any) -> Any:
            charge_steps(10 + steps)
            scope = dict(zip(inputs, elements, strict=False))
            scope[PARENT] = self.function.scope
            return finish(evaluate(scope))

        return self._map_distinct(evaluate_elements, *inputs.values() or [self._create_constant(0)])

    def evaluate_expression(self, node: ast.expr) -> Column:
        charge_steps(40)
        match node:
            case ast.Name(name):
                return self.variables.get(name) or self._create_constant(
                    self._load_outer_variable(name)
                )
            case ast.Constant(value):
                return self._create_constant(value)
            case ast.BinOp(left, op, right):
                return self._apply_operator(
                    _OPERATORS[type(op)],
                    self.evaluate_expression(left),
                    self.evaluate_expression(right),
                )
            case ast.UnaryOp(op, operand):
                return self._apply_operator(_OPERATORS[type(op)], self.evaluate_expression(operand))
            case ast.Compare(left, ops, others) if all(type(op) in _OPERATORS for op in ops):
                names = [_OPERATORS[type(op)] for op in ops]
                sides = [self.evaluate_expression(side) for side in (left, *others)]
                return reduce(
                    self._evaluate_and, map(self._apply_operator, names, sides, sides[1:])
                )
        if column := self._interpret_subexpression(node):
            return column
        match node:
            case ast.BoolOp(bool_op, values):
                join = self._evaluate_and if isinstance(bool_op, ast.And) else self._evaluate_or
                return reduce(join, map(self.evaluate_expression, values))
            case ast.IfExp(test, body, orelse):
                return self._apply_operator(
                    "where",
                    self.evaluate_expression(test),
                    self.evaluate_expression(body),
                    self.evaluate_expression(orelse),
                )
            case ast.Call(ast.Name(name), arguments, []) if name not in self.variables:
                operands = [self.evaluate_expression(argument) for argument in arguments]
                return _vectorize_call(
                    self._load_outer_variable(name), operands, self.guard, self.expansions
                )
        raise _NotVectorizableError
