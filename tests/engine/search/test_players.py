from statistics import fmean

import numpy as np
import pytest

from engine.search.rules import Guess, Ping
from tests.engine.search.moves import (
    build_ping,
    build_tool_calls,
    load_fog,
    parse_results,
    play_turns,
)
from tests.engine.search.oracles import compute_dense_posterior

GAME = load_fog()
TASK = GAME.task_from({"target": [12, -7], "d": 5})

EXTREME_SETTINGS = [
    {"d": 0},
    {"d_min": 0, "d_max": 1},
    {"target_range": 0},
    {"target_range": 1},
    {"target_range": 5000},
    {"max_pings": 0},
    {"max_pings": 1},
    {"max_pings": 1, "d": 0},
    {"max_pings": 3},
    {"correct_reward": 2.5e-7},
    {"d": 30, "max_pings": 40},
]


def compute_mean_reward(game, player, episodes):
    scores = (game.score(t, game.play(t, game.players[player])) for t in map(game.task, episodes))
    return fmean(score.metrics["expected_reward"] for score in scores)


@pytest.mark.slow
def test_optimal_exceeds_shortcut_and_shortcut_exceeds_random():
    optimal, shortcut, random = (
        compute_mean_reward(GAME, name, range(200)) for name in GAME.players
    )
    assert 545 < optimal < 558
    assert 220 < shortcut < 340
    assert random == pytest.approx(600 / 101**2)


def test_without_noise_two_samples_find_the_target():
    assert compute_mean_reward(load_fog(d=0), "optimal", range(30)) == 598
    assert compute_mean_reward(load_fog(d=0), "shortcut", range(30)) == 598


@pytest.mark.parametrize("settings", EXTREME_SETTINGS, ids=str)
def test_players_hints_and_reviews_work_under_extreme_settings(settings):
    game = load_fog(**settings)
    task = game.task(0)
    assert GAME.observe(game.prompt(task)).rules == task.rules
    assert "solver would" in game.hint(game.prompt(task))
    for player in (*game.players.values(), game.expert):
        messages = game.play(task, player)
        metrics = game.score(task, messages).metrics
        assert metrics["no_answer"] == metrics["invalid_calls"] == 0
        assert np.sum(game.review(task, messages)[2].values) == pytest.approx(1)


def test_observe_reads_samples_past_errors_and_other_system_messages():
    messages = play_turns(
        GAME, TASK, [build_ping(1, 2, 2), build_tool_calls("{}"), build_ping(-3, 4)]
    )
    first, _, second = parse_results(messages)
    system_message = {"role": "system", "content": "Be brief."}
    for variant in (messages, [system_message, *messages], [system_message, *messages[1:]]):
        observation = GAME.observe(variant)
        assert observation.samples[:2] == tuple((1, 2, reading) for reading in first["samples"])
        assert (observation.samples[2], observation.pings_left) == ((-3, 4, *second["samples"]), 97)
    with pytest.raises(ValueError, match="prompt"):
        GAME.observe([system_message])


def test_say_accepts_numpy_integers_and_rejects_plain_tuples():
    assert GAME.say(Ping(np.int64(1), np.int16(2))) == GAME.say(Ping(1, 2))
    with pytest.raises(ValueError, match="expected a Guess"):
        GAME.say((1, 2))


def test_the_expert_shows_the_posterior_and_scores_as_optimal_does():
    for task in map(GAME.task, range(5)):
        messages = GAME.play(task, GAME.expert)
        assert GAME.score(task, messages) == GAME.score(
            task, GAME.play(task, GAME.players["optimal"])
        )
    ids = [call["id"] for message in messages for call in message.get("tool_calls", [])]
    assert len(set(ids)) == len(ids)
    turns = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    for index in (turns[1], turns[-1]):
        dense = compute_dense_posterior(50, 4, 9, GAME.observe(messages[:index]).samples).sum(
            axis=0
        )
        assert f"Cells that fit: {np.count_nonzero(dense)}." in messages[index]["content"]


def test_the_expert_derives_its_guess_from_the_extreme_readings():
    last = GAME.play(GAME.task(1), GAME.expert)[-1]["content"]
    assert "so 37 - d <= x + y <= 28 + d" in last and "so -24 - d <= x - y <= -34 + d" in last
    assert "5, gives 32 <= x + y <= 33 and -29 <= x - y <= -29" in last
    assert "I take 33 and -29" in last and last.endswith("y = 31.\nAnswer: 2 31")


def test_following_the_hints_ends_in_a_confident_guess():
    def follow_hint(messages):
        advice = GAME.hint(messages).split("The solver would ")[1].removesuffix(".")
        return GAME.parse_terminal_input(advice.split(" and ")[0])

    assert GAME.score(TASK, GAME.play(TASK, follow_hint)).metrics["guess_probability"] > 0.95


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("ping 3 -4", Ping(3, -4)),
        ("Ping(3, -4, k=5)", Ping(3, -4, 5)),
        ("<ping>3 -4 5</ping>", Ping(3, -4, 5)),
        ("12 -7", Guess(12, -7)),
        ("12.0 -7.0", Guess(12, -7)),
        ("guess (12, -7)", Guess(12, -7)),
        ("Answer: x=12, y=-7", Guess(12, -7)),
    ],
)
def test_terminal_input_is_parsed_as_an_action(text, action):
    assert GAME.parse_terminal_input(text) == GAME.say(action)


@pytest.mark.parametrize("text", ["", "pign 3 4", "ping 3", "3 4 5", "ping a b", "1.5 2"])
def test_a_typo_is_not_a_guess(text):
    with pytest.raises(ValueError, match="ping X Y"):
        GAME.parse_terminal_input(text)
