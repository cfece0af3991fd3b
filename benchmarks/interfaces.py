"""The CPU time of each game through each interface, at its defaults and at a high level."""

import json
import multiprocessing
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple, get_args

import engine
from benchmarks.measure import Row, TimingRow, measure_cpu_time
from benchmarks.rollouts import MODEL, UNSET_KEY_VARIABLE
from engine.dp.settings import ProblemType
from engine.messages import Message
from puzzle_cli.main import app
from tests.support.model_server import add_usage, serve_players


class Case(NamedTuple):
    name: str
    env: str
    settings: dict[str, object]
    task_count: int

    def get_settings(self, seed: int) -> dict[str, object]:
        """Return the settings for `seed`. Distinct seeds keep measurements from sharing caches."""
        return self.settings | {"split": "train", "seed": 90210 + seed}


_ALL_TYPES = {"problem_types": list(get_args(ProblemType))}
CASES = [
    Case("logic", "logic-puzzle-solver", {}, 60),
    Case("logic, level 12", "logic-puzzle-solver", {"level": 12}, 8),
    Case("DP", "dynamic-programming", _ALL_TYPES, 60),
    Case("DP, level 12", "dynamic-programming", _ALL_TYPES | {"level": 12}, 20),
    Case("RASP", "transformerpuzzles", {}, 30),
    Case("RASP, level 10", "transformerpuzzles", {"level": 10}, 4),
    Case("fog", "vf-thick-fog", {}, 20),
    Case("fog, level 10", "vf-thick-fog", {"level": 10, "actions": "text", "reward": "regret"}, 3),
]


def run_benchmark(quick: bool) -> Iterator[Row]:
    context = multiprocessing.get_context("spawn")
    cases = [case for case in CASES if case.name == "DP"] if quick else CASES
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1, context) as executor:
        for index, case in enumerate(cases):
            warmup_case = case._replace(task_count=min(case.task_count // 4 + 1, 5))
            _measure_case(warmup_case, 10, executor, Path(directory, f"{index}-warmup"))
            totals = _measure_case(case, 0, executor, Path(directory, str(index)))
            yield TimingRow(case.name, {name: totals[name] / case.task_count for name in totals})


def _measure_case(case: Case, seed: int, executor: Executor, directory: Path) -> dict[str, float]:
    """Return CPU seconds by interface. Scoring runs in `executor`, whose caches are separate."""
    game = engine.load(case.env, **case.get_settings(seed))
    tasks, generation_seconds = measure_cpu_time(lambda: [*map(game.task, range(case.task_count))])
    solver_seconds = 0.0

    def play_optimal_move(messages: Sequence[Message]) -> Message:
        nonlocal solver_seconds
        move, seconds = measure_cpu_time(lambda: game.players["optimal"](messages))
        solver_seconds += seconds
        return move

    episodes, play_seconds = measure_cpu_time(
        lambda: [(task, game.play(task, play_optimal_move)) for task in tasks]
    )
    directory.mkdir()
    task_file = directory / "tasks.jsonl"

    def select_tasks(seed_offset: int) -> list[object]:
        settings = json.dumps(case.get_settings(seed + seed_offset))
        return [case.env, "-n", case.task_count, "-a", settings]

    generate = ["generate", *select_tasks(1), "--transcripts", "--jobs", 1, "-o", task_file]
    with serve_players({MODEL: game.players["optimal"]}, [add_usage]) as url:
        evaluate = ["eval", *select_tasks(2), "-m", MODEL, "-b", url, "-k", UNSET_KEY_VARIABLE]
        return {
            "Generate": generation_seconds,
            "Solve": solver_seconds,
            "Respond": play_seconds - solver_seconds,
            "Score": executor.submit(_measure_scoring, case.env, episodes).result(),
            "`generate`": _measure_command(*generate),
            "`grade`": executor.submit(_measure_command, "grade", task_file, "--jobs", 1).result(),
            "`eval -m`": executor.submit(_measure_command, *evaluate, "-o", directory).result(),
        }


def _measure_scoring(env: str, episodes: list[tuple[engine.Task, list[Message]]]) -> float:
    game = engine.load(env)
    return measure_cpu_time(lambda: [game.score(*episode) for episode in episodes])[1]


def _measure_command(*arguments: object) -> float:
    with open(os.devnull, "w") as devnull, redirect_stdout(devnull), redirect_stderr(devnull):
        status, seconds = measure_cpu_time(
            lambda: app([*map(str, arguments)], standalone_mode=False)
        )
    if status:
        raise AssertionError(f"puzzles {arguments[0]} exited with status {status}")
    return seconds
