from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import pytest

from engine.search.posterior import ImpossibleEvidenceError
from engine.search.rules import Guess, Sample
from engine.search.solvers import corner_table
from engine.search.solvers.corner_table import TURN_TOLERANCE, UNBOUNDED, Spans, solve_corner_table
from engine.search.solvers.policy import Policy, get_policy
from tests.engine.search.moves import create_rules, load_fog
from tests.engine.search.oracles import (
    compute_optimal_value,
    evaluate_corner_policy,
    evaluate_policy,
)


@pytest.mark.parametrize(
    "parameters",
    [(1, 1, 1, 6, 50), (2, 0, 1, 5, 30), (3, 1, 2, 4, 100), (2, 0, 0, 3, 9), (2, 2, 2, 5, 600)],
)
@pytest.mark.slow
def test_on_a_small_board_the_policy_is_the_best_use_of_two_corners(parameters):
    rules = create_rules(*parameters)
    target_range = rules.target_range
    best = compute_optimal_value(
        rules, [(-target_range, -target_range), (-target_range, target_range)]
    )
    played = evaluate_policy(rules, Policy(rules).choose_action)
    assert played == pytest.approx(best, abs=TURN_TOLERANCE / 10)
    assert (
        played - 0.1
        < rules.correct_reward - solve_corner_table(rules, target_range).initial_cost
        < played + 1e-4
    )


@pytest.mark.parametrize("max_batch_size", [1, 2, 8])
def test_the_initial_cost_is_exact_for_every_batch_size(max_batch_size, monkeypatch):
    monkeypatch.setattr(corner_table, "MAX_BATCH", max_batch_size)
    monkeypatch.setattr(corner_table, "TURN_TOLERANCE", 0.5)
    rules = create_rules(2, 1, 2, 16, 600)
    table, sizes = solve_corner_table(rules, 2), set()

    def choose_batch(spans, samples):
        counts = table.get_batch(Spans(*spans), samples)
        sizes.add(sum(counts))
        return counts

    played = evaluate_corner_policy(rules, table.opening_sample_count, choose_batch)
    assert played == pytest.approx(600 - table.initial_cost, abs=1e-4)
    assert min(max_batch_size, 4) <= max(sizes) <= max_batch_size


def test_batching_saves_a_third_of_the_turns_at_negligible_cost(monkeypatch):
    game = load_fog()
    played = [game.play(game.task(index), game.players["optimal"]) for index in range(100)]
    turns = fmean(
        sum(message["role"] == "assistant" for message in messages) for messages in played
    )
    assert turns < 2 / 3 * fmean(len(game.observe(messages).samples) for messages in played)
    batched = solve_corner_table(game.settings.get_rules(), UNBOUNDED).initial_cost
    monkeypatch.setattr(corner_table, "MAX_BATCH", 1)
    assert batched - solve_corner_table(game.settings.get_rules(), UNBOUNDED).initial_cost < 0.01


def test_a_batch_stays_within_the_remaining_budget():
    game = load_fog(max_pings=14)
    policy = Policy(game.settings.get_rules())
    task = game.task_from({"target": [0, 20], "d": 6})
    for wasted in range(12):
        probes = [(-50, -50), (-50, 50), *[(0, 0)] * wasted]
        action = policy.choose_action(
            [Sample(*probe, task.compute_reading(*probe, n)) for n, probe in enumerate(probes)]
        )
        pings = action if isinstance(action, list) else [action]
        assert 0 < sum(ping.k for ping in pings) <= 14 - len(probes)


@pytest.mark.slow
def test_the_policy_value_is_at_least_the_unbounded_table_value():
    rules = create_rules(9, 0, 1, 4, 40)
    unbounded_value = rules.correct_reward - solve_corner_table(rules, UNBOUNDED).initial_cost
    played = evaluate_policy(rules, Policy(rules).choose_action)
    assert unbounded_value < played <= compute_optimal_value(rules, [(-9, -9), (-9, 9)]) + 1e-9
    assert played == pytest.approx(compute_optimal_value(rules, [(-9, -9), (-9, 9)]), abs=0.02)


@pytest.mark.parametrize(
    "parameters",
    [(0, 1, 2, 5, 9), (2, 1, 2, 0, 99), (2, 0, 1, 1, 99), (3, 1, 2, 1, 5), (1, 2, 3, 3, 2)],
)
def test_the_policy_is_optimal_in_degenerate_games(parameters):
    rules = create_rules(*parameters)
    assert evaluate_policy(rules, Policy(rules).choose_action) == pytest.approx(
        compute_optimal_value(rules)
    )


@pytest.mark.parametrize(("correct_reward", "min_value"), [(600, 550.7), (100, 61.8)])
def test_the_default_table_value_is_in_the_expected_range(correct_reward, min_value):
    rules = load_fog(correct_reward=correct_reward).settings.get_rules()
    assert (
        min_value
        < correct_reward - solve_corner_table(rules, UNBOUNDED).initial_cost
        < min_value + 1
    )


def test_the_policy_uses_samples_from_arbitrary_probes():
    policy = Policy(create_rules(50, 4, 4, 100, 600))
    probes = [(40, 30), (30, -40)]
    samples = [Sample(x, y, abs(x - 3) + abs(y - 2) + e) for x, y in probes for e in (-4, 4)]
    assert policy.choose_action(samples) == Guess(3, 2)
    # With x + y known from (40, 30), only x - y is worth measuring.
    assert policy.choose_action([*samples[:3], Sample(-50, 50, 101)])[:2] == (-50, 50)


def test_the_policy_stops_when_confident_without_an_edge_table():
    policy = Policy(create_rules(5000, 4, 4, 100, 600))
    # x + y is at least 10,000, which holds only at the board's corner.
    samples = [Sample(-5000, -5000, 20_004), Sample(-5000, 5000, 10_000)]
    samples.append(Sample(-5000, -5000, 20_000))
    assert policy.choose_action(samples) == Guess(5000, 5000)


def test_the_policy_finishes_from_any_start():
    game = load_fog()
    policy, hits = Policy(game.settings.get_rules()), []
    for task in map(game.task, range(20)):
        samples = [Sample(0, 0, task.compute_reading(0, 0, index)) for index in range(10)]
        while not isinstance(action := policy.choose_action(samples), Guess):
            for x, y, k in action if isinstance(action, list) else [action]:
                samples += [
                    Sample(x, y, task.compute_reading(x, y, len(samples) + n)) for n in range(k)
                ]
        assert len(samples) <= 100
        hits.append(action == task.target)
    assert fmean(hits) >= 0.9


def test_concurrent_threads_share_one_policy():
    with ThreadPoolExecutor(8) as pool:
        policies = list(pool.map(get_policy, [create_rules(50, 2, 6, 61, 600)] * 8))
    assert len(set(map(id, policies))) == 1


def test_contradictory_samples_raise_an_error():
    samples = [Sample(-50, -50, 10), Sample(-50, -50, 90), Sample(-50, 50, 100)]
    with pytest.raises(ImpossibleEvidenceError):
        Policy(load_fog().settings.get_rules()).choose_action(samples)
