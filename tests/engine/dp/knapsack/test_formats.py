import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.dp.knapsack.formats import parse_knapsacks
from engine.io.problem_files import read_problems
from tests.engine.dp.oracles import KNAPSACK, build_knapsack

PISINGER_TEXT = "3 5\n12 2\n10 1\n20 3\n1 0 1 \n"
JOOKEN_TEXT = "3\n0 12 2\n1 10 1\n2 20 3\n5\n"
PISINGER_CSV = (
    "knapPI_1_3_20_{}\nn 3\nc 5\nz 32\ntime 0.00\n1,12,2,1\n2,10,1,0\n3,20,3,1\n-----\n\n"
)


@pytest.mark.parametrize(
    "text",
    [
        "\n3\n5\n\n12 2\n10 1\n20 3\n",
        "3 5\r\n12\t2.0\r\n 10 1 \r\n20 3",
        "3 5 12 2 10 1 20 3",
        "3\n5 12 2\n10 1 20 3",
        PISINGER_TEXT,
        PISINGER_TEXT.replace("\n", "\r\n\r\n"),
        JOOKEN_TEXT,
        "5 3\n12 2\n10 1\n20 3\n",
        JOOKEN_TEXT.replace("\n", " \r\n\n"),
    ],
)
def test_each_layout_is_parsed(text):
    assert parse_knapsacks(text) == KNAPSACK


def test_line_breaks_disambiguate_layouts():
    assert parse_knapsacks("1 7\n5 3\n1") == build_knapsack([3], [5], 7)
    assert parse_knapsacks("1\n7 5 3\n1") == build_knapsack([3], [5], 1)


@pytest.mark.parametrize("name", ["test.in", "knapPI_1_3_20_1", "a.txt", "a.kp"])
@pytest.mark.parametrize("text", [PISINGER_TEXT, JOOKEN_TEXT])
def test_layout_is_detected_under_any_file_name(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    assert [engine.solve(problem)["value"] for _, problem in read_problems(path)] == [32]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_pisinger_csv_yields_named_instances(tmp_path, newline):
    (path := tmp_path / "set.csv").write_text(
        PISINGER_CSV.format(1) + PISINGER_CSV.format(2), newline=newline
    )
    problems = [problem for _, problem in read_problems(path)]
    assert problems == [{"id": f"knapPI_1_3_20_{number}"} | KNAPSACK for number in (1, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3", "expected the number of items"),
        ("2 5\n12 2\n", "2 items need 4 numbers"),
        ("9 4\n12 2\n10 1\n20 3", "may be capacity first.*4 lines"),
        ("9\n3\n12 2\n10 1\n20 3", "may be capacity first"),
        ("2 3\n12 2\n10 1\n1 1", "may be capacity first, or the last line may be a solution"),
        ("1 5\n12 2\n2", "got 3"),
        ("2 5\n12 2 1\n1 1 1", "got 6"),
        ("2 5\n12 2\n10 1\n1 1\n1", "got 7"),
        ("1 5\n\n12 -2\n", "line 3: .*'-2'"),
        ("1 5\n1.5 2", "line 2: .*'1.5'"),
        ("1 5\n" + "9" * 5000 + " 2", "line 2"),
        (JOOKEN_TEXT.replace("1 10 1", "10 1"), "line 3: expected an id.*got 2 numbers"),
        (JOOKEN_TEXT.removesuffix("5\n"), "line 4: expected only the capacity"),
        (JOOKEN_TEXT.replace("1 10 1\n", ""), "says 3 items, but 2 follow"),
        (PISINGER_CSV + PISINGER_CSV.replace("2,10,1,0", "2,10,x,0"), "line 17: .*'x'"),
        (PISINGER_CSV.replace("2,10,1,0", "2;10;1;0"), "line 7: expected id,value,weight,x"),
        (PISINGER_CSV.replace("2,10,1,0\n", ""), "says 3 items, but 2 follow"),
    ],
)
def test_malformed_file_error_names_cause(text, message):
    with pytest.raises(engine.InputError, match=message):
        parse_knapsacks(text)


@given(st.text() | st.text("0123 \n.-"))
def test_arbitrary_text_parses_or_raises_input_error(text):
    try:
        problem = parse_knapsacks(text)
    except engine.InputError as error:
        assert any(word in str(error) for word in ("line", "items"))
    else:
        assert len(problem["weights"]) == len(problem["values"])
        assert len(problem["weights"]) in map(float, text.split()[:2])
