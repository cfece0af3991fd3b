"""The proof checker: decides whether each step follows from its cited clues and earlier steps.

Only a step that follows becomes a premise of later steps.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import compress, groupby
from typing import Literal, NamedTuple

import numpy as np

from engine.csp.grading.entailment import (
    NO_PREMISES,
    Premises,
    PuzzleContext,
    SatisfiabilityQuery,
    WorkBudget,
    WorkLimitExceededError,
    get_fact_row,
    get_puzzle_context,
)
from engine.csp.grading.step_log import Attempt, LoggedStep, StepLog, find_item_owners
from engine.csp.model.puzzle import Fact, Puzzle
from engine.csp.solvers.constraint_table import ROW_WIDTH
from engine.csp.solvers.exact import minimize_by_deletion

EPISODE_WORK = 240_000_000
PROPAGATION_RESERVE = 20_000_000
"""The work that search leaves unspent, so that a hard step cannot leave an easy one unchecked."""
PROBING_WORK = 15_000_000
"""The budget for testing clues for redundancy. An undecided clue counts as needed."""
WORK_PER_STEP = 35_000
MAX_REORDERED_CLUES = 4
PREMISE_FILTER_WORK, WORK_PER_PREMISE = 40_000, 150

StepStatus = Literal["follows", "does not follow", "false", "unchecked"]


class StepVerdict(NamedTuple):
    """The result of checking one step."""

    logged_step: LoggedStep
    status: StepStatus
    premise_count: int
    """The number of valid steps before this one."""
    needed_clues: tuple[int, ...] = ()
    """The cited clues that are not redundant."""


@dataclass(frozen=True, eq=False)
class CheckedProof:
    """The verdicts after some turns, and the state needed to check further turns."""

    puzzle: Puzzle
    verdicts: dict[Fact, StepVerdict] = field(default_factory=dict)
    premises: Premises = NO_PREMISES
    """The facts of the valid steps, in order."""
    premise_clues: tuple[int, ...] = ()
    """For each premise, the number of the only clue that it needed, or 0."""
    remaining_work: tuple[int, int] = (0, 0)
    """What remains of `EPISODE_WORK` and of `PROBING_WORK`."""

    def find_needed_clues(self) -> dict[Hashable, set[int]]:
        """Return, by step group, the cited clues that some step of the group needs."""
        needed: dict[Hashable, set[int]] = {}
        for logged_step, _, _, needed_clues in self.verdicts.values():
            needed.setdefault(logged_step.group, set()).update(needed_clues)
        return needed

    def count_needed_citations(self) -> int:
        """Count needed citations. A sole citation counts once per clue, so padding adds none."""
        needs = [
            (logged_step.group, needed_clues)
            for logged_step, _, _, needed_clues in self.verdicts.values()
        ]
        single_clues = {needed_clues for _, needed_clues in needs if len(needed_clues) == 1}
        shared_clues = {
            (group, n)
            for group, needed_clues in needs
            if len(needed_clues) > 1
            for n in needed_clues
        }
        return len(single_clues) + len(shared_clues)

    def count_redundant_citations(self) -> int:
        """Count redundant citations, with at least one for each invalid step."""
        failures: dict[Hashable, int] = defaultdict(int)
        cited_counts: dict[Hashable, int] = {}
        for (step, _, group), status, _, _ in self.verdicts.values():
            failures[group] += status != "follows"
            cited_counts[group] = len(step.clues)
        return sum(
            max(cited_counts[group] - len(needed), failures[group])
            for group, needed in self.find_needed_clues().items()
        )

    def find_proved_cells(self) -> list[int]:
        """Return the cells that valid steps connect to a name, directly or transitively."""
        owners = find_item_owners(self.puzzle.person_count, self.premises.facts)
        return [item for item in self.puzzle.cells if item in owners]


def check_proof(puzzle: Puzzle, step_log: StepLog) -> CheckedProof:
    """Return the verdict on each active step of `step_log`, within the episode's work limit."""
    checked_proof = create_empty_proof(puzzle)
    for _, turn in groupby(step_log.iter_attempts(), key=lambda pair: pair[0]):
        checked_proof = _check_turn(checked_proof, tuple([attempt for _, attempt in turn]))
    return checked_proof


def create_empty_proof(puzzle: Puzzle) -> CheckedProof:
    """Return a proof of `puzzle` with no steps and an episode's full work budget."""
    return _get_shared_empty_proof(puzzle, (EPISODE_WORK, PROBING_WORK))


@lru_cache(maxsize=256)  # `_check_turn` is cached by the identity of the earlier proof
def _get_shared_empty_proof(puzzle: Puzzle, work: tuple[int, int]) -> CheckedProof:
    return CheckedProof(puzzle, remaining_work=work)


@lru_cache(maxsize=256)  # a trainer requests the score after every turn
def _check_turn(earlier: CheckedProof, attempts: tuple[Attempt, ...]) -> CheckedProof:
    grader = StepGrader(earlier, len(attempts))
    for attempt in attempts:
        grader.grade_attempt(attempt)
    return grader.get_result()


