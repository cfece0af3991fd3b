from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.taskfile.weighted_schedule import WeightedSchedule

IDS = ["logic-puzzle-solver", "dynamic-programming", "vf-thick-fog"]


@given(st.lists(st.sampled_from([0, 1, 3, 0.1, 0.25, 0.7]), min_size=3, max_size=3).filter(any))
def test_every_prefix_follows_the_weights(weights):
    schedule, seen = WeightedSchedule(IDS, dict(zip(IDS, weights, strict=True))), Counter()
    for number in range(100):
        env, turn = schedule.get_entry(number)
        assert turn == seen[env] == schedule.count_entries(env, number)
        seen[env] += 1
        for name, weight in zip(IDS, weights, strict=True):
            assert abs(seen[name] - seen.total() * weight / sum(weights)) <= 1


@pytest.mark.parametrize("weight", [-1, 0, True, "2", float("inf"), None])
def test_invalid_weight_is_refused(weight):
    with pytest.raises(engine.InputError, match="weights: "):
        WeightedSchedule(IDS[:1], {"logic_puzzle_solver": weight})
