import itertools
import math
from statistics import fmean, stdev

import numpy as np
import pytest

from engine.metrics.intervals import MetricAccumulator, estimate_mean, estimate_pass_at_k


def estimate_clustered_mean(values_by_task):
    accumulator = MetricAccumulator()
    for task_key, values in enumerate(values_by_task):
        for value in values:
            accumulator.add(value, task_key)
    return accumulator.estimate_mean()


def test_value_without_a_task_key_counts_as_its_own_task():
    values, accumulator = [3, -1, 4, 1.5, 9], MetricAccumulator()
    for index, value in enumerate(values):
        accumulator.add(value, index if index % 2 else None)
    assert accumulator.estimate_mean() == pytest.approx(
        (fmean(values), stdev(values) / 5**0.5, 5, -1, 9)
    )


def test_repeated_rollouts_do_not_shrink_the_standard_error():
    once = estimate_clustered_mean([[0], [1], [1], [0]])
    assert once == pytest.approx((0.5, (1 / 12) ** 0.5, 4, 0, 1))
    assert estimate_clustered_mean([[0] * 9, [1] * 9, [1] * 9, [0] * 9]) == once


def test_each_task_has_equal_weight_whatever_its_rollout_count():
    assert estimate_clustered_mean([[1, 1, 1], [0], []]).mean == 0.5


def test_one_task_has_no_standard_error():
    assert estimate_clustered_mean([[0, 1]]) == (0.5, None, 1, 0.5, 0.5)


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_pass_at_k_equals_the_mean_over_all_subsets(k):
    tasks = [[1, 0, 0, 0, 0], [1, 1, 0, 0, 1], [0] * 5]
    expected = fmean(fmean(map(any, itertools.combinations(task, k))) for task in tasks)
    assert estimate_pass_at_k(tasks, k) == pytest.approx(expected)


def test_pass_at_k_leaves_out_tasks_with_too_few_rollouts():
    assert estimate_pass_at_k([[0], [0, 1]], 2) == 1
    assert estimate_pass_at_k([[1]], 2) is None


@pytest.mark.parametrize(
    ("success_count", "task_count"), [(0, 5), (5, 5), (1, 5), (3, 10), (99, 100), (2, 1000)]
)
def test_interval_of_binary_scores_is_clopper_pearson(success_count, task_count):
    def sum_binomial(probability, counts):
        return sum(
            math.comb(task_count, k) * probability**k * (1 - probability) ** (task_count - k)
            for k in counts
        )

    scores = [1] * success_count + [0] * (task_count - success_count)
    _, low, high = estimate_mean(scores).compute_interval(0, 1)
    upper_tail = sum_binomial(low, range(success_count, task_count + 1))
    lower_tail = sum_binomial(high, range(success_count + 1))
    assert upper_tail == pytest.approx(0.025, rel=0.01) if success_count else low == 0
    assert lower_tail == pytest.approx(0.025, rel=0.01) if 0 in scores else high == 1


def test_interval_of_equal_scores_extends_toward_both_limits():
    weight = 1 - 0.025 ** (1 / 8)  # the highest rate at which 8 tasks can miss another score
    expected = 0.3, 0.3 - weight * 1.3, 0.3 + weight * 1.7
    assert estimate_mean([0.3] * 8).compute_interval(-1, 2) == pytest.approx(expected, abs=1e-3)


def test_interval_approaches_the_normal_one_with_many_tasks():
    values = np.random.default_rng(0).uniform(size=20_000)
    mean, low, high = estimate_mean(values.tolist()).compute_interval(0, 1)
    margin = 1.96 * values.std() / len(values) ** 0.5
    assert (mean - low, high - mean) == pytest.approx((margin, margin), rel=0.02)


def test_interval_needs_five_tasks():
    assert estimate_mean([1] * 4).compute_interval(0, 1) == (1, None, None)


@pytest.mark.parametrize("task_count", [5, 10, 30])
@pytest.mark.parametrize(
    ("values", "probabilities"),
    [
        ([0, 0.9, 1], [0.08, 0.46, 0.46]),
        ([0, 0.5, 1], [0.1, 0.8, 0.1]),
        ([0, 0.1, 1], [0.5, 0.3, 0.2]),
    ],
)
def test_interval_covers_the_mean_of_a_few_tasks(task_count, values, probabilities):
    expected, coverage = np.dot(values, probabilities), 0
    for sample in itertools.combinations_with_replacement(range(3), task_count):
        counts = np.bincount(sample, minlength=3).tolist()
        _, low, high = estimate_mean(values[index] for index in sample).compute_interval(0, 1)
        if low <= expected <= high:
            orderings = math.factorial(task_count) / math.prod(map(math.factorial, counts))
            coverage += orderings * np.prod(np.power(probabilities, counts))
    assert coverage >= 0.95
