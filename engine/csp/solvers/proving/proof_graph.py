"""The proof graph: a claim for each trail entry that a step needs, with its minimal premises."""

from typing import Annotated

from engine.csp.solvers.constraint_table import ONE, ZERO, Ints, to_int64
from engine.csp.solvers.jit import dynamically_linked, in_place_kernel, inner_kernel, kernel_part
from engine.csp.solvers.proving.antecedents import Subproblem, minimize_antecedents, sort_integers
from engine.csp.solvers.proving.inference import run_inference
from engine.csp.solvers.proving.trail import (
    MAX_ENTRIES,
    MAX_ITEMS,
    MAX_NESTING,
    NO_CLAIM,
    NO_ENTRY,
    NO_ITEM,
    Trail,
    assume_fact,
    copy_state,
)
from engine.kernel_structs import Struct

MAX_CLAIMS = 1 << 19
MAX_KNOWN_FACTS = MAX_CLAIMS // 2
MAX_PREMISES = 8 * MAX_CLAIMS
"""The capacity for the premises of all claims together."""
CLAIM_WORK = 10_000
ROOT = to_int64(0)
"""The index of a placeholder claim: the assumption of the steps outside every subproof."""

COMPLETE, AT_FIXPOINT, LIMIT_EXCEEDED = range(3)


class Claim(Struct):
    """A step of the proof, with a fact as in a trail entry, but with its items in order."""

    first: int
    second: int
    same: int
    clue: int
    """The number of the clue that it uses, or 0."""
    premise_start: int
    premise_count: int
    """In a proof by contradiction, the only premise is the contradiction."""
    assumption_mask: int
    """A bit for each open assumption that it depends on, with the outermost lowest."""
    assumption: int
    """The claim of the innermost of those assumptions, or `ROOT`."""
    refuted_assumption: int
    """In a proof by contradiction, the assumption that it refutes. Otherwise `ROOT`."""
    step_id: int
    """0 until it is numbered, and negative for a known fact."""
    block_size: int
    """In an assumption or `ROOT`, the number of steps under it, at any depth."""
    block_start: int
    """In an assumption or `ROOT`, the id of the step before those steps."""


class ProofGraph(Struct):
    claim_count: int
    premise_count: int
    derivation_budget: int
    """The number of claims that inference may still add."""
    depth: int
    """The number of open assumptions."""
    assumptions: Annotated[Ints, MAX_NESTING + 1]
    """The claim of the innermost assumption at each depth, from `ROOT` at depth 0."""
    conclusion_count: int
    conclusions: Annotated[Ints, MAX_ITEMS]
    """The claims that pair an item with a name, in derivation order, or end in a contradiction."""
    known_count: int
    proved: Annotated[Ints, MAX_CLAIMS]
    """The claims that are known, or that were proved since the last restart."""
    claims: Annotated[list[Claim], MAX_CLAIMS]
    premises: Annotated[Ints, MAX_PREMISES]
    """The premises of each claim in turn, as claim indices in trail order."""
    stack: Annotated[Ints, MAX_CLAIMS, 2]
    """The path of a depth-first search: pairs of a claim and the position of its next premise."""


@dynamically_linked
@inner_kernel
def _add_claim(graph: ProofGraph, first: int, second: int, same: int, premise_count: int) -> int:
    """Append a claim with no clue or assumption, and return its index. Its premises are unset."""
    claim = graph.claims[graph.claim_count]
    if NO_ITEM < second < first:
        first, second = second, first
    claim.first, claim.second, claim.same = first, second, same
    claim.premise_start, claim.premise_count = graph.premise_count, premise_count
    claim.clue = claim.assumption_mask = claim.step_id = claim.block_size = 0
    claim.assumption = claim.refuted_assumption = ROOT
    graph.premise_count += premise_count
    graph.claim_count += 1
    return graph.claim_count - 1


@in_place_kernel
def reset_graph(graph: ProofGraph, max_derived: int) -> None:
    """Remove all claims from `graph`, and let inference add `max_derived`."""
    graph.claim_count, graph.derivation_budget = ROOT + 1, max_derived
    graph.premise_count = graph.known_count = graph.conclusion_count = graph.depth = 0
    graph.claims[ROOT].block_size = 0


@in_place_kernel
def add_known_fact(graph: ProofGraph, a: int, b: int, same: int) -> None:
    """Add a claim that needs no proof, before inference starts."""
    index = graph.proved[graph.known_count] = _add_claim(graph, a, b, same, ZERO)
    graph.known_count += 1
    graph.claims[index].step_id = -graph.known_count


@kernel_part
def _derive_claim(trail: Trail, graph: ProofGraph, subproblem: Subproblem, entry_index: int) -> int:
    """Add and return the claim of a trail entry. Its premises are still entry indices."""
    entry = trail.entries[entry_index]
    count, clue = minimize_antecedents(trail, subproblem, entry_index)
    sort_integers(trail.antecedents, ZERO, count)
    for index in range(count):
        graph.premises[graph.premise_count + index] = trail.antecedents[index]
    entry.claim = _add_claim(graph, entry.first, entry.second, entry.same, count)
    graph.claims[entry.claim].clue = clue
    graph.derivation_budget -= 1
    trail.work_budget[0] -= CLAIM_WORK
    return entry.claim


