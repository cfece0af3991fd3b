"""C-style structs of int64, which kernels receive as one pointer.

numba passes a numpy array as seven or more words, and emits dozens of instructions to index it. For
a state of many arrays, that is most of the compile time and of the cost of a call. The arrays of a
struct have a fixed capacity instead, so each access is one load at a constant stride. As in C, an
index is not checked and must not be negative.
"""

import hashlib
import mmap
import operator
from typing import Annotated, Any, ClassVar, get_args, get_origin, get_type_hints

import numpy as np
from numba.core import cgutils, types
from numba.core.pythonapi import NativeValue
from numba.core.types.containers import BaseTuple, UniTuple
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)

_WORD = np.dtype(np.int64)


class Struct:
    """A zero-initialized struct, whose fields are the annotations of a subclass and its bases.

    A field is an `int`, an array of int64 such as `Annotated[Ints, row_count, column_count]`, or an
    array of structs such as `Annotated[list[Entry], count]`. Python sees both as numpy arrays.
    An instance holds the address of its memory, so it must not be copied or pickled.
    """

    dtype: ClassVar[np.dtype[np.void]]
    _numba_type_: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True)
        fields = {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}
        cls.dtype = np.dtype([(name, _to_dtype(hint)) for name, hint in fields.items()])
        cls._numba_type_ = _Pointer(cls.dtype)
        for name, hint in fields.items():
            if hint is int:
                setattr(cls, name, _create_scalar_property(name))

    def __init__(self) -> None:
        # A private anonymous mapping takes physical memory only for the pages that are written.
        memory = mmap.mmap(-1, self.dtype.itemsize, access=mmap.ACCESS_COPY)
        records = np.frombuffer(memory, self.dtype)
        self._record, self._address = records[0], records.ctypes.data
        for name in self.dtype.names or ():
            if self.dtype[name].shape:
                setattr(self, name, self._record[name])


def _create_scalar_property(name: str) -> property:
    return property(
        lambda struct: int(struct._record[name]),
        lambda struct, value: struct._record.__setitem__(name, value),
    )


def _to_dtype(hint: Any) -> np.dtype[Any]:
    if get_origin(hint) is not Annotated:
        return _WORD
    container, *shape = get_args(hint)
    element = get_args(container)[0].dtype if get_origin(container) is list else _WORD
    return np.dtype((element, tuple(shape)))


class _Pointer(types.Type):
    """The numba type of a pointer to `target`. An array is a pointer to its first element."""

    def __init__(self, target: np.dtype[Any]) -> None:
        self.target = target
        super().__init__(f"pointer_{hashlib.sha256(str(target).encode()).hexdigest()[:12]}")


def _get_value_type(dtype: np.dtype[Any]) -> Any:
    """Return the numba type of a field or an element of `dtype`."""
    if dtype.shape:
        return _Pointer(np.dtype((dtype.base, dtype.shape[1:])))
    return types.int64 if dtype == _WORD else _Pointer(dtype)


def _get_element_type(pointer: Any, index: Any) -> Any:
    for _ in index if isinstance(index, BaseTuple) else [index]:
        pointer = _get_value_type(pointer.target)
    return pointer


@register_model(_Pointer)
class _PointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, pointer: _Pointer) -> None:
        super().__init__(manager, pointer, cgutils.intp_t.as_pointer())


@unbox(_Pointer)  # type: ignore[untyped-decorator]
def _unbox_struct(pointer: _Pointer, struct: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(struct, "_address")
    value = c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(pointer))
    c.pyapi.decref(address)
    return NativeValue(value)


@infer_getattr
class _FieldTemplate(AttributeTemplate):  # type: ignore[misc]
    key = _Pointer

    def generic_resolve(self, pointer: _Pointer, name: str) -> Any:
        return _get_value_type(pointer.target[name])


@type_callable(operator.getitem)  # type: ignore[untyped-decorator]
def _type_getitem(context: Any) -> Any:
    return lambda array, index: (
        _get_element_type(array, index) if isinstance(array, _Pointer) else None
    )


@type_callable(operator.setitem)  # type: ignore[untyped-decorator]
def _type_setitem(context: Any) -> Any:
    return lambda array, index, value: types.none if isinstance(array, _Pointer) else None


def _emit_field_address(builder: Any, pointer: Any, struct: Any, name: str) -> Any:
    offset = pointer.target.fields[name][1] // _WORD.itemsize
    return builder.gep(struct, [cgutils.intp_t(offset)], inbounds=True)


def _emit_element_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (pointer, index_type), (address, index) = signature.args[:2], arguments[:2]
    indices = [(index_type, index)]
    if isinstance(index_type, BaseTuple):
        indices = [*zip(index_type, cgutils.unpack_tuple(builder, index), strict=True)]
    for index_type, index in indices:
        stride = cgutils.intp_t(pointer.target.itemsize // _WORD.itemsize)
        offset = builder.mul(context.cast(builder, index, index_type, types.int64), stride)
        address = builder.gep(address, [offset], inbounds=True)
        pointer = _get_value_type(pointer.target)
    return address


@lower_getattr_generic(_Pointer)  # type: ignore[untyped-decorator]
def _emit_getattr(context: Any, builder: Any, pointer: _Pointer, struct: Any, name: str) -> Any:
    address = _emit_field_address(builder, pointer, struct, name)
    return builder.load(address) if pointer.target[name] == _WORD else address


@lower_setattr_generic(_Pointer)  # type: ignore[untyped-decorator]
def _emit_setattr(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (pointer, value_type), (struct, value) = signature.args, arguments
    address = _emit_field_address(builder, pointer, struct, name)
    builder.store(context.cast(builder, value, value_type, types.int64), address)


@lower_builtin(operator.getitem, _Pointer, types.Any)  # type: ignore[untyped-decorator]
def _emit_getitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _emit_element_address(context, builder, signature, arguments)
    return builder.load(address) if signature.return_type == types.int64 else address


@lower_builtin(operator.setitem, _Pointer, types.Any, types.Any)  # type: ignore[untyped-decorator]
def _emit_setitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = context.cast(builder, arguments[2], signature.args[2], types.int64)
    builder.store(value, _emit_element_address(context, builder, signature, arguments))
    return context.get_dummy_value()


@intrinsic  # type: ignore[untyped-decorator]
def view_as_array(typing_context: Any, pointer: Any, shape: Any) -> Any:
    """In a kernel, return the words from `pointer` on as a C-contiguous array of `shape`."""
    array_type = types.Array(types.int64, len(shape), "C")

    def emit_view(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, arguments[1])
        strides = [cgutils.intp_t(_WORD.itemsize)]
        for length in lengths[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        array = context.make_array(array_type)(context, builder)
        context.populate_array(
            array,
            data=arguments[0],
            shape=lengths,
            strides=strides,
            itemsize=_WORD.itemsize,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(pointer, UniTuple(types.int64, len(shape))), emit_view
