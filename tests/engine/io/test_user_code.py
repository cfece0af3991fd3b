import sys

import pytest

from engine.io.user_code import import_function


@pytest.fixture
def modules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "valid.py").write_text("number = 1\ndef double(x):\n    return 2 * x\n")
    (tmp_path / "bad_import.py").write_text("\nimport absent_library\n")
    (tmp_path / "bad_syntax.py").write_text("def f(:\n")
    yield
    sys.modules.pop("valid", None)


@pytest.mark.parametrize("name", ["valid:double", "valid.py:double"])
def test_a_function_is_found_from_the_current_directory(modules, name):
    assert import_function(name)(4) == 8


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("valid", "expected a module:function"),
        ("absent:f", "no module absent"),
        ("valid:triple", "no function triple"),
        ("valid:number", "no function number"),
        ("bad_import:f", r"your module raised .*absent_library.*\(bad_import.py, line 2\)"),
        ("bad_syntax:f", "your module raised SyntaxError"),
    ],
)
def test_import_failure_names_its_cause(modules, name, message):
    with pytest.raises(ValueError, match=message):
        import_function(name)
