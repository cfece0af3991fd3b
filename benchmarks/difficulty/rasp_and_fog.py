"""RASP and fog: the depth of each level, and the success of the built-in players."""

from collections.abc import Iterator
from statistics import median

import engine
from benchmarks.difficulty.common import SEED, generate_tasks, measure_solved_percent
from benchmarks.measure import Row, TableRow

DEPTH_UNITS = {"transformerpuzzles": "heads", "vf-thick-fog": "samples"}
TASK_COUNTS = {"transformerpuzzles": 3, "vf-thick-fog": 20}


def run_benchmark(quick: bool) -> Iterator[Row]:
    for game_id, unit in DEPTH_UNITS.items():
        game = engine.load(game_id, seed=SEED)
        for level in (0, 4) if quick else range(game.levels):
            at_level = game.at_level(level)
            tasks, cells = generate_tasks(at_level, 2 if quick else TASK_COUNTS[game_id])
            depth = {f"depth, {unit}": median(map(at_level.depth, tasks))}
            solved = {
                f"{name}, % solved": measure_solved_percent(at_level, tasks, name)
                for name in game.players
            }
            baselines = at_level.get_level_baseline() or ()
            rewards = dict(zip(("floor reward", "ceiling reward"), baselines, strict=False))
            yield TableRow(game_id, f"Level {level}", depth | solved | rewards | cells)
