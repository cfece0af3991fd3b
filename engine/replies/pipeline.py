"""Stages 1 to 3: from a provider's message to the text in which an answer counts."""

import re
from collections.abc import Sequence

from engine.messages import (
    FinishReason,
    Message,
    get_finish_reason,
    get_raw_content,
    normalize_messages,
)
from engine.replies.reasoning_markers import find_visible_spans
from engine.replies.selection import last_tagged
from engine.replies.source_text import SourceText
from engine.replies.turn_boundaries import (
    AnswerTest,
    find_end_token,
    find_invented_turn,
    find_turn_start,
    skip_tool_exchanges,
)
from engine.replies.wrappers import ANSWER_TAGS, restore_closing_tag

MAX_REPLY_CHARS = 1_000_000
"""Only this many characters at the end of a visible reply are parsed."""

_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_BETWEEN_CARRIAGE_RETURNS = re.compile(r"(?:[^\r]++|\r(?!\n))++")
_ESCAPED_TAG = re.compile(r"\\</?[A-Za-z_]{1,12}\\>")


def extract_visible_text(
    message: Message,
    has_answer: AnswerTest,
    prompt: Sequence[Message] = (),
    turn_index: int = 0,
    tags: tuple[str, ...] = ANSWER_TAGS,
    has_game_tools: bool = False,
) -> SourceText:
    """Extract the part of a reply in which an answer counts.

    Args:
        message: A normalized assistant message.
        has_answer: Whether a text contains an answer, after which a role label ends the turn.
        prompt: The task's prompt, to recognize an echo that has no chat template tokens.
        turn_index: The number of earlier moves, which an echo may also contain.
        tags: The tags whose closing tag is restored if a stop string removed it.
        has_game_tools: Whether a tool call in the text may be a move, which ends the turn.

    Returns:
        The assistant's own turn, without reasoning blocks and with LF line endings. It is empty
        if the reply was truncated and may still have been reasoning.
    """
    content, reason = get_raw_content(message), get_finish_reason(message)
    source = SourceText(content)
    if "\r\n" in content:
        source = source.select_spans(
            map(re.Match.span, _BETWEEN_CARRIAGE_RETURNS.finditer(content))
        )

    turn_start = find_turn_start(source.text, prompt, turn_index, has_answer)
    if not has_game_tools:
        turn_start = skip_tool_exchanges(source.text, turn_start)
    source = source.select_span(turn_start, len(source.text))
    if (turn_end := find_end_token(source.text)) is not None:
        source, reason = source.select_span(0, turn_end), FinishReason.STOP

    is_incomplete = reason is not None and (reason is FinishReason.LENGTH or reason.is_failure)
    spans, has_closed_block = find_visible_spans(source.text, is_incomplete)
    source = source.select_span(*spans[0]) if len(spans) == 1 else source.select_spans(spans)
    source = source.select_span(max(0, len(source.text) - MAX_REPLY_CHARS), len(source.text))

    if "\\>" in source.text:
        source = _unescape_tags(source)

    if (turn_end := find_invented_turn(source.text, has_answer)) is not None:
        return source.select_span(0, turn_end)
    # Most chat templates open the block themselves, so truncated reasoning may have no marker.
    if is_incomplete and not (has_closed_block or _has_separate_reasoning(message, content)):
        return SourceText("")
    if reason is FinishReason.STOP:
        return source._replace(text=restore_closing_tag(source.text, tags))
    return source


def visible_text(
    message: Message, answer_tag: str | None = None, prompt: Sequence[Message] = ()
) -> str:
    """Return the text of a reply outside its reasoning and within its own turn.

    Args:
        message: An assistant message, in any format that `normalize_messages` accepts.
        answer_tag: The tag that the prompt asks for. With it, a closing tag that a stop string
            removed is restored, and an invented user turn after the answer is dropped.
        prompt: The task's prompt, to recognize an echo that has no chat template tokens.

    Returns:
        The visible text, which is empty if the reply was truncated during its reasoning.
    """
    tags = () if answer_tag is None else (answer_tag,)
    return extract_visible_text(
        next(iter(normalize_messages(message)), {}),
        lambda text: any(last_tagged(text, tag) for tag in tags),
        prompt,
        tags=ANSWER_TAGS if answer_tag in ANSWER_TAGS else tags,
    ).text


def _unescape_tags(source: SourceText) -> SourceText:
    r"""Return `source` without the Markdown escapes of tags such as `\<answer\>`."""
    spans, start = [], 0
    for tag in _ESCAPED_TAG.finditer(source.text):
        spans += [(start, tag.start()), (tag.start() + 1, tag.end() - 2)]
        start = tag.end() - 1
    return source.select_spans([*spans, (start, len(source.text))])


def _has_separate_reasoning(message: Message, content: str) -> bool:
    """Return whether the server moved a finished reasoning block out of `content`."""
    return any(
        isinstance(reasoning, str) and reasoning.strip() not in ("", content.strip())
        for reasoning in map(message.get, _REASONING_KEYS)
    )
