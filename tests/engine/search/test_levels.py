from itertools import pairwise
from statistics import fmean

import pytest

from engine import InputError
from engine.search.levels import LEVELS
from engine.search.solvers import policy
from tests.engine.search.moves import load_fog

GAME = load_fog()


def compute_mean_metric(game, player, metric, episodes):
    tasks = map(game.task, range(episodes))
    return fmean(game.score(t, game.play(t, game.players[player])).metrics[metric] for t in tasks)


def test_depth_grows_steadily_to_ten_times_the_first_levels():
    depths = [GAME.depth(GAME.at_level(level).task(0)) for level in range(GAME.levels)]
    assert len(depths) == 11 and depths[-1] > 10 * depths[0]
    assert all(1.15 < after / before < 1.5 for before, after in pairwise(depths))


@pytest.mark.parametrize(("level", "episodes"), [(0, 100), (6, 12), (10, 3)])
def test_optimal_play_matches_the_depth_and_exceeds_the_heuristic_baseline(level, episodes):
    game = load_fog(level=level)
    depth, ceiling = (
        game.depth(game.task(0)),
        compute_mean_metric(game, "optimal", "luck_free_reward", episodes),
    )
    assert compute_mean_metric(game, "optimal", "pings_number", episodes) == pytest.approx(
        depth, rel=0.25
    )
    assert (
        ceiling > 300
        and compute_mean_metric(game, "shortcut", "expected_reward", episodes) < 0.8 * ceiling
    )


def test_levels_and_splits_share_no_noise():
    games = [
        load_fog(level=level, split=split) for level in (0, 1, 3) for split in ("eval", "train")
    ]
    tasks = [game.task(index) for game in [GAME, *games] for index in range(30)]
    assert len({task.noise_seed for task in tasks}) == len({task.id for task in tasks}) == 210


def test_at_level_sets_the_task_level_and_keeps_other_settings():
    task = load_fog(actions="text", reward="regret").at_level(0).task(5)
    assert (task.facets, task.actions, task.reward) == ({"level": "0", "d": "4"}, "text", "regret")
    assert GAME.task_from_json(task.to_json()) == task


@pytest.mark.parametrize(
    "name", ["target_range", "d", "d_min", "d_max", "max_pings", "correct_reward"]
)
def test_level_conflicts_with_each_difficulty_setting(name):
    with pytest.raises(InputError, match=f"level cannot be combined with {name},"):
        load_fog(level=2, **{name: 5})


def test_the_policy_cache_holds_every_level(monkeypatch):
    monkeypatch.setattr(policy.Policy, "__init__", lambda self, rules: None)
    policy._build_cached_policy.cache_clear()
    try:
        first, second = (list(map(policy.get_policy, LEVELS)) for _ in range(2))
    finally:
        policy._build_cached_policy.cache_clear()
    assert first == second
