"""The interface that every game implements.

A game is three pure functions of a task and a chat transcript: `prompt`, `respond` and `score`.
It keeps no episode state, and a task carries the rules it is played under, so any transcript can
be scored again anywhere, by a game loaded with any settings.
"""

import math
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Generic, Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypeVar

import engine.locks  # noqa: F401  # registers the fork handlers for every game
from engine.errors import InputError
from engine.messages import (
    MAX_CONSECUTIVE_NON_MOVES,
    Message,
    assistant,
    assistant_messages,
    get_last_reply,
    is_move,
    normalize_messages,
    reject_unknown_calls,
    sort_tool_results,
    to_assistant_message,
)
from engine.settings import Settings, Split
from engine.validation import parse_json, prefix_errors, validate_model
from engine.views import Text, View

Problem = dict[str, Any]
"""A problem in the public JSON format."""
LocatedProblem = tuple[str, Problem]
"""A problem's location, for error messages, and the problem."""
Player = Callable[[Sequence[Message]], Message]
"""A policy: a function from the visible messages to the next assistant message."""
TextPlayer = Callable[[Sequence[Message]], Message | str]
"""A player that may return only its reply's text."""

TRAIN_SIZE = 10_000


class Task(BaseModel):
    """One problem and the rules it is played under."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str
    level: int | None = Field(default=None, ge=0, exclude_if=lambda level: level is None)

    @property
    def problem(self) -> Problem:
        """The problem in the public JSON format, as a new dict."""
        return self.model_dump(mode="json", exclude={"id", "level"})

    @property
    def facets(self) -> dict[str, str]:
        """The attributes by which a report may group this task, such as its level."""
        return {} if self.level is None else {"level": str(self.level)}

    @property
    def variant(self) -> str | None:
        """The key of this task's variant in `Game.variants`, or None if the game has only one."""
        return None

    def to_json(self) -> str:
        return self.model_dump_json()

    def is_same_problem(self, other: "Task") -> bool:
        """Return whether `other` has the same problem and rules, ignoring `id`."""
        return self.model_dump(exclude={"id"}) == other.model_dump(exclude={"id"})


@dataclass(frozen=True)
class Score:
    metrics: dict[str, float]
    """Unweighted metrics. Every episode of a game has the same keys."""
    weights: dict[str, float]
    """The weight of each metric that enters the reward."""
    solved: bool
    outcome: str
    """`solved`, `no answer`, or the game's name for another kind of failure."""

    @property
    def reward(self) -> float:
        return math.fsum(weight * self.metrics[name] for name, weight in self.weights.items())


StepLabelName = Literal["valid", "false", "unsupported"]


@dataclass(frozen=True)
class StepLabel:
    """The exact verdict on one reasoning step, whose text is `content[start:end]` of a message."""

    turn: int
    """The index of that message among the assistant messages, from 0."""
    start: int
    end: int
    label: StepLabelName
    """`unsupported` means true, but not implied by what the step cites and earlier valid steps."""
    reason: str


SettingsT = TypeVar("SettingsT", bound=Settings, default=Settings)
TaskT = TypeVar("TaskT", bound=Task, default=Any)
ObservationT = TypeVar("ObservationT", default=Any)
ActionT = TypeVar("ActionT", default=Any)


