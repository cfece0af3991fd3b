"""The difficulty levels. The noise radius grows, so the optimal policy needs more samples.

`correct_reward` is constant, so rewards are comparable across levels. From level 3, `max_pings` is
slightly over twice the depth: the optimal policy rarely exhausts it, and at level 10 using all of
it yields under half of the optimal baseline. The board grows with the noise to limit edge effects.
"""

from engine.search.rules import Rules

CORRECT_REWARD = 600


def _create_rules(d_min: int, d_max: int, target_range: int, max_pings: int) -> Rules:
    return Rules(
        target_range=target_range,
        d_min=d_min,
        d_max=d_max,
        max_pings=max_pings,
        correct_reward=CORRECT_REWARD,
    )


DEFAULT_RULES = _create_rules(4, 9, target_range=50, max_pings=100)

LEVELS = (
    # At d = 3, averaging the samples already achieves over 80% of the optimal baseline.
    _create_rules(4, 4, target_range=50, max_pings=100),
    _create_rules(4, 5, target_range=50, max_pings=100),
    _create_rules(4, 6, target_range=50, max_pings=100),
    DEFAULT_RULES,
    _create_rules(6, 12, target_range=100, max_pings=120),
    _create_rules(8, 16, target_range=150, max_pings=150),
    _create_rules(10, 21, target_range=200, max_pings=180),
    _create_rules(14, 28, target_range=250, max_pings=230),
    _create_rules(18, 36, target_range=300, max_pings=280),
    _create_rules(23, 45, target_range=400, max_pings=340),
    _create_rules(28, 55, target_range=500, max_pings=420),
)

RULES_CACHE_SIZE = len(LEVELS) + 5
"""Entries in each cache of solved tables: every level, and a few custom rules."""
