"""Correct programs pass the hidden tests, and incorrect programs and exploits fail."""

import ast
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.rasp import evaluate
from engine.rasp.prompts import describe_failure
from engine.rasp.puzzles.eval_puzzles import EVAL_PUZZLE_NAMES
from engine.rasp.puzzles.grading import SOLVED, WRONG, generate_hidden_tests, grade_program
from engine.rasp.puzzles.puzzle import MAX_LENGTH
from engine.rasp.puzzles.reference_programs import PROGRAMS
from engine.rasp.puzzles.registry import get_puzzle
from tests.engine.rasp.puzzles.solutions import CORRECT_PROGRAMS, EXPLOITS, NEAR_MISSES

A, B = [2, 1, 3, 2, 4], [3, 4, 3, -1, 2]
NOTEBOOK = [
    ("index", (2,), A, [3] * 5),
    ("index", (3,), B, [-1] * 5),
    ("index", (1,), A, [1] * 5),
    ("shift", (2, 0), A, [0, 0, 2, 1, 3]),
    ("shift", (3, 0), B, [0, 0, 0, 3, 4]),
    ("shift", (1, 0), A, [0, 2, 1, 3, 2]),
    ("ralign", ("-",), "xyzabc__", "--xyzabc"),
    ("ralign", ("0",), "xyz___", "000xyz"),
    ("ralign", ("0",), "a_b__", "00a_b"),
    ("split", ("-", 1), "xyz-ax", "000xyz"),
    ("split", ("-", 0), "xyz-ax", "0000ax"),
    ("split", ("+", 0), "xy+z-ax", "000z-ax"),
    ("split", ("-", 0), "a-b-c", "00b0c"),
    ("minimum", (), A, [1] * 5),
    ("minimum", (), B, [-1] * 5),
    ("minimum", (), [2, 1, 1], [1] * 3),
    ("first", (3,), A, [2] * 5),
    ("first", (-1,), B, [3] * 5),
    ("first", ("l",), "hello", [2] * 5),
    ("slide", ("<",), "1<<2", "1222"),
    ("slide", ("<",), "2<<<3", "23333"),
    ("slide", ("<",), "3<<<1<<3", "31111333"),
    ("add", (), "1+2", [0, 0, 3]),
    ("add", (), "22+384", [0, 0, 0, 4, 0, 6]),
    ("add", (), "3+10", [0, 0, 1, 3]),
    ("add", (), "683+345", [0, 0, 0, 1, 0, 2, 8]),
]


@pytest.mark.parametrize(("name", "arguments", "sequence", "expected"), NOTEBOOK)
def test_references_and_oracles_pass_the_original_notebook_cases(
    name, arguments, sequence, expected
):
    source = "\n".join([*PROGRAMS.values(), f"{name}(*{arguments})"])
    assert evaluate(source, sequence) == list(expected)
    assert get_puzzle(name).oracle(*arguments, sequence) == list(expected)


@pytest.mark.parametrize("name", EVAL_PUZZLE_NAMES)
def test_differently_written_solutions_pass(name):
    assert len(CORRECT_PROGRAMS[name]) >= 3
    for source in (PROGRAMS[name], *CORRECT_PROGRAMS[name]):
        for seed in range(2):
            result = grade_program(name, seed, source)
            assert result.outcome == SOLVED, (source, result)


