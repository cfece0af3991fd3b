"""Evaluation of a program's graph on a batch."""

from collections.abc import Sequence

import numpy as np

from engine.rasp.language.attention import Attention
from engine.rasp.language.batch import Batch
from engine.rasp.language.columns import (
    Array,
    Column,
    ExecutionGuard,
    apply_operator,
    create_column,
)
from engine.rasp.language.errors import RaspError, set_error_line
from engine.rasp.language.graph import Node


class GraphEvaluation:
    """The value of every node on one batch. `nodes` must be in topological order."""

    def __init__(self, nodes: list[Node], batch: Batch, guard: ExecutionGuard) -> None:
        self.batch, self.guard = batch, guard
        self.columns: dict[int, Column] = {}
        self.attentions: dict[int, Attention] = {}
        with np.errstate(all="ignore"):  # as in Python, inf - inf is nan without a warning
            for node in nodes if batch.size else ():
                try:
                    if not node.pairwise:
                        self.columns[id(node)] = self._evaluate_node(node)
                except Exception as error:
                    set_error_line(error, node.line)
                    raise

    def get_rows(self, node: Node) -> list[list[object]]:
        """Return the elements of `node` for each sequence of the batch."""
        return self.batch.split_rows(self.columns.get(id(node), self.batch.indices))

    def compute_matrix(self, selector: Node) -> Array:
        """Return the matrix of `selector` for a batch of one, indexed [destination, source]."""
        if not self.batch.size:
            return np.zeros((0, 0), bool)
        with np.errstate(all="ignore"):
            return np.concatenate(
                [selected[0] for _, selected in self._get_attention(selector).iterate_matrices()]
            )

    def _get_attention(self, selector: Node) -> Attention:
        if id(selector) not in self.attentions:
            attention = Attention(selector, self.columns, self.batch, self.guard)
            self.attentions[id(selector)] = attention
        return self.attentions[id(selector)]

    def _evaluate_table(self, elements: Sequence[object]) -> Column:
        max_length = int(self.batch.lengths.max())
        if len(elements) < max_length:
            raise RaspError(
                f"a list stands for one element per position, but this has {len(elements)} and "
                f"the input {max_length}; to test for any of several values write x.has(values)"
            )
        self.guard.charge_steps(200 + 12 * max_length + self.batch.size // 8)
        self.guard.check_elements(elements[:max_length])
        return create_column(elements[:max_length]).take_positions(self.batch.indices.data)

    def _evaluate_node(self, node: Node) -> Column:
        match node.op:
            case "tokens":
                return self.batch.tokens
            case "indices":
                return self.batch.indices
            case "constant":
                self.guard.charge_steps(40)
                self.guard.check_elements([node.payload])
                return create_column([node.payload])
            case "table":
                return self._evaluate_table(node.payload)
            case "head":
                selector, values = node.operands
                return self._get_attention(selector).aggregate_values(
                    self.columns[id(values)], node.payload
                )
        operands = [self.columns[id(operand)] for operand in node.operands]
        if node.op == "name":
            return operands[0]
        if node.op == "call":
            return self.guard.apply_function(node.payload, operands)
        return apply_operator(node.op, operands, self.guard)
