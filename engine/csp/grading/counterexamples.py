"""Explains an invalid step by the clues that it contradicts, or by a counterexample."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.csp.grading.entailment import (
    NO_PREMISES,
    Premises,
    SatisfiabilityQuery,
    WorkBudget,
    WorkLimitExceededError,
    get_puzzle_context,
)
from engine.csp.grading.proof_checker import CheckedProof, StepVerdict
from engine.csp.model.clues import POSITIONAL_TYPES
from engine.csp.model.puzzle import Fact, Puzzle, Solution
from engine.csp.solvers.exact import minimize_by_deletion

WORK_PER_STEP = 2_000
MAX_SIMPLE_CONFLICT_CLUES = 3


class Conflict(NamedTuple):
    """A minimal set of clues that a false step contradicts."""

    clues: tuple[int, ...]
    needs_steps: bool
    """Whether the contradiction also depends on earlier valid steps."""


class Counterexample(NamedTuple):
    """An assignment that satisfies a step's cited clues and premises but not the step."""

    rows: list[list[int]]
    """The items assigned to each person, restricted to the mentioned people and categories."""
    depends_on_unsupported_step: bool
    """Whether the step would follow if all earlier true steps were premises."""


class FailureExplainer:
    """Explains the invalid steps of `checked_proof` until `work_limit` is spent."""

    def __init__(self, checked_proof: CheckedProof, work_limit: int) -> None:
        self.checked_proof, self.puzzle = checked_proof, checked_proof.puzzle
        self._budget, self._step_budget = WorkBudget(work_limit), WorkBudget(work_limit)
        self._context = get_puzzle_context(self.puzzle)

    def explain_failure(self, verdict: StepVerdict) -> Conflict | Counterexample | None:
        """Return why the step of `verdict` is invalid, or None if valid or out of budget."""
        step, valid = verdict.logged_step.step, self.checked_proof.premises
        try:
            self._budget.spend(WORK_PER_STEP * len(self._context.clue_items))
            premises = valid.get_prefix(verdict.premise_count)
            if verdict.status == "false":
                return self._find_conflict(step.fact, premises)
            if verdict.status == "does not follow":
                return self._find_counterexample(step.fact, premises, step.clues)
        except WorkLimitExceededError:
            pass
        return None

    def _find_solution(
        self, fact: Fact, premises: Premises, clues: Sequence[int]
    ) -> Solution | None:
        return SatisfiabilityQuery(self._context, fact, premises, clues).find_solution(self._budget)

    def _find_conflict(self, fact: Fact, premises: Premises) -> Conflict:
        # Clues that mention the step's items are deleted last, as the likeliest causes.
        mentions = [{fact.a, fact.b}.intersection(named) for named in self._context.clue_items]
        numbers = sorted(range(1, len(mentions) + 1), key=lambda number: len(mentions[number - 1]))

        def minimize_clues(given: Premises) -> tuple[int, ...]:
            kept = minimize_by_deletion(
                numbers, lambda subset: not self._find_solution(fact, given, subset)
            )
            return tuple(sorted(kept))

        with_steps = minimize_clues(premises)
        try:
            without_steps = minimize_clues(NO_PREMISES) if premises.facts else with_steps
        except WorkLimitExceededError:
            return Conflict(with_steps, True)
        is_simple = len(without_steps) <= max(MAX_SIMPLE_CONFLICT_CLUES, len(with_steps))
        return Conflict(without_steps, False) if is_simple else Conflict(with_steps, True)

    def find_conflicting_facts(self, verdict: StepVerdict, conflict: Conflict) -> list[Fact]:
        """Return a minimal set of earlier valid facts that refutes the step, given `conflict`."""
        fact = verdict.logged_step.step.fact
        facts = (
            self.checked_proof.premises.facts[: verdict.premise_count]
            if conflict.needs_steps
            else ()
        )

        def is_refuted(indices: list[int]) -> bool:
            premises = Premises.from_facts(facts[index] for index in indices)
            query = SatisfiabilityQuery(self._context, fact, premises, conflict.clues)
            return not query.find_solution(self._step_budget)

        # Facts that share an item with the step are deleted last, as the likeliest causes.
        order = sorted(range(len(facts)), key=lambda n: len({*fact[:2]} & {*facts[n][:2]}))
        return [facts[index] for index in sorted(minimize_by_deletion(order, is_refuted))]

    def _find_counterexample(
        self, fact: Fact, premises: Premises, cited: Sequence[int]
    ) -> Counterexample | None:
        clues = self._context.filter_clue_numbers(cited)
        alternative = self._find_solution(fact.negate(), premises, clues)
        if alternative is None:
            return None
        true_steps = []
        for other, verdict in self.checked_proof.verdicts.items():
            if other == fact:
                break
            true_steps += [other] * (verdict.status != "false")
        self._budget.spend(WORK_PER_STEP * len(true_steps))
        has_unsupported_step = len(true_steps) > len(premises.facts)
        follows_from_true_steps = has_unsupported_step and not self._find_solution(
            fact.negate(), Premises.from_facts(true_steps), clues
        )
        return Counterexample(
            _select_rows(self.puzzle, alternative, fact, clues), follows_from_true_steps
        )


def _select_rows(
    puzzle: Puzzle, solution: Solution, fact: Fact, clues: Sequence[int]
) -> list[list[int]]:
    """Return `solution`'s rows for the people and categories that `fact` and `clues` mention."""
    parts = [part for number in clues for part in puzzle.clues[number - 1].iter_parts()]
    named = {fact.a, fact.b, *(item for part in parts for item in part.items)}
    categories = {0, *map(puzzle.get_category, named)}
    categories |= {part.category for part in parts if part.type == "less"}
    if any(part.type in POSITIONAL_TYPES for part in parts):
        categories.add(len(puzzle.categories))
    shown_items = [
        item for category in sorted(categories) for item in puzzle.get_category_items(category)
    ]
    owners = sorted({solution[item] for item in named})
    return [[item for item in shown_items if solution[item] == person] for person in owners]
