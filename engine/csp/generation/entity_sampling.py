"""Sampling the names, categories and values of a puzzle."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from engine.csp.english.puzzle_text import get_compared_categories
from engine.csp.english.vocabulary import CATEGORIES, NAMES, SCALES
from engine.csp.model.clues import Clue
from engine.csp.model.puzzle import Puzzle
from engine.seeding import split_of
from engine.settings import Split


class Entities(NamedTuple):
    categories: tuple[str, ...]
    values: tuple[str, ...]
    scales: dict[int, range]
    """The numbers of each numeric category, by category index."""

    def create_puzzle(self, clues: Sequence[Clue]) -> Puzzle:
        """Return the puzzle of `clues`, converting their differences from ranks to numbers."""
        if not self.scales:
            return Puzzle(self.categories, self.values, tuple(clues))
        compared = get_compared_categories(clues)
        categories = range(len(self.categories) if compared else 0)
        numbers = tuple(tuple(self.scales[c]) if c in compared else () for c in categories)
        return Puzzle(
            self.categories, self.values, tuple(map(self._scale_difference, clues)), numbers
        )

    def _scale_difference(self, clue: Clue) -> Clue:
        return clue._replace(by=clue.by * self.scales[clue.category].step) if clue.by else clue


def sample_entities(
    person_count: int, attribute_count: int, scale_count: int, split: Split, rng: random.Random
) -> Entities:
    """Sample entities of which the last `scale_count` attributes are numeric.

    Each set of names belongs to one split, so the splits have no puzzle in common.
    """
    while split_of(values := sorted(rng.sample(NAMES, person_count))) != split:
        pass
    categories = rng.sample(list(CATEGORIES), attribute_count - scale_count)
    for category in categories:
        values += rng.sample(CATEGORIES[category].values, person_count)
    scales = {}
    for index, name in enumerate(rng.sample(list(SCALES), scale_count), 1 + len(categories)):
        span, step = SCALES[name].span, rng.choice(SCALES[name].spacings)
        first = rng.randrange(span.start, span.stop - step * (person_count - 1), span.step)
        scales[index] = range(first, first + step * person_count, step)
        categories.append(name)
        values += map(str, scales[index])
    return Entities(("Name", *categories), tuple(values), scales)
