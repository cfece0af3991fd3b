"""The game `vf-thick-fog`: locate a hidden cell from noisy distance measurements."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from engine.errors import InputError
from engine.game import Game, Problem, Score
from engine.messages import Message
from engine.search import expert, generator, players, prompts, review, scoring
from engine.search.baselines import compute_heuristic_baseline
from engine.search.bound.lagrangian_relaxation import compute_upper_bound
from engine.search.episode.ping_results import build_ping_results
from engine.search.episode.replay import replay_episode
from engine.search.players import Observation
from engine.search.rules import TOOL_NAMES, Action
from engine.search.settings import FogSettings
from engine.search.solvers.value_function import compute_mean_sample_count, get_value_function
from engine.search.task import FogTask
from engine.search.transcript_check import check_stored_readings, is_hit_without_pings
from engine.validation import validate_model
from engine.views import View


class FogGame(Game[FogSettings, FogTask, Observation, Action]):
    id = "vf-thick-fog"
    settings_type = FogSettings
    task_type = FogTask
    players = players.PLAYERS
    eval_size = 1_000
    size_setting = "num_examples"
    luck_free_metric = "expected_reward"
    horizon_metric = "luck_free_reward"
    warnings: ClassVar[Mapping[str, str]] = {
        "tool_call_as_text": (
            "The model wrote tool calls that the server left as text, so those pings never ran. "
            "Start vLLM with `--enable-auto-tool-choice --tool-call-parser` and the parser for "
            "your model, or llama.cpp with `--jinja`."
        )
    }
    tool_names = TOOL_NAMES
    input_help = expert.INPUT_HELP

    @property
    def tools(self) -> list[dict[str, Any]]:
        return prompts.list_tools(self.settings.actions)

    def get_tools(self, task: FogTask) -> list[dict[str, Any]]:
        return prompts.list_tools(task.actions)

    def depth(self, task: FogTask) -> float | None:
        """Return the optimal player's mean sample count under `task.rules`."""
        return compute_mean_sample_count(task.rules)

    def get_level_baseline(self) -> tuple[float, float] | None:
        rules = self.settings.get_rules()
        value_function = None if self.settings.problems_file else get_value_function(rules)
        return (
            (compute_heuristic_baseline(rules), value_function.optimal_baseline)
            if value_function
            else None
        )

    @classmethod
    def get_unit_reward_settings(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if "reward_scale" in settings:
            return settings
        rules = validate_model(FogSettings, settings, noun="setting").get_rules()
        return settings | {"reward_scale": 1 / rules.correct_reward}

    def generate(self, index: int, task_id: str) -> FogTask:
        return self.adopt(generator.sample_problem(self.settings, self.split, index), task_id)

    def adopt(self, problem: Problem, task_id: str) -> FogTask:
        return generator.create_task(self.settings, problem, task_id)

    def validate(self, task: FogTask) -> None:
        validate_model(FogTask, task.model_dump())
        posterior = self.observe(self.play(task, players.play_optimal_turn)).posterior()
        if not posterior.probability(*task.target):
            raise InputError(
                f"task {task.id}: the posterior probability of target {task.target} is 0"
            )

    def prompt(self, task: FogTask) -> list[Message]:
        return prompts.build_prompt(task.rules, task.actions)

    def respond_to_move(self, task: FogTask, messages: Sequence[Message]) -> list[Message]:
        episode = replay_episode(task, messages)
        return build_ping_results(task, episode) if episode.calls and not episode.ending else []

    def check_transcript(self, task: FogTask, messages: Sequence[Message]) -> None:
        if is_hit_without_pings(task, messages) and self.needs_several_turns(task):
            raise InputError(
                "messages guesses the target with no pings; give every turn of the conversation"
            )
        check_stored_readings(task, messages)

    def score(self, task: FogTask, messages: Sequence[Message]) -> Score:
        return scoring.score_episode(
            task, scoring.analyze_episode(task, replay_episode(task, messages))
        )

    def get_partial_reward(self, task: FogTask, messages: Sequence[Message]) -> float:
        return scoring.get_partial_reward(task, messages)

    def observe(self, messages: Sequence[Message]) -> Observation:
        return players.parse_observation(messages)

    def say(self, action: Action) -> Message:
        return players.format_action(action, self.settings.actions)

    def expert(self, messages: Sequence[Message]) -> Message:
        return expert.build_expert_reply(messages)

    def hint(self, messages: Sequence[Message]) -> str:
        return expert.build_hint(messages)

    def parse_terminal_input(self, text: str) -> Message:
        return self.say(expert.parse_terminal_input(text))

    def review(self, task: FogTask, messages: Sequence[Message]) -> list[View]:
        return review.build_review(
            task, scoring.analyze_episode(task, replay_episode(task, messages))
        )

    def bound(self) -> float:
        """Return an upper bound on any policy's `expected_reward`, which `reward_scale` does not
        scale.
        """
        return compute_upper_bound(self.settings.get_rules())
