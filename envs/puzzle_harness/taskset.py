"""A game's tasks and their scoring, for verifiers 0.4 and later."""

import copy
import logging
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import verifiers.v1 as vf

import engine
from engine.game import AnyGame, Score
from engine.messages import Message
from engine.registry import get_game_class
from puzzle_harness import load_any_game
from puzzle_harness.common import call_game_method, convert_message, iterate_tasks

AnyTrace = vf.Trace[Any, Any, Any]
PLAYED_KEY = "played_by_puzzle_harness"


class PuzzleData(vf.TaskData):
    game: str
    puzzle: str
    """The task as JSON text, so that large integers survive serialization."""

    async def call_game(self, method_name: str, *arguments: Any) -> Any:
        return await call_game_method(self.game, self.puzzle, method_name, *arguments)


def get_messages(trace: AnyTrace) -> list[Message]:
    """Return the conversation in `trace`, with the finish reason of each reply."""
    calls = (call for call in trace.calls if call.node is not None)
    reasons = {id(trace.nodes[call.node or 0]): call.finish_reason for call in calls}
    nodes = [node for branch in trace.branches[-1:] for node in branch.nodes]
    return [convert_message(node.message, reasons.get(id(node))) for node in nodes]


class PuzzleTask(vf.Task[PuzzleData]):
    async def validate(self, runtime: vf.Runtime) -> bool:
        try:
            await self.data.call_game("validate")
        except engine.InputError as error:
            logging.getLogger(__name__).warning("task %s is invalid: %s", self.data.id, error)
            return False
        return True

    async def finalize(self, trace: AnyTrace, runtime: vf.Runtime) -> None:
        harness = trace.agent.config.harness  # None under vf-validate
        if harness is not None and not trace.info.get(PLAYED_KEY):
            raise RuntimeError(f"harness {harness.id!r} cannot play this game; leave its id unset")

    @vf.metric
    async def grade_episode(self, trace: AnyTrace) -> dict[str, float]:
        """Record the weighted metrics as rewards in `trace`, and return the others."""
        score: Score = await self.data.call_game("score", messages := get_messages(trace))
        trace.info["turn_rewards"] = [score.reward]
        if trace.num_turns != 1:  # a single turn is not graded twice
            trace.info["turn_rewards"] = await self.data.call_game("turn_rewards", messages)
        trace.info["outcome"] = score.outcome
        metrics = score.metrics | {"solved": float(score.solved)}
        for name, weight in score.weights.items():
            trace.record_reward(name, metrics.pop(name), weight)
        return metrics | {"token_cost": trace.usage.total_tokens if trace.usage else 0}

    def passed(self, trace: AnyTrace) -> bool:
        """Return whether `trace` solved the task. The default, `reward >= 1`, is wrong for fog."""
        return trace.ok and bool(trace.metrics.get("solved"))


class PuzzleConfig(vf.TasksetConfig):
    ladder: bool = False
    """Cycle through all levels, so that `puzzles report` can fit a horizon."""


class AnyGameConfig(PuzzleConfig):
    game: str = ""
    """The id of an installed game."""
    settings: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies the default)
    """The game's settings, as JSON."""


class PuzzleTaskset(vf.Taskset[PuzzleTask, AnyGameConfig]):
    game_id: ClassVar[str | None] = None
    _min_count = 0

    @cached_property
    def game(self) -> AnyGame:
        """The game, loaded lazily because a trainer's worker may not have `problems_file`."""
        if self.game_id is None:
            return load_any_game(self.config.game, self.config.settings)
        setting_names = set(get_game_class(self.game_id).settings_type.model_fields)
        return engine.load(self.game_id, **self.config.model_dump(include=setting_names))

    def load(self) -> Iterator[PuzzleTask]:
        for task in iterate_tasks(self.game, self.config.ladder, self._min_count):
            prompt = self.game.prompt(task)
            fields: dict[str, Any] = {"id": task.id, "game": self.game.id, "puzzle": task.to_json()}
            if prompt[0]["role"] == "system":  # stored separately, so verifiers can override it
                fields["system_prompt"] = prompt.pop(0)["content"]
            fields["prompt"] = prompt[0]["content"] if len(prompt) == 1 else prompt
            yield PuzzleTask(PuzzleData(**fields), self.config.task)

    def select(self, config: vf.SelectConfig) -> Self:
        """Select as verifiers does, except that `-n` may exceed the size of a generated set."""
        try:
            iterate_tasks(self.game, self.config.ladder)
        except engine.InputError as error:
            raise SystemExit(f"Error: {error}") from None  # verifiers would print a traceback
        taskset = copy.copy(self)
        taskset._min_count = max(config.skip + (config.limit or 0), config.include.idx_stop or 0)
        return super(PuzzleTaskset, taskset).select(config)


@cache
def create_taskset_class(game_id: str | None) -> type[PuzzleTaskset]:
    """Return a taskset class whose config has the settings of `game_id` as its fields."""
    if game_id is None:
        return PuzzleTaskset

    class GameConfig(get_game_class(game_id).settings_type, PuzzleConfig):  # type: ignore[misc]
        pass

    class GameTaskset(PuzzleTaskset, vf.Taskset[PuzzleTask, GameConfig]):
        pass

    GameTaskset.game_id = game_id
    return GameTaskset
