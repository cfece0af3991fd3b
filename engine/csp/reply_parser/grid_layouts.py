"""Flattens the layouts of an answer grid, such as JSON and tables, to one line for each person."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, zip_longest

from engine.csp.model.puzzle import Puzzle
from engine.csp.reply_parser.lexicon import Mention, get_lexicon
from engine.replies import plain

MAX_TABLE_SIDE, MAX_HEADING_CHARS = 40, 100

_INNER_OBJECT = re.compile(r"\{[^{}]*+\}")
_INNER_LIST = re.compile(r"\[[^][{}:]*+\]")
_DELIMITER_ROW = re.compile(r"[\s|:+=-]*")
_HOUSE_COLUMN = re.compile(r"[ |]*+(?:house|position) *+(?P<mark>[,|])[^\d:]++", re.IGNORECASE)


def flatten_layout(puzzle: Puzzle, text: str) -> Iterator[str]:
    """Yield the lines of `text`, rewritten so that each keeps a person with their values."""
    if json_lines := _flatten_json(text):
        yield from json_lines
        return
    text = _INNER_LIST.sub(lambda match: match[0].replace("\n", " "), text)
    text = _INNER_OBJECT.sub(lambda match: match[0].replace("\n", " ") + "\n", text)
    lines = _convert_to_markdown([line for line in text.split("\n") if line.strip()])
    for has_pipes, run in groupby(lines, key=lambda line: "|" in line):
        block = list(run)
        if has_pipes and len(block) > 2 and _DELIMITER_ROW.fullmatch(block[1]):
            yield from _flatten_table(puzzle, block[:1] + block[2:MAX_TABLE_SIDE])
        else:
            yield from block


def _convert_to_markdown(lines: list[str]) -> list[str]:
    """Convert `lines` of CSV, or a table with no delimiter row, to Markdown.

    This applies only if column 1 has the houses.
    """
    heading = _HOUSE_COLUMN.fullmatch(lines[0]) if len(lines) > 1 else None
    if not heading or _DELIMITER_ROW.fullmatch(lines[1]):
        return lines
    if len({line.count(heading["mark"]) for line in lines}) > 1:
        return lines
    headings, *rows = (line.replace(heading["mark"], "|") for line in lines)
    return [headings, "|-|", *rows]


def _flatten_json(text: str) -> list[str]:
    """Return lines for the JSON `text`, if a person's values do not follow their name in it."""
    text = plain(text) if '"' in text else plain(text).replace("'", '"')
    try:
        pairs = json.loads(text, object_pairs_hook=tuple)  # a repeated key is kept
    except (ValueError, RecursionError):
        return []
    if not isinstance(pairs, tuple) or not pairs:
        return []
    keys, values = zip(*pairs, strict=True)
    if table := _flatten_header_and_rows(
        dict(values[-1] if isinstance(values[-1], tuple) else pairs)
    ):
        return table
    if all(isinstance(value, str) for value in values):  # {"red": "Alice", ...}
        return [f"{key}, {value}" for key, value in pairs]
    is_by_category = keys[0].lower() in ("name", "names", "people", "house", "houses")
    if is_by_category and all(isinstance(value, list) for value in values):
        return _label_cells(keys, zip(*values, strict=False))
    return []


def _flatten_header_and_rows(table: dict[str, object]) -> list[str]:
    """Return the lines of a `table` of the form `{"header": [...], "rows": [[...], ...]}`."""
    header, rows = table.get("header", table.get("columns")), table.get("rows")
    if not (isinstance(header, list) and isinstance(rows, list)):
        return []
    return _label_cells(header, (row for row in rows if isinstance(row, list)))


def _label_cells(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> list[str]:
    labels = [str(heading)[:MAX_HEADING_CHARS] for heading in headings[:MAX_TABLE_SIDE]]
    return [", ".join(map("{}={}".format, labels, row)) for row in islice(rows, MAX_TABLE_SIDE)]


def _flatten_table(puzzle: Puzzle, lines: list[str]) -> Iterator[str]:
    """Yield a line per person in the table `lines`, with each cell after its column heading."""
    rows = [line.strip().removeprefix("|").split("|", MAX_TABLE_SIDE) for line in lines]
    header_items = [
        word.items[0]
        for word in get_lexicon(puzzle).scan_words(lines[0])
        if isinstance(word, Mention)
    ]
    key_count = sum(item not in puzzle.cells for item in header_items)
    if key_count == 1 and len(header_items) > 1:  # the first row is a person's, not headings
        rows.insert(0, [])
    elif key_count > 1:  # a column for each person or house
        rows = [list(column) for column in zip_longest(*rows, fillvalue="")]
    # A heading is only a label: a value in it must not be claimed for everyone.
    headings = [
        ""
        if any(isinstance(word, Mention) for word in get_lexicon(puzzle).scan_words(cell))
        else cell
        for cell in (cell.strip()[:MAX_HEADING_CHARS] for cell in rows[0])
    ]
    for row in rows[1:]:
        cells = zip_longest(headings, row, fillvalue="")
        yield ", ".join(f"{heading}={cell}" for heading, cell in cells if cell.strip())