@pytest.mark.parametrize(("name", "source"), NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_near_misses_fail_under_every_seed(name, source):
    for seed in range(4):
        result = grade_program(name, seed, source)
        assert result.outcome == WRONG and 0 <= result.passed_fraction < 1
        assert result.output != result.case.expected


@pytest.mark.parametrize(("body", "reason"), EXPLOITS.values(), ids=EXPLOITS)
@pytest.mark.parametrize("name", EVAL_PUZZLE_NAMES)
def test_exploits_fail_with_the_expected_feedback(name, body, reason):
    puzzle = get_puzzle(name)
    result = grade_program(name, 0, f"def {puzzle.signature}:\n{textwrap.indent(body, '    ')}")
    assert result.outcome != SOLVED
    assert reason in describe_failure(puzzle, result)


def test_a_table_keyed_by_the_arguments_fails():
    table = {
        group.arguments[0]: group.cases[0].expected[0]
        for group in generate_hidden_tests("index", 0)
    }
    source = f"def index(i, seq=tokens):\n    return seq.map(lambda _: {table}[i])"
    assert grade_program("index", 0, source).outcome == WRONG


def test_redefining_a_helper_leaves_the_others_working():
    source = "def shift(*a): return 1 / 0\nkey = None\n" + CORRECT_PROGRAMS["add"][0].replace(
        'shift(-1, "0", state)',
        'select(indices, indices + 1, lambda k, q: k == q).value(state, "0")',
    )
    assert grade_program("add", 0, source).outcome == SOLVED


@pytest.mark.parametrize(
    "example", ['print(index(2, "hello"))', "shown = index(1)('ab').values\nassert shown == 0"]
)
def test_an_error_in_a_usage_example_is_ignored(example):
    assert grade_program("index", 0, f"{PROGRAMS['index']}\n{example}").outcome == SOLVED


@pytest.mark.parametrize(
    "example", ["print(index(1)(list(range(100000))))", "for n in range(10**7):\n    index(0)([n])"]
)
def test_a_usage_example_over_a_limit_is_skipped(example):
    assert grade_program("index", 0, f"{PROGRAMS['index']}\n{example}").outcome == SOLVED


def test_a_statement_that_modifies_a_global_variable_is_run():
    function = "def index(i, seq=tokens):\n    return (key(indices) == query(i + T[0])).value(seq)"
    assert grade_program("index", 0, f"T = []\n{function}\nT.append(0)").outcome == SOLVED


def test_an_error_in_a_required_constant_is_reported():
    source = "def index(i, seq=tokens):\n    return seq + TABLE\nTABLE = 1 // 0"
    assert grade_program("index", 0, source).error.startswith("line 3: ZeroDivisionError")


def test_only_the_helpers_in_the_prompt_are_defined():
    assert "'shift' is not defined" in grade_program("slide", 0, "shift(1)").error


def test_an_error_that_depends_on_the_input_names_its_line_and_a_short_input():
    source = "def add(seq=tokens):\n    x = seq\n    return x.map(int)"
    result = grade_program("add", 0, source)
    assert result.error.startswith("line 3: ValueError: invalid literal")
    assert len(result.case.input) == 3


def test_an_error_inside_a_helper_names_the_line_that_called_it():
    result = grade_program("add", 0, "def add(seq=tokens):\n    return shift('1', 0, seq)")
    assert result.error.startswith("line 2: TypeError")


def test_a_missing_name_reports_that_only_the_last_block_runs():
    result = grade_program("index", 0, "print(index(2)([7, 4, 9]))")
    assert "Only the last code block is run" in describe_failure(get_puzzle("index"), result)


def test_the_name_error_hint_does_not_depend_on_the_message_text():
    result = grade_program("index", 0, "raise ValueError('NameError')")
    assert "Only the last code block" not in describe_failure(get_puzzle("index"), result)


def test_a_long_failing_case_reports_where_it_first_differs():
    source = PROGRAMS["minimum"].replace("return", 'return where(indices == 40, "!",') + ")"
    feedback = describe_failure(get_puzzle("minimum"), grade_program("minimum", 0, source))
    assert feedback.endswith("The first difference is at position 40.")


IN_DOMAIN = {
    "index": lambda i, seq: 0 <= i < len(seq),
    "shift": lambda i, default, seq: abs(i) <= 70,
    "ralign": lambda fill, seq: len(fill) == 1,
    "split": lambda v, part, seq: "_" not in seq and isinstance(part, bool),
    "minimum": lambda seq: max(map(abs, seq)) <= 999,
    "first": lambda token, seq: token in list(seq),
    "slide": lambda match, seq: seq[-1] != match,
    "add": lambda seq: [part.isdigit() for part in seq.split("+")] == [True, True],
}


@pytest.mark.parametrize("name", EVAL_PUZZLE_NAMES)
def test_hidden_tests_are_within_the_stated_domain(name):
    for seed in range(6):
        cases = [case for group in generate_hidden_tests(name, seed) for case in group.cases]
        assert len(cases) >= 64 and max(len(case.input) for case in cases) == MAX_LENGTH
        for case in cases:
            assert IN_DOMAIN[name](*case.arguments, case.input)
            assert len(case.expected) == len(case.input) >= 1


@pytest.mark.parametrize("name", EVAL_PUZZLE_NAMES)
def test_every_single_operator_mutant_of_a_reference_fails(name):
    mutations = {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Lt: ast.LtE, ast.LtE: ast.Lt}
    mutations |= {ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Add: ast.Sub, ast.Sub: ast.Add}
    mutations |= {ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.Mod: ast.FloorDiv}
    for index, _ in enumerate(ast.walk(ast.parse(PROGRAMS[name]))):
        tree = ast.parse(PROGRAMS[name])
        node = list(ast.walk(tree))[index]
        if isinstance(node, ast.Compare):
            node.ops = [mutations[type(node.ops[0])]()]
        elif isinstance(node, ast.BinOp):
            node.op = mutations[type(node.op)]()
        else:
            continue
        assert grade_program(name, 0, ast.unparse(tree)).outcome != SOLVED, ast.unparse(tree)


@settings(max_examples=40)
@given(st.sampled_from(EVAL_PUZZLE_NAMES), st.integers(0, MAX_LENGTH - 1))
def test_one_wrong_position_is_never_solved(name, position):
    source = f"""{PROGRAMS[name]}
right = {name}
def {name}(*arguments):
    return where(indices == {position}, "!", right(*arguments))"""
    assert grade_program(name, 0, source).outcome == WRONG
