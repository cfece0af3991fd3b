"""Parses one line of an answer grid into the people and values that it names."""

from functools import partial
from itertools import groupby, pairwise
from operator import eq
from typing import NamedTuple

from engine.csp.model.puzzle import Puzzle
from engine.csp.reply_parser.lexicon import (
    FIELD_SEPARATORS,
    LIST_NUMBER,
    Mention,
    Word,
    get_lexicon,
)

ItemOptions = tuple[int, ...]
"""The items that a value may denote: several if it occurs in several categories."""

MAX_PROSE_WORDS_PER_ROW = 2

_LIST_WORDS = frozenset({"and", "or", "the", "a", "an", "person", "house", "is", "not", "s"})
_NEGATIONS = frozenset(
    {"not", "cannot", "no", "never", "neither", "nor", "without", "than", "except", "lacks"}
    | {"ruled", "eliminate", "eliminated", "exclude", "excluded", "impossible"}
    | {"\u00ac", "\u2717", "\u274c"}
)
_CITATION_WORDS = frozenset({"clue", "clues", "step", "steps"})
_CITATION_MARKS = frozenset({",", ":", "#", "&", "-", "and"})
_REMARK_PREFIXES = (["next", "to"], ["left", "of"], ["right", "of"], ["adjacent", "to"])
_REMARK_SUFFIXES = frozenset({"out", "taken", "eliminated", "excluded"})
_OPEN_CELL_WORDS = frozenset({"or", "/", "?"})
_RECORD_SEPARATORS = "]);.,"


class Record(NamedTuple):
    person: int | None
    values: list[ItemOptions]
    houses: list[ItemOptions]


class GridLine(NamedTuple):
    text: str
    words: list[Word]
    """The words after any list number, without citations and remarks."""
    records: list[Record]
    is_row: bool
    """Whether it is a row of a list, as opposed to a sentence."""

    @property
    def is_tentative(self) -> bool:
        """Whether the line has prose or an undecided cell, which a final row never has."""
        return _count_prose_words(self.words) > 0 or not _OPEN_CELL_WORDS.isdisjoint(self.words)


def parse_grid_line(puzzle: Puzzle, text: str) -> GridLine:
    """Parse `text`, a line that `flatten_layout` produced, into its people and values."""
    words = get_lexicon(puzzle).scan_words(LIST_NUMBER.sub("", text))
    words = _remove_remarks(puzzle, _remove_citations(words))
    return GridLine(text, words, _split_records(puzzle, words), _is_row(puzzle, words))


def _is_row(puzzle: Puzzle, words: list[Word]) -> bool:
    """Return whether `words` have no prose, or a little prose after a name and a colon."""
    prose_count = _count_prose_words(words)
    if prose_count > MAX_PROSE_WORDS_PER_ROW:
        return False
    if not prose_count:
        return "is" not in words or ":" in words
    return any(
        is_name(puzzle, word) and following == ":" and not _is_prose(before)
        for (before, word), (_, following) in pairwise(pairwise([":", *words]))
    )


def _count_prose_words(words: list[Word]) -> int:
    """Count the prose in `words`, except column headings such as `Street number=`."""
    count, is_heading = 0, False
    for word in reversed(words):
        is_heading = word == "=" or (is_heading and word not in FIELD_SEPARATORS)
        is_heading &= not isinstance(word, Mention)
        count += _is_prose(word) and not is_heading
    return count


def is_name(puzzle: Puzzle, word: Word) -> bool:
    """Return whether `word` mentions a person."""
    return isinstance(word, Mention) and word.items[0] < puzzle.person_count


def _is_prose(word: Word) -> bool:
    return isinstance(word, str) and word.isalpha() and word not in _LIST_WORDS


def _remove_citations(words: list[Word]) -> list[Word]:
    """Return `words` without the numbers of `clues 1, 2, 3`, which would parse as houses."""
    kept: list[Word] = []
    is_citation = False
    for word in words:
        is_number = isinstance(word, str) and word.isdigit()
        if not (is_citation and is_number):
            kept.append(word)
            is_citation = word in _CITATION_WORDS or (is_citation and word in _CITATION_MARKS)
    return kept


def _remove_remarks(puzzle: Puzzle, words: list[Word]) -> list[Word]:
    """Remove from `words` each bracketed remark after the start: `kefir (since Bob has tea)`."""
    kept: list[Word] = []
    bracket_index = 0
    for word in words:
        if word == "(":
            bracket_index = len(kept)
        if (
            word == ")"
            and bracket_index
            and _is_remark(puzzle, kept[bracket_index - 1], kept[bracket_index + 1 :])
        ):
            del kept[bracket_index:]
        else:
            kept.append(word)
        if word == ")":
            bracket_index = 0
    return kept


def _is_remark(puzzle: Puzzle, before: Word, bracketed: list[Word]) -> bool:
    """Return whether `bracketed` is prose about a person, or relates `before` to other values."""
    if not bracketed:
        return False
    if any(is_name(puzzle, word) for word in bracketed):
        return ("is" in bracketed or any(map(_is_prose, bracketed))) and "or" not in bracketed
    follows_a_value = isinstance(before, Mention) and not is_name(puzzle, before)
    return follows_a_value and (
        bracketed[:2] in _REMARK_PREFIXES or bracketed[-1] in _REMARK_SUFFIXES
    )


def _split_records(puzzle: Puzzle, words: list[Word]) -> list[Record]:
    """Split `words` into a record per person, at a separator or else at each name."""
    records = _split_at_names(puzzle, words)
    for separator in _RECORD_SEPARATORS if len(records) > 1 else "":
        runs = groupby(words, partial(eq, separator))
        pieces = [_split_at_names(puzzle, [*run]) for cut, run in runs if not cut]
        pieces = [piece for piece in pieces if piece != [Record(None, [], [])]]
        if all(len(piece) == 1 and piece[0].person is not None for piece in pieces):
            return [piece[0] for piece in pieces]
    return records


def _split_at_names(puzzle: Puzzle, words: list[Word]) -> list[Record]:
    """Return a record for each name in `words`, with the values up to the next name."""
    records = [Record(None, [], [])]
    numbers = get_lexicon(puzzle).house_numbers
    is_negated = False
    starts_with_house = False
    for index, word in enumerate(words):
        last = records[-1]
        if word in numbers and _is_house_field(words, index, last):
            word = numbers[str(word)]
        if not isinstance(word, Mention):
            is_negated = word in _NEGATIONS or (
                is_negated and word not in FIELD_SEPARATORS and word != ")"
            )
            continue
        cells = tuple(item for item in word.items if item in puzzle.cells)
        is_first = last.person is None and not last.values
        is_key = ":" in words[index + 1 : index + 3]
        if is_name(puzzle, word) and (not cells or is_first or is_key):
            if last.person is None:
                records[-1] = last._replace(person=word.items[0])
            else:
                records.append(Record(word.items[0], [], []))
        elif is_negated:
            continue
        elif cells:
            last.values.append(cells)
        elif starts_with_house and is_key:
            records.append(Record(None, [], [word.items]))
        else:
            starts_with_house |= is_first
            last.houses.append(word.items)
    return records


def _is_house_field(words: list[Word], index: int, record: Record) -> bool:
    """Return whether the bare number `words[index]` is a field among a person's values."""
    if record.person is None:
        return False
    before, after = words[index - 1], words[index + 1] if index + 1 < len(words) else ","
    if (before, after) == ("(", ")"):  # after a value, it may cite a clue
        return not record.values
    return before in (":", ",", "-") and after in (",", "-")
