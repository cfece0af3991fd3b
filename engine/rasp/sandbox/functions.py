"""Functions defined by a sandboxed program, and the binding of their arguments."""

import ast
from collections.abc import Sequence
from typing import Any

from engine.rasp.language.errors import set_error_line
from engine.rasp.sandbox.limits import charge_steps, enter_call
from engine.rasp.sandbox.scopes import PARENT, Evaluate, Scope, SymbolTable
from engine.rasp.sandbox.values import Opaque

Compiled = dict[ast.expr, tuple[Evaluate, int]]
"""The closure and the cost in steps of each expression of a program."""


def list_parameter_names(arguments: ast.arguments) -> list[str]:
    parameters = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
    return [
        parameter.arg for parameter in (*parameters, arguments.vararg, arguments.kwarg) if parameter
    ]


class Code:
    """The compiled code that all function objects of one `def` or `lambda` share."""

    def __init__(
        self,
        arguments: ast.arguments,
        names: SymbolTable,
        body: Evaluate,
        source: list[ast.stmt],
        expressions: Compiled,
        steps: int,
        line: int,
    ) -> None:
        self.positional = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
        self.required = [*self.positional, *(parameter.arg for parameter in arguments.kwonlyargs)]
        self.keywords = set(self.required[len(arguments.posonlyargs) :])
        self.varargs_name = arguments.vararg and arguments.vararg.arg
        self.kwargs_name = arguments.kwarg and arguments.kwarg.arg
        self.is_positional_only = not (
            arguments.kwonlyargs or self.varargs_name or self.kwargs_name
        )
        self.names, self.body, self.line = names, body, line
        self.source, self.expressions = source, expressions
        self.steps = steps + 10 + len(self.required)


class Function(Opaque):
    __slots__ = ("code", "defaults", "scope")

    def __init__(self, name: str, code: Code, defaults: dict[str, Any], scope: Scope) -> None:
        self.name, self.code, self.defaults, self.scope = name, code, defaults, scope
        self.references = (defaults, scope)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.invoke(args, kwargs, 5)

    def invoke(self, args: Sequence[Any], kwargs: dict[str, Any] | None, frame_count: int) -> Any:
        code = self.code
        names, count = code.positional, len(args)
        if kwargs or count != len(names) or not code.is_positional_only:
            scope = self._bind_arguments(args, kwargs or {})
            scope[PARENT] = self.scope
        elif count == 1:  # a display is several times faster than `dict(zip(...))`
            scope = {names[0]: args[0], PARENT: self.scope}
        elif count == 2:
            scope = {names[0]: args[0], names[1]: args[1], PARENT: self.scope}
        else:
            scope = dict(zip(names, args))  # noqa: B905
            scope[PARENT] = self.scope
        budget = enter_call(frame_count, code.steps)
        try:
            return code.body(scope)
        except Exception as error:
            budget.steps += 40  # for unwinding
            set_error_line(error, code.line)
            raise
        finally:
            budget.depth -= frame_count

    def _bind_arguments(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Scope:
        code, count = self.code, len(self.code.positional)
        charge_steps(10 + 2 * len(kwargs) + len(args) // 8 + len(code.required))
        scope = dict(zip(code.positional, args, strict=False))
        if code.varargs_name:
            scope[code.varargs_name] = tuple(args[count:])
        elif len(args) > count:
            raise TypeError(
                f"{self.name}() takes {count} positional arguments but {len(args)} were given"
            )
        extra_keywords = {}
        for name, value in kwargs.items():
            if name in code.keywords:
                if name in scope:
                    raise TypeError(f"{self.name}() got multiple values for argument {name!r}")
                scope[name] = value
            elif code.kwargs_name:
                extra_keywords[name] = value
            else:
                raise TypeError(f"{self.name}() got an unexpected keyword argument {name!r}")
        if code.kwargs_name:
            scope[code.kwargs_name] = extra_keywords
        for name in code.required:
            if name not in scope:
                if name not in self.defaults:
                    raise TypeError(f"{self.name}() is missing the argument {name!r}")
                scope[name] = self.defaults[name]
        return scope
