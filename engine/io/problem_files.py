"""Reads problems from a user's problem files and from task files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.game import LocatedProblem, Problem
from engine.io.row_parser import parse_stored_task
from engine.io.storage import read_stored_rows
from engine.registry import TEXT_SUFFIXES, find_text_solver
from engine.validation import ENCODING, parse_json, prefix_errors

MAX_FILE_BYTES = 100_000_000


def read_problems(path: Path, env: str | None = None) -> list[LocatedProblem]:
    """Read every problem in a file.

    Args:
        path: A JSON, JSONL or Parquet file, or a file in a game's text format.
        env: If given, the tasks of other games in a task file are skipped.

    Returns:
        Each problem after its location, which names the file and any line or row.

    Raises:
        InputError: The file is unreadable or malformed, or has no problems.
    """
    problems = []
    for location, record in _read_records(path):
        with prefix_errors(location):
            if not (isinstance(record, dict) and record.keys() >= {"env", "task"}):
                problems.append((location, record))
                continue
            game_class, task = parse_stored_task(record)
            if env in (None, game_class.id):
                problems.append((location, {"id": task.id} | task.problem))
    if not problems:
        raise InputError(f"{path}: the file has no tasks" + (f" of {env}" if env else ""))
    return problems


def _read_records(path: Path) -> Iterator[tuple[str, Any]]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        yield from ((f"{path}, row {number}", row) for number, row in read_stored_rows(path))
        return
    with prefix_errors(str(path)):
        text = _read_text(path)
        if not text.strip():
            raise InputError("the file is empty, expected at least one problem")
        if suffix != ".jsonl":
            content = parse_json(text) if suffix == ".json" else _parse_text_format(text, suffix)
            if content == []:
                raise InputError("the list of problems is empty, expected at least one")
    if suffix == ".jsonl":
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                with prefix_errors(location := f"{path}, line {number}"):
                    record = parse_json(line)
                yield location, record
    elif isinstance(content, list):
        yield from ((f"{path}, problem {n}", problem) for n, problem in enumerate(content, 1))
    else:
        yield str(path), content


def _parse_text_format(text: str, suffix: str) -> Problem | list[Problem]:
    if (solver := find_text_solver(text, suffix)) is None:
        raise InputError(
            f"expected a file that ends in .json, .jsonl, .parquet, {', '.join(TEXT_SUFFIXES)} or "
            f"has a known text layout, got the suffix {suffix!r}"
        )
    return solver.parse_text(text)


def _read_text(path: Path) -> str:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"the file has {size:,} bytes, over the limit of {MAX_FILE_BYTES:,}")
        return path.read_text(encoding=ENCODING)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"not UTF-8 text at byte {error.start}; save it as UTF-8") from None
