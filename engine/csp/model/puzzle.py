"""The `Puzzle` type: categories, indexed items and clues."""

import difflib
import reprlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from engine.csp.model.clues import (
    COMPOUND_TYPES,
    HOUSE_TYPES,
    POSITIONAL_TYPES,
    Clue,
    Scales,
    compile_clue,
)
from engine.csp.model.constraints import MAX_PEOPLE, Constraint, Number, require_apart, require_same
from engine.errors import InputError
from engine.game import Problem

MAX_CATEGORIES = 32
MAX_CLUES = 1000
MAX_LABEL_CHARS = 80
_HOUSE_NUMBERS = tuple(range(1, MAX_PEOPLE + 1))

Solution = tuple[int, ...]
Row = dict[str, str]


class Fact(NamedTuple):
    """The statement that items `a` < `b` belong to one person or, if not `same`, to two."""

    a: int
    b: int
    same: bool

    @classmethod
    def from_items(cls, a: int, b: int, same: bool = True) -> "Fact":
        return cls(a, b, same) if a < b else cls(b, a, same)

    def negate(self) -> "Fact":
        return Fact(self.a, self.b, not self.same)

    def to_constraint(self) -> Constraint:
        return require_same(self.a, self.b) if self.same else require_apart(self.a, self.b)


def normalize_label(text: str) -> str:
    """Return `text` in NFC with single spaces, truncated to bound the cost of an invalid label."""
    return unicodedata.normalize("NFC", " ".join(text.split())[: 4 * MAX_LABEL_CHARS])


def index_labels(categories: Sequence[str], values: Sequence[str]) -> dict[str, int]:
    """Return the index of each of `values`, keyed by its label `Category:value`."""
    person_count = len(values) // len(categories)
    return {f"{categories[n // person_count]}:{value}": n for n, value in enumerate(values)}


