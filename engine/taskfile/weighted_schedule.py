"""A deterministic weighted round-robin schedule over games."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from numbers import Real

from engine.errors import InputError
from engine.registry import get_game_class

MAX_CYCLE_SCALE = 10_000
"""Weights are rounded to about one part in this many."""
MAX_WEIGHT = 1e30


class WeightedSchedule:
    """An infinite sequence of game ids that repeats one cycle, with each game evenly spaced."""

    def __init__(self, ids: Sequence[str], weights: Mapping[str, float] | None = None) -> None:
        """Schedule `ids` by `weights`, which default to 1. Invalid weights raise `InputError`."""
        self.weights = _validate_weights(ids, weights or {})
        max_weight = max(self.weights.values())
        ratios = {
            env: Fraction(weight / max_weight).limit_denominator(MAX_CYCLE_SCALE)
            for env, weight in self.weights.items()
        }
        scale = min(math.lcm(*(ratio.denominator for ratio in ratios.values())), MAX_CYCLE_SCALE)
        self._counts = {env: round(ratio * scale) for env, ratio in ratios.items()}
        entries = [(env, rank) for env, count in self._counts.items() for rank in range(count)]
        self._cycle = sorted(entries, key=lambda entry: (entry[1] + 0.5) / self._counts[entry[0]])

    def get_entry(self, index: int) -> tuple[str, int]:
        """Return the game id at `index`, and the number of its earlier occurrences."""
        cycle_count, offset = divmod(index, len(self._cycle))
        env, rank = self._cycle[offset]
        return env, cycle_count * self._counts[env] + rank

    def count_entries(self, env: str, length: int) -> int:
        """Return how often `env` occurs in the first `length` entries."""
        cycle_count, remainder = divmod(length, len(self._cycle))
        remainder_count = sum(entry_env == env for entry_env, _ in self._cycle[:remainder])
        return cycle_count * self._counts[env] + remainder_count


def _validate_weights(ids: Sequence[str], weights: Mapping[str, float]) -> dict[str, float]:
    if not isinstance(weights, Mapping):
        raise InputError(f"weights must map ids to numbers, got {type(weights).__name__}")
    validated = dict.fromkeys(ids, 1.0)
    for name, weight in weights.items():
        if (env := get_game_class(name).id) not in validated:
            raise InputError(f"weights: {name} is not one of the games ({', '.join(ids)})")
        is_number = isinstance(weight, Real) and not isinstance(weight, bool)
        if not (is_number and 0 <= weight <= MAX_WEIGHT):
            raise InputError(
                f"weights: {name} must be a number from 0 to {MAX_WEIGHT:g}, got {weight!r}"
            )
        validated[env] = float(weight)
    if not any(validated.values()):
        raise InputError(f"weights: at least one game needs a weight above 0, got {validated}")
    return validated
