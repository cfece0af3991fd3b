"""Renders a puzzle as text and parses it back: the start of a prompt, and the `.txt` format.

Custom clue text cannot be parsed, and printing its formal meaning would do the model's work. A
puzzle with custom text is therefore registered when it is rendered, and looked up when a player
observes it. Every process that plays a task has loaded and rendered that task.
"""

import csv
import re
import reprlib
import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from engine.csp.english.clue_renderer import ClueRenderer, get_renderer
from engine.csp.english.item_phrasing import list_accepted_phrasings
from engine.csp.english.sentence_parser import SentenceParser, parse_number
from engine.csp.english.suggestions import suggest_sentences
from engine.csp.model.clues import Clue
from engine.csp.model.problem_parser import parse_categories
from engine.csp.model.puzzle import MAX_CLUES, Puzzle
from engine.errors import InputError

MAX_LINE_CHARS = 50_000

_INSTRUCTION = "Solve this logic puzzle."
_NUMBERS = "Numbers behind the values, in the same order"
_CUSTOM_CLUES = "Clues, in the author's words"
_HEADING = re.compile(
    rf"[#*_ ]*+(categories|numbers|{_NUMBERS}|clues|{_CUSTOM_CLUES}|how to reply)[*_: ]*+",
    re.IGNORECASE,
)
_BULLET = r"[-*+\u2022\u2013\u2014\u25e6\u00b7]"
_MARKER = re.compile(
    rf"(?:{_BULLET}(?!\*) ?)?"
    r"(?:\*{0,2}(?:(?:clue ?#?|#)\d{1,4}(?: ?[.):\u2013\u2014-])?|[(\[]?\d{1,4} ?[.):\]-])"
    r"\*{0,2}:? ?)?",
    re.IGNORECASE,
)
_DIVIDER = re.compile(r"[-=*_` ]*")
_QUESTION = re.compile(r"(question: )?(who|whose|which|what|where)\b[^.]*\?", re.IGNORECASE)
_SAME_PERSON_RULE = (
    "Every clue is true as a whole, but a statement inside a clue may be false. Two descriptions "
    "may fit the same person: a statement that compares the houses or numbers of those two is "
    "then one of the false ones."
)
_OPENING = re.compile(
    r"There are \d+ people\. Each has one value from every category, and no two share a value\."
    r"|They live in a row of houses, one to a house, numbered 1 to \d+ from left to right\."
    rf"|{re.escape(_SAME_PERSON_RULE)}"
    r"|Each value goes with exactly one value of every other category\."
    r"|Each is in one of \d+ houses in a row, numbered from 1 on the left, and each house holds "
    r"one value of every category\."
)
_QUANTITY = re.compile(r"([^\d-]*)(-?\d{1,15}(?:\.\d{1,15})?)(\D*?)s?")

_puzzles_by_text: weakref.WeakValueDictionary[str, Puzzle] = weakref.WeakValueDictionary()
"""The puzzles with custom text. An entry lasts while a task or a collection below references it."""
_recent_puzzles: deque[Puzzle] = deque(maxlen=256)
"""Keeps the latest entries alive, for a caller that holds a prompt but not its task."""
_pinned_puzzles: dict[int, Puzzle] = {}
"""Keeps an entry alive while an equal copy of its puzzle lives, keyed by the copy's `id`."""


class Line(NamedTuple):
    number: int
    text: str

    def create_error(self, message: str) -> InputError:
        return InputError(f"line {self.number}: {self.text[:200]!r} {message}")


def render_puzzle(puzzle: Puzzle) -> str:
    """Return the opening sentences, the categories and the numbered clues of `puzzle`."""
    renderer = get_renderer(puzzle)
    is_parsable = all(_is_round_trip(renderer, c) for c in puzzle.clues if c.text or c.of)
    categories = range(len(puzzle.categories))
    lines = [_render_opening(puzzle, renderer), "", "Categories:"]
    lines += [_render_category(puzzle, c, puzzle.get_category_values(c)) for c in categories]
    if hidden_scales := [
        c
        for c, numbers in enumerate(puzzle.numbers)
        if numbers and not _has_inferable_numbers(puzzle, c)
    ]:
        lines += ["", f"{_NUMBERS}:"]
        lines += [
            _render_category(puzzle, c, [*map(str, puzzle.get_category_numbers(c))])
            for c in hidden_scales
        ]
    lines += ["", "Clues:" if is_parsable else f"{_CUSTOM_CLUES}:"]
    lines += [
        f"{number}. {renderer.render_listed_clue(clue)}"
        for number, clue in enumerate(puzzle.clues, 1)
    ]
    puzzle_text = "\n".join(lines)
    if puzzle.story or not is_parsable:
        _register_puzzle(puzzle_text, puzzle)
    return puzzle_text


