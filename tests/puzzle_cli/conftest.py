import os
import sys

import pytest


@pytest.fixture(autouse=True, scope="session")
def shared_bytecode(tmp_path_factory):
    """Cache bytecode for subprocesses, even where `PYTHONDONTWRITEBYTECODE` is set."""
    with pytest.MonkeyPatch.context() as patch:
        if os.environ.get("PYTHONDONTWRITEBYTECODE"):
            patch.delenv("PYTHONDONTWRITEBYTECODE")
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        yield


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """Use an empty working directory, and unset the variables that name a real endpoint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "")
    for variable in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    yield
    sys.modules.pop("mine", None)
