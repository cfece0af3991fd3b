"""The log of an episode's steps and of which are still active. It never reads the solution."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from engine.csp.model.puzzle import Fact
from engine.csp.reply_parser.steps import MAX_STEPS, Statement, Step

MAX_SHARED_CLUES = 3
"""If a sentence cites more clues, each of its claims is charged for all of them."""


class LoggedStep(NamedTuple):
    """A step and the turn in which it was stated, from 1."""

    step: Step
    turn: int
    group: Hashable
    """Steps of one group share their citations: a clue is needed if any of them needs it."""


class Attempt(NamedTuple):
    """A fact at one position in the proof, and the steps whose citations may prove it there."""

    fact: Fact
    logged_steps: tuple[LoggedStep, ...]


class Replacement(NamedTuple):
    """A step that was retracted, and the later step that contradicts it."""

    old: LoggedStep
    new: LoggedStep


class StepLog:
    """All steps in the order stated. A step is active until a later one contradicts it."""

    def __init__(self, person_count: int) -> None:
        self._person_count = person_count
        self.logged_steps: list[LoggedStep] = []
        self.replacements: list[Replacement] = []

        self._indices: dict[Fact, list[int]] = {}
        self._partners: dict[tuple[int, int], Fact] = {}  # by (item, partner's category)

    @property
    def active_facts(self) -> list[Fact]:
        return list(self._indices)

    @property
    def is_full(self) -> bool:
        return len(self.logged_steps) >= MAX_STEPS

    def add(self, statement: Statement, turn: int) -> None:
        """Append the steps of `statement`, retracting the earlier steps that they contradict."""
        first_index, person_count = len(self.logged_steps), self._person_count
        for step in statement[: MAX_STEPS - first_index]:
            group: Hashable = first_index
            if len(step.clues) > MAX_SHARED_CLUES:
                group = first_index, _get_cell_key(statement, step, person_count)
            logged_step, fact = LoggedStep(step, turn, group), step.fact
            if fact not in self._indices:
                self._retract_contradicted(fact, logged_step)
            self._indices.setdefault(fact, []).append(len(self.logged_steps))
            self.logged_steps.append(logged_step)

    def _retract_contradicted(self, fact: Fact, logged_step: LoggedStep) -> None:
        contradicted = [fact.negate()]
        if fact.same:
            for cell in (
                (fact.a, fact.b // self._person_count),
                (fact.b, fact.a // self._person_count),
            ):
                contradicted.append(self._partners.get(cell, fact))
                self._partners[cell] = fact
        for old_fact in contradicted:
            if indices := self._indices.pop(old_fact, None):
                self.replacements.append(Replacement(self.logged_steps[indices[0]], logged_step))

    def iter_attempts(self) -> Iterator[tuple[int, Attempt]]:
        """Yield (turn, attempt) pairs in order. Restating a step can fix it but never break it.

        A fact is first checked where it was first stated, with its latest citations and then its
        original ones, so that dependent steps keep their premise. It is checked again at its second
        and last statements, because a missing premise may have been proved in between.
        """
        attempts: dict[int, Attempt] = {}
        for fact, (first, *later) in self._indices.items():
            original = self.logged_steps[first]
            attempts[first] = Attempt(fact, (original,))
            if later:
                cited = [
                    self.logged_steps[index]
                    for index in later
                    if self.logged_steps[index].step.clues
                ]
                if cited and cited[-1].step.clues != original.step.clues:
                    attempts[first] = Attempt(fact, (cited[-1], original))
                attempts |= {
                    n: Attempt(fact, (self.logged_steps[n],)) for n in (later[0], later[-1])
                }
        return ((self.logged_steps[index].turn, attempts[index]) for index in sorted(attempts))


def find_item_owners(person_count: int, facts: Iterable[Fact]) -> dict[int, int]:
    """Return the person index of each item that positive `facts` link to a name, transitively."""
    neighbors: dict[int, list[int]] = {}
    for a, b, same in facts:
        if same:
            neighbors.setdefault(a, []).append(b)
            neighbors.setdefault(b, []).append(a)
    owners, reached = {person: person for person in range(person_count)}, [*range(person_count)]
    for item in reached:
        for other in neighbors.get(item, ()):
            if other not in owners:
                owners[other] = owners[item]
                reached.append(other)
    return owners


def _get_cell_key(statement: Statement, step: Step, person_count: int) -> Hashable:
    """Return the (item, category) shared by a negative `statement`, or else the fact of `step`."""
    if step.same or len(statement) == 1:
        return step.fact
    first, last = statement[0], statement[-1]
    return (
        (step.b, step.a // person_count) if first.b == last.b else (step.a, step.b // person_count)
    )
