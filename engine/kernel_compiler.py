"""A numba compiler pipeline for kernels, which takes about half the time of the default one.

Kernels are loops over arrays and integers. The pipeline omits the passes for closures, generators,
`with` blocks and array expressions, memoizes numba's repeated lookups, and optimizes each kernel
with its callees as one LLVM module. `min` and `max` take two or more numbers.
"""

import gc
from functools import cache
from types import BuiltinFunctionType
from typing import Any

import llvmlite.binding as llvm
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, Flags
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack

from engine.kernel_lowering import BUILTIN_INTRINSICS, KernelLoweringPass

_FRONT_END_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
)
_MANGLED_NAME_PREFIX = "_ZN"
_PYTHON_WRAPPER_PREFIX = "_ZN7cpython"


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Optimizes a kernel together with its statically linked callees."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_PYTHON_WRAPPER_PREFIX):
                # It only calls Python's C API, and would get a second, inlined copy of the kernel.
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            is_callee = function.linkage == llvm.Linkage.linkonce_odr
            if is_callee and function.name.startswith(_MANGLED_NAME_PREFIX):
                function.linkage = llvm.Linkage.internal  # so LLVM may drop its unused parameters
        self._run_module_passes()

    def _run_module_passes(self) -> None:
        super()._optimize_final_module()


class _ScalarLibrary(_KernelLibrary):
    """Runs -O3 without vectorization, unrolling, or numba's passes that prepare loops for them."""

    def _optimize_functions(self, module: Any) -> None:
        """Skip numba's per-function passes, which the module passes repeat."""

    def _run_module_passes(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.slp_vectorization = False
        options.loop_interleaving = options.loop_unrolling = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        manager = builder.getModulePassManager()
        manager.add_refprune_pass()
        manager.run(self._final_module, builder)


class _IntermediateLibrary(_ScalarLibrary):
    """The unoptimized LLVM IR of a function and its callees. It has no machine code."""

    def finalize(self) -> None:
        for library in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    """Compiles a kernel to machine code or, with the flag `no_compile`, to LLVM IR for linking."""

    library_class = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        """Compile `function` without garbage collection, which would scan millions of objects."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.typingctx = _MemoizingTypingContext(state.typingctx)
        state.targetctx.get_abi_sizeof = _get_abi_size  # `targetctx` is this compilation's copy
        library_class = _IntermediateLibrary if state.flags.no_compile else self.library_class
        state.library = library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()

        manager = _KernelPassManager("kernel")
        for compiler_pass in _FRONT_END_PASSES:
            manager.add_pass(compiler_pass)
        if state.flags.nrt:  # it inserts the `del` statements that release references
            manager.add_pass(typed_passes.IRLegalization)
        manager.add_pass(KernelLoweringPass)
        manager.add_pass(typed_passes.NoPythonBackend)
        manager.finalize()
        return [manager]


class ScalarKernelCompiler(KernelCompiler):
    """Compiles a kernel whose loops are too short to gain from vectorization or unrolling."""

    library_class = _ScalarLibrary


class _KernelPassManager(PassManager):  # type: ignore[misc]
    """Runs the passes with interned flags on the stack, from which callees inherit theirs.

    numba keys its implementations of operators and built-in functions on those flags. Kernels thus
    share the implementations, and a lookup does not compare every option of every candidate.
    """

    def run(self, state: Any) -> None:
        with ConfigStack().enter(_intern_flags(state.flags.nrt, state.flags.error_model)):
            super().run(state)


class _InternedFlags(Flags):  # type: ignore[misc]
    __hash__, __eq__ = object.__hash__, object.__eq__


@cache
def _intern_flags(allocates: bool, error_model: str) -> _InternedFlags:
    flags = _InternedFlags()
    flags.nrt, flags.error_model = allocates, error_model
    return flags


class _MemoizingTypingContext:
    """A proxy for a typing context, which also substitutes the `BUILTIN_INTRINSICS`.

    Type inference would otherwise resolve each call again in every iteration.
    """

    def __init__(self, context: Any) -> None:
        self._context = context
        self._signatures: dict[tuple[Any, ...], Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_value_type(self, value: Any) -> Any:
        if isinstance(value, BuiltinFunctionType):
            value = BUILTIN_INTRINSICS.get(value, value)
        return self._context.resolve_value_type(value)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or isinstance(function, str):  # the arguments may be unhashable constants
            return self._context.resolve_function_type(function, arguments, keywords)
        if isinstance(function, BuiltinFunctionType):
            return _resolve_operator_type(self._context, function, tuple(arguments))
        # Resolving a call also selects its implementation, so each compilation must do that once.
        key = (function, *arguments)
        if key not in self._signatures:
            self._signatures[key] = self._context.resolve_function_type(function, arguments, {})
        return self._signatures[key]


@cache
def _resolve_operator_type(context: Any, operator: Any, argument_types: tuple[Any, ...]) -> Any:
    return context.resolve_function_type(operator, argument_types, {})


@cache
def _get_abi_size(llvm_type: Any) -> int:
    """Return the size of `llvm_type`. numba parses an LLVM module for that, for each variable."""
    return int(cpu_target.target_context.get_abi_sizeof(llvm_type))
