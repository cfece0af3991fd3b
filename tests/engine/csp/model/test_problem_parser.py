import copy
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from engine.csp.model.problem_parser import parse_puzzle
from tests.engine.csp.oracle import PETS, sample_nested_problem

EXACT = ["Name:Bob", "Pet:cat"]
LESS = {"type": "less", "items": ["Alice", "Bob"], "in": "Pet"}


def build_nested_clue(depth):
    return {"type": "one", "of": [build_nested_clue(depth - 1), LESS]} if depth else LESS


def build_modified_problem(path, value):
    problem = target = copy.deepcopy(PETS) | {"numbers": {"Pet": [4, 20, 300]}}
    for key in path[:-1]:
        target = target[key]
    target[path[-1]] = value
    return problem


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("clues", 1, "items", 1), "catt", "clue 2: 'catt' is not in any category; did you mean"),
        (("clues", 2, "type"), "unlike", "clue 3: unknown type 'unlike'; allowed: same"),
        (("clues", 0, "items"), ["Alice"], "clue 1: 'items' of the type same must be a list of 2"),
        (("clues", 0, "items"), ["red", "Color:red"], "clue 1: 'items' lists 'Color:red' twice"),
        (("clues", 0, "house"), 1, "clue 1: the type same has the unknown key 'house'"),
        (
            ("clues", 0),
            {"type": "at", "items": ["Bob"]},
            "clue 1: the type at is missing the key 'house'",
        ),
        (("clues", 0), {"type": "at", "items": ["Bob"], "house": 4}, "from 1 to 3, got 4"),
        (("clues", 0), {"type": "at", "items": ["Name:Bob"], "house": 0}, "from 1 to 3, got 0"),
        (("clues", 0), {"type": "at", "items": ["Name:Bob"], "house": True}, "got True"),
        (("clues", 0), {"type": "gap", "items": EXACT, "houses_between": 2}, "0 to 1, got 2"),
        (("clues", 0), {"type": "less", "items": EXACT}, "is missing the key 'in'"),
        (("clues", 0), {"type": "same", "items": EXACT[:1] * 2}, "lists 'Name:Bob' twice"),
        (("categories", "Pet"), ["cat", "dog"], "category 'Pet': has 2 values, but 'Name' has 3"),
        (("categories", "Pet"), ["cat", "dog", "cat"], "category 'Pet': lists 'cat' twice"),
        (("categories", "Pet"), ["cat", "dog", "red"], "clue 1: item 'red' is in several"),
        (("categories", "Name"), list(range(17)), "2 to 16 values"),
        (("clues",), PETS["clues"] * 300, "1200 entries, expected at most 1000"),
        (("categories",), {f"c{n}": [1, 2] for n in range(33)}, "2 to 32 names"),
        (("categories", "Pet", 0), "<think>", "'<think>' marks a reasoning block"),
        (("categories", "Pet", 0), "a [/THINK] b", "marks a reasoning block"),
        (("categories", "Pet", 0), "\u200d", "1 to 80 printable"),
        (("categories", "Pet", 0), "a\u202eb", "1 to 80 printable"),
        (("clues", 0, "text"), "So </think> it is.", "clue 1: '</think>' marks"),
        (("clues", 0, "text"), 7, "clue 1: text must be a string"),
        (("story",), "x" * 20_001, "story must be a string of at most 20,000"),
        (("numbers",), {"Age": [1, 2, 3]}, "numbers of 'Age': unknown category 'Age'"),
        (("numbers",), {"Pet": [1, 2]}, "numbers of 'Pet': expected a list of 3"),
        (("numbers",), {"Pet": [1, 2, True]}, "expected a number, got True"),
        (("numbers",), {"Pet": [1, 2, float("nan")]}, "expected a number from"),
        (("clues", 0), LESS | {"in": "Color"}, "'numbers' has none for 'Color'"),
        (("clues", 0), LESS | {"by": 0}, "by must be above 0"),
        (("clues", 0), {"type": "all_different", "items": ["Bob"]}, "a list of 2 to 16"),
        (("clues", 0), {"type": "any", "of": []}, "clue 1: 'of' must be a list of clues"),
        (("clues", 0), {"type": "all", "of": []}, "only in an all with text"),
        (("clues", 0), {"type": "one", "of": [LESS, {}]}, "clue 1: part 2: unknown type"),
        (("clues", 0), build_nested_clue(9), "nest at most 8 deep"),
        (("clues", 0), {"type": "any", "of": [LESS] * 128}, "the limit of 256"),
        (("clues",), [{"type": "any", "of": [LESS] * 127}] * 32, "clue 32: .* limit of 8,000"),
    ],
)
def test_invalid_problem_error_reports_location(path, value, message):
    with pytest.raises(engine.InputError, match=message):
        engine.solve(build_modified_problem(path, value))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)
