"""The sandbox's value types, and the checks that all operations on values share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from engine.rasp.language.errors import LimitError, RaspError
from engine.rasp.sandbox.limits import (
    MAX_BITS,
    MAX_DEPTH,
    MAX_ITEMS,
    MAX_VALUE_NESTING,
    MAX_WEIGHT,
    RECURSION_MESSAGE,
    charge_steps,
    check_bits,
    check_size,
    enter_call,
    get_work_budget,
)

T = TypeVar("T")

SCALARS = frozenset({bool, int, float, str, type(None)})
ITERATOR_STEPS, ITEM_STEPS, ITEM_FRAMES = 50, 6, 4
"""The cost of creating a `Lazy`, and the steps and host frames of each `next` on it."""
BUILTIN_STEPS, BUILTIN_FRAMES = 20, 3
"""The steps and host frames of a call of a `Builtin`, which also costs a step per argument."""


class Opaque:
    """A value that a program cannot inspect. `references` holds the objects that it can reach."""

    __slots__ = ("name", "references")
    references: tuple[Any, ...]
    name: str

    def __repr__(self) -> str:
        return f"<{self.name}>"


class Builtin(Opaque):
    """A host function that is safe for any arguments. A constructor has a `python_type`."""

    __slots__ = ("function", "python_type")

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        python_type: type | None = None,
        references: tuple[Any, ...] = (),
    ) -> None:
        self.name, self.references = name, references
        self.function, self.python_type = function, python_type

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        budget = enter_call(BUILTIN_FRAMES, BUILTIN_STEPS + len(args))
        try:
            return check_value(self.function(*args, **kwargs))
        finally:
            budget.depth -= BUILTIN_FRAMES

    def __or__(self, other: Any) -> Any:
        """Return a union such as `int | float` as a tuple, which `isinstance` also accepts."""
        return (self, other) if self.python_type else NotImplemented

    __ror__ = __or__

    def __repr__(self) -> str:
        return f"<class '{self.name}'>" if self.python_type else f"<{self.name}>"


class Lazy(Opaque):
    """An iterator that charges steps per item. Advancing it counts as a mutation."""

    __slots__ = ("source",)

    def __init__(self, source: Iterator[Any], steps: int = ITERATOR_STEPS) -> None:
        charge_steps(steps)
        self.name, self.references, self.source = "iterator", (), source

    def __iter__(self) -> "Lazy":
        return self

    def __next__(self) -> Any:
        budget = get_work_budget()
        budget.steps += ITEM_STEPS
        if budget.steps > budget.checkpoint:
            budget.check_limits()
        if budget.depth > MAX_DEPTH - ITEM_FRAMES:
            raise LimitError(RECURSION_MESSAGE)
        if budget.frozen and id(self) in budget.frozen:
            require_mutable(self)
        budget.depth += ITEM_FRAMES
        try:
            return next(self.source)
        finally:
            budget.depth -= ITEM_FRAMES


class PairZip(Lazy):
    """`Lazy(zip(Lazy(first), Lazy(second)))` in one object, for iterators over plain sequences."""

    __slots__ = ("first", "second")

    def __init__(self, first: Iterator[Any], second: Iterator[Any]) -> None:
        charge_steps(3 * ITERATOR_STEPS)
        self.name, self.references, self.first, self.second = "iterator", (), first, second

    def __next__(self) -> Any:
        budget = get_work_budget()
        steps = budget.steps + 3 * ITEM_STEPS
        if (
            steps > budget.checkpoint
            or budget.depth > MAX_DEPTH - 2 * ITEM_FRAMES
            or (budget.frozen and id(self) in budget.frozen)
        ):  # the general path raises each error at its exact step
            self.source = zip(Lazy(self.first, steps=0), Lazy(self.second, steps=0), strict=False)
            return super().__next__()
        budget.steps = steps - ITEM_STEPS  # `second` is not advanced if `first` is exhausted
        item = next(self.first)
        budget.steps = steps
        return item, next(self.second)


PairZip.__name__ = "Lazy"  # the name in error messages


@dataclass(frozen=True, eq=False, repr=False)
class Module:
    name: str
    members: dict[str, Any]

    def __repr__(self) -> str:
        return f"<module '{self.name}'>"


def _iterate_sorted(members: Iterable[Any]) -> Iterator[Any]:
    result = list(members)
    charge_steps(80 + 10 * len(result))
    charge_traversal(result)
    return iter(sorted(result, key=_get_sort_key))


def _get_sort_key(value: Any) -> tuple[int, Any]:
    if isinstance(value, int | float) and value == value:
        return 0, value
    if isinstance(value, str):
        return 1, value
    if isinstance(value, tuple | frozenset):
        charge_steps(10 * len(value))
        return 2 + isinstance(value, frozenset), [_get_sort_key(item) for item in value]
    if value is None or isinstance(value, float | range):
        return 4, repr(value)
    raise RaspError("only a set of numbers, strings and tuples can be looped over; use a list")


class Set(set[Any]):
    """A set that iterates in sorted order, since hash order differs between processes."""

    def __iter__(self) -> Iterator[Any]:
        return _iterate_sorted(set.__iter__(self))

    def __repr__(self) -> str:
        return f"{{{repr(list(self))[1:-1]}}}" if self else "set()"

    def pop(self) -> Any:
        for first in self:
            self.remove(first)
            return first
        raise KeyError("pop from an empty set")


class FrozenSet(frozenset[Any]):
    def __iter__(self) -> Iterator[Any]:
        return _iterate_sorted(frozenset.__iter__(self))

    def __repr__(self) -> str:
        return f"frozenset({{{repr(list(self))[1:-1]}}})" if self else "frozenset()"


Set.__name__, FrozenSet.__name__ = "set", "frozenset"  # the names in error messages
CONTAINERS = (list, tuple, dict, set, frozenset)
_REFERENCE_TYPES = (*CONTAINERS, Opaque)
_CHECKED_TYPES = frozenset({str, *CONTAINERS, range, complex, bytes})


def check_value(value: Any) -> Any:
    """Return `value`, the result of a host operation. Raise if its size or type is not allowed."""
    value_type = type(value)
    if value_type is int:
        if value.bit_length() > MAX_BITS:
            check_bits(value.bit_length())
    elif value_type not in _CHECKED_TYPES:
        return value
    elif value_type is range:
        if max(abs(value.start), abs(value.stop), abs(value.step)) >= 2**62:
            raise LimitError("the bounds of a range must be under 2**62")
    elif value_type is str or value_type in CONTAINERS:
        check_size(len(value))
        if value_type is set or value_type is frozenset:
            return Set(value) if value_type is set else FrozenSet(value)
    else:
        raise RaspError(f"{value_type.__name__} values are not supported; use numbers and strings")
    return value


def _iterate_contents(container: Any) -> Iterable[Any]:
    if isinstance(container, dict):
        return [*container, *container.values()]
    if isinstance(container, (set, frozenset)):
        return (set if isinstance(container, set) else frozenset).__iter__(container)  # type: ignore[arg-type]
    return container  # type: ignore[no-any-return]


def charge_traversal(value: Any, nesting: int = 0) -> int:
    """Charge for a full traversal of `value`, and return its approximate size in characters.

    Python compares, hashes and prints a nested value in one uninterruptible call, and shared
    substructure can make that call exponential. This function must therefore be called first.
    """
    value_type = type(value)
    if value_type is str:
        return 1 + len(value)
    if value_type is int:
        return 1 + int(value.bit_length()) // 3
    if value_type is float:
        return 4
    if isinstance(value, (BaseException, range)):
        charge_steps(weight := 1 + len(str(value)))
        return weight
    if not isinstance(value, CONTAINERS):
        return 4
    if nesting >= MAX_VALUE_NESTING:
        raise LimitError(f"containers may be nested at most {MAX_VALUE_NESTING} deep")
    charge_steps(8 + (6 if value_type is dict else 3) * len(value))
    weight = 2
    for item in _iterate_contents(value):
        weight += charge_traversal(item, nesting + 1)
        if weight > MAX_WEIGHT:
            raise LimitError(f"a nested value may hold at most {MAX_WEIGHT:,} items in all")
    charge_steps(weight // 16)
    if not isinstance(value, list | tuple):
        charge_steps(80)
        members = value if value_type is dict else _iterate_contents(value)
        # Hash collisions between compound keys: see `charge_key_lookup`.
        charge_steps(sum(type(member) not in SCALARS for member in members) * weight // 32)

    return weight


def charge_key_lookup(key: Any, table: Any) -> Any:
    """Charge for a lookup of `key` in the dict or set `table`, and return `key`.

    Crafted keys can share one hash, which makes a lookup linear. Few scalars under 2**61 can
    collide, so larger integers are rejected and compound keys are charged for the worst case.
    """
    if type(key) is int:
        if key.bit_length() > 60:
            raise LimitError("an integer in a set, or a key of a dict, must be under 2**60")
        budget = get_work_budget()
        budget.steps += 2 + len(table) // 128
        if budget.steps > budget.checkpoint:
            budget.check_limits()
    elif type(key) is str:
        charge_steps(2 + len(key) // 64)
    else:
        charge_steps(2 + charge_traversal(key) * len(table) // 24)
    return key


def collect_items(iterable: Any) -> list[Any]:
    """Return the items of `iterable` as a new list, charging for each."""
    if type(iterable) is list or type(iterable) is tuple:
        result, item_steps = list(iterable), 1
    else:
        result, item_steps = list(islice(iterable, MAX_ITEMS + 1)), 4
    if (count := len(result)) > MAX_ITEMS:
        check_size(count)
    charge_steps(6 + count * item_steps)
    return result


def build_set(members: Iterable[Any]) -> Set:
    result = Set()
    for member in members:
        result.add(charge_key_lookup(member, result))
        check_size(len(result))
        charge_steps(4)
    return result


def store_entry(table: dict[Any, Any], key: Any, value: Any) -> None:
    table[charge_key_lookup(key, table)] = value
    check_size(len(table))


def build_dict(source: Any = (), /, **keywords: Any) -> dict[Any, Any]:
    result: dict[Any, Any] = {}
    for pairs in (source.items() if isinstance(source, dict) else source, keywords.items()):
        for key, value in pairs:
            charge_steps(4)
            store_entry(result, key, value)
    return result


def is_frozen(value: object) -> bool:
    return id(value) in get_work_budget().frozen


def require_mutable(value: T) -> T:
    """Return `value`, which the caller will mutate. Raise `RaspError` if it is frozen."""
    if id(value) in get_work_budget().frozen:
        raise RaspError(
            "a function given to map, zip or select must be pure: it may change only what it "
            "creates. To move information between positions, use selector.value(x)"
        )
    return value


@contextmanager
def freeze_reachable(roots: Iterable[Any]) -> Iterator[None]:
    """Forbid mutation of every object that is reachable from `roots`, inside the block.

    An object created by a call can outlive it only by being stored in an older object, so no state
    passes between calls.
    """
    frozen_by_id, added, stack = get_work_budget().frozen, [], list(roots)
    try:
        while stack:
            value = stack.pop()
            if id(value) not in frozen_by_id and isinstance(value, _REFERENCE_TYPES):
                frozen_by_id[id(value)] = value
                added.append(id(value))
                children = list(
                    value.references if isinstance(value, Opaque) else _iterate_contents(value)
                )
                reachable = [item for item in children if type(item) not in SCALARS]
                charge_steps(15 + len(children) + 4 * len(reachable))
                stack += reachable
        yield
    finally:
        for object_id in added:
            del frozen_by_id[object_id]
