"""The decorators of `engine.kernels`, with compiler options for the logic game's kernels.

These kernels loop over a few items at a time and branch on bitsets, so vectorizing or unrolling a
loop only adds code. They divide only by positive counts, so they need no check for division by
zero.
"""

from typing import Any

from numba.extending import is_jitted

from engine import kernel_linking
from engine.kernel_compiler import ScalarKernelCompiler
from engine.kernels import Function, create_dispatcher, inner_kernel, kernel_part

__all__ = ["dynamically_linked", "in_place_kernel", "inner_kernel", "kernel", "kernel_part"]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "pipeline_class": ScalarKernelCompiler}


def kernel(function: Function) -> Function:
    """Compile `function`, which may allocate arrays."""
    return create_dispatcher(function, allocates=True, **_OPTIONS)


def in_place_kernel(function: Function) -> Function:
    """Compile `function`, which must not allocate or return arrays."""
    return create_dispatcher(function, allocates=False, **_OPTIONS)


def dynamically_linked(function: Function) -> Function:
    """Make kernels call `function` through a pointer, as `engine.kernel_linking` describes.

    If `function` is an `inner_kernel`, it must not allocate, and Python cannot call it.
    """
    if not is_jitted(function):
        function = create_dispatcher(function, allocates=False, no_cpython_wrapper=True, **_OPTIONS)
    return kernel_linking.dynamically_linked(function)
