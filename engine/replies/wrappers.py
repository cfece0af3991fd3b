"""Stage 4, first part: find answer candidates in tags, in boxes and after labels."""

import re
from collections import deque
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from engine.replies.reasoning_markers import is_mentioned
from engine.replies.source_text import Span

ANSWER_TAGS = ("answer", "solution", "final_answer")
"""The tags that every game accepts around an answer."""


class Rank(IntEnum):
    """How explicitly a candidate is presented as the answer. A lower value takes precedence."""

    REQUESTED = 0
    """In the wrapper that the prompt asks for."""
    WRAPPED = 1
    """In another answer tag, or in a box."""
    STATED = 2
    """Announced in prose, as in "the answer is 3"."""
    UNMARKED = 3
    """Recognized only by its syntax."""
    AMBIGUOUS = 4
    """Its syntax also fits text that is not an answer."""
    PARTIAL = 5
    """Only a part of an answer."""


class Candidate(NamedTuple):
    """A possible answer. `start` and `end` include its wrapper, and `text` does not."""

    start: int
    end: int
    text: str
    rank: Rank


def create_lookbehind(*phrases: str) -> str:
    """Return a regular expression that matches after any of `phrases` and a space."""
    return "(?:" + "|".join(rf"(?<=\b{phrase} )" for phrase in phrases) + ")"


AFTER_TENTATIVE_WORD = create_lookbehind(
    *("first", "initial", "earlier", "previous", "rough", "alternative", "second", "greedy"),
    *("second.best", "next.best", "if I", "if the", "whether the", "this", "that", "format"),
    *("naive", "wrong", "incorrect", "runner.up", "thought the"),
)
"""Matches before a label that does not commit, as in "my first answer"."""

_PLACEHOLDER = re.compile(r"[\s`'\"]*+(?:[.…_?]++|(?:tag )?and(?: the)?|[,/])?[\s`'\"]*+")
_SENTENCE_CONTINUATION = re.compile(r" [a-z]{2}|[.,;:)`]")
_BRACED = r"(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+"
_BOX = re.compile(
    rf"\\(?:boxed|fbox|framebox) ?\{{({_BRACED})\}}|<\|begin_of_box\|>([^<]*+)<\|end_of_box\|>"
)
_MISTYPED_CLOSING_TAG = re.compile(
    r"[<\[] ?(?:\\?/|\\) ?(?:ans|sol|final)\w{0,10} ?(?:[>\]]|$)|<(?:ans|sol)\w{0,10} ?/>|</>",
    re.IGNORECASE | re.MULTILINE,
)
_REASONING_TAG = re.compile(
    r"<(?:(?P<opening> ?reasoning ?>)|(?P<closing> ?\\?/ ?reasoning ?>)"
    r"| ?(?:\\?/|\\) ?reason\w{0,10}+ ?>?|reasoning ?/>)|\[/reasoning\]",
    re.IGNORECASE,
)
"""An opening tag, a closing tag or, with neither group, a mistyped closing tag."""
_TAG_AT_LINE_START = re.compile(r"\n *+<\w++>")
_ANSWER_CLOSING_TAGS = tuple(f"</{tag}>" for tag in ANSWER_TAGS)
_TRAILING_REMARK = re.compile(r"[^\d:<]*+\Z")
_LABEL = re.compile(
    r"(?i:answer(?<!\wanswer)(?<![</]answer))[*_\"]{0,2}+"
    r"(?: (?:is|would be)\b(?: not\b)?:?| ?[:=\uff1a]|$)"
    r"[\s*_]*+|答案[是为:\uff1a]{1,2}+\s*+",
    re.MULTILINE,
)
_TENTATIVE_LABEL = re.compile(AFTER_TENTATIVE_WORD, re.IGNORECASE)
_SENTENCE = re.compile(r"(?:```\w*+\n|\$\$\s*+|\\\[\s*+)?(?:[^\n.]++|\.(?!\s))*+")
_MAX_LABELS = 8


@cache
def _compile_element(tag: str) -> re.Pattern[str]:
    # The body stops at any other `tag`, so each character is scanned once.
    name = re.escape(tag)
    body = rf"(?:[^<]++|<(?! ?(?:\\?/ ?)?{name} ?>))*+"
    return re.compile(rf"< ?{name} ?>({body})< ?\\?/ ?{name} ?>", re.IGNORECASE)


@cache
def _compile_opening_tag(tags: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"< ?({'|'.join(map(re.escape, tags))}) ?>", re.IGNORECASE)


def find_elements(text: str, tag: str) -> list[re.Match[str]]:
    """Return each complete `<tag>…</tag>`, from its nearest opening tag. Group 1 is the body."""
    return list(_compile_element(tag).finditer(text))


def find_opened_tags(text: str, tags: tuple[str, ...]) -> set[str]:
    """Return those of `tags` that have an opening tag in `text`, case-folded."""
    return set(map(str.casefold, _compile_opening_tag(tags).findall(text)))