def _register_puzzle(text: str, puzzle: Puzzle) -> None:
    """Make `parse_puzzle_text(text)` return `puzzle` for as long as `puzzle` is alive."""
    registered = _puzzles_by_text.get(text)
    if registered is None or registered != puzzle:
        registered = _puzzles_by_text[text] = puzzle
    elif registered is not puzzle and id(puzzle) not in _pinned_puzzles:
        _pinned_puzzles[id(puzzle)] = registered
        weakref.finalize(puzzle, _pinned_puzzles.pop, id(puzzle), None)
    _recent_puzzles.append(registered)


def _is_round_trip(renderer: ClueRenderer, clue: Clue) -> bool:
    """Return whether parsing the rendered `clue` gives `clue` again."""
    if clue.text:
        return renderer.parse_sentence(clue.text) == clue
    return not (clue.of and any(part.text for part in clue.iter_parts()))


def _render_opening(puzzle: Puzzle, renderer: ClueRenderer) -> str:
    person_count = puzzle.person_count
    if renderer.phrasing.about_people:
        rule = "Each has one value from every category, and no two share a value."
        houses = (
            f" They live in a row of houses, one to a house, numbered 1 to {person_count} from "
            "left to right."
        )
        opening = f"There are {person_count} people. {rule}{houses * puzzle.has_houses}"
        # In an exclusive or, a false statement is as informative as a true one.
        has_exclusive_or = "one" in [clue.type for clue in puzzle.clues]
        return f"{opening} {_SAME_PERSON_RULE}" if has_exclusive_or else opening
    story = f"{puzzle.story}\n\n" if puzzle.story else ""
    rule = "Each value goes with exactly one value of every other category."
    houses = (
        f" Each is in one of {person_count} houses in a row, numbered from 1 on the left, and each "
        "house holds one value of every category."
    )
    return f"{story}{rule}{houses * puzzle.has_houses}"


def _render_category(puzzle: Puzzle, category: int, values: Sequence[str]) -> str:
    quoted = ['"' + v.replace('"', '""') + '"' if "," in v or '"' in v else v for v in values]
    return f"- {puzzle.categories[category]}: {', '.join(quoted)}"


def _infer_numbers(values: Sequence[str]) -> tuple[float, ...]:
    """Return the numbers in `values` such as `$5` or `1,200 m`, or () unless all have one unit."""
    quantities = [
        _QUANTITY.fullmatch(re.sub(r"(?<=\d),(?=\d{3}\b)", "", value)) for value in values
    ]
    if (
        not all(quantities)
        or len({quantity.group(1, 3) for quantity in quantities if quantity}) > 1
    ):
        return ()
    return tuple(parse_number(quantity[2]) for quantity in quantities if quantity)


def get_compared_categories(clues: Sequence[Clue]) -> set[int]:
    """Return the categories that a `less` clue among `clues` compares."""
    return {part.category for clue in clues for part in clue.iter_parts() if part.type == "less"}


def _has_inferable_numbers(puzzle: Puzzle, category: int) -> bool:
    """Return whether the parser can infer the numbers of `category` from its values and clues."""
    inferred = _infer_numbers(puzzle.get_category_values(category))
    return inferred == puzzle.get_category_numbers(
        category
    ) and category in get_compared_categories(puzzle.clues)


def parse_puzzle_text(text: str) -> Puzzle:
    """Return the puzzle that `text` states.

    Raises:
        InputError: A line cannot be parsed. The message gives its number.
    """
    puzzle_text = text.removeprefix(_INSTRUCTION).strip()
    return _puzzles_by_text.get(puzzle_text) or _parse_text(text)


