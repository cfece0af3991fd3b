import random
import re
from collections import Counter
from functools import cache
from statistics import correlation

import pytest

from engine.csp.english.puzzle_text import parse_puzzle_text, render_puzzle
from engine.csp.generation.parity_puzzles import ParityLevelSpec, generate_parity_puzzle
from engine.csp.levels import get_level_spec
from engine.csp.model.clues import Clue
from engine.csp.solvers.exact import solve_constraints
from tests.engine.csp.oracle import assignment_to_rows, iter_assignments, iter_parts

SENTENCE_PATTERNS = [
    r"Either .*, or .*, but not both",
    r".* if and only if .*",
    r"These are both true or both false: [^;]*; [^;]*",
    r"Exactly one or all three of these are true: [^;]*; [^;]*; [^;]*",
    r"Exactly two or none of these are true: [^;]*; [^;]*; [^;]*",
    r"If .*, then .*",
    r".*, or .*, or both",
]


@cache
def generate_samples(level, count):
    rng = random.Random(level)
    return [generate_parity_puzzle(get_level_spec(level), "eval", rng) for _ in range(count)]


def list_statements(problem):
    return [part for part in iter_parts(problem["clues"]) if "items" in part]


@pytest.mark.slow
def test_planted_solution_is_the_only_one_by_brute_force():
    spec = ParityLevelSpec(4, 2, {"two_way": 9, "three_way": 1}, range(1, 10**6))
    for seed in range(3):
        puzzle, solution, _ = generate_parity_puzzle(spec, "eval", random.Random(seed))
        problem = puzzle.to_problem()
        expected = [assignment_to_rows(problem, found) for found in iter_assignments(problem)]
        assert expected == [puzzle.to_rows(solution)]


@pytest.mark.parametrize("level", [15, 17, 20])
def test_no_pair_of_items_occurs_in_two_statements(level):
    for puzzle, _, _ in generate_samples(level, 3):
        pairs = [frozenset(part["items"]) for part in list_statements(puzzle.to_problem())]
        assert len(set(pairs)) == len(pairs)


@pytest.mark.parametrize("level", [15, 17, 20])
def test_items_occur_about_equally_often(level):
    for puzzle, _, _ in generate_samples(level, 3):
        counts = Counter(item for clue in puzzle.clues for item in clue.get_items())
        assert len(counts) == len(puzzle.values)
        assert max(counts.values()) - min(counts.values()) <= 5


def test_no_single_clue_decides_a_statement_of_a_conditional():
    for puzzle, _, _ in generate_samples(15, 3):
        conditionals = [clue for clue in puzzle.clues if clue.type == "any"]
        assert conditionals
        for conditional in conditionals:
            literals = [*conditional.of, *(Clue("none", of=(part,)) for part in conditional.of)]
            for other in set(puzzle.clues) - {conditional}:
                for literal in literals:
                    constraints = puzzle.compile_clue(other) + puzzle.compile_clue(literal)
                    assert solve_constraints(puzzle, constraints, max_solutions=1)


def test_frequency_and_side_of_an_item_are_uncorrelated_with_its_house():
    houses, frequencies, sides = [], [], []
    for puzzle, solution, _ in generate_samples(15, 60):
        statements = list_statements(puzzle.to_problem())
        comparisons = [part["items"] for part in statements if part["type"] == "left_of"]
        for house, row in enumerate(puzzle.to_rows(solution)):
            for label in (f"{category}:{value}" for category, value in row.items()):
                houses.append(house)
                frequencies.append(sum(label in part["items"] for part in statements))
                sides.append(sum((label == b) - (label == a) for a, b in comparisons))
    distances = [abs(house - 2) for house in houses]
    # With 1,500 items, 0.08 is three standard errors.
    for statistic, position in [(frequencies, houses), (frequencies, distances), (sides, houses)]:
        assert abs(correlation(statistic, position)) < 0.08


def test_every_sentence_form_occurs_and_is_parsed_back():
    puzzles = [sample.puzzle for sample in generate_samples(17, 3)]
    texts = [*map(render_puzzle, puzzles)]
    assert [*map(parse_puzzle_text, texts)] == puzzles
    for pattern in SENTENCE_PATTERNS:
        assert re.search(rf"^\d+\. {pattern}\.$", "\n".join(texts), re.MULTILINE), pattern


def test_every_clue_starts_with_a_capital_letter():
    text = "\n".join(render_puzzle(sample.puzzle) for sample in generate_samples(15, 60))
    assert re.search(r"^\d+\. There is exactly .* if and only if ", text, re.MULTILINE)
    assert not re.search(r"^\d+\. [^A-Z]", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("sentence", "true_counts"),
    [
        ("{} if and only if {}", {0, 2}),
        ("These are both true or both false: {}; {}", {0, 2}),
        ("Exactly one or all three of these are true: {}; {}; {}", {1, 3}),
        ("Exactly two or none of these are true: {}; {}; {}", {0, 2}),
    ],
)
def test_parity_sentence_holds_for_the_stated_numbers_of_true_statements(sentence, true_counts):
    pairings = [("Pet", "cat"), ("Drink", "tea"), ("Food", "soup")][: sentence.count("{}")]
    categories = [f"- {category}: {value}, no{value}" for category, value in pairings]
    clue = sentence.format(*(f"Ann goes with {value}" for _, value in pairings))
    text = "\n".join(["Categories:", "- Name: Ann, Bo", *categories, "Clues:", clue])
    assignments = [*iter_assignments(parse_puzzle_text(text).to_problem())]
    assert len(assignments) == 2 ** (len(pairings) - 1)
    assert true_counts == {
        sum(found["Name:Ann"] == found[f"{category}:{value}"] for category, value in pairings)
        for found in assignments
    }
