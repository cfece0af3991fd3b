"""Worked solutions and hints from the exact solver, and parsing of terminal input."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.dp.answer import Answer
from engine.dp.prompts import format_answer, parse_prompt
from engine.dp.registry import get_spec
from engine.dp.shared.instance import Instance
from engine.dp.shared.spec import MAX_WORKED_SOLUTION_CHARS, TooLargeError
from engine.errors import InputError
from engine.messages import Message, assistant
from engine.replies import last_tagged

INPUT_HELP = "Type your answer on one line, with or without the tags: [list], number"


class WorkedSolution(NamedTuple):
    recurrence: str
    steps: str
    answer: Answer
    """The optimum that `steps` derives."""


def build_worked_solution(instance: Instance) -> WorkedSolution | None:
    """Return the worked solution of `instance`, or None if over `MAX_WORKED_SOLUTION_CHARS`."""
    method = get_spec(instance).worked_solution.select_method(instance)
    steps, lines, char_count = method.generate_steps(instance), [], 0
    while char_count <= MAX_WORKED_SOLUTION_CHARS:
        try:
            lines.append(next(steps))
        except StopIteration as stop:
            return WorkedSolution(method.recurrence, "\n".join(lines), stop.value)
        except TooLargeError:
            break
        char_count += len(lines[-1]) + 1
    return None


def build_expert_reply(messages: Sequence[Message]) -> Message:
    """Return an optimal reply to the prompt in `messages`, with its worked solution.

    Raises:
        InputError: The worked solution exceeds `MAX_WORKED_SOLUTION_CHARS`.
    """
    instance = parse_prompt(messages)
    if (worked := build_worked_solution(instance)) is None:
        spec = get_spec(instance).worked_solution
        raise InputError(
            f"the worked solution of this {instance.type} problem exceeds the limit of "
            f"{MAX_WORKED_SOLUTION_CHARS:,} characters; tasks up to level {spec.max_level} or "
            f"difficulty {spec.max_difficulty} fit"
        )
    return assistant("\n\n".join([worked.recurrence, worked.steps, format_answer(worked.answer)]))


def format_hint(messages: Sequence[Message]) -> str:
    """Return the recurrence and one element of an optimum, for the prompt in `messages`."""
    instance = parse_prompt(messages)
    spec = get_spec(instance).worked_solution
    hint = spec.format_hint(instance) or "Check first whether there is anything to do at all."
    return f"{spec.select_method(instance).recurrence}\n{hint}"


def parse_terminal_input(text: str) -> Message:
    """Return `text` as an assistant message, wrapped in solution tags if it has none."""
    is_tagged = last_tagged(text, "solution") is not None
    return assistant(text if is_tagged else f"<solution>{text.strip()}</solution>")
