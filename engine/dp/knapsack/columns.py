"""A knapsack's weights or values: a tuple, or a numpy array that is not converted.

Converting 10,000 entries to Python integers and validating each takes longer than solving.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator

from engine.dp.shared.instance import MAX_ENTRIES, MAX_NUMBER, Amounts

if TYPE_CHECKING:
    from engine.dp.knapsack.solver.lp_relaxation import Ints


class _ArrayColumn(Sequence[int]):
    """Indexes and compares as the tuple of its entries, which it builds lazily."""

    def __init__(self, array: "Ints") -> None:
        self.array = array

    @cached_property
    def _entries(self) -> tuple[int, ...]:
        return tuple(self.array.tolist())

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        return self._entries[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self._entries)

    def __eq__(self, other: object) -> bool:
        return self._entries == other

    def __hash__(self) -> int:
        return hash(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries)


def _validate_column(column: Any, validate_entries: ValidatorFunctionWrapHandler) -> Any:
    """Wrap a valid integer array. Validate any other `column` per entry, for a precise error."""
    np = sys.modules.get("numpy")  # a caller that passes an array has imported it
    is_array = np is not None and type(column) is np.ndarray
    if (
        is_array
        and column.ndim == 1
        and column.dtype.kind in "iu"
        and 0 < len(column) <= MAX_ENTRIES
    ):
        array = column.astype("int64")
        if array.view("uint64").max() <= MAX_NUMBER:  # as unsigned, a negative number is huge
            return _ArrayColumn(array)
    return validate_entries(column)


if TYPE_CHECKING:
    Column = Sequence[int]
else:
    Column = Annotated[
        Amounts,
        WrapValidator(_validate_column),
        PlainSerializer(lambda column: tuple(column), return_type=tuple[int, ...]),
    ]


def to_array(column: Sequence[int]) -> "Ints":
    """Return `column` as an int64 array, without a copy if it wraps one."""
    import numpy as np

    if isinstance(column, _ArrayColumn):
        return column.array
    return np.fromiter(column, np.int64, len(column))
