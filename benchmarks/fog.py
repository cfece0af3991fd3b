"""Fog benchmarks: the posterior against dense numpy, episodes, levels and the optimality gap."""

import math
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from benchmarks import fog_regret
from benchmarks.measure import Comparison, Measurement, Row, create_grading_row, measure_cpu_time
from engine.game import Player, Score
from engine.messages import Message, assistant, assistant_messages
from engine.search.bound.lagrangian_relaxation import ROUNDS, compute_upper_bound
from engine.search.game import FogGame
from engine.search.posterior import Posterior
from engine.search.rules import Cell, Guess, Ping, Rules, Sample
from engine.search.settings import FogSettings
from engine.search.solvers.corner_table import UNBOUNDED, solve_corner_table
from engine.search.solvers.value_function import get_value_function
from engine.search.task import FogTask
from engine.seeding import rng_from
from engine.training.env import Env

SEED = 2718
GAP_TARGETS = {600: 3.1, 100: 2.5}
WORST_CASE_RULES = [
    # target_range, d_max and max_pings: at the limit of the settings, then of regret's table
    (20_000, 100, 24),
    (5000, 100, 99),
    (49, 100, 10_000),
    (500, 9, 10_000),
    (500, 55, 420),
    (3600, 50, 270),
]
REPEATED_FRAGMENTS = ["1.5 ", "answer ", "<think></think>", "<ping>", "<ping>x y k</ping>"]


def run_benchmark(quick: bool) -> Iterator[Row]:
    yield from _benchmark_updates(30 if quick else 150)
    yield from _benchmark_large_board(5 if quick else 15)
    yield from _benchmark_worst_case_grading(quick)
    yield from _benchmark_stepping(20 if quick else 100)
    yield from fog_regret.measure_regret(_create_game(), 100 if quick else 4000)
    for level in (0, 10) if quick else range(FogSettings.levels):
        yield from _measure_level(level)
    for correct_reward in [600] if quick else GAP_TARGETS:
        yield from _measure_optimality_gap(
            correct_reward, 100 if quick else 500, 150 if quick else ROUNDS
        )


def _create_game(**settings: object) -> FogGame:
    return FogGame(FogSettings.model_validate({"seed": SEED} | settings))


def _play_episodes(game: FogGame, player: Player, episode_count: int) -> list[Score]:
    tasks = map(game.task, range(episode_count))
    return [game.score(task, game.play(task, player)) for task in tasks]


def _compute_dense_posterior(rules: Rules, samples: Sequence[Sample]) -> NDArray[np.float64]:
    """Return P(d, x, y), applying Bayes' rule to the whole array after each sample."""
    line = np.arange(-rules.target_range, rules.target_range + 1)
    d = np.array(rules.radii)[:, None, None]
    joint = np.ones((len(d), rules.side, rules.side))
    for x, y, reading in samples:
        residuals = np.abs(reading - np.abs(line - x)[:, None] - np.abs(line - y))
        joint *= (residuals <= d) / (2 * d + 1)
        joint /= joint.sum()
    return joint


def _benchmark_updates(episode_count: int) -> Iterator[Row]:
    game, rng = _create_game(), rng_from(SEED)
    rules = game.settings.get_rules()
    target_range, tasks = rules.target_range, [game.task(index) for index in range(episode_count)]
    played = [game.observe(game.play(task, game.players["optimal"])).samples for task in tasks]
    scattered = []
    for task in tasks:
        probes = [
            (rng.randint(-target_range, target_range), rng.randint(-target_range, target_range))
            for _ in range(40)
        ]
        scattered.append(
            [Sample(*probe, task.compute_reading(*probe, n)) for n, probe in enumerate(probes)]
        )

    for name, runs in (("the policy's pings", played), ("random probes", scattered)):
        our_seconds = peer_seconds = 0.0
        for samples in runs:
            posterior, seconds = _time_repeatedly(
                partial(Posterior, target_range, rules.d_min, rules.d_max, samples)
            )
            our_seconds += seconds
            joint, seconds = measure_cpu_time(partial(_compute_dense_posterior, rules, samples))
            peer_seconds += seconds
            if not np.allclose(
                posterior.grid(
                    Cell(-target_range, -target_range), Cell(target_range, target_range)
                ),
                joint.sum(0),
            ):
                raise AssertionError("the sparse and dense posteriors disagree")
        yield Comparison(
            f"Fog posterior updates, {name}", "dense numpy", our_seconds, peer_seconds, 100
        )
        if runs is played:
            _play_episodes(game, game.players["optimal"], 1)
            seconds = measure_cpu_time(
                partial(_play_episodes, game, game.players["optimal"], episode_count)
            )[1]
            work = "Fog optimal play, with scoring"
            yield Comparison(work, "dense numpy's updates alone", seconds, peer_seconds, 1)


def _time_repeatedly(
    work: Callable[[], Posterior], repeat_count: int = 20
) -> tuple[Posterior, float]:
    """Return the result of `work` and its mean CPU time, since one run is too short to time."""
    results, seconds = measure_cpu_time(lambda: [work() for _ in range(repeat_count)])
    return results[0], seconds / repeat_count


