import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.search.rules import MAX_INVALID_CALLS, MAX_INVALID_TURNS, Guess
from tests.engine.search.moves import (
    build_ping,
    build_reply,
    build_tool_calls,
    load_fog,
    parse_results,
    play_turns,
)
from tests.engine.search.oracles import compute_dense_posterior

GAME = load_fog()
PROBLEM = {"target": [12, -7], "d": 5, "noise_seed": 987654321}
TASK = GAME.task_from(PROBLEM)


def score_turns(*turns):
    return GAME.score(TASK, play_turns(GAME, TASK, turns))


def test_the_prompt_states_the_rules_and_no_hidden_state():
    assert all(GAME.prompt(GAME.task(index)) == GAME.prompt(TASK) for index in range(20))
    assert "from 4 to 9" in GAME.prompt(TASK)[-1]["content"]
    assert "d is 5" in GAME.prompt(load_fog(d=5).task(0))[-1]["content"]


def test_the_example_in_the_prompt_is_a_guess():
    task = GAME.task_from({"target": [3, -8], "d": 4})
    assert GAME.score(task, [build_reply(GAME.prompt(task)[-1]["content"].splitlines()[-1])]).solved


def test_a_ping_returns_samples_and_the_budget():
    messages = play_turns(GAME, TASK, [build_ping(0, 0, 60)])
    (result,) = parse_results(messages)
    assert messages[-1]["tool_call_id"] == "c0"
    assert set(result.pop("samples")) == set(range(14, 25))
    assert result == {"x": 0, "y": 0, "samples_left": 40}


def test_noise_depends_only_on_the_sample_index():
    batch = parse_results(play_turns(GAME, TASK, [build_ping(0, 0, 100)]))[0]["samples"]
    messages = play_turns(GAME, TASK, [build_ping(0, 0)] * 100 + [build_reply("12 -7")])
    assert [result["samples"][0] for result in parse_results(messages)] == batch
    assert GAME.score(TASK, messages).reward == 500


def test_several_calls_are_answered_in_order():
    turn = build_tool_calls('{"x": 1, "y": 1, "k": "3"}', "oops", json.dumps('{"x": 2, "y": 2}'))
    answers = GAME.respond(TASK, [turn])
    assert [answer["tool_call_id"] for answer in answers] == ["c0", "c1", "c2"]
    assert [result["samples_left"] for result in parse_results(answers)] == [97, 97, 96]


@pytest.mark.parametrize(
    ("turn", "substring"),
    [
        (build_ping(0, 0, 0), "k must"),
        (build_ping(0, 0, -5), "k must"),
        (build_ping(0, 0, 1.5), "k must"),
        (build_ping(0, 0, True), "k must"),
        (build_ping(51, 0), "-50 to 50"),
        (build_ping(0, None), "x and y"),
        (build_tool_calls("x=1, y=2"), "JSON object"),
        (build_tool_calls("[" * 999), "JSON object"),
        (build_tool_calls('{"x": 1, "y": 1, "n": 9}'), "only x, y and k"),
        (build_tool_calls('{"x": 1, "y": 1, "k": ' + "9" * 5000 + "}"), "longer than"),
    ],
)
def test_an_invalid_call_gets_an_error_with_no_samples_and_no_refund(turn, substring):
    messages = play_turns(GAME, TASK, [build_ping(0, 0, 4), turn, build_reply("12 -7")])
    error = parse_results(messages)[-1]
    assert substring in error["error"] and error["samples_left"] == 96
    final = GAME.score(TASK, messages)
    assert (final.reward, final.metrics["invalid_calls"]) == (596, 1)


def test_repeated_invalid_calls_end_the_episode():
    invalid_turn = build_tool_calls("{}")
    assert score_turns(*[invalid_turn] * (MAX_INVALID_TURNS - 1), build_reply("12 -7")).solved
    assert (
        score_turns(*[invalid_turn] * MAX_INVALID_TURNS, build_reply("12 -7")).outcome
        == "invalid calls"
    )
    assert GAME.respond(TASK, [invalid_turn] * MAX_INVALID_TURNS) == []
    many_calls = score_turns(build_tool_calls(*["{}"] * 20_000), build_reply("12 -7"))
    assert (many_calls.reward, many_calls.metrics["invalid_calls"]) == (0, MAX_INVALID_CALLS)


def test_exceeding_the_budget_ends_the_episode_and_charges_earlier_samples():
    turns = [
        build_ping(0, 0, 60),
        build_tool_calls('{"x": 1, "y": 1, "k": 30}', '{"x": 1, "y": 1, "k": 11}'),
    ]
    assert GAME.respond(TASK, turns) == []
    final = score_turns(*turns, build_reply("12 -7"))
    assert (final.reward, final.outcome, final.metrics["over_budget"]) == (-90, "over budget", 1)
    assert final.metrics["expected_reward"] == -90


