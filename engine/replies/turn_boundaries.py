"""Stage 2: locate the assistant's own turn in decoded text.

Text that was decoded from token ids may start with the prompt. Text that was generated without
the right stop tokens may continue past the end of the turn, often with an invented user turn.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from operator import itemgetter

from engine.messages import Message, get_content_text
from engine.replies.reasoning_markers import find_closed_blocks, find_marker, is_mentioned
from engine.replies.wrappers import find_elements

AnswerTest = Callable[[str], object]
"""Returns a true value if a text contains an answer."""
_Blocks = list[tuple[int | None, int]]

_MAX_BOUNDARIES_TESTED = 3
_MAX_STRIKETHROUGH_CHARS = 16
_SPECIAL_TOKEN = (
    r"<[|\uff5c][^<>\s]{1,30}>|</?s>|<(?:bos|eos|pad|end_of_turn|turn\|)>|\[gMASK\]<sop>"
)
_ROLE_OPENING = (
    r"(?:<\|(?:im_start|start_header_id|header_start|start_of_role|start)\|>"
    r"|<start_of_turn>|<\|turn>) ?"
)
_PROMPT_HEADER = re.compile(
    rf"(?:\s|{_SPECIAL_TOKEN})*?(?:{_ROLE_OPENING}(?:system|developer|user)"
    r"|<\|(?:system|user|im_system|im_user|SYSTEM_TOKEN|USER_TOKEN)\|>|\[(?:INST|SYSTEM_PROMPT)\]"
    r"|<\uff5c(?:User|begin\u2581of\u2581sentence)\uff5c>"
    r"|(?:### )?(?i:system|user|human|instruction)[:\n])"
)
_MAX_PROMPT_HEADER_OFFSET = 20_000
"""The maximum offset of a prompt's header, which left padding may precede."""
_ASSISTANT_HEADER = re.compile(
    rf"{_ROLE_OPENING}(?:assistant|model)"
    r"(?:<\|(?:end_header_id|header_end|end_of_role|im_sep)\|>)?"
    r"|<\|(?:assistant|CHATBOT_TOKEN)\|>|<\|im_assistant\|>assistant<\|im_middle\|>|\[/INST\]"
    r"|<\uff5cAssistant\uff5c>"
    r"|\n(?:assistant|model)\n|\n(?:### )?(?:Assistant|ASSISTANT|assistant|Response):"
)
_GENERATION_PROMPT = re.compile(
    rf"(?:\s|{_SPECIAL_TOKEN})*?(?:{_ASSISTANT_HEADER.pattern}|assistant(?!final):?)"
)
_END_TOKEN = re.compile(
    r"<(?:\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|eot|return|user|END_OF_TURN_TOKEN)\|>"
    r"|\|end\|>(?!\s*+(?:<\|start\|>|assistant|<\|channel\|>))"  # harmony's ends only a channel
    r"|\|(?:im_start|start_header_id|start)\|> ?user|(?:start_of_turn|\|turn)>user"
    r"|(?:end_of_turn|turn\||eos|/s)>|\uff5c(?:User|end\u2581of\u2581sentence)\uff5c>)"
)
_LEFT_PADDING = re.compile(r"(?:<\|endoftext\|>|</s>)*+")
"""A pattern for left padding. Some tokenizers pad or begin a sequence with their end token."""
_TOOL_RESULT_OPENING = re.compile(
    rf"\s*+(?:{_ROLE_OPENING}(?:user\s*+<tool_response>|tool\b|ipython\b)"
    r"|<\uff5ctool\u2581outputs?\u2581begin\uff5c>)"
)
_TOOL_RESULT_CLOSING = re.compile(
    rf"{_ASSISTANT_HEADER.pattern}"
    r"|<\uff5ctool\u2581outputs?\u2581end\uff5c>(?!\s*+<\uff5ctool)"
)
_ROLE_LABEL = re.compile(
    r"\n(?:[#*>\[ ]{0,6}+(?:Human|User|Assistant|HUMAN|USER|ASSISTANT)|human|user|### Instruction)"
    r"[*\] ]{0,3}+[:\uff1a\n]"
    r"|H(?<![^\s>.`]H)uman: "  # base models often continue without a new line
    r"|\[INST\]"
)


