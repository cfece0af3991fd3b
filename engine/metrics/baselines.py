"""The heuristic baseline (`floor`) and the optimal baseline (`ceiling`) of a task or a level.

Scores are compared with them on the *comparison metric*: the reward or, in a stochastic game, its
variance-reduced (luck-free) form. A horizon is fitted to *success*: whether the task was solved or,
in such a game, a low-variance luck-free metric.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Annotated, NamedTuple

from pydantic import Field

from engine.game import AnyGame, Score, Task

CEILING_PLAYER = "optimal"
FLOOR_PLAYERS = ("shortcut", "random")
"""The players that define the heuristic baseline. Every game has at least one of them."""


class BaselineGap(NamedTuple):
    floor: float
    ceiling: float

    def normalize_score(self, score: float) -> float | None:
        """Scale `score` so that `floor` is 0 and `ceiling` is 1, or return None if within 1%."""
        if self.ceiling <= self.floor or math.isclose(self.ceiling, self.floor, rel_tol=0.01):
            return None
        return (score - self.floor) / (self.ceiling - self.floor)


@dataclass(frozen=True)
class LevelBaseline:
    """The baselines of a level in units of success, and its median depth."""

    floors: Annotated[dict[str, float], Field(min_length=1)]
    """The mean success of each heuristic player."""
    ceiling: float
    depth: float | None

    @property
    def floor(self) -> float:
        return max(self.floors.values())

    def scale_success(self, success: float) -> float:
        """Return `success` as a fraction of the optimal baseline."""
        return success / self.ceiling if self.ceiling > 0 else 0.0


def get_floor_players(game: AnyGame) -> list[str]:
    return [name for name in FLOOR_PLAYERS if name in game.players]


def get_comparison_value(
    game: AnyGame | type[AnyGame], reward: float, metrics: Mapping[str, float]
) -> float:
    return reward if game.luck_free_metric is None else metrics[game.luck_free_metric]


def get_success(game: AnyGame | type[AnyGame], solved: bool, metrics: Mapping[str, float]) -> float:
    metric = game.horizon_metric or game.luck_free_metric
    return float(solved) if metric is None else metrics[metric]


def score_player(game: AnyGame, task: Task, player_name: str) -> Score:
    return game.score(task, game.play(task, game.players[player_name]))


def play_task_baselines(game: AnyGame, task: Task) -> dict[str, float]:
    """Return each baseline player's comparison metric on `task`."""
    scores = {
        name: score_player(game, task, name) for name in (CEILING_PLAYER, *get_floor_players(game))
    }
    return {
        name: get_comparison_value(game, score.reward, score.metrics)
        for name, score in scores.items()
    }


def measure_level_baseline(
    game: AnyGame, tasks: Sequence[Task], depth_sample_size: int = 8
) -> LevelBaseline:
    """Play the baseline players on `tasks`, which are all of one level."""

    def measure_success(player_name: str) -> float:
        scores = (score_player(game, task, player_name) for task in tasks)
        return fmean(get_success(game, score.solved, score.metrics) for score in scores)

    floors = {name: measure_success(name) for name in get_floor_players(game)}
    # In a deterministic game, the optimal player solves every task.
    ceiling = 1.0 if game.luck_free_metric is None else measure_success(CEILING_PLAYER)
    return LevelBaseline(
        floors, ceiling, compute_median_depth(map(game.depth, tasks[:depth_sample_size]))
    )


def merge_level_baselines(baselines: Sequence[LevelBaseline]) -> LevelBaseline:
    """Return the mean of `baselines`, which were measured on different tasks of one level."""
    if all(baseline == baselines[0] for baseline in baselines):
        return baselines[0]
    return LevelBaseline(
        floors={
            name: fmean(baseline.floors.get(name, baseline.floor) for baseline in baselines)
            for name in sorted({name for baseline in baselines for name in baseline.floors})
        },
        ceiling=fmean(baseline.ceiling for baseline in baselines),
        depth=compute_median_depth(baseline.depth for baseline in baselines),
    )


def compute_median_depth(depths: Iterable[float | None]) -> float | None:
    known = [float(depth) for depth in depths if depth is not None]
    return median(known) if known else None
