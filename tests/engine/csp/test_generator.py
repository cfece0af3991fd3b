import hashlib
from collections import Counter
from functools import cache

import pytest

import engine
from engine.csp import generator
from engine.csp.model.clues import POSITIONAL_TYPES
from engine.csp.solver_api import SOLVER
from tests.engine.csp.oracle import iter_assignments

PERSON_COUNTS = {"easy": {3, 4}, "medium": {4, 5}, "hard": {5, 6}, "expert": {7, 8}}


def load_game(**settings):
    return engine.load("logic-puzzle-solver", **settings)


@cache
def generate_tier_tasks(tier):
    game = load_game(difficulty_distribution={tier: 1})
    return [game.task(index) for index in range(10 if tier == "expert" else 100)]


def get_clue_type(clue):
    if clue["type"] == "same":
        return "direct" if clue["items"][0].startswith("Name:") else "relationship"
    return {"different": "negative", "together": "combination"}.get(clue["type"], clue["type"])


@pytest.mark.parametrize("clue_types", [None, ["relationship", "either", *POSITIONAL_TYPES]])
def test_puzzle_is_unique_and_minimal_by_brute_force(clue_types):
    game = load_game(size=[3, 2], clue_types=clue_types)
    for index in range(30):
        problem = game.task(index).problem
        clues = problem["clues"]
        assert len(list(iter_assignments(problem))) == 1
        for n in range(len(clues)):
            assert len(list(iter_assignments(problem, clues[:n] + clues[n + 1 :]))) > 1


@pytest.mark.parametrize("tier", ["easy", "medium", "hard"])
def test_puzzle_is_unique_and_minimal_by_python_constraint(tier):
    solve = SOLVER.external_solvers["python-constraint"]
    for task in sorted(generate_tier_tasks(tier), key=lambda task: task.puzzle.item_count)[:1]:
        problem, clues = task.problem, task.problem["clues"]
        assert solve(problem) == {"solutions": 1, "rows": engine.solve(problem)["rows"]}
        for n in range(len(clues)):
            assert solve(problem | {"clues": clues[:n] + clues[n + 1 :]})["solutions"] == 2


@pytest.mark.parametrize("tier", PERSON_COUNTS)
def test_tier_determines_size_and_difficulty(tier):
    tasks = generate_tier_tasks(tier)
    assert {task.puzzle.person_count for task in tasks} == PERSON_COUNTS[tier]
    assert {engine.solve(task.problem)["difficulty"] for task in tasks} == {tier}
    assert {task.puzzle.has_houses for task in tasks} == {tier == "expert"}


def is_solved_by_propagation(problem):
    """Return whether set-based propagation solves `problem`, which must have no houses."""
    groups = [[f"{name}:{v}" for v in values] for name, values in problem["categories"].items()]
    group_of = {item: set(group) for group in groups for item in group}
    domains = {a: set(group_of) - group_of[a] | {a} for a in group_of}

    def prune_pairs(a, others):
        for b in others & domains[a]:
            domains[a].discard(b), domains[b].discard(a)

    def propagate_either(x, a, b):
        prune_pairs(a, {b})
        prune_pairs(x, domains[x] - domains[a] - domains[b])
        for pruned, left in ((a, b), (b, a)):
            if pruned not in domains[x]:
                prune_pairs(x, group_of[left] - {left})

    while True:
        before = sum(map(len, domains.values()))
        for clue in problem["clues"]:
            match clue["type"], clue["items"]:
                case "same", (a, b):
                    prune_pairs(a, group_of[b] - {b})
                case "different", (a, b):
                    prune_pairs(a, {b})
                case "either", (x, a, b):
                    propagate_either(x, a, b)
                case "together", (a, b, x, y):
                    (
                        propagate_either(a, x, y),
                        propagate_either(b, x, y),
                        propagate_either(x, a, b),
                        propagate_either(y, a, b),
                    )
        for a in domains:
            for group in groups:
                if len(options := domains[a].intersection(group)) == 1:
                    prune_pairs(options.pop(), group_of[a] - {a})
                prune_pairs(
                    a, domains[a].difference(*(domains[c] for c in group if c in domains[a]))
                )
        if sum(map(len, domains.values())) == before:
            return all(len(partners) == len(groups) for partners in domains.values())


