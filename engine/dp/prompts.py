"""Formats prompts and answers, and parses a prompt back into its instance."""

from collections.abc import Sequence

from engine.dp.answer import Answer
from engine.dp.registry import PROBLEM_SPECS, get_spec, parse_instance
from engine.dp.settings import Scoring
from engine.dp.shared.instance import Instance
from engine.dp.shared.strings import needs_quotes, quote_string
from engine.errors import InputError
from engine.messages import Message, get_content_text, system, user

THINKING_PROMPT = (
    "Work the problem out step by step before you answer. You may think inside <think></think> "
    "tags; only an answer outside them counts."
)
DIRECT_PROMPT = "Solve the problem and answer directly, without thinking tags."
ANSWER_INSTRUCTION = "End your reply with"
"""Every prompt contains this text, so a reply without it has no echo of its prompt."""


def build_prompt(instance: Instance, use_think: bool, scoring: Scoring) -> list[Message]:
    """Return the system and user messages that state `instance` and its `scoring` rule."""
    spec = get_spec(instance).prompt
    parts = [
        spec.goal,
        spec.format_data(instance),
        spec.format_notation(instance),
        f"{ANSWER_INSTRUCTION} <solution>{spec.answer_format}</solution>, with nothing else in "
        f"the tags. For example, {spec.example}.",
        _format_scoring_rule(instance, scoring),
    ]
    return [
        system(THINKING_PROMPT if use_think else DIRECT_PROMPT),
        user("\n\n".join(filter(None, parts))),
    ]


def _format_scoring_rule(instance: Instance, scoring: Scoring) -> str:
    if instance.is_value_only:
        return "The exact number scores 1, and anything else 0."
    if scoring == "strict":
        return "Any optimal answer with its number stated correctly scores 1, and anything else 0."
    partial_credit = get_spec(instance).prompt.partial_credit.format("90%, 70% or 50%")
    return (
        f"Any optimal answer scores 1. Another valid one scores 0.8, 0.5 or 0.2 {partial_credit}, "
        "and 0.1 below that. An unreadable or needlessly empty answer scores 0, one that breaks a "
        "rule of the problem -0.5, and one with a miscounted number -0.2."
    )


def format_answer(answer: Answer) -> str:
    """Return `answer` as `<solution>[list], value</solution>`."""
    solution = answer.solution
    if isinstance(solution, str):
        list_text = quote_string(solution) if solution and needs_quotes(solution) else solution
    else:
        list_text = ", ".join(map(str, solution))
    return f"<solution>[{list_text}], {answer.value}</solution>"


def parse_prompt(messages: Sequence[Message]) -> Instance:
    """Return the instance that a user message in `messages` states.

    Raises:
        InputError: No user message is a prompt of this game.
    """
    for message in messages:
        if message.get("role") == "user":
            text = get_content_text(message)
            for name, spec in PROBLEM_SPECS.items():
                # A quoted string cannot contain a blank line, so problem data cannot match this.
                if data := text.partition(f"{spec.prompt.goal}\n\n")[2].partition("\n\n")[0]:
                    return parse_instance(
                        {"type": name, **spec.prompt.parse_data(data.split("\n"))}
                    )
    raise InputError(
        f"messages must contain a dynamic-programming prompt, got {len(messages)} without one"
    )
