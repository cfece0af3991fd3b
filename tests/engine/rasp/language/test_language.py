"""Compare the library with RASPy's recorded outputs and with an elementwise definition."""

import json
import math
import operator
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine.rasp
from engine.rasp import (
    RaspError,
    SOp,
    evaluate,
    indices,
    key,
    query,
    select,
    tokens,
    where,
)
from engine.rasp.language import attention

LIBRARY = {name: getattr(engine.rasp, name) for name in engine.rasp.__all__}


def test_agrees_with_raspy_in_output_and_layers(shared_data):
    lines = (shared_data / "raspy" / "programs.jsonl").read_text().splitlines()
    assert len(lines) == 800
    for row in map(json.loads, lines):
        result = eval(row["program"], dict(LIBRARY))(row["input"])
        assert (repr(result.toseq()), result.layer) == (repr(row["output"]), row["layers"]), row
        assert repr(evaluate(row["program"], row["input"])) == repr(row["output"]), row


ELEMENTS = [
    st.integers(-4, 4),
    st.booleans(),
    st.sampled_from([0.1, 0.7, -2.5, 3.0, math.inf, -math.inf]),
    st.sampled_from("ab1"),
    st.sampled_from([2**31 - 1, -(2**31) + 1, 2**31, 10**20, 1]),
    st.sampled_from([0, 1, True, 2.0]),
    st.sampled_from([0, "0", None, 1.5]),
]
BATCHES = st.sampled_from(ELEMENTS).flatmap(
    lambda element: st.lists(st.lists(element, max_size=20), min_size=1, max_size=3)
)
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
BINARY = [
    *COMPARISONS,
    *(operator.add, operator.sub, operator.truediv, operator.floordiv, operator.mod),
    *(operator.and_, operator.or_, operator.xor),
]
# Each expression is paired with its definition in terms of an element and its index.
SIDES = [
    (tokens, lambda x, i: x),
    (indices, lambda x, i: i),
    (indices % 3 - 1, lambda x, i: i % 3 - 1),
    (indices * 10**8, lambda x, i: i * 10**8),
    (indices / 2, lambda x, i: i / 2),
    (indices > 1, lambda x, i: i > 1),
    (where(indices % 2, tokens, 2), lambda x, i: x if i % 2 else 2),
    (where(True, "a", 0), lambda x, i: "a"),
]


def capture_result(compute):
    try:
        return repr(compute())
    except (TypeError, ZeroDivisionError):
        return "error"


def evaluate_side(side, row):
    return [side[1](x, i) for i, x in enumerate(row)]


@settings(max_examples=200)
@given(BATCHES, st.sampled_from(BINARY), st.sampled_from(SIDES), st.sampled_from(SIDES))
def test_operators_follow_python_for_each_element(rows, op, left, right):
    assert capture_result(lambda: op(left[0], right[0]).batch(rows)) == capture_result(
        lambda: [list(map(op, evaluate_side(left, row), evaluate_side(right, row))) for row in rows]
    )


KEY_QUERY_COMPARISONS = st.tuples(
    st.sampled_from(COMPARISONS), st.sampled_from(SIDES), st.sampled_from(SIDES)
)


@settings(max_examples=180)
@given(
    BATCHES,
    st.lists(KEY_QUERY_COMPARISONS, min_size=1, max_size=3),
    st.sampled_from([operator.and_, operator.and_, operator.or_]),
    st.sampled_from(SIDES),
    st.sampled_from([0, "_", -1.5]),
    st.booleans(),
)
def test_heads_follow_the_definition(rows, comparisons, join, summed, default, uses_predicate):
    def compute_expected(row):
        output = []
        for i in range(len(row)):
            selected = [
                value
                for j, value in enumerate(evaluate_side(summed, row))
                if reduce(join, [op(k[1](row[j], j), q[1](row[i], i)) for op, k, q in comparisons])
            ]
            has_multiple = len(selected) > 1
            output.append(
                reduce(operator.add, selected, 0) if has_multiple else [*selected, default][0]
            )
        return output

    selectors = [
        select(k[0], q[0], op) if uses_predicate else op(key(k[0]), query(q[0]))
        for op, k, q in comparisons
    ]
    program = reduce(join, selectors).value(summed[0], default)
    assert capture_result(lambda: program.batch(rows)) == capture_result(
        lambda: list(map(compute_expected, rows))
    )


