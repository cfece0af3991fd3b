"""The measurements that the difficulty benchmark takes of every game."""

from collections.abc import Sequence
from statistics import fmean

import engine
from benchmarks.measure import measure_cpu_time, measure_peak_megabytes
from engine.game import AnyGame

SEED = 602214
"""No generator was tuned on this seed."""


def generate_tasks(game: AnyGame, count: int) -> tuple[list[engine.Task], dict[str, float]]:
    """Return the first `count` tasks of `game`, and table cells for their time and memory.

    Solving is the `optimal` player's episode, from the prompt alone. Memory is the peak that
    Python and numpy allocate to generate and solve one more task.
    """

    def solve_task(task: engine.Task) -> None:
        game.play(task, game.players["optimal"])

    solve_task(game.task(count))  # loads the kernels
    tasks, generation_seconds = measure_cpu_time(
        lambda: [game.task(index) for index in range(count)]
    )
    sample = tasks[:3]
    _, solving_seconds = measure_cpu_time(lambda: list(map(solve_task, sample)))
    return tasks, {
        "generate, ms": 1e3 * generation_seconds / count,
        "solve, ms": 1e3 * solving_seconds / len(sample),
        "memory, MB": measure_peak_megabytes(lambda: solve_task(game.task(count + 1))),
    }


def measure_solved_percent(game: AnyGame, tasks: Sequence[engine.Task], player_name: str) -> float:
    """Return the percentage of `tasks` that the built-in player `player_name` solves."""
    player = game.players[player_name]
    return 100 * fmean(game.score(task, game.play(task, player)).solved for task in tasks)
