"""The native format: `metadata.json`, and an `EpisodeResult` on each line of `episodes.jsonl`.

The episodes file is appended to as episodes finish. A line supersedes an earlier one with the same
variant, index and rollout that has no score.
"""

import fcntl
import itertools
import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from engine.errors import InputError, RunError
from engine.evaluation.saved_runs.metadata import RUN_FORMAT, RunMetadata
from engine.io.atomic_write import write_atomically
from engine.metrics.episode_result import EpisodeResult
from engine.validation import ENCODING, parse_json, prefix_errors, validate_model

METADATA_FILE, EPISODES_FILE, LOCK_FILE = "metadata.json", "episodes.jsonl", ".lock"
UNSCHEDULED_FILE = "unscheduled.jsonl"
"""The file of the episodes that a resumed adaptive run no longer counts."""

_EPISODE_ADAPTER = TypeAdapter(EpisodeResult)


def write_run(directory: Path, metadata: RunMetadata, episodes: Iterable[EpisodeResult]) -> None:
    """Replace the run in `directory`. `episodes` may be streaming from its old file."""
    directory.mkdir(exist_ok=True)
    # The episodes come first, since the metadata file is what marks a run of this format.
    with write_atomically(directory / EPISODES_FILE) as file:
        file.writelines(map(_serialize_episode, episodes))
    with write_atomically(directory / METADATA_FILE) as file:
        file.write(metadata.model_dump_json(indent=2).encode())


def append_episode(directory: Path, episode: EpisodeResult, file_name: str = EPISODES_FILE) -> None:
    """Append `episode` to `file_name` in `directory`, or raise `RunError` if writing fails."""
    path = directory / file_name
    try:
        with path.open("ab") as file:
            file.write(_serialize_episode(episode))
    except OSError as error:
        raise RunError(f"{path} cannot be written: {error.strerror}") from None


def _serialize_episode(episode: EpisodeResult) -> bytes:
    # Python's own encoder escapes the lone surrogates that a reply may contain.
    return json.dumps(episode, default=vars, separators=(",", ":")).encode() + b"\n"


def read_metadata(directory: Path) -> RunMetadata:
    path = directory / METADATA_FILE
    with prefix_errors(str(path)):
        stored = parse_json(path.read_text(ENCODING, errors="replace"))
        if isinstance(stored, dict) and stored.get("format") != RUN_FORMAT:
            raise InputError(
                f"format is {stored.get('format')!r}; this version reads run format {RUN_FORMAT}"
            )
        return validate_model(RunMetadata, stored)


def read_episodes(directory: Path) -> Iterator[EpisodeResult]:
    """Yield the scored episodes in `directory` in file order, then the errors not superseded."""
    errors: dict[tuple[str, int, int], EpisodeResult] = {}
    path = directory / EPISODES_FILE
    for line_number, record in read_json_lines(path):
        with prefix_errors(f"{path}, line {line_number}"):
            episode = validate_episode(record)
        if episode.is_scored:
            errors.pop(episode.key, None)
            yield episode
        else:
            errors[episode.key] = episode
    yield from errors.values()


def validate_episode(record: object) -> EpisodeResult:
    """Return the episode that the JSON value `record` holds, or raise `InputError`."""
    try:
        episode = _EPISODE_ADAPTER.validate_python(record)
    except ValidationError as error:
        first = error.errors()[0]
        location = ".".join(map(str, first["loc"]))
        raise InputError(f"not a saved episode: {location}: {first['msg']}") from None
    if episode.index is None or episode.is_scored == (episode.error_code is not None):
        raise InputError("not a saved episode: expected an index, and a reward or an error_code")
    return episode


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield the number and value of each line of `path`, skipping an incomplete last line.

    A crash can leave such a line.
    """
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    with file:
        for line_number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                yield line_number, json.loads(line.decode(ENCODING))
            except (ValueError, RecursionError):
                if b"\n" not in line and b"\r" not in line:
                    return
                raise InputError(f"{path}, line {line_number}: not valid JSON") from None


def create_run_directory(parent: Path, policy_name: str) -> Path:
    """Create a directory under `parent`, named after the time and `policy_name`."""
    label = re.sub(r"[^A-Za-z0-9.]+", "-", policy_name)[-80:].strip("-.")
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for attempt in itertools.count(1):
            directory = parent / (name if attempt == 1 else f"{name}-{attempt}")
            try:
                directory.mkdir()
                break
            except FileExistsError:
                continue
    except OSError as error:
        raise InputError(f"cannot save in {parent} ({error.strerror}); choose with -o") from None
    return directory


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold an exclusive lock on `directory`, so a second process cannot play the same episodes."""
    with (directory / LOCK_FILE).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RunError(f"{directory} is still being written by another process") from None
        except OSError:  # some network file systems have no locks
            pass
        yield
