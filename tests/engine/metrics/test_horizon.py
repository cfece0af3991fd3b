import random
from statistics import fmean

import pytest

import engine
from benchmarks.horizon import SimulatedModel, simulate_adaptive_run
from engine.metrics.horizon import HorizonPosterior, HorizonStatus


def fit_rates(rates_by_level, episode_count=20, floor=0.0, level_count=25):
    posterior = HorizonPosterior(level_count)
    for level, rate in rates_by_level.items():
        for _ in range(episode_count):
            posterior.record(level, rate, floor)
    return posterior


def test_horizon_is_halfway_from_the_floor_to_the_ceiling():
    rates = [1, 1, 0.99, 0.95, 0.87, 0.7, 0.53, 0.45, 0.41, 0.4, 0.4]
    posterior = fit_rates(dict(enumerate(rates)), 200, floor=0.4)
    assert posterior.estimate_horizon().level == pytest.approx(5, abs=0.15)
    assert posterior.predict_success(5, floor=0.4) == pytest.approx(0.7, abs=0.02)


def test_lapse_rate_is_fitted_and_the_horizon_stays_at_fifty_percent():
    rates = dict.fromkeys(range(8), 0.7) | {8: 0.65, 9: 0.5, 10: 0.2, 11: 0.04, 12: 0}
    horizon = fit_rates(rates, 100).estimate_horizon()
    assert horizon.lapse == pytest.approx(0.3, abs=0.04)
    assert horizon.level == pytest.approx(9, abs=0.2)


@pytest.mark.parametrize(
    ("rates", "level", "label"),
    [
        (dict.fromkeys(range(10), 1), 9, "at least 9"),
        (dict.fromkeys(range(25), 1), 24, "above 24"),
        (dict.fromkeys(range(5, 9), 0), 5, "at most 5"),
        (dict.fromkeys(range(3), 0), 0, "below 0"),
    ],
)
def test_horizon_is_limited_to_the_measured_levels(rates, level, label):
    horizon = fit_rates(rates).estimate_horizon()
    assert (horizon.level, horizon.label) == (level, label)
    assert horizon.low <= level <= horizon.high


@pytest.mark.parametrize("success", [0, 1])
@pytest.mark.parametrize("level", [0, 1, 12, 23, 24])
@pytest.mark.parametrize("episode_count", [1, 2, 6, 30])
def test_label_states_only_a_bound_that_the_interval_supports(success, level, episode_count):
    posterior = HorizonPosterior(25)
    for _ in range(episode_count):
        posterior.record(level, success)
    horizon = posterior.estimate_horizon()
    match horizon.label.split():
        case ["at", "least", bound] | ["above", bound]:
            assert posterior.get_quantile(0.025) >= float(bound) - 0.06
        case ["at", "most", bound] | ["below", bound]:
            assert posterior.get_quantile(0.975) <= float(bound) + 0.06
        case _:
            assert horizon.label == "undetermined (too few episodes)"
            assert horizon.interval_label == "below 0 to above 24"


def test_rising_success_is_a_misfit_and_not_below_zero():
    rates = dict.fromkeys(range(3), 0) | dict.fromkeys(range(3, 8), 1)
    horizon = fit_rates(rates, 5).estimate_horizon()
    assert (horizon.status, horizon.point) == (HorizonStatus.NO_FIT, None)


def test_scoring_below_the_floor_is_not_a_misfit():
    horizon = fit_rates(dict.fromkeys(range(3), 0), floor=0.9).estimate_horizon()
    assert horizon.label == "below 0"


@pytest.mark.slow
@pytest.mark.parametrize("easy_success_rate", [0.65, 1])
def test_interval_covers_the_true_horizon_nine_times_in_ten(easy_success_rate):
    rng = random.Random(0)
    models = [SimulatedModel(rng.uniform(1, 23), 1, easy_success_rate, 0.05) for _ in range(60)]
    fits = [(model.horizon, simulate_adaptive_run(model, rng)) for model in models]
    assert fmean(fit.low <= truth <= fit.high for truth, fit in fits) >= 0.9


def test_level_outside_the_scale_is_refused():
    with pytest.raises(engine.InputError, match="from 0 to 4, got -1"):
        HorizonPosterior(5).record(-1, True)
