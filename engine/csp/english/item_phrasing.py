"""The phrases that refer to a puzzle's items.

The built-in verbs apply only if the whole puzzle uses the built-in vocabulary: a custom puzzle's
Color may describe a house, and its first category need not be people. Other puzzles get the neutral
phrasing, which quotes each value and is grammatical for any value.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from engine.csp.english.vocabulary import GRAMMARS, NAMES, SCALES, Category, Comparatives
from engine.csp.model.puzzle import Puzzle

_PERSON_CATEGORY = re.compile(r"(.* )?names?|persons?|people|who")
_OBJECT = re.compile(r"the |house |\$?\{\}")
_BUILTIN_VALUES = {name: frozenset(grammar.values) for name, grammar in GRAMMARS.items()}
_BUILTIN_NAMES = frozenset(NAMES)
_NAME_GRAMMAR = Category((), "is {}", "is not {}", "{}")

Affixes = dict[str, tuple[str, str]]
"""The text before and after a value, by grammatical role. `object` is the verb's object alone."""


class Phrasing(NamedTuple):
    """The phrase templates for each category of `puzzle`."""

    puzzle: Puzzle
    about_people: bool
    grammars: list[Category]
    """The grammar of each category, followed by that of the houses."""
    comparatives: list[Comparatives]
    """The comparison predicates of each category."""

    def render_items(self, role: str) -> list[str]:
        """Return the phrase in `role` for each item, excluding the houses."""
        affixes, size = self.list_affixes(), self.puzzle.person_count
        return [value.join(affixes[n // size][role]) for n, value in enumerate(self.puzzle.values)]

    def list_affixes(self) -> list[Affixes]:
        """Return the affixes of each category, followed by those of the houses."""
        return [_split_templates(*grammar[1:]) for grammar in self.grammars]


@lru_cache(maxsize=1024)
def _split_templates(does: str, does_not: str, who: str) -> Affixes:
    """Return the affixes of the templates of a `Category`."""
    start = next(_OBJECT.finditer(does)).start()
    templates = {
        "who": who,
        "does": does,
        "does_not": does_not,
        "does_either": f"{does[:start]}either {does[start:]}",
        "object": does[start:],
    }
    parts = {role: template.rpartition("{}") for role, template in templates.items()}
    return {role: (prefix, suffix) for role, (prefix, _, suffix) in parts.items()}


@lru_cache(maxsize=1024)
def format_category_name(category: str) -> str:
    """Return `category` as lowercase words: `HairColor` becomes `hair color`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", category).lower()


def select_phrasing(puzzle: Puzzle) -> Phrasing:
    """Return the phrasing in which `puzzle` is rendered."""
    return (
        _create_builtin_phrasing(puzzle)
        if _uses_builtin_vocabulary(puzzle)
        else _create_neutral_phrasing(puzzle, 'the {name} "{{}}"')
    )


def list_accepted_phrasings(puzzle: Puzzle) -> list[Phrasing]:
    """Return the phrasings that are accepted when parsing user-written clues of `puzzle`."""
    nouns = ('the {name} "{{}}"', "the {name} {{}}", "{{}}", "the {{}}", '"{{}}"')
    return [
        _create_builtin_phrasing(puzzle),
        _create_builtin_phrasing(puzzle, uses_builtin_verbs=False),
        *(_create_neutral_phrasing(puzzle, noun) for noun in nouns),
    ]


def _uses_builtin_vocabulary(puzzle: Puzzle) -> bool:
    if puzzle.story or [clue for clue in puzzle.clues if clue.text and clue.get_items()]:
        return False
    if puzzle.categories[0] != "Name" or not _BUILTIN_NAMES.issuperset(
        puzzle.get_category_values(0)
    ):
        return False
    for category, name in enumerate(puzzle.categories[1:], 1):
        values = puzzle.get_category_values(category)
        if name not in GRAMMARS or not _BUILTIN_VALUES[name].issuperset(values):
            return False
    return all(
        category > 0 and tuple(map(str, numbers)) == puzzle.get_category_values(category)
        for category, numbers in enumerate(puzzle.numbers)
        if numbers
    )


def _create_builtin_phrasing(puzzle: Puzzle, uses_builtin_verbs: bool = True) -> Phrasing:
    grammars, comparatives = [], []
    for category, name in enumerate(puzzle.categories):
        if category == 0 and all(value[0].isalpha() for value in puzzle.get_category_values(0)):
            grammars.append(_NAME_GRAMMAR)
        elif uses_builtin_verbs and name in GRAMMARS:
            grammars.append(GRAMMARS[name])
        else:
            who = f"the person whose {format_category_name(name)} is {{}}"
            grammars.append(Category((), f"is {who}", f"is not {who}", who))
        comparatives.append(
            SCALES[name].comparatives if name in SCALES else _create_neutral_comparatives(name)
        )
    return Phrasing(
        puzzle, True, [*grammars, _create_house_grammar("the person in house {}")], comparatives
    )


def _create_neutral_phrasing(puzzle: Puzzle, noun: str) -> Phrasing:
    nouns = [noun.format(name=format_category_name(name)) for name in puzzle.categories]
    if _PERSON_CATEGORY.fullmatch(format_category_name(puzzle.categories[0])) and all(
        value[0].isalpha() for value in puzzle.get_category_values(0)
    ):
        nouns[0] = "{}"
    grammars = [Category((), f"goes with {n}", f"does not go with {n}", n) for n in nouns]
    comparatives = [*map(_create_neutral_comparatives, puzzle.categories)]
    return Phrasing(puzzle, False, [*grammars, _create_house_grammar("house {}")], comparatives)


@lru_cache(maxsize=2)
def _create_house_grammar(who: str) -> Category:
    return Category((), "is in house {}", "is not in house {}", who)


@lru_cache(maxsize=1024)
def _create_neutral_comparatives(category: str) -> Comparatives:
    lower, higher = (
        f"{direction} in {format_category_name(category)} than" for direction in ("lower", "higher")
    )
    return Comparatives(
        f"is {lower}", f"is {higher}", f"is exactly {{}} {lower}", f"is exactly {{}} {higher}"
    )
