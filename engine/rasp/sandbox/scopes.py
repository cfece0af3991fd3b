"""Variable scopes. As in Python, each name is resolved at compile time.

At run time a scope is a dict of variables, with the enclosing scope under the key `PARENT`. The
module's parent is the dict of builtins.
"""

import ast
from collections.abc import Callable, Iterable
from typing import Any, Literal

from engine.python_parser import list_children
from engine.rasp.sandbox.values import require_mutable

PARENT = "."
Scope = dict[str, Any]
Evaluate = Callable[[Scope], Any]
Assign = Callable[[Scope, Any], None]

_ADVICE = {
    "length": "; count positions with (key(1) == query(1)).value(1)",
    **dict.fromkeys(
        ["eval", "exec", "compile", "open", "input", "globals", "locals", "vars", "__import__"],
        "; the sandbox does not have it, so write the program with plain functions",
    ),
}


_BINDING_NODES = (
    ast.Name,
    ast.FunctionDef,
    ast.Lambda,
    ast.comprehension,
    ast.Global,
    ast.Nonlocal,
    ast.alias,
    ast.ExceptHandler,
    ast.MatchAs,
)
"""The nodes that can bind a name or contain another scope."""


def _get_ancestor(scope: Scope, distance: int) -> Scope:
    for _ in range(distance):
        scope = scope[PARENT]
    return scope


def _compile_load(name: str, distance: int, is_global: bool) -> Evaluate:
    """Compile a read of `name` from the scope that is `distance` levels up."""
    parents = (PARENT,) * distance

    def load_variable(scope: Scope) -> Any:
        for _ in parents:
            scope = scope[PARENT]
        if name in scope:
            return scope[name]
        if not is_global:
            error_class = NameError if distance else UnboundLocalError
            raise error_class(f"the variable {name!r} is read before it has a value")
        if name in scope[PARENT]:
            return scope[PARENT][name]
        raise NameError(f"name {name!r} is not defined{_ADVICE.get(name, '')}")

    def load_local(scope: Scope) -> Any:
        return scope[name] if name in scope else load_variable(scope)

    def load_from_parent(scope: Scope) -> Any:
        return scope[PARENT][name] if name in scope[PARENT] else load_variable(scope)

    if is_global or distance > 1:
        return load_variable
    return load_from_parent if distance else load_local


class SymbolTable:
    """The variables of one module, function or comprehension."""

    def __init__(
        self,
        scope_type: Literal["module", "function", "comprehension"],
        parent: "SymbolTable | None" = None,
        parameters: Iterable[str] = (),
        body: Iterable[ast.AST] = (),
    ) -> None:
        self.scope_type, self.parent = scope_type, parent
        self.local_names = set(parameters)
        self.declared_global: set[str] = set()
        self._loads: dict[str, Evaluate] = {}
        self._collect_bindings(list(body))

    def _collect_bindings(self, stack: list[ast.AST]) -> None:
        nonlocal_names: set[str] = set()
        while stack:
            node = stack.pop()
            if not isinstance(node, _BINDING_NODES):
                stack += list_children(node)
                continue
            match node:
                case ast.Name() if not isinstance(node.ctx, ast.Load):
                    self.local_names.add(node.id)
                case ast.FunctionDef(name, arguments):
                    self.local_names.add(name)
                    stack.append(arguments)
                case ast.Lambda(arguments):
                    stack.append(arguments)
                case ast.comprehension(_, iterable, conditions):
                    stack += [iterable, *conditions]
                case ast.Global(names):
                    self.declared_global.update(names)
                case ast.Nonlocal(names):
                    nonlocal_names.update(names)
                case ast.alias(name, asname):
                    self.local_names.add(asname or name.partition(".")[0])
                case ast.ExceptHandler(name=name) | ast.MatchAs(name=name):
                    self.local_names.update([name] if name else [])
                    stack += list_children(node)
        self.local_names -= nonlocal_names | self.declared_global

    def resolve_name(self, name: str) -> tuple[int, bool]:
        """Return the distance to the scope that binds `name`, and whether that is the module."""
        names, distance, is_global = self, 0, False
        while names.parent is not None:
            is_global = is_global or name in names.declared_global
            if name in names.local_names and not is_global:
                return distance, False
            names, distance = names.parent, distance + 1
        return distance, True

    def compile_load(self, name: str) -> Evaluate:
        """Return the closure that reads `name`, which all uses of it in this scope share."""
        if name not in self._loads:
            self._loads[name] = _compile_load(name, *self.resolve_name(name))
        return self._loads[name]

    def get_local_name(self, node: ast.expr) -> str:
        """Return the variable of this scope that `node` names, or "", which is in no scope.

        Frequent operations use it to access a variable without the call of a closure.
        """
        return node.id if isinstance(node, ast.Name) and not self.resolve_name(node.id)[0] else ""

    def compile_store(self, name: str) -> Assign:
        distance, _ = self.resolve_name(name)

        def store_local(scope: Scope, value: Any) -> None:
            scope[name] = value

        def store_nonlocal(scope: Scope, value: Any) -> None:
            require_mutable(_get_ancestor(scope, distance))[name] = value

        return store_nonlocal if distance else store_local

    def compile_delete(self, name: str) -> Evaluate:
        distance, _ = self.resolve_name(name)

        def delete_variable(scope: Scope) -> None:
            owner = require_mutable(_get_ancestor(scope, distance))
            if name not in owner:
                raise NameError(f"name {name!r} is not defined")
            del owner[name]

        return delete_variable
