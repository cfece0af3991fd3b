"""Parses the guess in the reply that ends an episode."""

import re
from collections import deque
from string import digits
from typing import NamedTuple

from engine.replies import AnswerFormat, select_answer, strip_markdown
from engine.search.reply_parser.cell_syntax import find_cells, find_labeled_cells
from engine.search.rules import Guess

MAX_PROSE_CHARS = 20_000
"""The length that is parsed in full, up to the last digit. Before it, only labels are found."""
_MAX_EARLIER_LABELS = 5
_CONTEXT_CHARS = 100

_POSSIBLE_LABEL = re.compile(r"(?:answer|solution|box)\D{0,24}+\d", re.IGNORECASE | re.ASCII)
_CELL_TEXT = re.compile(r"([-+]?\d[\d,]*+(?:\.\d++)?) ([-+]?\d[\d,]*+(?:\.\d++)?)", re.ASCII)
_BOXED_INTEGER = re.compile(r"\\boxed\{ ?([-+]?\d++) ?\}")
_DECORATION = re.compile(
    r"\\(?:[,;:! ]|q?quad|left|right|text(?:bf)?|math(?:bf|rm))|[~\t]|\.\.\.|\b_{1,3}|_{1,3}\b"
)
_SPACES = re.compile(r"  +")
_DETACHED_MINUS = re.compile(r"(?:(?<=[(,=]) ?- |(?<=[ (])\u2014)(?=\d)")
_OFFSET_FROM_REFERENCE = re.compile(
    r"\d++ [a-z][^.;]{0,60}?\b(?:from|of) "
    r"(?:(?:the|my|our) (?:[a-z]++ )??(?:origin|center|centre|middle|ping|probe)\b|\(0, ?0\))"
)
"""A paraphrase of a guess, as in "(9, -4), or 13 steps from the origin"."""
_CALL_OPENING = re.compile(
    r"<ping ?>[^<\d]{0,9}+\d"
    r"|<tool_call|<function[=_ ]|\[TOOL_CALLS\]|<\|python_tag\|>|<.tool.calls?.(?:begin|section)"
    r"""|to=functions\.|["'](?:name|tool|function)["'] ?: ?["']ping["']"""
    r"""|"k" ?:[^{}]{0,60}+\}\W{0,8}\Z"""
    r"|(?:^|[\[:] ?)ping ?\([^()]{0,60}+\)\W{0,8}\Z",
    re.IGNORECASE | re.MULTILINE,
)


class FinalReply(NamedTuple):
    guess: Guess | None
    call_as_text: bool
    """Whether the text contains a ping that no server parsed as a tool call."""


def parse_final_reply(text: str) -> FinalReply:
    """Return the guess in the visible `text` of a reply that requests no ping."""
    text = _DECORATION.sub(" ", strip_markdown(_abridge_text(text)))
    text = _BOXED_INTEGER.sub(r"\1", _SPACES.sub(" ", _DETACHED_MINUS.sub(" -", text)))
    if call := _CALL_OPENING.search(text):
        # Text before a call was not meant to be final, and the call's arguments are no guess.
        return FinalReply(select_answer(text[call.end() :], _LABELED_FORMAT).answer, True)
    return FinalReply(select_answer(text, _REPLY_FORMAT).answer, False)


def _parse_guess(text: str) -> Guess | None:
    """Parse the candidate `text`, which may be a wrapper's content with prose around the cell."""
    return _parse_cell(text) or select_answer(text, _PROSE_FORMAT).answer


def _parse_cell(text: str) -> Guess | None:
    if (cell := _CELL_TEXT.fullmatch(text)) is None:
        return None
    x, y = (float(number.replace(",", "")) for number in cell.groups())  # int has a digit limit
    return Guess(int(x), int(y)) if x.is_integer() and y.is_integer() else None


def _abridge_text(text: str) -> str:
    """Return the parts of a long `text` that can contain its guess."""
    if len(text) <= MAX_PROSE_CHARS:
        return text
    last_digit = max(map(text.rfind, digits))
    end = len(text) if last_digit < 0 else last_digit + _CONTEXT_CHARS
    start = max(0, end - MAX_PROSE_CHARS)
    labels = deque(_POSSIBLE_LABEL.finditer(text, 0, start + _CONTEXT_CHARS), _MAX_EARLIER_LABELS)
    excerpts = (
        text[max(0, label.start() - _CONTEXT_CHARS) : label.end() + _CONTEXT_CHARS]
        for label in labels
    )
    return " | ".join([*excerpts, text[start:end]])


_REPLY_FORMAT = AnswerFormat(
    _parse_guess,
    is_attempt=find_cells,
    find_unwrapped=find_cells,
    is_paraphrase=_OFFSET_FROM_REFERENCE.match,
)
_PROSE_FORMAT = _REPLY_FORMAT._replace(parse=_parse_cell, is_attempt=lambda _: False)
_LABELED_FORMAT = _REPLY_FORMAT._replace(find_unwrapped=find_labeled_cells)
