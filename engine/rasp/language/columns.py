"""Columns: the elements of many positions in one array, with Python semantics per element.

Booleans, floats and integers under 2**31 in magnitude use numpy dtypes, on which numpy agrees with
Python and cannot overflow. Other elements (strings, mixed types, large integers) are
dictionary-encoded as codes into a palette, and Python computes once per distinct operand tuple.
"""

import operator
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NATIVE_INT_LIMIT = 2**31
COMPARISONS: dict[str, np.ufunc] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_BITWISE: dict[str, np.ufunc] = {
    "and_": np.bitwise_and,
    "or_": np.bitwise_or,
    "xor": np.bitwise_xor,
    "invert": np.invert,
}
_ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.true_divide,
    "floordiv": np.floor_divide,
    "mod": np.mod,
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
}
_DIVISIONS = frozenset({"truediv", "floordiv", "mod"})


class Column(NamedTuple):
    data: Array
    """The element array, of any shape that broadcasts with other operands.

    A constant has one entry.
    """
    palette: list[Any] | None = None

    def take_positions(self, positions: Array) -> "Column":
        return self if self.data.size == 1 else Column(self.data[positions], self.palette)

    def tolist(self) -> list[Any]:
        result: list[Any] = self.to_object_array().tolist() if self.palette else self.data.tolist()
        return result

    def to_object_array(self) -> Array:
        """Return the elements as an array of dtype `object`."""
        if self.palette is None:
            return self.data.astype(object)
        result: Array = np.fromiter(self.palette, object, len(self.palette))[self.data]
        return result


class ExecutionGuard:
    """Hooks that enforce limits on an evaluation. This base class enforces none."""

    def charge_steps(self, steps: int) -> None:
        """Account for `steps` of work before it is done. A step is about 50 nanoseconds."""

    def check_elements(self, elements: Iterable[Any]) -> None:
        """Validate newly computed `elements`, or only the largest of a numeric array."""

    def get_operator(self, name: str) -> Callable[..., Any]:
        result: Callable[..., Any] = getattr(operator, name)
        return result

    def map_elements(self, function: Callable[..., Any], arguments: list[list[Any]]) -> list[Any]:
        """Call `function` on each tuple of elements. `arguments` has one list per parameter."""
        # `map` would mistake a StopIteration raised by `function` for the end of the input.
        return [function(*elements) for elements in zip(*arguments, strict=True)]

    def apply_function(self, function: Callable[..., Any], operands: Sequence[Column]) -> Column:
        return map_distinct(function, operands, self)

    def apply_predicate(self, predicate: Callable[..., Any], operands: Sequence[Column]) -> Column:
        return map_distinct(lambda *elements: bool(predicate(*elements)), operands, self)


def create_column(elements: Sequence[Any]) -> Column:
    if len(elements) == 1 and type(elements[0]) is int and abs(elements[0]) < NATIVE_INT_LIMIT:
        return Column(np.array(elements, np.int64))
    if len(elements) > 100 and (characters := _encode_characters(elements)):
        return characters
    element_types = set(map(type, elements))
    if (
        element_types == {int}
        and -min(elements) < NATIVE_INT_LIMIT
        and max(elements) < NATIVE_INT_LIMIT
    ):
        return Column(np.array(elements, np.int64))
    if element_types in ({bool}, {float}):
        return Column(np.array(elements))
    identity_keys = elements if element_types == {str} else list(map(_get_identity_key, elements))
    distinct = dict(zip(identity_keys, elements, strict=True))
    codes = dict(zip(distinct, range(len(distinct)), strict=True))
    data = np.fromiter(map(codes.__getitem__, identity_keys), np.int64, len(identity_keys))
    return Column(data, list(distinct.values()))


def _encode_characters(elements: Sequence[Any]) -> Column | None:
    """Encode `elements` through a byte buffer, or return None unless all are ASCII characters."""
    try:
        joined = "\0".join(elements).encode("ascii")
    except (TypeError, UnicodeError):
        return None
    data = np.frombuffer(joined, np.uint8)[::2]
    if len(joined) != 2 * len(elements) - 1 or not data.all() or joined[1::2].strip(b"\0"):
        return None
    used = np.bincount(data) > 0
    return Column((np.cumsum(used) - 1).take(data), list(map(chr, np.flatnonzero(used).tolist())))


def _get_identity_key(element: Any) -> object:
    """Return a dict key for `element` that distinguishes equal values by type, as 1 and 1.0."""
    element_type = type(element)
    if element_type in (str, int, bool):
        return element_type, element
    return element.hex() if element_type is float else id(element)


