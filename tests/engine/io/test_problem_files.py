import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.io import problem_files
from engine.io.problem_files import read_problems

LCS = {"type": "lcs", "a": "A\u2028B", "b": "BA"}
LINE = json.dumps(LCS, ensure_ascii=False)


def write_and_read(directory, name, content):
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [problem for _, problem in read_problems(path)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", f"\ufeff{LINE}\r\n\r\n  \r\n{LINE}"),
        ("a.JSONL", f"{LINE}\n{LINE}\n"),
        ("a.json", "\ufeff" + json.dumps([LCS, LCS], indent=2)),
    ],
)
def test_bom_crlf_and_uppercase_suffix_are_accepted(tmp_path, name, content):
    assert write_and_read(tmp_path, name, content) == [LCS, LCS]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", f"{LINE}\n\n{{oops}}", r"a\.jsonl, line 3: not valid JSON at column 2"),
        ("a.json", '{\n"a": }', "line 2, column 6"),
        ("a.json", '{"a": 1, "a": 2}', "'a' appears twice"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[]", "empty"),
        ("a.jsonl", "\n", "empty"),
        ("a.json", LINE.encode("utf-16"), "save it as UTF-8"),
        ("a.csv", LINE, r"ends in \.json, \.jsonl"),
    ],
    ids=range(8),
)
def test_malformed_file_error_names_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        write_and_read(tmp_path, name, content)


def test_missing_or_oversized_file_raises_input_error(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="No such file"):
        read_problems(tmp_path / "absent.json")
    monkeypatch.setattr(problem_files, "MAX_FILE_BYTES", 10)
    with pytest.raises(ValueError, match="over the limit"):
        write_and_read(tmp_path, "a.json", LINE)


@given(st.sampled_from([".json", ".jsonl", ".kp", ".txt"]), st.binary() | st.text('[]{}":,01 \n'))
def test_arbitrary_bytes_parse_or_error_names_file(tmp_path_factory, suffix, content):
    try:
        assert write_and_read(tmp_path_factory.getbasetemp(), f"any{suffix}", content)
    except InputError as error:
        assert f"any{suffix}" in str(error)
