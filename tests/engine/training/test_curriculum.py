import json
import pickle
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import engine

DP, FOG = "dynamic-programming", "vf-thick-fog"
PATHS = {DP: {"problem_types": "path_counting"}}
TWO_TYPES = {DP: {"problem_types": ["path_counting", "lcs"]}}
MIXED = [True, False]
STATE_0_2_0 = Path(__file__).with_name("curriculum_0.2.0.json").read_text()
"""Saved by version 0.2.0 for a learner that solved DP up to level 6 and fog up to level 3."""


def create_curriculum(**options):
    return engine.Curriculum(PATHS | {"vf_thick_fog": {}}, **options)


def simulate_learner(curriculum, max_solved_level, draw_count):
    """Return the DP levels drawn for a learner that solves every level to `max_solved_level`."""
    levels = []
    for _ in range(draw_count):
        game, task = curriculum.draw()
        for _ in range(8):
            curriculum.report(task, task.level <= max_solved_level)
        levels += [task.level] * (game.id == DP)
    return levels


def draw_tasks(curriculum, count):
    return [task for _, task in curriculum.draw_batch(count)]


def compute_optimal_reward(game, task):
    return game.score(task, game.play(task, game.players["optimal"])).reward


def test_levels_start_low_and_track_the_learner_up_and_down():
    curriculum = create_curriculum(weights={FOG: 0})
    rising = simulate_learner(curriculum, 9, 40)
    assert rising[0] <= 2 and set(rising[-10:]) == {9, 10}
    assert set(simulate_learner(curriculum, 3, 120)[-10:]) == {3, 4}
    assert 3 < curriculum.horizons()[DP].level < 4


def test_draws_are_distinct_train_tasks_in_proportion_to_the_weights():
    curriculum = create_curriculum(weights={DP: 3})
    with ThreadPoolExecutor(4) as pool:
        pairs = list(pool.map(lambda _: curriculum.draw(), range(40)))
    assert Counter(game.id for game, _ in pairs) == {DP: 30, FOG: 10}
    assert len({task.id for _, task in pairs}) == 40
    assert {game.split for game, _ in pairs} == {"train"}
    assert {task.problem["type"] for game, task in pairs if game.id == DP} == {"path_counting"}


def test_batch_equals_single_draws():
    curriculum = create_curriculum()
    assert draw_tasks(create_curriculum(), 12) == [curriculum.draw()[1] for _ in range(12)]


def test_seeds_select_disjoint_reproducible_sequences():
    def draw_ids(seed):
        return {task.id for task in draw_tasks(engine.Curriculum(TWO_TYPES, seed=seed), 30)}

    assert draw_ids(1) == draw_ids(1)
    assert len(draw_ids(0) | draw_ids(1) | draw_ids(2)) == 90


def test_each_variant_has_its_own_horizon():
    curriculum = engine.Curriculum(TWO_TYPES | {FOG: {}}, {FOG: 0})
    thresholds = {"path_counting": 12, "lcs": 2}
    for _ in range(12):
        tasks = draw_tasks(curriculum, 8)
        for task in tasks:
            curriculum.report_group(task, [task.level <= thresholds[task.variant]] * 8)
    horizons = curriculum.horizons()
    assert list(horizons) == [f"{DP}/path_counting", f"{DP}/lcs", FOG]
    assert Counter(task.variant for task in tasks) == {"path_counting": 4, "lcs": 4}
    for variant, threshold in thresholds.items():
        assert threshold < horizons[f"{DP}/{variant}"].level < threshold + 1


def test_horizon_is_a_lower_bound_after_one_solved_batch():
    curriculum = engine.Curriculum(PATHS)
    tasks = draw_tasks(curriculum, 32)
    for task in tasks:
        curriculum.report_group(task, [True] * 8)
    assert {task.level for task in tasks} == {0, 1, 2}
    horizon = curriculum.horizons()[DP]
    assert (horizon.label, horizon.level) == ("at least 2", 2)


def test_level_range_is_inclusive_and_limited_to_each_games_levels():
    curriculum = create_curriculum(level_range=(9, 12))
    levels = simulate_learner(curriculum, 24, 20)
    assert (levels[0], levels[-1], min(levels), max(levels)) == (9, 12, 9, 12)
    assert {task.level for game, task in curriculum.draw_batch(4) if game.id == FOG} == {10}


def report_unmixed_groups(curriculum):
    """Report so many failed groups that the next mixed ones are certain to be repeated."""
    for task in draw_tasks(curriculum, 64):
        curriculum.report_group(task, [False] * 8)


@pytest.mark.parametrize("max_repeats", [0, 1, 7])
def test_mixed_task_is_repeated_up_to_max_repeats(max_repeats):
    curriculum, draw_counts = engine.Curriculum(PATHS, max_repeats=max_repeats), Counter()
    report_unmixed_groups(curriculum)
    for _ in range(12):
        tasks = draw_tasks(curriculum, 8)
        assert any(task.id not in draw_counts for task in tasks)
        for task in tasks:
            draw_counts[task.id] += 1
            curriculum.report_group(task, MIXED)
    assert max(draw_counts.values()) == max_repeats + 1