class StepGrader:
    """Checks up to `max_steps` further steps, continuing from the proof `earlier`."""

    def __init__(self, earlier: CheckedProof, max_steps: int) -> None:
        self.earlier, self.context = earlier, get_puzzle_context(earlier.puzzle)
        self.verdicts = dict(earlier.verdicts)
        self.facts, self.premise_clues = [*earlier.premises.facts], [*earlier.premise_clues]
        self.rows = np.empty((len(self.facts) + max_steps, ROW_WIDTH), np.int64)
        self.rows[: len(self.facts)] = earlier.premises.rows
        self.budget, self.probing_budget = map(WorkBudget, earlier.remaining_work)
        self.budget.remaining -= WORK_PER_STEP * max_steps

    @property
    def premises(self) -> Premises:
        return Premises(self.facts, self.rows[: len(self.facts)])

    def get_result(self) -> CheckedProof:
        return replace(
            self.earlier,
            verdicts=self.verdicts,
            premises=self.premises,
            premise_clues=tuple(self.premise_clues),
            remaining_work=(self.budget.remaining, self.probing_budget.remaining),
        )

    def grade_attempt(self, attempt: Attempt) -> StepVerdict:
        """Record and return the verdict on `attempt`. A fact that follows becomes a premise."""
        fact, logged_steps = attempt
        earlier = self.verdicts.get(fact)
        if earlier and earlier.status == "follows":
            return earlier
        for logged_step in logged_steps:
            verdict = self._check_step(fact, logged_step)
            if verdict.status == "follows":
                self.rows[len(self.facts)] = get_fact_row(fact)
                self.facts.append(fact)
                self.premise_clues.append(
                    verdict.needed_clues[0] if len(verdict.needed_clues) == 1 else 0
                )
                break
        if verdict.status == "follows" or verdict.logged_step.step.clues or not earlier:
            self.verdicts.pop(fact, None)
            self.verdicts[fact] = verdict
        return verdict

    def _check_step(self, fact: Fact, logged_step: LoggedStep) -> StepVerdict:
        premise_count = len(self.facts)
        if not self.context.is_true(fact):
            return StepVerdict(logged_step, "false", premise_count)
        try:
            self.budget.spend(0)
            clues = self.context.filter_clue_numbers(logged_step.step.clues)
            query = SatisfiabilityQuery(self.context, fact.negate(), self.premises, clues)
            if query.find_solution(self.budget, PROPAGATION_RESERVE):
                return StepVerdict(logged_step, "does not follow", premise_count)
            return StepVerdict(
                logged_step, "follows", premise_count, self._find_needed_clues(fact, clues)
            )
        except WorkLimitExceededError:
            return StepVerdict(logged_step, "unchecked", premise_count)

    def _find_needed_clues(self, fact: Fact, clues: list[int]) -> tuple[int, ...]:
        """Return a minimal subset of `clues`, plus those redundant only due to a one-clue step."""
        # An exact check infers more than a person, so a single relevant clue counts as needed.
        if not clues or self.context.is_mentioned_by_single_clue(fact, clues):
            return tuple(clues)
        kept = _find_largest_minimal_subset(clues, partial(self._is_implied, fact, self.premises))
        redundant = set(clues).difference(kept)
        if earlier_clues := sorted(redundant.intersection(self.premise_clues) if redundant else ()):
            others = ~np.isin(self.premise_clues, earlier_clues)
            rest = Premises(tuple(compress(self.facts, others)), self.premises.rows[others])
            self.budget.spend(PREMISE_FILTER_WORK + WORK_PER_PREMISE * len(self.facts))
            kept += minimize_by_deletion(
                earlier_clues, lambda subset: self._is_implied(fact, rest, [*kept, *subset])
            )
        return tuple(
            sorted(
                kept
                or [n for n in clues if self.context.is_mentioned_by_single_clue(fact, [n])][:1]
            )
        )

    def _is_implied(self, fact: Fact, premises: Premises, clues: Sequence[int]) -> bool:
        query = SatisfiabilityQuery(self.context, fact.negate(), premises, clues)
        return query.is_refuted_by_probing(self.budget, self.probing_budget)


def _find_largest_minimal_subset(
    clues: list[int], is_sufficient: Callable[[list[int]], bool]
) -> list[int]:
    """Return a minimal sufficient subset of `clues`, preferring a large one.

    One extra clue can make several others redundant, and should be charged only once. So if few
    clues are redundant, deletion is retried with each kept clue removed first.
    """
    kept = minimize_by_deletion(clues, is_sufficient)
    if not 1 < len(clues) - len(kept) <= MAX_REORDERED_CLUES:
        return kept
    others = ([number for number in clues if number != dropped] for dropped in kept)
    return max(
        [
            kept,
            *(
                minimize_by_deletion(subset, is_sufficient)
                for subset in others
                if is_sufficient(subset)
            ),
        ],
        key=len,
    )


def remove_redundant_clues(
    context: PuzzleContext, fact: Fact, premises: Premises, clues: list[int]
) -> list[int]:
    """Return a subset of `clues` that implies `fact` and that the checker finds minimal."""

    def is_implied(subset: list[int]) -> bool:
        query = SatisfiabilityQuery(context, fact.negate(), premises, subset)
        return query.is_refuted_by_probing(WorkBudget(EPISODE_WORK), WorkBudget(PROBING_WORK))

    while (reduced := minimize_by_deletion(clues, is_implied)) != clues:
        clues = reduced
    return clues