PATHS = [("categories",), ("categories", "Pet"), ("categories", "Pet", 0), ("clues",)]
PATHS += [("clues", 0), ("clues", 0, "type"), ("clues", 0, "items"), ("clues", 0, "items", 0)]
PATHS += [
    ("numbers",),
    ("numbers", "Pet"),
    ("numbers", "Pet", 0),
    ("story",),
    ("clues", 0, "text"),
]


@settings(max_examples=200)
@given(st.sampled_from(PATHS), JSON)
def test_arbitrary_json_is_solved_or_raises_input_error(path, value):
    try:
        assert engine.solve(build_modified_problem(path, value))["solutions"] in (0, 1, 2)
    except engine.InputError as error:
        assert any(word in str(error) for word in ("clue", "categor", "numbers", "story"))


def test_problem_round_trips_through_puzzle():
    for seed in range(100):
        problem = sample_nested_problem(random.Random(seed)) | {"story": "Once.\n\nUpon a time."}
        problem["clues"][0]["text"] = "In my own words!"
        assert parse_puzzle(problem).to_problem() == problem


@pytest.mark.parametrize(
    "value", ["\u0645\u06cc\u200c\u0631\u0648\u0645", "\U0001f469\u200d\U0001f680"]
)
def test_zero_width_joiners_are_kept_in_values(value):
    assert (
        engine.solve(build_modified_problem(("categories", "Pet", 2), value))["rows"][2]["Pet"]
        == value
    )


def test_null_id_is_omitted_from_result():
    assert "id" not in engine.solve(PETS | {"id": None})


def test_circuit_size_is_linear_in_nesting_depth():
    (constraint,) = parse_puzzle(
        build_modified_problem(("clues",), [build_nested_clue(8)])
    ).get_constraints()
    assert len(constraint.circuit) < 10 * 8


def test_max_category_count_is_solved():
    categories = {f"c{c}": [f"v{c}-{v}" for v in range(4)] for c in range(32)}
    numbers = {name: list(range(4)) for name in categories}
    clues = [
        {"type": "less", "items": [f"v{c}-{v}", f"v{c}-{v + 1}"], "in": f"c{c - 1}"}
        for c in range(1, 32)
        for v in range(3)
    ]
    result = engine.solve({"categories": categories, "numbers": numbers, "clues": clues})
    assert result["solutions"] == 1
    assert result["rows"] == [
        {name: values[v] for name, values in categories.items()} for v in range(4)
    ]


def test_max_person_count_is_solved():
    names = [f"n{v}" for v in range(16)]
    categories_only = {
        "categories": {"Name": names, "Age": [*range(16)]},
        "numbers": {"Age": [*range(16)]},
    }
    clues = [{"type": "less", "items": pair, "in": "Age"} for pair in pairwise(names[::-1])]
    result = engine.solve(categories_only | {"clues": clues})
    assert result["solutions"] == 1
    assert [int(row["Age"]) for row in result["rows"]] == [*range(16)][::-1]


def test_house_labels_avoid_collision_with_house_category():
    clues = [{"type": "at", "items": ["Ann"], "house": 1}]
    for values, label in [(["red", "blue"], "House:1"), ([1, 2], "House_:1")]:
        categories_only = {"Name": ["Ann", "Bo"], "House": values}
        puzzle = parse_puzzle({"categories": categories_only, "clues": clues})
        assert puzzle.get_label(puzzle.get_house_item(1)) == label
