import hashlib
import json
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import pytest

from engine.search.settings import FogSettings
from tests.engine.search.moves import build_ping, load_fog

GOLDEN = {"eval": "df80bbe541bcc976", "train": "02f3975bb8e3bd2f"}


@pytest.mark.parametrize("split", GOLDEN)
def test_the_default_tasks_and_noise_match_their_recorded_digest(split):
    game = load_fog(split=split)
    played = [
        (
            task.to_json().replace(f"{game.id}-", ""),
            game.prompt(task),
            game.respond(task, [build_ping(3, 4, 10)]),
        )
        for task in map(game.task, range(100))
    ]
    assert hashlib.sha256(json.dumps(played).encode()).hexdigest()[:16] == GOLDEN[split]


@pytest.mark.parametrize("split", GOLDEN)
def test_targets_and_radii_are_uniform_and_independent(split):
    game = load_fog(split=split, target_range=1, d_min=1, d_max=2)
    counts = Counter((task.target, task.d) for task in map(game.task, range(1800)))
    assert len(counts) == 18
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 41  # chi-squared, p=0.001


def test_noise_is_uniform_unclamped_and_independent():
    task = load_fog(d=2).task_from({"target": [0, 0], "d": 2})
    noise = [task.compute_reading(0, 0, index) for index in range(5001)]
    pairs = Counter(pairwise(noise))
    assert set(noise) == {-2, -1, 0, 1, 2}
    assert sum((count - 200) ** 2 / 200 for count in pairs.values()) < 52


def test_the_splits_share_no_noise_seed():
    for seed in range(20):
        assert load_fog(seed=seed).task(seed).noise_seed % 2 == 0
        assert load_fog(seed=seed, split="train").task(seed).noise_seed % 2 == 1


def test_a_task_depends_only_on_its_index_and_round_trips_through_json():
    game = load_fog(reward="expected", reward_scale=0.5)
    task = game.task(1_000_000)
    assert task == load_fog(reward="expected", reward_scale=0.5, num_examples=3).task(1_000_000)
    assert load_fog(d=1).task_from_json(task.to_json()) == task
    assert game.task_from(task.problem | {"id": task.id}) == task
    game.validate(task)


def test_size_depends_on_split_and_num_examples():
    assert [load_fog().size, load_fog(split="train").size, load_fog(num_examples=7).size] == [
        1000,
        10_000,
        7,
    ]


def test_problems_from_a_file_get_distinct_noise_seeds(tmp_path):
    path = tmp_path / "fog.jsonl"
    path.write_text('{"target": [12, -7], "d": 5}\n' * 2)
    first, second = map(load_fog(problems_file=path).task, range(2))
    assert (first.target, first.d, first.facets) == ((12, -7), 5, {"d": "5"})
    assert first.noise_seed != second.noise_seed


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"target": [51, 0]}, "target_range is 50"),
        ({"target": [1.5, 0]}, "target"),
        ({"target": [1]}, "target"),
        ({"d": 3}, "d from 4 to 9"),
        ({"noise_seed": -1}, "noise_seed"),
        ({"radius": 1}, "radius"),
    ],
)
def test_an_invalid_problem_or_stored_task_is_rejected(change, pattern):
    game = load_fog()
    with pytest.raises(ValueError, match=pattern):
        game.task_from({"target": [1, 2], "d": 5} | change)
    with pytest.raises(ValueError, match=pattern):
        game.task_from_json(json.dumps(game.task(0).model_dump() | change))


@pytest.mark.parametrize(
    ("settings", "pattern"),
    [
        ({"d_min": 10}, r"d_min \(10\) must not be above d_max \(9\)"),
        ({"d": -1}, "d: "),
        ({"d_max": 101}, "d_max"),
        ({"target_range": 20_001}, "target_range"),
        ({"max_pings": -1}, "max_pings"),
        ({"correct_reward": 0}, "correct_reward"),
        ({"reward": "lucky"}, "'realized', 'expected' or 'regret'"),
        ({"reward_scale": float("nan")}, "reward_scale"),
        ({"target_range": 20_000, "max_pings": 10_000}, "lower one of the three"),
    ],
)
def test_an_invalid_setting_is_named_in_the_error(settings, pattern):
    with pytest.raises(ValueError, match=pattern):
        load_fog(**settings)


@pytest.mark.parametrize("given", [{}, {"d": 12}, {"split": "train", "reward": "expected"}])
def test_settings_round_trip_through_json(given):
    settings = FogSettings(**given)
    assert FogSettings.model_validate_json(settings.model_dump_json()) == settings


def test_importing_the_settings_does_not_import_numba():
    code = "import sys, engine.search.settings; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
