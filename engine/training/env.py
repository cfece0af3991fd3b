"""A game as `reset` and `step`, with Gymnasium's signatures and a reward on every turn."""

import copy
import operator
from collections.abc import Mapping
from typing import Any

from engine.errors import InputError
from engine.game import AnyGame, Game, Task
from engine.messages import Message, is_truncated, to_assistant_message
from engine.seeding import derive_seed
from engine.training.curriculum import Curriculum
from engine.training.episode import Episode
from engine.training.task_sampler import START_INDEX_COUNT

Info = dict[str, Any]
Step = tuple[list[Message], float, bool, bool, Info]
"""The game's response, the turn's reward, terminated, truncated, and info."""


class Env:
    """Plays one episode at a time.

    Args:
        source: A game, or a curriculum, to which each episode's score is reported.

    Raises:
        InputError: If `source` has another type.
    """

    def __init__(self, source: AnyGame | Curriculum) -> None:
        if not isinstance(source, Game | Curriculum):
            raise InputError(
                f"source has type {type(source).__name__}, "
                "expected a game from engine.load or a Curriculum"
            )
        self._source = source
        self._next_index: int | None = None if isinstance(source, Curriculum) else 0
        self._episode: Episode | None = None

    @property
    def game(self) -> AnyGame:
        return self._get_episode().game

    @property
    def task(self) -> Task:
        """The current task. It may contain the solution, so it must not be sent to the model."""
        return self._get_episode().task

    @property
    def messages(self) -> list[Message]:
        """A copy of the conversation so far."""
        return copy.deepcopy(self._get_episode().messages)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[list[Message], Info]:
        """Start an episode, by default of the next task.

        Args:
            seed: Selects the index at which the task sequence restarts.
            options: Either `index` or `task`, to select the task.

        Returns:
            The prompt, and an info dict with `env`, `id`, `facets` and `tools`.

        Raises:
            InputError: If `options` has other keys, or its task is from another source.
        """
        options = options or {}
        if len(options) > 1 or options.keys() - {"index", "task"}:
            raise InputError(f"options has keys {list(options)}, expected either index or task")
        if seed is not None:
            self._next_index = derive_seed("env", operator.index(seed)) % START_INDEX_COUNT
        if "task" in options:
            game, task = self._find_game(options["task"]), options["task"]
        else:
            game, task = self._draw_task(options.get("index"))
        self._episode = Episode(game, task, game.prompt(task))
        info = {"env": game.id, "id": task.id, "facets": task.facets}
        return self.messages, info | {"tools": copy.deepcopy(game.get_tools(task))}

    def step(self, reply: object) -> Step:
        """Play one turn.

        Args:
            reply: The assistant's message, as a dict or an SDK object, or its text.

        Returns:
            The game's response, the turn's reward, `terminated`, `truncated` and an info dict.
            `truncated` is true if a token limit truncated the final reply. The last step's info has
            `score`, `solved`, `outcome` and `metrics`.

        Raises:
            InputError: If no episode is in progress, or `reply` is not an assistant message.
        """
        episode, message = self._get_active_episode(), to_assistant_message(reply)
        if not (response := episode.play_turn(message)):
            return self._end_episode(terminated=True, truncated=is_truncated(message))
        reward = episode.append_response(response)
        return [dict(message) for message in response], reward, False, False, {}

    def stop(self) -> Step:
        """Truncate the episode, as when the context is full, and return its last step."""
        return self._end_episode(terminated=False, truncated=True)

    def close(self) -> None:
        self._episode = None

    def _end_episode(self, terminated: bool, truncated: bool) -> Step:
        episode = self._get_active_episode()
        score, reward = episode.finalize_score()
        if isinstance(self._source, Curriculum):
            self._source.report(episode.task, score)
        info = {"score": score, "solved": score.solved, "outcome": score.outcome}
        return [], reward, terminated, truncated, info | {"metrics": score.metrics}

    def _find_game(self, task: Task) -> AnyGame:
        source = self._source
        if isinstance(source, Curriculum):
            return source.get_game(task)
        if not isinstance(task, source.task_type):
            raise InputError(
                f"options['task'] has type {type(task).__name__}, "
                f"expected {source.task_type.__name__}"
            )
        return source

    def _draw_task(self, index: int | None) -> tuple[AnyGame, Task]:
        source = self._source
        if index is None and self._next_index is not None:
            index, self._next_index = self._next_index, self._next_index + 1
            if not isinstance(source, Curriculum) and source.fixed_size:
                index %= source.fixed_size
        if isinstance(source, Curriculum):
            return source.draw(index)
        return source, source.task(index)  # type: ignore[arg-type]

    def _get_episode(self) -> Episode:
        if self._episode is None:
            raise InputError("no episode has started; call reset first")
        return self._episode

    def _get_active_episode(self) -> Episode:
        if (episode := self._get_episode()).score is not None:
            raise InputError("the episode has ended; call reset to start another")
        return episode
