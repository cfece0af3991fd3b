"""Logic grids: stepping through episodes, and scoring worst-case replies."""

import random
from collections.abc import Iterator
from functools import partial

import engine
from benchmarks.measure import Measurement, Row, create_grading_row, measure_cpu_time
from engine.csp.model.puzzle import Puzzle
from engine.csp.players import Action, Step
from engine.csp.solvers.exact import get_unique_solution
from engine.game import AnyGame, Problem
from engine.messages import assistant

ID = "logic-puzzle-solver"
SEED = 8675309


def run_benchmark(quick: bool) -> Iterator[Row]:
    yield from _measure_stepping(quick)
    yield from _measure_worst_case(quick)


def _generate_tasks(game: AnyGame, indices: range) -> list:
    warm_up = game.task(indices.stop + 1000)
    game.score(warm_up, game.play(warm_up, game.players["optimal"]))
    return [*map(game.task, indices)]


def _measure_stepping(quick: bool) -> Iterator[Row]:
    """Time the game on recorded replies, with a different story per run to bypass its caches."""
    for turns in (3, 50):
        game = engine.load(ID, seed=SEED, min_turns=turns, max_turns=turns)
        seconds = [0.0, 0.0]
        for task in _generate_tasks(game, range(10 if quick else 100)):
            for stepped in (False, True):
                custom = game.task_from(_add_story(task.problem, "xy"[stepped]))
                seconds[stepped] += measure_cpu_time(
                    partial(_replay_script, game, custom, _record_replies(game, custom), stepped)
                )[1]
        name = f"Step through {turns} turns of logic, over playing and scoring them"
        yield Measurement(name, seconds[True] / seconds[False], "x", at_most=2)


def _add_story(problem: Problem, story: str) -> Problem:
    return problem | {"story": story}


def _record_replies(game: AnyGame, task: object) -> list[str]:
    messages = game.prompt(task)
    for _ in range(game.observe(messages).rules.min_turns):
        messages.append(game.players["optimal"](messages))
    return [message["content"] for message in messages[1:]]


def _replay_script(game: AnyGame, task: object, script: list[str], stepped: bool) -> None:
    messages = game.prompt(task)
    for text in script:
        messages.append(assistant(text))
        feedback = game.respond(task, messages)
        if stepped and feedback:
            game.get_partial_reward(task, messages)
        messages += feedback
    game.score(task, messages)


def _measure_worst_case(quick: bool) -> Iterator[Row]:
    custom = engine.load(ID, feedback="checked")
    tasks = {
        "10x10": engine.load(ID, seed=SEED, size=[10, 10], feedback="checked"),
        "level 14": engine.load(ID, seed=SEED, level=14, scoring="weighted", feedback="checked"),
    }
    groups = {name: _generate_tasks(game, range(1 if quick else 3)) for name, game in tasks.items()}
    groups["16 people and 32 categories"] = [custom.task_from(build_largest_problem())]
    for name, group in groups.items():
        worst = max(
            measure_cpu_time(partial(custom.score, task, [assistant(reply)]))[1]
            for task in group
            for reply in build_costly_replies(custom, task.puzzle).values()
        )
        yield create_grading_row(f"Score the worst-case logic reply, {name}", worst, quick)


def build_largest_problem() -> Problem:
    """Return a chain of categories, linked by simple, nested or numeric clues."""
    values = [[f"v{category}x{n}" for n in range(16)] for category in range(32)]
    clues: list[Problem] = []
    for category in range(1, 32):
        before, here = values[category - 1], values[category]
        for n in range(15):
            link = {"type": "same", "items": [before[n], here[n]]}
            wrong = {"type": "same", "items": [before[n], here[n + 1]]}
            neither = {"type": "none", "of": [link, wrong]}
            clues.append(
                [
                    link,
                    {
                        "type": "all",
                        "of": [
                            {"type": "one", "of": [wrong, link]},
                            {"type": "any", "of": [link, neither]},
                        ],
                    },
                    {"type": "less", "items": before[n : n + 2], "in": f"C{category}", "by": 1},
                ][category % 3]
            )
    return {
        "categories": {f"C{category}": custom for category, custom in enumerate(values)},
        "numbers": {f"C{category}": [*range(16)] for category in range(2, 32, 3)},
        "clues": clues,
    }


def build_costly_replies(game: AnyGame, puzzle: Puzzle) -> dict[str, str]:
    """Return replies whose steps are expensive to check or parse, with oversized other tags."""
    rng, solution = random.Random(SEED), get_unique_solution(puzzle)
    numbers, items = range(1, len(puzzle.clues) + 1), range(len(puzzle.values))
    pairs = [sorted(rng.sample(items, 2)) for _ in range(6000)]
    truths = [
        Step(a, b, (), solution[a] == solution[b])
        for a, b in pairs
        if puzzle.get_category(a) != puzzle.get_category(b)
    ]
    cells = [Step(solution[item], item) for item in rng.sample(puzzle.cells, len(puzzle.cells))]

    def render_lines(steps: list[Step], cited: str = "") -> str:
        lines = game.say(Action(puzzle, "", steps))["content"].split("\n")[1:-1]
        return "\n".join(line + cited for line in lines)

    words = [
        *puzzle.values[:: puzzle.person_count],
        "not",
        "so",
        "is",
        ",",
        "or",
        "since",
        "(",
        ")",
        ":",
    ]

    def sample_word_lines(per_line: int) -> str:
        lines = (" ".join(rng.choices(words, k=per_line)) for _ in range(50_000 // per_line))
        return "\n".join(lines)

    everything = f" (clues 1-{len(numbers)})"
    deductions = {
        "cells, citing everything": render_lines(cells, everything),
        "negations, citing everything": render_lines(truths, everything),
        "negations, citing nothing": render_lines(truths),
        "negations, citing some": render_lines(
            [s._replace(clues=(*rng.sample(numbers, 3),)) for s in truths]
        ),
        "short word lists": sample_word_lines(8),
        "long word lists": sample_word_lines(300),
    }
    rest = f"<question>{sample_word_lines(8)}</question><answer>{sample_word_lines(12)}</answer>"
    return {
        name: f"<reasoning>{'x' * 300_000}</reasoning><deductions>{text}</deductions>{rest} {name}"
        for name, text in deductions.items()
    }
