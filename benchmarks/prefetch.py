"""How long `Curriculum.draw_batch(512)` takes, by game, level and number of workers.

A batch is ready when a training step ends if the step is at least that long.
"""

import time
from collections.abc import Iterator, Sequence

import engine
from benchmarks.measure import Measurement, Row, TableRow

BATCH_SIZE, STEP_SECONDS, MAX_LEVEL = 512, 60, 16
LEVELS = (4, 7, 12, 14, MAX_LEVEL)
WORKER_COUNTS = (0, 1, 2)
COSTLIEST_GAME, COSTLIEST_LEVEL = "logic-puzzle-solver", 14
"""The tasks that take longest to generate, of those up to `MAX_LEVEL`."""


def run_benchmark(quick: bool) -> Iterator[Row]:
    sample_size = 4 if quick else 24
    for env in engine.IDS:
        cells = {f"Level {level}": measure_cpu_seconds(env, level, sample_size) for level in LEVELS}
        yield TableRow(f"CPU seconds for {BATCH_SIZE} tasks, from {sample_size}", env, cells)
    if quick:
        return
    for level in (8, MAX_LEVEL):
        cells = {f"{count} workers": measure_wall_seconds(level, count) for count in WORKER_COUNTS}
        yield TableRow(f"Seconds for {BATCH_SIZE} tasks of all games", f"Level {level}", cells)
    yield Measurement(
        f"Wait after a {STEP_SECONDS} s step, {COSTLIEST_GAME} level {COSTLIEST_LEVEL}, 2 workers",
        measure_wait_after_step(),
        "s",
        at_most=1,
    )


def measure_cpu_seconds(env: str, level: int, sample_size: int) -> float | None:
    """Return None if the game has no such level."""
    game = engine.load(env, split="train", level=0)
    if level >= game.levels:
        return None
    game = game.at_level(level)
    game.task(sample_size)  # loads the kernels
    start = time.process_time()
    for index in range(sample_size):
        game.task(index)
    return (time.process_time() - start) * BATCH_SIZE / sample_size


def create_saturated_curriculum(
    envs: Sequence[str], max_level: int, worker_count: int
) -> engine.Curriculum:
    """Return a curriculum that draws every game at `max_level`, or at its top level if lower."""
    curriculum = engine.Curriculum({env: {} for env in envs}, level_range=(0, max_level))
    for _ in range(8):
        for _, task in curriculum.draw_batch(len(envs)):
            curriculum.report_group(task, [True] * 64)
    return engine.Curriculum.from_json(curriculum.to_json(), worker_count=worker_count)


def measure_wall_seconds(level: int, worker_count: int) -> float:
    """Return the duration of a first batch, which includes the startup of the workers."""
    with create_saturated_curriculum(engine.IDS, level, worker_count) as curriculum:
        start = time.perf_counter()
        curriculum.draw_batch(BATCH_SIZE)
        return time.perf_counter() - start


def measure_wait_after_step() -> float:
    with create_saturated_curriculum(
        [COSTLIEST_GAME], COSTLIEST_LEVEL, worker_count=2
    ) as curriculum:
        curriculum.prefetch_batch(BATCH_SIZE)
        time.sleep(STEP_SECONDS)
        start = time.perf_counter()
        pairs = curriculum.draw_batch(BATCH_SIZE)
        seconds = time.perf_counter() - start
    if any(task.level != COSTLIEST_LEVEL for _, task in pairs):
        raise AssertionError(f"the batch has tasks below level {COSTLIEST_LEVEL}")
    return seconds
