import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.search.posterior import Posterior
from engine.search.rules import Sample
from engine.search.solvers.policy import Policy
from engine.search.solvers.value_function import compute_mean_sample_count, get_value_function
from tests.engine.search.moves import create_rules
from tests.engine.search.oracles import (
    compute_dense_posterior,
    compute_optimal_value,
    evaluate_policy,
)

LARGE_WORK_LIMIT = 10**9


@st.composite
def generate_histories(draw):
    target_range, d = draw(st.sampled_from([2, 8])), draw(st.integers(1, 3))
    coordinate = st.integers(-target_range, target_range)
    tx, ty = draw(coordinate), draw(coordinate)
    pings = st.lists(st.tuples(coordinate, coordinate, st.integers(-d, d)), min_size=1, max_size=9)
    samples = [(x, y, abs(x - tx) + abs(y - ty) + noise) for x, y, noise in draw(pings)]
    return target_range, samples, (draw(coordinate), draw(coordinate))


@settings(max_examples=60)
@given(generate_histories())
def test_the_expected_value_is_the_mean_over_all_readings_at_any_probe(history):
    target_range, samples, (x, y) = history
    value_function, before = (
        get_value_function(create_rules(target_range, 1, 3, 10, 90)),
        Posterior(target_range, 1, 3, samples),
    )
    joint = compute_dense_posterior(target_range, 1, 3, samples)
    d, xs, ys = np.meshgrid(
        range(1, 4), *[range(-target_range, target_range + 1)] * 2, indexing="ij"
    )
    mean, expected_values = 0, set()
    for reading in range(-3, 4 * target_range + 4):
        fits = abs(reading - abs(xs - x) - abs(ys - y)) <= d
        if (after := joint * fits / (2 * d + 1)).any():
            (expected, actual), _ = value_function.evaluate_sample(
                before, Sample(x, y, reading), LARGE_WORK_LIMIT
            )
            assert 90 * after.sum(axis=0).max() / after.sum() - 1e-9 <= actual <= 90 + 1e-9
            mean += after.sum() * actual
            expected_values.add(expected)
    assert list(expected_values) == [pytest.approx(mean, abs=1e-10)]


@pytest.mark.parametrize(
    ("target_range", "samples"),
    [
        (2, [(2, 2, 4), (2, -2, 3)]),
        (2, [(-2, -2, 0), (2, 2, 7), (-2, 2, 5)]),
        (8, [(8, 8, 16), (8, -8, 15), (8, 8, 17)]),
        (8, [(4, 5, 9), (-5, 4, 9), (-4, -4, 9)]),
    ],
)
def test_the_value_after_diagonal_measurements_is_optimal(target_range, samples):
    rules = create_rules(target_range, 0, 1, 6, 30)
    before = Posterior(target_range, 0, 1, samples[:-1])
    lookahead, _ = get_value_function(rules).evaluate_sample(
        before, Sample(*samples[-1]), LARGE_WORK_LIMIT
    )
    best = compute_optimal_value(
        rules, [(-target_range, -target_range), (-target_range, target_range)], samples
    )
    assert lookahead.actual == pytest.approx(best + len(samples), abs=0.01)


def test_the_mean_sample_count_matches_the_policy():
    rules = create_rules(1, 1, 1, 6, 50)
    choose_action = Policy(rules).choose_action
    sample_cost = -evaluate_policy(rules.model_copy(update={"correct_reward": 0}), choose_action)
    assert compute_mean_sample_count(rules) == pytest.approx(sample_cost, abs=0.15)
    assert compute_mean_sample_count(create_rules(50, 4, 9, 100, 5)) == 0
