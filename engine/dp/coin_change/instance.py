"""Coin change: the fewest coins that add up to a target, with any number of each."""

from collections.abc import Sequence
from typing import Literal

from pydantic import field_validator

from engine.dp.shared.instance import Amount, Amounts, Instance, InvalidWitnessError, Solution
from engine.dp.shared.numbers import format_entry
from engine.errors import InputError


class CoinChange(Instance):
    """A coin change instance. Its witness is the coins, in ascending order."""

    type: Literal["coin_change"] = "coin_change"
    coins: Amounts
    target: Amount

    @field_validator("coins")
    @classmethod
    def _check_positive(cls, coins: tuple[int, ...]) -> tuple[int, ...]:
        if 0 in coins:
            raise InputError("each denomination must be at least 1, got 0")
        return coins

    @property
    def usable_coins(self) -> list[int]:
        """The distinct denominations that are at most the target, ascending."""
        return sorted({coin for coin in self.coins if coin <= self.target})

    def evaluate_witness(self, witness: Sequence[int]) -> int:
        if unknown := set(witness).difference(self.coins):
            raise InvalidWitnessError(
                f"coin {format_entry(min(unknown))} is not one of the denominations"
            )
        if (total := sum(witness)) != self.target:
            raise InvalidWitnessError(f"the coins add up to {total}, not {self.target}")
        return len(witness)

    def _compute_optimum(self) -> Solution:
        from engine.dp.coin_change.solver import solve_coin_change

        change = solve_coin_change(self.usable_coins, self.target)
        return Solution(None if change is None else len(change), change)
