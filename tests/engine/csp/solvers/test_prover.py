import copy
import json
import random
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import engine
from engine.csp.model.constraints import MAX_PEOPLE
from engine.csp.model.problem_parser import MAX_TOTAL_SIZE, parse_puzzle
from engine.csp.model.puzzle import MAX_CATEGORIES, Fact
from engine.csp.solver_api import SOLVER
from engine.csp.solvers import prover
from engine.csp.solvers.constraint_table import build_constraint_table
from engine.csp.solvers.exact import get_unique_solution
from engine.csp.solvers.prover import build_proof, iter_steps, measure_proof, serialize_proof
from engine.csp.solvers.proving.trail import MAX_TABLE_ROWS
from tests.engine.csp.oracle import PETS, is_true, sample_categories, sample_clue
from tests.engine.csp.solvers.checker import InvalidProofError, check_proof


def generate_puzzles(tier, count):
    game = engine.load("logic-puzzle-solver", difficulty_distribution={tier: 1})
    return [game.task(index).puzzle for index in range(count)]


def sample_unique_problem(rng, people, attributes):
    """Add random clues that a planted solution satisfies until the solution is unique."""
    problem, houses = sample_categories(rng, people, attributes), rng.random() < 0.4
    assignment = {
        f"{name}:{value}": slot
        for name, values in problem["categories"].items()
        for slot, value in enumerate(rng.sample(values, people), 1)
    }
    while engine.solve(problem)["solutions"] > 1:
        if is_true(clue := sample_clue(rng, problem, houses, depth=2), assignment, problem):
            problem["clues"].append(clue)
    return problem


def sample_disjunctive_problem(rng, names, person_count, pair_count):
    """Add clues that one of `pair_count` pairings holds until the solution is unique."""
    categories = {name: [f"{name.lower()}{v}" for v in range(person_count)] for name in names}
    problem = {"categories": categories, "clues": []}
    while engine.solve(problem)["solutions"] > 1:
        pairs = [
            [f"{c}:{rng.choice(categories[c])}" for c in rng.sample(names, 2)]
            for _ in range(pair_count)
        ]
        if any(a[-1] == b[-1] for a, b in pairs):
            parts = [{"type": "same", "items": pair} for pair in pairs]
            problem["clues"].append({"type": "any", "of": parts})
    return problem


def flatten_steps(steps):
    for step in steps:
        yield step
        yield from flatten_steps(step.get("suppose", []))


@pytest.mark.parametrize(
    ("tier", "count"), [("easy", 3), ("medium", 3), ("hard", 2), ("expert", 1)]
)
def test_proofs_are_minimal_with_assumptions_only_from_hard_tier(tier, count):
    for puzzle in generate_puzzles(tier, count):
        proof = SOLVER.get_explanation_fields(puzzle.to_problem())["proof"]
        check_proof(puzzle.to_problem(), proof, minimal=tier != "expert")
        assert any("suppose" in step for step in proof) == (tier in ("hard", "expert"))


def test_nested_and_numeric_clues_have_minimal_proofs():
    for seed in range(25):
        rng = random.Random(seed)
        problem = sample_unique_problem(rng, *rng.choice([(2, 2), (3, 2), (3, 3), (4, 1), (4, 2)]))
        check_proof(problem, SOLVER.get_explanation_fields(problem)["proof"], minimal=True)


def test_zebralogic_proofs_are_valid(shared_data):
    for line in (shared_data / "zebralogic/puzzles.jsonl").read_text().splitlines()[::97]:
        problem = json.loads(line)
        check_proof(problem, SOLVER.get_explanation_fields(problem)["proof"])


def test_nested_assumptions_are_valid_and_measured():
    problem = sample_disjunctive_problem(random.Random(3), "NPQR", person_count=5, pair_count=3)
    puzzle = parse_puzzle(problem)
    proof = serialize_proof(puzzle, build_proof(puzzle))
    check_proof(problem, proof, minimal=True)
    steps = [*flatten_steps(proof)]
    assumptions = [step for step in steps if "suppose" in step]
    assert [step["id"] for step in steps] == list(range(1, len(steps) + 1))
    assert measure_proof(puzzle)[:3] == (len(steps), len(steps) - len(proof), len(assumptions))
    assert measure_proof(puzzle).nesting > 1
    assert measure_proof(puzzle, max_steps=len(steps) - 1) is None


def test_checker_rejects_proof_with_missing_reason_or_step():
    (puzzle,) = generate_puzzles("hard", 1)
    problem, proof = puzzle.to_problem(), serialize_proof(puzzle, build_proof(puzzle))
    steps = [*flatten_steps(proof)]
    reasons = [step[key] for step in steps for key in ("clues", "from") if step.get(key)]
    blocks = [proof, *(step["suppose"] for step in steps if "suppose" in step)]
    rng = random.Random(0)
    for listed in [*rng.sample(reasons, 10), *blocks]:
        removed = listed.pop(index := rng.randrange(len(listed)))
        with pytest.raises(InvalidProofError):
            check_proof(problem, proof)
        listed.insert(index, removed)
    unused_step = copy.deepcopy(next(step for step in proof if not step["same"])) | {"id": 0}
    with pytest.raises(InvalidProofError, match="not needed"):
        check_proof(problem, [*proof, unused_step])


