import tracemalloc

import pytest

import engine
from engine.metrics.aggregation import EpisodeAggregator
from engine.metrics.baselines import BaselineGap
from engine.metrics.episode_result import EpisodeResult

DP = engine.load("dynamic-programming")


def create_episode(index, reward, **fields):
    return EpisodeResult(index=index, task=str(index), reward=reward, solved=reward == 1, **fields)


def aggregate_episodes(episodes):
    aggregator = EpisodeAggregator(DP)
    for episode in episodes:
        aggregator.add(episode)
    return aggregator


def test_interval_of_gap_closed_ends_at_the_highest_possible_score():
    episodes = (
        create_episode(index, float(index != 3), baselines={"optimal": 1, "shortcut": index % 2})
        for index in range(20)
    )
    mean, low, high = aggregate_episodes(episodes).compare_with_baselines().normalized_score
    assert (mean, high) == pytest.approx((0.9, 1)) and low < 0.8


def test_floor_is_the_higher_mean_and_not_the_mean_of_the_higher():
    first = {"optimal": 1, "shortcut": 1, "random": 0}
    second = {"optimal": 1, "shortcut": 0, "random": 0.5}
    episodes = [
        create_episode(0, 1, baselines=first),
        create_episode(0, 0, baselines=first),
        create_episode(1, 1, baselines=second),
        EpisodeResult(index=2, error_code="server", baselines=first),
    ]
    comparison = aggregate_episodes(episodes).compare_with_baselines()
    assert (comparison.gap, comparison.floor_player) == ((0.5, 1), "shortcut")
    assert (comparison.task_count, comparison.score) == (2, 0.75)
    assert comparison.normalized_score.mean == 0.5


@pytest.mark.parametrize("player", ["shortcut", "random"])
def test_one_floor_player_is_enough(player):
    aggregator = aggregate_episodes([create_episode(0, 1, baselines={"optimal": 1, player: 0.25})])
    assert aggregator.compare_with_baselines().gap == (0.25, 1)


def test_each_token_kind_is_averaged_over_the_episodes_that_report_it():
    row = aggregate_episodes(
        [
            create_episode(0, 1, tokens={"prompt_tokens": 10, "completion_tokens": 4}),
            create_episode(1, 1, tokens={"prompt_tokens": 30, "completion_tokens": 0}),
            create_episode(2, 1),
        ]
    ).build_row()
    assert (row["prompt_tokens"], row["completion_tokens"], row["reasoning_tokens"]) == (
        20,
        2,
        None,
    )
    assert row["metrics"]["token_cost"] == pytest.approx(44 / 3)


def test_timeout_never_raises_a_negative_reward_in_the_low_reading():
    episodes = [create_episode(0, -0.5, timed_out=True), create_episode(1, 1, timed_out=True)]
    row = aggregate_episodes(episodes).build_row()
    assert (row["reward_low"], row["reward_high"]) == (-0.25, 0.25)


def test_score_is_normalized_only_where_the_gap_is_over_one_percent():
    assert BaselineGap(0.5, 1).normalize_score(0.25) == -0.5
    assert BaselineGap(580, 600).normalize_score(590) == 0.5
    assert BaselineGap(1, 1).normalize_score(1) is None
    assert BaselineGap(597.98, 598).normalize_score(5) is None


@pytest.mark.parametrize(("has_index", "max_bytes"), [(True, 500), (False, 10)])
def test_memory_for_each_episode_is_bounded(has_index, max_bytes):
    count = 2000
    metrics = DP.score(DP.task(0), DP.prompt(DP.task(0))).metrics
    indexes = range(count) if has_index else [None] * count
    tracemalloc.start()
    try:
        aggregator = aggregate_episodes(create_episode(i, 0.0, metrics=metrics) for i in indexes)
        allocated_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert aggregator.episode_count == count
    assert allocated_bytes < max_bytes * count
