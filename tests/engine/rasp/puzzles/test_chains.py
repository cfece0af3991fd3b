"""Tests of the chain puzzles."""

from itertools import product

import pytest

import engine
from engine.rasp.puzzles.chains import build_chain, list_shapes
from engine.rasp.puzzles.eval_puzzles import EVAL_PUZZLE_NAMES
from engine.rasp.puzzles.grading import SOLVED, generate_hidden_tests, grade_program
from engine.rasp.puzzles.registry import get_puzzle
from engine.seeding import rng_from

TRAIN = engine.load("transformerpuzzles", split="train")


@pytest.mark.parametrize(
    ("name", "sequence", "expected"),
    [
        ("letters > length", "abc", [3, 3, 3]),
        ("letters > histogram", "abaa", [3, 1, 3, 3]),
        ("letters > count:a", "aba", [2, 2, 2]),
        ("letters > running_count:a", "baba", [0, 1, 1, 2]),
        ("letters > prefix_parity:a", "abaa", [1, 1, 0, 1]),
        ("letters > pattern:aba", "ababa", [0, 0, 1, 0, 1]),
        ("letters > since:a", "bcabb", [1, 2, 0, 1, 2]),
        ("letters > reverse", "abc", "cba"),
        ("letters > rotate:4", "abc", "bca"),
        ("numbers > sort:descending", [1, 3, 1], [3, 1, 1]),
        ("numbers > rank", [5, 2, 5, 9], [1, 0, 1, 3]),
        ("letters > occurrence", "abaa", [1, 1, 2, 3]),
        ("letters > rare:2", "aaabbc", [3] * 6),
        ("letters > double_histogram", "aabbc", [2, 2, 2, 2, 1]),
        ("letters > induction", "abacaa", "abbcca"),
        ("letters > most_frequent", "cabba", "abc.."),
        ("numbers > running_sum > remainder:3", [2, 2, 2], [2, 1, 0]),
        ("numbers > running_max", [2, 1, 4], [2, 2, 4]),
        ("numbers > window_sum:2", [1, 2, 3], [1, 3, 5]),
        ("letters > swap:ab > reverse", "abc", "cab"),
        ("brackets > dyck1:()", "()())(", "PTPTFF"),
        ("brackets > shuffle_dyck:()[]", "([)]]", "PPPTF"),
        ("brackets > dyck2:()[]", "([])([)]", "PPPTPPFF"),
    ],
)
def test_the_oracle_matches_hand_computed_outputs(name, sequence, expected):
    assert get_puzzle(name).oracle(sequence) == list(expected)


@pytest.mark.slow
def test_the_reference_of_every_shape_of_one_or_two_stages_passes():
    for index, shape in enumerate([*list_shapes(1), *list_shapes(2), *list_shapes(3)[::200]]):
        name = shape.format_name(index % shape.variant_count)
        assert grade_program(name, index, build_chain(name).reference).outcome == SOLVED, name


def test_the_default_train_set_has_no_duplicate_and_no_eval_puzzle():
    names = {TRAIN.task(index).puzzle for index in range(0, TRAIN.size, 9)}
    assert len(names) == len(range(0, TRAIN.size, 9)) > 1000
    assert not names & set(EVAL_PUZZLE_NAMES)


def test_over_a_thousand_tasks_differ_in_what_they_compute():
    rng = rng_from("probes")
    probes = {
        "letters": ["".join(rng.choices("aabbccdef", k=n)) for n in (5, 12, 30, 64)],
        "numbers": [rng.choices(range(10), k=n) for n in (5, 12, 30, 64)],
    }
    behaviours = set()
    for index in range(1400):
        name = TRAIN.task(index).puzzle
        if inputs := probes.get(name.split()[0]):
            behaviours.add(repr(list(map(get_puzzle(name).oracle, inputs))))
    assert len(behaviours) > 1000


def test_no_task_is_solved_by_a_constant_or_the_identity():
    for index in range(80):
        cases = generate_hidden_tests(TRAIN.task(index).puzzle, 0)[0].cases
        assert len({x for case in cases for x in case.expected}) > 1
        assert any(case.expected != list(case.input) for case in cases)


def test_the_dyck2_oracle_is_correct_on_all_short_strings():
    puzzle = get_puzzle("brackets > dyck2:()[]")
    for characters in product("()[]", repeat=6):
        text = remainder = "".join(characters)
        for _ in range(3):
            remainder = remainder.replace("()", "").replace("[]", "")
        assert puzzle.oracle(text)[-1] == (
            "F" if remainder.strip("([") else "P" if remainder else "T"
        )


def test_hidden_tests_distinguish_nesting_from_interleaving():
    shuffled = get_puzzle("brackets > shuffle_dyck:()[]").reference
    assert grade_program("brackets > dyck2:()[]", 0, shuffled).outcome != SOLVED


@pytest.mark.parametrize("sizes", [[1], [2], [3]])
def test_the_stages_setting_selects_the_chain_length(sizes):
    game = engine.load("transformerpuzzles", split="train", stages=sizes)
    assert {game.task(i).facets["stages"] for i in (0, 50, 10**6)} == {str(sizes[0])}


@pytest.mark.parametrize(
    "name",
    [
        *["", "letters", "letters > nothing", "numbers > count:a", "letters > reverse > reverse"],
        *[
            "numbers > rank > histogram",
            "letters > induction > running_max",
        ],  # redundant first stage
    ],
)
def test_an_invalid_chain_name_returns_none(name):
    assert build_chain(name) is None
