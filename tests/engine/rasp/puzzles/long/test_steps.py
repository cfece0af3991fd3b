"""Long puzzles: oracles match the descriptions, correct programs pass, and exploits fail."""

from random import Random

import pytest

import engine
from engine.rasp import evaluate
from engine.rasp.puzzles.grading import (
    ERROR,
    OVER_BUDGET,
    OVER_LIMIT,
    SOLVED,
    WRONG,
    generate_hidden_tests,
    grade_program,
)
from engine.rasp.puzzles.long.steps import FAMILIES, parse_long_name, parse_step_descriptions
from engine.rasp.puzzles.puzzle import Size
from engine.rasp.puzzles.registry import get_puzzle
from tests.engine.rasp.puzzles.long.alternative_programs import TEXTBOOK, TIGHT
from tests.engine.rasp.puzzles.long.exploits import generate_exploits
from tests.engine.rasp.puzzles.long.python_oracles import build_python_oracle, fill_template

SINGLE_STEP_NAMES = [f"long > {family}#1" for family in FAMILIES]


def build_alternative_solution(title, template):
    """Return a one-step puzzle, and its reference with that step replaced by `template`."""
    puzzle = get_puzzle(f"long > {title.split(',')[0]}#1")
    [step] = parse_long_name(puzzle.name)
    return puzzle, puzzle.reference + fill_template(template, step)


@pytest.mark.parametrize("name", [*SINGLE_STEP_NAMES, "long > stack#2 > route#3 > echo#4"])
def test_the_oracle_agrees_with_plain_python(name):
    scope, rng = {}, Random(0)
    exec(build_python_oracle(parse_long_name(name)), scope)
    for n in (7, 7, 7, 11, 13, 47, 101):
        x = rng.choices(range(n), k=n)
        assert get_puzzle(name).oracle(n, x) == scope["plain"](n, x)


@pytest.mark.parametrize("name", SINGLE_STEP_NAMES)
def test_the_reference_has_its_stated_size_and_the_description_round_trips(name):
    puzzle, [step] = get_puzzle(name), parse_long_name(name)
    result = grade_program(name, 0, puzzle.reference)
    assert (result.outcome, (result.layers, result.heads)) == (SOLVED, puzzle.size)
    assert parse_step_descriptions([step.family.format_description(step.parameters)]) == [step]


@pytest.mark.parametrize("title", TIGHT)
def test_other_styles_pass_within_the_references_size(title):
    puzzle, source = build_alternative_solution(title, TIGHT[title])
    assert grade_program(puzzle.name, 0, source, budget=puzzle.size).outcome == SOLVED


@pytest.mark.parametrize("title", TEXTBOOK)
def test_the_textbook_program_is_correct_but_over_budget(title):
    puzzle, source = build_alternative_solution(title, TEXTBOOK[title])
    assert grade_program(puzzle.name, 0, source).outcome == SOLVED
    assert grade_program(puzzle.name, 0, source, budget=puzzle.size).outcome == OVER_BUDGET


@pytest.mark.parametrize("family", ["automaton", "continuant"])
def test_a_scan_that_stops_one_doubling_short_fails(family):
    puzzle = get_puzzle(f"long > {family}#1")
    source = puzzle.reference.replace("(n - 1).bit_length()", "min(7, n)")
    assert grade_program(puzzle.name, 0, source).outcome == WRONG


def test_exploits_are_correct_on_short_inputs():
    """Piecewise exploits handle longer inputs. The tuple exploit is always rejected."""
    name = "long > shuffles#1"
    for title, source in generate_exploits(parse_long_name(name)):
        n = 13 if "," in title else 7
        x = Random(0).choices(range(n), k=n)
        if "tuple" not in title:
            assert evaluate(f"{source}\nsolve({n})", x) == get_puzzle(name).oracle(n, x), title


@pytest.mark.parametrize("family", ["shuffles", "cascade"])
def test_no_exploit_passes_with_the_largest_budget_slack(family):
    puzzle = get_puzzle(f"long > {family}#1")
    budget = Size(puzzle.size.layers + 2, puzzle.size.heads + 2)
    for title, source in generate_exploits(parse_long_name(puzzle.name)):
        if title != "one float":  # fits any budget, but is incorrect from n = 17
            outcome = grade_program(puzzle.name, 0, source, budget=budget).outcome
            assert outcome in (OVER_BUDGET, OVER_LIMIT, ERROR), title


def test_packing_into_one_float_loses_precision():
    name, x = "long > affine#1", Random(0).choices(range(17), k=17)
    source = dict(generate_exploits(parse_long_name(name)))["one float"]
    assert evaluate(f"{source}\nsolve(17)", x) != get_puzzle(name).oracle(17, x)


@pytest.mark.parametrize(
    ("name", "max_length"), [("long > hops#1", 509), ("long > shuffles#1", 251)]
)
def test_hidden_tests_are_within_the_stated_domain(name, max_length):
    domain = get_puzzle(name).domain
    assert f"from 7 to {max_length}." in domain and f"{max_length + 250} positions" in domain
    for seed in range(4):
        groups = generate_hidden_tests(name, seed)
        assert len(groups) == 3 and groups[0].arguments == (max_length,)
        assert sum(group.batch.size for group in groups) <= max_length + 250
        for (n,), cases, _ in groups:
            assert all(n % divisor for divisor in range(2, n))
            assert all(len(case.input) == n > max(case.input) for case in cases)


@pytest.mark.parametrize(
    "name", ["long", "long > hops", "long > hop#1", "long > hops#01", "long > hops#1 > hops#2"]
)
def test_an_invalid_long_puzzle_name_is_rejected(name):
    with pytest.raises(engine.InputError, match="unknown puzzle"):
        get_puzzle(name)
