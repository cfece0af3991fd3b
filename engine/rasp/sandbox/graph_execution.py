"""Evaluation of a graph from sandboxed code, with limits on its size, elements and work."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from engine.rasp.language.batch import Batch
from engine.rasp.language.columns import (
    NATIVE_INT_LIMIT,
    Column,
    ExecutionGuard,
    find_max_magnitude,
    to_bool_array,
)
from engine.rasp.language.errors import LimitError, RaspError
from engine.rasp.language.evaluator import GraphEvaluation
from engine.rasp.language.expressions import Result, Selector, to_input_sequence
from engine.rasp.language.graph import Node, sort_topologically
from engine.rasp.sandbox import limits
from engine.rasp.sandbox.operators import OPERATORS
from engine.rasp.sandbox.values import Builtin, collect_items, freeze_reachable
from engine.rasp.sandbox.vectorization import try_vectorized_call

_RUN_FRAMES = 40  # host frames between `apply_program` and a call of a mapped function


def _estimate_bits(element: Any) -> int:
    """Return the approximate information content of `element`, including its type and sign."""
    if isinstance(element, str):
        return 2 + (7 * len(element) if element.isascii() else 21 * len(element))
    if element is None or not math.isfinite(element):
        return 3
    numerator, denominator = element.as_integer_ratio()
    return 2 + min(50, int(numerator.bit_length() + denominator.bit_length() - 1))


def _estimate_max_bits(column: Column) -> int:
    if column.palette is None and column.data.dtype.kind == "i":
        elements = [find_max_magnitude(column.data)]
    else:
        elements = column.palette or np.unique(column.data).tolist()
    limits.charge_steps(200 + column.data.size + 12 * len(elements))
    return max(map(_estimate_bits, elements))


class SandboxGuard(ExecutionGuard):
    charge_steps = staticmethod(limits.charge_steps)

    def check_elements(self, elements: Iterable[Any]) -> None:
        for element in elements:
            element_type = type(element)
            if element_type is int or element_type is float:
                if NATIVE_INT_LIMIT <= abs(element) < math.inf:
                    raise LimitError(
                        "a number in a sequence must be under 2**31 in magnitude; "
                        'for a sentinel use 10**9 or float("inf")'
                    )
            elif element_type is str:
                # Counted in bytes, since one Unicode character can hold six digits.
                if len(element[:99].encode(errors="surrogatepass")) > limits.MAX_ELEMENT_CHARS:
                    raise LimitError(
                        "a string in a sequence may have at most "
                        f"{limits.MAX_ELEMENT_CHARS} ASCII characters"
                    )
            elif isinstance(element, Node):
                raise RaspError(
                    "a mapped function gets plain elements and must return one, not a sequence; "
                    "to combine sequences write SOp.zip(f, a, b)"
                )
            elif element_type is not bool and element is not None:
                raise RaspError(
                    "an element is a bool, a number or a short string, "
                    f"not a {element_type.__name__}; "
                    "keep each part in a sequence of its own"
                )

    def get_operator(self, name: str) -> Callable[..., Any]:
        return OPERATORS[name]

    def map_elements(self, function: Callable[..., Any], arguments: list[list[Any]]) -> list[Any]:
        """Call `function` on each tuple of elements, with a fast path for `int` on finite floats.

        Programs that pack several fields into one float extract them with `x.map(int)`.
        """
        first = arguments[0]
        if not (
            isinstance(function, Builtin)
            and function.python_type is int
            and len(arguments) == 1
            and set(map(type, first)) == {float}
            and math.isfinite(sum(first))
        ):
            return super().map_elements(function, arguments)
        before = limits.get_work_budget().steps
        function(first[0])  # every finite float costs the same
        limits.charge_steps((limits.get_work_budget().steps - before) * (len(first) - 1))
        return list(map(int, first))

    def apply_function(self, function: Callable[..., Any], operands: Sequence[Column]) -> Column:
        # Without this limit, a few heads could pass the whole input to one Python call.
        if len(operands) > 2 and sum(map(_estimate_max_bits, operands)) > limits.MAX_ZIP_BITS:
            raise LimitError(
                f"SOp.zip may read at most {limits.MAX_ZIP_BITS} bits at a position, such as five "
                "large numbers or 17 characters; combine the sequences a few at a time"
            )
        if column := try_vectorized_call(function, operands, self):
            self.check_elements(column.palette or ())
            return column
        return super().apply_function(function, operands)

    def apply_predicate(self, predicate: Callable[..., Any], operands: Sequence[Column]) -> Column:
        if cells := try_vectorized_call(predicate, operands, self):
            return Column(to_bool_array(cells, self))
        return super().apply_predicate(predicate, operands)


@contextmanager
def execute_graph(program: Node, batch: Batch) -> Iterator[GraphEvaluation]:
    """Evaluate `program` on `batch`. Mapped functions' state stays frozen inside the block."""
    nodes = sort_topologically(program)
    limits.charge_steps(300 + 40 * len(nodes) + batch.size // 2)
    head_count = sum(node.op == "head" for node in nodes)
    if head_count > limits.MAX_HEADS:
        raise LimitError(
            f"the program has {head_count} heads, and the limit is {limits.MAX_HEADS}; "
            "one head serves every position, and a result kept in a variable is counted once"
        )
    if len(nodes) > limits.MAX_NODES:
        raise LimitError(
            f"the program has {len(nodes):,} operations, and the limit is {limits.MAX_NODES:,}"
        )
    with freeze_reachable(node.payload for node in nodes if node.op in ("call", "table")):
        yield GraphEvaluation(nodes, batch, SandboxGuard())


def apply_program(program: Node, sequence: Any) -> Result:
    """Return `program(sequence)`, evaluated under the sandbox's limits."""
    elements = collect_items(to_input_sequence(sequence))
    limits.charge_steps(1600 + 8 * len(elements) + 2000 * program.layers)
    SandboxGuard().check_elements(elements)
    with limits.count_frames(_RUN_FRAMES), execute_graph(program, Batch([elements])) as evaluation:
        if isinstance(program, Selector):
            limits.charge_allocation(len(elements) ** 2)
            return Result(evaluation.compute_matrix(program).T.tolist(), program)
        return Result(evaluation.get_rows(program)[0], program)
