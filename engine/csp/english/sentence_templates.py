"""The sentence templates, which both the renderer and the parser use.

Each has a format string and a function that builds a clue from the values of its *slots*. In a
format string, `{2:does}` is slot 2 in the *role* of a predicate. The role `clause` is a nested
clue, which is parenthesized unless its template is atomic, so that nesting is unambiguous.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from string import Formatter, Template
from typing import Any, NamedTuple

from engine.csp.model.clues import Clue
from engine.csp.model.puzzle import Puzzle

Slots = tuple[Any, ...]


class Comparison(NamedTuple):
    """The predicate of a `less` clue: the compared category and the exact difference, if any."""

    category: int
    by: float | None
    lower: bool
    """Whether the subject of the sentence has the lower number."""


def build_neither_clue(a: int, b: int, x: int) -> Clue:
    return Clue("none", of=(Clue("same", (a, x)), Clue("same", (b, x))))


def build_has_neither_clue(x: int, a: int, b: int) -> Clue:
    return Clue("none", of=(Clue("same", (x, a)), Clue("same", (x, b))))


def build_between_clue(middle: int, a: int, b: int) -> Clue:
    rows = ((a, middle, b), (b, middle, a))
    orders = (Clue("all", of=(Clue("left_of", row[:2]), Clue("left_of", row[1:]))) for row in rows)
    return Clue("any", of=tuple(orders))


def build_at_end_clue(item: int, first_house: int, last_house: int) -> Clue:
    return Clue("any", of=(Clue("at", (item, first_house)), Clue("at", (item, last_house))))


def build_implication_clue(premise: Clue, conclusion: Clue) -> Clue:
    return Clue("any", of=(Clue("none", of=(premise,)), conclusion))


def build_parity_clue(statements: Sequence[Clue], is_odd: bool) -> Clue:
    """Return the clue that an odd, or else an even, number of `statements` is true."""
    odd_clue = reduce(lambda first, second: Clue("one", of=(first, second)), statements)
    return odd_clue if is_odd else Clue("none", of=(odd_clue,))


DISTRACTOR = Clue("all")
"""The always-true clue of a sentence that does not constrain the solution."""


class SentenceTemplate(NamedTuple):
    template: str
    build: Callable[..., Clue]
    """Builds the clue from the puzzle and the slot values."""
    is_atomic: bool = False
    """Whether it can be nested in another sentence without parentheses."""


def _create_item_template(kind: str, template: str, is_atomic: bool = False) -> SentenceTemplate:
    return SentenceTemplate(template, lambda _, *items: Clue(kind, items), is_atomic)


def _create_clause_template(kind: str, template: str) -> SentenceTemplate:
    return SentenceTemplate(template, lambda _, *parts: Clue(kind, of=parts))


def _create_parity_template(template: str, is_odd: bool) -> SentenceTemplate:
    return SentenceTemplate(template, lambda _, *parts: build_parity_clue(parts, is_odd))


def _create_list_template(kind: str, quantity: str) -> SentenceTemplate:
    return SentenceTemplate(
        f"{quantity} true: {{0:clauses}}", lambda _, parts: Clue(kind, of=parts)
    )


def _build_less_clue(_: Puzzle, a: int, b: int, comparison: Comparison) -> Clue:
    return Clue(
        "less",
        (a, b) if comparison.lower else (b, a),
        category=comparison.category,
        by=comparison.by,
    )


HOUSE_DISTRACTOR_TEMPLATES = {
    "remark, of a neighbor": "{0:who} lives next to someone who {1:trait}",
    "remark, of a house": "the person who {1:trait} is in {0:house}",
}
DISTRACTOR_TEMPLATES = HOUSE_DISTRACTOR_TEMPLATES | {
    "remark": "{0:who} {1:trait}",
    "remark, reversed": "the person who {1:trait} {0:does}",
    "remark, denying": "the person who {1:trait} {0:does_not}",
    "remark, of a cousin": "{0:who} has a cousin who {1:trait}",
}

TEMPLATES = {
    "same": _create_item_template("same", "{0:who} {1:does}", is_atomic=True),
    "different": _create_item_template("different", "{0:who} {1:does_not}", is_atomic=True),
    "either": _create_item_template("either", "{0:who} either {1:does} or {2:does} (but not both)"),
    "either, of two people": _create_item_template(
        "either", "either {1:who} or {2:who} {0:does} (but not both)"
    ),
    "either, of one category": _create_item_template(
        "either", "{0:who} {1:does_either} or {2:object} (but not both)"
    ),
    "together": _create_item_template(
        "together", "of {0:who} and {1:who}, one {2:does} and the other {3:does}"
    ),
    "at": _create_item_template("at", "{0:who} is in {1:house}", is_atomic=True),
    "not_at": _create_item_template("not_at", "{0:who} is not in {1:house}", is_atomic=True),
    "directly_left": _create_item_template(
        "directly_left", "{0:who} $lives directly to the left of {1:who}", is_atomic=True
    ),
    "left_of": _create_item_template(
        "left_of", "{0:who} $lives somewhere to the left of {1:who}", is_atomic=True
    ),
    "next_to": _create_item_template("next_to", "{0:who} $lives next to {1:who}", is_atomic=True),
    "gap": SentenceTemplate(
        "there {2:gap} between {0:who} and {1:who}",
        lambda _, a, b, houses: Clue("gap", (a, b), houses),
        is_atomic=True,
    ),
    "less": SentenceTemplate("{0:who} {2:compares} {1:who}", _build_less_clue, is_atomic=True),
    "all_different": SentenceTemplate(
        "{0:whos} $are_all_apart", lambda _, items: Clue("all_different", items)
    ),
    "two different": _create_item_template("all_different", "{0:who} and {1:who} $are_apart"),
    "neither": SentenceTemplate(
        "neither {0:who} nor {1:who} {2:does}", lambda _, *items: build_neither_clue(*items)
    ),
    "has neither": SentenceTemplate(
        "{0:who} neither {1:does} nor {2:does}", lambda _, *items: build_has_neither_clue(*items)
    ),
    "between": SentenceTemplate(
        "{0:who} $lives somewhere between {1:who} and {2:who} (in either order)",
        lambda _, *items: build_between_clue(*items),
    ),
    "at_end": SentenceTemplate(
        "{0:who} $lives at one end of the row",
        lambda puzzle, item: build_at_end_clue(
            item, puzzle.get_house_item(1), puzzle.get_house_item(puzzle.person_count)
        ),
        is_atomic=True,
    ),
    "if": SentenceTemplate(
        "if {0:clause}, then {1:clause}", lambda _, *parts: build_implication_clue(*parts)
    ),
    "not": _create_clause_template("none", "it is not true that {0:clause}"),
    "any of two": _create_clause_template("any", "{0:clause}, or {1:clause}, or both"),
    "one of two": _create_clause_template("one", "either {0:clause}, or {1:clause}, but not both"),
    "all of two": _create_clause_template("all", "{0:clause}, and {1:clause}"),
    "even of two": _create_parity_template("{0:clause} if and only if {1:clause}", is_odd=False),
    "even of two, listed": _create_parity_template(
        "these are both true or both false: {0:clause}; {1:clause}", is_odd=False
    ),
    "odd of three": _create_parity_template(
        "exactly one or all three of these are true: {0:clause}; {1:clause}; {2:clause}",
        is_odd=True,
    ),
    "even of three": _create_parity_template(
        "exactly two or none of these are true: {0:clause}; {1:clause}; {2:clause}", is_odd=False
    ),
    "any": _create_list_template("any", "at least one of these is"),
    "one": _create_list_template("one", "exactly one of these is"),
    "all": _create_list_template("all", "all of these are"),
    "none": _create_list_template("none", "none of these is"),
    **{
        name: SentenceTemplate(template, lambda *_: DISTRACTOR)
        for name, template in DISTRACTOR_TEMPLATES.items()
    },
}

_SUBSTITUTIONS = {
    True: {
        "lives": "lives",
        "are_apart": "are different people",
        "are_all_apart": "are all different people",
    },
    False: {
        "lives": "is",
        "are_apart": "do not go together",
        "are_all_apart": "are all separate (no two go together)",
    },
}


class TemplateSegment(NamedTuple):
    """Literal text and the slot that follows it. `role` is None if no slot follows."""

    words: str
    slot: int
    role: str | None


@cache
def parse_template(name: str, about_people: bool) -> tuple[TemplateSegment, ...]:
    """Return the segments of the template `name`, phrased for people or for arbitrary items."""
    template = Template(TEMPLATES[name].template).substitute(_SUBSTITUTIONS[about_people])
    parsed = Formatter().parse(template)
    return tuple(TemplateSegment(words, int(slot or 0), role) for words, slot, role, _ in parsed)


def select_template(puzzle: Puzzle, clue: Clue) -> tuple[str, Slots]:
    """Return the name of the most specific template for `clue`, and its slot values."""
    items = clue.items
    match clue.type:
        case "either" if (category := puzzle.get_category(items[1])) == puzzle.get_category(
            items[2]
        ):
            return ("either, of one category" if category else "either, of two people"), items
        case "gap":
            return "gap", (*items, clue.houses_between)
        case "less":  # the lower item index, often a name, is the subject
            lower = items[0] < items[1]
            return "less", (*sorted(items), Comparison(clue.category, clue.by, lower))
        case "all_different":
            return ("two different", items) if len(items) == 2 else ("all_different", (items,))
        case "all" | "any" | "one" | "none":
            return _select_compound_template(puzzle, clue)
    return clue.type, items


def _select_parity_template(clue: Clue) -> tuple[str, Slots] | None:
    """Return the template for `clue`, a `build_parity_clue` result other than "one of two"."""
    is_odd = not (clue.type == "none" and len(clue.of) == 1)
    odd_clue = clue if is_odd else clue.of[0]
    if not _is_exclusive_or(odd_clue):
        return None
    first, last = odd_clue.of
    if _is_exclusive_or(first):
        return ("odd of three" if is_odd else "even of three"), (*first.of, last)
    if is_odd:
        return None
    # The item indices select one of two equivalent wordings, for variety.
    return ("even of two, listed" if sum(first.items) % 2 else "even of two"), odd_clue.of


def _is_exclusive_or(clue: Clue) -> bool:
    return clue.type == "one" and len(clue.of) == 2 and not clue.text


def _select_compound_template(puzzle: Puzzle, clue: Clue) -> tuple[str, Slots]:
    if parity_template := _select_parity_template(clue):
        return parity_template
    parts = clue.of
    if len(parts) == 1 and clue.type == "none":
        return "not", parts
    if len(parts) != 2:
        return clue.type, (parts,)
    first, second = parts
    candidates: list[tuple[str, Slots]] = []
    if len(first.items) == len(second.items) == 2:
        (a, b), (c, d) = first.items, second.items
        candidates += [("neither", (a, c, b)), ("has neither", (a, b, d)), ("at_end", (a,))]
    elif len(first.of) == 2 and all(len(part.items) == 2 for part in first.of):
        (a, middle), (_, b) = (part.items for part in first.of)
        candidates.append(("between", (middle, a, b)))
    if len(first.of) == 1:
        candidates.append(("if", (first.of[0], second)))
    for name, slots in candidates:
        if TEMPLATES[name].build(puzzle, *slots) == clue:
            return name, slots
    return ("none", (parts,)) if clue.type == "none" else (f"{clue.type} of two", parts)