class Game(ABC, Generic[SettingsT, TaskT, ObservationT, ActionT]):
    """The base class of games.

    A subclass must define `id`, `task_type`, `players` and the three abstract methods.
    """

    id: ClassVar[str]
    task_type: type[TaskT]
    players: ClassVar[Mapping[str, Player]]
    """The built-in players by name: `optimal`, and `shortcut` or `random` or both.

    They see only the messages.
    """
    settings_type: type[SettingsT] = Settings  # type: ignore[assignment]
    eval_size: ClassVar[int] = 100
    """The default number of eval tasks."""
    size_setting: ClassVar[str | None] = None
    """The name of the setting that overrides the number of tasks."""
    luck_free_metric: ClassVar[str | None] = None
    """In a stochastic game, the expected-reward metric that is compared with the baselines."""
    horizon_metric: ClassVar[str | None] = None
    """A metric with the mean of `luck_free_metric` and lower variance, for the horizon fit."""
    warnings: ClassVar[Mapping[str, str]] = {}
    """For each metric that indicates a misconfigured server when positive, the warning to print."""
    tool_names: ClassVar[tuple[str, ...]] = ()
    """The lower-case names of the game's tools. A call to any other tool is not a move."""
    input_help: ClassVar[str] = "Type your reply on one line."
    """Instructions for typing a move in `puzzles play`."""
    has_multiline_input: ClassVar[bool] = False
    """Whether a move at a terminal ends with a blank line, not with its first line."""

    def __init__(self, settings: SettingsT, problems: Sequence[LocatedProblem] = ()) -> None:
        """`problems` holds the contents of `settings.problems_file`, read by `engine.load`."""
        if settings.problems_file is not None and not problems:
            raise InputError("a game with the setting problems_file must be created by engine.load")
        self.settings = settings
        self.split: Split = settings.split or "eval"
        self._user_tasks: list[TaskT] = []
        stem = settings.problems_file.stem if settings.problems_file else "problem"
        for index, (location, problem) in enumerate(problems):
            with prefix_errors(location):
                self._user_tasks.append(self._create_user_task(problem, f"{stem}-{index}"))

    # Levels

    @property
    def levels(self) -> int:
        """The number of levels. They are numbered from 0."""
        return self.settings.levels

    def at_level(self, level: int) -> Self:
        """Return this game at `level`, with its other settings unchanged.

        Raises:
            InputError: If `level` is out of range, or conflicts with a difficulty setting.
        """
        settings = self.settings.model_dump() | {"level": level}
        return type(self)(validate_model(self.settings_type, settings, noun="setting"))

    @property
    def variants(self) -> Mapping[str | None, Self]:
        """This game restricted to each kind of task that its settings select, by `Task.variant`.

        Each variant has its own horizon, since a level does not mean the same work in all of them.
        """
        return {None: self}

    def depth(self, task: TaskT) -> float | None:
        """Return the work that solving `task` takes, in the game's own unit, or None."""
        return None

    def get_level_baseline(self) -> tuple[float, float] | None:
        """Return the heuristic and the optimal baseline under the current settings.

        Both are expected values of `luck_free_metric`, over the task distribution. None means that
        the game cannot compute them, and that the caller must estimate them from sampled tasks.
        """
        return None

    @classmethod
    def get_unit_reward_settings(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Return `settings`, completed so that a solved task has a reward of at most about 1.

        A curriculum uses this to put its games on one scale. A value that the user set is kept.
        """
        return settings

    # Tasks

    @property
    def fixed_size(self) -> int | None:
        """The number of tasks in a finite set, or None if generation is unbounded."""
        return len(self._user_tasks) or None

    @property
    def size(self) -> int:
        """The number of tasks in a run over the whole set."""
        requested_size: int | None = (
            getattr(self.settings, self.size_setting) if self.size_setting else None
        )
        if requested_size is not None:
            return self.cap_task_count(requested_size)
        if self._user_tasks:
            return len(self._user_tasks)
        return self.cap_task_count(TRAIN_SIZE if self.split == "train" else self.eval_size)

    def cap_task_count(self, count: int) -> int:
        """Return `count`, limited to the size of a finite task set."""
        return count if self.fixed_size is None else min(count, self.fixed_size)

    def task(self, index: int) -> TaskT:
        """Return the task at `index`. It depends only on the settings and `index`.

        Raises:
            IndexError: If `index` is negative, or past the end of a finite set.
        """
        index = operator.index(index)
        if index < 0:
            raise IndexError(f"index is {index}, expected at least 0")
        if self.fixed_size is not None and index >= self.fixed_size:
            raise IndexError(
                f"index is {index}, expected less than {self.fixed_size}, the task count"
            )
        if self._user_tasks:
            return self._user_tasks[index]
        level = "" if self.settings.level is None else f"-level{self.settings.level}"
        return self.generate(index, f"{self.id}{level}-{self.split}-{self.settings.seed}-{index}")

    def task_from(self, problem: Problem) -> TaskT:
        """Return `problem`, in the public JSON format, as a task under these settings.

        Raises:
            InputError: If `problem` is invalid.
        """
        return self._create_user_task(problem, "problem")

    def task_from_json(self, text: str) -> TaskT:
        """Parse `text`, the result of `task.to_json()`, or raise `InputError`."""
        return validate_model(self.task_type, parse_json(text))

    def _create_user_task(self, problem: Problem, default_id: str) -> TaskT:
        if not isinstance(problem, dict):
            raise InputError(f"problem must be a JSON object, got {type(problem).__name__}")
        content = {key: value for key, value in problem.items() if key != "id"}
        name = problem.get("id")
        return self.adopt(content, default_id if name is None else str(name))

    @abstractmethod
    def generate(self, index: int, task_id: str) -> TaskT:
        """Generate the task at `index` of this split and level. Callers use `task`."""

    def adopt(self, problem: Problem, task_id: str) -> TaskT:
        """Validate a user's `problem`, which has no `id`, and apply these settings' rules."""
        return validate_model(self.task_type, problem | {"id": task_id})

    def validate(self, task: TaskT) -> None:
        """Raise `InputError` unless the exact solver confirms that `task` is sound."""
        if not self.score(task, self.play(task, self.players["optimal"])).solved:
            raise InputError(f"the optimal player does not solve task {task.id}")

    # Episodes

    @abstractmethod
    def prompt(self, task: TaskT) -> list[Message]:
        """Return the opening messages of `task`, in a new list."""

    @property
    def tools(self) -> list[dict[str, Any]]:
        """OpenAI tool definitions, to send with every request under these settings."""
        return []

    def get_tools(self, task: TaskT) -> list[dict[str, Any]]:
        """Return the tool definitions of `task`, which may come from other settings."""
        return self.tools

    def respond(self, task: TaskT, messages: Sequence[Message]) -> list[Message]:
        """Return the game's replies to the last assistant message.

        A call to a tool outside `tool_names` gets an error result and uses no turn. The episode
        ends after `MAX_CONSECUTIVE_NON_MOVES` consecutive messages that make only such calls.

        Args:
            task: The task being played.
            messages: The conversation, in any format that `normalize_messages` accepts.

        Returns:
            The replies, with a result for every tool call, or [] when the episode is over.
        """
        last = get_last_reply(messages)
        if not (errors := reject_unknown_calls(last, self.tool_names)):
            return self.respond_to_move(task, messages)
        are_moves = [is_move(one, self.tool_names) for one in assistant_messages(messages)]
        replies = self.respond_to_move(task, messages)
        if any(are_moves) and not replies:
            return []
        if are_moves[-1]:
            return sort_tool_results(last, [*errors, *replies])
        is_looping = len(are_moves) >= MAX_CONSECUTIVE_NON_MOVES and not any(
            are_moves[-MAX_CONSECUTIVE_NON_MOVES:]
        )
        return [] if is_looping else errors

    def respond_to_move(self, task: TaskT, messages: Sequence[Message]) -> list[Message]:
        """Return the replies to the last of `select_moves(messages)`, or [] if the episode is over.

        A game with several turns overrides this. Callers use `respond`.
        """
        return []

    def check_transcript(self, task: TaskT, messages: Sequence[Message]) -> None:
        """Raise `InputError` if stored, normalized `messages` omit moves that affect the score.

        `grade_row` calls this. Live episodes are complete, so `score` does not.
        """

    @abstractmethod
    def score(self, task: TaskT, messages: Sequence[Message]) -> Score:
        """Score the assistant's messages up to the end of the episode. No reply makes it raise.

        Args:
            task: The task that was played.
            messages: The conversation, in any format that `normalize_messages` accepts.
        """

    def needs_several_turns(self, task: TaskT) -> bool:
        """Return whether optimal play of `task` takes more than one reply."""
        prompt = self.prompt(task)
        return bool(
            self.respond(task, [*prompt, to_assistant_message(self.players["optimal"](prompt))])
        )

    def get_partial_reward(self, task: TaskT, messages: Sequence[Message]) -> float:
        """Return the reward accrued in `messages`. For a finished episode it is `score.reward`."""
        return self.score(task, messages).reward

    def turn_rewards(self, task: TaskT, messages: Sequence[Message]) -> list[float]:
        """Return the reward increment of each reply in `messages`. They sum to `score.reward`."""
        messages = normalize_messages(messages)
        ends = [n for n, message in enumerate(messages, 1) if message.get("role") == "assistant"]
        if not ends:
            return []
        partial_rewards = [self.get_partial_reward(task, messages[:end]) for end in ends[:-1]]
        totals = [0.0, *partial_rewards, self.score(task, messages).reward]
        return [after - before for before, after in pairwise(totals)]

    def play(self, task: TaskT, player: TextPlayer) -> list[Message]:
        """Play `task` with `player` to its end, and return the whole conversation."""
        messages = self.prompt(task)
        while True:
            messages.append(to_assistant_message(player(messages)))
            replies = self.respond(task, messages)
            if not replies:
                return messages
            messages += replies

    # Typed observations, hints and reviews

    def observe(self, messages: Sequence[Message]) -> ObservationT:
        """Parse `messages` into a typed observation. The default is the messages themselves."""
        return list(messages)  # type: ignore[return-value]

    def say(self, action: ActionT) -> Message:
        """Format a typed `action` as an assistant message."""
        return assistant(str(action))

    def expert(self, messages: Sequence[Message]) -> Message:
        """Return the optimal move after `messages` with a worked solution, for supervised training.

        Raises:
            InputError: If the worked solution is too long to show.
        """
        return self.players["optimal"](messages)

    def hint(self, messages: Sequence[Message]) -> str:
        """Return the solver's hint for the next move after `messages`."""
        return "This game has no hints."

    def parse_terminal_input(self, text: str) -> Message:
        """Convert `text`, one turn of terminal input as `input_help` describes, to a message."""
        return assistant(text)

    def review(self, task: TaskT, messages: Sequence[Message]) -> list[View]:
        """Return views that analyze the finished episode `messages`. They reveal the answer."""
        return [Text("Outcome", self.score(task, messages).outcome)]

    def label_steps(self, task: TaskT, messages: Sequence[Message]) -> list[StepLabel]:
        """Return a label for each reasoning step of the assistant in `messages`, in order.

        A game whose replies have no checkable steps returns an empty list.
        """
        return []

    def sample_step_transcript(self, task: TaskT) -> list[Message]:
        """Return a conversation for `label_steps` whose steps may contain a planted error.

        The result depends only on `task`.

        Raises:
            InputError: The game has no checkable steps, or cannot write them for `task`.
        """
        raise InputError(f"{self.id} has no reasoning steps to label")

    def sort_facet_values(self, facet: str, values: Iterable[str]) -> list[str]:
        """Return `values` of the key `facet` of `Task.facets` in display order.

        The default is natural sort order, in which "9" precedes "10".
        """
        return sorted(values, key=lambda value: re.sub(r"\d+", lambda n: n[0].zfill(20), value))

    def bound(self) -> float | None:
        """Return an upper bound on any policy's expected reward, or None if `optimal` is exact."""
        return None


AnyGame = Game[Any, Any, Any, Any]
