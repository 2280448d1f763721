"""Eight or sixteen floats that a kernel treats as one number, and a cache prefetch.

Numba vectorises only long loops. A sparse product does a few operations on each of many short
rows, so its kernels name the vector themselves, and LLVM maps it to whatever the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES, WIDE = 8, 16

_INT32 = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"Lanes{width}")
        self.vector = ir.VectorType(ir.FloatType(), width)


_lanes = _Lanes(LANES)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


def aligned_zeros(*shape: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    raw = np.zeros(size + 16, np.float32)
    skip = -raw.ctypes.data % 64 // 4
    return raw[skip : skip + size].reshape(shape)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of ``array.flat[position]``, for a C-ordered array."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _vector(context: Any, builder: Any, value: Any, kind: Any, wanted: _Lanes) -> Any:
    if kind == wanted:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(wanted.vector, ir.Undefined), single, _INT32(0))
    zeros = ir.Constant(ir.VectorType(_INT32, wanted.vector.count), None)
    return builder.shuffle_vector(first, first, zeros)


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _vector(context, builder, arguments[0], number, _lanes)

    return _lanes(number), emit


def _load(kind: _Lanes, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), kind.vector.count)
        address = _address(context, builder, signature, arguments)
        value = builder.load(builder.bitcast(address, stored.as_pointer()), align=1)
        return value if array.dtype == types.float32 else builder.sitofp(value, kind.vector)

    readable = array.layout == "C" and array.dtype in (types.float32, types.int8)
    return (kind(array, position), emit) if readable else None


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """The eight numbers from ``array.flat[position]`` on, as floats."""
    return _load(_lanes, array, position)


@intrinsic
def load_wide(_: Any, array: Any, position: Any) -> Any:
    return _load(_Lanes(WIDE), array, position)


@intrinsic
def store(_: Any, array: Any, position: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, value.vector.as_pointer()), align=4)

    writable = array.layout == "C" and array.dtype == types.float32
    return (types.void(array, position, value), emit) if writable else None


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to bring ``array.flat[position]`` into the cache. Any position is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        address = builder.bitcast(_address(context, builder, signature, arguments), kind.args[0])
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, position), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum over the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = builder.extract_element(arguments[0], _INT32(0))
        for lane in range(1, LANES):
            result = builder.fadd(result, builder.extract_element(arguments[0], _INT32(lane)))
        return result

    return types.float32(value), emit


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    def typer(_: Any, left: Any, right: Any) -> Any:
        kind = left if isinstance(left, _Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = _vector(context, builder, arguments[0], left, kind)
            return instruction(builder, first, _vector(context, builder, arguments[1], right, kind))

        return kind(left, right), emit

    return intrinsic(typer)


def _operator(symbol: Any, instruction: str) -> None:
    # "contract" lets a product and a sum become one instruction.
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba matches these to the lambda's.
        return (
            (lambda left, right: apply(left, right)) if _Lanes in map(type, (left, right)) else None
        )


maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_operator(operator.add, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")
