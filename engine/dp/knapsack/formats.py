"""Parses the published knapsack file layouts. Each lists a value before its weight."""

import re
from typing import NamedTuple

from engine.dp.shared.instance import MAX_ENTRIES
from engine.errors import InputError
from engine.game import Problem

PISINGER_NAME_PREFIX = "knapPI_"

_NUMBER = re.compile(r"\+?([0-9]{1,30})(?:\.0*)?")
_LINE = re.compile(r".*\n?")
_TOKEN = re.compile(r"\S+")
_CSV_HEADER = re.compile(r"(?<!\S)(\S++)\s++n[ \t]++(\S++)\s++c[ \t]++(\S++)")
_CSV_METADATA = re.compile(r"(?:z|time)\s++\S++|-*")
_MAX_NUMBERS = 2 + 3 * MAX_ENTRIES


class _Line(NamedTuple):
    number: int
    token_count: int


def is_knapsack_text(text: str) -> bool:
    """Return whether the non-empty `text` starts with integers or a Pisinger instance name.

    Published instances have arbitrary file names, so the suffix does not identify them.
    """
    tokens = text.split(maxsplit=3)[:3]
    return all(map(str.isdecimal, tokens)) or tokens[0].startswith(PISINGER_NAME_PREFIX)


def parse_knapsacks(text: str) -> Problem | list[Problem]:
    """Return the one problem of a numeric layout, or all those of Pisinger's CSV layout.

    Raises:
        InputError: `text` matches no layout.
    """
    headers = list(_CSV_HEADER.finditer(text)) if _CSV_HEADER.match(text.lstrip()) else []
    if not headers:
        return parse_numeric_layout(text)
    ends = [*(header.start() for header in headers[1:]), len(text)]
    problems, line, offset = [], 1, 0
    for header, end in zip(headers, ends, strict=True):
        line, offset = line + text.count("\n", offset, header.end()), header.end()
        problems.append(_parse_csv_instance(header, text[header.end() : end], line))
    return problems


def parse_numeric_layout(text: str) -> Problem:
    """Return the problem in `text`, in kplib's, Pisinger's, Jooken's or Stanford's layout.

    kplib's is n, the capacity and n pairs. Pisinger's adds a line of n 0s and 1s, which is a
    solution. Jooken's is n, then n lines of an id, a value and a weight, and the capacity last.
    Stanford's is a line with the capacity and n, then n lines of one pair.

    Raises:
        InputError: `text` matches no layout, or matches two with different meanings.
    """
    numbers, lines = _tokenize_numbers(text)
    if len(numbers) < 2:
        raise InputError(f"expected the number of items and the capacity first, got {numbers}")
    count, widths = numbers[0], [line.token_count for line in lines]
    if widths[:2] == [1, 3] and (widths[-1] == 1 or len(numbers) != 2 + 2 * count):
        _check_jooken_layout(count, lines)
        return _build_problem(numbers[2:-1:3], numbers[3:-1:3], numbers[-1])
    pairs = numbers[2:]
    has_solution = (
        len(pairs) == 3 * count and widths[-1] == count and set(pairs[2 * count :]) <= {0, 1}
    )
    is_capacity_first = set(widths) == {2} and len(pairs) == 2 * numbers[1]
    if has_solution and is_capacity_first:
        raise InputError(
            f"the header {count} {numbers[1]} may be capacity first, or the last line may be a "
            "solution; put the number of items and then the capacity on separate lines"
        )
    if is_capacity_first:
        return _build_problem(pairs[::2], pairs[1::2], numbers[0])
    if not has_solution and len(pairs) != 2 * count:
        raise InputError(
            f"{count} items need {2 * count} numbers after the capacity (a value and a weight "
            f"each), and then at most a line of {count} 0s and 1s; got {len(pairs)}. The header "
            f"may be capacity first: expected one line for it, then {numbers[1]} lines of one pair"
        )
    return _build_problem(pairs[: 2 * count : 2], pairs[1 : 2 * count : 2], numbers[1])


def _tokenize_numbers(text: str) -> tuple[list[int], list[_Line]]:
    """Return all the integers in `text`, and the token count of each non-blank line."""
    numbers: list[int] = []
    lines = []
    for line_number, line in enumerate(_LINE.finditer(text), 1):
        before = len(numbers)
        for token in _TOKEN.finditer(line[0]):
            numbers.append(_parse_int(token[0], line_number))
            if len(numbers) > _MAX_NUMBERS:
                raise InputError(f"the file is over the limit of {MAX_ENTRIES:,} items")
        if len(numbers) > before:
            lines.append(_Line(line_number, len(numbers) - before))
    return numbers, lines


def _check_jooken_layout(count: int, lines: list[_Line]) -> None:
    *items, last = lines[1:]
    if invalid := next((line for line in items if line.token_count != 3), None):
        raise InputError(
            f"line {invalid.number}: expected an id, a value and a weight, "
            f"got {invalid.token_count} numbers"
        )
    if last.token_count != 1:
        raise InputError(
            f"line {last.number}: expected only the capacity after the items, "
            f"got {last.token_count} numbers"
        )
    if len(items) != count:
        raise InputError(f"the first line says {count} items, but {len(items)} follow")


def _parse_csv_instance(header: re.Match[str], body: str, first_line: int) -> Problem:
    """Parse one instance. Its `body` has lines for `z` and `time`, then `id,value,weight,x`."""
    name, values, weights = header[1], [], []
    count, capacity = _parse_int(header[2], first_line - 1), _parse_int(header[3], first_line)
    for line_number, line in enumerate(_LINE.finditer(body), first_line):
        if len(cells := line[0].split(",", 4)) == 4:
            values.append(_parse_int(cells[1].strip(), line_number))
            weights.append(_parse_int(cells[2].strip(), line_number))
        elif not _CSV_METADATA.fullmatch(line[0].strip()):
            raise InputError(
                f"line {line_number}: expected id,value,weight,x, got {line[0].strip()[:40]!r}"
            )
    if len(values) != count:
        raise InputError(f"{name[:60]} says {count} items, but {len(values)} follow")
    return {"id": name} | _build_problem(values, weights, capacity)


def _parse_int(token: str, line_number: int) -> int:
    if not (number := _NUMBER.fullmatch(token)):
        raise InputError(f"line {line_number}: expected a non-negative integer, got {token[:40]!r}")
    return int(number[1])


def _build_problem(values: list[int], weights: list[int], capacity: int) -> Problem:
    return {"type": "knapsack", "weights": weights, "values": values, "capacity": capacity}
