"""The worked solution of knapsack: the Pareto front after each item, or meet-in-the-middle."""

from collections.abc import Generator

from engine.dp.answer import Answer
from engine.dp.knapsack.columns import to_array
from engine.dp.knapsack.instance import Knapsack
from engine.dp.shared.formatting import join_with_spaces
from engine.dp.shared.spec import SolutionMethod, Steps, WorkedSolutionSpec

MAX_TABLE_CAPACITY = 10_000
"""Up to this capacity the table is shown, even where meet-in-the-middle has fewer states."""

State = tuple[int, int]
LastItems = dict[State, int]
"""Maps each state to the number of the item that created it, or to 0 for the empty state."""


def _list_states(instance: Knapsack, items: slice) -> Generator[str, None, LastItems]:
    """Yield a line with the new states of each of `items`."""
    from engine.dp.knapsack.states import generate_fronts

    weights, values = instance.weights, instance.values
    fronts = generate_fronts(weights[items], values[items], instance.capacity)
    next(fronts)
    last_items = {(0, 0): 0}
    yield "Start: (0,0)"
    for item, (front, _) in enumerate(fronts, items.start + 1):
        new = [(w, v) for w, v in front.tolist() if (w, v) not in last_items]
        last_items |= dict.fromkeys(new, item)
        states = " ".join(f"({w},{v})" for w, v in new) or "nothing"
        yield f"Item {item} ({weights[item - 1]},{values[item - 1]}) adds: {states}"
    return last_items


def _trace_items(
    instance: Knapsack, last_items: LastItems, w: int, v: int
) -> Generator[str, None, list[int]]:
    """Yield the traceback of the state (`w`, `v`), and return its item numbers, ascending."""
    selected = []
    while item := last_items[w, v]:
        previous = w - instance.weights[item - 1], v - instance.values[item - 1]
        yield f"({w},{v}) came with item {item}, from ({previous[0]},{previous[1]})."
        w, v = previous
        selected.append(item)
    return selected[::-1]


def _generate_table_steps(instance: Knapsack) -> Steps:
    last_items = yield from _list_states(instance, slice(0, len(instance.weights)))
    w, v = max(last_items, key=lambda state: (state[1], -state[0]))
    yield f"The most valuable state is ({w},{v}). Walking back:"
    return Answer(v, (yield from _trace_items(instance, last_items, w, v)))


def _generate_meet_in_the_middle_steps(instance: Knapsack) -> Steps:
    from engine.dp.knapsack.states import pair_fronts

    yield "First half:"
    first_items = yield from _list_states(instance, instance.halves[0])
    yield "Second half:"
    second_items = yield from _list_states(instance, instance.halves[1])
    pairing = pair_fronts(to_array(instance.weights), to_array(instance.values), instance.capacity)
    yield f"Totals, from the lightest first state: {join_with_spaces(pairing.totals.tolist())}"
    best = pairing.totals.argmax()
    (w, v), (other_w, other_v) = pairing.states[best].tolist(), pairing.complements[best].tolist()
    yield f"The greatest is {v + other_v}, from ({w},{v}) and ({other_w},{other_v}). Walking back:"
    selected = yield from _trace_items(instance, first_items, w, v)
    selected += yield from _trace_items(instance, second_items, other_w, other_v)
    return Answer(v + other_v, selected)


def _select_method(instance: Knapsack) -> SolutionMethod[Knapsack]:
    """Select the method for `instance` from its state bounds.

    A front has at most one state per weight, and a half of n items has at most 2^(n/2).
    """
    has_sparse_weights = instance.capacity >> len(instance.weights) // 2 > 1
    is_large = instance.capacity > MAX_TABLE_CAPACITY
    return _MEET_IN_THE_MIDDLE if is_large and has_sparse_weights else _TABLE


def _format_hint(instance: Knapsack) -> str | None:
    items = instance.optimum.witness
    return f"One best packing holds item {items[0]}." if items else None


_TABLE = SolutionMethod(
    "Take the items in order and keep the undominated (weight, value) states. For each item, "
    "add it to every state that has room, then drop any state for which another is at most "
    "as heavy and at least as valuable. Each line has the new states that are kept.",
    _generate_table_steps,
)
_MEET_IN_THE_MIDDLE = SolutionMethod(
    "Meet in the middle. Split the items into two halves, and list the undominated (weight, value) "
    "states of each half, item by item. Pair each state of the first half with the heaviest state "
    "of the second half that fits with it. The pair with the greatest total value is optimal.",
    _generate_meet_in_the_middle_steps,
)
WORKED_SOLUTION = WorkedSolutionSpec(_select_method, _format_hint, max_level=16, max_difficulty=18)