def _benchmark_large_board(episode_count: int) -> Iterator[Row]:
    game = _create_game(target_range=5000)

    def ping_center_first(messages: Sequence[Message]) -> Message:
        started = game.observe(messages).samples
        return game.players["optimal"](messages) if started else game.say(Ping(0, 0))

    def ping_center_only(messages: Sequence[Message]) -> Message:
        return game.say(Guess(0, 0) if game.observe(messages).samples else Ping(0, 0, 100))

    players = (game.players["optimal"], game.players["random"], ping_center_first, ping_center_only)
    tracemalloc.start()
    for player in players:
        _play_episodes(game, player, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    slowest = max(
        measure_cpu_time(partial(_play_episodes, game, player, episode_count))[1]
        for player in players
    )
    name = "Fog at target_range 5,000"
    default_seconds = measure_cpu_time(
        partial(_play_episodes, _create_game(), game.players["optimal"], episode_count)
    )[1]
    yield Measurement(
        f"{name}, slowest first move", slowest / default_seconds, "default episodes", 30
    )
    yield Measurement(f"{name}, extra memory", peak / 1e6, "MB", 100)


def _benchmark_worst_case_grading(quick: bool) -> Iterator[Row]:
    """Time pings that maximize the candidate count and a huge reply, including table solving."""
    slowest = 0.0
    for target_range, d_max, budget in WORST_CASE_RULES:
        game = _create_game(
            target_range=target_range, d_min=0, d_max=d_max, max_pings=budget, actions="text"
        )
        task = game.task_from({"target": [target_range // 2, target_range // 2], "d": 0})
        solving = measure_cpu_time(partial(get_value_function, task.rules))[1]
        for fragment in REPEATED_FRAGMENTS:
            turns = [
                game.say([Ping(0, 0)] * budget),
                assistant(fragment * (10**6 // len(fragment))),
            ]
            slowest = max(slowest, solving + measure_cpu_time(partial(game.score, task, turns))[1])
    yield create_grading_row("Fog grading, worst-case episode", slowest, quick)


def _benchmark_stepping(episode_count: int) -> Iterator[Row]:
    """Time `Env.step` on recorded replies, so that the player's time is excluded from the ratio."""
    for actions in ("tools", "text"):
        game = _create_game(reward="regret", actions=actions)
        env, playing, stepping = Env(game), 0.0, 0.0
        for task in map(game.task, range(episode_count)):
            replies = assistant_messages(game.play(task, game.players["optimal"]))
            playing += measure_cpu_time(partial(_replay_episode, game, task, iter(replies)))[1]
            stepping += measure_cpu_time(partial(_step_episode, env, task, replies))[1]
        yield Measurement(
            f"Fog stepping, regret, {actions}", stepping / playing, "x play and score", 2
        )


def _replay_episode(game: FogGame, task: FogTask, replies: Iterator[Message]) -> Score:
    return game.score(task, game.play(task, lambda _: next(replies)))


def _step_episode(env: Env, task: FogTask, replies: list[Message]) -> None:
    env.reset(options={"task": task})
    for reply in replies:
        env.step(reply)


def _measure_level(level: int) -> Iterator[Row]:
    game, name = _create_game(level=level), f"Fog level {level}"
    floor, ceiling = game.get_level_baseline()
    yield Measurement(f"{name}, depth", game.depth(game.task(0)) or 0, "samples")
    yield Measurement(f"{name}, ceiling", ceiling, "reward")
    yield Measurement(f"{name}, floor", floor / ceiling, "of the ceiling", 0.8)


def _measure_optimality_gap(correct_reward: int, episode_count: int, rounds: int) -> Iterator[Row]:
    game = _create_game(correct_reward=correct_reward)
    rules, name = game.settings.get_rules(), f"Fog at reward {correct_reward}"
    scores = _play_episodes(game, game.players["optimal"], episode_count)
    conversations = (
        game.play(game.task(index), game.players["optimal"])
        for index in range(min(episode_count, 200))
    )
    turns = fmean(len(assistant_messages(messages)) for messages in conversations)
    yield Measurement(f"{name}, turns of optimal play", turns, "an episode")

    # The unbounded table has an exact value, whereas episodes give only an estimate.
    table, seconds = measure_cpu_time(partial(solve_corner_table, rules, UNBOUNDED))
    exact, rewards = (
        correct_reward - table.initial_cost,
        [score.metrics["expected_reward"] for score in scores],
    )
    yield Measurement(f"{name}, solving the unbounded board", 1000 * seconds, "ms")
    yield Measurement(f"{name}, exact value of the unbounded board's table", exact, "reward")

    compute_upper_bound(_create_game(d=0).settings.get_rules(), 1)  # compiles
    bound, seconds = measure_cpu_time(partial(compute_upper_bound.__wrapped__, rules, rounds))
    error = 4 * stdev(rewards) / math.sqrt(episode_count)
    if bound < exact or not exact - error < fmean(rewards) < bound + error:
        raise AssertionError(f"play gives {fmean(rewards)}, outside {exact} to {bound}")
    yield Measurement(f"{name}, bound in {rounds} rounds", seconds, "s")
    yield Measurement(
        f"{name}, certified gap", bound - exact, "reward", at_most=GAP_TARGETS[correct_reward]
    )
