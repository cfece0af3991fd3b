"""Reduced-cost variable fixing. The items that remain free form a smaller knapsack, the core."""

from math import floor

import numpy as np

from engine.dp.knapsack.solver.lp_relaxation import ArrayInstance, Relaxation, Selection
from engine.dp.knapsack.solver.upper_bounds import compute_gcd


class Core:
    """The reduced instance, with the incumbent and the upper bound of the original one.

    `incumbent` and `upper_bound` use the original items and units. Every other attribute and
    argument uses those of `instance`.
    """

    def __init__(self, instance: ArrayInstance, incumbent: Selection, upper_bound: int) -> None:
        self.instance, self.incumbent, self.upper_bound = instance, incumbent, upper_bound
        self._items = np.arange(len(instance.weights))
        self._fixed = Selection(0, np.zeros(len(instance.weights), np.bool_))
        self._value_unit = 1

    @property
    def incumbent_value(self) -> int:
        return (self.incumbent.value - self._fixed.value) // self._value_unit

    @property
    def is_solved(self) -> bool:
        max_value = (self.upper_bound - self._fixed.value) // self._value_unit
        return self.instance.capacity < 0 or max_value <= self.incumbent_value

    def update_incumbent(self, solution: Selection) -> None:
        """Replace the incumbent with `solution` of the core, if that is better."""
        if solution.value > self.incumbent_value:
            selected = self._fixed.selected.copy()
            selected[self._items] = solution.selected
            self.incumbent = Selection(self._to_original_value(solution.value), selected)

    def fix_variables(self, cases: list[Relaxation], max_free_fraction: float) -> bool:
        """Fix the items whose cost exceeds the gap.

        Args:
            cases: Relaxations such that one of them bounds each improving solution.
            max_free_fraction: Nothing is fixed if a larger fraction of items would remain free.

        Returns:
            Whether the core was reduced or solved.
        """
        value = self.incumbent_value
        bounds = (case.break_solution.value + floor(case.max_gain) for case in cases)
        bound = self._to_original_value(max(bounds, default=value))
        self.upper_bound = min(self.upper_bound, bound)
        if self.is_solved:
            return True
        cases = [case for case in cases if case.compute_gap(value) >= 0]
        selected = cases[0].break_solution.selected
        free = np.zeros_like(selected)
        for case in cases:
            differs = case.break_solution.selected != selected
            free |= (case.costs <= case.compute_gap(value)) | differs
        if np.count_nonzero(free) > max_free_fraction * len(free):
            return False

        weights, values, capacity = self.instance
        free &= weights > 0
        fixed = selected & ~free
        self._fixed.selected[self._items] = fixed
        self._fixed = self._fixed._replace(value=self._to_original_value(int(values.dot(fixed))))
        capacity -= int(weights.dot(fixed))
        (kept,) = np.nonzero(free & (weights <= capacity))
        self._items = self._items[kept]
        self._divide_by_gcds(ArrayInstance(weights[kept], values[kept], capacity))
        return True

    def _divide_by_gcds(self, instance: ArrayInstance) -> None:
        """Divide `instance` by its GCDs, so the capacity rounds down and a gain is at least 1."""
        weight_unit, value_unit = compute_gcd(instance.weights), compute_gcd(instance.values)
        weights, values = instance.weights // weight_unit, instance.values // value_unit
        self.instance = ArrayInstance(weights, values, instance.capacity // weight_unit)
        self._value_unit *= value_unit

    def _to_original_value(self, value: int) -> int:
        return self._fixed.value + self._value_unit * value
