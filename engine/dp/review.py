"""The review of an episode: the problem, the given answer, and an optimum."""

import re
from collections.abc import Sequence

from engine.dp.answer import Answer
from engine.dp.prompts import format_answer
from engine.dp.registry import get_spec
from engine.dp.scoring import extract_answer, grade_answer
from engine.dp.shared.formatting import truncate_text
from engine.dp.shared.instance import Instance
from engine.dp.shared.numbers import INVALID_NUMBER
from engine.dp.task import DPTask
from engine.messages import Message
from engine.views import Mark, Marks, Text, View


def build_review(task: DPTask, messages: Sequence[Message]) -> list[View]:
    """Return views of `task`, of the answer in `messages` with its grade, and of an optimum."""
    instance, answer = task.instance, extract_answer(task, messages)
    spec = get_spec(instance)
    outcome, _reward, reason = grade_answer(instance, answer)
    given = Mark(
        "Given: nothing" if answer is None else f"Given: {_format_untagged(instance, answer)}",
        "good" if outcome == "solved" else "weak" if outcome == "suboptimal" else "bad",
        f"{outcome}: {reason}",
    )
    label = "The answer" if instance.is_value_only else "An optimum"
    optimal = Mark(f"{label}: {_format_untagged(instance, instance.best_answer)}", "good")
    is_comparable = outcome not in ("solved", "no answer")
    return [
        Text("Problem", truncate_text(spec.prompt.format_data(instance))),
        Marks("Answer", [given] if outcome == "solved" else [given, optimal]),
        *(spec.compare_with_optimum(instance, answer.solution) if answer and is_comparable else []),
        *spec.build_views(instance, instance.optimum),
    ]


def _format_untagged(instance: Instance, answer: Answer) -> str:
    text = format_answer(answer).removeprefix("<solution>").removesuffix("</solution>")
    if instance.is_value_only:
        text = text.removeprefix("[], ")
    if not isinstance(answer.solution, str) or answer.value == INVALID_NUMBER:
        text = re.sub(rf"{INVALID_NUMBER}\b", "?", text)
    return truncate_text(text)
