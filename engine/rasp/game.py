"""The game `transformerpuzzles`: write a RASP program that passes hidden tests."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from engine.errors import InputError
from engine.game import Game, Problem, Score
from engine.messages import Message
from engine.rasp import expert, players, prompts, review, scoring
from engine.rasp.generator import get_train_puzzle_name, sample_level_puzzle
from engine.rasp.players import Action, Observation
from engine.rasp.puzzles.eval_puzzles import EVAL_PUZZLE_NAMES
from engine.rasp.puzzles.grading import SOLVED, measure_reference
from engine.rasp.puzzles.registry import get_puzzle
from engine.rasp.settings import RaspSettings
from engine.rasp.task import Budget, RaspTask
from engine.seeding import derive_seed
from engine.validation import validate_model
from engine.views import View


class _Problem(BaseModel):
    model_config = ConfigDict(extra="forbid")

    puzzle: str
    budget: Budget | None = None


class RaspGame(Game[RaspSettings, RaspTask, Observation, Action | str]):
    id = "transformerpuzzles"
    settings_type = RaspSettings
    task_type = RaspTask
    players = players.PLAYERS
    input_help = expert.INPUT_HELP
    has_multiline_input = True

    @property
    def fixed_size(self) -> int | None:
        is_default_eval_set = self.split == "eval" and self.settings.level is None
        return super().fixed_size or (len(EVAL_PUZZLE_NAMES) if is_default_eval_set else None)

    def generate(self, index: int, task_id: str) -> RaspTask:
        settings = self.settings
        if settings.level is not None:
            name, budget = sample_level_puzzle(settings.level, self.split, settings.seed, index)
            return self._create_task(task_id, name, budget, settings.level)
        if self.split == "eval":
            return self._create_task(task_id, EVAL_PUZZLE_NAMES[index])
        return self._create_task(
            task_id, get_train_puzzle_name(settings.seed, settings.get_stage_counts(), index)
        )

    def adopt(self, problem: Problem, task_id: str) -> RaspTask:
        parsed = validate_model(_Problem, problem)
        if parsed.budget and not (size := measure_reference(parsed.puzzle)).fits_budget(
            parsed.budget.size
        ):
            raise InputError(
                f"budget is {parsed.budget.size}, but the reference program has {size}"
            )
        return self._create_task(task_id, parsed.puzzle, parsed.budget)

    def _create_task(
        self, task_id: str, name: str, budget: Budget | None = None, level: int | None = None
    ) -> RaspTask:
        return RaspTask(
            id=task_id,
            level=level,
            puzzle=get_puzzle(name).name,
            test_seed=derive_seed("rasp", self.settings.seed, name),
            max_turns=self.settings.get_max_turns(),
            timeout_minutes=self.settings.timeout_minutes,
            budget=budget,
        )

    def depth(self, task: RaspTask) -> int:
        return measure_reference(task.puzzle).heads

    def validate(self, task: RaspTask) -> None:
        puzzle = get_puzzle(task.puzzle)
        result = scoring.grade_source(task, puzzle.reference.rstrip())
        if result.outcome != SOLVED:
            raise InputError(
                f"the reference program of task {task.id} fails: "
                + prompts.describe_failure(puzzle, result)
            )

    def prompt(self, task: RaspTask) -> list[Message]:
        return prompts.build_prompt(task)

    def respond_to_move(self, task: RaspTask, messages: Sequence[Message]) -> list[Message]:
        attempts = scoring.grade_attempts(task, messages)
        if not attempts or attempts[-1].result.outcome == SOLVED or len(attempts) == task.max_turns:
            return []
        return [prompts.build_feedback(task, attempts[-1].result, task.max_turns - len(attempts))]

    def score(self, task: RaspTask, messages: Sequence[Message]) -> Score:
        return scoring.score_episode(task, messages)

    def get_partial_reward(self, task: RaspTask, messages: Sequence[Message]) -> float:
        attempts = scoring.grade_attempts(task, messages)
        return float(bool(attempts) and attempts[-1].result.outcome == SOLVED)

    def needs_several_turns(self, task: RaspTask) -> bool:
        return False

    def observe(self, messages: Sequence[Message]) -> Observation:
        return players.parse_observation(messages)

    def say(self, action: Action | str) -> Message:
        return players.format_action(action)

    def expert(self, messages: Sequence[Message]) -> Message:
        return expert.build_expert_reply(messages)

    def hint(self, messages: Sequence[Message]) -> str:
        return expert.build_hint(messages)

    def parse_terminal_input(self, text: str) -> Message:
        return expert.parse_terminal_input(text)

    def review(self, task: RaspTask, messages: Sequence[Message]) -> list[View]:
        return review.build_review(task, messages)
