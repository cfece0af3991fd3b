"""Parses sentences that match a template of `sentence_templates`. Free text is not parsed."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from engine.csp.english.item_phrasing import Phrasing
from engine.csp.english.sentence_templates import (
    DISTRACTOR,
    TEMPLATES,
    Comparison,
    TemplateSegment,
    parse_template,
)
from engine.csp.english.vocabulary import TRAITS
from engine.csp.model.clues import Clue
from engine.csp.model.problem_parser import MAX_NESTING

_AMOUNT = r"\$?(\d{1,30}(?:\.\d{1,30})?(?:e[-+]\d{1,2})?)"
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")

Parses = dict[int, Any]
"""The values that can be parsed from one offset of a sentence, keyed by their end offset."""


def format_house_count(count: int) -> str:
    return "is exactly 1 house" if count == 1 else f"are exactly {count} houses"


def normalize_text(text: str) -> str:
    """Return `text` case-folded, with single spaces and ASCII quotation marks."""
    text = " ".join(text.casefold().split())
    return text if text.isascii() else text.translate(_TYPOGRAPHY)


def parse_number(text: str) -> float:
    return int(text) if text.lstrip("-").isdecimal() else float(text)


class _PhraseTable(NamedTuple):
    slot_values: dict[str, Any]
    lengths: set[int]


class SentenceParser:
    """Parses the sentences of one puzzle, in any mixture of the given phrasings."""

    def __init__(self, phrasings: Sequence[Phrasing]) -> None:
        self.puzzle = phrasings[0].puzzle
        self._phrasings = phrasings
        self._phrase_tables: dict[str, _PhraseTable] = {}
        self.templates = [
            *dict.fromkeys(
                (template, parse_template(template, about_people))
                for about_people in dict.fromkeys(phrasing.about_people for phrasing in phrasings)
                for template in TEMPLATES
            )
        ]

    def parse_sentence(self, sentence: str) -> Clue | None:
        """Return the clue that `sentence` states, or None if it matches no template."""
        text = normalize_text(sentence)
        for candidate in dict.fromkeys((text.removesuffix("."), text)):
            for end, clue in _SentenceParse(self, candidate).iter_sentences(0):
                if end == len(candidate):
                    return clue._replace(text=sentence) if clue == DISTRACTOR else clue
        return None

    def get_phrase_table(self, role: str) -> _PhraseTable:
        """Return the slot values for `role`, keyed by phrase. Ambiguous phrases are omitted."""
        if role not in self._phrase_tables:
            slot_values: dict[str, Any] = {}
            ambiguous_keys = set()
            for words, slot_value in self._list_phrases(role):
                if slot_values.setdefault(key := normalize_text(words), slot_value) != slot_value:
                    ambiguous_keys.add(key)
            for key in ambiguous_keys:
                del slot_values[key]
            self._phrase_tables[role] = _PhraseTable(slot_values, {*map(len, slot_values)})
        return self._phrase_tables[role]

    def _list_phrases(self, role: str) -> list[tuple[str, Any]]:
        puzzle = self.puzzle
        match role:
            case "gap":
                return [
                    (format_house_count(count), count) for count in range(puzzle.person_count - 1)
                ]
            case "house":
                return [
                    (f"house {n}", puzzle.get_house_item(n))
                    for n in range(1, puzzle.person_count + 1)
                ]
            case "trait":
                return [(trait, trait) for trait in TRAITS]
        return [
            (phrase, item)
            for phrasing in self._phrasings
            for item, phrase in enumerate(phrasing.render_items(role))
        ]

    @cached_property
    def comparatives(self) -> dict[re.Pattern[str], Comparison]:
        patterns = {}
        for category in filter(
            self.puzzle.get_category_numbers, range(len(self.puzzle.categories))
        ):
            for phrasing in self._phrasings:
                for direction, words in phrasing.comparatives[category]._asdict().items():
                    pattern = re.escape(normalize_text(words)).replace(r"\$\{\}", r"\{\}")
                    pattern = pattern.replace(r"\{\}", _AMOUNT, direction.endswith("_by"))
                    pattern = pattern.replace(r"\(s\)", r"(?:s|\(s\))?")
                    patterns[re.compile(pattern)] = Comparison(category, None, "lower" in direction)
        return patterns


class _SentenceParse:
    """A memoized recursive descent parser, which keeps one parse per role and span."""

    def __init__(self, parser: SentenceParser, text: str) -> None:
        self._parser, self._text = parser, text
        self._memo: dict[tuple[str, int], Parses] = {}
        self._nesting_depth = 0

    def iter_sentences(self, start: int, only_atomic: bool = False) -> Iterator[tuple[int, Clue]]:
        for name, segments in self._parser.templates:
            template = TEMPLATES[name]
            if template.is_atomic or not only_atomic:
                for end, slots in self._match_segments(segments, start):
                    yield end, template.build(self._parser.puzzle, *map(slots.get, sorted(slots)))

    def _match_segments(
        self, segments: Sequence[TemplateSegment], start: int
    ) -> list[tuple[int, dict[int, Any]]]:
        partial_parses: list[tuple[int, dict[int, Any]]] = [(start, {})]
        for words, slot, role in segments:
            if words:
                partial_parses = [
                    (start + len(words), s)
                    for start, s in partial_parses
                    if self._text.startswith(words, start)
                ]
            if role:
                partial_parses = [
                    (end, slots | {slot: slot_value})
                    for start, slots in partial_parses
                    for end, slot_value in self._parse_role(role, start).items()
                ]
            if not partial_parses:
                break
        return partial_parses

    def _parse_role(self, role: str, start: int) -> Parses:
        if (parses := self._memo.get((role, start))) is None:
            parses = self._memo[role, start] = self._parse_role_uncached(role, start)
        return parses

    def _parse_role_uncached(self, role: str, start: int) -> Parses:
        match role:
            case "clause":
                return self._parse_clauses(start)
            case "clauses":
                return self._parse_lists("clause", "; ", start)
            case "whos":
                return {
                    end: (*items, last)
                    for stop, items in self._parse_lists("who", ", ", start).items()
                    for conjunction in (" and ", ", and ")
                    if self._text.startswith(conjunction, stop)
                    for end, last in self._parse_role("who", stop + len(conjunction)).items()
                }
            case "compares":
                return {
                    matched.end(): comparison._replace(by=parse_number(matched[1]))
                    if matched.groups()
                    else comparison
                    for pattern, comparison in self._parser.comparatives.items()
                    if (matched := pattern.match(self._text, start))
                }
        slot_values, lengths = self._parser.get_phrase_table(role)
        text = self._text
        return {
            end: slot_values[words]
            for length in lengths
            if (end := start + length) <= len(text) and (words := text[start:end]) in slot_values
        }

    def _parse_clauses(self, start: int) -> Parses:
        parses = dict(self.iter_sentences(start, only_atomic=True))
        if self._text.startswith("(", start) and self._nesting_depth < MAX_NESTING:
            self._nesting_depth += 1
            for end, clue in self.iter_sentences(start + 1):
                if self._text.startswith(")", end) and clue != DISTRACTOR:
                    parses.setdefault(end + 1, clue)
            self._nesting_depth -= 1
        return parses

    def _parse_lists(self, role: str, separator: str, start: int) -> Parses:
        parses: Parses = {
            end: (slot_value,) for end, slot_value in self._parse_role(role, start).items()
        }
        ends = [*parses]
        for stop in ends:
            if self._text.startswith(separator, stop):
                for end, slot_value in self._parse_role(role, stop + len(separator)).items():
                    if end not in parses:
                        parses[end] = (*parses[stop], slot_value)
                        ends.append(end)
        return parses
