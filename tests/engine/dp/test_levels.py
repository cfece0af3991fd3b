import hashlib
import json
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

import pytest

import engine
from benchmarks.difficulty.dp.answer_statistics import measure_mode_percents
from benchmarks.difficulty.dp.shortcuts import Family, evaluate_heuristics
from engine.dp.registry import PROBLEM_SPECS
from engine.messages import assistant
from engine.replies import last_tagged
from engine.taskfile import grade_row
from tests.engine.dp import oracles
from tests.engine.dp.oracles import (
    TYPES,
    build_coin_change,
    build_grid,
    build_knapsack,
    build_strings,
)

UNCHANGED_LEVEL_COUNTS = dict(zip(TYPES, [12, 14, 12, 14, 9], strict=True))
HASHES_FROM_0_2_0 = {
    "knapsack": "4d017c2f74463408",
    "lcs": "f2e05764fe9b4bb0",
    "coin_change": "ce8aa4e013249e7f",
    "path_counting": "7e15976db1cf98a3",
    "edit_distance": "9cfcb553ae5bf2cc",
}
HIGH_LEVEL_HASH = "afc6cb5330ba8bd9"
STORED_ROWS = Path(__file__).with_name("levels_from_0.2.0.jsonl").read_text().splitlines()


def load_game(problem_type, level, **settings):
    return engine.load("dynamic-programming", problem_types=problem_type, level=level, **settings)


def generate_instances(problem_type, level, count, **settings):
    game = load_game(problem_type, level, **settings)
    return [game.task(index).instance for index in range(count)]


def hash_problems(problems):
    return hashlib.sha256(json.dumps(problems).encode()).hexdigest()[:16]


@pytest.mark.parametrize("problem_type", TYPES)
def test_levels_support_every_player_and_view(problem_type):
    max_level = PROBLEM_SPECS[problem_type].worked_solution.max_level
    for level in *range(14), max_level, 24:
        game = load_game(problem_type, level)
        task = game.task(0)
        prompt = game.prompt(task)
        assert task.facets == {"level": str(level), "type": problem_type}
        assert len(prompt[1]["content"]) < 5_000 and game.hint(prompt)
        game.validate(task)
        for name, player in game.players.items():
            messages = game.play(task, player)
            outcome = game.score(task, messages).outcome
            assert outcome == "solved" if name == "optimal" else outcome != "invalid"
            assert game.review(task, messages)
        if level <= max_level:
            assert game.score(task, game.play(task, game.expert)).solved
        if level >= 13:
            assert 0.5 < game.depth(task) / (8 * 2 ** (level / 2)) < 2
    with pytest.raises(
        engine.InputError, match=f"60,000 characters; tasks up to level {max_level}"
    ):
        game.expert(prompt)


@pytest.mark.parametrize("problem_type", TYPES)
@pytest.mark.slow
def test_median_depth_rises_smoothly_through_level_12(problem_type):
    games = (load_game(problem_type, level) for level in range(10, 16))
    depths = [median(game.depth(game.task(index)) for index in range(9)) for game in games]
    assert all(1 < higher / lower < 2.2 for lower, higher in pairwise(depths))


@pytest.mark.parametrize("problem_type", TYPES)
def test_table_states_match_definition(problem_type):
    generator = PROBLEM_SPECS[problem_type].load_generator()
    for level in range(4):
        for instance in generate_instances(problem_type, level, 4):
            expected = oracles.count_table_states(instance.to_problem())
            assert 0.5 < expected / (8 * 2 ** (level / 2)) < 2
            assert instance.optimum.value == oracles.compute_optimum(instance.to_problem())
            if problem_type in ("knapsack", "coin_change"):
                assert generator.compute_depth(instance) <= expected
                assert generator.count_table_states(instance, 10**6) == expected
            else:
                assert generator.compute_depth(instance) == expected


def test_depth_is_none_above_counting_limit_and_1_for_empty_problems():
    game, text = load_game("lcs", None), "AB" * 3_000
    for problem_type in "lcs", "edit_distance":
        assert game.depth(game.task_from(build_strings(problem_type, text, text))) is None
    for problem in (
        build_knapsack([], [], 0),
        build_coin_change([], 5),
        build_strings("lcs", "", ""),
        build_grid("."),
    ):
        assert game.depth(game.task_from(problem)) == 1


def test_instance_size_grows_with_level():
    assert [len(load_game("knapsack", n).task(0).instance.weights) for n in (0, 15, 22)] == [
        3,
        19,
        26,
    ]
    for problem_type in "lcs", "edit_distance":
        instance = load_game(problem_type, 0).task(0).instance
        assert min(len(instance.a), len(instance.b)) == 3


