"""The allowlist of methods and properties. A program can access no other attribute."""

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

from engine.rasp.language.expressions import Result, Selector, Side, SOp
from engine.rasp.language.graph import Node, sort_topologically
from engine.rasp.sandbox import string_formatting
from engine.rasp.sandbox.graph_execution import apply_program
from engine.rasp.sandbox.limits import charge_allocation, charge_steps, check_size
from engine.rasp.sandbox.operators import (
    NODE_STEPS,
    charge_removal,
    charge_search,
    contains_item,
    extend_list,
)
from engine.rasp.sandbox.values import (
    Builtin,
    FrozenSet,
    Lazy,
    Module,
    Opaque,
    Set,
    build_dict,
    build_set,
    charge_key_lookup,
    charge_traversal,
    collect_items,
    require_mutable,
    store_entry,
)

Method = Callable[..., Any]


def to_callable(value: Any) -> Method:
    """Return the callable for `value`. A sequence expression is applied under the limits."""
    if isinstance(value, Opaque) and callable(value):
        return value
    if isinstance(value, SOp | Selector):
        return Builtin("program", partial(apply_program, value))
    raise TypeError(f"{type(value).__name__!r} object is not callable")


def _wrap_native_methods(names: str, charge: Callable[..., object]) -> dict[str, Method]:
    """Wrap the built-in methods in `names`, so that `charge` first receives their arguments."""

    def call_method(name: str, receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        charge(receiver, *args, *kwargs.values())
        return getattr(receiver, name)(*args, **kwargs)

    return {name: partial(call_method, name) for name in names.split()}


def _wrap_mutating_methods(methods: dict[str, Method]) -> dict[str, Method]:
    def call_method(mutate: Method, receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = mutate(require_mutable(receiver), *args, **kwargs)
        check_size(len(receiver))
        return result

    return {name: partial(call_method, mutate) for name, mutate in methods.items()}


def _charge_nothing(*_: Any) -> None:
    """Charge no steps, for methods of constant cost."""


def _charge_string_scan(receiver: str, *args: Any) -> None:
    charge_steps(6 + len(receiver) + len(receiver) * sum(map(charge_traversal, args)) // 64)


def _charge_padding(receiver: str, width: Any = 0, *_: Any) -> None:
    charge_allocation(max(len(receiver), width) if isinstance(width, int) else 0)


def _charge_replace(receiver: str, old: Any = "", new: Any = "", count: Any = -1) -> None:
    _charge_string_scan(receiver, old)
    replacement_count = receiver.count(old) if count < 0 else min(count, receiver.count(old))
    charge_allocation(len(receiver) + replacement_count * (len(new) - len(old)))


def _translate_string(receiver: str, table: Any, /) -> str:
    charge_steps(10 * len(receiver))
    return _join_strings("", [character.translate(table) for character in receiver])


def _join_strings(separator: str, parts: Any, /) -> str:
    strings = collect_items(parts)
    charge_steps(len(strings))
    lengths = [len(part) for part in strings if isinstance(part, str)]
    charge_allocation(sum(lengths) + len(separator) * (len(strings) - 1))
    return separator.join(strings)


def _charge_list_shift(receiver: list[Any], *_: Any) -> None:
    charge_steps(2 + len(receiver) // 64)


def _charge_copy(receiver: Any) -> None:
    if isinstance(receiver, list):
        charge_allocation(len(receiver))
    else:
        charge_traversal(set(receiver) if isinstance(receiver, dict) else receiver)


def _charge_item_search(receiver: Any, needle: Any = None, *_: Any) -> None:
    charge_search(receiver, needle)


def _charge_lookup(receiver: Any, key: Any = None, *_: Any) -> None:
    charge_key_lookup(key, receiver)


def compute_sort_keys(values: list[Any], key: Any, pass_count: int) -> list[Any]:
    """Return the sort keys of `values`, and charge for `pass_count` passes of comparisons."""
    keys = values if key is None else [to_callable(key)(value) for value in values]
    if any(isinstance(sort_key, Node) for sort_key in keys):
        bool(
            next(sort_key for sort_key in keys if isinstance(sort_key, Node))
        )  # raises a RaspError
    charge_steps(charge_traversal(keys) * pass_count // 8 + len(keys) * (1 + pass_count))
    return keys


def sort_items(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> list[Any]:
    values = collect_items(iterable)
    keys = compute_sort_keys(values, key, len(values).bit_length())
    order = sorted(range(len(values)), key=keys.__getitem__, reverse=reverse)
    return [values[index] for index in order]


def _sort_list(receiver: list[Any], /, **options: Any) -> None:
    receiver[:] = sort_items(receiver, **options)


def _update_dict(receiver: dict[Any, Any], /, *args: Any, **kwargs: Any) -> None:
    for key, value in build_dict(*args, **kwargs).items():
        store_entry(receiver, key, value)


def _wrap_set_methods(names: str) -> dict[str, Method]:
    def call_method(name: str, receiver: Any, /, *others: Any) -> Any:
        sets = [build_set(other) for other in others]
        for other in sets:
            charge_traversal((receiver, sets if len(sets) > 1 else other))
        return getattr(receiver, name)(*sets)

    return {name: partial(call_method, name) for name in names.split()}


def _build_membership_test(sequence: SOp, v: Any) -> SOp:
    charge_steps(NODE_STEPS)
    members = collect_items(v) if isinstance(v, Lazy) else v
    return sequence.map(Builtin("has", partial(contains_item, members), references=(members,)))


def _count_heads(sequence: SOp) -> int:
    charge_steps(30 * len(sort_topologically(sequence)))
    return sequence.heads


def _charge_node(*_: Any) -> None:
    charge_steps(NODE_STEPS)


_SEARCHES = _wrap_native_methods("count index", _charge_item_search)
_SET_READERS = {
    **_wrap_native_methods("copy", _charge_copy),
    **_wrap_set_methods("union intersection difference symmetric_difference"),
    **_wrap_set_methods("issubset issuperset isdisjoint"),
}
_LIST = {
    **_SEARCHES,
    **_wrap_native_methods("copy", _charge_copy),
    **_wrap_mutating_methods(
        {
            **_wrap_native_methods("append", _charge_nothing),
            **_wrap_native_methods("insert pop reverse clear", _charge_list_shift),
            **_wrap_native_methods("remove", _charge_item_search),
            "extend": extend_list,
            "sort": _sort_list,
        }
    ),
}
_INTEGER = _wrap_native_methods("bit_length bit_count", _charge_nothing)
METHODS: dict[type, dict[str, Method]] = {
    str: {
        **_wrap_native_methods(
            "capitalize casefold count endswith find index isalnum isalpha isascii isdecimal "
            "isdigit isidentifier islower isnumeric isprintable isspace istitle isupper lower "
            "lstrip partition removeprefix removesuffix rfind rindex rpartition rsplit rstrip "
            "split splitlines startswith strip swapcase title upper",
            _charge_string_scan,
        ),
        **_wrap_native_methods("center ljust rjust zfill", _charge_padding),
        **_wrap_native_methods("replace", _charge_replace),
        "format": string_formatting.apply_format_method,
        "join": _join_strings,
        "translate": _translate_string,
    },
    int: _INTEGER,
    bool: _INTEGER,
    float: _wrap_native_methods("is_integer", _charge_nothing),
    tuple: _SEARCHES,
    list: _LIST,
    dict: {
        **_wrap_native_methods("get", _charge_lookup),
        **_wrap_native_methods("copy", _charge_copy),
        "keys": lambda table: collect_items(table),
        "values": lambda table: collect_items(table.values()),
        "items": lambda table: collect_items(Lazy(iter(table.items()))),
        **_wrap_mutating_methods(
            {
                **_wrap_native_methods("setdefault", _charge_lookup),
                **_wrap_native_methods("pop", charge_removal),
                **_wrap_native_methods("popitem clear", _charge_nothing),
                "update": _update_dict,
            }
        ),
    },
    FrozenSet: _SET_READERS,
    Set: {
        **_SET_READERS,
        **_wrap_mutating_methods(
            {
                **_wrap_native_methods("add", _charge_lookup),
                **_wrap_native_methods("remove discard", charge_removal),
                **_wrap_native_methods("pop clear", _charge_nothing),
                **_wrap_set_methods("update intersection_update difference_update"),
            }
        ),
    },
    SOp: {
        **_wrap_native_methods("map round name", _charge_node),
        "has": _build_membership_test,
        "input": apply_program,
    },
    Selector: {**_wrap_native_methods("value map", _charge_node), "input": apply_program},
    Result: {**_LIST, "toseq": collect_items},
}
_LAYERS: dict[str, Method] = {"layers": lambda value: value.layers}
PROPERTIES: dict[type, dict[str, Method]] = {
    SOp: {**_LAYERS, "heads": _count_heads},
    Result: {
        **_LAYERS,
        "layer": _LAYERS["layers"],
        "heads": lambda result: result.heads,
        "sels": lambda result: result.sels,
        "val": collect_items,
    },
}


def _make_translation_table(*args: Any) -> Any:
    charge_steps(charge_traversal(args))
    if args and isinstance(args[0], dict):
        build_dict(args[0])
    return str.maketrans(*args)


def _build_dict_from_keys(keys: Any, value: Any = None, /) -> dict[Any, Any]:
    return build_dict((key, value) for key in keys)


def _zip_sequences(*args: Any) -> SOp:
    charge_steps(NODE_STEPS * len(args))
    return SOp.zip(*args)


_STATIC_METHODS: dict[tuple[type, str], Method] = {
    (SOp, "zip"): _zip_sequences,
    (dict, "fromkeys"): _build_dict_from_keys,
    (str, "maketrans"): _make_translation_table,
}
_SANDBOX_TYPES: dict[type, type] = {set: Set, frozenset: FrozenSet}


def _call_unbound_method(
    value_type: type, name: str, receiver: Any, /, *args: Any, **kwargs: Any
) -> Any:
    if not isinstance(receiver, value_type):
        raise TypeError(f"{value_type.__name__}.{name} does not apply to {type(receiver).__name__}")
    return get_attribute(receiver, name)(*args, **kwargs)


def get_attribute(value: Any, name: str) -> Any:
    value_type = type(value)
    charge_steps(10)
    if method := METHODS.get(value_type, {}).get(name):
        return Builtin(f"method {name}", MethodType(method, value), references=(value,))
    if getter := PROPERTIES.get(value_type, {}).get(name):
        return getter(value)
    if name == "__name__" and isinstance(value, Opaque):
        return value.name
    if name == "value" and value_type in (SOp, Side):
        raise AttributeError("only a selector has .value, as in (key(a) == query(b)).value(x)")
    if value_type is Module:
        if name in value.members:
            return value.members[name]
        owner, known_names = f"the module {value.name}", [*value.members]
    else:
        if value_type is Builtin and value.python_type:
            value_type = _SANDBOX_TYPES.get(value.python_type, value.python_type)
            if name in METHODS.get(value_type, {}):
                return Builtin(f"method {name}", partial(_call_unbound_method, value_type, name))
        if function := _STATIC_METHODS.get((value_type, name)):
            return Builtin(f"method {name}", function)
        owner, known_names = (
            value_type.__name__,
            [*METHODS.get(value_type, {}), *PROPERTIES.get(value_type, {})],
        )
    charge_steps(50)
    suggestion = (
        f"choose from {', '.join(sorted(known_names))}"
        if known_names
        else "use plain functions and values"
    )
    raise AttributeError(f"{owner} has no attribute {name[:40]!r} here; {suggestion}")
