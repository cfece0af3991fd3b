import json
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from engine.evaluation.client.error_parsing import (
    classify_error,
    extract_error_message,
    is_context_overflow,
    parse_retry_after,
)
from engine.evaluation.errors import ErrorCode


@pytest.mark.parametrize(
    ("status", "text", "is_overflow"),
    [
        (400, "Input length (5000 tokens) exceeds the maximum allowed length (4090)", True),
        (400, "The input (5000 tokens) is longer than the model's context length", True),
        (400, "request (900 tokens) exceeds the available context size (512 tokens)", True),
        (None, "prompt is too long: 210000 tokens > 200000 maximum", True),
        (413, "<h1>413 Request Entity Too Large</h1>nginx", False),
        (413, "request_too_large: the request exceeds the maximum size in bytes", False),
        (429, "Rate limit reached; reduce the prompt length", False),
    ],
)
def test_context_overflow_is_distinguished_from_other_size_limits(status, text, is_overflow):
    assert is_context_overflow(status, text) == is_overflow
    assert (classify_error(status, text) is ErrorCode.CONTEXT_OVERFLOW) == is_overflow


@pytest.mark.parametrize(
    ("status", "text", "code"),
    [
        *((status, "", ErrorCode.TIMEOUT) for status in (408, 504, 524)),
        (502, "Upstream idle timeout exceeded", ErrorCode.TIMEOUT),
        (None, "The request timed out", ErrorCode.TIMEOUT),
        (400, "Unknown parameter: timeout", ErrorCode.INVALID_REQUEST),
        (400, '{"error": {"code": "content_filter"}}', ErrorCode.CONTENT_FILTER),
        (401, "", ErrorCode.AUTHENTICATION),
        (404, "", ErrorCode.NOT_FOUND),
        (429, "", ErrorCode.RATE_LIMIT),
        (409, "", ErrorCode.SERVER),
        (503, "", ErrorCode.SERVER),
        (None, "Something failed", ErrorCode.UNKNOWN),
    ],
)
def test_error_is_classified_by_status_and_text(status, text, code):
    assert classify_error(status, text) is code


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"error": {"message": "two\n  lines"}}, "two lines"),
        ([{"error": {"message": "in a list"}}], "in a list"),
        ({"detail": [{"msg": "Field required"}]}, "Field required"),
        (
            {"error": {"message": "outer", "metadata": {"raw": '{"error": "inner"}'}}},
            "outer: inner",
        ),
        ({"other": 1}, '{"other": 1}'),
    ],
)
def test_provider_message_is_extracted_from_json(body, message):
    assert extract_error_message(json.dumps(body)) == message


@pytest.mark.parametrize("text", ["word " * 10_000, "[" * 100_000], ids=["long", "nested"])
def test_extracted_message_is_bounded(text):
    assert extract_error_message(text) == f"{text[:500]}..."


def test_retry_after_is_parsed_from_date_seconds_or_milliseconds():
    date = formatdate(time.time() + 30, usegmt=True)
    assert parse_retry_after({"retry-after": date}) == pytest.approx(30, abs=5)
    assert parse_retry_after({"retry-after": "2", "retry-after-ms": "1500"}) == 1.5
    assert parse_retry_after({"retry-after": "soon"}) is None


@pytest.mark.slow
def test_parsing_modules_do_not_import_openai():
    modules = ("endpoint", "error_parsing", "redaction", "response_parsing")
    imports = ", ".join(f"engine.evaluation.client.{module}" for module in modules)
    program = f"import sys, {imports}; print('openai' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
