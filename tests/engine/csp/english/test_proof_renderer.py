from itertools import combinations, product

import pytest

from engine.csp.english.clue_renderer import get_renderer
from engine.csp.english.proof_renderer import render_proof, render_proof_text
from engine.csp.model.problem_parser import parse_puzzle
from engine.csp.model.puzzle import Fact
from engine.csp.solvers.prover import ProofStep, build_proof
from tests.engine.csp.oracle import PETS


@pytest.mark.parametrize("story", ["", "A story selects the neutral phrasing."])
def test_step_states_its_fact_as_a_clue_would(story):
    house_clue = {"type": "next_to", "items": ["Alice", "red"]}
    puzzle = parse_puzzle(PETS | {"story": story, "clues": [house_clue]})
    for (a, b), same in product(combinations(range(puzzle.item_count), 2), (False, True)):
        sentence = get_renderer(puzzle).render_fact(a, b, same)
        if a >= puzzle.person_count:
            sentence = sentence[0].lower() + sentence[1:]
        text = render_proof_text(puzzle, (ProofStep(1, Fact(a, b, same)),))
        assert text == f"Step 1. So {sentence}."


def test_paragraphs_partition_the_text():
    puzzle = parse_puzzle(PETS)
    proof = build_proof(puzzle)
    paragraphs = render_proof(puzzle, proof)
    lines = [line for paragraph in paragraphs for line in paragraph.lines]
    assert lines == render_proof_text(puzzle, proof).split("\n")
    assert paragraphs[-1].last_id == proof[-1].id
