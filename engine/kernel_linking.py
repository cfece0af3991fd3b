"""Static and lazy dynamic linking between kernels.

numba compiles every callee to machine code before its caller, and then optimizes and emits the
callee again inside each transitive caller. For a deep call graph, that repetition is most of the
compile time. Both kinds of linking here avoid it:

- A `statically_linked` function is compiled only to LLVM IR, which is optimized with its caller.
- A call to a `dynamically_linked` kernel goes through a function pointer, which the first call
  resolves, as in a shared library's procedure linkage table. The callee is thus compiled once, and
  only if it runs.
"""

import inspect
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast, get_args

from numba.core import cgutils, compiler, types
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.types.misc import VarArg, unliteral
from numba.extending import lower_builtin, type_callable

from engine.kernel_compiler import KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_SCALAR_TYPES = {None: types.none, bool: types.boolean, int: types.int64}


def statically_linked(function: Function, always_inline: bool) -> Function:
    """Let kernels call `function`, which inherits their options. Python callers run it uncompiled.

    LLVM decides whether to inline it, unless `always_inline` is set.
    """

    def compile_for_caller(argument_types: tuple[Any, ...]) -> Any:
        flags = ConfigStack().top()
        argument_types = tuple(map(unliteral, argument_types))
        return _compile_to_ir(function, argument_types, flags.nrt, flags.error_model, always_inline)

    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compile_for_caller(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    _register_callable(function, lambda *args: compile_for_caller(args).signature, emit_call)
    return function


@cache
def _compile_to_ir(
    function: Callable[..., Any],
    argument_types: tuple[Any, ...],
    allocates: bool,
    error_model: str,
    always_inline: bool,
) -> Any:
    flags = compiler.Flags()
    flags.nrt, flags.error_model, flags.forceinline = allocates, error_model, always_inline
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    return KernelCompiler(*contexts, None, argument_types, None, flags, {}).compile_extra(function)


def dynamically_linked(dispatcher: Function) -> Function:
    """Make other kernels call the kernel `dispatcher` through a pointer, without inlining it.

    Its return annotation must be None, `bool`, `int` or a tuple of those, because callers are
    compiled before it is.
    """
    function = dispatcher.py_func  # type: ignore[attr-defined]
    return_type = _to_numba_type(inspect.signature(function).return_annotation)

    @wraps(function)
    def call_kernel(*arguments: Any) -> Any:
        return dispatcher(*arguments)

    call_kernel.dispatcher = dispatcher  # type: ignore[attr-defined]
    _register_callable(call_kernel, lambda *_: return_type, partial(_emit_call, call_kernel))
    return cast(Function, call_kernel)


def _register_callable(
    function: Callable[..., Any], infer_type: Callable[..., Any], emit_call: Callable[..., Any]
) -> None:
    """Register how numba types and lowers a call to `function`.

    `infer_type` maps the argument types to the return type or the signature.
    """
    infer_type.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    type_callable(function)(lambda context: infer_type)
    lower_builtin(function, VarArg(types.Any))(emit_call)


def _to_numba_type(annotation: Any) -> Any:
    if elements := get_args(annotation):
        element_types = [_SCALAR_TYPES[element] for element in elements]
        return types.Tuple(element_types)  # type: ignore[attr-defined]
    return _SCALAR_TYPES[annotation]


def _resolve_address(kernel: Any, return_type: Any, argument_types: tuple[Any, ...]) -> int:
    """Compile `kernel` for `argument_types`, or load it from the cache, and return its address."""
    kernel.dispatcher.compile(argument_types)
    result = kernel.dispatcher.overloads[argument_types]
    actual_type = unliteral(result.signature.return_type)
    if actual_type != return_type:
        raise TypeError(f"{kernel.__name__} returns {actual_type}, expected {return_type}")
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _emit_call(kernel: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit LLVM IR that calls `kernel` through a pointer, resolving the pointer if it is null."""
    return_type, argument_types = signature.return_type, tuple(signature.args)
    slot_name = builder.module.get_unique_name(f"{kernel.__name__}.address")
    slot = cgutils.add_global_variable(builder.module, cgutils.voidptr_t, slot_name)
    slot.linkage, slot.initializer = "internal", cgutils.voidptr_t(None)

    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
        python = context.get_python_api(builder)
        gil_state = python.gil_ensure()
        resolver = partial(_resolve_address, kernel, return_type, argument_types)
        resolver_object = python.unserialize(python.serialize_object(resolver))
        address = python.call_function_objargs(resolver_object, ())
        python.decref(resolver_object)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, address)):
            python.gil_release(gil_state)
            context.call_conv.return_exc(builder)  # propagates the resolver's Python exception
        builder.store(python.long_as_voidptr(address), slot)
        python.decref(address)
        python.gil_release(gil_state)

    function_type = context.call_conv.get_function_type(return_type, argument_types)
    callee = builder.bitcast(builder.load(slot), function_type.as_pointer())
    status, result = context.call_conv.call_function(
        builder, callee, return_type, argument_types, arguments
    )
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return result
