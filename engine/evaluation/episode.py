"""Playing and scoring one episode: the game's loop, with token limits and error handling."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from engine.evaluation.diagnostics import detect_diagnostics
from engine.evaluation.errors import ErrorCode, RequestError
from engine.evaluation.policy import Completion, Conversation
from engine.game import AnyGame, Score, Task
from engine.messages import Message, assistant_messages, is_truncated
from engine.metrics.episode_result import EpisodeResult

T = TypeVar("T")

CHARACTERS_PER_TOKEN = 4
"""The characters per token assumed for the episode's budget when a server reports no usage."""


class CallRunner(Protocol):
    """Runs a blocking call, either directly or in a thread."""

    def __call__(self, function: Callable[..., T], /, *args: Any) -> Awaitable[T]: ...


@dataclass(frozen=True)
class TokenLimits:
    """Limits on completion tokens. None means no limit."""

    per_reply: int | None = None
    per_episode: int | None = None

    def get_reply_limit(self, used_tokens: int) -> int | None:
        """Return the next request's limit after `used_tokens`: 0 or less if the budget is spent."""
        if self.per_episode is None:
            return self.per_reply
        return min(self.per_episode - used_tokens, self.per_reply or self.per_episode)

    def is_exceeded(self, tokens: dict[str, int]) -> bool:
        return (
            self.per_episode is not None and tokens.get("completion_tokens", 0) > self.per_episode
        )


async def play_episode(
    game: AnyGame, task: Task, conversation: Conversation, limits: TokenLimits, run: CallRunner
) -> EpisodeResult:
    """Play `task` to its end, or until a request fails or the tokens run out.

    A failed request gives an episode without a score. The exception is a context overflow after
    the first turn: the model's own replies caused that, so the episode is truncated and scored.
    """
    messages, tools = await run(game.prompt, task), game.get_tools(task)
    tokens: Counter[str] = Counter()
    prompt_token_counts: list[int] = []
    used_tokens, is_stopped_early = 0, False
    while True:
        try:
            limit = limits.get_reply_limit(used_tokens)
            completion = await conversation.complete(messages, tools, limit)
        except RequestError as error:
            if error.code is ErrorCode.CONTEXT_OVERFLOW and assistant_messages(messages):
                is_stopped_early = True
                break
            result = create_error_result(error.code, error.message, conversation.timeout_count > 0)
            return replace(result, messages=messages, tokens=dict(tokens))
        messages = [*messages, completion.message]
        tokens.update(completion.usage)
        if prompt_tokens := completion.usage.get("prompt_tokens"):
            prompt_token_counts.append(prompt_tokens)
        responses = await run(game.respond, task, messages)
        if responses and limits.per_episode is not None:
            used_tokens += _count_completion_tokens(completion)
            is_stopped_early = used_tokens >= limits.per_episode
        if is_stopped_early or not responses:
            break
        messages += responses

    is_over_budget = limits.is_exceeded(tokens)
    score = await run(score_transcript, game, task, messages, is_over_budget)
    diagnostics = detect_diagnostics(messages, prompt_token_counts, tools)
    return EpisodeResult.from_score(
        score,
        messages=messages,
        timed_out=conversation.timeout_count > 0,
        truncated=is_stopped_early
        or is_over_budget
        or any(map(is_truncated, messages))
        or any(diagnostic.is_truncation for diagnostic in diagnostics),
        tokens=dict(tokens),
        diagnostics=tuple(diagnostic.value for diagnostic in diagnostics),
    )


def create_error_result(code: ErrorCode, message: str, timed_out: bool = False) -> EpisodeResult:
    """Return an episode without a score. `timed_out` is implied by the `code` of a timeout."""
    timed_out = timed_out or code is ErrorCode.TIMEOUT
    return EpisodeResult(error_code=code.value, error_message=message, timed_out=timed_out)


def score_transcript(
    game: AnyGame, task: Task, messages: Sequence[Message], is_over_budget: bool
) -> Score:
    """Score `messages`, without the last reply if that one went over the episode's budget.

    Some servers leave reasoning out of `max_tokens`, so a request's limit does not always hold.
    """
    return game.score(task, messages[:-1] if is_over_budget else messages)


def _count_completion_tokens(completion: Completion) -> int:
    reported = completion.usage.get("completion_tokens")
    return reported or len(json.dumps(completion.message)) // CHARACTERS_PER_TOKEN