@pytest.mark.parametrize("batch_size", [8, pytest.param(512, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("fresh_fraction", "expected_mixed", "expected_repeats"),
    [(0.3, 0.8, 5 / 7), (0.6, 0.8, 0.5), (0.9, 0.9, 0)],
)
def test_repeats_raise_the_mixed_fraction_to_80_percent_and_no_further(
    batch_size, fresh_fraction, expected_mixed, expected_repeats
):
    # Repeats are always mixed here, so their fraction is (0.8 - fresh) / (1 - fresh).
    curriculum, seen_ids, groups = engine.Curriculum(PATHS, level_range=(0, 0)), set(), []
    for _ in range(max(12, 2048 // batch_size)):
        for task in draw_tasks(curriculum, batch_size):
            is_mixed = random.Random(task.id).random() < fresh_fraction
            curriculum.report_group(task, MIXED if is_mixed else [True] * 8)
            groups.append((is_mixed, task.id in seen_ids))
            seen_ids.add(task.id)
    mixed_fraction, repeat_fraction = np.mean(groups[len(groups) // 2 :], axis=0)
    assert mixed_fraction == pytest.approx(expected_mixed, abs=0.04)
    assert repeat_fraction == pytest.approx(expected_repeats, abs=0.08)


def test_unmixed_groups_and_single_reports_cause_no_repeat():
    curriculum = engine.Curriculum(PATHS)
    report_unmixed_groups(curriculum)
    solved, failed, reported_singly = tasks = draw_tasks(curriculum, 3)
    curriculum.report_group(solved, [True] * 8)
    curriculum.report_group(failed, np.array([False, False]))
    for is_solved in MIXED:
        curriculum.report(reported_singly, is_solved)
    assert not {task.id for task in tasks} & {task.id for task in draw_tasks(curriculum, 8)}


def test_repeated_task_does_not_update_the_horizon():
    curriculum = engine.Curriculum(PATHS)
    report_unmixed_groups(curriculum)
    _, task = curriculum.draw()
    curriculum.report_group(task, MIXED)
    expected = curriculum.horizons()
    assert curriculum.draw()[1] == task
    curriculum.report_group(task, [True] * 8)
    assert curriculum.horizons() == expected


def test_score_and_bool_reports_are_equivalent_and_games_are_independent():
    by_score, by_bool = create_curriculum(), create_curriculum()
    game, task = by_score.draw()
    by_score.report(task, game.score(task, game.play(task, game.players["optimal"])))
    by_bool.report(game.task_from_json(task.to_json()), np.True_)
    assert by_score.horizons() == by_bool.horizons() != create_curriculum().horizons()
    assert by_score.horizons()[FOG] == create_curriculum().horizons()[FOG]


@pytest.mark.slow
def test_default_curriculum_of_all_games_has_one_reward_scale():
    pairs = engine.Curriculum({env: {} for env in engine.IDS}).draw_batch(12)
    for env in engine.IDS:
        rewards = [compute_optimal_reward(game, task) for game, task in pairs if game.id == env]
        assert 0.85 < max(rewards) <= 1


@pytest.mark.parametrize(
    ("games", "expected_scale"),
    [
        (PATHS | {FOG: {}}, 1 / 600),
        (PATHS | {FOG: {"reward_scale": 1}}, 1),
        (PATHS | {FOG: {"reward_scale": 0.01}}, 0.01),
        ({FOG: {}}, 1),
    ],
)
def test_reward_is_scaled_only_in_a_mix_without_an_explicit_scale(games, expected_scale):
    curriculum = engine.Curriculum(games)
    for instance in (curriculum, engine.Curriculum.from_json(curriculum.to_json())):
        assert draw_tasks(instance, 2)[-1].reward_scale == expected_scale


def test_restored_curriculum_continues_like_the_original():
    def continue_training(curriculum):
        history = []
        for _ in range(5):
            for task in draw_tasks(curriculum, 5):
                curriculum.report_group(task, [task.level <= 2, task.level <= 5])
                history.append(task)
        return history, curriculum.to_json()

    options = {"memory": 50, "seed": 3, "level_range": (1, 8), "max_repeats": 2}
    original = engine.Curriculum(TWO_TYPES | {FOG: {}}, {FOG: 0.5}, **options)
    continue_training(original)
    assert any(
        state["repeat_queue"] for state in json.loads(original.to_json())["samplers"].values()
    )
    copies = [engine.Curriculum.from_json(original.to_json()), pickle.loads(pickle.dumps(original))]
    expected = continue_training(original)
    assert [continue_training(copy) for copy in copies] == [expected] * 2


@pytest.mark.parametrize("settings", [{"scoring": "weighted"}, {"feedback": "checked"}])
def test_state_of_0_2_0_loads_if_its_settings_now_have_fewer_levels(settings):
    env = "logic-puzzle-solver"
    episodes, successes = [0.0] * 25, [0.0] * 25
    episodes[13], successes[13] = 4.0, 3.0
    episodes[20], successes[20] = 100.0, 50.0
    evidence = {"episodes": episodes, "successes": successes, "floors": [0.0] * 25}
    state = {"format": 1, "games": {env: settings}, "memory": 200, "evidence": {env: evidence}}
    curriculum = engine.Curriculum.from_json(json.dumps(state))
    assert json.loads(curriculum.to_json())["evidence"][env] == {
        "episodes": [0] * 13 + [4, 50],
        "successes": [0] * 13 + [3, 50],
        "floors": [0] * 15,
    }
    assert curriculum.horizons()[env].level == 14


def test_state_of_0_2_0_keeps_its_results_settings_and_reward_scale():
    curriculum = engine.Curriculum.from_json(STATE_0_2_0)
    assert {key: int(horizon.level) for key, horizon in curriculum.horizons().items()} == {
        f"{DP}/path_counting": 6,
        f"{DP}/lcs": 6,
        FOG: 3,
    }
    state, old_state = json.loads(curriculum.to_json()), json.loads(STATE_0_2_0)
    for name in ("games", "weights", "memory", "drawn"):
        assert state[name] == old_state[name]
    pairs = engine.Curriculum.from_json(curriculum.to_json()).draw_batch(6)
    assert {task.level for game, task in pairs if game.id == DP} <= {6, 7}
    assert [task.reward_scale for game, task in pairs if game.id == FOG] == [1, 1]


@pytest.mark.parametrize(
    ("games", "options", "message"),
    [
        ({}, {}, "games: "),
        ([DP], {}, "games: "),
        ({DP: {"level": 3}}, {}, "level is 3, expected none"),
        ({DP: {"split": "eval"}}, {}, "split is 'eval', expected 'train'"),
        ({DP: {"difficulty_range": [5, 15]}}, {}, "difficulty_range"),
        (PATHS, {"seed": -1}, "seed is -1, expected an integer of at least 0"),
        (PATHS, {"seed": "0"}, "seed is '0'"),
        (PATHS, {"worker_count": True}, "worker_count is True"),
        (PATHS, {"worker_count": 10**6}, "expected an integer from 0 to 1,024"),
        (PATHS, {"worker_count": 2, "dask_address": "unused"}, "expected 0 with a dask_address"),
        (PATHS, {"max_repeats": 1.5}, "max_repeats is 1.5"),
        (PATHS, {"level_range": 5}, "level_range is 5, expected a pair"),
        (PATHS, {"level_range": (5, 4)}, r"level_range\[1\] is 4, expected .* at least 5"),
        (
            {FOG: {}},
            {"level_range": (12, 18)},
            "fog: level_range starts at 12, expected at most 10",
        ),
    ],
)
def test_invalid_arguments_raise_input_error(games, options, message):
    with pytest.raises(engine.InputError, match=message):
        engine.Curriculum(games, **options)


def test_invalid_draws_and_reports_raise_input_error():
    curriculum = create_curriculum()
    pair = curriculum.draw()
    other_variant = engine.load(DP, problem_types="lcs", level=0).task(0)
    for call, message in [
        (lambda: curriculum.draw_batch(-1), "count is -1"),
        (lambda: curriculum.report(pair[1], 0.8), "type float, expected a Score or a bool"),
        (lambda: curriculum.report_group(pair[1], True), "scores has type bool"),
        (lambda: curriculum.report(engine.load(FOG).task(0), True), "not from a level"),
        (lambda: curriculum.report(other_variant, True), "not from a level"),
        (lambda: curriculum.report(pair, True), "task has type tuple"),
    ]:
        with pytest.raises(engine.InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("corrupt_state", "message"),
    [
        (lambda state: state["evidence"][DP]["floors"].pop(), "24 levels, expected 25"),
        (lambda state: state["evidence"].pop(FOG), "evidence has keys"),
        (lambda state: state["samplers"].clear(), "samplers has keys"),
        (lambda state: state["samplers"][DP]["repeat_queue"].append("{}"), "id is missing"),
        (lambda state: state.update(level_range=[3, 2]), "level_range"),
        (lambda state: state.update(format=3), "format"),
    ],
)
def test_invalid_state_raises_input_error(corrupt_state, message):
    state = json.loads(create_curriculum().to_json())
    corrupt_state(state)
    with pytest.raises(engine.InputError, match=f"the saved curriculum: .*{message}"):
        engine.Curriculum.from_json(json.dumps(state))


def test_numpy_numbers_are_accepted_and_serialized():
    curriculum = engine.Curriculum(
        {DP: {"seed": np.int64(3)}}, {DP: np.float32(2)}, seed=np.int64(1)
    )
    state = json.loads(curriculum.to_json())
    assert (state["games"], state["weights"], state["seed"]) == ({DP: {"seed": 3}}, {DP: 2}, 1)
