"""Parses a final answer: lines, bullets, labeled values, sentences, a Markdown table or JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from engine.csp.model.puzzle import Puzzle
from engine.csp.reply_parser.grid_layouts import flatten_layout
from engine.csp.reply_parser.grid_rows import GridLine, ItemOptions, Record, parse_grid_line
from engine.csp.reply_parser.house_numbers import find_numbered_houses
from engine.csp.reply_parser.steps import parse_steps
from engine.replies import unwrap_boxes
from engine.replies.qualifiers import (
    CONTEXT_CHARS,
    Link,
    classify_link,
    is_correction,
    is_negated,
    normalize_context,
)

Claims = dict[tuple[int, int], set[int]]
"""The items given to each (person, category), houses included. A correct cell has one."""
Assignment = tuple[int, ItemOptions]
"""A person, and a value that is given to them."""


@dataclass
class _AssignmentCollector:
    """Accumulates records, since a person's values may continue on the lines below their name."""

    from_rows: list[Assignment] = field(default_factory=list)
    from_sentences: list[Assignment] = field(default_factory=list)
    """The assignments from sentences.

    If there are also rows, these only fill the cells that rows leave empty.
    """
    person: int | None = None
    is_under_name_heading: bool = False
    has_house: bool = False
    pending: list[ItemOptions] = field(default_factory=list)
    """A house heading and the values under it, buffered until a person is named."""

    def add_record(self, record: Record, is_row: bool) -> None:
        person, values, houses = record
        houses = houses if is_row else []
        if person is not None:
            self.person, self.is_under_name_heading = person, is_row and not values
            values, self.pending = [*self.pending, *values, *houses], []
            self.has_house = self.is_under_name_heading and bool(values)
        elif self.pending or (houses and (self.has_house or not self.is_under_name_heading)):
            self.pending = [*(houses or self.pending), *(values if is_row else ())]
            return
        else:
            is_row &= self.is_under_name_heading
            self.has_house |= bool(houses)
            values = values + houses
        if self.person is not None:
            assignments = self.from_rows if is_row else self.from_sentences
            assignments.extend((self.person, value) for value in values)


def parse_grid(puzzle: Puzzle, text: str) -> Claims:
    """Return the grid in `text`, which is empty unless someone is given a value.

    If reasoning or an earlier version precedes the grid and contradicts it, only the final version
    counts.
    """
    lines = [parse_grid_line(puzzle, line) for line in flatten_layout(puzzle, unwrap_boxes(text))]
    first_row = next((index for index, line in enumerate(lines) if _has_row_items(line)), 0)
    if first_row and is_negated(_get_introduction(lines, first_row)):
        return {}
    claims = _collect_claims(puzzle, lines)
    if any(len(items) > 1 for items in claims.values()):
        claims = _collect_final_claims(puzzle, lines) or claims
    return claims if any(category < len(puzzle.categories) for _, category in claims) else {}


def is_complete_grid(puzzle: Puzzle, claims: Claims) -> bool:
    """Return whether `claims` gives every person some value in every category."""
    cell_count = sum(category < len(puzzle.categories) for _, category in claims)
    return cell_count >= len(puzzle.cells)


def _collect_claims(puzzle: Puzzle, lines: Sequence[GridLine]) -> Claims:
    collector = _AssignmentCollector()
    for line in lines:
        for record in line.records:
            collector.add_record(record, line.is_row)
    if puzzle.has_houses:  # a sentence may name a house without placing anyone in it
        sentences = "\n".join(line.text for line in lines if not line.is_row)
        collector.from_sentences += [
            (step.a, (step.b,))
            for step in parse_steps(puzzle, sentences)
            if step.same and step.a < puzzle.person_count and puzzle.get_house_number(step.b)
        ]
        houses = find_numbered_houses(puzzle, lines)
        collector.from_sentences += [(person, (house,)) for person, house in houses]
    claims = _assign_cells(puzzle, collector.from_sentences)
    return claims | _assign_cells(puzzle, collector.from_rows)


def _assign_cells(puzzle: Puzzle, assignments: list[Assignment]) -> Claims:
    """Map `assignments` to cells, unambiguous values first.

    An ambiguous value fills its first empty category.
    """
    claims: Claims = {}
    for person, items in sorted(assignments, key=lambda pair: len(pair[1]) > 1):
        cells = {item: claims.get((person, puzzle.get_category(item)), ()) for item in items}
        item = min(items, key=lambda item: (bool(cells[item]), item not in cells[item]))
        claims.setdefault((person, puzzle.get_category(item)), set()).add(item)
    return claims


def _collect_final_claims(puzzle: Puzzle, lines: Sequence[GridLine]) -> Claims | None:
    """Return the last complete grid in `lines`, or the grid after a correction, or else None."""
    people: set[int | None] = set()
    for start in reversed(range(1, len(lines))):
        if not _has_row_items(lines[start]):
            continue
        people.update(record.person for record in lines[start].records)
        previous = lines[start - 1]
        if previous.is_row and not previous.is_tentative:
            continue
        introduction = _get_introduction(lines, start)
        is_alternative = classify_link(introduction) in (Link.DISJUNCTION, Link.POSSIBILITY)
        if is_alternative or is_negated(introduction):
            return None
        if len(people - {None}) == puzzle.person_count:
            claims = _collect_claims(puzzle, lines[start:])
            return claims if is_complete_grid(puzzle, claims) else None
        if is_correction(introduction):
            return _collect_claims(puzzle, lines[:start]) | _collect_claims(puzzle, lines[start:])
    return None


def _has_row_items(line: GridLine) -> bool:
    return line.is_row and line.records != [Record(None, [], [])]


def _get_introduction(lines: Sequence[GridLine], start: int) -> str:
    """Return the normalized text between `lines[start]` and the row before it."""
    preceding = takewhile(lambda line: not _has_row_items(line), reversed(lines[:start]))
    text = "".join(f"{line.text}\n" for line in reversed(list(preceding)))
    return normalize_context(text[-CONTEXT_CHARS:])
