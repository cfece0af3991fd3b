"""The expert player with its written proof, hints, and terminal input without tags."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import filterfalse

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.proof_renderer import Paragraph, format_clue_numbers, render_proof
from engine.csp.grading.citations import collapse_proof
from engine.csp.grading.entailment import get_puzzle_context
from engine.csp.grading.episode import replay_episode
from engine.csp.grading.step_log import find_item_owners
from engine.csp.model.puzzle import Puzzle
from engine.csp.players import (
    create_solver_action,
    get_proof_steps,
    get_turn_slice,
    parse_observation,
    render_action,
)
from engine.csp.reply_parser.reply import TAGS
from engine.csp.reply_parser.steps import render_steps
from engine.csp.settings import FIRST_ANSWER_ONLY_LEVEL
from engine.csp.solvers.prover import build_proof, iter_steps
from engine.errors import InputError
from engine.messages import Message, assistant

INPUT_HELP = (
    "No tags needed. Type steps (Alice does not have the cat (clue 1)), a question that ends in ?, "
    "or the answer (Alice: red, cat), one to a line. A blank line ends your turn."
)
MAX_REASONING_CHARS = 500_000
MAX_HINT_LINES = 40


def parse_terminal_input(text: str) -> Message:
    """Return `text` as a reply, wrapping each line in the tag that its form implies."""
    if any(f"</{tag}>" in text.lower() for tag in TAGS):
        return assistant(text)
    parts = {"reasoning": ["Worked out by hand."]}
    for line in filter(None, map(str.strip, text.split("\n"))):
        is_row = re.match(r"[^(]*:\s", line) and "clue" not in line.lower()
        tag = "question" if line.endswith("?") else "answer" if is_row else "deductions"
        parts.setdefault(tag, []).append(line)
    return assistant("\n".join("\n".join([f"<{tag}>", *parts[tag], f"</{tag}>"]) for tag in parts))


def render_hint(messages: Sequence[Message]) -> str:
    """Return the next cell's proof from the active steps in `messages`, or name a false step."""
    observation = parse_observation(messages)
    if observation.rules.answer_only:
        return f"Only levels 0 to {FIRST_ANSWER_ONLY_LEVEL - 1} have hints."
    puzzle, renderer = observation.puzzle, get_renderer(observation.puzzle)
    known = replay_episode(puzzle, observation.rules, messages).record.active_facts
    if false_fact := next(filterfalse(get_puzzle_context(puzzle).is_true, known), None):
        return f"This step is false: {renderer.render_fact(*false_fact)}"
    owners = find_item_owners(puzzle.person_count, known)
    if all(item in owners for item in puzzle.cells):
        min_turns = observation.rules.min_turns
        return f"Your steps fill the grid. Give it as your answer, from turn {min_turns}."
    proof = build_proof(puzzle, tuple(known))
    end = next(
        index
        for index, (_, fact, *_) in enumerate(proof, 1)
        if fact and fact.same and fact.a < puzzle.person_count and fact.b not in owners
    )
    lines = [line for part in render_proof(puzzle, proof[:end], known) for line in part.lines]
    step = collapse_proof(puzzle, proof[:end], known)
    if len(lines) > MAX_HINT_LINES:
        clues = sorted({clue for used in proof[:end] for clue in used.get_used_clues()})
        lines[MAX_HINT_LINES:] = [
            f"... and so on for {len(lines) - MAX_HINT_LINES:,} more steps, "
            f"which keep to {format_clue_numbers(clues)}."
        ]
    return "\n".join([*lines, f"Your next step: {render_steps(puzzle, [step])[0]}"])


def play_expert(messages: Sequence[Message]) -> Message:
    """Return the optimal player's reply to `messages`, with the rendered proof as the reasoning.

    Raises:
        InputError: The level is answer-only, or the proof is longer than `MAX_REASONING_CHARS`.
    """
    observation = parse_observation(messages)
    if observation.rules.answer_only:
        raise InputError(
            f"a transcript needs a level from 0 to {FIRST_ANSWER_ONLY_LEVEL - 1}: above that, a "
            "proof is too long to write. The optimal player gives the answer without one"
        )
    paragraphs = _get_proof_paragraphs(observation.puzzle)
    turn_slice = get_turn_slice(len(paragraphs), observation)
    last_ids = [0, *(paragraph.last_id for paragraph in paragraphs)]
    ids = range(last_ids[turn_slice.start] + 1, last_ids[turn_slice.stop] + 1)
    steps = get_proof_steps(observation.puzzle) if observation.rules.scoring == "weighted" else {}
    reasoning = "\n".join(line for paragraph in paragraphs[turn_slice] for line in paragraph.lines)
    action = create_solver_action(
        observation, [step for number, step in steps.items() if number in ids]
    )
    return render_action(replace(action, reasoning=reasoning or "Nothing new follows."))


@lru_cache(maxsize=16)
def _get_proof_paragraphs(puzzle: Puzzle) -> list[Paragraph]:
    proof = build_proof(puzzle)
    paragraphs = render_proof(puzzle, proof)
    char_count = sum(len(line) + 1 for paragraph in paragraphs for line in paragraph.lines)
    if char_count > MAX_REASONING_CHARS:
        steps = sum(1 for _ in iter_steps(proof))
        raise InputError(
            f"the proof has {steps:,} steps and {char_count:,} characters, above the limit of "
            f"{MAX_REASONING_CHARS:,} for a transcript. About "
            f"{steps * MAX_REASONING_CHARS // char_count:,} steps would fit: choose a lower level, "
            "smaller puzzles, or the optimal player, which omits the reasoning"
        )
    return paragraphs
