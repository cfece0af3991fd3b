"""Renders clues and facts as English sentences."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from engine.csp.english.item_phrasing import select_phrasing
from engine.csp.english.sentence_parser import SentenceParser, format_house_count
from engine.csp.english.sentence_templates import (
    TEMPLATES,
    Comparison,
    Slots,
    parse_template,
    select_template,
)
from engine.csp.model.clues import HOUSE_TYPES, Clue
from engine.csp.model.constraints import MAX_PEOPLE
from engine.csp.model.puzzle import Puzzle

_ITEM_ROLES = frozenset(("who", "does", "does_not", "does_either", "object"))
_HOUSE_NUMBERS = tuple(str(number) for number in range(1, MAX_PEOPLE + 1))


def join_phrases(phrases: Sequence[str], conjunction: str) -> str:
    """Return `phrases` joined by commas, with `conjunction` before the last."""
    *first, last = phrases
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def capitalize_sentence(text: str) -> str:
    """Return `text` with its first word capitalized if it is a template's word, not a name."""
    return text[0].upper() + text[1:] if text.startswith(("the ", "there ", "house ")) else text


class ClueRenderer:
    """Renders the items, clues and facts of one puzzle."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle = puzzle
        self.phrasing = select_phrasing(puzzle)
        self._affixes = self.phrasing.list_affixes()
        self._values = puzzle.values + _HOUSE_NUMBERS

    def render_item(self, role: str, item: int) -> str:
        """Return the phrase for `item`, which may be a house, in the grammatical `role`."""
        return self._values[item].join(self._affixes[item // self.puzzle.person_count][role])

    def render_items(self, role: str) -> list[str]:
        """Return `render_item` in `role` for every item, including any houses."""
        people = range(self.puzzle.person_count)
        affixes = [by_role[role] for by_role in self._affixes for _ in people]
        return [*map(str.join, self._values[: self.puzzle.item_count], affixes)]

    def render_subject(self, item: int) -> str:
        return self.render_item("who", item)

    def render_clue(self, clue: Clue) -> str:
        """Return the custom text of `clue` or its rendered sentence, without a final period."""
        return clue.text.removesuffix(".") or self.render_template(
            *select_template(self.puzzle, clue)
        )

    def render_listed_clue(self, clue: Clue) -> str:
        """Return `clue` as it appears in the prompt's list of clues."""
        return clue.text or f"{self.render_clue(clue)}."

    def render_template(self, name: str, slots: Slots) -> str:
        """Return the capitalized sentence of the template `name`, filled with `slots`."""
        text = self._fill_template(name, slots)
        if TEMPLATES[name].template[0] != "{":
            return text[0].upper() + text[1:]
        return capitalize_sentence(text)

    def render_fact(self, a: int, b: int, same: bool = True) -> str:
        """Return the sentence that items `a` and `b` do, or do not, belong to one person."""
        items = (a, b) if a < b else (b, a)
        names = HOUSE_TYPES if items[1] >= len(self.puzzle.values) else ("same", "different")
        return self.render_template(names[not same], items)

    def render_negations(self, subject: int, others: Sequence[int]) -> str:
        """Return the sentence that item `subject` belongs to a different person than `others`."""
        first, *rest = others
        opening = self.render_template("different", (subject, first))
        if len({*map(self.puzzle.get_category, others)}) == 1:
            return join_phrases(
                [opening, *(self.render_item("object", item) for item in rest)], "or"
            )
        return join_phrases(
            [opening, *(self.render_item("does_not", item) for item in rest)], "and"
        )

    def parse_sentence(self, sentence: str) -> Clue | None:
        """Return the clue that renders as `sentence`, ignoring case and spacing, or None."""
        return self._parser.parse_sentence(sentence)

    @cached_property
    def _parser(self) -> SentenceParser:
        return SentenceParser([self.phrasing])

    def _fill_template(self, name: str, slots: Slots) -> str:
        text = ""
        for words, slot, role in parse_template(name, self.phrasing.about_people):
            if role in _ITEM_ROLES:
                text = f"{text}{words}{self.render_item(role, slots[slot])}"
            else:
                text += words + self._render_slot(role, slots[slot]) if role else words
        return text

    def _render_slot(self, role: str, slot_value: Any) -> str:
        match role:
            case "house":
                return f"house {self.puzzle.get_house_number(slot_value)}"
            case "gap":
                return format_house_count(slot_value)
            case "compares":
                return self._render_comparison(slot_value)
            case "whos":
                return join_phrases([*map(self.render_subject, slot_value)], "and")
            case "clause":
                return self._render_clause(slot_value)
            case "clauses":
                return "; ".join(map(self._render_clause, slot_value))
        return str(slot_value)

    def _render_comparison(self, comparison: Comparison) -> str:
        comparatives = self.phrasing.comparatives[comparison.category]
        if comparison.by is None:
            return comparatives.lower if comparison.lower else comparatives.higher
        before, _, after = (
            comparatives.lower_by if comparison.lower else comparatives.higher_by
        ).partition("{}")
        if self.phrasing.about_people:
            after = after.replace("(s)", "s" * (comparison.by != 1))
        return f"{before}{comparison.by}{after}"

    def _render_clause(self, clue: Clue) -> str:
        if clue.text:
            return f"({self.render_clue(clue)})"
        name, slots = select_template(self.puzzle, clue)
        words = self._fill_template(name, slots)
        return words if TEMPLATES[name].is_atomic else f"({words})"


@lru_cache(maxsize=256)
def get_renderer(puzzle: Puzzle) -> ClueRenderer:
    """Return the cached renderer of `puzzle`."""
    return ClueRenderer(puzzle)
