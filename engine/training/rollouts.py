"""Batched rollouts: groups of episodes that advance together, with one model call for each turn."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from engine.errors import InputError
from engine.game import AnyGame, Game, Score, Task
from engine.locks import ForkSafeLock
from engine.messages import Message, is_truncated, to_assistant_message
from engine.training.arguments import validate_integer
from engine.training.curriculum import MAX_BATCH_SIZE, Curriculum
from engine.training.episode import Episode
from engine.validation import prefix_errors

TaskPairs = Sequence[tuple[AnyGame, Task]]

_next_indices: WeakKeyDictionary[AnyGame, int] = WeakKeyDictionary()
_next_indices_lock = ForkSafeLock()


class Conversation(list[Message]):
    """The messages of an unfinished episode, as `generate` receives them."""

    rollout_index: int
    """The episode's index in the result of `collect_rollouts`. It is the same on every turn."""
    tools: list[dict[str, Any]]
    """The OpenAI tool definitions to send with the request, if any."""
    remaining_tokens: int | None
    """The unused part of `max_episode_tokens`, or None if that is not set."""


@dataclass(frozen=True)
class Rollout:
    """One finished episode."""

    game: AnyGame
    task: Task
    messages: list[Message]
    """The prompt and every turn. The last message is the assistant's."""
    score: Score
    turn_rewards: list[float]
    """The reward of each assistant turn. They sum to `score.reward`."""
    truncated: bool
    """Whether a token limit truncated the last reply, or ended the episode before the game did."""
    replies: list[Any]
    """The unchanged result of `generate` on each turn, with any token ids or log-probabilities."""


@dataclass
class _RolloutBuilder:
    episode: Episode
    rollout_index: int
    remaining_tokens: int | None
    turn_rewards: list[float] = field(default_factory=list)
    replies: list[Any] = field(default_factory=list)

    def build_conversation(self) -> Conversation:
        episode = self.episode
        conversation = Conversation(map(dict, episode.messages))
        conversation.rollout_index = self.rollout_index
        conversation.tools = copy.deepcopy(episode.game.get_tools(episode.task))
        conversation.remaining_tokens = self.remaining_tokens
        return conversation

    def add_reply(self, reply: object) -> Rollout | None:
        """Play `reply` as one turn, and return the rollout if the episode has ended."""
        episode, message = self.episode, to_assistant_message(reply)
        self.replies.append(reply)
        has_tokens = True
        if self.remaining_tokens is not None:
            self.remaining_tokens -= _count_tokens(reply)
            has_tokens = self.remaining_tokens > 0
            if self.remaining_tokens < 0:  # a sampler that kept to the budget would have cut it
                message = message | {"finish_reason": "length"}
        response = episode.play_turn(message)
        if response and has_tokens:
            self.turn_rewards.append(episode.append_response(response))
            return None
        score, reward = episode.finalize_score()
        return Rollout(
            game=episode.game,
            task=episode.task,
            messages=episode.messages,
            score=score,
            turn_rewards=[*self.turn_rewards, reward],
            truncated=bool(response) or is_truncated(message),
            replies=self.replies,
        )


