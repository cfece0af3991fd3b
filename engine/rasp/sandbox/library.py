"""The builtins and the modules that a program can import."""

import builtins
import math
import string
import typing
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

from engine.rasp.language import expressions as language
from engine.rasp.language.errors import CATCHABLE_ERRORS, ProgramError, RaspError
from engine.rasp.language.graph import Node
from engine.rasp.sandbox import string_formatting
from engine.rasp.sandbox.limits import charge_steps, check_bits, enter_call
from engine.rasp.sandbox.methods import compute_sort_keys, get_attribute, sort_items, to_callable
from engine.rasp.sandbox.operators import NODE_STEPS, OPERATORS, WORD_LIMIT, contains_item, get_item
from engine.rasp.sandbox.values import (
    ITEM_FRAMES,
    ITEM_STEPS,
    ITERATOR_STEPS,
    Builtin,
    FrozenSet,
    Lazy,
    Module,
    Opaque,
    PairZip,
    build_dict,
    build_set,
    charge_key_lookup,
    charge_traversal,
    collect_items,
    is_frozen,
    store_entry,
)

HostFunction = Callable[..., Any]

_PLAIN_SEQUENCES = frozenset({list, tuple, str, range})


class _AnnotationOnly:
    """The type of names that are valid only in annotations."""


def _wrap_scalar_function(function: HostFunction) -> HostFunction:
    """Wrap `function` of numbers or strings, whose cost is bounded by its arguments' sizes."""

    def call_function(*args: Any, **kwargs: Any) -> Any:
        for value in (*args, *kwargs.values()) if kwargs else args:
            if isinstance(value, Node):
                name = function.__name__
                raise RaspError(f"{name} takes one element; write x.map({name})")
            charge_steps(2 + charge_traversal(value))
        return function(*args, **kwargs)

    return call_function


def _find_extremum(select: HostFunction, /, *args: Any, key: Any = None, **default: Any) -> Any:
    values = collect_items(args[0] if len(args) == 1 else args)
    if not values or default.keys() - {"default"}:
        return select((), **default)
    if key is None and set(map(type, values)) <= {int, bool, float}:
        charge_steps(4 * len(values))
        return select(values)
    return values[select(range(len(values)), key=compute_sort_keys(values, key, 1).__getitem__)]


def _multiply_items(iterable: Any, /, start: Any = 1) -> Any:
    return reduce(OPERATORS["mul"], Lazy(iter(iterable)), start)


def _sum_items(iterable: Any, /, start: Any = 0) -> Any:
    """Implement `sum`, as `reduce(OPERATORS["add"], Lazy(iter(iterable)), start)` inlined."""
    iterator, total = iter(iterable), start
    budget = enter_call(ITEM_FRAMES, ITERATOR_STEPS + ITEM_STEPS)
    try:
        for item in iterator:
            if type(total) is int is type(item) and abs(total) + abs(item) < WORD_LIMIT:
                total += item
            else:
                total = OPERATORS["add"](total, item)
            budget.steps += ITEM_STEPS
            if budget.steps > budget.checkpoint:
                budget.check_limits()
    finally:
        budget.depth -= ITEM_FRAMES
    return total


def _round_number(number: Any, ndigits: Any = None) -> Any:
    if isinstance(number, language.SOp):
        charge_steps(NODE_STEPS)
        return number.map(Builtin("round", partial(_round_number, ndigits=ndigits)))
    if isinstance(ndigits, int):
        check_bits(abs(ndigits))
        charge_steps(10 + abs(ndigits) + charge_traversal(number))
    return round(number, ndigits)


