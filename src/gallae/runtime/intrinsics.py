"""The machine code of the functions in ``lanes.py``. Importing this module teaches it to Numba."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model
from numba.np.arrayobj import populate_array

from gallae.runtime import lanes

_INT32 = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"Lanes{width}")
        self.vector = ir.VectorType(ir.FloatType(), width)


_NARROW, _WIDE = _Lanes(lanes.LANES), _Lanes(lanes.WIDE)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


def _defines(function: Any, result: Callable[..., Any], *forms: tuple[Any, ...]) -> Any:
    """Register code for ``function``. ``result`` gives its type from the arguments', or None.

    Unlike ``overload``, this compiles no helper for each combination of types.
    """

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            kind = result(*arguments)
            return None if kind is None else kind(*map(types.unliteral, arguments))

    def register(emit: Any) -> Any:
        for form in forms:
            lower_builtin(function, *form)(emit)
        return emit

    return register


def _holds(array: Any, *dtypes: Any) -> bool:
    return array.layout == "C" and array.dtype in dtypes


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of ``array.flat[position]``."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _repeated(builder: Any, single: Any, vector: Any) -> Any:
    first = builder.insert_element(ir.Constant(vector, ir.Undefined), single, _INT32(0))
    zeros = ir.Constant(ir.VectorType(_INT32, vector.count), None)
    return builder.shuffle_vector(first, first, zeros)


def _vector(context: Any, builder: Any, value: Any, kind: Any, wanted: _Lanes) -> Any:
    if kind == wanted:
        return value
    return _repeated(builder, context.cast(builder, value, kind, types.float32), wanted.vector)


def _loading(kind: _Lanes) -> Callable[..., Any]:
    return lambda array, _: kind if _holds(array, types.float32, types.int8) else None


_PLACE = (types.Array, types.Integer)


@_defines(lanes.spread, lambda _: _NARROW, (types.Number,))
def _spread(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _vector(context, builder, arguments[0], signature.args[0], _NARROW)


@_defines(lanes.load, _loading(_NARROW), _PLACE)
@_defines(lanes.load_wide, _loading(_WIDE), _PLACE)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    dtype, vector = signature.args[0].dtype, signature.return_type.vector
    stored = ir.VectorType(context.get_data_type(dtype), vector.count)
    address = _address(context, builder, signature, arguments)
    value = builder.load(builder.bitcast(address, stored.as_pointer()), align=1)
    return value if dtype == types.float32 else builder.sitofp(value, vector)


@_defines(
    lanes.store,
    lambda array, *_: types.none if _holds(array, types.float32) else None,
    (*_PLACE, _Lanes),
)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments)
    pointer = signature.args[2].vector.as_pointer()
    builder.store(arguments[2], builder.bitcast(address, pointer), align=4)
    return context.get_dummy_value()


@_defines(
    lanes.count_below,
    lambda array, *_: types.int64 if _holds(array, types.uint64) else None,
    (*_PLACE, types.uint64),
)
def _count_below(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = ir.VectorType(arguments[2].type, lanes.LANES)
    address = _address(context, builder, signature, arguments)
    entries = builder.load(builder.bitcast(address, vector.as_pointer()), align=8)
    below = builder.icmp_unsigned("<", entries, _repeated(builder, arguments[2], vector))
    bits = builder.bitcast(below, ir.IntType(vector.count))
    return builder.ctpop(builder.zext(bits, vector.element))


@_defines(lanes.prefetch, lambda *_: types.none, _PLACE)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
    address = builder.bitcast(_address(context, builder, signature, arguments), kind.args[0])
    builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])
    return context.get_dummy_value()


@_defines(lanes.total, lambda _: types.float32, (_Lanes,))
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    result = builder.extract_element(arguments[0], _INT32(0))
    for lane in range(1, signature.args[0].vector.count):
        result = builder.fadd(result, builder.extract_element(arguments[0], _INT32(lane)))
    return result


@_defines(
    lanes.array_at,
    lambda _, shape, dtype: types.Array(dtype.instance_type, len(shape), "C"),
    (types.Integer, types.UniTuple, types.NumberClass),
)
def _array_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    element = context.get_data_type(signature.return_type.dtype)
    shape = cgutils.unpack_tuple(builder, arguments[1])
    strides = [context.get_constant(types.intp, context.get_abi_sizeof(element))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(signature.return_type)(context, builder)
    data = builder.inttoptr(arguments[0], element.as_pointer())
    return populate_array(array, data, shape, strides, strides[-1], None)._getvalue()


def _lanewise(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    def widest(*kinds: Any) -> Any:
        return next((kind for kind in kinds if isinstance(kind, _Lanes)), None)

    @_defines(function, widest, (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes))
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        both = zip(arguments, signature.args, strict=True)
        return instruction(
            builder, *(_vector(context, builder, *each, signature.return_type) for each in both)
        )


# A product and a sum are never fused into one instruction, which would round unlike NumPy.
_lanewise(operator.add, ir.IRBuilder.fadd)
_lanewise(operator.sub, ir.IRBuilder.fsub)
_lanewise(operator.mul, ir.IRBuilder.fmul)
_lanewise(operator.truediv, ir.IRBuilder.fdiv)
_lanewise(
    lanes.maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)
