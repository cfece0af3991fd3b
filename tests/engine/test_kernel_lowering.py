from itertools import product

import numpy as np
import pytest

from engine.kernels import create_dispatcher, in_place_kernel


def exchange_element(array, index, value):
    previous = array[index]
    array[index] = value
    return previous


exchange_in_kernel = in_place_kernel(exchange_element)
BLOCK = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize(
    ("array", "value"),
    [
        (BLOCK, -7),
        (BLOCK[0].astype(np.float32), 0.1),
        (BLOCK[0] % 2 == 0, 5),
        (np.asfortranarray(BLOCK[0]), -7),
    ],
    ids=["int64", "float32", "bool", "fortran order"],
)
def test_element_access_matches_numpy_at_every_index(array, value):
    for index in product(*(range(-length, length) for length in array.shape)):
        actual, expected = array.copy("K"), array.copy("K")
        assert exchange_in_kernel(actual, index, value) == exchange_element(expected, index, value)
        assert np.array_equal(actual, expected)


@pytest.mark.parametrize("index", [np.uint8(200), np.int8(-56)])
def test_narrow_index_is_extended_according_to_its_sign(index):
    assert exchange_in_kernel(np.arange(256), index, 0) == 200


def test_index_is_checked_if_bounds_checking_is_enabled():
    checked = create_dispatcher(exchange_element, allocates=False, boundscheck=True)
    with pytest.raises(IndexError):
        checked(np.arange(4)[:3], 3, 0)


def combine_numbers(a, b):
    total = a
    total += b
    return total, a - b, a * b, a / b, a // b, a % b, a**2, a < b, a == b


@pytest.mark.parametrize("operands", [(-7, 2), (7.5, -2), (np.uint8(3), np.int16(-300))])
def test_arithmetic_matches_python(operands):
    expected = combine_numbers(*(np.array(operand).item() for operand in operands))
    assert in_place_kernel(combine_numbers)(*operands) == expected


def find_extrema(a, b, c):
    return min(a, b), max(a, b), min(a, b, c), max(0, b, c)


@pytest.mark.parametrize(
    "operands",
    [(3, -5, -9), (2, 2.5, np.float32(-1)), (np.uint16(60_000), np.uint16(1), np.int8(-1))],
)
def test_min_and_max_match_python(operands):
    assert in_place_kernel(find_extrema)(*operands) == find_extrema(*operands)