def test_independent_propagator_solves_easy_puzzles_and_no_hard_puzzle():
    assert all(is_solved_by_propagation(task.problem) for task in generate_tier_tasks("easy"))
    assert not any(is_solved_by_propagation(task.problem) for task in generate_tier_tasks("hard"))


@pytest.mark.parametrize("tier", ["easy", "medium", "hard"])
def test_each_default_clue_type_has_minimum_frequency(tier):
    types = Counter(
        get_clue_type(clue) for task in generate_tier_tasks(tier) for clue in task.problem["clues"]
    )
    assert len(types) == 5
    assert min(types.values()) >= 0.08 * types.total()


def test_100_consecutive_tasks_match_difficulty_distribution():
    game = load_game(difficulty_distribution={"easy": 0.55, "medium": 0.38, "hard": 0.07})
    tiers = Counter(game.task(index).difficulty for index in range(1_000_037, 1_000_137))
    assert tiers == {"easy": 55, "medium": 38, "hard": 7}


@pytest.mark.parametrize("name", ["direct", "negative", "either", "combination", "left_of", "at"])
def test_clue_types_restricts_generated_clues(name):
    problem = load_game(size=[4, 3], clue_types=[name]).task(0).problem
    assert set(map(get_clue_type, problem["clues"])) == {name}


@pytest.mark.parametrize("size", [[2, 1], [2, 10], [10, 1], [10, 10]])
def test_minimum_and_maximum_sizes_are_generated(size):
    task = load_game(size=size).task(0)
    assert task.facets["size"] == f"{size[0]}x{size[1]}"
    assert engine.solve(task.problem)["difficulty"] == task.difficulty


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": [2, 2], "difficulty_distribution": {"hard": 1}}, r"size \[2, 2\].*no hard"),
        ({"size": [11, 2]}, "size must be"),
        ({"size": [3, 2], "clue_types": ["next_to"]}, r"\['next_to'\] gives no puzzles"),
        ({"clue_types": ["direct", "between", "at_end"]}, r"from right; add one of \['at'"),
        ({"level": 3, "red_herrings": 2}, "level cannot be combined with red_herrings"),
        ({"red_herrings": 51}, "red_herrings"),
        ({"clue_types": ["direct"], "difficulty_distribution": {"expert": 1}}, "positional"),
        ({"difficulty_distribution": {"tricky": 1}}, "'easy', 'medium'"),
        ({"difficulty_distribution": {"easy": 0}}, "weight above 0"),
        ({"problems_file": "a.json", "size": [3, 3]}, "cannot be set with problems_file"),
        ({"max_turns": 2}, r"min_turns \(3\)"),
    ],
)
def test_infeasible_settings_raise_error_naming_the_setting(settings, message, monkeypatch):
    monkeypatch.setattr(generator, "TRIAL_WORK", 10_000_000)
    with pytest.raises(ValueError, match=message):
        load_game(**settings)


def test_splits_are_disjoint_at_minimum_size():
    def sample_name_sets(split):
        games = [load_game(size=[2, 1], split=split, seed=seed) for seed in (1, 2)]
        return {game.task(index).puzzle.values[:2] for game in games for index in range(200)}

    assert not sample_name_sets("train") & sample_name_sets("eval")


@pytest.mark.parametrize(
    ("split", "digest"), [("eval", "250d9b8bf91b8ca5"), ("train", "cc9342f564c49bcf")]
)
def test_default_tasks_match_pinned_digest(split, digest):
    game = load_game(split=split)
    text = "".join(game.task(index).to_json() for index in range(30)).replace(f"{game.id}-", "")
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == digest
