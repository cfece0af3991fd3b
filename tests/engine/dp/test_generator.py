import hashlib
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import pytest

import engine
from benchmarks.difficulty.dp.shortcuts import Family, evaluate_heuristics
from engine.dp.registry import PROBLEM_SPECS
from engine.messages import assistant
from engine.replies import last_tagged
from engine.seeding import split_of
from tests.engine.dp import oracles
from tests.engine.dp.oracles import TYPES, generate_tasks

GOLDEN = {"eval": "ed3ae56ed6dfa4a0", "train": "1469ec9219635041"}
PUBLISHED_FRACTION = dict(zip(TYPES, [0.14, 0.04, 0.11, 0, 0.31], strict=True))


def load_game(**settings):
    return engine.load("dynamic-programming", **{"problem_types": TYPES, **settings})


@pytest.mark.parametrize("split", GOLDEN)
def test_default_tasks_match_golden_hash(split):
    game = load_game(split=split)
    problems = json.dumps([game.task(i).problem for i in range(50)])
    assert hashlib.sha256(problems.encode()).hexdigest()[:16] == GOLDEN[split]


@pytest.mark.parametrize("problem_type", TYPES)
def test_optima_match_oracles(problem_type):
    _, tasks = generate_tasks(problem_type)
    assert [t.instance.optimum.value for t in tasks] == [
        oracles.compute_optimum(t.problem) for t in tasks
    ]


@pytest.mark.parametrize("problem_type", TYPES)
def test_no_greedy_heuristic_outscores_baseline(problem_type):
    instances = [task.instance for task in generate_tasks(problem_type)[1]]
    count = 15 if problem_type in ("knapsack", "lcs") else 20
    baseline, *others = evaluate_heuristics(instances[:count], instances[count:])
    greedy = [result for result in others if result.family is not Family.SMALL_SEARCH]
    assert max(result.reward for result in greedy) <= baseline.reward + 0.05
    assert baseline.solved_fraction == pytest.approx(PUBLISHED_FRACTION[problem_type], abs=0.15)


@pytest.mark.parametrize("problem_type", TYPES)
def test_prompt_example_gets_no_reward(problem_type):
    game, tasks = generate_tasks(problem_type)
    for task in tasks:
        example = last_tagged(game.prompt(task)[1]["content"], "solution")
        score = game.score(task, [assistant(f"<solution>{example}</solution>")])
        assert score.reward <= 0 and score.outcome != "no answer"


def test_default_knapsack_optimum_has_half_of_items():
    instances = [task.instance for task in generate_tasks("knapsack")[1]]
    assert 0.45 < fmean(len(p.optimum.witness) / len(p.weights) for p in instances) < 0.6


def test_item_position_is_independent_of_optimum():
    positions = [
        (item - 1) / (len(task.instance.weights) - 1)
        for task in generate_tasks("knapsack")[1]
        for item in task.instance.optimum.witness
    ]
    assert 0.43 < fmean(positions) < 0.57


@pytest.mark.parametrize("problem_type", TYPES)
def test_splits_are_disjoint_at_minimum_difficulty(problem_type):
    count = 300 if problem_type == "path_counting" else 10
    games = (
        load_game(problem_types=problem_type, difficulty_range=[2, 2], split=s)
        for s in ("eval", "train")
    )
    eval_set, train_set = ({game.task(i).instance for i in range(count)} for game in games)
    assert min(len(eval_set), len(train_set)) > count // 4 and not eval_set & train_set


def get_split_key(problem):
    if problem["type"] == "knapsack":
        return [list(zip(problem["weights"], problem["values"], strict=True)), problem["capacity"]]
    return problem.get("coins") or problem.get("grid") or [problem["a"], problem["b"]]


@pytest.mark.parametrize("split", ["eval", "train"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"difficulty_range": [2, 3], "seed": 1},
        *({"level": n, "seed": n} for n in (0, 5, 10, 14)),
    ],
    ids=str,
)
def test_split_is_one_function_of_problem_under_all_settings(settings, split):
    """Check that no problem is a train task under some settings and an eval task under others."""
    game = load_game(split=split, **settings)
    assert {split_of(get_split_key(game.task(index).problem)) for index in range(20)} == {split}


def test_task_depends_only_on_seed_and_index():
    alone = [load_game(max_examples=1).task(i) for i in (9, 8, 7, 6, 5, 10**9)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load_game().task, (9, 8, 7, 6, 5, 10**9))) == alone
    assert load_game(seed=43).task(9).problem != alone[0].problem


def test_types_are_round_robin_and_difficulties_cover_range():
    game = load_game(problem_types=["path_counting", "edit_distance"], difficulty_range=(3, 5))
    facets = [game.task(i).facets for i in range(40)]
    assert Counter(f["type"] for f in facets) == {"path_counting": 20, "edit_distance": 20}
    assert {f["difficulty"] for f in facets} == {"3", "4", "5"}


@pytest.mark.parametrize("difficulty", [2, 40, 200])
@pytest.mark.parametrize("problem_type", TYPES)
def test_extreme_difficulties_generate_valid_tasks(problem_type, difficulty):
    game = load_game(problem_types=problem_type, difficulty_range=[difficulty] * 2)
    task = game.task(0)
    game.validate(task)
    if difficulty <= PROBLEM_SPECS[problem_type].worked_solution.max_difficulty:
        assert game.score(task, game.play(task, game.expert)).solved
    assert game.score(task, game.play(task, game.players["shortcut"])).reward >= 0
