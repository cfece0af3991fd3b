import math

import numpy as np
import pytest

from engine.game import Game
from engine.metrics.aggregation import EpisodeAggregator
from engine.metrics.comparison import (
    Ranking,
    average_by_problem,
    average_horizons,
    average_horizons_by_budget,
    compare_horizons,
    compare_paired_scores,
    estimate_score,
)
from engine.metrics.episode_result import EpisodeResult
from engine.metrics.horizon import HorizonPosterior


def fit_logistic(horizon, levels=range(25)):
    posterior = HorizonPosterior(25)
    for level in [*levels] * 10:
        posterior.record(level, 1 / (1 + math.exp(level - horizon)))
    return posterior.estimate_horizon()


def create_scores(values):
    return {str(index): (value, value) for index, value in enumerate(values)}


def test_paired_difference_has_gaffkes_interval_on_the_shared_problems():
    comparison = compare_paired_scores(
        create_scores([1, 1, 1, 0, 1, 1]), create_scores([0, 0, 1, 1, 0]), 1
    )
    weights, differences = np.random.default_rng(0).dirichlet([1] * 6, 50_000), [1, 1, 0, -1, 1]
    low = np.quantile(weights @ [*differences, -1], 0.025)
    high = np.quantile(weights @ [*differences, 1], 0.975)
    assert comparison.difference == pytest.approx((0.4, low, high), abs=0.02)
    assert (comparison.wins, comparison.ties, comparison.losses) == (3, 1, 1)
    assert comparison.difference.ranking is Ranking.INCONCLUSIVE
    assert compare_paired_scores({"a": (1, 1)}, {"b": (1, 1)}, 1) is None


@pytest.mark.parametrize("tie_count", [0, 5, 100])
@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (7, 0), (7, 1), (9, 1), (14, 5), (16, 5)])
def test_ranking_of_binary_scores_agrees_with_the_sign_test(wins, losses, tie_count):
    first = create_scores([1] * wins + [0] * (losses + tie_count))
    second = create_scores([0] * wins + [1] * losses + [0] * tie_count)
    p_value = 2 * sum(math.comb(wins + losses, k) for k in range(losses + 1)) / 2 ** (wins + losses)
    expected = Ranking.FIRST_HIGHER if p_value < 0.05 else Ranking.INCONCLUSIVE
    assert compare_paired_scores(first, second, 1).difference.ranking is expected


def test_retried_timeouts_do_not_decide_a_paired_comparison():
    retried = {str(index): (index % 2, 1) for index in range(40)}
    difference = compare_paired_scores(retried, create_scores([0, 1] * 20), 1).difference
    assert (difference.value, difference.ranking) == (None, Ranking.INCONCLUSIVE)


def test_errors_of_independent_horizons_add_in_quadrature():
    high, low = fit_logistic(14), fit_logistic(10)
    width = high.high - high.low
    difference, mean = compare_horizons([high], [low]), average_horizons([high, low] * 2)
    assert (difference.value, mean.value) == pytest.approx((4, 12), abs=0.1)
    assert difference.high - difference.low == pytest.approx(width * 2**0.5, abs=0.2)
    assert mean.high - mean.low == pytest.approx(width / 2, abs=0.1)
    assert compare_horizons([low], [high]).ranking is Ranking.SECOND_HIGHER


def test_lower_bound_outranks_only_a_horizon_below_it():
    at_least_nine = fit_logistic(99, range(10))
    assert compare_horizons([at_least_nine], [fit_logistic(10)]).ranking is Ranking.INCONCLUSIVE
    assert compare_horizons([at_least_nine], [fit_logistic(5)]).ranking is Ranking.FIRST_HIGHER


def test_horizon_off_the_scale_enters_a_mean_as_the_end_of_the_scale():
    assert average_horizons([fit_logistic(99), fit_logistic(-99)]) == (12, 12, 12)


def test_a_problem_that_only_timed_out_stays_in_the_low_reading():
    episodes = [("a", 1, False), ("a", 1, True), ("b", 0.5, False), ("c", None, True)]
    assert average_by_problem([*episodes, ("d", None, False)]) == {
        "a": (0.5, 1),
        "b": (0.5, 0.5),
        "c": (0, 0.75),
    }
    assert average_by_problem([("c", None, True)]) == {}


def test_the_interval_of_a_score_covers_both_readings_of_timeouts():
    totals = EpisodeAggregator(Game)
    for index in range(10):
        totals.add(EpisodeResult(index=index, reward=1, solved=True, timed_out=index < 6))
    # The Clopper-Pearson interval of 4 successes in 10 starts at 0.1216.
    assert estimate_score(totals) == (None, pytest.approx(0.1216, abs=1e-4), 1)


def test_a_part_keeps_its_last_horizon_at_larger_budgets():
    low, middle, high = map(fit_logistic, (4, 8, 12))
    means = average_horizons_by_budget([{64: low, 128: middle}, {128: low, 256: high}])
    assert {tokens: mean.value for tokens, mean in means.items()} == pytest.approx(
        {128: 6, 256: 10}, abs=0.2
    )
    assert average_horizons_by_budget([{64: low}, {}]) == {}
