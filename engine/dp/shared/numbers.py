"""Parses integers and integer lists from prompts, replies and external solvers' results."""

import re
from collections.abc import Iterable
from operator import index

from engine.dp.shared.instance import coerce_int
from engine.dp.shared.spec import WitnessCodec
from engine.replies import plain

INVALID_NUMBER = -2
"""Sentinel for a fraction or a number over `MAX_DIGITS` digits. No valid answer contains it."""
MAX_DIGITS = 4_000  # the largest path count within the limits has under 2,000

INT_LIST_CODEC = WitnessCodec(list, lambda entries: [index(coerce_int(entry)) for entry in entries])

_ENTRY = re.compile(r"-?[0-9]++(?:\.[0-9]++)?")
_LIST_FILLER = re.compile(r"""items?|coins?|and|none|[,;+#$¢"'(){}\[\]]""", re.IGNORECASE)
_LATEX = re.compile(
    r"\\(?:boxed|fbox|text(?:tt|bf|rm|it|sf)?|math(?:tt|bf|rm|it|sf)|(?:left|right)(?!arrow)"
    r"|displaystyle|q?quad|[,;:! {}()\[\]]|$)|[{}]"
)


def strip_markup(text: str) -> str:
    """Return `text` without Markdown or LaTeX markup."""
    return _LATEX.sub("", plain(text))


def parse_int(number: str) -> int:
    """Return the decimal `number` as an int, or `INVALID_NUMBER` if it is not one."""
    digits, _point, fraction = number.partition(".")
    if len(digits) > MAX_DIGITS or fraction.strip("0") or not digits.strip("-"):
        return INVALID_NUMBER
    return int(digits)


def format_entry(entry: int) -> str:
    """Return a list `entry` for an error message, or `?` if it is not a short valid integer."""
    return "?" if entry == INVALID_NUMBER or entry.bit_length() > 64 else str(entry)


def parse_int_list(entries: str) -> tuple[int, ...] | None:
    """Return the integers in the text `entries`, or None if it contains an unknown token."""
    words = _LIST_FILLER.sub(" ", strip_markup(entries)).split()
    distinct = set(words)
    if not all(map(_ENTRY.fullmatch, distinct)):
        return None
    numbers = {word: parse_int(word) for word in distinct}
    return tuple(map(numbers.__getitem__, words))


def extract_ints(lines: Iterable[str]) -> list[int]:
    """Return every non-negative integer in the prompt `lines`, in order."""
    return list(map(int, re.findall(r"[0-9]+", " ".join(lines))))
