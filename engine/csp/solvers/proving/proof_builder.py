"""Derives the solution by inference and refuted assumptions, keeping only the needed steps."""

from collections.abc import Sequence

from engine.csp.model.puzzle import Fact, Puzzle, Solution
from engine.csp.solvers.proving.antecedents import Subproblem
from engine.csp.solvers.proving.branching import Lookahead, select_assumption
from engine.csp.solvers.proving.numbering import StepTable, number_steps
from engine.csp.solvers.proving.proof_graph import (
    AT_FIXPOINT,
    LIMIT_EXCEEDED,
    MAX_KNOWN_FACTS,
    ProofGraph,
    add_assumption,
    add_known_fact,
    derive_conclusions,
    reset_graph,
)
from engine.csp.solvers.proving.trail import MAX_NESTING, Trail, reset_trail
from engine.errors import InputError


class ProofLimitExceededError(InputError):
    """The proof exceeds its limit on work, steps or nesting."""

    def __init__(self) -> None:
        super().__init__("the puzzle is too hard to prove step by step within the work limit")


class ProofBuilder:
    """The memory for building proofs, one at a time."""

    def __init__(self) -> None:
        self._trail, self._graph = Trail(), ProofGraph()
        self._subproblem, self._lookahead, self._steps = Subproblem(), Lookahead(), StepTable()

    def build_step_table(
        self,
        puzzle: Puzzle,
        solution: Solution | None,
        known: Sequence[Fact],
        work: int,
        max_derived: int,
    ) -> tuple[list[list[int]], tuple[int, ...]]:
        """Return the `rows` and `premise_ids` of the `StepTable` that pairs each item with a name.

        If `solution` is None, it makes no assumptions and stops at the first fixpoint.

        Raises:
            ProofLimitExceededError: It needs more than `work` units or `max_derived` inferences.
        """
        if len(known) > MAX_KNOWN_FACTS:
            raise ProofLimitExceededError
        trail, graph = self._trail, self._graph
        reset_trail(trail, puzzle, work)
        reset_graph(graph, max_derived)
        for a, b, same in known:
            add_known_fact(graph, a, b, int(same))
        while (status := derive_conclusions(trail, graph, self._subproblem)) == AT_FIXPOINT:
            if solution is None:
                break
            if (depth := graph.depth) == MAX_NESTING:
                raise ProofLimitExceededError
            a, b = select_assumption(trail, self._lookahead, depth, solution)
            add_assumption(trail, graph, a, b)
        if status == LIMIT_EXCEEDED:
            raise ProofLimitExceededError
        step_count, premise_count = number_steps(graph, self._steps)
        premise_ids = self._steps.premise_ids[:premise_count].tolist()
        return self._steps.rows[:step_count].tolist(), tuple(premise_ids)
