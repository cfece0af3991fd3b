"""Finds mentions of a puzzle's items in free text, by longest match over tokens."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.item_phrasing import format_category_name
from engine.csp.model.clues import ORDERING_TYPES
from engine.csp.model.puzzle import Puzzle
from engine.replies import plain

FIELD_SEPARATORS = frozenset(",;|")
LIST_NUMBER = re.compile(r"^\W{0,8}(?:step ?\d{1,4}\W|\d{1,4}[.)]\**\s)", re.IGNORECASE)

_NOISE = re.compile(r"~~[^~\n]*+~~|\\(?:text\w{0,2}|mathrm|quad|hline)\b")
_MARKUP_CHARACTER = re.compile(r"[^\w ,.:()\"$\u00a7-]")
_ACCENTED = re.compile(r"[^\x00-\xff]")
_UNEQUAL = re.compile(r"n't|=/=|[!/~]=|<>|\u2260|\\neq?\b|\\not ?=")
_INVISIBLE = str.maketrans(dict.fromkeys("\u200c\u200d\ufe0f"))
_PIECE = re.compile(r"\S{1,200}|\s+")
_JOINER = re.compile(r"_|-(?<=\w-)(?=\w)")
_TOKEN = re.compile(r"\d+|[^\W\d]+|\S")
ORDINAL_WORDS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth""".split()  # noqa: SIM905
_CARDINALS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen"""
_LIST_WORDS = frozenset({",", "or", "and", "neither", "nor", "none", "of"})


class Mention(NamedTuple):
    items: tuple[int, ...]
    """The items that it denotes: several if an unlabeled value occurs in several categories."""
    verb: str = ""
    """In a lexicon entry whose phrase starts with a verb: `is` or `not`."""


class Label(NamedTuple):
    category: int


Word = str | Mention
"""A lower-case token that denotes no item, or a mention."""
Entries = dict[tuple[str, ...], Mention | Label]


def tokenize_text(text: str) -> tuple[str, ...]:
    """Split `text` into case-folded words, numbers and punctuation, without markup."""
    if _MARKUP_CHARACTER.search(text):
        text = plain(_NOISE.sub(" ", text))
    text = text.casefold()
    if _ACCENTED.search(text):  # in pieces, since normalizing a long run of accents is quadratic
        pieces = _PIECE.findall(text.translate(_INVISIBLE))
        text = "".join(unicodedata.normalize("NFC", piece) for piece in pieces)
    text = _UNEQUAL.sub(" not ", text).replace("can only", "must")
    return tuple(_TOKEN.findall(_JOINER.sub(" ", text)))


_tokenize_phrase = lru_cache(maxsize=16384)(tokenize_text)  # puzzles share most of their phrases


class Lexicon:
    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle, self._person_count = puzzle, puzzle.person_count
        self._entries = (
            _build_label_entries(puzzle.categories)
            | _build_variant_entries(puzzle)
            | _build_house_entries(puzzle)
            | _build_value_entries(puzzle)
        )
        self._lengths: dict[str, list[int]] = {}
        for key in sorted(filter(None, self._entries), key=len, reverse=True):
            if len(key) not in (lengths := self._lengths.setdefault(key[0], [])):
                lengths.append(len(key))
        houses = range(1, puzzle.person_count + 1) if puzzle.has_houses else ()
        self.house_numbers = {str(n): Mention((puzzle.get_house_item(n),)) for n in houses}
        self.articles = {self._entries.get((article,)) for article in ("a", "an")}
        """The mentions that may only be the word "a", as in a puzzle with a grade A."""

    @cached_property
    def linking_words(self) -> frozenset[str]:
        """The words with which this puzzle relates two items, such as "years old"."""
        puzzle, renderer = self.puzzle, get_renderer(self.puzzle)
        texts = [renderer.render_item("does", item) for item in puzzle.cells[:: self._person_count]]
        texts += [
            clue.text
            for clue in puzzle.clues
            if clue.text
            and clue.get_items()
            and all(p.type not in ORDERING_TYPES for p in clue.iter_parts())
        ]
        found = {*tokenize_text(" ".join([*texts, *map(format_category_name, puzzle.categories)]))}
        words = {word for word in found if word.isalpha()}
        return frozenset(words | {*map(_toggle_plural, words)})

    def scan_words(self, text: str) -> list[Word]:
        """Return the words of `text`, with each longest phrase that names an item as a mention."""
        tokens, index = tokenize_text(text), 0
        words: list[Word] = []
        label: Label | None = None
        unlabeled_index: int | None = None  # of this field's last mention, if it has no label
        while index < len(tokens):
            word: Word | Label = tokens[index]
            for length in self._lengths.get(tokens[index], ()):
                if (entry := self._entries.get(tokens[index : index + length])) is not None:
                    word, index = entry, index + length - 1
                    break
            index += 1
            if isinstance(word, Label):
                label = word
                continue
            if isinstance(word, Mention):
                if word.verb:
                    words.append(word.verb)
                    word = Mention(word.items)
                unlabeled_index = None if label else len(words)
                word, label = self._restrict_to_label(word, label), None
            elif word in FIELD_SEPARATORS or word == ")":
                self._apply_trailing_label(words, unlabeled_index, label)
                unlabeled_index = label = None
            words.append(word)
        self._apply_trailing_label(words, unlabeled_index, label)
        return words

    def _apply_trailing_label(
        self, words: list[Word], index: int | None, label: Label | None
    ) -> None:
        """Apply a label that no value follows to the mention `words[index]`: `red hair`."""
        if index is not None and isinstance(mention := words[index], Mention):
            words[index] = self._restrict_to_label(mention, label)

    def _restrict_to_label(self, mention: Mention, label: Label | None) -> Mention:
        if label is None:
            return mention
        items = tuple(
            item for item in mention.items if item // self._person_count == label.category
        )
        return Mention(items) if items else mention


def can_render_lists(puzzle: Puzzle) -> bool:
    """Return whether no separator word of a list is also a value or a label of `puzzle`.

    Every prompt calls this, so it avoids the lexicon, which costs as much as generating a puzzle.
    The built-in vocabulary has no such word.
    """
    return get_renderer(puzzle).phrasing.about_people or not _has_list_word(puzzle)


@lru_cache(maxsize=256)
def _has_list_word(puzzle: Puzzle) -> bool:
    has_label = any(map(_is_label_a_list_word, puzzle.categories))
    return has_label or any(map(_is_value_a_list_word, puzzle.values))


@lru_cache(maxsize=4096)
def _is_label_a_list_word(name: str) -> bool:
    return any(map(_starts_with_list_word, _build_label_entries([name])))


@lru_cache(maxsize=4096)
def _is_value_a_list_word(value: str) -> bool:
    return _starts_with_list_word(_tokenize_phrase(value))


def _starts_with_list_word(key: tuple[str, ...]) -> bool:
    return bool(key) and key[0].removesuffix("s") in _LIST_WORDS


def _build_label_entries(categories: Iterable[str]) -> Entries:
    parts: Entries = {}
    whole: Entries = {}
    for category, name in enumerate(categories):
        words = _tokenize_phrase(format_category_name(name))
        parts |= {(word,): Label(category) for word in words if word.isalpha() and len(word) > 3}
        whole |= dict.fromkeys((words, _tokenize_phrase(name)), Label(category))
    return parts | whole


def _build_value_entries(puzzle: Puzzle) -> Entries:
    """Return entries for each value of `puzzle` and its phrases, so no verb parses as a value."""
    phrase = get_renderer(puzzle).render_item
    found: dict[tuple[str, ...], Mention] = {}
    for item, value in enumerate(puzzle.values):
        verbs = {phrase("who", item): "", value: ""}
        if item in puzzle.cells:
            verbs |= {phrase("does", item): "is", phrase("does_not", item): "not"}
        for key, verb in {_tokenize_phrase(text): verb for text, verb in verbs.items()}.items():
            found[key] = Mention((*found.get(key, Mention(())).items, item), verb)
    return {**found}


def _build_variant_entries(puzzle: Puzzle) -> Entries:
    """Return entries for variants of `puzzle`'s values: `cats` for `cat`, `1200` for `$1,200`."""
    items: dict[tuple[str, ...], tuple[int, ...]] = {}
    for item in puzzle.cells:
        value = puzzle.values[item]
        others = []
        if re.fullmatch(r"(.* )?[a-z]{3,}", value):
            others = [_toggle_plural(value)]
        elif number := re.fullmatch(r"[$£€]?(\d{1,3}(?:,?\d{3})*)", value):
            digits = number[1].replace(",", "")
            others = [digits, f"{int(digits):,}"]
        for key in {*map(_tokenize_phrase, others)}:
            items[key] = (*items.get(key, ()), item)
    return {key: Mention(found) for key, found in items.items()}