@lru_cache(maxsize=256)
def _parse_text(text: str) -> Puzzle:
    sections = _split_sections(text)
    if _CUSTOM_CLUES.lower() in sections:
        raise InputError(
            "clues with custom text cannot be parsed; load their JSON problem in this process, "
            "with problems_file or game.task_from"
        )
    categories_by_name = _parse_category_lines(sections["categories"])
    stated_numbers = _parse_number_lines(sections.get("numbers", []))
    puzzle = parse_categories(categories_by_name, stated_numbers or None)
    categories = range(len(puzzle.categories))
    all_numbers = [
        puzzle.get_category_numbers(c) or _infer_numbers(puzzle.get_category_values(c))
        for c in categories
    ]
    parser = _ClueLineParser(replace(puzzle, numbers=tuple(all_numbers)))

    lines = sections["clues"]
    question = [lines.pop().text] if lines and _QUESTION.fullmatch(lines[-1].text) else []
    if len(lines) > MAX_CLUES:
        raise InputError(
            f"line {lines[MAX_CLUES].number}: expected at most {MAX_CLUES} clues, got {len(lines)}"
        )
    clues = tuple(map(parser.parse_required_clue, lines))
    for line in [*sections[""], *sections.get("how to reply", [])]:
        if parser.parse_clue(line):
            raise line.create_error('is a clue, but is not under "Clues:"')
    preamble = " ".join(line.text for line in sections[""]).removeprefix(_INSTRUCTION)
    story = " ".join([*_OPENING.sub("", preamble).split(), *question])

    compared = get_compared_categories(clues)
    numbers = tuple(
        all_numbers[c] if c in compared else puzzle.get_category_numbers(c) for c in categories
    )
    return replace(puzzle, clues=clues, numbers=numbers if any(numbers) else (), story=story)


def _split_sections(text: str) -> dict[str, list[Line]]:
    """Return the non-empty lines of `text` by heading, with key "" before the first heading."""
    sections: dict[str, list[Line]] = {"": []}
    lines = sections[""]
    for number, raw_line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = Line(number, " ".join(raw_line.split()))
        if len(line.text) > MAX_LINE_CHARS:
            raise line.create_error(
                f"has {len(line.text):,} characters, which exceeds the limit of {MAX_LINE_CHARS:,}"
            )
        if heading := _HEADING.fullmatch(line.text):
            name = heading[1].lower().replace(_NUMBERS.lower(), "numbers")
            if name in sections:
                raise line.create_error("is a duplicate heading; expected one puzzle per file")
            lines = sections[name] = []
        elif not _DIVIDER.fullmatch(line.text):
            lines.append(line)
    if "categories" not in sections or not sections.keys() & {"clues", _CUSTOM_CLUES.lower()}:
        raise InputError('expected one line "Categories:" and, further down, one line "Clues:"')
    return sections


def _parse_category_lines(lines: Sequence[Line]) -> dict[str, list[str]]:
    categories: dict[str, list[str]] = {}
    for line in lines:
        name, colon, values = re.sub(f"^{_BULLET} ?", "", line.text).partition(":")
        if not colon or name in categories:
            raise InputError(
                f"line {line.number}: expected a new category, such as '- Pet: cat, dog', "
                f"got {reprlib.repr(line.text)}"
            )
        categories[name] = next(csv.reader([values.strip()], skipinitialspace=True), [])
    return categories


def _parse_number_lines(lines: Sequence[Line]) -> dict[str, list[float]]:
    numbers = {}
    for line, (name, quantities) in zip(lines, _parse_category_lines(lines).items(), strict=True):
        try:
            numbers[name] = [*map(parse_number, quantities)]
        except ValueError:
            raise line.create_error("should list numbers, such as '- Size: 1, 2, 3'") from None
    return numbers


class _ClueLineParser:
    """Parses a line in the puzzle's own phrasing first, then in any accepted phrasing."""

    def __init__(self, puzzle: Puzzle) -> None:
        self._puzzle = puzzle
        self._parsers = (
            ClueRenderer(puzzle).parse_sentence,
            SentenceParser(list_accepted_phrasings(puzzle)).parse_sentence,
        )

    def parse_clue(self, line: Line) -> Clue | None:
        # A value may resemble a list marker, so the unstripped line is tried too.
        texts = dict.fromkeys((_MARKER.sub("", line.text, count=1), line.text))
        return next(
            (clue for parse in self._parsers for text in texts if (clue := parse(text))), None
        )

    def parse_required_clue(self, line: Line) -> Clue:
        if clue := self.parse_clue(line):
            return clue
        suggestions = suggest_sentences(self._puzzle, _MARKER.sub("", line.text, count=1))
        raise line.create_error(
            "matches no clue template for these categories. The most similar valid sentences, "
            f"which may differ in meaning, are: {' | '.join(suggestions)} For custom text, use the "
            'JSON format, in which each clue has a "type" and a "text".'
        )
