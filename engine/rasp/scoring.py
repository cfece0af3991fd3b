"""Grading of an episode's attempts, and the episode's score."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.game import Score
from engine.messages import Message, select_moves
from engine.rasp.prompts import build_prompt
from engine.rasp.puzzles.grading import (
    NO_ANSWER,
    SOLVED,
    GradingResult,
    grade_program,
    measure_reference,
)
from engine.rasp.puzzles.registry import get_puzzle
from engine.rasp.reply_parser import extract_programs
from engine.rasp.task import RaspTask


class Attempt(NamedTuple):
    source: str | None
    result: GradingResult


def grade_source(task: RaspTask, source: str) -> GradingResult:
    budget = task.budget.size if task.budget else None
    return grade_program(task.puzzle, task.test_seed, source, 60 * task.timeout_minutes, budget)


def grade_attempts(task: RaspTask, messages: Sequence[Message]) -> list[Attempt]:
    """Grade each reply in `messages`, up to the first that passes or `task.max_turns`."""
    attempts, function = [], get_puzzle(task.puzzle).function_name
    prompt = build_prompt(task)
    for index, message in enumerate(select_moves(messages)[: task.max_turns]):
        attempts.append(_grade_programs(task, extract_programs(message, function, prompt, index)))
        if attempts[-1].result.outcome == SOLVED:
            break
    return attempts


def _grade_programs(task: RaspTask, sources: Sequence[str]) -> Attempt:
    """Grade a reply's alternative `sources` up to the first that fails, since all must pass."""
    attempt = Attempt(None, GradingResult(NO_ANSWER))
    for source in sources:
        attempt = Attempt(source, grade_source(task, source))
        if attempt.result.outcome != SOLVED:
            break
    return attempt


def select_scored_attempt(attempts: list[Attempt]) -> int:
    """Return the index of the last of `attempts` with a program, or else of the last one."""
    program_indices = [
        index for index, attempt in enumerate(attempts) if attempt.source is not None
    ]
    return max(program_indices, default=len(attempts) - 1)


def score_episode(task: RaspTask, messages: Sequence[Message]) -> Score:
    attempts = grade_attempts(task, messages)
    source, result = (
        attempts[select_scored_attempt(attempts)] if attempts else (None, GradingResult(NO_ANSWER))
    )
    solved = result.outcome == SOLVED
    reference_layers, reference_heads = measure_reference(task.puzzle)
    metrics = {
        "reward": solved,
        "answered": source is not None,
        "attempts": len(attempts),
        "tests_passed": result.passed_fraction,
        "layers": result.layers,
        "heads": result.heads,
        "reference_layers": reference_layers,
        "reference_heads": reference_heads,
    }
    float_metrics = {name: float(value) for name, value in metrics.items()}
    return Score(float_metrics, {"reward": 1.0}, solved, result.outcome)
