"""Decides whether the bare numbers in an answer's rows are houses or row numbers.

An answer may omit houses but may not give them wrongly, so `2: Ann, cat` must count as a house.
Numbers that only count the rows must not.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from engine.csp.model.puzzle import Puzzle
from engine.csp.reply_parser.grid_rows import GridLine, is_name
from engine.csp.reply_parser.lexicon import ORDINAL_WORDS, Mention, Word

_LIST_MARKER = re.compile(r"\W{0,8}(\d{1,2})[.)]\**\s")
_ORDINAL_SUFFIXES = frozenset({"st", "nd", "rd", "th"})
_HOUSE_HEADINGS = frozenset(
    {"pos", "home", "seat", "slot", "spot", "place", "location", "address", "unit", "room", "order"}
)
_SEPARATORS = frozenset(",:;|-=()[].\"'")


class _Style(Enum):
    HOUSE = auto()
    """The style of an explicit house number: `2nd`, `Seat=2`, or `#2` after the name."""
    BARE = auto()
    LIST_MARKER = auto()


class _NumberedRow(NamedTuple):
    person: int
    number: int
    style: _Style


def find_numbered_houses(puzzle: Puzzle, lines: Sequence[GridLine]) -> Iterator[tuple[int, int]]:
    """Yield `(person, house item)` for each row of `lines` whose number is a house."""
    first_rows: dict[int, _NumberedRow] = {}
    for line in lines:
        if (row := _parse_row_number(puzzle, line)) is None:
            continue
        if row.style is _Style.HOUSE:
            yield row.person, puzzle.get_house_item(row.number)
        else:
            first_rows.setdefault(row.person, row)
    rows = list(first_rows.values())
    if len(rows) == puzzle.person_count and not _are_row_numbers(puzzle, rows):
        yield from ((row.person, puzzle.get_house_item(row.number)) for row in rows)


def _are_row_numbers(puzzle: Puzzle, rows: list[_NumberedRow]) -> bool:
    """Return whether the numbers of `rows` count up, in a list or beside names in default order."""
    numbers, people = [row.number for row in rows], [row.person for row in rows]
    names = [puzzle.values[person] for person in people]
    is_list = all(row.style is _Style.LIST_MARKER for row in rows)
    is_name_order = people == sorted(people) or names == sorted(names)
    return numbers == sorted(numbers) and (is_list or is_name_order)


def _parse_row_number(puzzle: Puzzle, line: GridLine) -> _NumberedRow | None:
    """Return the number in `line`, if the line gives one person a value in every category."""
    (person, values, houses), *other_records = line.records
    if person is None or other_records or len(values) < len(puzzle.categories) - 1:
        return None
    words: list[Word] = [",", *line.words, ","]
    name_index = next(index for index, word in enumerate(words) if is_name(puzzle, word))
    if houses:
        # `House 2: Ann has the cat` is a sentence, but its heading is not part of the sentence.
        has_heading = name_index == 3 and words[2] in _SEPARATORS and words[1] == Mention(houses[0])
        number = puzzle.get_house_number(houses[0][0])
        return _NumberedRow(person, number, _Style.HOUSE) if has_heading and number else None
    for index in range(1, len(words) - 1 if line.is_row else name_index):
        number = _parse_number(words[index])
        if 1 <= number <= puzzle.person_count and (style := _get_style(words, index, name_index)):
            return _NumberedRow(person, number, style)
    if (marker := _LIST_MARKER.match(line.text)) and 1 <= int(marker[1]) <= puzzle.person_count:
        return _NumberedRow(person, int(marker[1]), _Style.LIST_MARKER)
    return None


def _parse_number(word: Word) -> int:
    """Return the value of `word` if it is a numeral or an ordinal word, or else 0."""
    if word in ORDINAL_WORDS:
        return ORDINAL_WORDS.index(word) + 1
    return int(word) if isinstance(word, str) and word.isdecimal() and len(word) <= 2 else 0


def _get_style(words: list[Word], index: int, name_index: int) -> _Style | None:
    """Classify the number `words[index]`. Return None if it is part of a remark."""
    before, after = words[index - 1], words[index + 1]
    if after in _ORDINAL_SUFFIXES:
        return _Style.HOUSE if words[index + 2] in _SEPARATORS or index + 2 == name_index else None
    if after not in _SEPARATORS and index + 1 != name_index:
        return None
    if words[index] in ORDINAL_WORDS:
        is_enumeration = index == 1 and after == ","  # "Second, Bo has the dog"
        return _Style.HOUSE if before in _SEPARATORS and not is_enumeration else None
    preceding = words[max(0, index - 3) : index]
    if not _HOUSE_HEADINGS.isdisjoint(preceding):
        return _Style.HOUSE
    if after == ")" and index > name_index + 3:  # after a value, it may cite a clue
        return None
    return _Style.HOUSE if before == "#" and index > name_index else _Style.BARE
