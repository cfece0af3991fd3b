"""Fog's luck-free reward: its bias relative to the realized reward, and its variance."""

import math
from collections.abc import Callable, Iterator
from statistics import fmean, variance

from benchmarks.measure import Measurement, Row
from engine.game import Score
from engine.search.game import FogGame
from engine.search.posterior import Posterior
from engine.search.rules import Action, Guess, Ping, Rules, Sample
from engine.search.solvers.policy import get_policy
from engine.search.task import FogTask

MAX_STANDARD_ERRORS = 3
CONFIDENCE = 0.98

Strategy = Callable[[Rules, Posterior, list[Sample]], Action]


def choose_optimal(rules: Rules, posterior: Posterior, samples: list[Sample]) -> Action:
    return get_policy(rules).choose_action(samples)


def _create_threshold_strategy(
    threshold: float, pings: Callable[[int, int, int], list[Ping]]
) -> Strategy:
    """Return a strategy that sends `pings` until a cell's probability exceeds `threshold`."""

    def choose_action(rules: Rules, posterior: Posterior, samples: list[Sample]) -> Action:
        cell, probability = posterior.best()
        if probability > threshold or len(samples) + 2 > rules.max_pings:
            return Guess(*cell)
        return pings(rules.target_range, *cell) if samples else _ping_corners(rules.target_range)

    return choose_action


def _ping_corners(target_range: int, *_: int) -> list[Ping]:
    return [Ping(target_range, target_range), Ping(target_range, -target_range)]


def _ping_nearby(target_range: int, x: int, y: int) -> list[Ping]:
    return [
        Ping(min(x + 3, target_range), max(-target_range, min(y + up, target_range)))
        for up in (3, -3)
    ]


def ping_center_first(rules: Rules, posterior: Posterior, samples: list[Sample]) -> Action:
    return choose_optimal(rules, posterior, samples) if samples else Ping(0, 0, 4)


NEAR_OPTIMAL = {
    "optimal": choose_optimal,
    "the center, then optimal": ping_center_first,
    "corners until 98% probability": _create_threshold_strategy(CONFIDENCE, _ping_corners),
}
SUBOPTIMAL = {
    "near the most probable cell until 98% probability": _create_threshold_strategy(
        CONFIDENCE, _ping_nearby
    ),
    "corners until 50% probability": _create_threshold_strategy(0.5, _ping_corners),
}


def measure_regret(game: FogGame, episode_count: int) -> Iterator[Row]:
    for name, strategy in (NEAR_OPTIMAL | SUBOPTIMAL).items():
        scores = [
            play_strategy(game, task, strategy) for task in map(game.task, range(episode_count))
        ]
        luck_free = [score.metrics["luck_free_reward"] for score in scores]
        luck = [score.reward - score.metrics["luck_free_reward"] for score in scores]
        errors = abs(fmean(luck)) / math.sqrt(_estimate_luck_variance(game, scores) / episode_count)
        variance_ratio = variance(luck_free) / variance(
            s.metrics["expected_reward"] for s in scores
        )
        label, max_ratio = f"Fog regret, {name}", 0.2 if name in NEAR_OPTIMAL else None
        yield Measurement(f"{label}: mean", fmean(luck_free), "reward")
        yield Measurement(f"{label}: bias", errors, "standard errors", MAX_STANDARD_ERRORS)
        yield Measurement(f"{label}: variance", variance_ratio, "of expected_reward's", max_ratio)


def _estimate_luck_variance(game: FogGame, scores: list[Score]) -> float:
    """Return the variance of the realized minus the luck-free reward.

    The guess's part is its Bernoulli variance, since a small sample may contain no miss.
    """
    metrics = [score.metrics for score in scores]
    bernoulli = fmean(m["guess_probability"] * (1 - m["guess_probability"]) for m in metrics)
    sampling = variance(m["expected_reward"] - m["luck_free_reward"] for m in metrics)
    return game.settings.get_rules().correct_reward ** 2 * bernoulli + sampling


def play_strategy(game: FogGame, task: FogTask, strategy: Strategy) -> Score:
    """Play `strategy` with all pings in one turn, since the score does not depend on turn
    boundaries.
    """
    rules, pings = task.rules, []
    samples: list[Sample] = []
    posterior = Posterior(rules.target_range, rules.d_min, rules.d_max)
    while not isinstance(action := strategy(rules, posterior, samples), Guess):
        for ping in action if isinstance(action, list) else [action]:
            pings.append(ping)
            for _ in range(ping.k):
                samples.append(
                    Sample(ping.x, ping.y, task.compute_reading(ping.x, ping.y, len(samples)))
                )
                posterior.update(*samples[-1])
    return game.score(task, [game.say(pings), game.say(action)])
