"""Dynamic programming: solver speed against peers, generation rates and large inputs."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import product
from string import ascii_lowercase

from rapidfuzz.distance import LCSseq, Levenshtein

import engine
from benchmarks.measure import (
    Comparison,
    Measurement,
    Row,
    Skipped,
    create_grading_row,
    measure_cpu_time,
    measure_min_cpu_time,
    measure_peak_megabytes,
    measure_unit_seconds,
)
from engine.dp.registry import PROBLEM_SPECS
from engine.dp.shared.value_parser import MAX_CLAIM_CHARS
from engine.dp.solver_api import SOLVER
from engine.replies import MAX_REPLY_CHARS

REPEATED_PATTERNS = [
    "1,",
    "1 ",
    "1+",
    "2x3 ",
    "1(",
    "[",
    "\\",
    "\\boxed{",
    "<solution>",
    "a",
    "weight 1, ",
]


def run_benchmark(quick: bool) -> Iterator[Row]:
    yield from _compare_string_solvers(quick)
    yield from _measure_generation(quick)
    yield from _measure_large_inputs(quick)
    yield from _measure_worst_case_grading(quick)


def _sample_strings(rng: random.Random, size: int) -> dict[str, str]:
    return {name: "".join(rng.choices(ascii_lowercase, k=size)) for name in "ab"}


def _compare_string_solvers(quick: bool) -> Iterator[Row]:
    """The engine calls rapidfuzz, so these ratios show the overhead of validation and encoding."""
    rng = random.Random(0)
    for size in (20, 10_000) if quick else (20, 1_000, 10_000):
        pairs = [_sample_strings(rng, size) for _ in range(max(1, 20_000 // size))]
        for name, problem_type, metric in (
            ("LCS", "lcs", LCSseq),
            ("Edits", "edit_distance", Levenshtein),
        ):
            problems = [{"type": problem_type, **pair} for pair in pairs]
            results, engine_seconds = measure_min_cpu_time(
                lambda problems=problems: list(map(engine.solve, problems))
            )
            _, peer_seconds = measure_min_cpu_time(
                lambda m=metric, ps=pairs: [m.editops(p["a"], p["b"]) for p in ps]
            )
            exact = metric.similarity if problem_type == "lcs" else metric.distance
            if [r["value"] for r in results] != [exact(p["a"], p["b"]) for p in pairs]:
                raise AssertionError(f"{name} of {size} letters differs from rapidfuzz")
            yield Comparison(
                f"{name} with a witness, {size:,} letters",
                "bare rapidfuzz editops",
                engine_seconds / len(pairs),
                peer_seconds / len(pairs),
            )


def _measure_generation(quick: bool) -> Iterator[Row]:
    count, unit = 33 if quick else 300, measure_unit_seconds(quick)
    for problem_type in PROBLEM_SPECS:
        game = engine.load("dynamic-programming", problem_types=problem_type, seed=2024)
        for index in range(count, count + 30):  # loads the kernels
            game.task(index)
        tasks, seconds = measure_cpu_time(lambda game=game: [game.task(i) for i in range(count)])
        name = f"Generate a default {problem_type} task"
        if unit is None:
            yield Skipped(name, "reasoning-gym is in the bench group")
        else:
            yield Comparison(name, "reasoning-gym, 5x5", seconds / count, unit, 150)
        episodes = [(task, game.play(task, game.expert)) for task in tasks]
        scores, seconds = measure_cpu_time(
            lambda g=game, es=episodes: [g.score(*episode) for episode in es]
        )
        if not all(score.solved for score in scores):
            raise AssertionError(f"an expert reply to a {problem_type} task is not solved")
        yield Measurement(
            f"Scoring worked {problem_type} replies", count / seconds, "per CPU-second"
        )


def _measure_large_inputs(quick: bool) -> Iterator[Row]:
    rng, scale = random.Random(1), 10 if quick else 1
    letters, side, target = (size // scale for size in (100_000, 1000, 10**7))
    coins = rng.sample(range(3_000, 30_000), 50)
    grid = ["".join(rng.choices(".#", (99, 1), k=side - 2)).join("..") for _ in range(side)]
    large_coins = rng.sample(range(10**9, 10**10), 20)
    problems = {
        "Change of 10 coins from 20 of ten digits": {
            "type": "coin_change",
            "coins": large_coins,
            "target": sum(large_coins[:10]),
        },
        f"Change for {target:,} from 50 coins": {
            "type": "coin_change",
            "coins": coins,
            "target": target,
        },
        f"LCS of {letters:,} letters": {"type": "lcs", **_sample_strings(rng, letters)},
        f"Edits of {letters:,} letters": {"type": "edit_distance", **_sample_strings(rng, letters)},
        f"Paths on {side:,} x {side:,}": {"type": "path_counting", "grid": grid},
    }
    for name, problem in problems.items():
        engine.solve(problem)  # loads the kernels
        result, seconds = measure_cpu_time(partial(engine.solve, problem))
        if error := SOLVER.check_result(problem, result, result):
            raise AssertionError(f"{name}: {error}")
        yield Measurement(name, seconds, "s")
        if problem["type"] == "coin_change":
            yield Measurement(
                f"{name}, memory", measure_peak_megabytes(partial(engine.solve, problem)), "MB"
            )


def _measure_worst_case_grading(quick: bool) -> Iterator[Row]:
    """Time replies and claimed values of the maximum length, on tasks of the highest level."""
    max_seconds, patterns = 0.0, REPEATED_PATTERNS[:1] if quick else REPEATED_PATTERNS
    for problem_type in PROBLEM_SPECS:
        game = engine.load(
            "dynamic-programming", problem_types=problem_type, level=12 if quick else 24
        )
        task = game.task(0)
        for pattern, size in product(patterns, (MAX_REPLY_CHARS, MAX_CLAIM_CHARS)):
            repeated = pattern * ((size - 40) // len(pattern))
            for text in (repeated, f"[{repeated}], 7", f"[1], {repeated}"):
                reply = {"role": "assistant", "content": f"<solution>{text}</solution>"}
                max_seconds = max(
                    max_seconds, measure_cpu_time(partial(game.score, task, [reply]))[1]
                )
    yield create_grading_row("Grading the worst-case DP reply", max_seconds, quick)