@dataclass(frozen=True)
class Puzzle:
    """An immutable logic grid puzzle."""

    categories: tuple[str, ...]
    """The category names, excluding the houses."""
    values: tuple[str, ...]
    """The value of each item by index, excluding the houses."""
    clues: tuple[Clue, ...] = ()
    numbers: tuple[tuple[Number, ...], ...] = ()
    """Empty, or the numbers of each category's values, empty for an unordered category."""
    story: str = ""
    known_solution: Solution | None = field(default=None, compare=False, repr=False)
    """The certified unique solution, kept where a search for it would make grading slow."""
    person_count: int = field(init=False, compare=False)
    has_houses: bool = field(init=False, compare=False)
    item_count: int = field(init=False, compare=False, repr=False)
    """The number of items, including any houses."""

    def __post_init__(self) -> None:
        types = {clue.type for clue in self.clues}
        if not types.isdisjoint(COMPOUND_TYPES):
            types = {part.type for clue in self.clues for part in clue.iter_parts()}
        person_count = len(self.values) // len(self.categories)
        has_houses = not types.isdisjoint(POSITIONAL_TYPES)
        object.__setattr__(self, "person_count", person_count)
        object.__setattr__(self, "has_houses", has_houses)
        object.__setattr__(self, "item_count", len(self.values) + person_count * has_houses)

    def __hash__(self) -> int:
        # Caches hash a puzzle for every line of a reply, and hashing all clues is slow.
        return hash((self.values, self.clues[:2]))

    @property
    def slot_category(self) -> int:
        """The viewpoint with the simplest encoding: houses, an ordered category, or names."""
        if self.has_houses:
            return len(self.categories)
        return max((category for category, scale in enumerate(self.numbers) if scale), default=0)

    @property
    def cells(self) -> range:
        """The items that an answer must assign to people."""
        return range(self.person_count, len(self.values))

    def get_category(self, item: int) -> int:
        return item // self.person_count

    def get_category_items(self, category: int) -> range:
        return range(category * self.person_count, (category + 1) * self.person_count)

    def get_category_values(self, category: int) -> tuple[str, ...]:
        return self.values[category * self.person_count : (category + 1) * self.person_count]

    def get_category_numbers(self, category: int) -> tuple[Number, ...]:
        return self.numbers[category] if self.numbers else ()

    def get_house_item(self, number: int) -> int:
        return len(self.values) + number - 1

    def get_house_number(self, item: int) -> int | None:
        """Return the house number of `item`, from 1, or None if `item` is not a house."""
        return item - len(self.values) + 1 if item >= len(self.values) else None

    def get_label(self, item: int) -> str:
        """Return the label `Category:value` of `item`."""
        if house := self.get_house_number(item):
            return f"{self._house_category_name}:{house}"
        return f"{self.categories[self.get_category(item)]}:{self.values[item]}"

    @cached_property
    def _house_category_name(self) -> str:
        """`House`, with underscores appended until no label collides with another category's."""
        name = "House"
        while any(f"{name}:{n}" in self.items_by_label for n in range(1, self.person_count + 1)):
            name += "_"
        return name

    def item(self, label: str) -> int:
        """Return the index of an item.

        Args:
            label: `Category:value`, or a value that occurs in only one category.

        Raises:
            InputError: `label` is unknown or ambiguous.
        """
        category, _, value = label.partition(":")
        index = self.items_by_label.get(f"{normalize_label(category)}:{normalize_label(value)}")
        if index is not None:
            return index
        bare_value = normalize_label(label)
        matches = [item for item, value in enumerate(self.values) if value == bare_value]
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = " or ".join(repr(self.get_label(item)) for item in matches)
            raise InputError(f"item {label!r} is in several categories; expected {choices}")
        known_labels = [*self.items_by_label, *self.values]
        close_matches = difflib.get_close_matches(label[: 2 * MAX_LABEL_CHARS], known_labels, n=1)
        suggestion = f"; did you mean {close_matches[0]!r}?" if close_matches else ""
        raise InputError(f"{reprlib.repr(label)} is not in any category{suggestion}")

    @cached_property
    def items_by_label(self) -> dict[str, int]:
        """The index of each item, keyed by `Category:value`."""
        return index_labels(self.categories, self.values)

    def compile_clue(self, clue: Clue) -> list[Constraint]:
        """Return the constraints of `clue`, which may be any clue over this puzzle's items."""
        return compile_clue(clue, self._get_scales())

    def _get_scales(self) -> Scales:
        numbers = self.numbers or ((),) * len(self.categories)
        return (*numbers, _HOUSE_NUMBERS[: self.person_count])

    def get_constraints(self, clue_numbers: Iterable[int] | None = None) -> list[Constraint]:
        """Return the constraints of the clues in `clue_numbers` (from 1), or of all clues."""
        clues = self.clues if clue_numbers is None else [self.clues[n - 1] for n in clue_numbers]
        scales = self._get_scales()
        constraints: list[Constraint] = []
        for clue in clues:
            constraints += compile_clue(clue, scales)
        return constraints

    def to_rows(self, solution: Sequence[int]) -> list[Row]:
        """Return `solution` as one `{category: value}` per person, in house order if any."""
        size = self.person_count
        rows: list[Row] = [{} for _ in range(size)]
        categories = self.categories
        for item, value in enumerate(self.values):
            rows[solution[item]][categories[item // size]] = value
        return [rows[owner] for owner in solution[len(self.values) :]] or rows

    def to_problem(self) -> Problem:
        """Return this puzzle in the public JSON format."""
        problem: Problem = {"story": self.story} if self.story else {}
        names = self.categories
        problem["categories"] = {
            name: list(self.get_category_values(n)) for n, name in enumerate(names)
        }
        if self.numbers:
            problem["numbers"] = {
                names[n]: list(scale) for n, scale in enumerate(self.numbers) if scale
            }
        problem["clues"] = [self._serialize_clue(clue) for clue in self.clues]
        return problem

    def _serialize_clue(self, clue: Clue) -> dict[str, Any]:
        serialized: dict[str, Any] = {"type": clue.type}
        if clue.type in COMPOUND_TYPES:
            serialized["of"] = [self._serialize_clue(part) for part in clue.of]
        elif clue.type in HOUSE_TYPES:
            item, house = clue.items
            serialized |= {"items": [self.get_label(item)], "house": self.get_house_number(house)}
        else:
            serialized["items"] = [self.get_label(item) for item in clue.items]
        if clue.type == "gap":
            serialized["houses_between"] = clue.houses_between
        elif clue.type == "less":
            serialized["in"] = self.categories[clue.category]
            if clue.by is not None:
                serialized["by"] = clue.by
        if clue.text:
            serialized["text"] = clue.text
        return serialized
