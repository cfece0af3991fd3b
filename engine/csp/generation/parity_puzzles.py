"""Puzzles of parity clues, whose solution is hard to find and not only hard to prove unique.

The statements of a parity clue are sampled without reference to the planted solution, which then
decides only whether the clue says "odd" or "even" (quiet planting). Items are sampled least used
first, and no two statements share a pair of items. The other clues, which the lower levels mix in,
use only symmetric statements. So an item's frequency and its side in comparisons are uninformative.
"""

import math
import random
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from typing import Literal, NamedTuple

from engine.csp.english.sentence_templates import build_implication_clue, build_parity_clue
from engine.csp.generation.distractors import insert_clues_randomly
from engine.csp.generation.entity_sampling import Entities, sample_entities
from engine.csp.model.clues import Clue, compile_clue
from engine.csp.model.constraints import are_satisfied
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.solvers.mac_search import search_parity_puzzle
from engine.settings import Split

ClueForm = Literal["plain", "disjunction", "two_way", "three_way"]

# Statement weights. Comparisons are true about half of the time, and the others less often. A
# parity clue has at most one of the others, and a pairing only beside two comparisons.
_COMPARISON_WEIGHTS = {"left_of": 5, "less": 3}
_ADJACENCY_WEIGHTS = {"next_to": 3, "gap": 1}
_SYMMETRIC_WEIGHTS = _ADJACENCY_WEIGHTS | {"same": 4}
_STATEMENT_WEIGHTS: dict[ClueForm, list[dict[str, int]]] = {
    "plain": [_ADJACENCY_WEIGHTS],
    "disjunction": [_SYMMETRIC_WEIGHTS, {"same": 1}],
    "two_way": [_COMPARISON_WEIGHTS, _COMPARISON_WEIGHTS | _ADJACENCY_WEIGHTS],
    "three_way": [
        _COMPARISON_WEIGHTS,
        _COMPARISON_WEIGHTS,
        _COMPARISON_WEIGHTS | _SYMMETRIC_WEIGHTS,
    ],
}

EXTRA_CLUES = 3
"""A candidate starts with one clue for each bit of the solution, and this many more."""
USAGE_JITTER = 2.5
"""The range of the noise added to an item's usage count when the least used item is selected."""
MAX_FORM_ATTEMPTS = 100
IMPLICATION_PROBABILITY = 0.75
"""How often a disjunction that starts with a pairing is written as "if not ..., then ..."."""
MAX_SOLUTIONS = 256
ENUMERATION_FACTOR = 2
"""A candidate may exceed the step range by this factor before its last clues are added."""
MAX_CANDIDATES = 1000
"""The limit on candidates. A level needs only a few, so only a defect reaches it."""


class ParityLevelSpec(NamedTuple):
    person_count: int
    attribute_count: int
    form_weights: dict[ClueForm, int]
    step_range: range
    """The accepted values of `SearchResult.step_count`."""


class ParityPuzzle(NamedTuple):
    puzzle: Puzzle
    solution: Solution
    step_count: int
    """The steps of the search that proves `solution` unique."""


def generate_parity_puzzle(spec: ParityLevelSpec, split: Split, rng: random.Random) -> ParityPuzzle:
    """Sample candidates until one has a unique solution and a step count in `spec.step_range`.

    Args:
        spec: The size, the clue forms and the accepted search effort.
        split: The split that the names must belong to.
        rng: The source of all randomness.

    Returns:
        The puzzle, its solution and its step count.
    """
    entities = sample_entities(spec.person_count, spec.attribute_count, 1, split, rng)
    for _ in range(MAX_CANDIDATES):
        candidate = _sample_unique_puzzle(spec, entities, rng)
        if candidate and candidate.step_count in spec.step_range:
            return candidate
    raise RuntimeError(f"none of {MAX_CANDIDATES} candidates has a step count in {spec.step_range}")


def _sample_unique_puzzle(
    spec: ParityLevelSpec, entities: Entities, rng: random.Random
) -> ParityPuzzle | None:
    """Return a uniquely solvable puzzle, or None if its step count is far from `spec`'s range."""
    sampler = _ClueSampler(spec, rng)
    solution_bits = (math.factorial(spec.person_count) ** (spec.attribute_count + 1)).bit_length()
    forms = _schedule_forms(spec.form_weights)
    # The other forms favor some items, so parity clues come last and even out the usage counts.
    first_forms = sorted(
        islice(forms, solution_bits + EXTRA_CLUES), key=[*_STATEMENT_WEIGHTS].index
    )
    clues = [*map(sampler.sample_clue, first_forms)]
    rng.shuffle(clues)
    max_steps = ENUMERATION_FACTOR * spec.step_range.stop
    while True:
        puzzle = entities.create_puzzle(clues)
        result = search_parity_puzzle(puzzle, puzzle.get_constraints(), MAX_SOLUTIONS, max_steps)
        if not (result and result.is_complete) or result.step_count < spec.step_range.start:
            return None
        alternatives = [other for other in result.solutions if other != sampler.solution]
        if not alternatives:
            return ParityPuzzle(puzzle, sampler.solution, result.step_count)
        while alternatives:
            clue = sampler.sample_clue(next(forms), excluded=alternatives[0])
            clues = insert_clues_randomly(clues, [clue], rng)
            alternatives = [other for other in alternatives if sampler.is_true(clue, other)]


