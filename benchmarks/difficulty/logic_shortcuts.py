"""Ways to answer a logic puzzle without backtracking. Each returns the owner of every item."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from ortools.graph.python.linear_sum_assignment import SimpleLinearSumAssignment

from engine.csp.english.sentence_templates import select_template
from engine.csp.model.puzzle import Puzzle, Solution
from engine.csp.solvers.constraint_table import ZERO, build_constraint_table
from engine.csp.solvers.mac_search import search_parity_puzzle
from engine.csp.solvers.propagator import create_domains, propagate

Feature = tuple[object, ...]
COST_SCALE = MAX_DIVE_STEPS = 10_000


def propagate_then_guess(puzzle: Puzzle, rng: random.Random, probes: bool) -> Solution | None:
    """Propagate in all viewpoints, guess a value of the smallest domain, and repeat.

    With `probes`, a guess that propagation refutes at once is excluded, and the run continues.
    Returns None after any other contradiction.
    """
    person_count, table = puzzle.person_count, build_constraint_table(puzzle.get_constraints())
    category_count, work_budget = puzzle.item_count // person_count, np.zeros(1, np.int64)
    domains = create_domains(person_count, category_count, ZERO, category_count)
    while propagate(domains, ZERO, table, person_count, work_budget) < 0:
        sizes = {index: int(domain).bit_count() for index, domain in np.ndenumerate(domains)}
        unfixed = [index for index, size in sizes.items() if size > 1]
        if not unfixed:
            return tuple(int(domain).bit_length() - 1 for domain in domains[0])
        index = min(reversed(unfixed), key=sizes.__getitem__)  # the houses win a tie
        guess = rng.choice([1 << v for v in range(person_count) if domains[index] >> v & 1])
        trial = domains.copy()
        trial[index] = guess
        if probes and propagate(trial, ZERO, table, person_count, work_budget) >= 0:
            domains[index] ^= guess
        else:
            domains = trial
    return None


def search_without_backtracking(puzzle: Puzzle) -> Solution | None:
    """Propagate and guess as our search for parity clues does, but stop at the first conflict."""
    result = search_parity_puzzle(puzzle, puzzle.get_constraints(), 1, MAX_DIVE_STEPS)
    return result.solutions[0] if result and not result.conflict_count else None


def count_mentions(puzzle: Puzzle) -> list[int]:
    """Return the number of clues that mention each value."""
    counts = Counter(item for clue in puzzle.clues for item in clue.get_items())
    return [counts[item] for item in range(len(puzzle.values))]


def count_sides(puzzle: Puzzle) -> list[int]:
    """Return how much more often each value is on the right of a statement than on the left."""
    counts = [0] * len(puzzle.values)
    for part in (part for clue in puzzle.clues for part in clue.iter_parts()):
        if part.type in ("left_of", "directly_left"):
            counts[part.items[0]] -= 1
            counts[part.items[1]] += 1
    return counts


def sort_by_statistic(puzzle: Puzzle, statistic: Sequence[int]) -> Solution:
    """Put the values of each category into the houses in ascending order of `statistic`."""
    residents = sorted(puzzle.get_category_items(0), key=statistic.__getitem__)
    owners: dict[int, int] = {}
    for category in range(len(puzzle.categories)):
        items = sorted(puzzle.get_category_items(category), key=statistic.__getitem__)
        owners |= zip(items, residents, strict=True)
    return tuple(owners[item] for item in sorted(owners))


class LearnedRule:
    """Learns from an item's position in a clue which other item, house or number it goes with.

    It then assigns one category at a time, by the best match with each person's values so far.
    """

    def __init__(self, examples: Sequence[tuple[Puzzle, Solution]]) -> None:
        residuals: defaultdict[Feature, list[float]] = defaultdict(list)
        for puzzle, owners in examples:
            for a, b, feature in _extract_features(puzzle):
                residuals[feature].append((owners[a] == owners[b]) - 1 / puzzle.person_count)
        # The added 10 shrinks the weight of a rare feature toward 0.
        self._weights = {key: sum(values) / (len(values) + 10) for key, values in residuals.items()}

    def predict_owners(self, puzzle: Puzzle) -> Solution:
        affinity = np.zeros((puzzle.item_count, puzzle.item_count))
        for a, b, feature in _extract_features(puzzle):
            affinity[[a, b], [b, a]] += self._weights.get(feature, 0)
        owners = {person: person for person in range(puzzle.person_count)}
        remaining = [*range(1, puzzle.item_count // puzzle.person_count)]
        while remaining:
            scores = {c: _score_category(puzzle, affinity, owners, c) for c in remaining}
            category = max(scores, key=lambda c: abs(scores[c]).sum())
            items = puzzle.get_category_items(category)
            owners |= zip(items, _solve_assignment(scores[category]), strict=True)
            remaining.remove(category)
        return tuple(owners[item] for item in range(puzzle.item_count))


def _extract_features(puzzle: Puzzle) -> Iterator[tuple[int, int, Feature]]:
    """Yield pairs of items of different categories, each with a feature that may link them."""
    for clue in filter(lambda clue: not clue.text, puzzle.clues):
        shape = (select_template(puzzle, clue)[0], *(part.type for part in clue.iter_parts()))
        items = clue.get_items()
        for (i, a), (j, b) in combinations(enumerate(items), 2):
            if puzzle.get_category(a) != puzzle.get_category(b):
                yield a, b, (shape, i, j)
        for part in clue.iter_parts():
            if part.type == "less" or puzzle.has_houses:
                category = part.category if part.type == "less" else len(puzzle.categories)
                for item in part.items:
                    for rank, other in enumerate(puzzle.get_category_items(category)):
                        yield item, other, (shape, items.index(item), "rank", rank)


def _score_category(
    puzzle: Puzzle, affinity: NDArray[np.float64], owners: dict[int, int], category: int
) -> NDArray[np.float64]:
    """Return `scores[value, person]` for `category`, given the `owners` assigned so far."""
    scores = np.zeros((puzzle.person_count, puzzle.person_count))
    for item, owner in owners.items():
        scores[:, owner] += affinity[puzzle.get_category_items(category), item]
    return scores


def _solve_assignment(scores: NDArray[np.float64]) -> list[int]:
    assignment = SimpleLinearSumAssignment()
    for (value, person), score in np.ndenumerate(scores):
        assignment.add_arc_with_cost(value, person, -round(COST_SCALE * score))
    assignment.solve()
    return [assignment.right_mate(value) for value in range(len(scores))]
