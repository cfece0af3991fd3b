import numpy as np
import pytest

import engine
from engine.dp.registry import parse_instance
from tests.engine.dp.oracles import KNAPSACK, build_knapsack


@pytest.mark.parametrize("dtype", ["int64", "uint8", "uint64", ">i4", "float64", object])
def test_array_input_gives_same_result_as_list(dtype):
    table = np.array([[2, 12], [1, 10], [3, 20]], dtype)
    table.flags.writeable = False
    result = engine.solve(build_knapsack(table[:, 0], table[:, 1], np.int32(5)))
    assert result == {"value": 32, "solution": [1, 3]}
    assert {type(number) for number in [result["value"], *result["solution"]]} == {int}


def test_array_instance_equals_list_instance():
    weights = np.array(KNAPSACK["weights"])
    instance, listed = parse_instance(KNAPSACK | {"weights": weights}), parse_instance(KNAPSACK)
    weights[0] = 99
    assert instance == listed == instance == parse_instance(instance.model_dump())
    assert (hash(instance), repr(instance)) == (hash(listed), repr(listed))
    assert instance.to_problem() == KNAPSACK
    assert instance.evaluate_witness([1, 3]) == 32


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.array([2, -1, 3]), r"weights\[1\]: .* greater than or equal to 0"),
        (np.array([2, 1, 10**12 + 1]), r"weights\[2\]: .* less than or equal"),
        (np.array([2**64 - 1, 1, 3], np.uint64), r"weights\[0\]: .* less than or equal"),
        (np.array([2, 1.5, 3]), r"weights\[1\]: .* integer"),
        (np.array([True, True, False]), r"weights\[0\]: .* integer"),
        (np.ma.array([2, 1, 3], mask=[0, 1, 0]), r"weights\[1\]: .* integer"),
        (np.array([[2], [1], [3]]), r"weights\[0\]: .* integer"),
        (np.array(3), "weights: must be a list"),
        (np.array([2, 1]), "equal lengths"),
    ],
)
def test_invalid_array_error_names_entry(weights, message):
    with pytest.raises(engine.InputError, match=message):
        engine.solve(KNAPSACK | {"weights": weights})
