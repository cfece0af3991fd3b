"""Parsing one line of a results file: a batch API's output, or a row with a `completion`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from engine.errors import InputError
from engine.evaluation.client.error_parsing import classify_error, extract_error_message
from engine.evaluation.client.response_parsing import parse_completion, parse_usage
from engine.evaluation.errors import ErrorCode, RequestError
from engine.io.row_parser import get_cell
from engine.io.storage import Row

_TASK_COLUMNS = ("format", "env", "task")


@dataclass(frozen=True)
class BatchResult:
    cells: Row
    """The columns that `grade_transcript` needs besides the task: `completion` or `messages`."""
    usage: dict[str, int] = field(default_factory=dict)
    model: str | None = None


def get_result_id(row: Row) -> str:
    """Return the id of the task that `row` answers, or raise `InputError`."""
    for column in ("custom_id", "id"):
        if isinstance(value := get_cell(row, column), str | int):
            return str(value)
    raise InputError("a result needs a custom_id or an id")


def parse_result(row: Row) -> BatchResult:
    """Parse `row`: OpenAI's, vLLM's or Anthropic's batch output, or the engine's own format.

    Raises:
        RequestError: If the line records a failed request.
    """
    response, outcome = _get_object(row, "response"), _get_object(row, "result")
    status, body = response.get("status_code"), _get_object(response, "body")
    if get_cell(row, "error") or status not in (None, 200, "200"):
        raise _create_error(status, body.get("error") or get_cell(row, "error") or body)
    if outcome.get("type") in ("errored", "expired", "canceled"):
        raise _create_error(None, outcome.get("error") or f"the request was {outcome['type']}")
    if "choices" in response or "output" in response:  # the body itself, with no HTTP envelope
        body = response
    body = body or _get_object(outcome, "message")
    model = body.get("model") or get_cell(row, "model")
    model = model if isinstance(model, str) else None
    if response and "output" not in body:  # a chat completion, not a Responses object
        completion = parse_completion(body, None)
        return BatchResult({"completion": [completion.message]}, completion.usage, model)
    reply_cells = [get_cell(row, name) for name in ("completion", "messages") if name in row]
    if not body and reply_cells and all(cell is None for cell in reply_cells):
        raise RequestError(ErrorCode.MISSING, "its reply is null")
    cells = {name: value for name, value in row.items() if name not in _TASK_COLUMNS}
    source = body or _get_object(row, "completion") or row
    return BatchResult(
        {"completion": body} if body else cells, parse_usage(source.get("usage")), model
    )


def _get_object(row: Mapping[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := row.get(key), dict) else {}


def _create_error(status: object, error: object) -> RequestError:
    text = error if isinstance(error, str) else json.dumps(error, default=str)
    message = extract_error_message(text)
    if isinstance(status, int) and status != 200:
        return RequestError(classify_error(status, text), f"HTTP {status}: {message}", status)
    return RequestError(ErrorCode.UNKNOWN, message)
