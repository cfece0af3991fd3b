"""Tasks as requests for OpenAI's Batch API."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.io.atomic_write import write_atomically
from engine.io.storage import Row


class BatchWriter:
    """Writes requests to `NAME.jsonl`, and their tasks, which hold answers, to `NAME.tasks.jsonl`.

    Raises:
        InputError: If `path` does not end in `.jsonl`, or `model` is missing.
    """

    def __init__(self, path: Path, model: str | None, sampling: Mapping[str, Any]) -> None:
        if path.suffix.lower() != ".jsonl":
            raise InputError(f"{path}: a batch file ends in .jsonl")
        if not model:
            raise InputError("--format openai-batch needs the model's name: give it with -m")
        self.path, self.tasks_path = path, path.with_suffix(".tasks.jsonl")
        # OpenAI's reasoning models refuse `max_tokens`, and a batch cannot fall back.
        self._parameters = {"model": model} | {
            "max_completion_tokens" if name == "max_tokens" else name: value
            for name, value in sampling.items()
        }

    def write_rows(self, task_rows: Iterable[Row]) -> None:
        """Write `task_rows` to both files. Raise `InputError` if it is empty or repeats an id."""
        ids: set[str] = set()
        with write_atomically(self.path) as requests, write_atomically(self.tasks_path) as tasks:
            for row in task_rows:
                if row["id"] in ids:
                    raise InputError(f"a batch needs unique ids, but two tasks have {row['id']!r}")
                ids.add(row["id"])
                tasks.write(json.dumps(row).encode() + b"\n")
                requests.write(json.dumps(self._build_request(row)).encode() + b"\n")
            if not ids:
                raise InputError(
                    "a batch holds one reply for each task, and all of these take several turns; "
                    "evaluate them with `puzzles eval`"
                )

    def _build_request(self, task_row: Row) -> Row:
        return {
            "custom_id": task_row["id"],
            "method": "POST",
            "url": "/v1/chat/completions",
            "body": self._parameters | {"messages": task_row["prompt"]},
        }