def test_block_size_does_not_change_the_sums(monkeypatch):
    monkeypatch.setattr(attention, "_BLOCK_CELLS", 50)
    rows = [list(range(n)) for n in (40, 3, 0, 17, 33)]
    others = (key(indices) != query(indices)).value(tokens)
    assert others.batch(rows) == [[sum(row) - x for x in row] for row in rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + tokens", [4, 0, 3]),
        ("10 - 2 * tokens", [4, 12, 6]),
        ("tokens + [10, 20, 30, 40]", [13, 19, 32]),
        ("-tokens", [-3, 1, -2]),
        ("tokens // 2", [1, -1, 1]),
        ("abs(tokens) ** 2", [9, 1, 4]),
        ("round(tokens / 2)", [2, 0, 1]),
        ("sum([tokens, indices, 1])", [4, 1, 5]),
        ("~(tokens > 2)", [False, True, True]),
        ("~tokens", [-4, 0, -3]),
        ("(~(key(indices) == query(indices))).value(tokens)", [1, 5, 2]),
        ("(query(indices) < key(indices)).value(tokens)", [1, 2, 0]),
        ("(key(indices) < key(indices)).value(1)", [0, 1, 2]),
        ("(key(indices) - query(indices)).value(1)", [2, 2, 2]),
        ("(abs(key(indices) - query(indices)) <= 1).value(1)", [2, 3, 2]),
        ("(key(indices) < query(indices)).map(lambda cell: not cell).value(1)", [3, 2, 1]),
        ("(key(indices) <= query(indices)).value(tokens != 0)", [True, 2, 3]),
    ],
)
def test_an_expression_evaluates_to_the_expected_output(text, expected):
    assert repr(list(eval(text, dict(LIBRARY))([3, -1, 2]))) == repr(expected)
    assert repr(evaluate(text, [3, -1, 2])) == repr(expected)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("(tokens > 0) and (tokens < 2)", "write &"),
        ("(tokens > 0) or (tokens < 2)", "write &"),
        ("not tokens", "write &"),
        ("0 < tokens < 2", "(a < x) & (x < b)"),
        ("1 if tokens else 0", "where(test, a, b)"),
        ("tokens in [5]", "x.has(values)"),
        ("max(tokens, 1)", "SOp.zip(min, a, b)"),
        ("tokens == 'ab'", "one character"),
        ("where(indices == 0, '10', tokens)", "one character"),
        ("(tokens == [1, 2])([1, 2, 3])", "x.has(values)"),
        ("len(tokens)", ".value(1)"),
        ("tokens[0]", "selector.value(x)"),
        ("[x for x in tokens]", "x.map(f)"),
        ("int(tokens)", "x.map(int)"),
        ("[1, 2][indices]", "table[i]"),
        ("key(tokens) == 1", "query(0)"),
        ("query(tokens) == query(1)", "one key with one query"),
        ("key(tokens) == query(tokens) & key(indices) < query(indices)", "Parenthesise"),
        ("(key(1) == query(1)) & (tokens > 0)", "key(mask)"),
        ("(key(1) == query(1)).value(1, tokens)", "constant"),
        ("where(key(1) == query(1), 1, 0)", "selector.value(x)"),
        ("(tokens + 1)(indices)", "f(seq=g())"),
        ("SOp(lambda xs: xs)", "SOp.zip"),
    ],
)
def test_an_ambiguous_expression_raises_an_error_with_a_correction(text, advice):
    for run in (lambda: eval(text, dict(LIBRARY)), lambda: evaluate(text, [1])):
        with pytest.raises(RaspError) as raised:
            run()
        assert advice in str(raised.value)


def test_a_program_reports_its_layers_and_heads():
    length = (key(1) == query(1)).value(1)
    reverse = (key(indices) == query(length - 1 - indices)).value(tokens).name("reverse")
    assert (reverse.layers, reverse.heads) == (2, 2)
    result = SOp.zip(lambda x, n: x * n, reverse, length).input("ab")
    assert (result, result.layer, result.sels) == (["bb", "aa"], 2, ("reverse", "reverse"))
    assert reverse(reverse("abc")).val == list("abc")


def test_a_selector_matrix_is_indexed_by_source():
    assert (key(indices) < query(indices))("ab").val == [[False, True], [False, False]]


def test_arrays_empty_inputs_and_arbitrary_elements_are_accepted():
    assert evaluate("tokens + 1", np.arange(2)) == [1, 2]
    assert tokens("") == [] and tokens.batch([]) == []
    assert (np.int64(2) * tokens).batch(np.array([[1, 2], [3, 4]])) == [[2, 4], [6, 8]]
    assert (key(tokens) == query(tokens)).value(1)([(1, 2), "word", (1, 2)]) == [2, 1, 2]


@pytest.mark.parametrize("irregular", [[], ["", "ab"], ["ab", ""], ["\0"], ["", "a\0"], ["é"], [1]])
def test_a_long_input_with_irregular_elements_round_trips(irregular):
    sequence = [*"ab" * 60, *irregular, "c"]
    assert tokens(sequence) == sequence


def test_depth_and_magnitude_are_unlimited_outside_the_sandbox():
    assert reduce(operator.add, [1] * 3000, tokens)([0]) == [3000]
    assert (tokens * tokens * tokens * tokens)([2**30]) == [2**120]


@pytest.mark.parametrize(
    "elements",
    [
        [index % 7 + index / 2**18 for index in range(400)],
        [0.1 * index for index in range(400)],
        [2.0**53, 1.0, 1.0, -(2.0**53)] * 9,
        [2.0**52 - 1, 2.0**52 - 1, 3.0, -1.0, 1.0],
        [1e308, 1e308, -1e308],
        [5e-324, 1e-320, -5e-324],
        [-0.0, -0.0, 1.0, math.inf, -math.inf],
    ],
    ids=["packed", "inexact", "absorbed", "53 bits", "overflow", "subnormal", "special"],
)
def test_floats_are_summed_as_if_from_left_to_right(elements):
    actual = (key(indices) <= query(indices)).value(tokens)(elements)
    expected = [reduce(operator.add, elements[:end], 0) for end in range(2, len(elements) + 1)]
    assert repr(actual[1:]) == repr(expected)
