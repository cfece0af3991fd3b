"""The interface between the episode runner and a policy: a model or a local player."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from engine.messages import Message


@dataclass(frozen=True)
class Completion:
    message: Message
    """An assistant message. Its `finish_reason` is `stop`, `length` or `tool_calls`."""
    usage: dict[str, int] = field(default_factory=dict)
    """The reported `prompt_tokens`, `completion_tokens` and `reasoning_tokens`, if any.

    Reasoning tokens are included in the completion tokens.
    """


class Conversation(Protocol):
    """The requests of one episode."""

    timeout_count: int
    """How many attempts timed out or had their stream broken, whether or not a retry succeeded."""

    async def complete(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]], max_tokens: int | None
    ) -> Completion:
        """Return the next reply, or raise `RequestError`.

        `messages` holds the prompt, each earlier `Completion.message`, and the game's responses.
        """
        ...
