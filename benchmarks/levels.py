"""The cost of generating tasks by level, relative to a peer, and the overhead of `Env.step`."""

from collections.abc import Iterator
from typing import get_args

import engine
from benchmarks.measure import (
    Comparison,
    Measurement,
    Row,
    Skipped,
    measure_cpu_time,
    measure_unit_seconds,
)
from engine.dp.settings import ProblemType
from engine.game import AnyGame

SEED = 271828
PEER = "reasoning-gym, 5x5"
GAME_SETTINGS: dict[str, tuple[str, dict[str, object]]] = {
    "logic": ("logic-puzzle-solver", {}),
    **{
        problem_type: ("dynamic-programming", {"problem_types": problem_type})
        for problem_type in get_args(ProblemType)
    },
    "RASP": ("transformerpuzzles", {}),
    "fog": ("vf-thick-fog", {}),
}
MIDDLE_LEVEL = 12


def run_benchmark(quick: bool) -> Iterator[Row]:
    yield from _measure_generation(quick)
    yield from _measure_step_overhead(3 if quick else 100)


def _measure_generation(quick: bool) -> Iterator[Row]:
    if (unit := measure_unit_seconds(quick)) is None:
        yield Skipped("Generating tasks at each level", "reasoning-gym is in the bench group")
        return
    for name, (env, settings) in GAME_SETTINGS.items():
        game = engine.load(env, split="train", seed=SEED, **settings)
        max_level = game.levels - 1
        low_levels = range(0, min(MIDDLE_LEVEL, max_level) + 1, 6 if quick else 1)
        max_seconds = max(
            _time_generation(game.at_level(level), 3 if quick else 10) for level in low_levels
        )
        label = f"Generate a {name} task, slowest level to {low_levels[-1]}"
        yield Comparison(label, PEER, max_seconds, unit, 10)
        if max_level > MIDDLE_LEVEL and not quick and name != "logic":  # see `logic_levels`
            seconds = _time_generation(game.at_level(max_level), 3)
            yield Comparison(
                f"Generate a {name} task, level {max_level}", PEER, seconds, unit, 0.01
            )


def _time_generation(game: AnyGame, count: int) -> float:
    game.prompt(game.task(count))
    return (
        measure_cpu_time(lambda: [game.prompt(game.task(index)) for index in range(count)])[1]
        / count
    )


def _measure_step_overhead(count: int) -> Iterator[Row]:
    """Time `Env.step` and `play` on alternate tasks, so that neither hits the other's cache."""
    cases = [(env, {}) for env in engine.IDS] + [("vf-thick-fog", {"reward": "regret"})]
    for number, (env, settings) in enumerate(cases):
        game = engine.load(env, split="train", seed=SEED + number, **settings)
        tasks = [game.task(index) for index in range(2 * count + 1)]
        _time_steps(game, tasks.pop())
        play_seconds = sum(_time_play(game, task) for task in tasks[::2])
        step_seconds = sum(_time_steps(game, task) for task in tasks[1::2])
        name = " ".join([env, *settings.values()])
        yield Measurement(
            f"Stepping over playing and scoring, {name}", step_seconds / play_seconds, "x", 2
        )


def _time_play(game: AnyGame, task: engine.Task) -> float:
    return measure_cpu_time(lambda: game.score(task, game.play(task, game.players["optimal"])))[1]


def _time_steps(game: AnyGame, task: engine.Task) -> float:
    def run_episode() -> None:
        env = engine.Env(game)
        messages, _ = env.reset(options={"task": task})
        is_done = False
        while not is_done:
            messages.append(game.players["optimal"](messages))
            replies, _, is_done, _, _ = env.step(messages[-1])
            messages += replies

    return measure_cpu_time(run_episode)[1]
