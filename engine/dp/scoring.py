"""Grades an answer by evaluating its witness, so that every optimum gets the same score."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.dp.answer import Answer
from engine.dp.prompts import ANSWER_INSTRUCTION, build_prompt
from engine.dp.reply_parser import parse_reply
from engine.dp.shared.instance import Instance, InvalidWitnessError
from engine.dp.task import DPTask
from engine.game import Score
from engine.messages import Message, get_raw_content, select_moves

OUTCOMES = ("solved", "no answer", "invalid", "misreported", "suboptimal", "wrong")
REWARD_TIERS = ((90, 0.8), (70, 0.5), (50, 0.2), (0, 0.1))
"""Pairs of a minimum percentage of the optimum and its reward."""
INVALID_REWARD, MISREPORTED_REWARD = -0.5, -0.2


class AnswerGrade(NamedTuple):
    outcome: str
    reward: float
    """The reward under tiered scoring."""
    reason: str


def grade_answer(instance: Instance, answer: Answer | None) -> AnswerGrade:
    """Return the outcome and tiered reward of `answer`, which is None if none was parsed."""
    if answer is None:
        return AnswerGrade("no answer", 0.0, "no readable answer outside the thinking")
    best = instance.best_answer
    if instance.is_value_only:
        if answer.value == best.value:
            return AnswerGrade("solved", 1.0, "exact")
        return AnswerGrade("wrong", 0.0, f"the exact number is {best.value}")
    if answer.solution:
        try:
            value = instance.evaluate_witness(answer.solution)
        except InvalidWitnessError as error:
            return AnswerGrade("invalid", INVALID_REWARD, str(error))
        assert value is not None
    elif best.solution:
        return AnswerGrade("no answer", 0.0, "an empty selection is no solution")
    else:
        value = best.value
    if answer.value != value:
        reason = f"the number for this list is {value}"
        return AnswerGrade("misreported", MISREPORTED_REWARD, reason)
    if value == best.value:
        return AnswerGrade("solved", 1.0, "optimal")
    # min / max is the approximation ratio for both maximization and minimization.
    percent = 100 * min(value, best.value) // max(value, best.value)
    reward = next(reward for min_percent, reward in REWARD_TIERS if percent >= min_percent)
    reason = f"{value} against an optimum of {best.value}: {percent}%"
    return AnswerGrade("suboptimal", reward, reason)


def extract_answer(task: DPTask, messages: Sequence[Message]) -> Answer | None:
    """Return the answer in the first reply in `messages`, since an episode has one turn."""
    if not (replies := select_moves(messages)):
        return None
    may_have_echo = ANSWER_INSTRUCTION in get_raw_content(replies[0])
    prompt = build_prompt(task.instance, task.use_think, task.scoring) if may_have_echo else ()
    return parse_reply(task.instance, replies[0], prompt)


def score_episode(task: DPTask, messages: Sequence[Message]) -> Score:
    """Return the score of `messages` under `task.scoring`, with an indicator for each outcome."""
    outcome, reward, _reason = grade_answer(task.instance, extract_answer(task, messages))
    solved = outcome == "solved"
    metrics = {"dp_reward": float(solved) if task.scoring == "strict" else reward}
    metrics |= {name.replace(" ", "_"): float(name == outcome) for name in OUTCOMES}
    return Score(metrics, {"dp_reward": 1.0}, solved, outcome)
