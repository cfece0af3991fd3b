"""Frozen benchmark suites. A change to a suite's tasks, counts or budget needs a new name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from engine.errors import InputError


@dataclass(frozen=True)
class SuiteGame:
    settings: Mapping[str, Any]
    episode_count: int
    """The maximum number of adaptive episodes for each variant."""
    is_scored: bool
    """Whether its horizons enter the suite's score, or are only shown beside it."""


@dataclass(frozen=True)
class Suite:
    name: str
    games: Mapping[str, SuiteGame]
    max_episode_tokens: int


_EVAL_SPLIT = {"split": "eval", "seed": 42}
_DP_TYPES = ["knapsack", "lcs", "coin_change", "edit_distance", "path_counting"]

STANDARD_V1 = Suite(
    name="standard-v1",
    games={
        "logic-puzzle-solver": SuiteGame(_EVAL_SPLIT, 100, is_scored=True),
        "dynamic-programming": SuiteGame(
            _EVAL_SPLIT | {"problem_types": _DP_TYPES}, 100, is_scored=True
        ),
        "transformerpuzzles": SuiteGame(_EVAL_SPLIT, 40, is_scored=False),
        "vf-thick-fog": SuiteGame(_EVAL_SPLIT, 40, is_scored=False),
    },
    max_episode_tokens=32_768,
)
SUITES = {STANDARD_V1.name: STANDARD_V1}


def get_suite(name: str) -> Suite:
    """Return the suite called `name`, or raise `InputError`."""
    if name not in SUITES:
        raise InputError(f"--suite: unknown suite {name!r}; choose from {', '.join(SUITES)}")
    return SUITES[name]
