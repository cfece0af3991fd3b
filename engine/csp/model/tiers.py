"""The names of the difficulty tiers, which `solvers.difficulty` defines."""

from typing import Literal, get_args

Tier = Literal["easy", "medium", "hard", "expert"]
TIERS: tuple[Tier, ...] = get_args(Tier)