@kernel_part
def _link_premises(trail: Trail, graph: ProofGraph, claim: Claim) -> None:
    """Convert the premises of `claim` from entries to claims, and inherit their assumptions."""
    for position in range(claim.premise_start, claim.premise_start + claim.premise_count):
        graph.premises[position] = trail.entries[graph.premises[position]].claim
        premise = graph.claims[graph.premises[position]]
        claim.assumption_mask |= premise.assumption_mask
        if premise.assumption > claim.assumption:  # an inner assumption is added later
            claim.assumption = premise.assumption


@dynamically_linked
@inner_kernel
def _derive_last_claim(trail: Trail, graph: ProofGraph, subproblem: Subproblem) -> int:
    """Return the last entry's claim, adding those of its ancestors, or `NO_CLAIM` at a limit."""
    stack, top, entry_index = graph.stack, -1, trail.entry_count - 1
    while True:
        if trail.entries[entry_index].claim == NO_CLAIM:
            top += 1
            stack[top, 0] = _derive_claim(trail, graph, subproblem, entry_index)
            stack[top, 1] = graph.premise_count
            if (
                graph.derivation_budget < 0
                or trail.work_budget[0] < 0
                or graph.claim_count + MAX_NESTING + 2 > MAX_CLAIMS
                or graph.premise_count + MAX_ENTRIES >= MAX_PREMISES
            ):
                return NO_CLAIM
        claim_index: int = stack[top, 0]
        claim = graph.claims[claim_index]
        if stack[top, 1] > claim.premise_start:
            stack[top, 1] -= 1
            entry_index = graph.premises[stack[top, 1]]
            continue
        _link_premises(trail, graph, claim)
        if not top:
            return claim_index
        top -= 1


@kernel_part
def _refute_assumption(trail: Trail, graph: ProofGraph, contradiction: int) -> None:
    """Backjump, and assume the negation of the innermost assumption of `contradiction`."""
    assumption = graph.claims[graph.claims[contradiction].assumption]
    mask = graph.claims[contradiction].assumption_mask ^ assumption.assumption_mask
    while graph.depth and not mask >> graph.depth - 1:
        graph.depth -= 1
    graph.premises[graph.premise_count] = contradiction
    index = _add_claim(graph, assumption.first, assumption.second, 1 - assumption.same, ONE)
    claim = graph.claims[index]
    claim.assumption_mask, claim.assumption = mask, graph.assumptions[graph.depth]
    claim.refuted_assumption = assumption.assumption
    copy_state(trail, trail.checkpoints[graph.depth + 1], trail)
    assume_fact(trail, claim.first, claim.second, claim.same, index)


@in_place_kernel
def add_assumption(trail: Trail, graph: ProofGraph, a: int, b: int) -> None:
    """Open the assumption that items `a` and `b` belong to the same person."""
    index = _add_claim(graph, a, b, ONE, ZERO)
    graph.claims[index].assumption_mask = 1 << graph.depth
    graph.depth += 1
    graph.claims[index].assumption = graph.assumptions[graph.depth] = index
    assume_fact(trail, a, b, ONE, index)


@kernel_part
def _restart_inference(trail: Trail, graph: ProofGraph) -> bool:
    """Reduce `trail` to the proved claims, and return whether every item is paired with a name.

    Restarting from only the proved claims gives each conclusion a short derivation.
    """
    proved_state, proved, count = trail.checkpoints[0], graph.proved, graph.known_count
    if graph.conclusion_count:
        count = 0
        for entry_index in range(proved_state.entry_count, trail.entry_count):
            proved[count] = trail.entries[entry_index].claim
            count += proved[count] != NO_CLAIM
        copy_state(trail, proved_state, trail)
    # Positive facts go first, because they make some negative ones redundant.
    for same in range(1, -1, -1):
        for index in range(count):
            claim = graph.claims[proved[index]]
            if claim.same == same:
                assume_fact(trail, claim.first, claim.second, same, proved[index])
    copy_state(proved_state, trail, trail)
    is_complete = True
    for item in range(trail.person_count, trail.item_count):
        is_complete &= trail.paired_by[0, item] != NO_ENTRY
    return is_complete


@in_place_kernel
def derive_conclusions(trail: Trail, graph: ProofGraph, subproblem: Subproblem) -> int:
    """Run inference and refute open assumptions, adding to `graph.conclusions`.

    Returns `COMPLETE`, `LIMIT_EXCEEDED`, or `AT_FIXPOINT` after saving the checkpoint for another
    assumption. A call after `add_assumption` resumes from there.
    """
    needs_restart = graph.depth == 0
    while not (needs_restart and _restart_inference(trail, graph)):
        if trail.work_budget[0] < 0:
            return LIMIT_EXCEEDED
        trail.stops_at_name = graph.depth == 0
        if not run_inference(trail):
            trail.stops_at_name = False
            copy_state(trail.checkpoints[graph.depth + 1], trail, trail)
            return AT_FIXPOINT
        claim = _derive_last_claim(trail, graph, subproblem)
        if claim == NO_CLAIM:
            return LIMIT_EXCEEDED
        needs_restart = graph.claims[claim].assumption_mask == 0
        if not needs_restart:
            _refute_assumption(trail, graph, claim)
            continue
        graph.conclusions[graph.conclusion_count] = claim
        graph.conclusion_count += 1
        if graph.claims[claim].second == NO_ITEM:  # the known facts are contradictory
            break
    return COMPLETE
