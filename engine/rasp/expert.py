"""Expert replies for supervised training, hints, and terminal input."""

import re
from collections.abc import Sequence

from engine.messages import Message, assistant
from engine.rasp.players import Action, build_solution, format_action, parse_observation

INPUT_HELP = (
    "Type the program and end it with a blank line. "
    "Put it in a ``` fence if it has blank lines of its own."
)

_COMMENT = re.compile(r"(?:^ *# .*\n)+", re.MULTILINE)


def _extract_comments(program: str) -> list[str]:
    """Return each comment block of a reference `program` as one line of text."""
    comments = _COMMENT.findall(program)
    return [" ".join(line.strip()[2:] for line in comment.splitlines()) for comment in comments]


def build_expert_reply(messages: Sequence[Message]) -> Message:
    """Return the reference program for the prompt in `messages`, with its size explained."""
    program, size, steps = build_solution(parse_observation(messages))
    step_sizes = [step.size for step in steps]
    explanation = f"This takes {size}. The comments give each step."
    if len(step_sizes) > 1:
        step_lines = (
            f"\n- Step {number}: {step_size}." for number, step_size in enumerate(step_sizes, 1)
        )
        explanation += (
            f" Each step waits for the one before, so their sizes add up:{''.join(step_lines)}"
        )
    return format_action(Action(program, explanation))


def build_hint(messages: Sequence[Message]) -> str:
    """Return the reference program's size and first comment, plus one comment per attempt made.

    A long puzzle may allow only one attempt, so its hint covers every step at once.
    """
    observation = parse_observation(messages)
    program, size, steps = build_solution(observation)
    comment_count = observation.attempts_made + 1
    if not steps:
        return f"It can be done in {size}. {' '.join(_extract_comments(program)[:comment_count])}"
    lines = []
    for number, step in enumerate(steps, 1):
        comments = _extract_comments(step.family.format_function(step.parameters))[:comment_count]
        lines.append(f"Step {number} can be done in {step.size}. {' '.join(comments)}")
    return "\n".join(lines)


def parse_terminal_input(text: str) -> Message:
    """Return the terminal input `text` as a reply, adding a code fence if it has none."""
    return assistant(text) if "```" in text else format_action(text)
