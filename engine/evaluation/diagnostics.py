"""Detection of a misconfigured server from an episode in which every request succeeded."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import pairwise, takewhile
from typing import Any

from engine.messages import Message, assistant_messages, get_content_text

MIN_CONTEXT_LENGTH = 1000
"""A constant `prompt_tokens` below this is a placeholder value, not a context limit."""
MAX_CHARACTERS_PER_TOKEN = 8
"""An upper bound on the characters per token. English text has about four."""
MIN_TOOL_TEMPLATE_TOKENS = 25
"""A chat template adds at least this many tokens of markup to a prompt that has tools."""

_PRETOKEN = re.compile(r"[^\W_]+|[^\w\s]+")


class Diagnostic(StrEnum):
    """A probable error in the server's configuration. Saved runs store the value."""

    REASONING_ONLY = "reasoning_only"
    PROMPT_TRUNCATED = "prompt_truncated"
    TOOLS_DROPPED = "tools_dropped"

    @property
    def description(self) -> str:
        """The predicate of a sentence whose subject is a count, such as "3 of 8 episodes"."""
        return _DESCRIPTIONS[self]

    @property
    def is_truncation(self) -> bool:
        """Whether an episode with this diagnostic counts as truncated."""
        return self is Diagnostic.PROMPT_TRUNCATED


_DESCRIPTIONS = {
    Diagnostic.REASONING_ONLY: (
        "had every reply in `reasoning_content` and none in `content`, so they contain no answer. "
        "The server's reasoning parser (vLLM's --reasoning-parser) probably does not match the "
        "model"
    ),
    Diagnostic.PROMPT_TRUNCATED: (
        "probably exceeded the server's context length and had their prompt truncated without an "
        "error, since `prompt_tokens` stopped growing. For Ollama, raise OLLAMA_CONTEXT_LENGTH"
    ),
    Diagnostic.TOOLS_DROPPED: (
        "made no tool call, and `prompt_tokens` is too low to include the tool definitions, so the "
        "chat template probably drops `tools`. To play without tools, use the setting "
        '"actions": "text"'
    ),
}


def detect_diagnostics(
    messages: Sequence[Message],
    prompt_token_counts: Sequence[int],
    tools: Sequence[dict[str, Any]],
) -> list[Diagnostic]:
    """Return the diagnostics that apply to one episode.

    Args:
        messages: The whole transcript, including the prompt.
        prompt_token_counts: The `prompt_tokens` of each reply for which the server reported it.
        tools: The tool definitions that were sent with each request.
    """
    replies = assistant_messages(messages)
    counts = [count for count in prompt_token_counts if count]
    diagnostics = [Diagnostic.REASONING_ONLY] if _has_only_reasoning(replies) else []
    if not (replies and counts):
        return diagnostics
    prompt_messages = takewhile(lambda message: message.get("role") != "assistant", messages)
    prompt = "\n".join(map(get_content_text, prompt_messages))
    is_first_prompt_truncated = (
        MIN_CONTEXT_LENGTH <= counts[0] < len(prompt) / MAX_CHARACTERS_PER_TOKEN
    )
    if is_first_prompt_truncated or _has_stopped_growing(counts):
        diagnostics.append(Diagnostic.PROMPT_TRUNCATED)
    has_tool_call = any(reply.get("tool_calls") for reply in replies)
    if tools and not has_tool_call and _is_count_without_tools(counts[0], prompt, tools):
        diagnostics.append(Diagnostic.TOOLS_DROPPED)
    return diagnostics


def _has_only_reasoning(replies: Sequence[Message]) -> bool:
    return any(
        reply.get("finish_reason") == "stop" and reply.get("reasoning_content") for reply in replies
    ) and not any(get_content_text(reply).strip() for reply in replies)


def _has_stopped_growing(counts: Sequence[int]) -> bool:
    """Return whether a prompt token count in `counts` is no greater than the previous one."""
    has_stalled = any(later <= earlier for earlier, later in pairwise(counts))
    return has_stalled and (len(set(counts)) > 1 or counts[0] >= MIN_CONTEXT_LENGTH)


def _is_count_without_tools(token_count: int, prompt: str, tools: Sequence[dict[str, Any]]) -> bool:
    """Return whether `token_count` is plausible for `prompt` but too low to include `tools`.

    A tokenizer rarely merges across words and runs of punctuation, so their number is a lower
    bound on a text's tokens.
    """
    prompt_bound = len(_PRETOKEN.findall(prompt))
    tool_bound = sum(len(_PRETOKEN.findall(text)) for text in _iterate_strings(list(tools)))
    return prompt_bound / 2 <= token_count < prompt_bound + tool_bound + MIN_TOOL_TEMPLATE_TOKENS


def _iterate_strings(value: Any) -> Iterator[str]:
    """Yield the string values in a JSON `value`, which any rendering of a tool must include."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_strings(item)
