"""Batched evaluation against the real RASPy, and the cost of grading.

RASPy is the repository srush/RASPy, which is not a dependency: put it and chalk-diagrams on
`PYTHONPATH` to time it. The published package named `raspy` is unrelated.
"""

import importlib
import math
from collections.abc import Iterator
from random import Random
from statistics import mean
from string import ascii_lowercase, digits
from types import ModuleType
from typing import Any

import engine
import engine.rasp
from benchmarks.measure import (
    Comparison,
    Measurement,
    Row,
    Skipped,
    create_grading_row,
    measure_cpu_time,
    measure_unit_seconds,
)
from engine.messages import assistant
from engine.rasp.puzzles.eval_puzzles import EVAL_PUZZLE_NAMES
from engine.rasp.puzzles.grading import SOLVED, grade_program
from engine.rasp.puzzles.puzzle import sample_text
from engine.rasp.puzzles.reference_programs import PROGRAMS
from engine.rasp.puzzles.registry import get_puzzle

ID = "transformerpuzzles"
TARGETS = {50: 25, 200: 60}
BATCH = 64
REPEATS = 10  # engine.rasp is too fast to time in one pass

# Each exhausts the work budget in a different part of the sandbox.
INFINITE_LOOPS = [
    "while True: pass",
    "def f(x): return x\nwhile True: f(1)",
    "while True: sorted(range(5000), key=lambda x: -x)",
    "while True: [str(x) + 'a' for x in range(100)]",
    "x = 3**600\nwhile True: x // 7**100, str(x)",
    "while True: set(range(3000)) | {(1, 2)}",
    "while True:\n    try: [][0]\n    except IndexError: pass",
    "while True: '{}{:5}'.format(1, 2), f'{1.5}', '%d' % 1",
    "x = iter([])\nwhile True: x = (y for y in x)",
    "x = chr(999_999) * 9999\nwhile True:\n    try: [].index(x)\n    except ValueError: pass",
    "x = [1.2345e-300] * 9000\nwhile True: '%.0s' % (x,)",
    "while True: select(tokens, tokens, lambda k, q: divmod(k, 7) < (q, 1)).value(1)(range(300))",
    "while True: tokens + 1",
    "while True: (tokens + 1)([1, 2])",
    "while True: (key(tokens) != query('a')).value(tokens, 0.5)('ab')",
    "while True: (key(tokens) * query(tokens) % 7).value(tokens / 3)(range(1, 300))",
]
# Each is one head that takes a slow evaluation path on a long input.
COSTLY_HEADS = [
    "(key(seq) * query(seq) % 7).value(seq / 3)",
    "(key(seq) != query(seq)).value(where(seq % 2, seq / 7, 1))",
    "select(seq, indices, lambda k, q: str(k) + str(q) < '5').value(1)",
    "(key(seq / 7) // query(indices + 0.5)).value(seq / 7)",
    "(key(seq / 7) * query(indices / 3)).map(round).value(1)",
]
DENSE = [f"{line * 5000}while True: pass" for line in ("a=1\n", "lambda:0\n")] + ["a\n" * 24_000]
OVERSIZED_REPLIES = [
    text * (990_000 // len(text)) + "\nUser: more" * 3
    for text in ("```\n", "~~~\n```\n", "```python\ndef solve(\n```\n", "```def a```", "\n")
]


def run_benchmark(quick: bool) -> Iterator[Row]:
    yield from _compare_with_raspy(quick)
    yield from _benchmark_grading(quick)
    yield from _benchmark_worst_reply(quick)


def _import_raspy() -> ModuleType | None:
    try:
        module = importlib.import_module("raspy")
    except ImportError:
        return None
    return module if hasattr(module, "SOp") else None


def _load_reference_programs(library: ModuleType) -> dict[str, Any]:
    """Return the reference programs as Python functions over `library`."""
    scope = {
        name: getattr(library, name) for name in ("tokens", "indices", "key", "query", "where")
    }
    exec("\n".join(PROGRAMS.values()), scope)
    return scope


def _sample_input(rng: Random, name: str, length: int) -> list[Any]:
    if name == "minimum":
        return rng.choices(range(-999, 1000), k=length)
    if name == "add":
        left = rng.randint(1, length - 2)
        return list(
            f"{sample_text(rng, digits, left)}+{sample_text(rng, digits, length - 1 - left)}"
        )
    return list(sample_text(rng, ascii_lowercase + "_-<<<", length - 1) + "n")


def _evaluate_repeatedly(program: engine.rasp.SOp, inputs: list[list[Any]]) -> list[list[Any]]:
    for _ in range(REPEATS):
        outputs = program.batch(inputs)
    return outputs


def _compare_with_raspy(quick: bool) -> Iterator[Row]:
    raspy = _import_raspy()
    if raspy is None:
        yield Skipped("RASP programs against RASPy", "srush/RASPy is not on PYTHONPATH")
        return
    engine_programs, raspy_programs, rng = (
        _load_reference_programs(engine.rasp),
        _load_reference_programs(raspy),
        Random(0),
    )
    for length, target in TARGETS.items():
        # RASPy runs one sequence at a time, so its time is extrapolated from a sample.
        sample = (800 if quick else 3200) // length
        our_seconds, peer_seconds, min_speedup = 0.0, 0.0, math.inf
        for name in EVAL_PUZZLE_NAMES:
            arguments = get_puzzle(name).example.arguments
            inputs = [_sample_input(rng, name, length) for _ in range(BATCH)]
            program, peer = engine_programs[name](*arguments), raspy_programs[name](*arguments)
            outputs, seconds = measure_cpu_time(
                lambda p=program, xs=inputs: _evaluate_repeatedly(p, xs)
            )
            seconds /= REPEATS
            expected, raspy_seconds = measure_cpu_time(
                lambda p=peer, xs=inputs[:sample]: [p(x).toseq() for x in xs]
            )
            if outputs[:sample] != expected:
                raise AssertionError(f"{name} at length {length} disagrees with RASPy")
            our_seconds += seconds
            peer_seconds += raspy_seconds * BATCH / sample
            min_speedup = min(min_speedup, raspy_seconds * BATCH / sample / seconds)
        title = f"The eight RASP programs on {BATCH} sequences of length {length}"
        yield Comparison(title, "RASPy", our_seconds, peer_seconds, target)
        yield Measurement(
            f"The lowest speedup of any program, at length {length}", min_speedup, "x"
        )


def _time_grading(name: str, seed: int, source: str, outcome: str) -> float:
    result, seconds = measure_cpu_time(lambda: grade_program.__wrapped__(name, seed, source))
    if result.outcome != outcome:
        raise AssertionError(f"{name}: expected {outcome}, got {result}")
    return seconds


def _time_reference_grading(count: int, **settings: Any) -> float:
    """Return the mean CPU time to grade a reference, including the generation of its tests."""
    tasks = map(engine.load(ID, seed=1000, **settings).task, range(count))
    return mean(
        _time_grading(task.puzzle, task.test_seed, get_puzzle(task.puzzle).reference, SOLVED)
        for task in tasks
    )


def _benchmark_grading(quick: bool) -> Iterator[Row]:
    unit = measure_unit_seconds(quick)
    if unit is None:
        yield Skipped("Grading RASP programs", "reasoning-gym is in the bench group")
        return
    seeds = range(1000, 1003 if quick else 1020)
    slowest = max(
        mean(_time_grading(name, seed, PROGRAMS[name], SOLVED) for seed in seeds)
        for name in EVAL_PUZZLE_NAMES
    )
    for label, seconds, target in [
        ("the slowest of the eight", slowest, 12),
        ("train tasks", _time_reference_grading(30 if quick else 500, split="train"), 12),
    ]:
        yield Comparison(f"Grade a RASP program, {label}", "one unit", seconds, unit, target)


def _benchmark_worst_reply(quick: bool) -> Iterator[Row]:
    """Time the slowest known replies, each as the minimum of three runs."""
    game = engine.load(ID, level=10)
    task = game.task(0)
    stacked = "def solve(n, seq=tokens):\n for _ in range(20): seq = ({}) % n\n return seq"
    programs = [*INFINITE_LOOPS, *DENSE, *map(stacked.format, COSTLY_HEADS)]
    replies = [*(game.say(source)["content"] for source in programs), *OVERSIZED_REPLIES]

    def time_reply(reply: str) -> float:
        grade_program.cache_clear()
        score, elapsed = measure_cpu_time(lambda: game.score(task, [assistant(reply)]))
        if score.solved:
            raise AssertionError(f"expected a failure, but the reply {reply[:80]!r} was solved")
        return elapsed

    worst = max(min(map(time_reply, [reply] * 3)) for reply in replies[:: 8 if quick else 1])
    yield create_grading_row("Grading the worst RASP reply known", worst, quick)
