import gc
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from numba.extending import type_callable

from engine.kernel_compiler import KernelCompiler, ScalarKernelCompiler
from engine.kernels import create_dispatcher, in_place_kernel, inner_kernel

COMPILERS = [KernelCompiler, ScalarKernelCompiler]


@inner_kernel
def select_row(matrix, index):
    return matrix[index]


def sum_rows(matrix, scale):
    totals = np.empty(len(matrix))
    for index in range(len(matrix)):
        totals[index] = 0
        for value in select_row(matrix, index):
            totals[index] += value if scale is None else value * scale
    return totals


@pytest.mark.parametrize("compiler", COMPILERS)
def test_kernel_matches_numpy_and_releases_its_references(compiler):
    compiled = create_dispatcher(sum_rows, allocates=True, pipeline_class=compiler)
    matrix = np.arange(120).reshape(3, 40)
    assert np.array_equal(compiled(matrix, None), matrix.sum(axis=1))
    reference_count = sys.getrefcount(matrix)
    compiled(matrix, None)
    assert sys.getrefcount(matrix) == reference_count


@pytest.mark.parametrize(("decorate", "expected"), [(in_place_kernel, False), (numba.njit, True)])
def test_garbage_collection_is_paused_only_while_a_kernel_compiles(decorate, expected):
    collector_states = set()

    def untyped_function():
        pass

    type_callable(untyped_function)(lambda context: lambda: collector_states.add(gc.isenabled()))
    with pytest.raises(TypingError):
        decorate(lambda: untyped_function())()
    assert collector_states == {expected}
    assert gc.isenabled()
