"""Streaming readers and writers for the rows of a task file, in JSONL or Parquet."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from engine.errors import InputError
from engine.validation import ENCODING, parse_json, prefix_errors

MAX_LINE_BYTES = 100_000_000
ROW_GROUP_CHARS = 8_000_000
"""The approximate amount of text that is buffered and then written as one Parquet row group."""

Row = dict[str, Any]
StoredRow = bytes | Row
"""A Parquet row, or a JSONL line that is not yet parsed, so that an invalid one fails alone."""


# Writing


def get_row_writer(path: Path) -> Callable[[Iterable[Row], BinaryIO], None]:
    """Return the function that streams rows to an open file in the format of `path`'s suffix."""
    return _write_parquet if is_parquet(path) else _write_jsonl


def is_parquet(path: Path) -> bool:
    """Return whether `path` is Parquet or else JSONL. Any other suffix raises `InputError`."""
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", ".parquet"):
        raise InputError(f"{path}: a task file must end in .jsonl or .parquet, got {suffix!r}")
    return suffix == ".parquet"


def _write_jsonl(rows: Iterable[Row], file: BinaryIO) -> None:
    for row in rows:
        file.write(json.dumps(row).encode() + b"\n")


def _write_parquet(rows: Iterable[Row], file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    groups = _split_row_groups(map(_serialize_messages, rows))
    first = next(groups, None)
    if first is None:
        raise InputError("there are no rows to write")
    schema = _create_schema(first[0])
    # Statistics of long texts would only enlarge the footer, which stays in memory.
    with pq.ParquetWriter(file, schema, compression="zstd", write_statistics=False) as writer:
        for group in chain([first], groups):
            writer.write_table(pa.Table.from_pylist(group).cast(schema))


def _serialize_messages(row: Row) -> Row:
    return row | {"messages": list(map(json.dumps, row["messages"]))} if "messages" in row else row


def _split_row_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    char_count = 0
    for row in rows:
        group.append(row)
        prompt = row["prompt"]
        texts = [prompt] if isinstance(prompt, str) else [m["content"] or "" for m in prompt]
        replies = chain(row.get("messages", ()), row.get("completions", ()))
        char_count += sum(map(len, chain([row["task"]], texts, replies)))
        if char_count >= ROW_GROUP_CHARS:
            yield group
            group, char_count = [], 0
    if group:
        yield group


def _create_schema(row: Row) -> Any:
    """Return the schema that `datasets` infers for `row` in JSONL, so both load together."""
    import pyarrow as pa

    text = pa.string()
    non_string_types = {
        "format": pa.int64(),
        "prompt": pa.list_(pa.struct({"role": text, "content": text})),
        "messages": pa.list_(pa.json_()),
        "completions": pa.list_(text),
        "labels": pa.list_(pa.bool_()),
        "reward": pa.float64(),
        "solved": pa.bool_(),
    }
    if isinstance(row["prompt"], str):  # TRL's stepwise format
        del non_string_types["prompt"]
    return pa.schema({name: non_string_types.get(name, text) for name in row})


# Reading


def read_stored_rows(path: Path) -> Iterator[tuple[int, StoredRow]]:
    """Yield the 1-based line or row number and each row of `path`.

    Raise `InputError` if the file is invalid.
    """
    read_rows = _read_parquet_rows if is_parquet(path) else _read_jsonl_rows
    with prefix_errors(str(path)):
        try:
            with path.open("rb") as file:
                yield from read_rows(file)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror or error}") from None


def _read_jsonl_rows(file: BinaryIO) -> Iterator[tuple[int, StoredRow]]:
    for line_number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
        if len(line) > MAX_LINE_BYTES:
            raise InputError(
                f"line {line_number} is over the limit of {MAX_LINE_BYTES // 10**6} MB"
            )
        if line_number == 1 and b"\0" in line:
            raise InputError("not UTF-8 text; save it as UTF-8")
        if line.decode(ENCODING, "replace").strip():
            yield line_number, line


def _read_parquet_rows(file: BinaryIO) -> Iterator[tuple[int, StoredRow]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet_file = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        batches = parquet_file.iter_batches(batch_size=64, use_threads=False)
        yield from enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise InputError(f"not a readable Parquet file: {error}") from None


def parse_row(stored: StoredRow) -> Row:
    """Return `stored` as a dict, or raise `InputError` if it is not a UTF-8 JSON object."""
    if isinstance(stored, dict):
        return stored
    try:
        row = parse_json(stored.decode(ENCODING))
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None
    if not isinstance(row, dict):
        raise InputError(f"a row must be one JSON object on one line, got {type(row).__name__}")
    return row
