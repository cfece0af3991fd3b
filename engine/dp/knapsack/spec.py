"""The `ProblemSpec` of knapsack."""

from collections.abc import Sequence

from engine.dp.knapsack.instance import Knapsack
from engine.dp.knapsack.worked_solution import WORKED_SOLUTION
from engine.dp.shared.formatting import build_table
from engine.dp.shared.instance import Solution
from engine.dp.shared.numbers import INT_LIST_CODEC, extract_ints, parse_int_list
from engine.dp.shared.spec import InstanceGenerator, ProblemSpec, PromptSpec, ReplySpec
from engine.game import Problem
from engine.views import Text, View


def _format_data(instance: Knapsack) -> str:
    pairs = enumerate(zip(instance.weights, instance.values, strict=True), 1)
    items = [f"Item {item}: weight={w}, value={v}" for item, (w, v) in pairs]
    return "\n".join([*(items or ["There are no items."]), f"Capacity: {instance.capacity}"])


def _parse_data(lines: list[str]) -> Problem:
    *items, capacity = extract_ints(lines)
    return {"weights": items[1::3], "values": items[2::3], "capacity": capacity}


def _build_views(instance: Knapsack, solution: Solution) -> list[View]:
    rows = [[n, instance.weights[n - 1], instance.values[n - 1]] for n in solution.witness]
    weight = sum(row[1] for row in rows)
    summary = f"Value {solution.value}, with weight {weight} of {instance.capacity}."
    return [Text("Knapsack", summary), *build_table("Items", ["item", "weight", "value"], rows)]


def _compare_with_optimum(instance: Knapsack, witness: Sequence[int]) -> list[View]:
    """Show the totals of the known items in `witness`, and those that only one side selects."""
    given = {item for item in witness if 1 <= item <= len(instance.weights)}
    weight = sum(instance.weights[item - 1] for item in given)
    value = sum(instance.values[item - 1] for item in given)
    rows = [
        [n, instance.weights[n - 1], instance.values[n - 1], "answer" if n in given else "optimum"]
        for n in sorted(given.symmetric_difference(instance.optimum.witness))
    ]
    return [
        Text("Given answer", f"Value {value}, with weight {weight} of {instance.capacity}."),
        *build_table("Items that differ", ["item", "weight", "value", "only in"], rows),
    ]


def _load_generator() -> InstanceGenerator[Knapsack]:
    from engine.dp.knapsack import generator

    return generator


KNAPSACK = ProblemSpec(
    Knapsack,
    PromptSpec(
        goal="0-1 knapsack. Choose items with the greatest total value whose total weight is at "
        "most the capacity. Each item can be taken once.",
        format_data=_format_data,
        parse_data=_parse_data,
        answer_format="[item numbers], total value",
        example="were items 2 and 4 worth 250, you would write <solution>[2, 4], 250</solution>",
        partial_credit="for at least {} of the best value",
    ),
    ReplySpec(
        value_words="value values val v worth profit points dollars sum totaling totalling",
        detail_words="weight weights weighing wt w kg capacity limit item items",
        parse_list=lambda list_text, _instance, _claimed: parse_int_list(list_text),
    ),
    WORKED_SOLUTION,
    INT_LIST_CODEC,
    _build_views,
    _load_generator,
    _compare_with_optimum,
)
