"""Labels each deduction of an episode, for process supervision.

A label depends only on the text before it: unlike in scoring, a later step neither retracts nor
repairs an earlier one.
"""

from engine.csp.grading.episode import LogicEpisode, StepSource
from engine.csp.grading.proof_checker import StepGrader, StepStatus, StepVerdict, create_empty_proof
from engine.csp.grading.step_log import Attempt, LoggedStep
from engine.csp.grading.verdict_messages import VerdictFormatter
from engine.csp.model.puzzle import Fact, Puzzle
from engine.game import StepLabel, StepLabelName

_STATUSES_BY_SEVERITY: tuple[StepStatus, ...] = ("false", "does not follow", "unchecked", "follows")
_LABELS: dict[StepStatus, StepLabelName] = {
    "false": "false",
    "does not follow": "unsupported",
    "follows": "valid",
}


def label_episode_steps(puzzle: Puzzle, episode: LogicEpisode) -> list[StepLabel]:
    """Return a label for each statement of `episode` that is decided within the work limit.

    A statement of several facts gets the label of its worst fact.
    """
    sources = episode.step_sources
    step_count = sum(len(source.statement) for source in sources)
    grader = StepGrader(create_empty_proof(puzzle), step_count)
    graded: list[tuple[StepSource, StepVerdict]] = []
    step_numbers: dict[Fact, int] = {}
    for group, source in enumerate(sources):
        verdicts = [
            grader.grade_attempt(Attempt(step.fact, (LoggedStep(step, source.turn + 1, group),)))
            for step in source.statement
        ]
        worst = min(verdicts, key=lambda verdict: _STATUSES_BY_SEVERITY.index(verdict.status))
        if worst.status in _LABELS:
            graded.append((source, worst))
        for verdict in verdicts:
            if verdict.status == "follows":
                step_numbers.setdefault(verdict.logged_step.step.fact, len(graded))
    formatter = VerdictFormatter(grader.get_result(), step_numbers)
    return [
        StepLabel(turn, start, end, _LABELS[verdict.status], formatter.format_verdict(verdict).text)
        for (turn, start, end, _), verdict in graded
    ]
