"""Python's operators and subscripts, each charged to the work budget before it runs."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

from engine.rasp.language.graph import Node
from engine.rasp.sandbox.limits import charge_allocation, charge_steps, check_bits, check_size
from engine.rasp.sandbox.string_formatting import apply_percent_format
from engine.rasp.sandbox.values import (
    CONTAINERS,
    Builtin,
    Lazy,
    charge_key_lookup,
    charge_traversal,
    check_value,
    collect_items,
    require_mutable,
    store_entry,
)

Binary = Callable[[Any, Any], Any]

OPERATOR_NAMES: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Not: "not_",
}
"""The `operator` module's name for each AST operator that also applies to sequences."""

NODE_STEPS = 80
WORD_LIMIT = 2**62  # adding two integers of smaller magnitude costs no steps
_SMALL_OPERAND_LIMIT = 16  # a power or shift of two such operands fits a word
_SEQUENCES = (str, list, tuple)


def _charge_operation(name: str, left: Any, right: Any) -> None:
    """Charge for operator `name` on `left` and `right`. Raise if the result would be too large."""
    if isinstance(left, int) and isinstance(right, int):
        charge_steps(4 + (left.bit_length() + right.bit_length()) // 32)
        if name == "pow" and abs(left) > 1 and right > 0:
            check_bits(min(right, WORD_LIMIT) * math.log2(abs(left)))
        elif name == "lshift" and left:
            check_bits(right)
        if name == "pow":
            charge_steps(10 + right.bit_length())
    elif isinstance(left, Node) or isinstance(right, Node):
        charge_steps(NODE_STEPS)
    elif name == "mul" and isinstance(left, _SEQUENCES) and isinstance(right, int):
        charge_allocation(len(left) * right)
    elif name == "mul" and isinstance(right, _SEQUENCES) and isinstance(left, int):
        charge_allocation(len(right) * left)
    elif name == "add" and isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES):
        charge_allocation(len(left) + len(right))
    else:
        charge_steps(8 + (charge_traversal(left) + charge_traversal(right)) // 64)


def _wrap_arithmetic(name: str) -> Binary:
    function = getattr(operator, name)
    grows_exponentially = name in ("pow", "lshift")

    def apply_operator(left: Any, right: Any) -> Any:
        are_word_sized = (
            type(left) is type(right) is int
            and -WORD_LIMIT < left < WORD_LIMIT > right > -WORD_LIMIT
        )
        if are_word_sized and (
            not grows_exponentially or 0 <= left < _SMALL_OPERAND_LIMIT > right >= 0
        ):
            return function(left, right)
        if name == "mod" and type(left) is str:
            return apply_percent_format(left, right)
        charge_steps(6)
        _charge_operation(name, left, right)
        return check_value(function(left, right))

    return apply_operator


def _wrap_comparison(name: str) -> Binary:
    function = getattr(operator, name)

    def apply_operator(left: Any, right: Any) -> Any:
        left_type = type(left)
        if left_type is not type(right) or not (
            left_type is int or (left_type is str and len(left) < 64)
        ):
            charge_steps(4)
            _charge_operation(name, left, right)
        return function(left, right)

    return apply_operator


def _wrap_unary(name: str) -> Callable[[Any], Any]:
    function = getattr(operator, name)

    def apply_operator(value: Any) -> Any:
        charge_steps(NODE_STEPS if isinstance(value, Node) else 2)
        if name == "invert" and type(value) is bool:
            value = int(value)  # avoids the DeprecationWarning of Python 3.12
        return check_value(function(value))

    return apply_operator


_ARITHMETIC = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift"
OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: _wrap_arithmetic(name) for name in _ARITHMETIC.split()},
    **{name: _wrap_comparison(name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{name: _wrap_unary(name) for name in ("neg", "pos", "abs", "invert", "not_")},
}
UNCHARGED_INT_OPERATORS: dict[type[ast.AST], Binary] = {
    node_type: getattr(operator, name)
    for node_type, name in OPERATOR_NAMES.items()
    if name not in ("pow", "lshift")
}
"""Python's own operators, where `OPERATORS` charges nothing for two word-sized integers."""


def apply_in_place(name: str, left: Any, right: Any) -> Any:
    """Apply the augmented assignment of operator `name`, mutating a list, dict or set `left`."""
    if not isinstance(left, (list, dict, set)):
        return OPERATORS[name](left, right)
    if name == "add" and isinstance(left, list):
        extend_list(require_mutable(left), right)
        return left
    result = OPERATORS[name](left, right)
    require_mutable(left).clear()
    if isinstance(left, list):
        left.extend(result)
    else:
        left.update(result)
    return left


def extend_list(target: list[Any], iterable: Any, /) -> None:
    new_items = collect_items(iterable)
    check_size(len(target) + len(new_items))
    target.extend(new_items)


def charge_search(container: Any, needle: Any) -> None:
    """Charge for comparing `needle` with every item of a string, list or tuple."""
    weight = charge_traversal(needle)
    if isinstance(container, str):
        charge_steps(2 + len(container) * (weight + 4) // 64)
    elif isinstance(needle, CONTAINERS):
        charge_steps(2 + len(container) * weight)
        charge_traversal(container)
    else:
        charge_steps(2 + len(container) * (32 + weight) // 64)


def charge_removal(table: Any, key: Any = None, *_: Any) -> None:
    """Charge for removing `key`. The hash table does not shrink, which slows later iteration."""
    charge_key_lookup(key, table)
    charge_steps(len(table))


def contains_item(container: Any, needle: Any) -> bool:
    if type(container) is dict and type(needle) is int:
        charge_key_lookup(needle, container)
        charge_steps(6)
        return needle in container
    if isinstance(container, Lazy) or (type(container) is range and type(needle) is not int):
        return any(OPERATORS["eq"](item, needle) for item in Lazy(iter(container)))
    if isinstance(container, (dict, set, frozenset)):
        charge_key_lookup(needle, container)
    elif isinstance(container, _SEQUENCES):
        charge_search(container, needle)
    charge_steps(6)
    if isinstance(needle, Node):
        bool(needle)  # raises a RaspError
    return needle in container


def get_item(container: Any, index: Any) -> Any:
    if isinstance(container, dict):
        if isinstance(index, Node) and id(index) not in map(id, collect_items(container)):
            operator.index(index)  # type: ignore[arg-type]  # raises a RaspError
        return container[charge_key_lookup(index, container)]
    if type(index) is slice or type(container) is range:
        charge_steps(20 + (len(container) // 2 if isinstance(container, _SEQUENCES) else 20))
        result = container[index]
        if type(result) is range:
            check_value(result)
        return result
    if type(container) is Builtin and container.python_type:
        return container  # a type alias, such as list[int]
    return container[index]


def set_item(container: Any, index: Any, value: Any) -> None:
    require_mutable(container)
    if isinstance(container, dict):
        store_entry(container, index, value)
    elif type(index) is slice and isinstance(container, list):
        container[index] = collect_items(value)
        charge_allocation(len(container))
    else:
        container[index] = value


def delete_item(container: Any, index: Any) -> None:
    if isinstance(require_mutable(container), dict):
        charge_removal(container, index)
    elif isinstance(container, list):
        charge_steps(2 + len(container) // 16)
    del container[index]
