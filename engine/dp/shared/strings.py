"""Formats and parses the two strings of an LCS or edit distance prompt."""

import json
from typing import Protocol

from engine.game import Problem

QUOTING_NOTE = "The strings are in JSON quotes, which are not part of them."


class TwoStrings(Protocol):
    @property
    def a(self) -> str: ...

    @property
    def b(self) -> str: ...


def format_strings(strings: TwoStrings) -> str:
    """Return one line for each of `strings`. Both are quoted if either needs quotes."""
    format_string = quote_string if needs_quotes(strings.a, strings.b) else str
    return f"String 1: {format_string(strings.a)}\nString 2: {format_string(strings.b)}"


def parse_strings(lines: list[str]) -> Problem:
    """Return the fields `a` and `b` from the `lines` that `format_strings` produced."""
    a, b = (line.partition(": ")[2] for line in lines)
    return {"a": json.loads(a), "b": json.loads(b)} if a.startswith('"') else {"a": a, "b": b}


def needs_quotes(*texts: str) -> bool:
    """Return whether any of `texts` is empty or has a non-alphanumeric character."""
    return not all(text.isalnum() for text in texts)


def quote_string(text: str) -> str:
    """Return `text` as a JSON string, with `<` escaped so that it cannot open a tag."""
    return json.dumps(text, ensure_ascii=False).replace("<", r"\u003c")


def format_character(character: str) -> str:
    """Return `character`, quoted unless it is alphanumeric."""
    return quote_string(character) if needs_quotes(character) else character
