"""Parses the public JSON format. An invalid problem raises `InputError` with its location."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Iterable, Sequence, Set
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from engine.csp.model.clues import COMPOUND_TYPES, HOUSE_TYPES, ITEM_COUNTS, Clue
from engine.csp.model.constraints import MAX_PEOPLE, Number
from engine.csp.model.puzzle import (
    MAX_CATEGORIES,
    MAX_CLUES,
    MAX_LABEL_CHARS,
    Puzzle,
    index_labels,
    normalize_label,
)
from engine.errors import InputError
from engine.replies.reasoning_markers import find_marker

MAX_NESTING = 8
"""The maximum nesting depth of compound clues."""
MAX_CLUE_SIZE, MAX_TOTAL_SIZE = 256, 8000
"""The size of a clue is the number of items and compound clues in it, at any depth."""
MAX_TEXT_CHARS, MAX_STORY_CHARS = 2000, 20_000
MAX_NUMBER = 10**18

_LIST_TYPES = (list, tuple)
# Invisible, but part of the spelling of Persian, Indic and right-to-left text, and of emoji.
_JOINERS = re.compile("[\u061c\u200c-\u200f\U000e0020-\U000e007f]")

_CategoryNumbers = tuple[tuple[Number, ...], ...]


class _Keys(NamedTuple):
    required: frozenset[str]
    allowed: frozenset[str]


def _create_clue_keys(*required: str, optional: tuple[str, ...] = ()) -> _Keys:
    return _Keys(frozenset(("type", *required)), frozenset(("type", "text", *required, *optional)))


_PROBLEM_KEYS = _Keys(
    frozenset(("categories", "clues")), frozenset(("categories", "clues", "id", "numbers", "story"))
)
_CLUE_KEYS = {
    **dict.fromkeys((*ITEM_COUNTS, "all_different"), _create_clue_keys("items")),
    **dict.fromkeys(HOUSE_TYPES, _create_clue_keys("items", "house")),
    "gap": _create_clue_keys("items", "houses_between"),
    "less": _create_clue_keys("items", "in", optional=("by",)),
    **dict.fromkeys(COMPOUND_TYPES, _create_clue_keys("of")),
}


_SIMPLE_CLUE_SIZES = {
    kind: (item_count, len(_CLUE_KEYS[kind].required))
    for kind, item_count in ITEM_COUNTS.items()
    if item_count <= 2 and kind != "less"
}
"""The item count and key count of the clue types that have a fast path."""


def parse_puzzle(problem: object) -> Puzzle:
    """Return the puzzle that `problem` describes in the public JSON format.

    Raises:
        InputError: `problem` is invalid or exceeds a limit. The message names the category or clue.
    """
    if not isinstance(problem, dict):
        raise InputError(f"a logic problem must be an object, got {reprlib.repr(problem)}")
    _check_keys(problem.keys(), _PROBLEM_KEYS, "a logic problem")
    names, values, numbers = _parse_items(problem["categories"], problem.get("numbers"))
    story = _parse_custom_text(problem.get("story"), "story", MAX_STORY_CHARS)
    raw_clues = problem["clues"]
    if not isinstance(raw_clues, _LIST_TYPES):
        raise InputError(f"clues must be a list, got {reprlib.repr(raw_clues)}")
    if len(raw_clues) > MAX_CLUES:
        raise InputError(f"clues has {len(raw_clues)} entries, expected at most {MAX_CLUES}")
    clues = _ClueParser(names, values, numbers).parse_clues(raw_clues)
    return Puzzle(names, values, clues, numbers, story)


def parse_categories(categories: object, numbers: object = None) -> Puzzle:
    """Return a puzzle without clues, from the JSON fields `categories` and `numbers`."""
    names, values, category_numbers = _parse_items(categories, numbers)
    return Puzzle(names, values, numbers=category_numbers)


def _parse_items(
    categories: object, numbers: object
) -> tuple[tuple[str, ...], tuple[str, ...], _CategoryNumbers]:
    """Return the `categories`, `values` and `numbers` fields of a `Puzzle`."""
    if not isinstance(categories, dict) or not 2 <= len(categories) <= MAX_CATEGORIES:
        raise InputError(
            f"categories must map 2 to {MAX_CATEGORIES} names to lists of values, with the people "
            f"first, got {reprlib.repr(categories)}"
        )
    names: list[str] = []
    values: list[str] = []
    for raw_name, raw_values in categories.items():
        try:
            if not isinstance(raw_values, _LIST_TYPES) or not 2 <= len(raw_values) <= MAX_PEOPLE:
                raise InputError(
                    f"expected a list of 2 to {MAX_PEOPLE} values, got {reprlib.repr(raw_values)}"
                )
            name = _parse_label(raw_name)
            labels = [_parse_text(v) if type(v) is str else _parse_label(v) for v in raw_values]
            if ":" in name:
                raise InputError(f"a category's name cannot contain a colon, got {name!r}")
            if len({*labels}) < len(labels):
                raise InputError(f"lists {max(labels, key=labels.count)!r} twice")
            if name in names:
                raise InputError("is listed twice")
            if len(labels) * len(names) != len(values):
                person_count = len(values) // len(names)
                raise InputError(f"has {len(labels)} values, but {names[0]!r} has {person_count}")
        except InputError as error:
            raise InputError(f"category {reprlib.repr(raw_name)}: {error}") from None
        names.append(name)
        values += labels
    scales = () if numbers is None else _parse_numbers(numbers, names, len(values) // len(names))
    return tuple(names), tuple(values), scales


def _parse_numbers(numbers: object, names: list[str], person_count: int) -> _CategoryNumbers:
    if not isinstance(numbers, dict):
        raise InputError(
            f"numbers must map category names to lists of numbers, got {reprlib.repr(numbers)}"
        )
    scales: list[tuple[Number, ...]] = [()] * len(names)
    for name, raw_numbers in numbers.items():
        try:
            category = _find_category(name, names)
            if scales[category]:
                raise InputError("is listed twice")
            if not isinstance(raw_numbers, _LIST_TYPES) or len(raw_numbers) != person_count:
                raise InputError(
                    f"expected a list of {person_count} numbers, got {reprlib.repr(raw_numbers)}"
                )
            scales[category] = tuple(map(_parse_number, raw_numbers))
        except InputError as error:
            raise InputError(f"numbers of {reprlib.repr(name)}: {error}") from None
    return tuple(scales) if numbers else ()


def _find_category(name: object, names: Sequence[str]) -> int:
    if (label := _parse_label(name)) not in names:
        raise InputError(f"unknown category {label!r}; expected one of {', '.join(names)}")
    return names.index(label)


def _parse_number(value: object) -> Number:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"expected a number, got {reprlib.repr(value)}")
    if abs(value) > MAX_NUMBER or math.isnan(value):
        received = value if abs(value) < 1e300 else "a larger magnitude"
        raise InputError(
            f"expected a number from -{MAX_NUMBER:.0e} to {MAX_NUMBER:.0e}, got {received}"
        )
    return value


def _parse_label(value: object) -> str:
    if isinstance(value, str):
        return _parse_text(value)
    if type(value) in (int, float):
        return _parse_text(str(value))
    raise InputError(f"expected a string or a number, got {reprlib.repr(value)}")


@lru_cache(maxsize=4096)  # the problems of one file share their vocabulary
def _parse_text(value: str) -> str:
    text = normalize_label(value)
    if len(text) > MAX_LABEL_CHARS or not _is_printable(text):
        raise InputError(
            f"{reprlib.repr(text)} must be 1 to {MAX_LABEL_CHARS} printable characters"
        )
    _check_no_marker(text)
    return text


def _parse_custom_text(value: object, key: str, max_length: int) -> str:
    """Return the text field `key` in NFC, with single spaces within each line."""
    if value is None:
        return ""
    if not isinstance(value, str) or len(value) > max_length:
        raise InputError(
            f"{key} must be a string of at most {max_length:,} characters, "
            f"got {reprlib.repr(value)}"
        )
    lines = (" ".join(line.split()) for line in value.strip().splitlines())
    text = unicodedata.normalize("NFC", "\n".join(lines))
    if text and not _is_printable(text.replace("\n", " ")):
        raise InputError(f"{key} must have only printable characters, got {reprlib.repr(text)}")
    _check_no_marker(text)
    return text


def _is_printable(text: str) -> bool:
    visible = _JOINERS.sub("", text).strip()
    return bool(visible) and visible.isprintable()


def _check_no_marker(text: str) -> None:
    if marker := find_marker(text):
        raise InputError(f"{marker!r} marks a reasoning block, so no reply could repeat it")


def _check_keys(keys: Set[Any], expected: _Keys, subject: str) -> None:
    if expected.required <= keys <= expected.allowed:
        return
    if unknown := keys - expected.allowed:
        key = reprlib.repr(min(unknown, key=str))
        allowed = ", ".join(sorted(expected.allowed))
        raise InputError(f"{subject} has the unknown key {key}; expected {allowed}")
    raise InputError(f"{subject} is missing the key {min(expected.required - keys)!r}")


class _ClueParser:
    """Parses the clues of one puzzle, and stops as soon as they exceed a size limit."""

    def __init__(
        self, names: tuple[str, ...], values: tuple[str, ...], numbers: _CategoryNumbers
    ) -> None:
        self._names, self._values, self._numbers = names, values, numbers
        self._person_count = len(values) // len(names)
        self._items_by_label = index_labels(names, values)
        self._size = self._size_limit = 0

    def parse_clues(self, raw_clues: Iterable[object]) -> tuple[Clue, ...]:
        clues: list[Clue] = []
        try:
            for raw_clue in raw_clues:
                if (clue := self._parse_simple_clue(raw_clue)) is None:
                    self._size_limit = self._size + MAX_CLUE_SIZE
                    clue = self._parse_clue(raw_clue, 0)
                if self._size > MAX_TOTAL_SIZE:
                    raise InputError(
                        f"the clues exceed the limit of {MAX_TOTAL_SIZE:,} items and parts"
                    )
                clues.append(clue)
        except InputError as error:
            raise InputError(f"clue {len(clues) + 1}: {error}") from None
        return tuple(clues)

    def _parse_simple_clue(self, raw_clue: Any) -> Clue | None:
        """Return a valid clue of one or two exact labels and no optional key, or else None.

        This fast path covers most clues. `_parse_clue` handles the rest and reports all errors.
        """
        if type(raw_clue) is not dict:
            return None
        try:
            kind, labels = raw_clue["type"], raw_clue["items"]
            item_count, key_count = _SIMPLE_CLUE_SIZES[kind]
            if type(labels) is not list or len(labels) != item_count or len(raw_clue) != key_count:
                return None
            a, b = self._items_by_label[labels[0]], self._items_by_label[labels[-1]]
            houses_between = 0
            if item_count == 1:
                house = raw_clue["house"]
                if type(house) is not int or not 0 < house <= self._person_count:
                    return None
                b = len(self._values) + house - 1
            elif kind == "gap":
                houses_between = raw_clue["houses_between"]
                if (
                    type(houses_between) is not int
                    or not 0 <= houses_between < self._person_count - 1
                ):
                    return None
        except (KeyError, TypeError):
            return None
        if a == b:
            return None
        self._size += item_count
        # This costs half as much as the constructor of a named tuple, which is a Python function.
        return tuple.__new__(Clue, (kind, (a, b), houses_between, 0, None, (), ""))

    def _parse_clue(self, raw_clue: object, depth: int) -> Clue:
        if not isinstance(raw_clue, dict):
            raise InputError(
                f"expected an object with type and items, got {reprlib.repr(raw_clue)}"
            )
        kind = raw_clue.get("type")
        if not isinstance(kind, str) or kind not in _CLUE_KEYS:
            raise InputError(f"unknown type {reprlib.repr(kind)}; allowed: {', '.join(_CLUE_KEYS)}")
        if raw_clue.keys() != _CLUE_KEYS[kind].required:
            _check_keys(raw_clue.keys(), _CLUE_KEYS[kind], f"the type {kind}")
        text = ""
        if "text" in raw_clue:
            text = " ".join(_parse_custom_text(raw_clue["text"], "text", MAX_TEXT_CHARS).split())
        if kind in COMPOUND_TYPES:
            allows_empty = kind == "all" and bool(text)
            return Clue(kind, of=self._parse_parts(raw_clue["of"], depth, allows_empty), text=text)
        items = self._parse_labels(kind, raw_clue["items"])
        if kind in HOUSE_TYPES:
            house = _parse_integer(raw_clue, "house", 1, self._person_count)
            items = (*items, len(self._values) + house - 1)
        elif kind == "gap":
            houses_between = _parse_integer(raw_clue, "houses_between", 0, self._person_count - 2)
            return Clue(kind, items, houses_between, text=text)
        elif kind == "less":
            category = self._find_ordered_category(raw_clue["in"])
            difference = _parse_difference(raw_clue.get("by"))
            return Clue(kind, items, category=category, by=difference, text=text)
        return Clue(kind, items, text=text)

    def _parse_parts(self, raw_parts: object, depth: int, allows_empty: bool) -> tuple[Clue, ...]:
        if not isinstance(raw_parts, _LIST_TYPES) or not (raw_parts or allows_empty):
            raise InputError(
                "'of' must be a list of clues, empty only in an all with text, "
                f"got {reprlib.repr(raw_parts)}"
            )
        if depth == MAX_NESTING:
            raise InputError(f"clues must nest at most {MAX_NESTING} deep")
        self._add_size(1)
        parts: list[Clue] = []
        try:
            for raw_part in raw_parts:
                parts.append(self._parse_clue(raw_part, depth + 1))
        except InputError as error:
            raise InputError(f"part {len(parts) + 1}: {error}") from None
        return tuple(parts)

    def _parse_labels(self, kind: str, labels: object) -> tuple[int, ...]:
        item_count = ITEM_COUNTS.get(kind)
        if not isinstance(labels, _LIST_TYPES) or not (
            len(labels) == item_count if item_count else 2 <= len(labels) <= MAX_PEOPLE
        ):
            expected = item_count or f"2 to {MAX_PEOPLE}"
            raise InputError(
                f"'items' of the type {kind} must be a list of {expected}, "
                f"got {reprlib.repr(labels)}"
            )
        self._add_size(len(labels))
        try:
            items = tuple(map(self._items_by_label.__getitem__, labels))
        except (KeyError, TypeError):  # some label is not exactly `Category:value`
            texts = (label if isinstance(label, str) else _parse_label(label) for label in labels)
            items = tuple(map(self._puzzle.item, texts))
        if len(set(items)) < len(items):
            duplicate = self._puzzle.get_label(max(items, key=items.count))
            raise InputError(f"'items' lists {duplicate!r} twice")
        return items

    @cached_property
    def _puzzle(self) -> Puzzle:
        return Puzzle(self._names, self._values)

    def _find_ordered_category(self, name: object) -> int:
        category = _find_category(name, self._names)
        if not (self._numbers and self._numbers[category]):
            raise InputError(f"less compares numbers, and 'numbers' has none for {name!r}")
        return category

    def _add_size(self, size: int) -> None:
        self._size += size
        if self._size > self._size_limit:
            raise InputError(f"the clue exceeds the limit of {MAX_CLUE_SIZE} items and parts")


def _parse_integer(raw_clue: dict[str, Any], key: str, min_value: int, max_value: int) -> int:
    number = raw_clue[key]
    if isinstance(number, bool) or number not in range(min_value, max_value + 1):
        raise InputError(
            f"{key} must be an integer from {min_value} to {max_value}, got {reprlib.repr(number)}"
        )
    return int(number)


def _parse_difference(by: object) -> Number | None:
    if by is None:
        return None
    if (difference := _parse_number(by)) <= 0:
        raise InputError(f"by must be above 0, got {difference}; list the lower item first")
    return difference