def find_turn_start(
    text: str, prompt: Sequence[Message], turn_index: int, has_answer: AnswerTest
) -> int:
    """Return the offset in `text` at which an echoed prompt ends, or 0 if there is none.

    An echo is recognized by a chat template's header at the start, or by the text of `prompt`.
    It may include the `turn_index` earlier assistant turns.
    """
    has_header = _PROMPT_HEADER.match(text, 0, _MAX_PROMPT_HEADER_OFFSET) is not None
    start = _find_prompt_end(text, prompt, has_header, has_answer)
    if not (start or has_header):
        return 0
    header = _GENERATION_PROMPT.match(text, start, start + _MAX_PROMPT_HEADER_OFFSET)
    if has_header and not (start and header):
        header = _ASSISTANT_HEADER.search(text, start)
    if header is None:
        return start
    later_headers = _ASSISTANT_HEADER.finditer(text, header.end())
    return [header, *islice(later_headers, turn_index)][-1].end()


def _find_prompt_end(
    text: str, prompt: Sequence[Message], has_header: bool, has_answer: AnswerTest
) -> int:
    """Return the end offset of a verbatim copy of `prompt` that precedes the reply, or 0."""
    if not prompt:
        return 0
    last_text = get_content_text(prompt[-1]).strip()
    if (start := text.find(last_text)) < 0:
        return 0
    prefix = text[:start]
    for message in prompt[:-1]:
        prefix = prefix.replace(get_content_text(message).strip(), "")
    is_quotation = not has_header and (find_marker(prefix) or has_answer(prefix))
    return 0 if is_quotation else start + len(last_text)


def skip_tool_exchanges(text: str, start: int) -> int:
    """Return the offset after the last tool result in the turn that begins at `start`.

    A decoded rollout has an end token after each call to the user's own tools. As with structured
    messages, only the text after the last result is the reply.
    """
    for token in _find_end_tokens(text, start):
        if token.start() >= start:
            opening = _TOOL_RESULT_OPENING.match(text, token.end())
            closing = opening and _TOOL_RESULT_CLOSING.search(text, opening.end())
            if not closing:
                break
            start = closing.end()
    return start


def find_end_token(text: str) -> int | None:
    """Return the offset in `text` of the special token that ends the turn, or None if absent."""
    padding = _LEFT_PADDING.match(text)
    token = next(_find_end_tokens(text, padding.end() if padding else 0), None)
    return None if token is None else token.start()


def _find_end_tokens(text: str, start: int) -> Iterator[re.Match[str]]:
    """Yield the end-of-turn tokens in `text` from `start`, except those that it only quotes."""
    blocks = None
    for token in _END_TOKEN.finditer(text, start):
        if _is_quoted(text, token):
            continue
        if token.end() < len(text):
            blocks = blocks or _find_reasoning_blocks(text, start)
            if any(_is_quoted_in_block(text, token, spans) for spans in blocks):
                continue
        yield token


def _is_quoted(text: str, token: re.Match[str]) -> bool:
    start = token.start()
    has_quotes = text.endswith(("`", '"', "'"), 0, start) and text.startswith(
        text[start - 1], token.end()
    )
    is_introduced = text.endswith((":", " the "), 0, start)
    window_start = max(0, start - _MAX_STRIKETHROUGH_CHARS)
    is_strikethrough = token[0] == "</s>" and "<s>" in text[window_start:start]
    return has_quotes or is_introduced or is_strikethrough


def _find_reasoning_blocks(text: str, start: int) -> tuple[_Blocks, _Blocks]:
    """Return the closed reasoning blocks and the `<reasoning>` elements in `text` from `start`."""
    turn = text[start:]
    elements = (element.span() for element in find_elements(turn, "reasoning"))
    blocks, element_spans = (
        [(None if begin is None else start + begin, start + end) for begin, end in spans]
        for spans in (find_closed_blocks(turn), elements)
    )
    return blocks, element_spans


def _is_quoted_in_block(text: str, token: re.Match[str], blocks: _Blocks) -> bool:
    """Return whether `token` is part of the reasoning in one of the sorted `blocks`.

    Without an opening marker, the text may instead be a reply that continues past its end token,
    so `token` must then also be a word of a sentence.
    """
    index = bisect_right(blocks, token.start(), key=itemgetter(1))
    if index == len(blocks):
        return False
    block_start = blocks[index][0]
    return is_mentioned(text, token) if block_start is None else block_start < token.start()


def find_invented_turn(text: str, has_answer: AnswerTest) -> int | None:
    """Return the offset in `text` of a role label, such as `User:`, after an answer, or None.

    Unlike a special token, a label before any answer may be part of the reply.
    """
    for label in islice(_ROLE_LABEL.finditer(text), _MAX_BOUNDARIES_TESTED):
        if has_answer(text[: label.start()]):
            return label.start()
    return None
