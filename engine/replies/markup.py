"""Removal of Markdown and typographic variation from a reply's text."""

import re

_FENCE = re.compile(r"```(?:[A-Za-z]{1,12}(?=[ \t]*\n))?")
_SPECIAL_TOKEN = re.compile(r"<\|[A-Za-z_]{1,24}\|>")
_FULLWIDTH_OFFSET = 0xFEE0
_PUNCTUATION = str.maketrans(
    {"\u200b": None}
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\u00a0\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d\u300c\u300d", '"')
    | {"\u3001": ",", "\u3002": ".", "\u3010": "[", "\u3011": "]"}
    | {chr(ord(char) + _FULLWIDTH_OFFSET): char for char in "0123456789,.:;!?()[]=+-/#|"}
)


def normalize_punctuation(text: str) -> str:
    """Return `text` with typographic and CJK punctuation, spaces and digits converted to ASCII."""
    return text if text.isascii() else text.translate(_PUNCTUATION)


def strip_markdown(text: str) -> str:
    """Return `text` without emphasis, backticks or code fences, and with ASCII punctuation."""
    return normalize_punctuation(_FENCE.sub("", text).replace("*", "").replace("`", "")).strip()


def plain(text: str) -> str:
    """Strip markup from an answer.

    Args:
        text: An answer as a model wrote it.

    Returns:
        `text` without emphasis, backticks, code fences, special tokens or surrounding whitespace,
        and with ASCII punctuation.
    """
    return strip_markdown(_SPECIAL_TOKEN.sub("", text))
