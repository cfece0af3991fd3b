"""Writes a report in the format that each output file's suffix selects."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from engine.io.atomic_write import write_atomically
from puzzle_cli.report.csv_export import render_csv
from puzzle_cli.report.leaderboard import Leaderboard
from puzzle_cli.report.leaderboard_builder import build_leaderboards
from puzzle_cli.report.row_charts import render_figure
from puzzle_cli.report.run_labels import assign_labels
from puzzle_cli.report.runs import ReportRun
from puzzle_cli.report.table_export import render_latex, render_markdown

_LEADERBOARD_RENDERERS = {".md": render_markdown, ".tex": render_latex, ".svg": render_figure}


class ReportWriter:
    """Shares the work of ranking `runs` among several output files.

    Args:
        runs: The runs to report.
        warnings: Shown in every format but CSV.
        episodes_per_run: The maximum number of each run's episodes that a page embeds.
    """

    def __init__(
        self, runs: Sequence[ReportRun], warnings: Sequence[str], episodes_per_run: int
    ) -> None:
        assign_labels(runs)
        self._runs, self._warnings, self._episodes_per_run = runs, warnings, episodes_per_run

    @cached_property
    def _leaderboards(self) -> list[Leaderboard]:
        return build_leaderboards(self._runs)

    def write_file(self, path: Path) -> None:
        """Replace `path` atomically, or raise `InputError` or `RunError`."""
        with write_atomically(path) as file:
            file.writelines(chunk.encode() for chunk in self._render_chunks(path.suffix.lower()))

    def _render_chunks(self, suffix: str) -> Iterable[str]:
        if suffix == ".csv":
            return render_csv(self._runs)
        if suffix in _LEADERBOARD_RENDERERS:
            return [_LEADERBOARD_RENDERERS[suffix](self._leaderboards, self._warnings)]
        from puzzle_cli.report.page import render_page

        return render_page(self._runs, self._leaderboards, self._warnings, self._episodes_per_run)