def test_proof_starts_from_known_facts():
    (puzzle,) = generate_puzzles("hard", 1)
    full_proof = build_proof(puzzle)
    first_assumption = next(number for number, step in enumerate(full_proof) if step.subproof)
    known = tuple(step.fact for step in full_proof[: first_assumption + 1])
    rest = build_proof(puzzle, known)
    granted = [prover.ProofStep(-number, fact) for number, fact in enumerate(known, 1)]
    check_proof(
        puzzle.to_problem(), serialize_proof(puzzle, rest), serialize_proof(puzzle, granted)
    )
    assert not {step.fact for step in rest} & set(known)
    solution = get_unique_solution(puzzle)
    assert (
        build_proof(puzzle, tuple(Fact(solution[item], item, True) for item in puzzle.cells)) == ()
    )


def test_subproof_reports_used_clues_and_external_premises():
    (puzzle,) = generate_puzzles("hard", 1)
    assumption = next(step for step in build_proof(puzzle) if step.subproof)
    inner = [*iter_steps(assumption.subproof)]
    cited = {premise for step in inner for premise in step.premises}
    assert set(assumption.get_external_premises()) == cited - {step.id for step in inner}
    assert set(assumption.get_used_clues()) == {step.clue for step in inner} - {None}


def test_distractor_does_not_change_proof():
    (puzzle,) = generate_puzzles("hard", 1)
    problem = puzzle.to_problem()
    problem["clues"].append({"type": "all", "of": [], "text": "It rains."})
    assert build_proof(parse_puzzle(problem)) == build_proof(puzzle)


def test_clues_that_start_with_a_constant_part_have_valid_proofs():
    always_false = {"type": "none", "of": [{"type": "all", "of": [], "text": "It rains."}]}
    for rng in map(random.Random, range(20)):
        problem = sample_disjunctive_problem(rng, "NPQ", person_count=3, pair_count=2)
        for clue in problem["clues"]:
            clue["of"].insert(0, always_false)
        check_proof(problem, SOLVER.get_explanation_fields(problem)["proof"], minimal=True)


def test_ambiguous_puzzle_has_no_proof():
    assert SOLVER.get_explanation_fields(PETS | {"clues": PETS["clues"][:-1]}) == {}


def test_proof_past_work_limit_raises_input_error(monkeypatch):
    monkeypatch.setattr(prover, "PROOF_WORK", 1000)
    with pytest.raises(engine.InputError, match="too hard to prove"):
        build_proof.__wrapped__(parse_puzzle(PETS))


def test_concurrent_proofs_equal_sequential_ones():
    puzzles = generate_puzzles("hard", 4) * 8
    expected = [*map(build_proof.__wrapped__, puzzles)]
    with ThreadPoolExecutor(4) as executor:
        assert [*executor.map(build_proof.__wrapped__, puzzles)] == expected


def test_surplus_builders_are_freed_after_concurrent_proofs(monkeypatch):
    thread_count = prover.MAX_IDLE_BUILDERS + 3
    barrier, builders = threading.Barrier(thread_count, timeout=60), weakref.WeakSet()
    build_step_table = prover.ProofBuilder.build_step_table

    def build_concurrently(builder, *arguments):
        builders.add(builder)
        barrier.wait()
        return build_step_table(builder, *arguments)

    monkeypatch.setattr(prover.ProofBuilder, "build_step_table", build_concurrently)
    with ThreadPoolExecutor(thread_count) as executor:
        assert all(executor.map(build_proof.__wrapped__, [parse_puzzle(PETS)] * thread_count))
    assert len(builders) == prover.MAX_IDLE_BUILDERS


def test_proof_is_unaffected_by_an_aborted_proof():
    first, second = generate_puzzles("hard", 2)
    expected = build_proof.__wrapped__(first)
    assert measure_proof(second, max_steps=5) is None
    assert build_proof.__wrapped__(first) == expected


def test_puzzle_with_the_most_items_pairs_each_with_its_name():
    people = range(MAX_PEOPLE)
    categories = {f"C{c}": [f"v{p}" for p in people] for c in range(MAX_CATEGORIES)}
    clues = [{"type": "at", "items": [f"C0:v{p}"], "house": p + 1} for p in people]
    for category in [*categories][1:]:
        clues += [{"type": "same", "items": [f"C0:v{p}", f"{category}:v{p}"]} for p in people[1:]]
    proof = build_proof(parse_puzzle({"categories": categories, "clues": clues}))
    pairings = {step.fact for step in proof if step.fact.same}
    items = range(MAX_PEOPLE, MAX_PEOPLE * (MAX_CATEGORIES + 1))
    assert pairings == {Fact(item % MAX_PEOPLE, item, True) for item in items}


def test_longest_clue_encoding_fits_the_trail():
    categories = {name: [f"{name.lower()}{p}" for p in range(MAX_PEOPLE)] for name in "AB"}
    labels = [f"{name}:{value}" for name, values in categories.items() for value in values]
    rng = random.Random(0)
    parts = [{"type": "all_different", "items": rng.sample(labels, MAX_PEOPLE)} for _ in range(3)]
    clue = {"type": "one", "of": parts}
    puzzle = parse_puzzle({"categories": categories, "clues": [clue]})
    row_count = len(build_constraint_table(puzzle.get_constraints()))
    assert row_count / (len(parts) * MAX_PEOPLE) <= MAX_TABLE_ROWS / MAX_TOTAL_SIZE
