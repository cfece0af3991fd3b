import pytest

import engine
from engine.messages import assistant_messages

DP, FOG = "dynamic-programming", "vf-thick-fog"
GAMES = [(env, {}) for env in engine.IDS] + [(FOG, {"actions": "text", "reward": "regret"})]


def play_episode(env, player, **reset_options):
    messages, _ = env.reset(**reset_options)
    rewards, is_done = [], False
    while not is_done:
        messages.append(player(messages))
        replies, reward, terminated, truncated, info = env.step(messages[-1])
        messages += replies
        rewards.append(reward)
        is_done = terminated or truncated
    return messages, rewards, info


@pytest.mark.parametrize(("env", "settings"), GAMES)
@pytest.mark.parametrize("player", ["optimal", "shortcut", "random"])
def test_step_rewards_equal_turn_rewards_and_sum_to_the_score(env, settings, player):
    game = engine.load(env, **settings)
    task, player = game.task(3), game.players[player]
    messages, rewards, info = play_episode(engine.Env(game), player, options={"index": 3})
    assert messages == game.play(task, player)
    assert len(rewards) == len(assistant_messages(messages))
    assert rewards == game.turn_rewards(task, messages)
    assert info["score"] == game.score(task, messages)
    assert sum(rewards) == pytest.approx(info["score"].reward)


def test_reset_iterates_in_order_wraps_a_fixed_set_and_restarts_from_a_seed():
    game = engine.load("transformerpuzzles")
    env = engine.Env(game)
    assert [env.reset()[1]["id"] for _ in range(9)] == [game.task(n % 8).id for n in range(9)]
    env = engine.Env(engine.load(DP))
    first, second = env.reset(seed=1), env.reset()
    assert env.reset(seed=2) not in (first, second)
    assert (env.reset(seed=1), env.reset()) == (first, second)
    assert env.reset(options={"task": env.task}) == second != first


def test_truncated_reply_has_no_reward():
    game = engine.load(DP)
    env = engine.Env(game)
    correct_reply = game.players["optimal"](env.reset()[0])
    assert env.step(correct_reply | {"finish_reason": "length"})[:4] == ([], 0, True, True)
    env.reset(options={"index": 0})
    assert env.step(correct_reply["content"])[:4] == ([], 1, True, False)


def test_stop_returns_the_rest_of_the_reward():
    game = engine.load(FOG, actions="text", reward="regret")
    env = engine.Env(game)
    messages, info = env.reset()
    _, first_reward, *_ = env.step(game.players["optimal"](messages))
    _, last_reward, terminated, truncated, _ = env.stop()
    assert (info["tools"], terminated, truncated) == ([], False, True)
    assert first_reward <= 0 and first_reward + last_reward < 50
    assert first_reward + last_reward == pytest.approx(game.score(env.task, env.messages).reward)


def test_each_episode_is_reported_to_the_curriculum_once():
    curriculum, reference = engine.Curriculum({DP: {}}), engine.Curriculum({DP: {}})
    env = engine.Env(curriculum)
    for _ in range(3):
        play_episode(env, lambda messages: env.game.players["optimal"](messages))
        _, task = reference.draw()
        reference.report(task, True)
        assert env.task == task
    assert curriculum.to_json() == reference.to_json()


def test_invalid_calls_raise_input_error():
    with pytest.raises(engine.InputError, match="source has type str"):
        engine.Env(DP)
    env = engine.Env(engine.load(DP))
    with pytest.raises(engine.InputError, match="call reset first"):
        env.step("?")
    with pytest.raises(engine.InputError, match=r"keys \['idx'\], expected either index or task"):
        env.reset(options={"idx": 1})
    env.reset()
    env.step("?")
    with pytest.raises(engine.InputError, match="the episode has ended"):
        env.step("?")
