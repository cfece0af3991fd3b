"""Constraints encoded as a table of integers, for the compiled kernels.

A primitive constraint is one row. A circuit is a header row with its node count in `SPAN`, followed
by one row per node. Only the columns `A` to `C` hold items, and gate inputs are relative to the
circuit's first node, so the rows of a clue can be moved and their items renumbered.
"""

import struct
from collections.abc import Iterable
from functools import lru_cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

from engine.csp.model.constraints import CIRCUIT, MAX_PEOPLE, RELATED, Constraint, Gate
from engine.csp.solvers.jit import (
    inner_kernel,
    kernel_part,
)

Masks = NDArray[np.int64]
Ints = NDArray[np.int64]

KIND, A, B, C = range(4)
CATEGORY, SUPPORTS = 4, 5  # in a RELATED row
SPAN = 4  # in a CIRCUIT row
LEFT, RIGHT = 4, 5  # in a gate's row
MASKS_PER_WORD = 64 // MAX_PEOPLE
ROW_WIDTH = SUPPORTS + MAX_PEOPLE // MASKS_PER_WORD

_ROW = struct.Struct(f"{ROW_WIDTH}Q")
_PRIMITIVE_ROW = struct.Struct(f"{SUPPORTS}Q{8 * (ROW_WIDTH - SUPPORTS)}s")
_INT64 = np.dtype(np.int64)


def to_int64(number: int) -> int:
    """Return `number` as an int64 constant. numba would recompile a callee for each int literal."""
    return cast(int, np.int64(number))


ZERO, ONE = to_int64(0), to_int64(1)


def build_constraint_table(constraints: Iterable[Constraint]) -> Ints:
    """Return `constraints` as an array with `ROW_WIDTH` columns."""
    data = _encode_constraints(constraints)
    return np.ndarray((len(data) // _ROW.size, ROW_WIDTH), _INT64, data)


def _encode_constraints(constraints: Iterable[Constraint]) -> bytearray:
    data, pack = bytearray(), _PRIMITIVE_ROW.pack
    for kind, a, b, c, category, supports, circuit in constraints:
        if kind == CIRCUIT:
            data += _encode_circuit(circuit, a)
        else:
            data += pack(kind, a, b, c, category, _pack_supports(supports) if supports else b"")
    return data


@lru_cache(maxsize=4096)  # a search for conflicting clues encodes each clue many times
def _encode_circuit(circuit: tuple[Constraint | Gate, ...], item: int) -> bytes:
    """Return the rows of `circuit`. `item` fills the item columns of the header and the gates."""
    nodes = [
        _pack_row(node.kind, item, item, item, node.left, node.right)
        if isinstance(node, Gate)
        else _encode_constraints([node])
        for node in circuit
    ]
    return b"".join([_pack_row(CIRCUIT, item, item, item, len(nodes)), *nodes])


def _pack_row(*entries: int) -> bytes:
    return _ROW.pack(*entries, *[0] * (ROW_WIDTH - len(entries)))


@lru_cache(maxsize=1024)
def _pack_supports(supports: tuple[int, ...]) -> bytes:
    words = [0] * (ROW_WIDTH - SUPPORTS)
    for value, mask in enumerate(supports):
        words[value // MASKS_PER_WORD] |= mask << value % MASKS_PER_WORD * MAX_PEOPLE
    return struct.pack(f"{len(words)}Q", *words)


@kernel_part
def get_supports(table: Ints, row: int, value: int) -> int:
    """Return the bitset of values of `b` that the RELATED `row` allows if `a` has `value`."""
    word = table[row, SUPPORTS + value // MASKS_PER_WORD]
    return int(word >> value % MASKS_PER_WORD * MAX_PEOPLE) & (1 << MAX_PEOPLE) - 1


@inner_kernel
def select_viewpoint(table: Ints) -> int:
    """Return the best single viewpoint: the last category that `table` compares, or the names."""
    category = 0
    for row in range(len(table)):
        if table[row, KIND] == RELATED and table[row, CATEGORY] > category:
            category = table[row, CATEGORY]
    return category
