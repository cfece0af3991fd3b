"""Terminal output: results go to stdout and everything else to stderr, with controls escaped."""

import json
import logging
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_CONTROL_CHARACTER = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)

PIPE_WIDTH = 10_000
"""The line width when stdout is not a terminal, so that each row stays on one line."""


def escape_control_characters(text: str) -> str:
    """Return `text` with each character that a terminal would interpret written as an escape."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def get_output_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPE_WIDTH


def print_status(text: str) -> None:
    print(escape_control_characters(text), file=sys.stderr, flush=True)


def print_error(text: str) -> None:
    print_status(f"Error: {text}")


def print_json(row: dict[str, Any]) -> None:
    print(json.dumps(row), flush=True)


class _StatusHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_status(record.getMessage())


@contextmanager
def print_engine_logs() -> Iterator[None]:
    """Print the engine's log messages, from the level INFO up, as status lines."""
    logger, handler = logging.getLogger("engine"), _StatusHandler()
    previous_level, previous_propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
        logger.propagate = previous_propagate
