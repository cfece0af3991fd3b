"""Compilation of statements: each becomes a closure from a scope to a control-flow signal.

The signal is None to continue with the next statement, `BREAK`, `CONTINUE`, or a 1-tuple that holds
a return value.
"""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from engine.rasp.language.errors import CATCHABLE_ERRORS, ProgramError, RaspError, set_error_line
from engine.rasp.sandbox import string_formatting
from engine.rasp.sandbox.expressions import ExpressionCompiler, compile_unsupported
from engine.rasp.sandbox.library import PRELOADED, import_module
from engine.rasp.sandbox.limits import charge_steps, count_frames, get_work_budget
from engine.rasp.sandbox.methods import get_attribute, to_callable
from engine.rasp.sandbox.operators import (
    OPERATOR_NAMES,
    OPERATORS,
    apply_in_place,
    delete_item,
    get_item,
    set_item,
)
from engine.rasp.sandbox.scopes import Evaluate, Scope
from engine.rasp.sandbox.values import Builtin

BREAK, CONTINUE = "break", "continue"
_ACTIVE_ERROR = "!"  # the scope key of the error that a bare `raise` re-raises

Matcher = Callable[[Scope, Any], bool]


def _run_catching(block: Evaluate, scope: Scope) -> tuple[Any, Exception | None]:
    """Run `block`, and return its signal and any catchable error. A `RaspError` propagates."""
    try:
        return block(scope), None
    except (RaspError, RecursionError):
        raise
    except (*CATCHABLE_ERRORS, ProgramError) as error:
        # Python has already formatted the message, which may quote a large value.
        charge_steps(60 + sum(len(part) for part in error.args if isinstance(part, str)))
        error.__context__ = None
        return None, error.with_traceback(None)


