"""Stage 3: remove reasoning blocks, in which an answer does not count."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from engine.replies.source_text import Span


class Markers(NamedTuple):
    """The regular expressions that open and close a reasoning block in one model family."""

    opening: str
    closing: str


FAMILIES = {
    "Qwen, DeepSeek, GLM, Seed and others": Markers(
        r"<(?:[a-z]{1,12}[:_])?(?:think|thinking|thought|scratchpad)>",
        r"</(?:[a-z]{1,12}[:_])?(?:think|thinking|thought|scratchpad)>",
    ),
    "Mistral": Markers(r"\[THINK\]", r"\[/THINK\]"),
    "Kimi": Markers("◁think▷", "◁/think▷"),
    "harmony": Markers(
        r"<\|channel\|>analysis(?:<\|message\|>)?", r"<\|channel\|>final(?:<\|message\|>)?"
    ),
    "harmony, without its special tokens": Markers(
        r"(?-i:\Aanalysis(?=[A-Z]))", r"(?-i:assistantfinal)"
    ),
    "Gemma": Markers(r"<\|channel>thought|<unused94>thought", r"<channel\|>|<unused95>"),
    "Cohere": Markers(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    "OpenThoughts": Markers(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    "Apriel, whose template opens the block": Markers("(?!)", r"\[BEGIN FINAL RESPONSE\]"),
    "Apertus": Markers(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
}

_OPENING = "|".join(markers.opening for markers in FAMILIES.values())
_CLOSING = "|".join(markers.closing for markers in FAMILIES.values())
_MARKER_PREFIX = re.compile(r"<[/|a-zA-Z]|\[[/a-zA-Z]|◁|analysis|assistantfinal")
"""Every marker starts with one of these. Searching for them is faster than for `_MARKER`."""
_MARKER = re.compile(
    rf"(?P<pair>(?:{_OPENING})[ .…]{{0,9}}(?:{_CLOSING}))"
    rf"|(?P<opening>{_OPENING})|(?P<closing>{_CLOSING})",
    re.IGNORECASE,
)
_AFTER_WORD = re.compile(r"(?<=[^\W\d] )|(?<=[,:] )|(?<=[(`'\"])(?<!``)")
_BEFORE_WORD = re.compile(r" [a-z]|[.,;:!?)'\"]|`(?!`)")
_BEFORE_SEPARATOR = re.compile(r"[\s.,;:!?)`'\"]|\Z")
_BEFORE_NOUN = re.compile(
    r"[ -](?:tag|section|block|marker|token)s?\b| (?:is|was)(?:n't)? [a-z]| ?(?:标签|标记)"
)
_OPENING_QUOTE = re.compile(
    r"(?<=\s[*_])|(?<=\s\*\*)|(?<=[\u201c\u2018\u300c(])|(?<=[\s(][`'\"])|(?<=\A[`'\"])"
)
_CLOSING_QUOTE = re.compile(r"[*_]{1,2}+(?!\w)|[\u201d\u2019\u300d)'\"]|`(?!`)")
_GOVERNING_WORD = re.compile(
    r"\b(?:with(?:out)?|by|in(?:side)?|to|of|at|before|after|until|between|like|the|an?|no|n?or|and"
    r"|(?:us|writ|clos|includ|plac)(?:e|es|ed|ing)|(?:emit|output|put|add|need|skip|omit)\w{0,4})"
    r" \Z",
    re.IGNORECASE,
)
"""A word that takes the next one as its object, as in "end with </think> and then answer"."""
_MAX_GOVERNING_WORD_CHARS = 12


class VisibleSpans(NamedTuple):
    spans: list[Span]
    has_closed_block: bool


def find_visible_spans(text: str, is_truncated: bool) -> VisibleSpans:
    """Return the spans of `text` outside reasoning blocks, and whether any block was closed."""
    spans: list[Span] = []
    start, is_open, has_closed_block = 0, False, False
    for marker in _find_delimiters(text, is_truncated):
        # A closing marker that comes first ends a block that the chat template opened.
        if not is_open and not (marker["closing"] and start == 0):
            spans.append((start, marker.start()))
        start, is_open = marker.end(), bool(marker["opening"])
        has_closed_block |= not is_open
    if not is_open:
        spans.append((start, len(text)))
    return VisibleSpans(spans, has_closed_block)


def find_closed_blocks(text: str) -> Iterator[tuple[int | None, int]]:
    """Yield the span of each closed block in `text`. It starts at None if a template opened it."""
    previous = None
    for marker in _find_delimiters(text, is_truncated=False):
        if marker["closing"] and (previous is None or previous["opening"]):
            yield previous and previous.start(), marker.end()
        previous = marker


def is_mentioned(text: str, token: re.Match[str]) -> bool:
    """Return whether `token` is quoted in `text`, or is a word of a sentence."""
    return _is_named(text, token) or bool(
        _AFTER_WORD.match(text, token.start()) and _BEFORE_SEPARATOR.match(text, token.end())
    )


def find_marker(text: str) -> str | None:
    """Return the first substring of `text` that could open or close a block, or None."""
    return next((marker[0] for marker in _find_markers(f" {text}")), None)


def _find_markers(text: str) -> Iterator[re.Match[str]]:
    end = 0
    for prefix in _MARKER_PREFIX.finditer(text):
        if prefix.start() >= end and (marker := _MARKER.match(text, prefix.start())):
            end = marker.end()
            yield marker


def _find_delimiters(text: str, is_truncated: bool) -> Iterator[re.Match[str]]:
    """Yield the markers that delimit a block in `text`, omitting those that are only mentioned.

    A marker between two words may be either, so the markers around it decide.
    """
    markers = [marker for marker in _find_markers(text) if not _is_named(text, marker)]
    is_open = False
    for marker, next_marker in zip_longest(markers, markers[1:]):
        is_delimiter = True
        if _is_between_words(text, marker):
            precedes_closing = next_marker is not None and bool(next_marker["closing"])
            window_start = max(0, marker.start() - _MAX_GOVERNING_WORD_CHARS)
            is_object = _GOVERNING_WORD.search(text, window_start, marker.start()) is not None
            if marker["closing"]:
                must_close = is_open and not is_truncated
                is_delimiter = not precedes_closing and (must_close or not is_object)
            else:
                is_delimiter = bool(marker["opening"]) and precedes_closing and not is_object
        if is_delimiter:
            is_open = bool(marker["opening"])
            yield marker


def _is_named(text: str, marker: re.Match[str]) -> bool:
    """Return whether `marker` is quoted or precedes a noun, as in "the <think> tag"."""
    return bool(
        _BEFORE_NOUN.match(text, marker.end())
        or (_OPENING_QUOTE.match(text, marker.start()) and _CLOSING_QUOTE.match(text, marker.end()))
    )


def _is_between_words(text: str, marker: re.Match[str]) -> bool:
    following = _BEFORE_WORD if marker["closing"] else _BEFORE_SEPARATOR
    return bool(_AFTER_WORD.match(text, marker.start()) and following.match(text, marker.end()))
