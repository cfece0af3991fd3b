"""The built-in players, and the typed observation that they parse from a conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.errors import InputError
from engine.game import Player
from engine.messages import Message, assistant, get_content_text
from engine.python_parser import parse_literal
from engine.rasp.prompts import format_code_block
from engine.rasp.puzzles.chains import parse_chain_name
from engine.rasp.puzzles.eval_puzzles import EVAL_PUZZLE_NAMES
from engine.rasp.puzzles.grading import measure_reference
from engine.rasp.puzzles.long.steps import (
    Step,
    build_reference,
    parse_step_descriptions,
    sum_step_sizes,
)
from engine.rasp.puzzles.puzzle import Case, Size
from engine.rasp.puzzles.registry import get_puzzle
from engine.seeding import player_rng

_PUZZLE = re.compile(r"^Puzzle: (.+)$", re.MULTILINE)
_TASK = re.compile(
    r"^Write `def (?P<signature>.+)`.*\n\n(?P<description>(?:.+\n)+)\n(?P<domain>.+)", re.MULTILINE
)
_STEP = re.compile(r"^\d+\. (.+)$", re.MULTILINE)
_BUDGET = re.compile(r"^Budget: (\d+) layers? and (\d+) heads?\.$", re.MULTILINE)
_CASE = re.compile(r"^Call: \w+\((.*)\)\nInput: (.+)\nExpected: (.+)$", re.MULTILINE)
_ERROR = re.compile(r"\AError: (.*)")
_ATTEMPTS_LEFT = re.compile(r"^Attempts left: (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Observation:
    puzzle: str | None
    """The puzzle's name, or None for a long puzzle, whose prompt omits it."""
    signature: str
    cases: tuple[Case, ...]
    """The prompt's example, then each failing case shown since."""
    error: str | None
    """The error message of the last attempt, if it raised one."""
    attempts_made: int
    attempts_left: int
    steps: tuple[str, ...] = ()
    """The prompt's description of each step to compute."""
    domain: str = ""
    budget: Size | None = None


@dataclass(frozen=True)
class Action:
    program: str
    explanation: str = ""


def parse_observation(messages: Sequence[Message]) -> Observation:
    """Parse the prompt and the feedback in `messages`. Raise `InputError` if there is no prompt."""
    user_texts = [
        get_content_text(message) for message in messages if message.get("role") == "user"
    ]
    user_texts = [text for text in user_texts if _ATTEMPTS_LEFT.search(text)]
    task_match = _TASK.search(user_texts[0]) if user_texts else None
    if task_match is None:
        raise InputError("messages has no user message with a transformerpuzzles prompt")
    name_match, budget = _PUZZLE.search(user_texts[0]), _BUDGET.search(user_texts[0])
    cases = [
        Case(parse_literal(f"({call},)") if call else (), *map(parse_literal, values))
        for text in user_texts
        for call, *values in _CASE.findall(text)
    ]
    error = _ERROR.search(user_texts[-1])
    return Observation(
        puzzle=name_match[1] if name_match else None,
        signature=task_match["signature"],
        cases=tuple(cases),
        error=error[1] if error else None,
        attempts_made=len(user_texts) - 1,
        attempts_left=int(_ATTEMPTS_LEFT.findall(user_texts[-1])[-1]),
        steps=tuple(
            _STEP.findall(task_match["description"]) or [task_match["description"].strip()]
        ),
        domain=task_match["domain"],
        budget=Size(*map(int, budget.groups())) if budget else None,
    )


def format_action(action: Action | str) -> Message:
    """Return `action`, a program with an optional explanation, as an assistant message."""
    if isinstance(action, str):
        action = Action(action)
    return assistant(f"{action.explanation}\n\n{format_code_block(action.program)}".lstrip())


class Solution(NamedTuple):
    program: str
    size: Size
    steps: tuple[Step, ...] = ()
    """The steps of a long puzzle. Empty for other puzzles."""


def build_solution(observation: Observation) -> Solution:
    """Return the solution for `observation`.

    A default eval puzzle is looked up by name, and other programs are built from the step
    descriptions.
    """
    if steps := parse_step_descriptions(observation.steps):
        return Solution(build_reference(steps), sum_step_sizes(steps), tuple(steps))
    name = (
        observation.puzzle
        if observation.puzzle in EVAL_PUZZLE_NAMES
        else parse_chain_name(observation.steps, observation.domain)
    )
    if name is None:
        raise InputError(
            f"the prompt's steps {observation.steps!r:.200} match no transformerpuzzles puzzle"
        )
    return Solution(get_puzzle(name).reference, measure_reference(name))


def play_optimal_turn(messages: Sequence[Message]) -> Message:
    return format_action(build_solution(parse_observation(messages)).program)


def play_shortcut_turn(messages: Sequence[Message]) -> Message:
    """Reply with a lookup table of the cases in `messages`, keyed by a checksum of the input."""
    observation = parse_observation(messages)
    table = {}
    for case in observation.cases:
        codes = [ord(x) if isinstance(x, str) else x for x in case.input]
        checksum = sum((code + 1000) * pow(11, index, 1009) for index, code in enumerate(codes))
        table[*case.arguments, len(codes), checksum] = case.expected
    parameters = re.findall(r"(\w+)(?:=[^,]*)?, ", observation.signature)
    table_key = f"({', '.join([*parameters, 'length', 'total'])})"
    # The index is 0 in every other input, which is thus looked up once and not at each position.
    return format_action(f"""\
SHOWN = {table!r}

def {observation.signature}:
    everywhere = key(1) == query(1)
    codes = seq.map(lambda x: ord(x) if isinstance(x, str) else x)
    checksum = everywhere.value((codes + 1000) * indices.map(lambda i: pow(11, i, 1009)))
    lengths = everywhere.value(1)
    is_shown = SOp.zip(lambda length, total: {table_key} in SHOWN, lengths, checksum)
    def recall(index, length, total):
        return SHOWN.get({table_key}, [0])[index]
    return where(is_shown, SOp.zip(recall, indices * is_shown, lengths, checksum), seq)""")


def play_random_turn(messages: Sequence[Message]) -> Message:
    """Reply to `messages` with one head of a random key, comparison, query and value."""
    rng = player_rng(messages)
    keys, queries, values = rng.choices(["seq", "indices", "indices + 1", "indices - 1", "1"], k=3)
    selector = f"key({keys}) {rng.choice(['==', '!=', '<', '<=', '>', '>='])} query({queries})"
    return format_action(
        f"def {parse_observation(messages).signature}:\n    return ({selector}).value({values})"
    )


PLAYERS: dict[str, Player] = {
    "optimal": play_optimal_turn,
    "shortcut": play_shortcut_turn,
    "random": play_random_turn,
}
