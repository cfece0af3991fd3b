"""The base URL of a model's server and the variable that holds its key, validated before a run."""

import ipaddress
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from engine.errors import InputError
from engine.evaluation.errors import ErrorCode

URL_VARIABLE = "OPENAI_BASE_URL"
KEY_VARIABLE = "OPENAI_API_KEY"


@dataclass(frozen=True)
class Endpoint:
    """A base URL and the name of the API key's variable.

    It never holds the key, so it is safe to save and print.
    """

    url: str
    key_variable: str = KEY_VARIABLE

    @property
    def key(self) -> str:
        """The API key, without the line ending of a file that it was read from, or ""."""
        return os.environ.get(self.key_variable, "").strip()

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        with suppress(ValueError):
            address = ipaddress.ip_address(host)
            return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0
        return host == "localhost"

    def get_advice(self, code: ErrorCode) -> str:
        """Return a sentence on what to check after an error with `code`, or ""."""
        match code:
            case ErrorCode.AUTHENTICATION if self.key:
                return f"Check the key in {self.key_variable}."
            case ErrorCode.AUTHENTICATION:
                return (
                    f"The server requires a key: set {self.key_variable}, "
                    "or name another variable with -k."
                )
            case ErrorCode.NOT_FOUND:
                return (
                    "Check the model's name, and that the URL is the API's base, "
                    "which usually ends in /v1."
                )
        return ""


def resolve_endpoint(base_url: str | None, key_variable: str | None) -> Endpoint:
    """Return the validated endpoint. No connection is opened, and there is no default host.

    Args:
        base_url: The API's base URL, or None for the value of `OPENAI_BASE_URL`.
        key_variable: The environment variable that holds the key, or None for `OPENAI_API_KEY`.

    Raises:
        InputError: The URL is missing or malformed, or the key is malformed, or it is missing and
            the host is not loopback. The message omits any value that may be a key.
    """
    base_url = base_url or os.environ.get(URL_VARIABLE)
    if not base_url:
        raise InputError(
            f"a model (-m) requires a base URL: pass -b URL or set {URL_VARIABLE}, "
            f"and put the API key, if there is one, in {KEY_VARIABLE}"
        )
    endpoint = Endpoint(_normalize_base_url(base_url), key_variable or KEY_VARIABLE)
    if endpoint.key:
        if not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise InputError(
                f"the key in {endpoint.key_variable} has invalid characters; "
                "expected printable ASCII"
            )
    elif not re.fullmatch(r"[A-Z_][A-Z0-9_]*", endpoint.key_variable):
        raise InputError("-k takes the name of a variable that is set to the key, not the key")
    elif not endpoint.is_loopback:
        raise InputError(
            f"no API key for {endpoint.url}: set {endpoint.key_variable}, "
            "or name another variable with -k"
        )
    return endpoint


def _normalize_base_url(text: str) -> str:
    text = text.strip()
    if not _is_http_url(text):
        raise InputError("the base URL (-b) must look like http://127.0.0.1:8000/v1")
    url = urlsplit(text)
    if "@" in url.netloc or url.query or url.fragment:
        raise InputError(
            "the base URL (-b) is saved with the run, so it cannot have a password or a query; "
            "give the key with -k"
        )
    return url.geturl().rstrip("/").removesuffix("/chat/completions")


def _is_http_url(text: str) -> bool:
    if not text.isprintable() or re.search(r"[\s\\]", text):
        return False
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:  # a port out of range, or a malformed IPv6 address
        return False
