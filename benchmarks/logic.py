"""Logic grids: generation and play against reasoning-gym, and solving against other solvers."""

import gc
import json
from collections.abc import Iterator
from statistics import mean

import engine
from benchmarks.logic_peers import ZEBRALOGIC_PATH, compare_with_peers
from benchmarks.logic_textbook_models import solve_with_cpsat, solve_with_python_constraint
from benchmarks.measure import (
    Comparison,
    Measurement,
    Row,
    Skipped,
    measure_cpu_time,
    measure_reasoning_gym_seconds,
)
from engine.csp.solvers.prover import measure_proof

ID = "logic-puzzle-solver"
SEED = 8675309


def run_benchmark(quick: bool) -> Iterator[Row]:
    counts = {4: 4, 5: 3, 6: 1} if quick else {4: 30, 5: 20, 6: 4}
    peer = {side: measure_reasoning_gym_seconds(side, count) for side, count in counts.items()}
    if peer[5] is None:
        yield Skipped("Generating and playing logic puzzles", "reasoning-gym is in the bench group")
    else:
        yield from _compare_generation(quick, peer)
        yield from _compare_play(quick, unit=peer[5])
    yield from _compare_solving(quick)
    yield from _measure_proofs(quick)
    yield from compare_with_peers(quick)


def _measure_prompt_seconds(count: int, **settings: object) -> float:
    game = engine.load(ID, seed=SEED, **settings)
    game.task(count)
    return (
        measure_cpu_time(lambda: [game.prompt(game.task(index)) for index in range(count)])[1]
        / count
    )


def _compare_generation(quick: bool, peer: dict[int, float]) -> Iterator[Row]:
    count = 100 if quick else 1000
    for name, side, target, seconds in [
        ("5x5", 5, 150, _measure_prompt_seconds(count, size=[5, 5])),
        ("6x6", 6, 300, _measure_prompt_seconds(count, size=[6, 6])),
        ("default mix", 4, 5, _measure_prompt_seconds(count // 2)),
        ("hard", 5, 100, _measure_prompt_seconds(count // 5, difficulty_distribution={"hard": 1})),
    ]:
        peer_name = f"reasoning-gym, {side}x{side}"
        yield Comparison(f"Generate a logic puzzle, {name}", peer_name, seconds, peer[side], target)


def _compare_solving(quick: bool) -> Iterator[Row]:
    game = engine.load(ID, seed=SEED, size=[5, 5])
    suites = {"generated 5x5 puzzle": [game.task(n).problem for n in range(10 if quick else 100)]}
    if ZEBRALOGIC_PATH.exists():
        lines = ZEBRALOGIC_PATH.read_text().splitlines()[:: 10 if quick else 1]
        suites["ZebraLogic puzzle"] = [json.loads(line) for line in lines]
    else:
        yield Skipped("Solving ZebraLogic", f"{ZEBRALOGIC_PATH} is absent")
    for name, problems in suites.items():
        engine.solve(problems[0])
        gc.freeze()  # one full collection of the imports would outweigh a short run
        results, seconds = measure_cpu_time(
            lambda problems=problems: [*map(engine.solve, problems)]
        )
        for peer_name, peer, target in [
            ("plain CP-SAT", solve_with_cpsat, 10 if "Zebra" in name else None),
            ("plain python-constraint", solve_with_python_constraint, None),
        ]:
            answers, peer_seconds = measure_cpu_time(
                lambda peer=peer, problems=problems: [*map(peer, problems)]
            )
            if answers != [[result["rows"]] for result in results]:
                raise AssertionError(f"{peer_name} returned different solutions for a {name}")
            count = len(problems)
            yield Comparison(
                f"Solve a {name}", peer_name, seconds / count, peer_seconds / count, target
            )


def _measure_proofs(quick: bool) -> Iterator[Row]:
    game = engine.load(ID, seed=SEED, difficulty_distribution={"hard": 1})
    warm_up, *puzzles = (game.task(index).puzzle for index in range(21 if quick else 201))
    measure_proof(warm_up)
    sizes, seconds = measure_cpu_time(lambda: [*map(measure_proof, puzzles)])
    problems = [puzzle.to_problem() for puzzle in puzzles]
    peer_seconds = measure_cpu_time(lambda: [*map(solve_with_cpsat, problems)])[1]
    steps = mean(size.steps / len(p.cells) for size, p in zip(sizes, puzzles, strict=True))
    yield Measurement("Length of a hard proof", steps, "steps a cell", at_most=5)
    yield Measurement(
        "Cost of a hard proof", seconds / peer_seconds, "plain CP-SAT solves", at_most=10
    )


def _compare_play(quick: bool, unit: float) -> Iterator[Row]:
    def measure_optimal_play(count: int, **settings: object) -> tuple[float, float]:
        """Return the seconds to play one episode, and to score it."""
        game = engine.load(ID, seed=SEED, **settings)
        warm_up, *tasks = map(game.task, range(count + 1))
        game.score(warm_up, game.play(warm_up, game.players["optimal"]))
        episodes, play_seconds = measure_cpu_time(
            lambda: [game.play(t, game.players["optimal"]) for t in tasks]
        )
        return play_seconds / count, measure_cpu_time(lambda: [*map(game.score, tasks, episodes)])[
            1
        ] / count

    peer = "reasoning-gym, 5x5"
    play_seconds, _ = measure_optimal_play(2 if quick else 20, size=[10, 10])
    yield Comparison("Play a 10x10 logic puzzle optimally", peer, play_seconds, unit, 2)
    _, score_seconds = measure_optimal_play(
        20 if quick else 200, difficulty_distribution={"hard": 1}
    )
    yield Comparison("Score a full hard proof", peer, score_seconds, unit, 10)
