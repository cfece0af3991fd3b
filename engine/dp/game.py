"""The dynamic-programming game, in which an episode is one problem and one reply."""

from collections.abc import Mapping, Sequence
from typing import Self

from engine.dp import expert, players, review, scoring
from engine.dp.generator import generate_instance
from engine.dp.players import Action, Observation
from engine.dp.prompts import build_prompt, parse_prompt
from engine.dp.registry import get_spec, parse_instance
from engine.dp.reply_parser import parse_reply
from engine.dp.settings import DPSettings
from engine.dp.shared.instance import Instance
from engine.dp.task import DPTask
from engine.errors import InputError
from engine.game import Game, Problem, Score
from engine.messages import Message
from engine.validation import validate_model
from engine.views import View


class DPGame(Game[DPSettings, DPTask, Observation, Action]):
    id = "dynamic-programming"
    settings_type = DPSettings
    task_type = DPTask
    players = players.PLAYERS
    eval_size = 100
    size_setting = "max_examples"
    input_help = expert.INPUT_HELP

    @property
    def variants(self) -> Mapping[str | None, Self]:
        return {
            name: type(self)(self.settings.model_copy(update={"problem_types": [name]}))
            for name in self.settings.problem_types
        }

    def generate(self, index: int, task_id: str) -> DPTask:
        instance, difficulty = generate_instance(self.settings, self.split, index)
        return self._create_task(
            task_id, instance, difficulty=difficulty, level=self.settings.level
        )

    def adopt(self, problem: Problem, task_id: str) -> DPTask:
        return self._create_task(task_id, parse_instance(problem), difficulty=None, level=None)

    def _create_task(self, task_id: str, instance: Instance, **origin: int | None) -> DPTask:
        rules = {"use_think": self.settings.use_think, "scoring": self.settings.effective_scoring}
        return validate_model(DPTask, {"id": task_id, "instance": instance, **origin, **rules})

    def depth(self, task: DPTask) -> int | None:
        return get_spec(task.instance).load_generator().compute_depth(task.instance)

    def validate(self, task: DPTask) -> None:
        instance = task.instance
        if self.observe(self.prompt(task)) != instance:
            raise InputError(f"task {task.id}: the prompt parses to a different instance")
        value, witness = instance.optimum
        witness_value = None if witness is None else instance.evaluate_witness(witness)
        if witness_value not in (None, value):
            raise InputError(
                f"task {task.id}: the solver's witness has value {witness_value}, expected {value}"
            )
        grade = scoring.grade_answer(
            instance, parse_reply(instance, self.say(instance.best_answer))
        )
        if grade.outcome != "solved":
            raise InputError(
                f"task {task.id}: the solver's answer has outcome {grade.outcome!r}, "
                f"expected 'solved': {grade.reason}"
            )

    def prompt(self, task: DPTask) -> list[Message]:
        return build_prompt(task.instance, task.use_think, task.scoring)

    def needs_several_turns(self, task: DPTask) -> bool:
        return False

    def score(self, task: DPTask, messages: Sequence[Message]) -> Score:
        return scoring.score_episode(task, messages)

    def observe(self, messages: Sequence[Message]) -> Observation:
        return parse_prompt(messages)

    def say(self, action: Action) -> Message:
        return players.build_reply(action)

    def expert(self, messages: Sequence[Message]) -> Message:
        return expert.build_expert_reply(messages)

    def hint(self, messages: Sequence[Message]) -> str:
        return expert.format_hint(messages)

    def parse_terminal_input(self, text: str) -> Message:
        return expert.parse_terminal_input(text)

    def review(self, task: DPTask, messages: Sequence[Message]) -> list[View]:
        return review.build_review(task, messages)
