"""A script that prints the CPU seconds of one workload, and a player of limited ability.

It uses only the public API, so that an earlier release can run it too.
"""

import gc
import json
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import engine
from engine.game import AnyGame
from engine.messages import Message

LOGIC_ID = "logic-puzzle-solver"
SEED = 8675309
MAX_PROMPT_LENGTHS = {LOGIC_ID: 2000, "dynamic-programming": 750, "transformerpuzzles": 3000}

_load_game = cache(engine.load)


def play_short_prompts(messages: Sequence[Message]) -> Message:
    """Play any game as `optimal` up to its `MAX_PROMPT_LENGTHS`, and as `shortcut` above that."""
    game = _find_game(messages)
    prompt = next(message["content"] for message in messages if message["role"] == "user")
    is_short = len(prompt) <= MAX_PROMPT_LENGTHS.get(game.id, len(prompt))
    return game.players["optimal" if is_short else "shortcut"](messages)


def _find_game(messages: Sequence[Message]) -> AnyGame:
    for game in map(_load_game, engine.IDS):
        with suppress(engine.InputError):
            game.observe(messages)
            return game
    raise ValueError(f"messages has no prompt of any game in {engine.IDS}")


def measure_generation(count: int) -> float:
    """Return the seconds per certified 5x5 puzzle with its prompt."""
    game = engine.load(LOGIC_ID, seed=SEED, size=[5, 5])
    game.prompt(game.task(count))
    gc.freeze()  # one full collection of the imports would outweigh a short run
    start = time.process_time()
    for index in range(count):
        game.prompt(game.task(index))
    return (time.process_time() - start) / count


def measure_solving(count: int) -> float:
    """Return the seconds per `engine.solve` call on the first `count` problems on stdin."""
    problems = [json.loads(line) for line in sys.stdin][:count]
    engine.solve(problems[-1])
    gc.freeze()
    start = time.process_time()
    for problem in problems:
        engine.solve(problem)
    return (time.process_time() - start) / len(problems)


def measure_rasp_grading(count: int) -> float:
    """Return the seconds to grade a correct program at level 10, generating its tests included."""
    game = engine.load("transformerpuzzles", seed=SEED, level=10)
    warm_up, *episodes = (
        (task, [game.players["optimal"](game.prompt(task))])
        for task in map(game.task, range(count + 1))
    )
    game.score(*warm_up)
    gc.freeze()
    start = time.process_time()
    if not all(game.score(*episode).solved for episode in episodes):
        raise AssertionError("a program of the optimal player is not graded as solved")
    return (time.process_time() - start) / count


if __name__ == "__main__":
    print(globals()[f"measure_{sys.argv[1]}"](int(sys.argv[2])))
