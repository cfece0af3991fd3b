"""Lowering of kernels to LLVM IR, with direct paths for array elements and arithmetic.

numba copies an array's descriptor to the stack for each element access, and LLVM then removes the
copy. Kernels consist largely of such accesses, so emitting only the address computation shortens
lowering, parsing and optimization.
"""

import operator
from typing import Any

from numba.core import cgutils, types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.types.containers import BaseTuple, StarArgTuple
from numba.extending import intrinsic
from numba.np.arrayobj import fix_integer_index, load_item, store_item

_POWERS = operator.pow, operator.ipow  # numba expands a constant exponent into products


class _KernelLower(Lower):  # type: ignore[misc]
    def lower_getitem(
        self, result_type: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if not self._is_element_access(array, index):
            return super().lower_getitem(result_type, expression, array, index, signature)
        array_type, address = self.typeof(array.name), self._emit_element_address(array, index)
        element = load_item(self.context, self.builder, array_type, address)
        return self.context.cast(self.builder, element, array_type.dtype, result_type)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if not self._is_element_access(array, index):
            return super().lower_setitem(array, index, value, signature)
        array_type, address = self.typeof(array.name), self._emit_element_address(array, index)
        element = self._cast_var(value, array_type.dtype)
        return store_item(self.context, self.builder, array_type, element, address)

    def lower_binop(self, result_type: Any, expression: Any, operation: Any) -> Any:
        signature = self.fndesc.calltypes[expression]
        if operation in _POWERS or not types.number_domain.issuperset(signature.args):
            return super().lower_binop(result_type, expression, operation)
        # numba would repeat type resolution, and first look for code for constant operands.
        operands = list(map(self._cast_var, (expression.lhs, expression.rhs), signature.args))
        result = self.context.get_function(operation, signature)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, result_type)

    def _get_index_types(self, index: Any) -> list[Any]:
        index_type = self.typeof(index.name)
        return list(index_type) if isinstance(index_type, BaseTuple) else [index_type]

    def _is_element_access(self, array: Any, index: Any) -> bool:
        """Return whether `array[index]` is an unchecked access to a number of a C-order array."""
        array_type, index_types = self.typeof(array.name), self._get_index_types(index)
        return (
            isinstance(array_type, types.Array)
            and array_type.layout == "C"
            and isinstance(array_type.dtype, types.Number | types.Boolean)
            and len(index_types) == array_type.ndim > 0
            and all(isinstance(index_type, types.Integer) for index_type in index_types)
            and not self.context.enable_boundscheck
        )

    def _emit_element_address(self, array: Any, index: Any) -> Any:
        builder, descriptor = self.builder, self.loadvar(array.name)
        model = self.context.data_model_manager[self.typeof(array.name)]
        is_tuple = isinstance(self.typeof(index.name), BaseTuple)
        indices, offset = self.loadvar(index.name), None
        for axis, index_type in enumerate(self._get_index_types(index)):
            length = builder.extract_value(descriptor, [model.get_field_position("shape"), axis])
            position = builder.extract_value(indices, axis) if is_tuple else indices
            position = fix_integer_index(self.context, builder, index_type, position, length)
            offset = builder.add(builder.mul(offset, length), position) if axis else position
        return builder.gep(model.get(builder, descriptor, "data"), [offset])


@register_pass(mutates_CFG=False, analysis_only=False)
class KernelLoweringPass(NativeLowering):  # type: ignore[misc]
    _name = "kernel_lowering"
    lowering_class = _KernelLower


def _create_extremum_intrinsic(comparison: Any) -> Any:
    """Return an intrinsic that selects among its numeric arguments by the operator `comparison`."""

    def emit_selection(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        common_type = signature.return_type
        compare = context.get_function(comparison, types.boolean(common_type, common_type))
        values = zip(cgutils.unpack_tuple(builder, arguments[0]), signature.args[0], strict=True)
        best, *others = [context.cast(builder, *value, common_type) for value in values]
        for other in others:
            best = builder.select(compare(builder, (other, best)), other, best)
        return best

    def select_extremum(typing_context: Any, *value_types: Any) -> Any:
        if len(value_types) < 2 or not types.number_domain.issuperset(value_types):
            return None
        common_type = typing_context.unify_types(*value_types)
        return common_type(StarArgTuple.from_types(value_types)), emit_selection

    return intrinsic(select_extremum)


BUILTIN_INTRINSICS = {
    min: _create_extremum_intrinsic(operator.lt),
    max: _create_extremum_intrinsic(operator.gt),
}
"""Replacements in kernels. numba would compile these functions for each combination of types."""