def _compute_power(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return OPERATORS["pow"](base, exp)
    charge_steps(
        10
        + (charge_traversal(base) + charge_traversal(exp) + charge_traversal(mod))
        * charge_traversal(mod)
    )
    return pow(base, exp, mod)


def _wrap_combinatorial_function(function: HostFunction) -> HostFunction:
    """Wrap `function` (`factorial`, `comb`, `perm`), whose result can far exceed its arguments."""

    def call_function(*args: Any) -> Any:
        if args and all(isinstance(value, int) for value in args):
            terms = min(args[1], args[0] - args[1]) if function is math.comb and args[1:] else None
            terms = min(args) if terms is None else terms
            check_bits(terms * max(args[0].bit_length() - 2, 1) // 8)
            check_bits(terms)
            charge_steps(10 + 10 * max(terms, 0))
        elif len(args) == 2 and args[1] is None:
            return call_function(args[0])
        return function(*args)

    return call_function


def _sum_floats(iterable: Any, /) -> float:
    return math.fsum(Lazy(iter(iterable)))


def _compute_lcm(*numbers: Any) -> Any:
    return reduce(Builtin("lcm", _wrap_scalar_function(math.lcm)), numbers, 1)


def _is_instance(value: Any, types: Any, /) -> bool:
    charge_steps(10 + charge_traversal(types) // 4)
    if isinstance(types, tuple):
        return any(_is_instance(value, cls) for cls in types)
    if types is None:  # from `int | None`
        return value is None
    if (
        not isinstance(types, Builtin)
        or types.python_type is None
        or types.python_type is _AnnotationOnly
    ):
        raise TypeError("expected a type, such as int or list, or a tuple of types")
    return isinstance(value, types.python_type)


def _get_type(value: Any, /) -> Builtin:
    charge_steps(20)
    for cls in type(value).__mro__:
        if cls in _TYPES:
            return _TYPES[cls]
    raise AssertionError(f"_TYPES has no base class of {type(value).__name__}, expected object")


def _get_attribute_or_default(value: Any, name: Any, /, *default: Any) -> Any:
    if not isinstance(name, str):
        raise TypeError("attribute name must be string")
    try:
        return get_attribute(value, name)
    except AttributeError:
        if default:
            return default[0]
        raise


def _has_attribute(value: Any, name: Any, /) -> bool:
    return _get_attribute_or_default(value, name, ProgramError) is not ProgramError


def _wrap_iterator_factory(factory: Callable[..., Iterator[Any]]) -> HostFunction:
    return lambda *args, **kwargs: Lazy(factory(*args, **kwargs))


def _zip_iterables(*iterables: Any, strict: Any = False) -> Iterator[Any]:
    return zip(*[Lazy(iter(iterable)) for iterable in iterables], strict=strict)


def _create_zip(*iterables: Any, **options: Any) -> Lazy:
    if len(iterables) == 2 and not options:
        first, second = iterables
        if type(first) in _PLAIN_SEQUENCES and type(second) in _PLAIN_SEQUENCES:
            return PairZip(iter(first), iter(second))
    return Lazy(_zip_iterables(*iterables, **options))


def _map_iterables(function: Any, /, *iterables: Any) -> Iterator[Any]:
    return map(to_callable(function), *[Lazy(iter(iterable)) for iterable in iterables])


def _filter_iterable(function: Any, iterable: Any, /) -> Iterator[Any]:
    return filter(None if function is None else to_callable(function), Lazy(iter(iterable)))


def _create_iterator(iterable: Any, /) -> Lazy:
    return iterable if isinstance(iterable, Lazy) else Lazy(iter(iterable))


def _reduce_iterable(function: Any, iterable: Any, /, *start: Any) -> Any:
    return reduce(to_callable(function), Lazy(iter(iterable)), *start)


def _create_partial(function: Any, /, *args: Any, **kwargs: Any) -> Builtin:
    target = to_callable(function)

    def call_function(*extra_args: Any, **extra_kwargs: Any) -> Any:
        charge_steps(len(kwargs))
        return target(*collect_items((*args, *extra_args)), **kwargs | extra_kwargs)

    return Builtin("partial", call_function, references=(target, args, kwargs))


def _memoize_function(function: Any = None, /, **_: Any) -> Builtin:
    """Implement `functools.cache`, and `lru_cache` with or without arguments."""
    if not isinstance(function, Opaque):
        return Builtin("cache", _memoize_function)
    target = to_callable(function)
    results: dict[Any, Any] = {}

    def call_function(*args: Any, **kwargs: Any) -> Any:
        key = charge_key_lookup((args, tuple(kwargs.items())), results)
        if key in results:
            return results[key]
        result = target(*args, **kwargs)
        if not is_frozen(results):
            store_entry(results, key, result)
        return result

    return Builtin("cached function", call_function, references=(target, results))


def _create_identity_decorator(wrapped: Any) -> Builtin:
    return Builtin("wraps", lambda wrapper: wrapper)


def _create_item_getter(*keys: Any) -> Builtin:
    def get_items(container: Any) -> Any:
        charge_steps(8 * len(keys))
        selected = tuple(get_item(container, key) for key in keys)
        return selected[0] if len(keys) == 1 else selected

    return Builtin("itemgetter", get_items, references=keys)


def _ignore_arguments(*_: Any, **__: Any) -> None:
    """Do nothing. This implements `print` and `draw`."""


def _wrap_node_builder(function: HostFunction) -> HostFunction:
    def call_function(*args: Any, **kwargs: Any) -> Any:
        charge_steps(2 * NODE_STEPS)
        return function(*args, **kwargs)

    return call_function


def _create_error(cls: type[Exception], /, *args: Any) -> Exception:
    return cls(*map(string_formatting.convert_value, args[:4]))


def _reject_call(*_: Any, **__: Any) -> None:
    raise RaspError("this name can only be used in type hints and isinstance")


def _create_builtins(functions: dict[str, HostFunction]) -> dict[str, Builtin]:
    return {name: Builtin(name, function) for name, function in functions.items()}


def _create_annotation_names(names: list[str]) -> dict[str, Builtin]:
    return {name: Builtin(name, _reject_call, _AnnotationOnly) for name in names}


_ERRORS: list[type[Exception]] = [
    *CATCHABLE_ERRORS,
    *(IndexError, KeyError, ModuleNotFoundError, NotImplementedError),
    *(OverflowError, UnboundLocalError, ZeroDivisionError),
]
_CONSTRUCTORS: dict[type, HostFunction] = {
    bool: lambda value=False, /: bool(value),
    int: _wrap_scalar_function(int),
    float: _wrap_scalar_function(float),
    str: lambda value="", /: string_formatting.convert_value(value),
    list: lambda iterable=(), /: collect_items(iterable),
    tuple: lambda iterable=(), /: tuple(collect_items(iterable)),
    set: lambda iterable=(), /: build_set(iterable),
    frozenset: lambda iterable=(), /: FrozenSet(build_set(iterable)),
    dict: build_dict,
    range: _wrap_scalar_function(range),
    **dict.fromkeys([object, type(None), bytes, complex], _reject_call),
    language.SOp: language.reject_sequence_function,
    language.Selector: _reject_call,
    language.Result: _reject_call,
    Exception: partial(_create_error, ProgramError),
    BaseException: partial(_create_error, ProgramError),
    **{cls: partial(_create_error, cls) for cls in _ERRORS},
}
_TYPES = {cls: Builtin(cls.__name__, factory, cls) for cls, factory in _CONSTRUCTORS.items()}

_BUILDERS = ("key", "query", "where", "select", "aggregate")
_RASPY = {
    "tokens": language.tokens,
    "identity": language.tokens,
    "indices": language.indices,
    "SOp": _TYPES[language.SOp],
    "Selector": _TYPES[language.Selector],
    "Seq": _TYPES[language.Result],
    **_create_builtins({name: _wrap_node_builder(getattr(language, name)) for name in _BUILDERS}),
    **_create_builtins({"raw": language.reject_sequence_function, "draw": _ignore_arguments}),
    **_create_annotation_names(["Key", "Query", "SOpLike"]),
}
_SCALAR_BUILTINS = ("bin", "chr", "divmod", "hex", "oct", "ord")
PRELOADED: dict[str, Any] = {
    "__name__": "solution",
    **_RASPY,
    **{cls.name: cls for cls in _TYPES.values() if hasattr(builtins, cls.name)},
    **_create_builtins(
        {name: _wrap_scalar_function(getattr(builtins, name)) for name in _SCALAR_BUILTINS}
    ),
    **_create_builtins(
        {
            "abs": OPERATORS["abs"],
            "all": lambda iterable, /: all(Lazy(iter(iterable))),
            "any": lambda iterable, /: any(Lazy(iter(iterable))),
            "ascii": lambda value, /: string_formatting.convert_value(value, ascii),
            "callable": callable,
            "enumerate": _wrap_iterator_factory(enumerate),
            "filter": _wrap_iterator_factory(_filter_iterable),
            "format": string_formatting.format_value,
            "getattr": _get_attribute_or_default,
            "hasattr": _has_attribute,
            "isinstance": _is_instance,
            "iter": _create_iterator,
            "len": len,
            "map": _wrap_iterator_factory(_map_iterables),
            "max": partial(_find_extremum, max),
            "min": partial(_find_extremum, min),
            "next": next,
            "pow": _compute_power,
            "print": _ignore_arguments,
            "repr": lambda value, /: string_formatting.convert_value(value, repr),
            "reversed": _wrap_iterator_factory(reversed),
            "round": _round_number,
            "sorted": sort_items,
            "sum": _sum_items,
            "type": _get_type,
            "zip": _create_zip,
        }
    ),
}
"""The names that a program can use without a definition or an import."""

_MATH = (
    "acos asin atan atan2 cbrt ceil copysign cos cosh degrees erf exp exp2 fabs floor fmod gcd "
    "hypot isclose isfinite isinf isnan isqrt log log10 log1p log2 modf pow radians sin sinh "
    "sqrt tan tanh trunc"
)
_ALPHABETS = "ascii_letters ascii_lowercase ascii_uppercase digits hexdigits punctuation whitespace"
_MEMBERS: dict[str, dict[str, Any]] = {
    "math": {
        **{name: getattr(math, name) for name in ("e", "inf", "nan", "pi", "tau")},
        **{
            name: Builtin(f"math.{name}", _wrap_scalar_function(getattr(math, name)))
            for name in _MATH.split()
        },
        **_create_builtins(
            {
                name: _wrap_combinatorial_function(getattr(math, name))
                for name in ("comb", "factorial", "perm")
            }
        ),
        **_create_builtins(
            {
                "fsum": _sum_floats,
                "lcm": _compute_lcm,
                "prod": _multiply_items,
            }
        ),
    },
    "functools": {
        **_create_builtins(
            {
                "reduce": _reduce_iterable,
                "partial": _create_partial,
                "wraps": _create_identity_decorator,
            }
        ),
        **_create_builtins({"cache": _memoize_function, "lru_cache": _memoize_function}),
    },
    "operator": _create_builtins(
        {
            **OPERATORS,
            "contains": contains_item,
            "getitem": get_item,
            "itemgetter": _create_item_getter,
        }
    ),
    "string": {name: getattr(string, name) for name in _ALPHABETS.split()},
    "typing": {
        **_create_annotation_names(typing.__all__),
        **_create_builtins({"TypeVar": _ignore_arguments, "cast": lambda typ, val: val}),
        "TYPE_CHECKING": False,
    },
    "__future__": {"annotations": None},
    "raspy.rasp": _RASPY,
    "raspy.visualize": _RASPY,
    "engine.rasp": _RASPY,
}
MODULES = {name: Module(name, members) for name, members in _MEMBERS.items()}
MODULES["raspy"] = Module(
    "raspy", {**_RASPY, "rasp": MODULES["raspy.rasp"], "visualize": MODULES["raspy.visualize"]}
)
MODULES["engine"] = Module("engine", {"rasp": MODULES["engine.rasp"]})


def import_module(name: str) -> Module:
    if name not in MODULES:
        raise ModuleNotFoundError(
            f"{name[:40]!r} cannot be imported; there are raspy, math, functools, operator, "
            "string and typing"
        )
    return MODULES[name]
