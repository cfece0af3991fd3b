import numba
import numpy as np
import pytest

from engine.kernel_linking import dynamically_linked
from engine.kernels import in_place_kernel, inner_kernel, kernel, kernel_part


@dynamically_linked
@numba.njit
def divide_in_place(values: np.ndarray, divisor: int) -> tuple[int, bool]:
    values[0] //= divisor
    return values[0], values[0] > 0


@dynamically_linked
@numba.njit
def return_wrong_type(value: int) -> int:
    return value / 2


@numba.njit(nogil=True)
def call_by_mode(values, divisor, mode):
    if mode == 1:
        return divide_in_place(values, divisor)[0]
    return return_wrong_type(divisor) if mode == 2 else -1


def test_callee_is_compiled_only_when_it_runs():
    values = np.array([12])
    assert call_by_mode(values, 4, 0) == -1
    assert not return_wrong_type.dispatcher.signatures
    assert (call_by_mode(values, 4, 1), values[0]) == (3, 3)
    assert divide_in_place(values, 5) == (0, False)


def test_callee_exception_propagates():
    with pytest.raises(ZeroDivisionError):
        call_by_mode(np.array([12]), 0, 1)


def test_return_type_that_differs_from_annotation_raises_type_error():
    with pytest.raises(TypeError, match="returns float64, expected int64"):
        call_by_mode(np.array([12]), 4, 2)


@inner_kernel
def divide_numbers(dividend, divisor):
    return dividend // divisor


@kernel_part
def create_quotients(dividend, count):
    quotients = np.empty(count, np.int64)
    for index in range(count):
        quotients[index] = divide_numbers(dividend, index + 1)
    return quotients


@kernel
def get_last_quotients(dividend, count):
    return create_quotients(dividend, count)[-2:]


@in_place_kernel
def divide_twice(dividend, divisor):
    return divide_numbers(divide_numbers(dividend, 2), divisor)


def test_statically_linked_function_runs_in_kernels_and_in_python():
    assert divide_twice(60, 5) == 6
    assert divide_twice(9.0, 2.0) == 2.0
    assert divide_numbers(2**70, 2) == 2**69


def test_statically_linked_function_may_allocate_if_its_caller_does():
    first, second = get_last_quotients(60, 6), get_last_quotients(12, 4)
    assert (first.tolist(), second.tolist()) == ([12, 10], [4, 3])


def test_statically_linked_function_inherits_the_check_for_division_by_zero():
    with pytest.raises(ZeroDivisionError):
        divide_twice(60, 0)
