"""Grading the rows of a task file one at a time, in constant memory."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.game import Score
from engine.io.row_parser import get_cell, is_malformed_message_list
from engine.io.storage import Row, StoredRow, is_parquet, parse_row, read_stored_rows
from engine.metrics.aggregation import EpisodeAggregator
from engine.metrics.episode_result import EpisodeResult
from engine.parallel.executors import map_on_cores
from engine.registry import get_game_class
from engine.taskfile import EXPERT, UNFINISHED, grade_transcript
from engine.views import Table, View
from puzzle_cli.progress import show_progress
from puzzle_cli.terminal import print_error, print_json, print_status


@dataclass(frozen=True)
class GradedRow:
    line_number: int
    id: str | int
    env: str
    score: Score
    recorded_player: str | None
    """The player that wrote the transcript, if the row still has the score recorded in it."""

    def to_json_row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "env": self.env,
            "line": self.line_number,
            "reward": self.score.reward,
            "solved": self.score.solved,
            "outcome": self.score.outcome,
            "metrics": self.score.metrics,
        }


@dataclass(frozen=True)
class RejectedRow:
    line_number: int
    error_message: str


def print_row_scores(path: Path, worker_count: int | None, as_json: bool) -> bool:
    """Print the score of each row of `path` as JSON if `as_json`, or else the totals as tables.

    Return whether all rows were graded.
    """
    unit = "row" if is_parquet(path) else "line"
    totals, rejected_count = _FileTotals(), 0
    with (
        show_progress("Grading", None, hidden=as_json and sys.stdout.isatty()) as advance,
        closing(map_on_cores(grade_stored_row, read_stored_rows(path), worker_count)) as results,
    ):
        for result in results:
            advance()
            if isinstance(result, RejectedRow):
                print_error(f"{path}, {unit} {result.line_number}: {result.error_message}")
                rejected_count += 1
                continue
            totals.add(result)
            if as_json:
                print_json(result.to_json_row())
    if not totals.row_count and not rejected_count:
        raise InputError(f"{path}: the file has no rows")
    if not as_json:
        from puzzle_cli.view_renderer import render_views

        render_views(totals.build_views())
    for warning in totals.list_warnings(unit):
        print_status(f"Warning: {warning}")
    if rejected_count and totals.row_count:
        print_status(f"Graded {totals.row_count:,} of {totals.row_count + rejected_count:,} rows.")
    return not rejected_count


def grade_stored_row(numbered_row: tuple[int, StoredRow]) -> GradedRow | RejectedRow:
    line_number, stored = numbered_row
    try:
        row = parse_row(stored)
        if "custom_id" in row and "task" not in row:
            raise InputError("the row is a batch result, so --tasks must name its task file")
        # Not in `grade_row`, where a model that wrote such a reply would end a training run.
        if is_malformed_message_list(row.get("completion")):
            raise InputError("completion is the text of an empty or malformed list of messages")
        game, task, _, score = grade_transcript(row)
    except (InputError, TimeoutError) as error:
        return RejectedRow(line_number, str(error))
    row_id = row["id"] if isinstance(row.get("id"), str | int) else task.id
    return GradedRow(line_number, row_id, game.id, score, _find_recorded_player(row, score))


def _find_recorded_player(row: Row, score: Score) -> str | None:
    recorded = get_cell(row, "reward")
    if get_cell(row, "completion") is not None or get_cell(row, "solved") != score.solved:
        return None
    # pandas keeps ten digits when it writes JSON.
    is_unchanged = isinstance(recorded, int | float) and (
        score.reward - 1e-9 <= recorded <= score.reward + 1e-9
    )
    return str(get_cell(row, "player") or EXPERT) if is_unchanged else None


class _FileTotals:
    def __init__(self) -> None:
        self.row_count = 0
        self._by_env: dict[str, EpisodeAggregator] = {}
        self._recorded_players: set[str | None] = set()
        self._first_unfinished_line: int | None = None

    def add(self, graded: GradedRow) -> None:
        self.row_count += 1
        if graded.env not in self._by_env:
            self._by_env[graded.env] = EpisodeAggregator(get_game_class(graded.env))
        self._by_env[graded.env].add(EpisodeResult.from_score(graded.score))
        self._recorded_players.add(graded.recorded_player)
        if graded.score.outcome == UNFINISHED:
            self._first_unfinished_line = self._first_unfinished_line or graded.line_number

    def build_views(self) -> Iterator[View]:
        for env, totals in self._by_env.items():
            means = {"reward": totals.reward.high.mean, "solved": totals.solved.high.mean}
            cells = [[name, f"{mean:.3f}"] for name, mean in (means | totals.mean_metrics).items()]
            yield Table(f"{env}: {totals.scored_count:,} graded", ["metric", "mean"], cells)
            counts = [[outcome, f"{count:,}"] for outcome, count in totals.outcomes.most_common()]
            yield Table("", ["outcome", "rows"], counts)

    def list_warnings(self, unit: str) -> Iterator[str]:
        if self._first_unfinished_line:
            count = sum(totals.outcomes[UNFINISHED] for totals in self._by_env.values())
            yield (
                f"{count:,} of {self.row_count:,} conversations are unfinished, the first on "
                f"{unit} {self._first_unfinished_line}: they stop while the game awaits a reply, "
                "and are scored as they stand. If a request failed there, play them again."
            )
        if self._recorded_players and None not in self._recorded_players:
            names = " and ".join(sorted(f"{name}'s" for name in self._recorded_players))
            yield (
                f"These look like the {names} own transcripts: every row scores the reward that is "
                "recorded in it. Only `messages` and `completion` are graded, so put a model's "
                "output in one of those."
            )
        for totals in self._by_env.values():
            yield from totals.list_warnings()
