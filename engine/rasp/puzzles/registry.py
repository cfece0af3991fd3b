"""Lookup of a puzzle by its name, which fully specifies it."""

from functools import lru_cache

from engine.errors import InputError
from engine.rasp.puzzles.chains import build_chain
from engine.rasp.puzzles.eval_puzzles import EVAL_PUZZLE_NAMES, load_eval_puzzles
from engine.rasp.puzzles.long.steps import build_long_puzzle, parse_long_name
from engine.rasp.puzzles.puzzle import Puzzle


@lru_cache(maxsize=1024)
def get_puzzle(name: str) -> Puzzle:
    """Return the puzzle called `name`. Raise `InputError` if there is none."""
    if steps := parse_long_name(name):
        return build_long_puzzle(name, steps)
    puzzle = load_eval_puzzles().get(name) or build_chain(name)
    if puzzle is None:
        raise InputError(
            f"unknown puzzle {name[:80]!r}; expected one of {', '.join(EVAL_PUZZLE_NAMES)}, "
            "or a name such as 'letters > reverse > pattern:ab' or 'long > hops#1'"
        )
    return puzzle
