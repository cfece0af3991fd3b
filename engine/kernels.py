"""Decorators that compile hot loops with numba, and a random number generator for them."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from engine.kernel_cache import DependencyKeyedCache
from engine.kernel_compiler import KernelCompiler, ScalarKernelCompiler
from engine.kernel_linking import statically_linked
from engine.locks import hold_during_fork

Function = TypeVar("Function", bound=Callable[..., Any])
RngState = NDArray[np.uint64]
"""The one-word state of a SplitMix64 generator. Each caller owns one, so it is thread-safe."""
unsigned_index: Any = np.uint64
"""Converts an index, so that numba generates no code to handle negative values."""


def kernel(function: Function) -> Function:
    """Compile `function` on first use, keep the machine code on disk, and release the GIL."""
    return create_dispatcher(function, allocates=True)


def in_place_kernel(function: Function) -> Function:
    """Compile `function`, which must not allocate or return arrays, without reference counting.

    Reference counting is most of the compile time and call overhead of a short kernel.
    """
    return create_dispatcher(function, allocates=False)


def scalar_kernel(function: Function) -> Function:
    """Compile `function` as an in-place kernel without vectorization, which compiles faster."""
    return create_dispatcher(function, allocates=False, pipeline_class=ScalarKernelCompiler)


def inner_kernel(function: Function) -> Function:
    """Compile `function` into each kernel that calls it. Python callers run it uncompiled."""
    return statically_linked(function, always_inline=False)


def kernel_part(function: Function) -> Function:
    """Compile `function` as an `inner_kernel` that is inlined at every call."""
    return statically_linked(function, always_inline=True)


def create_dispatcher(function: Function, allocates: bool, **options: Any) -> Function:
    """Return `function` as a cached kernel, passing `options` to `numba.njit`."""
    options |= {"nogil": True, "no_cfunc_wrapper": True, "_nrt": allocates}
    options.setdefault("pipeline_class", KernelCompiler)
    dispatcher = numba.njit(function, **options)
    dispatcher._cache = DependencyKeyedCache(dispatcher)
    return cast(Function, dispatcher)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Prints one notice when compilation starts. Loading cached code raises no event."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"].py_func.__module__.startswith("engine."):
            self.shown = True
            print("Compiling the solvers; later runs reuse them.", file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
hold_during_fork(global_compiler_lock)  # LLVM is in no usable state during a compilation


def create_rng_state(seed: int) -> RngState:
    return np.array([seed], dtype=np.uint64)


@inner_kernel
def random_int(rng_state: RngState, stop: int) -> int:
    """Return a uniform integer in [0, `stop`) from `rng_state`, for `stop` up to 2^31."""
    rng_state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = rng_state[0]
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    top_bits = np.int64((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(32))
    return int((top_bits * stop) >> 32)
