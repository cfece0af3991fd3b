"""Attention: for each destination, the sum of the values at the sources that a selector selects.

Most selectors are a conjunction of equalities and at most one inequality. Sorting the keys then
makes each destination's sources contiguous, so a sum is a difference of two prefix sums. Any other
selector is evaluated as a dense matrix, in blocks.
"""

import math
import operator
import sys
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from engine.rasp.language.batch import Batch, Block
from engine.rasp.language.columns import (
    COMPARISONS,
    Array,
    Column,
    ExecutionGuard,
    apply_operator,
    broadcast_array,
    compute_ranks,
    create_column,
    find_max_magnitude,
    select_elements,
    to_bool_array,
    to_numeric_array,
    wrap_numeric_result,
)
from engine.rasp.language.graph import Node, sort_topologically

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_BLOCK_CELLS = 1 << 17  # matrix cells per block, chosen to fit the CPU cache
_MAX_LIVE_CELLS = 1 << 22  # summed over the nodes of a selector
_MAX_CACHED_CELLS = 1 << 20


class RankComparison(NamedTuple):
    """The comparison `key op query`, with both sides encoded as ranks in [0, `width`)."""

    op: str
    keys: Array
    queries: Array
    width: int


class Spans(NamedTuple):
    """Destination i selects the positions `order[starts[i]:ends[i]]`."""

    order: Array
    starts: Array
    ends: Array


