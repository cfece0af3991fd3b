import random

import engine
from engine.csp.english.vocabulary import TRAITS_BY_VERB
from engine.csp.generation.distractors import sample_irrelevant_statements
from engine.csp.solvers.prover import build_proof, iter_steps
from tests.engine.csp.oracle import iter_assignments


def generate_task_pairs(count, distractors, **settings):
    plain = engine.load("logic-puzzle-solver", **settings)
    distracted = engine.load("logic-puzzle-solver", red_herrings=distractors, **settings)
    return [(plain.task(index), distracted.task(index)) for index in range(count)]


def test_distractors_preserve_puzzle_and_are_not_cited():
    added = []
    for plain, distracted in generate_task_pairs(6, 5):
        required, clues = plain.puzzle.clues, distracted.puzzle.clues
        distractors = {n: clue for n, clue in enumerate(clues, 1) if clue not in required}
        assert tuple(clue for clue in clues if clue in required) == required
        assert len(set(distractors.values())) == len(distractors) == 5
        assert not distractors.keys() & {
            step.clue for step in iter_steps(build_proof(distracted.puzzle))
        }
        assert (
            engine.solve(distracted.problem)["difficulty"]
            == plain.difficulty
            == distracted.difficulty
        )
        added += distractors.values()
    assert 0.2 <= sum(not clue.text for clue in added) / len(added) <= 0.5


def test_distractors_are_true_by_brute_force():
    for plain, distracted in generate_task_pairs(
        10, 8, size=[3, 2], clue_types=["either", "left_of", "order"]
    ):
        assert list(iter_assignments(distracted.problem)) == list(iter_assignments(plain.problem))


def test_maximum_distractor_count_fits_smallest_puzzle():
    ((_, task),) = generate_task_pairs(1, 50, size=[2, 1])
    assert len(set(task.puzzle.clues)) == 51


def test_five_irrelevant_statements_have_distinct_verbs():
    verbs = {trait: number for number, traits in enumerate(TRAITS_BY_VERB) for trait in traits}
    puzzle = engine.load("logic-puzzle-solver").task(0).puzzle
    for seed in range(20):
        text = " ".join(
            clue.text for clue in sample_irrelevant_statements(puzzle, 5, random.Random(seed))
        )
        assert len({verb for trait, verb in verbs.items() if trait in text}) == 5