def _schedule_forms(weights: dict[ClueForm, int]) -> Iterator[ClueForm]:
    """Yield forms round-robin by `weights`, so that every candidate has the same mix."""
    counts: Counter[ClueForm] = Counter()
    while True:
        form = min(weights, key=lambda form: (2 * counts[form] + 1) / weights[form])
        counts[form] += 1
        yield form


class _ClueSampler:
    """Plants a solution, and samples true clues. The last attribute is the numeric category."""

    def __init__(self, spec: ParityLevelSpec, rng: random.Random) -> None:
        self._rng, self._person_count = rng, spec.person_count
        self._numeric_category = spec.attribute_count
        self._usage_counts = [0] * (spec.person_count * (spec.attribute_count + 1))
        self._used_pairs: set[frozenset[int]] = set()
        people = range(spec.person_count)
        self._scales = [tuple(people)] * (spec.attribute_count + 2)
        owners = [rng.sample(people, len(people)) for _ in range(spec.attribute_count + 1)]
        self.solution: Solution = (*people, *(owner for row in owners for owner in row))

    def is_true(self, clue: Clue, solution: Solution) -> bool:
        return are_satisfied(compile_clue(clue, self._scales), solution)

    def sample_clue(self, form: ClueForm, excluded: Solution | None = None) -> Clue:
        """Return a clue that is true in `self.solution` and false in `excluded`."""
        for attempt in count():
            # More jitter on each retry, since the least used items may admit no such clue.
            statements = self._sample_statements(form, USAGE_JITTER + attempt / 10)
            clue = self._combine_statements(form, statements)
            if self.is_true(clue, self.solution) and not (
                excluded and self.is_true(clue, excluded)
            ):
                break
            if attempt == MAX_FORM_ATTEMPTS:  # symmetric statements cannot exclude a mirror image
                form = "three_way"
        for statement in statements:
            self._used_pairs.add(frozenset(statement.items))
            for item in statement.items:
                self._usage_counts[item] += 1
        return clue

    def _combine_statements(self, form: ClueForm, statements: list[Clue]) -> Clue:
        if form == "plain":
            return statements[0]
        if form == "disjunction":
            first, second = statements
            if first.type == "same" and self._rng.random() < IMPLICATION_PROBABILITY:
                return build_implication_clue(first._replace(type="different"), second)
            return Clue("any", of=(first, second))
        true_count = sum(self.is_true(statement, self.solution) for statement in statements)
        return build_parity_clue(statements, is_odd=true_count % 2 == 1)

    def _sample_statements(self, form: ClueForm, jitter: float) -> list[Clue]:
        """Return the statements of a clue of `form`, in random order and with disjoint items."""
        rng = self._rng
        priorities = [usage + jitter * rng.random() for usage in self._usage_counts]
        items = sorted(range(len(priorities)), key=priorities.__getitem__)
        statements = []
        for weights in _STATEMENT_WEIGHTS[form]:
            (statement_type,) = rng.choices(list(weights), list(weights.values()))
            pair = next(
                [a, b]
                for index, a in enumerate(items)
                for b in items[index + 1 :]
                if self._is_allowed(statement_type, a, b)
            )
            items = [item for item in items if item not in pair]
            rng.shuffle(pair)
            statements.append(self._create_statement(statement_type, *pair))
        rng.shuffle(statements)
        return statements

    def _is_allowed(self, statement_type: str, a: int, b: int) -> bool:
        categories = {a // self._person_count, b // self._person_count}
        return not (
            frozenset((a, b)) in self._used_pairs
            or (statement_type == "same" and len(categories) == 1)
            or (statement_type == "less" and self._numeric_category in categories)
        )

    def _create_statement(self, statement_type: str, a: int, b: int) -> Clue:
        match statement_type:
            case "less":
                return Clue("less", (a, b), category=self._numeric_category)
            case "gap":
                return Clue("gap", (a, b), houses_between=1)
            case "same":  # a name is the better grammatical subject
                return Clue("same", (min(a, b), max(a, b)))
        return Clue(statement_type, (a, b))