class Attention:
    """One selector evaluated on one batch. `columns` maps node ids to evaluated sequences."""

    def __init__(
        self, selector: Node, columns: Mapping[int, Column], batch: Batch, guard: ExecutionGuard
    ) -> None:
        self.columns, self.batch, self.guard = columns, batch, guard
        nodes = sort_topologically(selector, lambda node: node.op not in ("key", "query"))
        guard.charge_steps(200 + 20 * len(nodes))
        self.comparisons = {
            id(node): comparison for node in nodes if (comparison := self._build_comparison(node))
        }
        self.nodes = sort_topologically(
            selector,
            lambda node: id(node) not in self.comparisons and node.op not in ("key", "query"),
        )
        self.spans = self._compute_spans()
        self.cached_blocks: list[tuple[Block, Array]] = []

    def aggregate_values(self, values: Column, default: Any) -> Column:
        """Return per destination `default`, the single selected value, or the sum of several."""
        guard, size = self.guard, self.batch.size
        values = self.batch.broadcast_column(values)
        if values.palette is None and values.data.dtype.kind == "i":
            counts, sums = self._sum_integers(values.data)
            result = wrap_numeric_result(sums, guard)
        else:
            counts, positions = self._sum_integers(np.arange(size))
            result = values.take_positions(np.where(counts == 1, positions, 0))
            if (has_multiple := counts > 1).any():
                result = select_elements(
                    has_multiple, self._sum_non_integers(values, has_multiple), result, guard
                )
        if np.count_nonzero(counts) == size:
            return result
        guard.check_elements([default])
        return select_elements(counts > 0, result, create_column([default]), guard)

    def _sum_non_integers(self, values: Column, has_multiple: Array) -> Column:
        """Sum `values` that are not small integers. The result is valid where `has_multiple`."""
        guard = self.guard
        if (numeric := to_numeric_array(values, guard)) is not None:
            if numeric.dtype.kind == "f":
                return wrap_numeric_result(self._sum_floats(numeric), guard)
            return wrap_numeric_result(self._sum_integers(numeric.astype(np.int64))[1], guard)
        elements = values.to_object_array()
        sums = np.zeros(self.batch.size, object)
        for block, selected in self.iterate_matrices():
            guard.charge_steps(20 * block.destinations.size + int(selected.sum()))
            for sequence, row in np.argwhere(has_multiple[block.destinations[..., 0]]).tolist():
                terms = elements[block.sources[sequence, 0, selected[sequence, row]]]
                sums[block.destinations[sequence, row, 0]] = _sum_elements(terms.tolist())
        guard.check_elements(sums)
        return create_column(sums.tolist())

    def _sum_integers(self, weights: Array) -> tuple[Array, Array]:
        """Return each destination's number of sources, and the sum of their `weights`."""
        size = self.batch.size
        self.guard.charge_steps(300 + size // 4)
        if self.spans:
            order, starts, ends = self.spans
            prefix_sums = _compute_prefix_sums(weights[order])
            return ends - starts, prefix_sums[ends] - prefix_sums[starts]
        # Floating-point matrix multiplication is faster than integer, and exact in this range.
        max_sum = find_max_magnitude(weights) * int(self.batch.lengths.max())
        terms = np.ones((size, 2), "f4" if max_sum < 2**24 else "f8")
        terms[:, 1] = weights
        totals = np.empty((size, 2), np.int64)
        for block, selected in self.iterate_matrices():
            self.guard.charge_steps(1200 + selected.size // 12)
            products = selected.astype(terms.dtype) @ terms[block.sources[:, 0]]
            totals[block.destinations[..., 0]] = products
        return totals[:, 0], totals[:, 1]

    def _sum_floats(self, weights: Array) -> Array:
        """Return each destination's sum of `weights`, rounded as if added from left to right."""
        self.guard.charge_steps(300 + self.batch.size // 4)
        is_exact = _are_sums_exact(weights, int(self.batch.lengths.max()))
        totals = np.empty(self.batch.size)
        for block, selected in self.iterate_matrices():
            self.guard.charge_steps(1200 + selected.size // 6)
            terms = weights[block.sources]
            if is_exact:  # no addition rounds, so every order gives the same sum
                sums = np.einsum("sdk,sk->sd", selected, terms[:, 0])
            else:
                sums = np.cumsum(np.where(selected, terms, 0.0), axis=2)[..., -1]
            totals[block.destinations[..., 0]] = sums + 0.0  # a sum is never -0.0
        return totals

    def iterate_matrices(self) -> Iterator[tuple[Block, Array]]:
        """Yield each block with its Boolean selection matrix."""
        if self.cached_blocks:
            yield from self.cached_blocks
            return
        should_cache = (
            self.batch.lengths**2
        ).sum() <= _MAX_CACHED_CELLS  # for reuse by other heads
        blocks = []
        for block in self.batch.iterate_blocks(
            min(_BLOCK_CELLS, _MAX_LIVE_CELLS // len(self.nodes))
        ):
            selected = broadcast_array(
                to_bool_array(self._evaluate_block(block), self.guard), block.shape
            )
            if not block.is_unpadded.all():
                selected = selected & block.is_unpadded
            if should_cache:
                blocks.append((block, selected))
            yield block, selected
        self.cached_blocks = blocks

    def _evaluate_block(self, block: Block) -> Column:
        guard = self.guard
        cells: dict[int, Column] = {}
        for node in self.nodes:
            if comparison := self.comparisons.get(id(node)):
                guard.charge_steps(150 + block.destinations.size * block.shape[2] // 64)
                rank = np.min_scalar_type(comparison.width)
                keys, queries = (
                    comparison.keys[block.sources],
                    comparison.queries[block.destinations],
                )
                column = Column(COMPARISONS[comparison.op](keys.astype(rank), queries.astype(rank)))
            elif node.op in ("key", "query"):
                guard.charge_steps(50 + block.sources.size // 32)
                positions = block.sources if node.op == "key" else block.destinations
                column = self.columns[id(node.operands[0])].take_positions(positions)
            elif node.op == "constant":
                column = self.columns[id(node)]
            else:
                operands = [cells[id(operand)] for operand in node.operands]
                if node.op == "call":
                    column = guard.apply_predicate(node.payload, operands)
                else:
                    column = apply_operator(node.op, operands, guard)
            cells[id(node)] = column
        return column

    def _build_comparison(self, node: Node) -> RankComparison | None:
        """Return `node` as a rank comparison, or None unless it compares a key with a query."""
        sides = {operand.op: operand for operand in node.operands}
        if node.op not in COMPARISONS or sides.keys() != {"key", "query"}:
            return None
        op = node.op if node.operands[0].op == "key" else _MIRRORED[node.op]
        pair = [self.columns[id(sides[side].operands[0])] for side in ("key", "query")]
        self.guard.charge_steps(250 + self.batch.size // 8)
        ranked = compute_ranks(op, pair, self.guard)
        if ranked is None:
            return None
        keys, queries = (broadcast_array(side, (self.batch.size,)) for side in ranked)
        return RankComparison(op, keys, queries, max(map(find_max_magnitude, ranked)) + 1)

    def _compute_spans(self) -> Spans | None:
        """Return each destination's contiguous sources, or None if a dense matrix is required."""
        if any(node.op != "and_" and id(node) not in self.comparisons for node in self.nodes):
            return None
        *equalities, last = sorted(
            self.comparisons.values(), key=lambda comparison: comparison.op != "eq"
        )
        if last.op == "ne" or any(comparison.op != "eq" for comparison in equalities):
            return None
        # A mixed-radix key per position: the sequence index, then the rank in each comparison.
        keys = queries = self.batch.sequence_indices
        span = len(self.batch.lengths)
        for comparison in (*equalities, last):
            if (span := span * comparison.width) >= 2**62:
                return None
            keys, queries = (
                keys * comparison.width + comparison.keys,
                queries * comparison.width + comparison.queries,
            )
        self.guard.charge_steps(300 + self.batch.size)
        lowest = queries - last.queries
        low = lowest if last.op in ("lt", "le") else queries + (last.op == "gt")
        high = lowest + last.width if last.op in ("gt", "ge") else queries + (last.op != "lt")
        order = keys.argsort(kind="stable")
        if span <= 8 * self.batch.size:
            prefix_counts = _compute_prefix_sums(np.bincount(keys, minlength=span))
            return Spans(order, prefix_counts[low], prefix_counts[high])
        return Spans(order, *np.searchsorted(keys[order], [low, high]))


def _compute_prefix_sums(terms: Array) -> Array:
    """Return the sum of the first i integer `terms`, for each i from 0 to their number."""
    sums = np.zeros(terms.size + 1, np.int64)
    np.add.accumulate(terms, out=sums[1:])
    return sums


def _are_sums_exact(weights: Array, term_count: int) -> bool:
    """Return whether every sum of up to `term_count` of `weights` is a normal float or zero.

    Subnormal floats are excluded because some processors multiply them far more slowly.
    """
    # Up to the largest sum, every multiple of its unit in the last place is representable.
    unit = math.ulp(find_max_magnitude(weights) * term_count)
    return sys.float_info.min <= unit < math.inf and not np.fmod(weights, unit).any()


def _sum_elements(terms: list[Any]) -> Any:
    try:
        return reduce(operator.add, terms, 0)  # `sum` rounds differently from Python 3.12 on
    except TypeError:
        raise TypeError(
            "a selector picks several positions, and only numbers can be summed; "
            "narrow the selector until it picks one"
        ) from None
