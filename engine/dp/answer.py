"""An answer as typed data: a player's action, and the result of parsing a reply."""

from collections.abc import Sequence
from dataclasses import dataclass

IMPOSSIBLE = -1
"""The value that answers an infeasible problem."""


@dataclass(frozen=True)
class Answer:
    value: int
    """The total value, the length, the number of coins, the path count or the distance."""
    solution: Sequence[int] | str = ()
    """The 1-based item numbers, the subsequence or the coins. Empty for a value-only answer."""
