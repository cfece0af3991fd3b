"""Thread-safe parsing of Python source and literals.

Some Python releases raise `SystemError` if two threads build an AST concurrently.
"""

import ast
from contextlib import suppress
from typing import Any

from engine.locks import ForkSafeLock

_PARSER_LOCK = ForkSafeLock()
_PARSE_RETRIES = 20


def parse_python(source: str, filename: str, mode: str = "exec") -> Any:
    """Return `ast.parse(source, filename, mode)`, and raise its errors.

    The lock serializes the engine's threads. Other threads also parse, for example to print a
    traceback, so the call is retried.
    """
    with _PARSER_LOCK:
        for _ in range(_PARSE_RETRIES):
            with suppress(SystemError):
                return ast.parse(source, filename, mode)
        return ast.parse(source, filename, mode)


def list_children(node: ast.AST) -> list[ast.AST]:
    """Return `ast.iter_child_nodes(node)` as a list, without operators and contexts."""
    children: list[ast.AST] = []
    if type(node) is ast.Constant or type(node) is ast.Name:  # most nodes
        return children
    for field in node._fields:
        if field in ("ctx", "op", "ops"):
            continue
        value = getattr(node, field)
        if type(value) is list:
            children += [item for item in value if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST):
            children.append(value)
    return children


def parse_literal(text: str) -> Any:
    """Return `ast.literal_eval(text)`, and raise its errors."""
    return ast.literal_eval(parse_python(text.lstrip(" \t"), "<literal>", "eval"))
