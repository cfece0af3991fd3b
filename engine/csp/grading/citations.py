"""Converts a proof into the cited steps that a player writes, with no redundant citation."""

from collections import defaultdict
from collections.abc import Sequence

from engine.csp.grading.entailment import Premises, get_puzzle_context
from engine.csp.grading.proof_checker import remove_redundant_clues
from engine.csp.model.puzzle import Fact, Puzzle
from engine.csp.reply_parser.steps import Step
from engine.csp.solvers.prover import Proof


def build_cited_steps(puzzle: Puzzle, proof: Proof, known: Sequence[Fact] = ()) -> dict[int, Step]:
    """Return the steps to state after the facts `known`, by id.

    Only the conclusion of a proof by contradiction cites more than one clue.
    """
    cited, context = _select_stated_steps(proof), get_puzzle_context(puzzle)
    facts = {step.id: step.fact for step in proof if step.fact and step.id in cited}
    premises = Premises.from_facts([*known, *facts.values()])
    steps = {}
    for index, (number, fact) in enumerate(facts.items(), len(known)):
        clues = sorted(cited[number])
        if clues and not context.is_mentioned_by_single_clue(fact, clues):
            clues = remove_redundant_clues(context, fact, premises.get_prefix(index), clues)
        steps[number] = Step(fact.a, fact.b, tuple(clues), fact.same)
    return steps


def _select_stated_steps(proof: Proof) -> dict[int, set[int]]:
    """Return the clues that each stated step of `proof` cites, by id.

    A negative fact is omitted if the steps that depend on it can cite its clue instead.
    """
    cited: dict[int, set[int]] = {}
    dependents: dict[int, set[int]] = defaultdict(set)
    for step in reversed(proof):
        clues = set(step.get_used_clues()) if step.subproof else {step.clue} if step.clue else set()
        stating_steps = dependents[step.id]
        is_negative = step.fact and not (step.fact.same or step.subproof)
        if is_negative and all(
            clues <= cited[dependent] or not cited[dependent] for dependent in stating_steps
        ):
            for dependent in stating_steps:
                cited[dependent] |= clues
        else:
            cited[step.id], stating_steps = set(clues), {step.id}
        for premise in step.get_external_premises() if step.subproof else step.premises:
            dependents[premise] |= stating_steps
    return cited


def collapse_proof(puzzle: Puzzle, proof: Proof, known: Sequence[Fact]) -> Step:
    """Return the last fact of `proof` as one step, citing the clues that it needs given `known`."""
    fact, used_clues = (
        proof[-1].fact,
        sorted({clue for step in proof for clue in step.get_used_clues()}),
    )
    assert fact
    clues = remove_redundant_clues(
        get_puzzle_context(puzzle), fact, Premises.from_facts(known), used_clues
    )
    return Step(fact.a, fact.b, tuple(clues), fact.same)