def collect_rollouts(
    source: Curriculum | AnyGame | TaskPairs,
    generate: Callable[[list[Conversation]], Sequence[Any]],
    *,
    task_count: int | None = None,
    group_size: int = 1,
    max_episode_tokens: int | None = None,
) -> list[Rollout]:
    """Play `group_size` episodes of each of `task_count` tasks.

    Args:
        source: A curriculum, to which each group is reported; a game, whose tasks are taken in
            order, continuing from the previous call with that game object; or (game, task) pairs.
        generate: Called once a turn with the conversations of all unfinished episodes. It returns
            a reply for each: an assistant message, as a dict or an SDK object, or its text. A reply
            that a token limit ended must have `"finish_reason": "length"`.
        task_count: The number of tasks. It is optional for pairs.
        group_size: The number of rollouts of each task.
        max_episode_tokens: The completion tokens of a whole episode. An episode that uses them up
            is truncated and scored, and a reply that exceeds them counts as truncated. Each reply
            must then have `token_ids` or `usage`.

    Returns:
        `task_count * group_size` rollouts. Those of one task are adjacent.

    Raises:
        InputError: If an argument is invalid, or `generate` does not return one reply for each
            conversation. Nothing is reported to a curriculum unless every episode ends.
    """
    if not callable(generate):
        raise InputError(f"generate has type {type(generate).__name__}, expected a function")
    group_size = validate_integer("group_size", group_size, 1, MAX_BATCH_SIZE)
    if max_episode_tokens is not None:
        max_episode_tokens = validate_integer("max_episode_tokens", max_episode_tokens, minimum=1)
    if task_count is None and isinstance(source, Sequence):
        task_count = len(source)
    task_count = validate_integer("task_count", task_count, 1, MAX_BATCH_SIZE // group_size)

    builders: list[_RolloutBuilder] = []
    for game, task in _draw_tasks(source, task_count):
        prompt = game.prompt(task)
        for _ in range(group_size):
            episode = Episode(game, task, list(map(dict, prompt)))
            builders.append(_RolloutBuilder(episode, len(builders), max_episode_tokens))
    rollouts = _play_episodes(builders, generate)

    if isinstance(source, Curriculum):
        for start in range(0, len(rollouts), group_size):
            group = rollouts[start : start + group_size]
            source.report_group(group[0].task, [rollout.score for rollout in group])
        source.prefetch_batch(task_count)  # for the updated horizons, during the optimizer step
    return rollouts


def _draw_tasks(source: Curriculum | AnyGame | TaskPairs, task_count: int) -> TaskPairs:
    if isinstance(source, Curriculum):
        return source.draw_batch(task_count)
    if isinstance(source, Game):
        with _next_indices_lock:
            start = _next_indices.get(source, 0)
            stop = _next_indices[source] = start + task_count
        period = source.fixed_size or stop
        return [(source, source.task(index % period)) for index in range(start, stop)]
    if not (isinstance(source, Sequence) and all(map(_is_task_pair, source))):
        raise InputError(
            f"source has type {type(source).__name__}, "
            "expected a Curriculum, a game from engine.load, or a list of (game, task) pairs"
        )
    if task_count != len(source):
        raise InputError(
            f"task_count is {task_count}, expected {len(source)}, the length of source"
        )
    return source


def _is_task_pair(value: object) -> bool:
    match value:
        case (Game() as game, task):
            return isinstance(task, game.task_type)
    return False


def _play_episodes(
    builders: list[_RolloutBuilder], generate: Callable[[list[Conversation]], Sequence[Any]]
) -> list[Rollout]:
    finished: dict[int, Rollout] = {}
    while builders := [builder for builder in builders if builder.rollout_index not in finished]:
        replies = generate([builder.build_conversation() for builder in builders])
        is_list = isinstance(replies, Sequence) and not isinstance(replies, str)
        if not is_list or len(replies) != len(builders):
            received = f"{len(replies)} replies" if is_list else type(replies).__name__
            raise InputError(f"generate returned {received}, expected a list of {len(builders)}")
        for index, (builder, reply) in enumerate(zip(builders, replies, strict=True)):
            with prefix_errors(f"reply {index} of generate"):
                if rollout := builder.add_reply(reply):
                    finished[builder.rollout_index] = rollout
    return [finished[index] for index in range(len(finished))]


def _count_tokens(reply: object) -> int:
    """Return the completion tokens of `reply`: its OpenAI or Anthropic `usage`, or `token_ids`."""
    usage = _get_field(reply, "usage")
    for name in ("completion_tokens", "output_tokens"):
        if (count := _get_field(usage, name)) is not None:
            return validate_integer(f"usage.{name}", count)
    if (token_ids := _get_field(reply, "token_ids")) is not None:
        return len(token_ids)
    raise InputError(
        "max_episode_tokens requires token_ids or usage.completion_tokens, got neither"
    )


def _get_field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
