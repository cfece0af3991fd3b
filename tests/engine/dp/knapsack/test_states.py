import numpy as np
import pytest

from engine.dp.knapsack.states import INITIAL_ROW_COUNT, compute_front


@pytest.mark.parametrize("item_count", [0, 1, 2, INITIAL_ROW_COUNT.bit_length() + 3])
def test_front_of_powers_of_two_has_every_weight_within_capacity(item_count):
    weights, capacity = 1 << np.arange(item_count), 3 * 2**item_count // 4
    expected = [[weight, 3 * weight] for weight in range(capacity + 1)]
    assert compute_front(weights, 3 * weights, capacity).tolist() == expected


def test_front_of_many_equal_items_has_one_state_per_count():
    weights = np.full(100, 10**12)
    front = compute_front(weights, np.ones(100, np.int64), 50 * 10**12)
    assert front.tolist() == [[count * 10**12, count] for count in range(51)]
