from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.solvers.jit import in_place_kernel
from engine.csp.solvers.proving.antecedents import Subproblem, minimize_antecedents
from engine.csp.solvers.proving.inference import run_inference
from engine.csp.solvers.proving.trail import (
    NO_CLAIM,
    NO_SUPPORT,
    Trail,
    assume_fact,
    push_entry,
    reset_trail,
)
from tests.engine.csp.oracle import PETS


@in_place_kernel
def explain_pruned_pairing(trail, subproblem, a, b, false, true):
    assume_fact(trail, a, b, true, NO_CLAIM)
    push_entry(trail, a, b, false, NO_SUPPORT, a, a)
    if not run_inference(trail):
        return -1
    return minimize_antecedents(trail, subproblem, trail.entry_count - 1)[0]


def test_pruned_pairing_has_both_entries_as_antecedents():
    # Path consistency can prune a pairing under an assumption.
    puzzle, trail = parse_puzzle(PETS | {"clues": []}), Trail()
    reset_trail(trail, puzzle, 10**9)
    alice, red = puzzle.item("Alice"), puzzle.item("red")
    count = explain_pruned_pairing(trail, Subproblem(), alice, red, 0, 1)
    assert sorted(trail.antecedents[:count]) == [0, 1]
