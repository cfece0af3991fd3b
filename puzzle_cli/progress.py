"""Progress on stderr: live bars in a terminal, and an occasional line in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from puzzle_cli.terminal import print_status

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from engine.evaluation.progress import JobProgress

LOG_INTERVAL_SECONDS = 15


@contextmanager
def show_progress(
    label: str, total: int | None, hidden: bool = False
) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each of `total` items is completed."""
    if hidden:
        yield lambda: None
    elif sys.stderr.isatty():
        with _create_progress_bars() as bars:
            bar_id = bars.add_task(label, total=total, details="")
            yield lambda: bars.advance(bar_id)
    else:
        completed_count, is_due = 0, _create_log_timer()

        def log_item() -> None:
            nonlocal completed_count
            completed_count += 1
            if is_due():
                print_status(f"{label}: {completed_count:,}" + (f" of {total:,}" if total else ""))

        yield log_item


@contextmanager
def show_evaluation_progress() -> Iterator[Callable[[Sequence[JobProgress]], None]]:
    """Yield a callback that shows each game's episodes, running score, tokens and errors."""
    if not sys.stderr.isatty():
        is_due = _create_log_timer()

        def log_jobs(jobs: Sequence[JobProgress]) -> None:
            for job in jobs if is_due() else ():
                counts = f"{job.episode_count:,} of {job.planned_count:,} episodes"
                print_status(f"{job.env}: {counts}, {_format_details(job)}")

        yield log_jobs
        return
    bar_ids: dict[str, TaskID] = {}
    with _create_progress_bars() as bars:

        def update_bars(jobs: Sequence[JobProgress]) -> None:
            for job in jobs:
                if job.env not in bar_ids:
                    bar_ids[job.env] = bars.add_task(job.env, total=job.planned_count, details="")
                details = _format_details(job)
                bars.update(bar_ids[job.env], completed=job.episode_count, details=details)

        yield update_bars


def _format_details(job: JobProgress) -> str:
    tokens = f"{job.completion_tokens:,} tokens" if job.completion_tokens else ""
    return ", ".join(filter(None, (job.headline, tokens, f"{job.error_count:,} errors")))


def _create_progress_bars() -> Progress:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[details]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


def _create_log_timer() -> Callable[[], bool]:
    """Return a function that is true at most once in `LOG_INTERVAL_SECONDS`."""
    deadline = time.monotonic() + LOG_INTERVAL_SECONDS

    def is_due() -> bool:
        nonlocal deadline
        if time.monotonic() < deadline:
            return False
        deadline = time.monotonic() + LOG_INTERVAL_SECONDS
        return True

    return is_due
