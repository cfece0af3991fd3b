"""The accuracy and coverage of the horizon fit and of the suite's score, on simulated models."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from benchmarks.measure import Measurement, Row
from engine.evaluation.adaptive_scheduler import AdaptiveScheduler, TrialResult
from engine.evaluation.plan import DEFAULT_ADAPTIVE_EPISODES
from engine.evaluation.suites import STANDARD_V1
from engine.metrics.baselines import LevelBaseline
from engine.metrics.comparison import Ranking, average_horizons, compare_horizons
from engine.metrics.horizon import Horizon, HorizonStatus
from engine.metrics.level_results import Trial

LEVEL_COUNT = 25
SUITE_PART_COUNT = 6
SLOPES = (0.3, 0.5, 1, 2)
EASY_SUCCESS_RATES = (1, 0.8, 0.65)
GUESS_RATES = (0, 0.05, 0.1)


@dataclass(frozen=True)
class SimulatedModel:
    horizon: float
    """The level at which its normalized score is 0.5."""
    slope: float
    easy_success_rate: float = 1
    guess_rate: float = 0
    """The probability of solving a task that is beyond it, which is also the floor."""

    def sample_success(self, level: int, rng: random.Random) -> bool:
        midpoint = self.horizon - math.log(2 * self.easy_success_rate - 1) / self.slope
        score = self.easy_success_rate / (1 + math.exp(self.slope * (level - midpoint)))
        return rng.random() < self.guess_rate + (1 - self.guess_rate) * score


def simulate_adaptive_run(
    model: SimulatedModel, rng: random.Random, episode_count: int = DEFAULT_ADAPTIVE_EPISODES
) -> Horizon:
    """Return the horizon that the scheduler of `--ladder` finds for `model`."""
    scheduler = AdaptiveScheduler(LEVEL_COUNT, episode_count)
    baseline = LevelBaseline({"random": model.guess_rate}, ceiling=1, depth=None)
    while (index := scheduler.take_index()) is not None:
        level = index % LEVEL_COUNT
        trial = Trial(level, float(model.sample_success(level, rng)))
        scheduler.report_result(index, TrialResult(trial, baseline))
    horizon = scheduler.posteriors.estimate_horizon()
    assert horizon is not None
    return horizon


def measure_fit(slope: float, easy_rate: float, count: int, rng: random.Random) -> Iterator[Row]:
    models = [
        SimulatedModel(rng.uniform(1, LEVEL_COUNT - 2), slope, easy_rate, rng.choice(GUESS_RATES))
        for _ in range(count)
    ]
    fits = [(model.horizon, simulate_adaptive_run(model, rng)) for model in models]
    name = f"Slope {slope}, {easy_rate:.0%} on easy tasks"
    coverage = 100 * fmean(fit.low <= truth <= fit.high for truth, fit in fits)
    yield Measurement(f"{name}: the interval covers", coverage, "%", at_least=90)
    accuracy = 100 * fmean(abs(fit.level - truth) <= 1 for truth, fit in fits)
    yield Measurement(f"{name}: within one level", accuracy, "%")
    misfit_rate = 100 * fmean(fit.status is HorizonStatus.NO_FIT for _, fit in fits)
    yield Measurement(f"{name}: false misfits", misfit_rate, "%", at_most=2)


def measure_suite(pair_count: int, rng: random.Random) -> Iterator[Row]:
    """Each pair of models is one level apart in all six parts, with the same slopes and lapses."""
    episode_count = STANDARD_V1.games["logic-puzzle-solver"].episode_count
    covered, distinguished, widths = [], [], []
    for _ in range(pair_count):
        easy_rate = rng.uniform(0.8, 1)
        parts = [(rng.uniform(2, 21), rng.uniform(0.5, 2)) for _ in range(SUITE_PART_COUNT)]
        fits = []
        for offset in (1, 0):
            models = [
                SimulatedModel(horizon + offset, slope, easy_rate) for horizon, slope in parts
            ]
            fits.append([simulate_adaptive_run(model, rng, episode_count) for model in models])
            _, low, high = average_horizons(fits[-1])
            covered.append(low <= fmean(model.horizon for model in models) <= high)
            widths.append(high - low)
        distinguished.append(compare_horizons(*fits).ranking is Ranking.FIRST_HIGHER)
    yield Measurement("Suite: the interval covers", 100 * fmean(covered), "%", at_least=90)
    yield Measurement(
        "Suite: a one-level difference is detected", 100 * fmean(distinguished), "%", at_least=80
    )
    yield Measurement("Suite: mean width of the interval", fmean(widths), "levels")


def run_benchmark(quick: bool) -> Iterator[Row]:
    rng = random.Random(0)
    for easy_rate in EASY_SUCCESS_RATES:
        for slope in SLOPES:
            yield from measure_fit(slope, easy_rate, 10 if quick else 150, rng)
    yield from measure_suite(5 if quick else 100, rng)