def _toggle_plural(word: str) -> str:
    return re.sub("ies$", "y", word).removesuffix("s") if word[-1] == "s" else word + "s"


def _build_house_entries(puzzle: Puzzle) -> Entries:
    entries: Entries = {}
    for number in range(1, puzzle.person_count + 1) if puzzle.has_houses else ():
        house = Mention((puzzle.get_house_item(number),))
        entries |= dict.fromkeys(_list_house_names(number), house)
        entries[_tokenize_phrase(f"is in house {number}")] = house._replace(verb="is")
        entries[_tokenize_phrase(f"is not in house {number}")] = house._replace(verb="not")
        ends = ["leftmost"] * (number == 1) + ["rightmost", "last"] * (
            number == puzzle.person_count
        )
        entries |= {(end, "house"): house for end in ends}
    return entries


@lru_cache
def _list_house_names(number: int) -> list[tuple[str, ...]]:
    nouns = ("house", "house #", "house number", "house no.", "house no", "position")
    names = [f"{noun}{link} {number}" for noun in nouns for link in ("", ":", "=", '": "', '":')]
    names += [f"house': {quote}{number}" for quote in ("", "'")] + [f"h{number}"]
    names.append(f"house {_CARDINALS.split()[number - 1]}")
    ordinals = [
        ORDINAL_WORDS[number - 1],
        *(f"{number}{end}" for end in ("st", "nd", "rd", "th")),
    ]
    return [*map(tokenize_text, names + [f"{ordinal} house" for ordinal in ordinals])]


@lru_cache(maxsize=256)
def get_lexicon(puzzle: Puzzle) -> Lexicon:
    """Return the cached lexicon of `puzzle`."""
    return Lexicon(puzzle)