@pytest.mark.parametrize(
    ("problem_type", "max_percent"), [("knapsack", 10), ("coin_change", 45), ("edit_distance", 15)]
)
def test_optima_have_no_typical_gap_slack_or_value_at_level_15(problem_type, max_percent):
    percents = measure_mode_percents(generate_instances(problem_type, 15, 60))
    assert max(percents.values()) <= max_percent


def test_knapsack_bonus_does_not_predict_optimum_at_level_15():
    instances = generate_instances("knapsack", 15, 60)
    bonuses = [p.values[n - 1] - p.weights[n - 1] for p in instances for n in p.optimum.witness]
    assert abs(fmean(bonuses)) < 0.25  # three standard errors


@pytest.mark.parametrize("problem_type", ["knapsack", "lcs", "coin_change", "path_counting"])
def test_greedy_heuristics_rarely_solve_level_10(problem_type):
    instances = generate_instances(problem_type, 10, 10)
    results = evaluate_heuristics(instances, generate_instances(problem_type, 10, 5, split="train"))
    assert fmean(result.solved_fraction for result in results) <= 0.03
    greedy = [result for result in results if result.family is not Family.SMALL_SEARCH]
    assert max(result.solved_fraction for result in greedy) <= 0.2  # a maximum over a small sample


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem_type", "max_fraction"),
    [("knapsack", 0.05), ("coin_change", 0.05), ("edit_distance", 0.15)],
)
def test_no_listed_heuristic_exceeds_limit_at_level_15(problem_type, max_fraction):
    test, train = (generate_instances(problem_type, 15, 100, split=s) for s in ("eval", "train"))
    assert max(each.solved_fraction for each in evaluate_heuristics(test, train)) <= max_fraction


@pytest.mark.parametrize("problem_type", TYPES)
def test_low_levels_generate_same_tasks_as_0_2_0(problem_type):
    levels = range(UNCHANGED_LEVEL_COUNTS[problem_type])
    problems = [load_game(problem_type, level).task(0).problem for level in levels]
    assert hash_problems(problems) == HASHES_FROM_0_2_0[problem_type]


def test_high_levels_match_golden_hash():
    problems = [load_game(TYPES, level).task(i).problem for level in (12, 16) for i in range(5)]
    assert hash_problems(problems) == HIGH_LEVEL_HASH


@pytest.mark.parametrize("row", list(map(json.loads, STORED_ROWS)), ids=lambda row: row["id"])
def test_task_of_replaced_level_grades_as_in_0_2_0(row):
    score = grade_row(row)
    assert {"reward": score.reward, "outcome": score.outcome} == row["recorded"]


@pytest.mark.parametrize("problem_type", TYPES)
def test_splits_are_varied_and_disjoint_at_level_0(problem_type):
    games = (load_game(problem_type, 0, split=split) for split in ("eval", "train"))
    eval_set, train_set = ({game.task(i).instance for i in range(40)} for game in games)
    assert min(len(eval_set), len(train_set)) > 15 and not eval_set & train_set


@pytest.mark.parametrize("problem_type", TYPES)
def test_prompt_example_gets_no_reward_at_level_0(problem_type):
    game = load_game(problem_type, 0, scoring="tiered")
    for task in map(game.task, range(40)):
        example = last_tagged(game.prompt(task)[1]["content"], "solution")
        assert game.score(task, [assistant(f"<solution>{example}</solution>")]).reward <= 0


def test_scoring_defaults_to_strict_at_a_level():
    assert load_game("lcs", 3).task(0).scoring == "strict"
    assert load_game("lcs", 3, scoring="tiered").task(0).scoring == "tiered"
    assert load_game("lcs", None).at_level(3).task(0).scoring == "strict"
    with pytest.raises(engine.InputError, match="level cannot be combined with difficulty_range"):
        load_game("lcs", 3, difficulty_range=[5, 15])


@pytest.mark.slow
def test_level_passes_game_checker():
    engine.check_game(load_game(TYPES, 7), tasks=5)


def test_large_sparse_grid_lists_blocked_cells():
    game = load_game("path_counting", None)
    grid = ["." * 40] * 30
    for rows, listed in (grid, "None."), ([*grid, ".#" + "." * 36 + "#."], "Row 31: 2, 39"):
        task = game.task_from(build_grid(*rows))
        assert f"not listed has none:\n{listed}\n\n" in game.prompt(task)[1]["content"]
        assert game.observe(game.prompt(task)) == task.instance