def encode_column(column: Column, guard: ExecutionGuard) -> tuple[Array, Sequence[Any]]:
    """Return `column` as integer codes and the elements that they index, which may be unused."""
    data = column.data
    if column.palette is not None:
        return data, column.palette
    if data.dtype == bool:
        return data.astype(np.int64), (False, True)
    if data.dtype.kind == "i":
        low, high = data.item(data.argmin()), data.item(data.argmax())
        if high - low <= data.size + 256:
            return data - low, range(low, high + 1)
    guard.charge_steps(200 + data.size)
    bits, codes = np.unique(data.view(np.int64), return_inverse=True)
    return codes.reshape(data.shape), bits.view(data.dtype).tolist()


def _find_distinct(codes: Array, span: int, guard: ExecutionGuard) -> tuple[Array, Array]:
    """Return one flat index per distinct code, and `codes` renumbered in that order."""
    flat = codes.ravel()
    if span > 4 * flat.size + 4096:
        guard.charge_steps(200 + flat.size)
        _, representatives, renumbered = np.unique(flat, return_index=True, return_inverse=True)
        return representatives, renumbered.reshape(codes.shape)
    guard.charge_steps(100 + (flat.size + span) // 12)
    slots = np.full(span, -1)
    slots[flat] = np.arange(flat.size)
    used = np.flatnonzero(slots >= 0)
    representatives = slots[used]
    slots[used] = np.arange(used.size)
    return representatives, slots[codes]


def _decode_column(codes: Array, elements: Sequence[Any], guard: ExecutionGuard) -> Column:
    """Return the column `elements[codes]`, with a numpy dtype where one applies."""
    representatives, renumbered = _find_distinct(codes, len(elements), guard)
    guard.charge_steps(6 * representatives.size)
    used = create_column([elements[code] for code in codes.ravel()[representatives].tolist()])
    return Column(used.data[renumbered], used.palette)


def map_distinct(
    function: Callable[..., Any], operands: Sequence[Column], guard: ExecutionGuard
) -> Column:
    """Apply `function` once per distinct tuple of elements of `operands`."""
    parts = [encode_column(operand, guard) for operand in operands]
    joint_codes, span = parts[0][0], len(parts[0][1])
    for codes, elements in parts[1:]:
        if span > NATIVE_INT_LIMIT:
            representatives, joint_codes = _find_distinct(joint_codes, span, guard)
            span = representatives.size
        joint_codes, span = joint_codes * len(elements) + codes, span * len(elements)
    representatives, renumbered = _find_distinct(joint_codes, span, guard)
    guard.charge_steps(100 * len(parts) + (6 + 4 * len(parts)) * representatives.size)
    arguments = []
    for codes, elements in parts:
        distinct_codes = broadcast_array(codes, joint_codes.shape).flat[representatives]
        arguments.append([elements[code] for code in distinct_codes.tolist()])
    results = guard.map_elements(function, arguments)
    guard.check_elements(results)
    computed = create_column(results)
    return Column(computed.data[renumbered], computed.palette)


def broadcast_array(data: Array, shape: tuple[int, ...]) -> Array:
    return data if data.shape == shape else np.broadcast_to(data, shape)


def find_max_magnitude(data: Array) -> Any:
    """Return the largest absolute value in `data`, as a Python number."""
    magnitudes = np.abs(data)
    return magnitudes.item(magnitudes.argmax())  # on short arrays, `max` is three times slower


def to_numeric_array(
    column: Column, guard: ExecutionGuard, allow_floats: bool = False
) -> Array | None:
    """Return `column` as a numeric array, or None if the conversion would change an element."""
    if column.palette is None:
        return column.data
    guard.charge_steps(2 * len(column.palette))
    for element in column.palette:
        element_type = type(element)
        if not (
            element_type is bool
            or (element_type is int and abs(element) < NATIVE_INT_LIMIT)
            or (allow_floats and element_type is float)
        ):
            return None
    return np.array(column.palette)[column.data]


def _to_numeric_arrays(
    columns: Sequence[Column], guard: ExecutionGuard, allow_floats: bool = False
) -> list[Array] | None:
    """Return `to_numeric_array` of each of `columns`, or None if any has none."""
    arrays = []
    for column in columns:
        if (array := to_numeric_array(column, guard, allow_floats)) is not None:
            arrays.append(array)
    return arrays if len(arrays) == len(columns) else None


def compute_ranks(op: str, pair: Sequence[Column], guard: ExecutionGuard) -> list[Array] | None:
    """Return integer ranks that `op` orders like the elements of `pair`, or None if none exist."""
    arrays = _to_numeric_arrays(pair, guard)
    if arrays and all(array.dtype.kind != "f" for array in arrays):
        low = min(int(array.item(array.argmin())) for array in arrays)
        return [array.astype(np.int64, copy=False) - low for array in arrays]
    parts = [encode_column(column, guard) for column in pair]
    atoms = elements = [element for _, palette in parts for element in palette]
    if set(map(type, elements)) == {tuple}:
        atoms = [atom for element in elements for atom in element]
    guard.charge_steps(10 * len(elements) + 10 * len(atoms))
    if not set(map(type, atoms)) <= {bool, int, float, str} or any(x != x for x in atoms):
        return None
    rank: Callable[[Any], int]
    if op in ("eq", "ne") and atoms is elements:
        rank = {element: index for index, element in enumerate(dict.fromkeys(elements))}.__getitem__
    else:
        try:
            rank = partial(bisect_left, sorted(elements))
        except TypeError:  # strings and numbers have no order, but may never be compared
            return None
    return [np.array(list(map(rank, palette)))[codes] for codes, palette in parts]


def wrap_numeric_result(data: Array, guard: ExecutionGuard) -> Column:
    """Return `data` as a column, with a palette if an integer reaches `NATIVE_INT_LIMIT`."""
    if data.dtype.kind == "f":
        guard.check_elements([float(np.abs(data).max(initial=0, where=np.isfinite(data)))])
        return Column(data)
    largest = find_max_magnitude(data)
    if largest < NATIVE_INT_LIMIT:
        return Column(data.astype(np.int64, copy=False))
    guard.check_elements([largest])
    column = create_column(data.ravel().tolist())
    return Column(column.data.reshape(data.shape), column.palette)


def apply_operator(op: str, operands: Sequence[Column], guard: ExecutionGuard) -> Column:
    """Apply `where`, or the `operator` function named `op`, elementwise to `operands`."""
    arrays = [operand.data for operand in operands]
    size = np.broadcast(*arrays).size
    is_boolean = op not in _ARITHMETIC and (
        op in COMPARISONS or all(array.dtype == bool for array in arrays)
    )
    guard.charge_steps(120 + size // (32 if is_boolean else 5))
    if op == "where":
        return select_elements(to_bool_array(operands[0], guard), operands[1], operands[2], guard)
    if op == "not_":
        return Column(~to_bool_array(operands[0], guard))
    if op in _BITWISE:
        if all(palette is None and data.dtype.kind != "f" for data, palette in operands):
            result = _BITWISE[op](*arrays)
            return Column(result) if result.dtype == bool else wrap_numeric_result(result, guard)
    elif op in COMPARISONS or op in _ARITHMETIC:
        if numeric := _to_numeric_arrays(operands, guard, allow_floats=op in COMPARISONS):
            if op in COMPARISONS:
                return Column(COMPARISONS[op](*numeric))
            if op not in _DIVISIONS or _matches_python_division(op, *numeric):
                if numeric[0].dtype.kind == "b":  # numpy's arithmetic on Booleans is logical
                    numeric = [numeric[0].astype(np.int64), *numeric[1:]]
                return wrap_numeric_result(_ARITHMETIC[op](*numeric), guard)
        pairwise = size > max(array.size for array in arrays)
        if pairwise and op in COMPARISONS and (ranked := compute_ranks(op, operands, guard)):
            return Column(COMPARISONS[op](*ranked))
    return map_distinct(
        _invert_element if op == "invert" else guard.get_operator(op), operands, guard
    )


def _matches_python_division(op: str, dividends: Array, divisors: Array) -> bool:
    are_integers = dividends.dtype.kind != "f" and divisors.dtype.kind != "f"
    return np.count_nonzero(divisors) == divisors.size and (are_integers or op == "truediv")


def _invert_element(element: Any) -> Any:
    return not element if type(element) is bool else ~element


def to_bool_array(column: Column, guard: ExecutionGuard) -> Array:
    if column.palette is None:
        return column.data.astype(bool, copy=False)
    guard.charge_steps(len(column.palette))
    return np.array([bool(element) for element in column.palette])[column.data]


def select_elements(mask: Array, chosen: Column, other: Column, guard: ExecutionGuard) -> Column:
    """Return `chosen` where `mask` is true and `other` elsewhere, preserving element types."""
    if chosen.palette is other.palette is None and chosen.data.dtype == other.data.dtype:
        return Column(np.where(mask, chosen.data, other.data))
    (first, first_elements), (second, second_elements) = (
        encode_column(chosen, guard),
        encode_column(other, guard),
    )
    guard.charge_steps(200 + (len(first_elements) + len(second_elements)) // 4)
    codes = np.where(mask, first, second + len(first_elements))
    return _decode_column(codes, [*first_elements, *second_elements], guard)
