"""Parsing JSON and validating models, with errors that name the location and the cause."""

import json
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from engine.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

ENCODING = "utf-8-sig"  # with or without a byte-order mark
MAX_ERRORS_SHOWN = 3


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Prefix `location` to the message of any `InputError` raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def parse_json(text: str) -> Any:
    """Parse `text`. Invalid JSON or a repeated key raises an `InputError` with its position."""
    try:
        return json.loads(text, object_pairs_hook=_build_unique_dict)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.rstrip() else ""
        raise InputError(f"not valid JSON at {line}column {error.colno}: {error.msg}") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("a number in the JSON has too many digits") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None


def _build_unique_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise InputError(f"the key {key!r} appears twice in one object")
        result[key] = value
    return result


def validate_model(model: type[Model], data: Any, noun: str = "field") -> Model:
    """Return `data` as a `model`, or raise `InputError`, which calls an unknown key a `noun`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        messages = [
            _describe_error(details, model, noun) for details in error.errors()[:MAX_ERRORS_SHOWN]
        ]
        raise InputError("; ".join(messages)) from None


def _describe_error(details: ErrorDetails, model: type[BaseModel], noun: str) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in details["loc"])
    location = "".join(steps).removeprefix(".")
    match details["type"]:
        case "extra_forbidden" if len(details["loc"]) == 1:
            allowed = (field.alias or name for name, field in model.model_fields.items())
            return f"unknown {noun} {location!r}; allowed: {', '.join(allowed)}"
        case "extra_forbidden":
            return f"unknown {noun} {location!r}"
        case "missing":
            return f"{location} is missing"
        case "value_error":
            cause = details["msg"].removeprefix("Value error, ")
        case _:
            message = details["msg"]
            cause = f"{message[0].lower()}{message[1:]}, got {reprlib.repr(details['input'])}"
    return f"{location}: {cause}" if location else cause
