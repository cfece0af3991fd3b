"""Validation of `-b` and `-k`. No test here opens a connection."""

import os

import pytest

from engine.errors import InputError
from engine.evaluation.client.endpoint import resolve_endpoint
from engine.evaluation.errors import ErrorCode

URL = "http://127.0.0.1:8000/v1"


@pytest.fixture(autouse=True)
def clear_environment(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "0.0.0.0"])
def test_loopback_host_requires_no_key(host):
    assert resolve_endpoint(f"http://{host}:8000/v1", None).key == ""


def test_other_host_requires_key():
    with pytest.raises(InputError, match="set OPENAI_API_KEY"):
        resolve_endpoint("https://localhost.invalid/v1", None)


def test_base_url_has_no_default_except_environment_variable(monkeypatch):
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        resolve_endpoint(None, None)
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    assert resolve_endpoint(None, None).url == URL


@pytest.mark.parametrize("suffix", ["", "/", "/chat/completions", "\n"])
def test_base_url_is_normalized(suffix):
    assert resolve_endpoint(URL + suffix, None).url == URL


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1:8000",
        "ftp://127.0.0.1",
        "http://",
        "http://127.0.0.1:99999",
        "http://[::1",
        "http://a b",
    ],
)
def test_malformed_url_is_rejected(url):
    with pytest.raises(InputError, match="must look like"):
        resolve_endpoint(url, None)


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("http://me:secret@127.0.0.1/v1", None),
        ("http://127.0.0.1/v1?key=secret", None),
        (URL, "sk-secret"),
        (URL, "gsk_secret"),
    ],
)
def test_key_in_url_or_variable_name_is_rejected_and_not_printed(url, variable):
    with pytest.raises(InputError, match="-k") as error:
        resolve_endpoint(url, variable)
    assert "secret" not in str(error.value)


def test_key_is_stripped_without_changing_environment(monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret\r\n")
    endpoint = resolve_endpoint(URL, "MY_KEY")
    assert (endpoint.key, os.environ["MY_KEY"]) == ("secret", "secret\r\n")
    assert "secret" not in repr(endpoint)


@pytest.mark.parametrize("key", ["sec\nret", "secret\u2026"])
def test_key_with_invalid_characters_is_rejected(monkeypatch, key):
    monkeypatch.setenv("MY_KEY", key)
    with pytest.raises(InputError, match="MY_KEY has invalid characters"):
        resolve_endpoint(URL, "MY_KEY")


def test_advice_depends_on_code_and_on_whether_key_is_set(monkeypatch):
    endpoint = resolve_endpoint(URL, None)
    assert "requires a key: set OPENAI_API_KEY" in endpoint.get_advice(ErrorCode.AUTHENTICATION)
    assert "/v1" in endpoint.get_advice(ErrorCode.NOT_FOUND)
    assert endpoint.get_advice(ErrorCode.SERVER) == ""
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert endpoint.get_advice(ErrorCode.AUTHENTICATION) == "Check the key in OPENAI_API_KEY."
