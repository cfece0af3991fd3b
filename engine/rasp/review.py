"""Report views of a finished episode: one attempt, one test case and its attention matrices."""

import math
from collections.abc import Sequence
from contextlib import suppress
from operator import ne
from typing import Any

from engine.messages import Message
from engine.rasp.language.batch import Batch
from engine.rasp.language.errors import RaspError
from engine.rasp.language.graph import list_labelled_heads
from engine.rasp.prompts import describe_failure, format_call
from engine.rasp.puzzles.grading import (
    SOLVED,
    WRONG,
    GradingResult,
    load_submission,
    measure_reference,
)
from engine.rasp.puzzles.puzzle import MAX_LENGTH, Case, Puzzle, Size
from engine.rasp.puzzles.registry import get_puzzle
from engine.rasp.sandbox.graph_execution import execute_graph
from engine.rasp.scoring import grade_attempts, select_scored_attempt
from engine.rasp.task import RaspTask
from engine.views import Heatmap, Mark, Marks, Table, Text, View

WRONG_MARK = "✗"
MAX_POSITIONS = MAX_LENGTH
"""The maximum number of positions in a table or on an axis. Only long puzzles exceed it."""


def build_review(task: RaspTask, messages: Sequence[Message]) -> list[View]:
    """Return views of the scored attempt in `messages`, followed by `task`'s reference program."""
    puzzle, attempts = get_puzzle(task.puzzle), grade_attempts(task, messages)
    views: list[View] = []
    if attempts:
        ordinal = select_scored_attempt(attempts) + 1
        label, (source, result) = (
            f"Attempt {ordinal} of the {len(attempts)} made",
            attempts[ordinal - 1],
        )
        views.append(Marks("Verdict", [_build_outcome_mark(puzzle, label, result)]))
        if source is not None:
            views += [
                Text(label, source, numbered=True),
                *_build_case_views(puzzle, source, result),
            ]
    title = f"Reference program: {measure_reference(task.puzzle)}"
    return [*views, Text(title, puzzle.reference.rstrip(), numbered=True)]


def _build_outcome_mark(puzzle: Puzzle, label: str, result: GradingResult) -> Mark:
    text = f"{label}: {result.outcome}"
    if result.outcome == SOLVED:
        return Mark(text, "good", str(Size(result.layers, result.heads)))
    if result.outcome == WRONG:
        return Mark(
            text, "bad", f"It passes {math.floor(100 * result.passed_fraction)}% of the tests."
        )
    return Mark(text, "bad", result.error or describe_failure(puzzle, result))


def _build_case_views(puzzle: Puzzle, source: str, result: GradingResult) -> list[View]:
    """Return a table of one test case of `puzzle` and a heatmap of each head's attention on it."""
    case, views = result.case, list[View]()
    if result.outcome == SOLVED:
        views.append(_build_case_table("Example", puzzle, puzzle.example, puzzle.example.expected))
    elif case:
        views.append(_build_case_table("Failing case", puzzle, case, result.output))
    if not result.error:
        short_case = case if case and len(case.input) <= MAX_POSITIONS else puzzle.example
        views += _build_attention_heatmaps(puzzle, source, short_case)
    return views


def _build_case_table(title: str, puzzle: Puzzle, case: Case, output: list[Any] | None) -> Table:
    """Tabulate `case`, limited to `MAX_POSITIONS` positions around the first mismatch."""
    length, mismatches = len(case.input), list(map(ne, case.expected, output or ()))
    middle = mismatches.index(True) if any(mismatches) else 0
    first = max(0, min(middle - MAX_POSITIONS // 8, length - MAX_POSITIONS))
    positions = range(length)[first : first + MAX_POSITIONS]
    sequences = {"input": case.input, "expected": case.expected, "output": output}
    rows = [[name, *(repr(row[i]) for i in positions)] for name, row in sequences.items() if row]
    title = f"{title}: {format_call(puzzle, case)}"
    if any(mismatches):
        rows.append(["wrong", *(WRONG_MARK if mismatches[i] else "" for i in positions)])
        title += f", wrong at {sum(mismatches)} of {length} positions"
    return Table(title, ["position", *map(str, positions)], rows)


def _build_attention_heatmaps(puzzle: Puzzle, source: str, case: Case) -> list[Heatmap]:
    heatmaps, edge = [], len(case.input) - 0.5
    ticks = tuple(map(str, case.input))
    case_name = "the example" if case is puzzle.example else "the failing case"
    # The example is not a hidden test, so even a passing program may raise on it.
    with suppress(RaspError), load_submission(puzzle.name, source) as submission:
        program = submission.build_program(case.arguments)
        with execute_graph(program, Batch([case.input])) as evaluation:
            for ordinal, (head, label) in enumerate(list_labelled_heads(program), 1):
                location = label[:40] or f"line {head.line}"
                heatmaps.append(
                    Heatmap(
                        title=f"Head {ordinal}, layer {head.layers}: {location}, on {case_name}",
                        values=evaluation.compute_matrix(head.operands[0]).astype(float).tolist(),
                        extent=(-0.5, edge, edge, -0.5),
                        x_label="source (key)",
                        y_label="destination (query)",
                        x_ticks=ticks,
                        y_ticks=ticks,
                    )
                )
    return heatmaps
