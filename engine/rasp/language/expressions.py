"""The RASP expression API, with the names and semantics of RASPy.

A sequence expression (`SOp`) has one element per position. Operators and `.map` are elementwise.
Only an attention head moves elements between positions: a selector, which compares a key with a
query, and its `.value`. An expression builds a graph, and calling the expression evaluates it.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from engine.rasp.language.batch import Batch
from engine.rasp.language.columns import ExecutionGuard
from engine.rasp.language.errors import RaspError
from engine.rasp.language.evaluator import GraphEvaluation
from engine.rasp.language.graph import Node, list_labelled_heads, sort_topologically


class Result(list[Any]):
    """A program's output: a list, which also has the attributes of RASPy's results."""

    def __init__(self, elements: Iterable[Any], program: Node) -> None:
        super().__init__(elements)
        self.layers = self.layer = program.layers
        self.sels = tuple(label for _, label in list_labelled_heads(program))
        self.heads = len(self.sels)

    def toseq(self) -> list[Any]:
        return list(self)

    val = property(toseq)


def _create_binary_method(op: str, reflected: bool = False) -> Callable[["Expression", Any], Any]:
    def apply_binary(self: "Expression", other: Any) -> Any:
        return (
            _combine_operands(op, other, self) if reflected else _combine_operands(op, self, other)
        )

    return apply_binary


class Expression(Node):
    """The operators that sequences, keys, queries and selectors share."""

    __slots__ = ()
    __array_ufunc__ = None  # makes a numpy scalar on the left defer to the reflected operators
    __hash__ = Node.__hash__

    __eq__, __ne__ = _create_binary_method("eq"), _create_binary_method("ne")
    __lt__, __le__, __gt__, __ge__ = (
        _create_binary_method("lt"),
        _create_binary_method("le"),
        _create_binary_method("gt"),
        _create_binary_method("ge"),
    )
    __add__, __radd__ = _create_binary_method("add"), _create_binary_method("add", True)
    __sub__, __rsub__ = _create_binary_method("sub"), _create_binary_method("sub", True)
    __mul__, __rmul__ = _create_binary_method("mul"), _create_binary_method("mul", True)
    __truediv__, __rtruediv__ = (
        _create_binary_method("truediv"),
        _create_binary_method("truediv", True),
    )
    __floordiv__, __rfloordiv__ = (
        _create_binary_method("floordiv"),
        _create_binary_method("floordiv", True),
    )
    __mod__, __rmod__ = _create_binary_method("mod"), _create_binary_method("mod", True)
    __pow__, __rpow__ = _create_binary_method("pow"), _create_binary_method("pow", True)
    __and__, __rand__ = _create_binary_method("and_"), _create_binary_method("and_", True)
    __or__, __ror__ = _create_binary_method("or_"), _create_binary_method("or_", True)
    __xor__, __rxor__ = _create_binary_method("xor"), _create_binary_method("xor", True)
    __lshift__, __rlshift__ = _create_binary_method("lshift"), _create_binary_method("lshift", True)
    __rshift__, __rrshift__ = _create_binary_method("rshift"), _create_binary_method("rshift", True)

    def _apply_unary(self, op: str) -> Self:
        return type(self)(op, (self,))

    def __neg__(self) -> Self:
        return self._apply_unary("neg")

    def __pos__(self) -> Self:
        return self._apply_unary("pos")

    def __abs__(self) -> Self:
        return self._apply_unary("abs")

    def __invert__(self) -> Self:
        return self._apply_unary("not_" if self.pairwise else "invert")

    def __bool__(self) -> NoReturn:
        raise RaspError(
            "a sequence or selector has no single truth value. For `and`, `or` and `not` write "
            "&, | and ~; for `a < x < b` write (a < x) & (x < b); for `if` write "
            "where(test, a, b); for `in` write x.has(values); for min and max write "
            "SOp.zip(min, a, b). Parenthesise each comparison beside & or |"
        )

    def __len__(self) -> NoReturn:
        raise RaspError(
            "a sequence has no length until it runs; count with (key(1) == query(1)).value(1)"
        )

    def __iter__(self) -> NoReturn:
        raise RaspError(
            "a sequence cannot be looped over; use x.map(f) on each element, "
            "and selector.value(x) to sum over positions"
        )

    def __getitem__(self, index: object) -> NoReturn:
        raise RaspError(
            "a sequence cannot be subscripted; read other positions with selector.value(x)"
        )

    def __index__(self) -> NoReturn:
        raise RaspError(
            "a sequence is not one number; convert each element with x.map(int) or x.map(float), "
            "and look elements up with x.map(lambda i: table[i])"
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {self.layers} layers>"


class SOp(Expression):
    """A sequence expression, with one element per input position."""

    __slots__ = ()

    def __init__(self, op: str, operands: tuple[Node, ...] = (), payload: Any = None) -> None:
        if not isinstance(op, str):
            reject_sequence_function()
        Node.__init__(self, op, operands, payload)

    @staticmethod
    def zip(function: Callable[..., Any], /, *sequences: Any) -> "SOp":
        """Apply a pure function to the elements of several sequences at each position.

        Args:
            function: Takes one element of each sequence.
            *sequences: Sequence expressions, constants or lists.

        Returns:
            The sequence of results.

        Raises:
            RaspError: If `function` is not callable or `sequences` is empty.
        """
        _require_callable(
            function if sequences else None, "x.map(function) or SOp.zip(function, a, b)"
        )
        return SOp("call", tuple(map(to_sop, sequences)), function)

    def map(self, f: Callable[[Any], Any]) -> "SOp":
        """Return the sequence of the pure function `f` applied to each element."""
        return SOp.zip(f, self)

    def has(self, v: Container[Any]) -> "SOp":
        """Return the Boolean sequence of whether each element is in `v`."""
        return self.map(lambda element: element in v)

    def round(self) -> "SOp":
        return self.map(round)

    __round__ = round

    def name(self, name: str) -> "SOp":
        """Return the same sequence, with `name` as the label of its unlabelled heads."""
        if not isinstance(name, str):
            raise RaspError("a name is a string")
        return SOp("name", (self,), name)

    @property
    def heads(self) -> int:
        return [node.op for node in sort_topologically(self)].count("head")

    def batch(self, sequences: Iterable[Sequence[Any]]) -> list[list[Any]]:
        """Evaluate this expression on several inputs.

        Args:
            sequences: Strings or lists, whose lengths may differ.

        Returns:
            One output list per input.

        Raises:
            RaspError: If an input is not a sequence.
        """
        return GraphEvaluation(
            sort_topologically(self), Batch(map(to_input_sequence, sequences)), ExecutionGuard()
        ).get_rows(self)

    def __call__(self, sequence: Sequence[Any]) -> Result:
        return Result(self.batch([sequence])[0], self)

    input = __call__


class Selector(Expression):
    """A Boolean matrix that defines which source positions each destination attends to."""

    __slots__ = ()
    pairwise = True

    def value(self, val: Any, default: Any = 0) -> SOp:
        """Return the attention head that aggregates `val` with this selector.

        Args:
            val: The sequence or constant to read at the selected sources.
            default: The result at a destination that selects no source.

        Returns:
            Per destination, `default`, the single selected element, or the sum of several.

        Raises:
            RaspError: If `default` is an expression.
        """
        if isinstance(default, Node):
            raise RaspError(
                "a default is a constant, not a sequence; write "
                "where(selector.value(1) > 0, selector.value(x), fallback)"
            )
        return SOp("head", (self, to_sop(val)), default)

    def map(self, fn: Callable[[Any], Any]) -> "Selector":
        return Selector("call", (self,), _require_callable(fn, "selector.map(function)"))

    def __call__(self, sequence: Sequence[Any]) -> Result:
        """Return the selection matrix for `sequence`, indexed [source][destination]."""
        evaluation = GraphEvaluation(
            sort_topologically(self), Batch([to_input_sequence(sequence)]), ExecutionGuard()
        )
        return Result(evaluation.compute_matrix(self).T.tolist(), self)

    input = __call__


class Side(Expression):
    """A key or a query: a sequence, marked as one side of a selector."""

    __slots__ = ()
    pairwise = True

    def _apply_unary(self, op: str) -> NoReturn:
        raise RaspError(f"put the operator inside the parentheses, as in {self.op}(-x)")


_PAIRWISE_TYPES = (Selector, Side)


def reject_sequence_function(*_: object) -> NoReturn:
    raise RaspError(
        "SOp(function) and raw(list) step outside the language; use x.map(f), "
        "SOp.zip(f, a, b), or indices.map(lambda i: table[i])"
    )


def _require_callable(value: Any, usage: str) -> Any:
    if not callable(value) or isinstance(value, Node):
        raise RaspError(f"write {usage}")
    return value


def to_input_sequence(sequence: Any) -> Any:
    if isinstance(sequence, Node):
        raise RaspError(
            "a program runs on a string or a list, not on another program; "
            "to compose, pass the sequence to a Python function, as in f(seq=g())"
        )
    if isinstance(sequence, np.ndarray):
        return sequence.tolist()
    if not isinstance(sequence, Sequence):
        raise RaspError(f"a program runs on a string or a list, not {type(sequence).__name__}")
    return sequence


def to_sop(value: Any) -> SOp:
    """Convert `value`, a sequence expression, a constant or a list, to a sequence expression."""
    if isinstance(value, SOp):
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, (int, float)) or (isinstance(value, str) and len(value) == 1):
        return SOp("constant", (), value)
    if isinstance(value, list | tuple | range):
        return SOp("table", (), value)
    if isinstance(value, str):
        raise RaspError(
            f"a string constant is one character, not {value[:20]!r}; to test for any of several "
            'write x.has("ab"), for a longer string write x.map(lambda _: "ab"), and to try a '
            'program on an input write f()("ab"), not f(seq="ab")'
        )
    if isinstance(value, Selector):
        raise RaspError("a selector is not a sequence; turn it into one with selector.value(x)")
    if isinstance(value, Side):
        raise RaspError(f"{value.op}(x) only goes in a selector, as in key(x) == query(y)")
    raise RaspError(f"expected a sequence, a number or one character, not {type(value).__name__}")


def _combine_operands(op: str, left: Any, right: Any) -> Expression:
    if not isinstance(left, _PAIRWISE_TYPES) and not isinstance(right, _PAIRWISE_TYPES):
        return SOp(op, (to_sop(left), to_sop(right)))
    sides = [operand for operand in (left, right) if isinstance(operand, Side)]
    if len(sides) == 2 and "key" in (left.op, right.op):
        return Selector(op, (left, query(right.operands[0]) if left.op == right.op else right))
    if sides:
        raise RaspError(
            "a selector compares one key with one query: wrap each side whole, constants and "
            "arithmetic included, as in key(x + 1) == query(0). Parenthesise each comparison "
            "beside & or |, as in selector & (key(mask) == query(True))"
        )
    if isinstance(left, SOp) or isinstance(right, SOp):
        raise RaspError(
            "a selector combines with selectors, not sequences; to keep the sources where "
            "`mask` holds write selector & (key(mask) == query(True))"
        )
    return Selector(op, tuple(x if isinstance(x, Selector) else to_sop(x) for x in (left, right)))


def key(x: Any) -> Side:
    """Return `x` as the key of a selector, which is read at the source position."""
    return Side("key", (to_sop(x),))


def query(x: Any) -> Side:
    """Return `x` as the query of a selector, which is read at the destination position."""
    return Side("query", (to_sop(x),))


def select(keylike: Any, querylike: Any, predicate: Callable[[Any, Any], Any]) -> Selector:
    """Build a selector from a predicate.

    Args:
        keylike: The sequence to read at the source position.
        querylike: The sequence to read at the destination position.
        predicate: Takes a key element and a query element.

    Returns:
        The selector of the pairs for which `predicate` is true.

    Raises:
        RaspError: If `predicate` is not callable.
    """
    _require_callable(predicate, "select(keys, queries, function)")
    return Selector("call", (key(keylike), query(querylike)), predicate)


def aggregate(sel: Selector, vallike: Any, default: Any = 0, name: str = "") -> SOp:
    """Return `sel.value(vallike, default)`, labelled with `name` if it is not empty."""
    if not isinstance(sel, Selector):
        raise RaspError("aggregate takes a selector first, such as key(x) == query(y)")
    head = sel.value(vallike, default)
    return head.name(name) if name else head


def where(pred: Any, t: Any, f: Any) -> SOp:
    """Return `t` where `pred` is truthy and `f` elsewhere. Both are evaluated at every position."""
    return SOp("where", (to_sop(pred), to_sop(t), to_sop(f)))


tokens = identity = SOp("tokens")
indices = SOp("indices")
