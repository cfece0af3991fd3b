"""Compilation of expressions: each AST node becomes a closure from a scope to a value."""

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from engine.rasp.language.errors import LimitError, RaspError, set_error_line
from engine.rasp.language.graph import Node, set_node_lines
from engine.rasp.sandbox import string_formatting
from engine.rasp.sandbox.functions import Code, Compiled, Function, list_parameter_names
from engine.rasp.sandbox.limits import (
    MAX_DEPTH,
    MAX_NESTING,
    charge_allocation,
    charge_steps,
    check_size,
    enter_call,
    get_work_budget,
)
from engine.rasp.sandbox.methods import get_attribute, to_callable
from engine.rasp.sandbox.operators import (
    OPERATOR_NAMES,
    OPERATORS,
    UNCHARGED_INT_OPERATORS,
    contains_item,
    get_item,
    set_item,
)
from engine.rasp.sandbox.scopes import PARENT, Assign, Evaluate, Scope, SymbolTable
from engine.rasp.sandbox.values import (
    BUILTIN_FRAMES,
    BUILTIN_STEPS,
    ITERATOR_STEPS,
    Builtin,
    Lazy,
    build_dict,
    build_set,
    charge_key_lookup,
    check_value,
    collect_items,
    store_entry,
)

_COMPARISON_FUNCTIONS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: contains_item(container, item),
    ast.NotIn: lambda item, container: not contains_item(container, item),
}
_SLICE_BOUND_TYPES = frozenset({int, type(None)})
_CONVERSIONS: dict[int, Callable[[Any], str]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
_UNSUPPORTED_MESSAGES: dict[type[ast.AST], str] = {
    ast.ClassDef: "classes are not supported; use functions, tuples and dicts",
    ast.With: "`with` is not supported; write its body on its own",
    ast.Yield: "`yield` is not supported; return a list",
    ast.YieldFrom: "`yield` is not supported; return a list",
    ast.Attribute: "attributes cannot be changed; use a variable or a dict",
    ast.BinOp: "`@` is not supported; sum over positions with selector.value(x)",
    ast.Match: "this kind of pattern is not supported; use if and elif",
}


def _get_binary_function(op: ast.AST) -> Callable[[Any, Any], Any]:
    return _COMPARISON_FUNCTIONS.get(type(op)) or OPERATORS[OPERATOR_NAMES[type(op)]]


def _collect_keywords(entries: Iterator[tuple[Any, Any]]) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for name, value in entries:
        if not isinstance(name, str) or name in keywords:
            raise TypeError("keywords must be strings, each given once")
        store_entry(keywords, name, value)
    return keywords


def compile_unsupported(node: ast.AST) -> Callable[..., NoReturn]:
    """Return a closure that raises `RaspError` for `node`, so that it fails only if executed."""
    default_message = (
        f"{type(node).__name__} is not supported; use plain functions, loops and values"
    )
    message = _UNSUPPORTED_MESSAGES.get(type(node), default_message)

    def raise_unsupported(*_: object) -> NoReturn:
        raise RaspError(message)

    return raise_unsupported


class ExpressionCompiler:
    def __init__(self, reports_lines: bool) -> None:
        self.reports_lines = reports_lines
        """Whether errors include line numbers of this source. False for the provided helpers."""
        self.names = SymbolTable("module")
        self.steps = 0
        """The cost of the code compiled since the last statement or loop was charged."""
        self.nesting = 0
        self.function_nesting = 0
        self.compiled: Compiled = {}

    def get_line(self, node: ast.expr | ast.stmt) -> int:
        return node.lineno if self.reports_lines else 0

    def compile_node(self, node: Any, frame_count: int) -> Any:
        """Compile `node` with the method named for its type, `frame_count` host frames deeper."""
        self.nesting += frame_count
        self.steps += 2
        if self.nesting > MAX_NESTING:
            error = LimitError("the code is nested too deeply; give its parts names")
            set_error_line(error, self.get_line(node))
            raise error
        compiled = getattr(self, f"_{type(node).__name__}", compile_unsupported)(node)
        self.nesting -= frame_count
        return compiled

    def compile_expression(self, node: ast.expr | None, frame_count: int = 1) -> Evaluate:
        if node is None:
            return lambda scope: None
        before = self.steps
        self.compiled[node] = self.compile_node(node, frame_count), self.steps - before
        return self.compiled[node][0]

    @contextmanager
    def enter_scope(self, names: SymbolTable) -> Iterator[None]:
        """Compile the block's code with the symbol table `names` and a separate step count."""
        saved = self.names, self.steps
        self.names, self.steps = names, 0
        yield
        self.names, self.steps = saved

    def compile_target(self, node: ast.expr) -> Assign:
        self.steps += 2
        match node:
            case ast.Name(name):
                return self.names.compile_store(name)
            case ast.Subscript(value, index):
                container, get_index = (
                    self.compile_expression(value),
                    self.compile_expression(index),
                )
                return lambda scope, new: set_item(container(scope), get_index(scope), new)
            case ast.Tuple(parts) | ast.List(parts):
                return self._compile_unpacking(parts)
        return compile_unsupported(node)

    def _compile_unpacking(self, parts: list[ast.expr]) -> Assign:
        starred_indices = [
            index for index, part in enumerate(parts) if isinstance(part, ast.Starred)
        ]
        targets = [self.compile_target(p.value if isinstance(p, ast.Starred) else p) for p in parts]
        self.steps += 6

        def unpack_values(scope: Scope, iterable: Any) -> None:
            values = collect_items(iterable)
            if starred_indices and len(values) >= len(parts) - 1:
                rest = slice(starred_indices[0], len(values) - len(parts) + starred_indices[0] + 1)
                values[rest] = [values[rest]]
            if len(values) != len(parts):
                raise ValueError(f"cannot unpack {len(values)} values into {len(parts)} names")
            for assign, value in zip(targets, values, strict=True):
                assign(scope, value)

        names = [self.names.get_local_name(part) for part in parts]
        if len(names) != 2 or not all(names):
            return unpack_values
        first, second = names

        def unpack_pair(scope: Scope, iterable: Any) -> None:
            if type(iterable) is tuple and len(iterable) == 2:
                budget = get_work_budget()
                budget.steps += 8  # as `collect_items` does
                if budget.steps > budget.checkpoint:
                    budget.check_limits()
                scope[first], scope[second] = iterable
            else:
                unpack_values(scope, iterable)

        return unpack_pair

    def _Constant(self, node: ast.Constant) -> Evaluate:
        value = node.value
        try:
            check_value(value)
        except RaspError:
            return lambda scope: check_value(value)
        return lambda scope: value

    def _Name(self, node: ast.Name) -> Evaluate:
        self.steps += self.names.resolve_name(node.id)[0] // 2
        return self.names.compile_load(node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> Evaluate:
        value, assign = self.compile_expression(node.value), self.compile_target(node.target)

        def evaluate_node(scope: Scope) -> Any:
            assign(scope, result := value(scope))
            return result

        return evaluate_node

    def _Attribute(self, node: ast.Attribute) -> Evaluate:
        value, name = self.compile_expression(node.value), node.attr
        return lambda scope: get_attribute(value(scope), name)

    def _Subscript(self, node: ast.Subscript) -> Evaluate:
        container, index = self.compile_expression(node.value), self.compile_expression(node.slice)
        container_name, index_name = map(self.names.get_local_name, (node.value, node.slice))

        def evaluate_node(scope: Scope) -> Any:
            value = scope[container_name] if container_name in scope else container(scope)
            key = scope[index_name] if index_name in scope else index(scope)
            if type(key) is int:
                if type(value) is list:
                    return value[key]
                if type(value) is dict:
                    return value[charge_key_lookup(key, value)]
            return get_item(value, key)

        return evaluate_node

    def _Slice(self, node: ast.Slice) -> Evaluate:
        lower, upper, step = (
            self.compile_expression(part, 2) for part in (node.lower, node.upper, node.step)
        )
        self.steps += 6

        def evaluate_node(scope: Scope) -> slice:
            bounds = lower(scope), upper(scope), step(scope)
            if not _SLICE_BOUND_TYPES.issuperset(map(type, bounds)):
                return slice(*[None if x is None else operator.index(x) for x in bounds])
            return slice(*bounds)

        return evaluate_node

    def _compile_binary_operation(self, op: ast.AST, node: ast.expr, *sides: ast.expr) -> Evaluate:
        left, right = self.compile_expression(sides[0]), self.compile_expression(sides[1])
        function, line = _get_binary_function(op), self.get_line(node)
        int_function = UNCHARGED_INT_OPERATORS.get(type(op), function)
        left_name, right_name = map(self.names.get_local_name, sides)

        def evaluate_node(scope: Scope) -> Any:
            a = scope[left_name] if left_name in scope else left(scope)
            b = scope[right_name] if right_name in scope else right(scope)
            # A fast path for integers of one 30-bit digit, which CPython compares fastest.
            if type(a) is int is type(b) and -(10**9) < a < 10**9 and -(10**9) < b < 10**9:
                return int_function(a, b)
            result = function(a, b)
            if isinstance(result, Node):
                set_node_lines(result, line)
            return result

        return evaluate_node

    def _BinOp(self, node: ast.BinOp) -> Evaluate:
        if type(node.op) not in OPERATOR_NAMES:
            return compile_unsupported(node)
        return self._compile_binary_operation(node.op, node, node.left, node.right)

    def _UnaryOp(self, node: ast.UnaryOp) -> Evaluate:
        function, operand = (
            OPERATORS[OPERATOR_NAMES[type(node.op)]],
            self.compile_expression(node.operand),
        )
        return lambda scope: function(operand(scope))

    def _Compare(self, node: ast.Compare) -> Evaluate:
        tests = [_get_binary_function(op) for op in node.ops]
        if len(tests) == 1:
            return self._compile_binary_operation(node.ops[0], node, node.left, node.comparators[0])
        first, *others = (self.compile_expression(side) for side in (node.left, *node.comparators))
        links = list(zip(tests, others, strict=True))
        self.steps += 2 * len(links)

        def evaluate_node(scope: Scope) -> Any:
            left, result = first(scope), True
            for test, other in links:
                if not result:
                    break
                result = test(left, left := other(scope))
            return result

        return evaluate_node

    def _BoolOp(self, node: ast.BoolOp) -> Evaluate:
        *values, last = [self.compile_expression(value) for value in node.values]
        short_circuit_value = isinstance(node.op, ast.Or)

        def evaluate_node(scope: Scope) -> Any:
            for value in values:
                if bool(result := value(scope)) is short_circuit_value:
                    return result
            return last(scope)

        return evaluate_node

    def _IfExp(self, node: ast.IfExp) -> Evaluate:
        test, then_value, else_value = [
            self.compile_expression(part) for part in (node.test, node.body, node.orelse)
        ]
        return lambda scope: then_value(scope) if test(scope) else else_value(scope)

    def _JoinedStr(self, node: ast.JoinedStr) -> Evaluate:
        parts = [self.compile_expression(part, 2) for part in node.values]

        def evaluate_node(scope: Scope) -> str:
            pieces = [part(scope) for part in parts]
            charge_allocation(sum(map(len, pieces)))
            return "".join(pieces)

        return evaluate_node

    def _FormattedValue(self, node: ast.FormattedValue) -> Evaluate:
        value, spec = self.compile_expression(node.value), self.compile_expression(node.format_spec)
        convert = _CONVERSIONS.get(node.conversion)

        def evaluate_node(scope: Scope) -> str:
            result = (
                string_formatting.convert_value(value(scope), convert) if convert else value(scope)
            )
            return string_formatting.format_value(result, spec(scope) or "")

        return evaluate_node

    def _compile_values(self, nodes: Sequence[ast.expr]) -> Callable[[Scope], list[Any]]:
        """Compile `nodes`, a display's items or a call's arguments, with `*` unpacking."""
        starred = [isinstance(node, ast.Starred) for node in nodes]
        parts = [
            self.compile_expression(n.value if isinstance(n, ast.Starred) else n, 2) for n in nodes
        ]

        def evaluate_plain(scope: Scope) -> list[Any]:
            result = []
            for part in parts:  # before Python 3.12, a comprehension costs an extra call
                result.append(part(scope))
            return result

        def evaluate_starred(scope: Scope) -> list[Any]:
            result: list[Any] = []
            for part, unpacked in zip(parts, starred, strict=False):
                if unpacked:
                    result += collect_items(part(scope))
                    check_size(len(result))
                else:
                    result.append(part(scope))
            return result

        self.steps += 3
        if any(starred):
            return evaluate_starred
        match parts:
            case [only]:
                return lambda scope: [only(scope)]
            case [first, second]:
                return lambda scope: [first(scope), second(scope)]
        return evaluate_plain

    def _List(self, node: ast.List) -> Evaluate:
        return self._compile_values(node.elts)

    def _Tuple(self, node: ast.Tuple) -> Evaluate:
        if any(isinstance(part, ast.Slice) for part in node.elts):
            return compile_unsupported(ast.Slice())
        values = self._compile_values(node.elts)
        return lambda scope: tuple(values(scope))

    def _Set(self, node: ast.Set) -> Evaluate:
        values = self._compile_values(node.elts)
        return lambda scope: build_set(values(scope))

    def _compile_entries(
        self, keys: Sequence[ast.expr | None], values: Sequence[ast.expr]
    ) -> Callable[[Scope], Iterator[tuple[Any, Any]]]:
        """Compile the `keys` and `values` of a dict display or of a call. A None key means `**`."""
        parts = [
            (self.compile_expression(key, 3) if key else None, self.compile_expression(value, 3))
            for key, value in zip(keys, values, strict=True)
        ]

        def evaluate_node(scope: Scope) -> Iterator[tuple[Any, Any]]:
            for key, value in parts:
                if key:
                    yield key(scope), value(scope)
                elif isinstance(unpacked := value(scope), dict):
                    yield from unpacked.items()
                else:
                    raise TypeError("** needs a dict")

        self.steps += 8
        return evaluate_node

    def _Dict(self, node: ast.Dict) -> Evaluate:
        entries = self._compile_entries(node.keys, node.values)
        return lambda scope: build_dict(entries(scope))

    def _Call(self, node: ast.Call) -> Evaluate:
        function, arguments = self.compile_expression(node.func), self._compile_values(node.args)
        names = [ast.Constant(k.arg, lineno=k.lineno) if k.arg else None for k in node.keywords]
        entries = self._compile_entries(names, [k.value for k in node.keywords]) if names else None
        frame_count, line = self.nesting - self.function_nesting + 1, self.get_line(node)
        max_builtin_depth = MAX_DEPTH - frame_count - BUILTIN_FRAMES

        def evaluate_node(scope: Scope) -> Any:
            callee, args = function(scope), arguments(scope)
            kwargs = _collect_keywords(entries(scope)) if entries else None
            budget = get_work_budget()
            depth = budget.depth
            try:
                if type(callee) is Function:
                    result = callee.invoke(args, kwargs, frame_count + 2)
                elif type(callee) is Builtin and not kwargs and depth <= max_builtin_depth:
                    # The last branch, with `enter_call` and `Builtin.__call__` inlined.
                    budget.steps += 2 + BUILTIN_STEPS + len(args)
                    if budget.steps > budget.checkpoint:
                        budget.check_limits()
                    budget.depth = depth + frame_count + BUILTIN_FRAMES
                    result = check_value(callee.function(*args))
                else:
                    enter_call(frame_count, 2)
                    result = to_callable(callee)(*args, **(kwargs or {}))
            finally:
                budget.depth = depth
            if isinstance(result, Node):
                set_node_lines(result, line)
            return result

        return evaluate_node

    def _compile_comprehension(
        self, element: ast.expr, loops: list[ast.comprehension], is_lazy: bool = False
    ) -> Callable[[Scope], Iterator[Any]]:
        if len(loops) > 20 or any(loop.is_async for loop in loops):
            return compile_unsupported(loops[0])
        outermost = self.compile_expression(loops[0].iter)
        self.steps += 50
        with self.enter_scope(
            SymbolTable("comprehension", self.names, body=[x.target for x in loops])
        ):
            self.nesting += 3 + len(loops)
            sources = [self.compile_expression(loop.iter) for loop in loops[1:]]
            targets = [self.compile_target(loop.target) for loop in loops]
            conditions = [[self.compile_expression(test) for test in loop.ifs] for loop in loops]
            value, steps = self.compile_expression(element), self.steps + 4 + len(loops)
            self.nesting -= 3 + len(loops)
            names = [self.names.get_local_name(loop.target) for loop in loops]
        levels = list(zip(names, targets, conditions, [*sources, None], strict=True))

        def iterate_loop(scope: Scope, level: int, source: Any) -> Iterator[Any]:
            name, assign, tests, inner_source = levels[level]
            budget = get_work_budget()
            for item in source:
                budget.steps += steps
                if budget.steps > budget.checkpoint:
                    budget.check_limits()
                if name:
                    scope[name] = item
                else:
                    assign(scope, item)
                for test in tests:
                    if not test(scope):
                        break
                else:
                    if inner_source is None:
                        yield value(scope)
                    else:
                        yield from iterate_loop(scope, level + 1, inner_source(scope))

        def create_iterator(scope: Scope) -> Iterator[Any]:
            iterator = iterate_loop({PARENT: scope}, 0, iter(outermost(scope)))
            if is_lazy:
                return Lazy(iterator)
            charge_steps(ITERATOR_STEPS)
            return iterator

        return create_iterator

    def _GeneratorExp(self, node: ast.GeneratorExp) -> Evaluate:
        return self._compile_comprehension(node.elt, node.generators, is_lazy=True)

    def _ListComp(self, node: ast.ListComp) -> Evaluate:
        values = self._compile_comprehension(node.elt, node.generators)
        return lambda scope: collect_items(values(scope))

    def _SetComp(self, node: ast.SetComp) -> Evaluate:
        values = self._compile_comprehension(node.elt, node.generators)
        return lambda scope: build_set(values(scope))

    def _DictComp(self, node: ast.DictComp) -> Evaluate:
        pair = ast.Tuple([node.key, node.value], lineno=node.lineno)
        pairs = self._compile_comprehension(pair, node.generators)
        return lambda scope: build_dict(pairs(scope))

    def compile_function(
        self,
        node: ast.Lambda | ast.FunctionDef,
        name: str,
        compile_body: Callable[[], Evaluate],
    ) -> Evaluate:
        """Compile the creation of the function object of `node`. Annotations are not evaluated."""
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        optional = [
            *zip(
                positional[len(positional) - len(arguments.defaults) :],
                arguments.defaults,
                strict=True,
            ),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        defaults = {
            parameter.arg: self.compile_expression(value) for parameter, value in optional if value
        }
        body: list[ast.stmt] = node.body if isinstance(node.body, list) else [ast.Return(node.body)]
        names = SymbolTable("function", self.names, list_parameter_names(arguments), body)
        outer, self.function_nesting = self.function_nesting, self.nesting
        with self.enter_scope(names):
            compiled = compile_body()
            code = Code(
                arguments, names, compiled, body, self.compiled, self.steps, self.get_line(node)
            )
        self.function_nesting = outer
        self.steps += 20
        return lambda scope: Function(
            name, code, {parameter: value(scope) for parameter, value in defaults.items()}, scope
        )

    def _Lambda(self, node: ast.Lambda) -> Evaluate:
        return self.compile_function(node, "lambda", lambda: self.compile_expression(node.body))