def mask_reasoning_elements(text: str) -> str:
    """Return `text` with each `<reasoning>` element replaced by whitespace of the same length."""
    pieces, offset = list[str](), 0
    for start, end in _find_reasoning_elements(text):
        pieces += text[offset:start], "\n".rjust(end - start)
        offset = end
    return "".join([*pieces, text[offset:]])


def _find_reasoning_elements(text: str) -> Iterator[Span]:
    """Yield the span of each `<reasoning>` element in `text`, closed or not.

    A tag that may only be mentioned opens an element if a closing tag follows it. If no closing
    tag follows two opening tags, the second is a closing tag that lacks its slash. A mistyped
    closing tag counts only if no exact one follows.
    """
    tags = list(_REASONING_TAG.finditer(text))
    last_closing_start = max((tag.start() for tag in tags if tag["closing"]), default=0)
    openings: list[re.Match[str]] = []
    last_mention = None
    for tag in tags:
        if tag["opening"]:
            if is_mentioned(text, tag):
                last_mention = tag
            else:
                openings.append(tag)
        elif tag["closing"] or tag.start() >= last_closing_start:
            if opening := openings[0] if openings else last_mention:
                yield opening.start(), tag.end()
            openings, last_mention = [], None
    if len(openings) > 1:
        yield openings[0].start(), openings[1].end()
    elif openings:
        yield openings[0].start(), _find_implied_end(text, openings[0].end())


def _find_implied_end(text: str, body_start: int) -> int:
    """Return the end offset of an unclosed `<reasoning>` element whose body is at `body_start`.

    If `text` ends with a complete answer element, only the closing tag was omitted, and the next
    tag that starts a line implies it. Otherwise the reasoning may be unfinished.
    """
    is_finished = text.rstrip().endswith(_ANSWER_CLOSING_TAGS)
    next_tag = _TAG_AT_LINE_START.search(text, body_start) if is_finished else None
    return len(text) if next_tag is None else next_tag.start()


def is_placeholder(body: str) -> bool:
    """Return whether `body` only shows the format, as in `<answer>…</answer>`."""
    return _PLACEHOLDER.fullmatch(body) is not None


def restore_closing_tag(text: str, tags: tuple[str, ...]) -> str:
    """Return `text` with its last opening tag closed, if a stop string removed the closing tag."""
    openings = deque(_compile_opening_tag(tags).finditer(text), 1) if tags else ()
    if not openings or _SENTENCE_CONTINUATION.match(text, openings[0].end()):
        return text
    tag = openings[0][1].lower()
    is_closed = any(
        candidate.end > openings[0].start() or not is_placeholder(candidate.text)
        for candidate in find_tagged_answers(text, tag, Rank.REQUESTED)
    )
    return text if is_closed else f"{text}</{tag}>"


def find_tagged_answers(text: str, tag: str, rank: Rank) -> list[Candidate]:
    """Return the elements of `tag` in `text`.

    The last one of an answer tag may be closed wrongly.
    """
    candidates = [Candidate(*match.span(), match[1], rank) for match in find_elements(text, tag)]
    start = candidates[-1].end if candidates else 0
    openings = deque(_compile_opening_tag((tag,)).finditer(text, start), 2)
    if not openings or tag not in ANSWER_TAGS:
        return candidates
    opening, closing = openings[-1], _MISTYPED_CLOSING_TAG.search(text, openings[-1].end())
    if closing is None and len(openings) == 2 and _TRAILING_REMARK.match(text, opening.end()):
        opening, closing = openings  # the closing tag lacks its slash
    if closing is not None and not _SENTENCE_CONTINUATION.match(text, opening.end()):
        body = text[opening.end() : closing.start()]
        candidates.append(Candidate(opening.start(), closing.end(), body, rank))
    return candidates


def find_boxed_answers(text: str) -> list[Candidate]:
    r"""Return each `\boxed{…}` in `text`, and each of GLM's `<|begin_of_box|>…<|end_of_box|>`."""
    return [
        Candidate(*box.span(), box[1] or box[2] or "", Rank.WRAPPED) for box in _BOX.finditer(text)
    ]


def unwrap_boxes(text: str) -> str:
    """Return `text` with each box replaced by its content."""
    return _BOX.sub(lambda box: box[1] or box[2] or "", text)


def find_labeled_answers(text: str, is_multiline: bool = False) -> Iterator[Candidate]:
    """Yield the part of `text` after each of the last few labels: `Answer:`, "the answer is".

    A candidate ends with its sentence or, if `is_multiline`, at the next label.
    """
    if "answer" not in text.lower() and "答案" not in text:  # faster than a search for `_LABEL`
        return
    labels = deque(_LABEL.finditer(text), _MAX_LABELS)
    limits = [*(label.start() for label in labels), len(text)][1:]
    for label, end in zip(labels, limits, strict=True):
        if not _TENTATIVE_LABEL.match(text, label.start()):
            if not is_multiline and (sentence := _SENTENCE.match(text, label.end(), end)):
                end = sentence.end()
            yield Candidate(label.end(), end, text[label.end() : end], Rank.STATED)
