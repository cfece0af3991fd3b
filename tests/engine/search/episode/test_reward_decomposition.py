import json
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from statistics import fmean, variance

import pytest

import engine
from engine.search.episode import reward_decomposition
from engine.search.rules import Guess, Ping
from engine.search.task import FogTask
from tests.engine.search.moves import (
    build_ping,
    build_reply,
    build_tool_calls,
    load_fog,
    play_turns,
)
from tests.engine.search.oracles import compute_optimal_value

GAME = load_fog(reward="regret")
TASK = GAME.task_from({"target": [12, -7], "d": 5, "noise_seed": 987654321})
CEILING = 551.15


def stop_when_confident(observation):
    cell, probability = observation.posterior().best()
    return (
        Guess(*cell)
        if probability > 0.4 or not observation.pings_left
        else Ping(1, len(observation.samples) - 1)
    )


def guess_from_last_reading(observation):
    return (
        Guess(observation.samples[-1].reading - 2, 1)
        if observation.samples
        else [Ping(0, 0, 2), Ping(0, 1)]
    )


def ping_until_low_reading(observation):
    return (
        Guess(1, 1) if observation.samples and observation.samples[-1].reading < 1 else Ping(1, 1)
    )


@pytest.mark.parametrize("work_limit", [reward_decomposition.MAX_LOOKAHEAD_WORK, 200])
@pytest.mark.parametrize(
    "policy", [stop_when_confident, guess_from_last_reading, ping_until_low_reading]
)
def test_every_policy_has_exactly_the_same_mean_under_all_rewards(policy, work_limit, monkeypatch):
    """Enumerate every target, d and noise sequence. A small `work_limit` skips lookaheads."""
    monkeypatch.setattr(reward_decomposition, "MAX_LOOKAHEAD_WORK", work_limit)
    monkeypatch.setattr(reward_decomposition, "RESERVED_WORK", 0)
    game = load_fog(target_range=1, d_min=0, d_max=1, max_pings=3, correct_reward=20)
    realized = expected = luck_free = control_variate = 0
    for x, y, d in product((-1, 0, 1), (-1, 0, 1), (0, 1)):
        task = game.task_from({"target": [x, y], "d": d})
        for noise in product(range(-d, d + 1), repeat=3):

            def compute_reading(task, x, y, sample_index, noise=noise):
                return abs(x - task.target[0]) + abs(y - task.target[1]) + noise[sample_index]

            monkeypatch.setattr(FogTask, "compute_reading", compute_reading)
            final = game.score(task, game.play(task, lambda m: game.say(policy(game.observe(m)))))
            probability, metrics = 1 / 18 / (2 * d + 1) ** 3, final.metrics
            realized += probability * final.reward
            expected += probability * metrics["expected_reward"]
            luck_free += probability * metrics["luck_free_reward"]
            control_variate += probability * abs(
                metrics["expected_reward"] - metrics["luck_free_reward"]
            )
    assert [expected, luck_free] == pytest.approx([realized] * 2, abs=1e-12)
    assert control_variate > 0.1


def test_the_optimal_baseline_is_the_value_of_the_best_corner_policy():
    game = load_fog(target_range=2, d_min=0, d_max=1, max_pings=5, correct_reward=30)
    best = compute_optimal_value(game.settings.get_rules(), [(-2, -2), (-2, 2)])
    assert game.score(game.task(0), []).metrics["regret"] == pytest.approx(best, abs=0.02)


def test_optimal_play_has_zero_regret_and_low_variance():
    scores = [
        GAME.score(t, GAME.play(t, GAME.players["optimal"])) for t in map(GAME.task, range(60))
    ]
    assert fmean(score.metrics["regret"] for score in scores) == pytest.approx(0, abs=0.3)
    assert variance(score.reward for score in scores) < 1
    assert variance(score.metrics["expected_reward"] for score in scores) > 50


def test_each_turn_gets_its_negated_regret_and_the_last_turn_adds_the_optimal_baseline():
    turns = [
        build_ping(50, 50),
        build_ping(50, -50),
        build_ping(50, 50, 40),
        build_ping(50, -50, 40),
        build_ping(0, 0, 10),
    ]
    messages = play_turns(GAME, TASK, [*turns, build_tool_calls("{}"), build_reply("0 0")])
    first, second, third, fourth, idle, invalid, guess = GAME.turn_rewards(TASK, messages)
    assert (first, second) == pytest.approx((0, 0), abs=0.05)
    assert -40 < third < -5 and -40 < fourth < -5
    assert (idle, invalid, guess) == pytest.approx((-10, 0, CEILING - 600), abs=0.02)
    final = GAME.score(TASK, messages)
    assert final.reward == pytest.approx(CEILING - final.metrics["regret"], abs=0.01)
    assert final.metrics == GAME.score(load_fog().task_from(TASK.problem), messages).metrics


