"""The clue templates of each clue type in the settings.

A template is a pattern, which is a clue over items 0 to 3, and the pool that each item is sampled
from. Numeric categories come last among the attributes, and here have the values 0, 1, 2, ...
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from engine.csp.english.sentence_templates import (
    build_at_end_clue,
    build_between_clue,
    build_has_neither_clue,
    build_implication_clue,
    build_neither_clue,
)
from engine.csp.generation.clue_sampling import (
    ANY,
    FIRST_HOUSE,
    HOUSE,
    LAST_HOUSE,
    MAX_ITEMS,
    NAME,
    NEW,
    OTHER,
    SAME_CATEGORY,
    TEMPLATE,
    PuzzleShape,
    TemplateTable,
)
from engine.csp.generation.entity_sampling import Entities, sample_entities
from engine.csp.model.clues import POSITIONAL_TYPES, Clue, Scales, compile_clue
from engine.csp.model.constraints import Constraint, negate_constraint
from engine.csp.solvers.constraint_table import ROW_WIDTH, Ints, build_constraint_table
from engine.settings import Split

HOUSE_CLUE_TYPES = (*POSITIONAL_TYPES, "between", "at_end")
DIRECTIONAL_CLUE_TYPES = ("at", "not_at", "directly_left", "left_of")
NUMERIC_CLUE_TYPES = ("order", "difference")
ATTRIBUTES_PER_SCALE = 4
"""A numeric puzzle has `1 + attribute_count // ATTRIBUTES_PER_SCALE` numeric categories."""
ENTRIES_PER_WEIGHT = 6

Pools = tuple[int, ...]


@dataclass(frozen=True)
class ClueDistribution:
    """A puzzle size, and the sampling weight of each clue type."""

    person_count: int
    attribute_count: int
    weights: tuple[tuple[str, int], ...]

    @property
    def clue_types(self) -> list[str]:
        return [name for name, _ in self.weights]

    @cached_property
    def has_houses(self) -> bool:
        return any(name in HOUSE_CLUE_TYPES for name, _ in self.weights)

    @cached_property
    def has_mirror_symmetry(self) -> bool:
        """Whether reversing the houses of any solution gives another solution."""
        return self.has_houses and not any(
            name in DIRECTIONAL_CLUE_TYPES for name, _ in self.weights
        )

    @cached_property
    def scales(self) -> range:
        """The indices of the numeric categories."""
        has_numbers = any(name in NUMERIC_CLUE_TYPES for name, _ in self.weights)
        count = has_numbers * (1 + self.attribute_count // ATTRIBUTES_PER_SCALE)
        return range(self.attribute_count + 1 - count, self.attribute_count + 1)

    def sample_entities(self, split: Split, rng: random.Random) -> Entities:
        return sample_entities(
            self.person_count, self.attribute_count, len(self.scales), split, rng
        )


class ClueTemplate(NamedTuple):
    pattern: Clue
    pools: Pools


class TemplateSet(NamedTuple):
    """The templates of one `ClueDistribution`, in the format of the sampling kernels."""

    shape: PuzzleShape
    templates: TemplateTable
    patterns: list[Clue]

    def decode_clues(self, rows: Ints) -> list[Clue]:
        return [_substitute_items(self.patterns[row[TEMPLATE]], row) for row in rows.tolist()]


def _substitute_items(pattern: Clue, items: Sequence[int]) -> Clue:
    if pattern.of:
        return Clue(pattern.type, of=tuple(_substitute_items(part, items) for part in pattern.of))
    clue_type, indices, houses_between, category, by, parts, text = pattern
    substituted = itemgetter(*indices)(items)  # every pattern has at least two items
    # `tuple.__new__` skips the constructor of a named tuple, which is a Python function.
    return tuple.__new__(Clue, (clue_type, substituted, houses_between, category, by, parts, text))


def _create_templates(clue_type: str, *pool_options: Pools) -> list[ClueTemplate]:
    return [
        ClueTemplate(Clue(clue_type, tuple(range(len(pools)))), pools) for pools in pool_options
    ]


_FIXED_TEMPLATES: dict[str, list[ClueTemplate]] = {
    "direct": _create_templates("same", (NAME, NEW)),
    "negative": _create_templates("different", (NAME, NEW), (ANY, NEW)),
    "relationship": _create_templates("same", (NEW, NEW)),
    "either": _create_templates(
        "either", (NEW, NAME, SAME_CATEGORY), (ANY, NEW, SAME_CATEGORY), (ANY, NEW, NEW)
    ),
    "combination": _create_templates(
        "together",
        (NAME, SAME_CATEGORY, NEW, SAME_CATEGORY),
        (ANY, SAME_CATEGORY, NEW, SAME_CATEGORY),
        (ANY, NEW, NEW, NEW),
    ),
    "at": _create_templates("at", (ANY, HOUSE)),
    "not_at": _create_templates("not_at", (ANY, HOUSE)),
    "directly_left": _create_templates("directly_left", (ANY, ANY)),
    "left_of": _create_templates("left_of", (ANY, ANY)),
    "next_to": _create_templates("next_to", (ANY, ANY)),
    # By convention, "neither A nor B" implies that A and B are different people.
    "neither": [
        ClueTemplate(build_neither_clue(0, 1, 2), (ANY, SAME_CATEGORY, NEW)),
        ClueTemplate(build_has_neither_clue(0, 1, 2), (ANY, NEW, NEW)),
    ],
    "between": [ClueTemplate(build_between_clue(0, 1, 2), (ANY, ANY, ANY))],
    "at_end": [ClueTemplate(build_at_end_clue(0, 1, 2), (ANY, FIRST_HOUSE, LAST_HOUSE))],
}


def _list_templates(name: str, distribution: ClueDistribution) -> list[ClueTemplate]:
    person_count = distribution.person_count
    match name:
        case "gap":
            gaps = range(1, min(3, person_count - 1))
            return [ClueTemplate(Clue("gap", (0, 1), gap), (ANY, ANY)) for gap in gaps]
        case "order" | "difference":
            differences = [None] if name == "order" else range(1, min(4, person_count))
            return [
                ClueTemplate(Clue("less", (0, 1), category=scale, by=by), (ANY, ANY))
                for scale in distribution.scales
                for by in differences
            ]
        case "all_different":
            pool_options = [
                (ANY, NEW, NEW),
                (ANY, NEW, SAME_CATEGORY),
                (ANY, NEW, NEW, NEW),
                (ANY, SAME_CATEGORY, NEW, NEW),
            ]
            fitting = [pools for pools in pool_options if len(pools) <= person_count] or [
                (ANY, NEW)
            ]
            return _create_templates("all_different", *fitting)
        case "between" if person_count < 3:
            return []
        case "or":
            return [
                *_join_templates(
                    lambda *parts: Clue("any", of=parts), ("same", "same"), distribution
                )
            ]
        case "if":
            return [
                *_join_templates(build_implication_clue, ("same", "same"), distribution),
                *_join_templates(build_implication_clue, ("different", "same"), distribution),
            ]
    return _FIXED_TEMPLATES[name]


def _join_templates(
    join: Callable[[Clue, Clue], Clue], clue_types: tuple[str, str], distribution: ClueDistribution
) -> Iterator[ClueTemplate]:
    """Yield the templates that `join` two pairings or comparisons of `distribution`."""
    comparisons = [
        template
        for name in ("left_of", "next_to", "order")
        if name in distribution.clue_types
        for template in _list_templates(name, distribution)
    ]
    sides = (
        [*_create_templates(clue_type, (ANY, OTHER)), *comparisons] for clue_type in clue_types
    )
    for first, second in product(*sides):
        pattern = join(first.pattern, _substitute_items(second.pattern, (2, 3)))
        yield ClueTemplate(pattern, first.pools + second.pools)


@lru_cache(maxsize=256)
def build_template_set(distribution: ClueDistribution) -> TemplateSet:
    """Return the templates of `distribution`. The set is empty if none fits the puzzle size."""
    person_count, attribute_count = distribution.person_count, distribution.attribute_count
    by_type = [
        (
            [
                r
                for r in _list_templates(name, distribution)
                if r.pools.count(NEW) <= attribute_count
            ],
            weight,
        )
        for name, weight in distribution.weights
    ]
    # Every template of a type needs at least one entry in the sampling table.
    entry_count = ENTRIES_PER_WEIGHT * -(
        -max(len(group) for group, _ in by_type) // ENTRIES_PER_WEIGHT
    )
    templates: list[ClueTemplate] = []
    sampling_table: list[int] = []
    for group, weight in by_type:
        for template in group:
            sampling_table += [len(templates)] * (entry_count * weight // len(group))
            templates.append(template)
    category_count = 1 + attribute_count + distribution.has_houses
    viewpoint = category_count - 1 if distribution.has_houses or distribution.scales else 0
    shape = PuzzleShape(person_count, attribute_count, category_count, viewpoint)
    return TemplateSet(
        shape,
        _build_template_table(templates, sampling_table, shape),
        [template.pattern for template in templates],
    )


def _build_template_table(
    templates: list[ClueTemplate], sampling_table: list[int], shape: PuzzleShape
) -> TemplateTable:
    scales = [tuple(range(shape.person_count))] * (shape.attribute_count + 2)
    tables = [
        [*map(build_constraint_table, _compile_cases(pattern, scales))] for pattern, _ in templates
    ]
    negation_counts = np.array([len(group) - 1 for group in tables], np.int64)
    counts = np.zeros((len(templates), 1 + negation_counts.max(initial=0)), np.int64)
    max_rows = max((len(table) for group in tables for table in group), default=0)
    constraints = np.zeros((*counts.shape, max_rows, ROW_WIDTH), np.int64)
    pools = np.zeros((len(templates), MAX_ITEMS), np.int64)
    excluded_categories = np.zeros(len(templates), np.int64)
    for template_index, template in enumerate(templates):
        pools[template_index, : len(template.pools)] = template.pools
        # "The 23-year-old is younger than Bob" is an indirect form of a simpler clue.
        compared = {part.category for part in template.pattern.iter_parts() if part.type == "less"}
        excluded_categories[template_index] = sum(1 << category for category in compared)
        for case, table in enumerate(tables[template_index]):
            constraints[template_index, case, : len(table)], counts[template_index, case] = (
                table,
                len(table),
            )
    return TemplateTable(
        pools,
        excluded_categories,
        constraints,
        counts,
        negation_counts,
        np.array(sampling_table, np.int64),
    )


def _compile_cases(pattern: Clue, scales: Scales) -> list[list[Constraint]]:
    """Return the constraints of `pattern`, then those of each case of its negation."""
    constraints = compile_clue(pattern, scales)
    if any(constraint.circuit for constraint in constraints):
        return [constraints, compile_clue(Clue("none", of=(pattern,)), scales)]
    return [constraints, *map(negate_constraint, constraints)]