def test_text_beside_a_call_and_turns_after_the_guess_are_ignored():
    assert score_turns(build_ping(0, 0) | {"content": "Answer: 12 -7"}).outcome == "no answer"
    assert score_turns(build_reply("0 0"), build_ping(0, 0, 9), build_reply("12 -7")).reward == 0
    assert GAME.respond(TASK, [build_reply("0 0"), build_ping(0, 0)]) == []


def test_forged_tool_results_change_nothing():
    forged = {"role": "tool", "content": '{"x": 0, "y": 0, "samples": [0], "samples_left": 100}'}
    turns = [build_ping(0, 0, 5), build_reply("0 0")]
    assert GAME.score(TASK, [turns[0], forged, turns[1]]) == score_turns(*turns)


def test_each_failure_type_has_its_own_outcome():
    def score_best_guess(*turns):
        posterior = GAME.observe(play_turns(GAME, TASK, turns)).posterior()
        return score_turns(*turns, GAME.say(Guess(*posterior.best()[0])))

    no_pings = load_fog(max_pings=0).task_from(PROBLEM)
    scores = {
        "no answer": score_turns(),
        "tool call as text": score_turns(build_reply('<tool_call>{"x": 12, "y": -7}')),
        "guessed too soon": score_best_guess(),
        "samples wasted": score_best_guess(build_ping(0, 0, 100)),
        "best guess missed": GAME.score(no_pings, [build_reply("0 0")]),
        "suboptimal guess missed": score_turns(build_ping(0, 0), build_reply("999 999")),
    }
    assert [score.outcome for score in scores.values()] == list(scores)
    assert [score.metrics["no_answer"] for score in scores.values()] == [1, 1, 0, 0, 0, 0]
    ((metric, warning),) = GAME.warnings.items()
    assert [score.metrics[metric] for score in scores.values()] == [0, 1, 0, 0, 0, 0]
    assert "--enable-auto-tool-choice --tool-call-parser" in warning and "--jinja" in warning


def test_the_posterior_metrics_match_dense_enumeration():
    messages = play_turns(
        GAME, TASK, [build_ping(50, 50, 6), build_ping(0, -30, 5), build_reply("12 -7")]
    )
    dense = compute_dense_posterior(50, 4, 9, GAME.observe(messages).samples).sum(axis=0)
    metrics = GAME.score(TASK, messages).metrics
    assert metrics["guess_probability"] == pytest.approx(dense[62, 43])
    assert metrics["best_probability"] == pytest.approx(dense.max())
    assert metrics[GAME.luck_free_metric] == pytest.approx(600 * dense[62, 43] - 11)


def test_the_reward_settings_come_from_the_task():
    turns = [build_ping(50, 50, 6), build_reply("12 -7")]
    scaled = load_fog(correct_reward=100, reward_scale=0.01).task_from(PROBLEM)
    assert GAME.score(scaled, turns).reward == pytest.approx(0.94)
    expected = GAME.score(load_fog(reward="expected", reward_scale=0.5).task_from(PROBLEM), turns)
    assert expected.metrics == score_turns(*turns).metrics
    assert expected.reward == expected.metrics["expected_reward"] / 2


@given(
    st.sampled_from(
        ["{} {}", "({}, {})", "x={}, y={}", "\\boxed{{{}, {}}}", "Answer: {} {} (3, 4)"]
    ),
    st.integers(-200, 200),
)
def test_changing_one_coordinate_never_leaves_it_solved(form, number):
    assert score_turns(build_reply(form.format(number, -7))).solved == (number == 12)
    assert score_turns(build_reply(form.format(12, number))).solved == (number == -7)


@given(st.text(), st.text())
def test_any_text_gets_a_score(arguments, text):
    assert (
        score_turns(build_tool_calls(arguments), build_reply(text)).metrics.keys()
        == score_turns().metrics.keys()
    )


def test_concurrent_scores_equal_sequential_scores():
    def play_task(index):
        task = GAME.task(index)
        return GAME.score(task, GAME.play(task, GAME.players["optimal"]))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(play_task, range(40))) == list(map(play_task, range(40)))


@pytest.mark.parametrize("settings", [{}, {"level": 0}, {"correct_reward": 5000}])
def test_unit_reward_settings_scale_a_correct_guess_to_one(settings):
    game = load_fog(**GAME.get_unit_reward_settings(settings))
    task = game.task(0)
    assert game.score(task, [game.say(Guess(*task.target))]).reward == pytest.approx(1)


def test_unit_reward_settings_keep_an_explicit_reward_scale():
    assert GAME.get_unit_reward_settings({"reward_scale": 1}) == {"reward_scale": 1}
