"""Formats text and tables for display, within size limits."""

from collections.abc import Iterable, Sequence

from engine.views import Table, View

MAX_DISPLAY_CHARS = 4_000
MAX_DISPLAY_ROWS = 200


def truncate_text(text: str) -> str:
    """Return `text` limited to `MAX_DISPLAY_CHARS`, with a count of the omitted characters."""
    excess = len(text) - MAX_DISPLAY_CHARS
    return f"{text[:MAX_DISPLAY_CHARS]}... ({excess:,} more characters)" if excess > 0 else text


def build_table(title: str, columns: list[str], rows: Sequence[Sequence[object]]) -> list[View]:
    """Return a table of the first `MAX_DISPLAY_ROWS` of `rows`, or no view if `rows` is empty."""
    if len(rows) > MAX_DISPLAY_ROWS:
        title = f"{title} (the first {MAX_DISPLAY_ROWS} of {len(rows):,})"
    cells = [[str(cell) for cell in row] for row in rows[:MAX_DISPLAY_ROWS]]
    return [Table(title, columns, cells)] if rows else []


def join_with_spaces(cells: Iterable[object]) -> str:
    return " ".join(map(str, cells))
