"""Formats step verdicts as text, for the review, checked feedback and step labels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from engine.csp.english.proof_renderer import format_clue_numbers, format_item
from engine.csp.grading.counterexamples import Conflict, Counterexample, FailureExplainer
from engine.csp.grading.entailment import WorkLimitExceededError
from engine.csp.grading.proof_checker import CheckedProof, StepVerdict
from engine.csp.model.puzzle import Fact

FEEDBACK_WORK, REVIEW_WORK = 40_000_000, 200_000_000
"""The budgets for explaining the steps of one turn, and the numbered steps of a whole episode."""


class VerdictMessage(NamedTuple):
    text: str
    clues: Sequence[int] = ()
    """The numbers of the clues that the step cites or contradicts."""
    has_redundant_clues: bool = False
    step_numbers: Sequence[int] = ()
    """The numbers of the earlier steps that the step contradicts."""


class VerdictFormatter:
    """Formats the verdicts of `checked_proof`.

    If `step_numbers` gives the number of each valid fact's step, a false step's message names the
    steps that it contradicts. Feedback omits them, because a model's steps have no numbers.
    """

    def __init__(
        self, checked_proof: CheckedProof, step_numbers: Mapping[Fact, int] | None = None
    ) -> None:
        work_limit = FEEDBACK_WORK if step_numbers is None else REVIEW_WORK
        self._puzzle = checked_proof.puzzle
        self._explainer = FailureExplainer(checked_proof, work_limit)
        self._needed_clues = checked_proof.find_needed_clues()
        self._step_numbers = step_numbers

    def format_verdict(self, verdict: StepVerdict) -> VerdictMessage:
        """Return the status of `verdict` with its explanation, if the work budget allows one."""
        cited = verdict.logged_step.step.clues
        if verdict.status == "follows":
            if redundant := sorted(set(cited) - self._needed_clues[verdict.logged_step.group]):
                text = f"follows, even without {format_clue_numbers(redundant)}"
                return VerdictMessage(text, cited, has_redundant_clues=True)
            return VerdictMessage("follows", cited)
        if verdict.status == "unchecked":
            text = "not checked: the steps have taken more work than is allowed"
            return VerdictMessage(text, cited)
        explanation = self._explainer.explain_failure(verdict)
        if isinstance(explanation, Conflict):
            return self._format_conflict(verdict, explanation)
        if verdict.status == "false":
            return VerdictMessage("false", cited)
        suffix = self._format_counterexample(explanation) if explanation else ""
        text = "true, but not forced by the cited clues and earlier valid steps"
        return VerdictMessage(text + suffix, cited)

    def _format_conflict(self, verdict: StepVerdict, conflict: Conflict) -> VerdictMessage:
        numbers = self._find_conflicting_steps(verdict, conflict)
        steps = "the earlier valid steps"
        if numbers:
            steps = f"step{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
        causes = steps
        if conflict.clues:
            causes = format_clue_numbers(conflict.clues) + f", given {steps}" * conflict.needs_steps
        clues = sorted({*conflict.clues, *verdict.logged_step.step.clues})
        return VerdictMessage(f"false: it contradicts {causes}", clues, step_numbers=numbers)

    def _find_conflicting_steps(self, verdict: StepVerdict, conflict: Conflict) -> list[int]:
        if self._step_numbers is None:
            return []
        try:
            facts = self._explainer.find_conflicting_facts(verdict, conflict)
        except WorkLimitExceededError:
            return []
        return sorted({self._step_numbers[fact] for fact in facts})

    def _format_counterexample(self, example: Counterexample) -> str:
        rows = [[format_item(self._puzzle, item) for item in row] for row in example.rows]
        grid = "; ".join(f"{name}: {', '.join(values)}" for name, *values in rows)
        suffix = ". It rests on an earlier step that does not follow"
        return f", which also fit this: {grid}{suffix * example.depends_on_unsupported_step}"