def test_regret_is_not_clipped():
    """After samples at the center, a corner ping can have negative regret."""
    turns = [build_ping(0, 0, 10), build_ping(50, 50), build_ping(50, -50), build_reply("0 0")]
    assert any(max(GAME.turn_rewards(GAME.task(index), turns)[1:3]) > 0.5 for index in range(20))


@pytest.mark.parametrize("ending", [[], [build_reply("I give up.")], [build_ping(0, 0, 100)]])
def test_an_episode_without_a_guess_gets_only_the_sample_cost(ending):
    messages = play_turns(GAME, TASK, [build_ping(50, 50), *ending])
    assert GAME.score(TASK, messages).reward == sum(GAME.turn_rewards(TASK, messages)) == -1
    assert GAME.get_partial_reward(TASK, GAME.prompt(TASK)) == 0


@pytest.mark.parametrize("reward", ["realized", "expected", "regret"])
@pytest.mark.parametrize("turn_count", [1, 2, 4])
def test_an_abandoned_episode_keeps_no_reward(reward, turn_count):
    game = load_fog(reward=reward)
    env, total = engine.Env(game), 0
    env.reset(options={"index": 3})
    for _ in range(turn_count):
        _, turn_reward, terminated, _, _ = env.step(game.players["optimal"](env.messages))
        total += turn_reward
        assert not terminated and total < 0.5
    total += env.stop()[1]
    assert total == pytest.approx(game.score(env.task, env.messages).reward)


def test_a_truncated_guess_does_not_get_the_optimal_baseline():
    env = engine.Env(GAME)
    env.reset(options={"task": TASK})
    first = env.step(build_ping(50, 50))[1]
    _, last, _, truncated, _ = env.step(build_reply("Answer: 12 -7") | {"finish_reason": "length"})
    assert truncated and (first, last) == pytest.approx((0, -1))


@pytest.mark.parametrize("reward", ["realized", "expected", "regret"])
def test_cached_turn_rewards_agree_with_uncached_scores(reward, monkeypatch):
    monkeypatch.setattr(reward_decomposition, "_CACHE", reward_decomposition._DecompositionCache())
    monkeypatch.setattr(reward_decomposition, "MAX_CACHE_BYTES", 30_000)
    game = load_fog(reward=reward, reward_scale=0.5, actions="text", d=3)
    episodes = [(t, game.play(t, game.players["optimal"])) for t in map(game.task, range(6))]
    uncached = [game.score(*episode) for episode in episodes]

    with ThreadPoolExecutor(4) as pool:
        turn_rewards = list(pool.map(lambda episode: game.turn_rewards(*episode), episodes * 2))
    assert turn_rewards[:6] == turn_rewards[6:]
    assert [sum(turns) for turns in turn_rewards[:6]] == pytest.approx(
        [score.reward for score in uncached]
    )
    assert [game.score(*episode) for episode in episodes] == uncached
    assert [game.get_partial_reward(*episode) for episode in episodes] == [
        s.reward for s in uncached
    ]
    assert reward_decomposition._CACHE._bytes <= 30_000
    if reward != "regret":
        assert turn_rewards[0][0] == -len(game.observe(episodes[0][1][:4]).samples) / 2


def test_without_a_table_regret_is_relative_to_correct_reward():
    game = load_fog(d_min=0, d_max=100, max_pings=1000, reward="regret")
    final = game.score(game.task(0), [build_ping(0, 0, 5), build_reply("0 0")])
    assert final.reward == final.metrics["expected_reward"]
    assert final.metrics["regret"] == pytest.approx(600 - final.reward)
    assert game.depth(game.task(0)) is None


def test_recorded_episodes_keep_their_scores(shared_data):
    lines = (shared_data / "model_play" / "episodes.jsonl").read_text().splitlines()
    rows = [row for row in map(json.loads, lines) if row["env"] == GAME.id]
    assert rows
    for row in rows:
        assert GAME.score(GAME.task_from_json(row["task"]), row["messages"]).reward == row["reward"]
