"""0-1 knapsack: the most valuable set of items within a weight capacity."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import model_validator

from engine.dp.knapsack.columns import Column, to_array
from engine.dp.shared.instance import Amount, Instance, InvalidWitnessError, Solution
from engine.dp.shared.numbers import format_entry
from engine.errors import InputError


class Knapsack(Instance):
    """A 0-1 knapsack instance. Its witness is the 1-based item numbers."""

    type: Literal["knapsack"] = "knapsack"
    weights: Column
    values: Column
    capacity: Amount

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if len(self.weights) != len(self.values):
            raise InputError(
                f"weights and values must have equal lengths, "
                f"got {len(self.weights)} and {len(self.values)}"
            )
        return self

    @property
    def halves(self) -> tuple[slice, slice]:
        """The two ranges of item indices that meet-in-the-middle enumerates separately."""
        middle = len(self.weights) // 2
        return slice(0, middle), slice(middle, len(self.weights))

    def evaluate_witness(self, witness: Sequence[int]) -> int:
        selected: set[int] = set()
        for item in witness:
            if not 1 <= item <= len(self.weights):
                raise InvalidWitnessError(
                    f"item {format_entry(item)} is not one of 1 to {len(self.weights)}"
                )
            if item in selected:
                raise InvalidWitnessError(f"item {item} is taken twice")
            selected.add(item)
        weight = sum(self.weights[item - 1] for item in selected)
        if weight > self.capacity:
            raise InvalidWitnessError(
                f"the items weigh {weight}, over the capacity of {self.capacity}"
            )
        return sum(self.values[item - 1] for item in selected)

    def _compute_optimum(self) -> Solution:
        from engine.dp.knapsack.solver.lp_relaxation import ArrayInstance
        from engine.dp.knapsack.solver.pipeline import solve_knapsack

        best = solve_knapsack(
            ArrayInstance(to_array(self.weights), to_array(self.values), self.capacity)
        )
        return Solution(best.value, tuple((best.selected.nonzero()[0] + 1).tolist()))
