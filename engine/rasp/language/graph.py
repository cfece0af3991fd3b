"""The computation graph of a program, which is independent of its input.

A node stands for one element per position or, if it is `pairwise`, for one per pair of positions.
Its `op` is one of:

    tokens, indices, constant   the sources; a constant's value is its `payload`
    table                       a list in `payload`, with an element for each position
    add, lt, invert, ...        a function of the `operator` module, applied element by element
    call                        the same, with the function in `payload`
    where                       a choice between two operands
    name                        its operand, labelled with `payload`
    key, query                  a sequence, read at a pair's source or destination
    head                        a selector and its values, with the default in `payload`
"""

from collections.abc import Callable
from typing import Any


class Node:
    __slots__ = ("layers", "line", "op", "operands", "payload")
    pairwise = False

    def __init__(self, op: str, operands: tuple["Node", ...] = (), payload: Any = None) -> None:
        self.op = op
        self.operands = operands
        self.payload = payload
        layers = 0
        for operand in operands:
            if operand.layers > layers:
                layers = operand.layers
        self.layers: int = layers + (op == "head")
        self.line = 0  # the source line that created the node, if it was created in the sandbox


def set_node_lines(root: Node, line: int) -> None:
    """Set `line` on the nodes under `root` that have none, for errors raised during evaluation."""
    stack = [root]
    while line and stack:
        node = stack.pop()
        if node.op not in ("tokens", "indices") and not node.line:  # shared singletons
            node.line = line
            stack += node.operands


def sort_topologically(
    root: Node, should_descend: Callable[[Node], bool] | None = None
) -> list[Node]:
    """Return the nodes under `root` in post-order, by an iterative depth-first search.

    The operands of a node are skipped if `should_descend` is given and returns False for it.
    """
    order: list[Node] = []
    path: list[Node] = []
    visited: set[int] = set()
    stack: list[Node | None] = [root]  # None marks the end of the operands of `path[-1]`
    while stack:
        if (node := stack.pop()) is None:
            order.append(path.pop())
        elif id(node) not in visited:
            visited.add(id(node))
            if node.operands and (should_descend is None or should_descend(node)):
                path.append(node)
                stack.append(None)
                stack += node.operands[::-1]
            else:
                order.append(node)
    return order


def list_labelled_heads(root: Node) -> list[tuple[Node, str]]:
    """Return the heads under `root`, sorted by layer, each with its nearest label or ""."""
    labels: dict[int, str] = {}
    nodes = sort_topologically(root)
    for node in reversed(nodes):
        label = node.payload if node.op == "name" else labels.get(id(node), "")
        if label:
            labels.update((id(operand), label) for operand in node.operands)
    heads = sorted((node for node in nodes if node.op == "head"), key=lambda node: node.layers)
    return [(head, labels.get(id(head), "")) for head in heads]
