"""A SIMD vector of eight floats for numba kernels, so that one instruction works on all eight.

The fitter runs eight random restarts (or eight abilities) through the same steps. LLVM does not
vectorise that loop by itself, because it reaches each row through an index. With this type the
forward and backward passes take a third of the CPU time of plain loops.

Inside a kernel, `load` returns a vector. The operators + - * / work on it element by element, with
another vector or a plain number. None of these functions can be called outside a kernel. They are
written with `numba.extending` and llvmlite's IR builder.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

SIMD_WIDTH = 8

_VECTOR = ir.VectorType(ir.DoubleType(), SIMD_WIDTH)
_BITS = ir.VectorType(ir.IntType(64), SIMD_WIDTH)
_ROWS = types.Array(types.float64, 2, "C")


class _SimdType(types.Type):
    pass


_SIMD = _SimdType("Simd")
register_model(_SimdType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each plain number broadcast to a vector."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind != _SIMD:
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(
                first, first, ir.VectorType(ir.IntType(32), SIMD_WIDTH)(None)
            )
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(_ROWS)(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


@intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    """Read a row of a contiguous array with `SIMD_WIDTH` columns."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return (_SIMD(rows, row), code) if rows == _ROWS else None


@intrinsic
def store(_: Any, rows: Any, row: Any, value: Any) -> Any:
    """Write a vector to a row of such an array."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return (types.none(rows, row, _SIMD), code) if rows == _ROWS else None


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    """A vector with the same number in every element."""
    return _SIMD(number), lambda *arguments: _vectors(*arguments)[0]


@intrinsic
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Element by element, `then if left < right else otherwise`."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, then, otherwise = _vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return _SIMD(left, right, then, otherwise), code


def _arithmetic(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*_vectors(context, builder, signature, values))

        return _SIMD(left, right), code

    def choose(left: Any, right: Any) -> Any:
        def operate(left: Any, right: Any) -> Any:
            return apply(left, right)

        return operate if _SIMD in (left, right) else None

    for each in operators:
        overload(each)(choose)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)


@intrinsic
def _rough_inverse(_: Any, value: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        singles = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
        inverse = builder.fdiv(singles([1.0] * SIMD_WIDTH), builder.fptrunc(values[0], singles))
        return builder.fpext(inverse, _VECTOR)

    return _SIMD(_SIMD), code


@register_jitable
def invert(value: Any) -> Any:
    """1 / value to 14 digits, for values from 1e-30 up.

    A single-precision division and one Newton step are quicker than a double-precision division.
    """
    rough = _rough_inverse(value)
    return rough * (2 - value * rough)


@intrinsic
def _split(_: Any, positive: Any) -> Any:
    """The mantissa m, from 1 to 2, and the exponent e, such that the value is m 2^e."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], _BITS)
        power = builder.sub(
            builder.lshr(bits, _BITS([52] * SIMD_WIDTH)), _BITS([1023] * SIMD_WIDTH)
        )
        rest = builder.sub(bits, builder.shl(power, _BITS([52] * SIMD_WIDTH)))
        parts = builder.bitcast(rest, _VECTOR), builder.sitofp(power, _VECTOR)
        return cgutils.pack_array(builder, parts)

    return types.UniTuple(_SIMD, 2)(_SIMD), code


@register_jitable
def log(positive: Any) -> Any:
    """The natural logarithm, within 1e-12, by the series of 2 artanh((m - √2) / (m + √2))."""
    rest, power = _split(positive)
    ratio = (rest - math.sqrt(2)) / (rest + math.sqrt(2))
    series = broadcast(0.0)
    for odd in range(13, 0, -2):
        series = series * ratio * ratio + 2 / odd
    return series * ratio + (power + 0.5) * math.log(2)
