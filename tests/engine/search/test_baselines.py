import numpy as np
import pytest

from engine.search.baselines import choose_batch_size, compute_shortcut_reward
from engine.search.rules import Guess, Ping
from tests.engine.search.moves import create_rules, load_fog
from tests.engine.search.oracles import evaluate_policy


@pytest.mark.parametrize(
    "parameters",
    [(2, 0, 1, 4, 90), (3, 1, 2, 4, 90), (1, 2, 2, 2, 50), (0, 1, 1, 4, 9), (2, 1, 1, 1, 9)],
)
def test_shortcut_reward_matches_exhaustive_enumeration(parameters):
    rules = create_rules(*parameters)
    edge, k = rules.target_range, choose_batch_size(rules)

    def choose_action(samples):
        if k and not samples:
            return [Ping(-edge, -edge, k), Ping(-edge, edge, k)]
        u, v = (
            sum(s[2] - 2 * edge for s in part) / (k or 1) for part in (samples[:k], samples[k:])
        )
        return Guess(*(max(-edge, min(edge, round(total / 2))) for total in (u + v, u - v)))

    assert compute_shortcut_reward(rules) == pytest.approx(evaluate_policy(rules, choose_action))


@pytest.mark.slow
def test_shortcut_reward_matches_the_mean_of_played_episodes():
    game = load_fog(level=0)
    tasks = map(game.task, range(1000))
    rewards = [game.score(task, game.play(task, game.players["shortcut"])).reward for task in tasks]
    expected = compute_shortcut_reward(game.settings.get_rules())
    assert np.mean(rewards) == pytest.approx(expected, abs=3 * np.std(rewards) / 1000**0.5)


@pytest.mark.parametrize(("level", "ceiling"), [(3, 551), (4, 535), (5, 517)])
def test_level_baseline_matches_a_vectorized_monte_carlo_estimate(level, ceiling):
    game, rng, episode_count = (
        load_fog(level=level, reward_scale=0.5),
        np.random.default_rng(0),
        100_000,
    )
    rules = game.settings.get_rules()
    edge, k = rules.target_range, choose_batch_size(rules)
    x, y = rng.integers(-edge, edge + 1, (2, episode_count))
    d = rng.integers(rules.d_min, rules.d_max + 1, episode_count)
    u, v = (
        (k * diagonal + sum(rng.integers(-d, d + 1) for _ in range(k))) / k
        for diagonal in (x + y, x - y)
    )
    guess_x, guess_y = (np.round(total / 2).clip(-edge, edge) for total in (u + v, u - v))
    floor = 600 * np.mean((guess_x == x) & (guess_y == y)) - 2 * k  # standard error under 1
    assert game.get_level_baseline() == (pytest.approx(floor, abs=3), pytest.approx(ceiling, abs=1))


def test_there_is_no_level_baseline_without_a_value_table():
    assert load_fog(d_min=0, d_max=100, max_pings=1000).get_level_baseline() is None
