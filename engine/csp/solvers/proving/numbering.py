"""Selects the claims that the conclusions need, and numbers them as the steps of a proof.

The steps under one innermost assumption form a block, in the postorder of a depth-first search from
the conclusions. The block of an assumption follows the step that refutes it.
"""

from typing import Annotated

from engine.csp.solvers.constraint_table import Ints
from engine.csp.solvers.jit import in_place_kernel, kernel_part
from engine.csp.solvers.proving.antecedents import sort_integers
from engine.csp.solvers.proving.proof_graph import MAX_CLAIMS, MAX_PREMISES, ROOT, ProofGraph
from engine.kernel_structs import Struct

# The columns of a step. SUBPROOF_SIZE counts the following steps that belong to its subproof.
FIRST, SECOND, SAME, CLUE, PREMISE_START, PREMISE_END, SUBPROOF_SIZE = range(7)


class StepTable(Struct):
    postorder: Annotated[Ints, MAX_CLAIMS]
    rows: Annotated[Ints, MAX_CLAIMS, SUBPROOF_SIZE + 1]
    """The steps in order of id."""
    premise_ids: Annotated[Ints, MAX_PREMISES]
    """The sorted premises of each step, from its `PREMISE_START` to its `PREMISE_END`."""


@kernel_part
def _order_claims(graph: ProofGraph, steps: StepTable) -> int:
    """Fill `steps.postorder`, number each claim within its block, and return the claim count."""
    claims, stack, count = graph.claims, graph.stack, 0
    for index in range(graph.conclusion_count):
        top = stack[0, 1] = 0
        stack[0, 0] = graph.conclusions[index]
        while top >= 0:
            claim = claims[stack[top, 0]]
            if stack[top, 1] < claim.premise_count:
                premise = graph.premises[claim.premise_start + stack[top, 1]]
                stack[top, 1] += 1
                if not claims[premise].step_id:
                    top += 1
                    stack[top, 0], stack[top, 1] = premise, 0
                continue
            block = claims[claim.assumption]
            claim.step_id = block.block_size = block.block_size + 1
            if claim.refuted_assumption != ROOT:
                block.block_size += claims[claim.refuted_assumption].block_size
            steps.postorder[count] = stack[top, 0]
            count, top = count + 1, top - 1
    return count


@in_place_kernel
def number_steps(graph: ProofGraph, steps: StepTable) -> tuple[int, int]:
    """Fill `steps` with the proof in `graph`. Return the counts of steps and premises."""
    claims, step_count, end = graph.claims, _order_claims(graph, steps), 0
    for index in range(step_count - 1, -1, -1):  # a refutation precedes its block in this order
        claim = claims[steps.postorder[index]]
        claim.step_id += claims[claim.assumption].block_start
        if claim.refuted_assumption != ROOT:
            claims[claim.refuted_assumption].block_start = claim.step_id
    for index in range(step_count):
        claim = claims[steps.postorder[index]]
        row = steps.rows[claim.step_id - 1]
        row[FIRST], row[SECOND], row[SAME] = claim.first, claim.second, claim.same
        row[CLUE], row[PREMISE_START], row[SUBPROOF_SIZE] = claim.clue, end, 0
        if claim.refuted_assumption != ROOT:
            row[SUBPROOF_SIZE] = claims[claim.refuted_assumption].block_size
        else:
            for position in range(claim.premise_start, claim.premise_start + claim.premise_count):
                steps.premise_ids[end] = claims[graph.premises[position]].step_id
                end += 1
            sort_integers(steps.premise_ids, row[PREMISE_START], end)
        row[PREMISE_END] = end
    return step_count, end