class Compiler(ExpressionCompiler):
    in_loop = False

    def compile_block(self, body: Sequence[ast.stmt]) -> Evaluate:
        outer, compiled = self.steps, []
        for node in body:
            self.steps = 0
            compiled.append((self.compile_node(node, 2), self.steps + 1, self.get_line(node)))
        self.steps = outer + 2
        if not compiled:
            return lambda scope: None

        def execute_node(scope: Scope) -> Any:
            budget = get_work_budget()
            for statement, steps, line in compiled:
                try:
                    budget.steps += steps
                    if budget.steps > budget.checkpoint:
                        budget.check_limits()
                    if signal := statement(scope):
                        return signal
                except Exception as error:
                    budget.steps += 40  # for unwinding
                    set_error_line(error, line)
                    raise
            return None

        return execute_node

    def _create_syntax_error(self, node: ast.stmt, message: str) -> SyntaxError:
        return SyntaxError(message, (None, node.lineno, None, None))

    def _Pass(self, node: ast.stmt) -> Evaluate:
        return self.compile_expression(None)

    _Global = _Pass

    def _Nonlocal(self, node: ast.Nonlocal) -> Evaluate:
        if any(self.names.resolve_name(name)[1] for name in node.names):
            raise self._create_syntax_error(node, "no enclosing function has this variable")
        return self._Pass(node)

    def _Expr(self, node: ast.Expr) -> Evaluate:
        value = self.compile_expression(node.value)

        def execute_node(scope: Scope) -> None:
            value(scope)

        return execute_node

    def _compile_assignment(self, targets: Sequence[ast.expr], value: Evaluate) -> Evaluate:
        assigns = [self.compile_target(target) for target in targets]
        name = self.names.get_local_name(targets[0]) if len(targets) == 1 else ""

        def assign_local(scope: Scope) -> None:
            scope[name] = value(scope)

        def execute_node(scope: Scope) -> None:
            result = value(scope)
            for assign in assigns:
                assign(scope, result)

        return assign_local if name else execute_node

    def _Assign(self, node: ast.Assign) -> Evaluate:
        return self._compile_assignment(node.targets, self.compile_expression(node.value))

    def _AnnAssign(self, node: ast.AnnAssign) -> Evaluate:
        return self._compile_assignment(
            [node.target] if node.value else [], self.compile_expression(node.value)
        )

    def _AugAssign(self, node: ast.AugAssign) -> Evaluate:
        if type(node.op) not in OPERATOR_NAMES:
            return compile_unsupported(node)
        name, value = OPERATOR_NAMES[type(node.op)], self.compile_expression(node.value)
        self.steps += 5
        if not isinstance(node.target, ast.Subscript):
            load_target = self.compile_expression(node.target)
            return self._compile_assignment(
                [node.target], lambda scope: apply_in_place(name, load_target(scope), value(scope))
            )
        container, index = (
            self.compile_expression(node.target.value),
            self.compile_expression(node.target.slice),
        )

        def execute_node(scope: Scope) -> None:
            receiver, key = container(scope), index(scope)
            set_item(receiver, key, apply_in_place(name, get_item(receiver, key), value(scope)))

        return execute_node

    def _compile_deletion(self, node: ast.expr) -> Evaluate:
        self.steps += 4
        match node:
            case ast.Name(name):
                return self.names.compile_delete(name)
            case ast.Subscript(value, index):
                container, key = self.compile_expression(value), self.compile_expression(index)
                return lambda scope: delete_item(container(scope), key(scope))
            case ast.Tuple(parts) | ast.List(parts):
                return self._Delete(ast.Delete(parts))
        return compile_unsupported(node)

    def _Delete(self, node: ast.Delete) -> Evaluate:
        deletions = [self._compile_deletion(target) for target in node.targets]

        def execute_node(scope: Scope) -> None:
            for delete in deletions:
                delete(scope)

        return execute_node

    def _FunctionDef(self, node: ast.FunctionDef) -> Evaluate:
        def compile_body() -> Evaluate:
            outer, self.in_loop = self.in_loop, False
            body = self.compile_block(node.body)
            self.in_loop = outer
            return lambda scope: (body(scope) or (None,))[0]

        decorators = [self.compile_expression(decorator) for decorator in node.decorator_list]
        create_function = self.compile_function(node, node.name, compile_body)
        frame_count = self.nesting - self.function_nesting + 3

        def create_decorated_function(scope: Scope) -> Any:
            wrappers = [decorator(scope) for decorator in decorators]
            function = create_function(scope)
            for wrap in reversed(wrappers):
                with count_frames(frame_count):
                    function = to_callable(wrap)(function)
            return function

        return self._compile_assignment([ast.Name(node.name)], create_decorated_function)

    def _Return(self, node: ast.Return) -> Evaluate:
        if self.names.scope_type == "module":
            raise self._create_syntax_error(node, "'return' outside function")
        value = self.compile_expression(node.value)
        return lambda scope: (value(scope),)

    def _Break(self, node: ast.Break | ast.Continue) -> Evaluate:
        signal = BREAK if isinstance(node, ast.Break) else CONTINUE
        if not self.in_loop:
            raise self._create_syntax_error(node, f"{signal!r} outside loop")
        return lambda scope: signal

    _Continue = _Break

    def _If(self, node: ast.If) -> Evaluate:
        branches = [(self.compile_expression(node.test), self.compile_block(node.body))]
        while len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
            node = node.orelse[0]
            branches.append((self.compile_expression(node.test), self.compile_block(node.body)))
        else_block = self.compile_block(node.orelse)

        def execute_node(scope: Scope) -> Any:
            for test, body in branches:
                if test(scope):
                    return body(scope)
            return else_block(scope)

        return execute_node

    def _compile_loop_blocks(self, node: ast.For | ast.While) -> tuple[Evaluate, Evaluate]:
        outer, self.in_loop = self.in_loop, True
        body = self.compile_block(node.body)
        self.in_loop = outer
        return body, self.compile_block(node.orelse)

    def _While(self, node: ast.While) -> Evaluate:
        test, steps = self.compile_expression(node.test), self.steps
        body, else_block = self._compile_loop_blocks(node)

        def execute_node(scope: Scope) -> Any:
            while test(scope):
                charge_steps(steps)
                if (signal := body(scope)) and signal is not CONTINUE:
                    return None if signal is BREAK else signal
            return else_block(scope)

        return execute_node

    def _For(self, node: ast.For) -> Evaluate:
        assign, steps = self.compile_target(node.target), self.steps
        iterable = self.compile_expression(node.iter)
        body, else_block = self._compile_loop_blocks(node)

        def execute_node(scope: Scope) -> Any:
            budget = get_work_budget()
            for item in iterable(scope):
                budget.steps += steps
                if budget.steps > budget.checkpoint:
                    budget.check_limits()
                assign(scope, item)
                if (signal := body(scope)) and signal is not CONTINUE:
                    return None if signal is BREAK else signal
            return else_block(scope)

        return execute_node

    def _compile_pattern(self, node: ast.pattern) -> Matcher | None:
        self.steps += 6
        match node:
            case ast.MatchValue(value):
                expected = self.compile_expression(value)
                return lambda scope, subject: bool(OPERATORS["eq"](subject, expected(scope)))
            case ast.MatchSingleton(constant):
                return lambda scope, subject: subject is constant
            case ast.MatchAs(None, name):
                assign = self.names.compile_store(name) if name else lambda scope, subject: None
                return lambda scope, subject: assign(scope, subject) or True
            case ast.MatchOr(patterns) | ast.MatchSequence(patterns):
                parts = [part for pattern in patterns if (part := self._compile_pattern(pattern))]
                if len(parts) < len(patterns):
                    return None
                if isinstance(node, ast.MatchOr):
                    return lambda scope, subject: any(part(scope, subject) for part in parts)
                return lambda scope, subject: (
                    isinstance(subject, list | tuple | range)
                    and len(subject) == len(parts)
                    and all(part(scope, item) for part, item in zip(parts, subject, strict=False))
                )
        return None

    def _Match(self, node: ast.Match) -> Evaluate:
        subject, cases = self.compile_expression(node.subject), []
        for case in node.cases:
            guard = self.compile_expression(case.guard) if case.guard else None
            cases.append(
                (
                    self._compile_pattern(case.pattern) or compile_unsupported(node),
                    guard,
                    self.compile_block(case.body),
                )
            )

        def execute_node(scope: Scope) -> Any:
            value = subject(scope)
            for matches, guard, body in cases:
                if matches(scope, value) and (guard is None or guard(scope)):
                    return body(scope)
            return None

        return execute_node

    def _Assert(self, node: ast.Assert) -> Evaluate:
        test, message = self.compile_expression(node.test), self.compile_expression(node.msg)

        def execute_node(scope: Scope) -> None:
            if not test(scope):
                raise AssertionError(
                    string_formatting.convert_value(message(scope)) if node.msg else ""
                )

        return execute_node

    def _Raise(self, node: ast.Raise) -> Evaluate:
        value = self.compile_expression(node.exc)

        def execute_node(scope: Scope) -> None:
            error = value(scope) if node.exc else scope.get(_ACTIVE_ERROR)
            if (
                isinstance(error, Builtin)
                and error.python_type
                and issubclass(error.python_type, BaseException)
            ):
                error = error()
            if isinstance(error, Exception):
                raise error
            raise TypeError("only errors can be raised") if node.exc else RuntimeError("no error")

        return execute_node

    def _compile_handler(self, node: ast.ExceptHandler) -> tuple[Matcher, Evaluate]:
        error_classes, body = self.compile_expression(node.type), self.compile_block(node.body)
        assign = self.names.compile_store(node.name) if node.name else None

        def matches_error(scope: Scope, error: Exception) -> bool:
            if node.type and not PRELOADED["isinstance"](error, error_classes(scope)):
                return False
            if assign:
                assign(scope, error)
            return True

        return matches_error, body

    def _Try(self, node: ast.Try) -> Evaluate:
        self.nesting += (frame_count := 3 if node.finalbody else 1)
        body, handlers = (
            self.compile_block(node.body),
            [self._compile_handler(handler) for handler in node.handlers],
        )
        else_block, finally_block = (
            self.compile_block(node.orelse),
            self.compile_block(node.finalbody),
        )
        self.nesting -= frame_count
        self.steps += 10

        def execute_try(scope: Scope) -> Any:
            signal, error = _run_catching(body, scope)
            if error is None:
                return signal or else_block(scope)
            for matches_error, handle in handlers:
                if matches_error(scope, error):
                    outer, scope[_ACTIVE_ERROR] = scope.get(_ACTIVE_ERROR), error
                    try:
                        return handle(scope)
                    finally:
                        scope[_ACTIVE_ERROR] = outer
            raise error

        def execute_node(scope: Scope) -> Any:
            signal, error = _run_catching(execute_try, scope)
            if overriding := finally_block(scope):
                return overriding
            if error is not None:
                raise error
            return signal

        return execute_node if node.finalbody else execute_try

    def _Import(self, node: ast.Import) -> Evaluate:
        bound = [(a.name, a.asname or a.name.partition(".")[0], bool(a.asname)) for a in node.names]
        assigns = [self.compile_target(ast.Name(name)) for _, name, _ in bound]

        def execute_node(scope: Scope) -> None:
            for (path, name, has_alias), assign in zip(bound, assigns, strict=True):
                result = import_module(path)
                assign(scope, result if has_alias else import_module(name))

        return execute_node

    def _ImportFrom(self, node: ast.ImportFrom) -> Evaluate:
        path = "." * node.level + (node.module or "")
        assigns = [(a.name, self.compile_target(ast.Name(a.asname or a.name))) for a in node.names]
        if node.names[0].name == "*" and self.names.scope_type != "module":
            raise self._create_syntax_error(node, "import * only allowed at module level")

        def execute_node(scope: Scope) -> None:
            source = import_module(path)
            for name, assign in assigns:
                if name == "*":
                    charge_steps(len(source.members))
                    scope.update(source.members)
                    continue
                try:
                    assign(scope, get_attribute(source, name))
                except AttributeError as error:
                    raise ImportError(str(error)) from None

        return execute_node
