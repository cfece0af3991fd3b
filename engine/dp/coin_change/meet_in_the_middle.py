"""Meet-in-the-middle for coin change: a bidirectional breadth-first search over amounts.

Layer j holds the distinct amounts that exactly j coins make. The backward search from the target
has the same layers, so k coins make the target if an amount in layer floor(k / 2) has its
complement in layer ceil(k / 2). The work depends on the number of coins, not on their size.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


class StateLimitError(Exception):
    """The layers exceed the caller's state limit."""


class Layer(NamedTuple):
    amounts: Ints
    """The amounts in this layer, distinct and ascending."""
    last_indices: Ints
    """For each amount, the minimum index of the largest coin in any multiset that makes it."""


class SearchStep(NamedTuple):
    coin_count: int
    layers: list[Layer]
    """The layers up to ceil(`coin_count` / 2)."""
    halves: tuple[list[int], list[int]] | None
    """Two lists with `coin_count` coins in total that make the target, if any exist."""


def find_min_change(
    coins: Sequence[int], target: int, max_states: int, max_count: int | None = None
) -> tuple[int, ...] | None:
    """Return the fewest `coins` that make `target`, ascending.

    Args:
        coins: Distinct denominations in ascending order. There is at least one.
        target: The amount to make.
        max_states: The limit on the total size of the layers.
        max_count: If given, longer solutions are not searched for.

    Returns:
        The coins, or None if there is no solution.

    Raises:
        StateLimitError: The search needs more than `max_states` states.
    """
    for step in generate_search_steps(coins, target, max_states):
        if step.halves is not None:
            return tuple(sorted(step.halves[0] + step.halves[1]))
        if step.coin_count == max_count:
            break
    return None


def generate_search_steps(
    coins: Sequence[int], target: int, max_states: int
) -> Iterator[SearchStep]:
    """Yield the result for each coin count from 0, until the smallest coins exceed `target`.

    The arguments and errors are those of `find_min_change`.
    """
    # Layer j has at least j * (len(coins) - 1) + 1 amounts, and all of these layers are needed.
    min_layer_count = target // coins[-1] // 2
    if min_layer_count * (2 + min_layer_count * (len(coins) - 1)) > 2 * max_states:
        raise StateLimitError
    coin_array = np.array(coins, np.int64)
    layers = [Layer(np.zeros(1, np.int64), np.zeros(1, np.int64))]
    for coin_count in count():
        if coin_count * coins[0] > target:
            return
        if coin_count % 2:
            layers.append(_extend_layer(layers[-1], coin_array, target, max_states))
            max_states -= len(layers[-1].amounts)
        smaller, larger = layers[coin_count // 2].amounts, layers[-1].amounts
        if not len(larger):
            return
        complements = target - smaller
        matches = complements[
            larger.take(larger.searchsorted(complements), mode="clip") == complements
        ]
        halves = None
        if len(matches):
            halves = (
                _trace_coins(layers[: coin_count // 2 + 1], coins, target - int(matches[0])),
                _trace_coins(layers, coins, int(matches[0])),
            )
        yield SearchStep(coin_count, layers, halves)


def _extend_layer(layer: Layer, coins: Ints, target: int, max_states: int) -> Layer:
    """Return the next layer, by adding `coins` to each amount of `layer`.

    A coin is added if it fits in `target` and is at least that amount's largest coin.
    """
    ends = coins.searchsorted(target - layer.amounts, "right")
    child_counts = np.maximum(ends - layer.last_indices, 0)
    if (total := int(child_counts.sum())) > max_states:
        raise StateLimitError
    offsets = child_counts.cumsum() - child_counts
    indices = np.arange(total) + (layer.last_indices - offsets).repeat(child_counts)
    # One key sorts by amount and then by index. It fits: 10^12 < 2^40, and 10^6 coins < 2^20.
    index_bits = len(coins).bit_length()
    keys = (layer.amounts.repeat(child_counts) + coins[indices]) << index_bits | indices
    keys.sort()
    keys = keys[np.diff(keys >> index_bits, prepend=-1) != 0]
    return Layer(keys >> index_bits, keys & (1 << index_bits) - 1)


def _trace_coins(layers: list[Layer], coins: Sequence[int], amount: int) -> list[int]:
    """Return coins that make `amount`, which is in the last of `layers`."""
    used = []
    for layer in reversed(layers[1:]):
        used.append(coins[layer.last_indices[layer.amounts.searchsorted(amount)]])
        amount -= used[-1]
    return used
