"""Task files: rows that export a task to another tool, and import a transcript for grading.

A row needs nothing else to be graded: it names its game, and its task holds its own rules.
"""

from engine.taskfile.grading import UNFINISHED, GradedTranscript, grade_row, grade_transcript
from engine.taskfile.rows import (
    EXPERT,
    create_step_label_cells,
    create_transcript_cells,
    open_task,
    task_row,
)
from engine.taskfile.transcripts import RequestFailedError

__all__ = [
    "EXPERT",
    "UNFINISHED",
    "GradedTranscript",
    "RequestFailedError",
    "create_step_label_cells",
    "create_transcript_cells",
    "grade_row",
    "grade_transcript",
    "open_task",
    "task_row",
]
