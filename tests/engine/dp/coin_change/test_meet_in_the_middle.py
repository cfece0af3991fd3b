import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.dp.coin_change.meet_in_the_middle import StateLimitError, find_min_change
from tests.engine.dp.oracles import build_coin_change, count_min_coins


@given(st.sets(st.integers(1, 60), min_size=1, max_size=6).map(sorted), st.integers(0, 300))
def test_search_matches_oracle(coins, target):
    change = find_min_change(coins, target, max_states=10**6)
    assert (None if change is None else len(change)) == count_min_coins(coins, target)
    assert change is None or (sum(change) == target and set(change) <= set(coins))


def test_max_count_excludes_longer_solutions():
    assert [find_min_change([3, 5], 13, 100, max_count) for max_count in (2, 3)] == [
        None,
        (3, 5, 5),
    ]


@pytest.mark.parametrize("target", [5_000, 10**9])
def test_exceeding_max_states_raises(target):
    with pytest.raises(StateLimitError):
        find_min_change([101, 367, 592, 823, 997], target, max_states=30)


def test_amounts_beyond_table_limit_are_solved():
    rng = random.Random(3)
    coins = rng.sample(range(10**10, 10**11), 8)
    target = sum(rng.choices(coins, k=7))
    result = engine.solve(build_coin_change(coins, target))
    assert (result["value"], sum(result["solution"])) == (count_min_coins(coins, target), target)
    assert engine.solve(build_coin_change(coins, target + 1))["value"] is None


def test_level_12_optima_match_oracle():
    game = engine.load("dynamic-programming", problem_types="coin_change", level=12)
    for p in (game.task(index).instance for index in range(3)):
        assert p.optimum.value == count_min_coins(p.coins, p.target)
