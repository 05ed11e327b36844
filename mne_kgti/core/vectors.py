"""Eight float64 values as one number, for numba loops that must use vector registers.

The compiler does not vectorise a short loop that carries sums across iterations. LLVM
lowers this type to whatever the processor has, from one AVX-512 register to scalars.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Its stubs count the first, hidden argument among those that a caller must give.
intrinsic: Callable[..., Any] = extending.intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(math.prod(shape) + LANES)
    start = -spare.ctypes.data // 8 % LANES
    return spare[start : start + len(spare) - LANES].reshape(shape)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, args: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(args))
    function = cgutils.get_or_insert_function(
        builder.module, kind, f"llvm.{name}.v{LANES}f64"
    )
    return builder.call(function, args)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read ``array.flat[index : index + LANES]`` of a contiguous array, unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=8)

    return _lanes(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write ``array.flat[index : index + LANES]`` of a contiguous array, unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=8)

    return types.void(array, types.intp, _lanes), build


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """Put one value in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), LANES)(None)
        return builder.shuffle_vector(first, first, zeros)

    return _lanes(types.float64), build


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``, in one instruction where there is one."""
    return _lanes(a, b, c), lambda _, builder, __, args: _call(builder, "fmuladd", args)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    """Return the square root of each lane."""
    return _lanes(a), lambda _, builder, __, args: _call(builder, "sqrt", args)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return ``then`` in the lanes where ``a < b``, and ``otherwise`` in the rest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return _lanes(a, b, then, otherwise), build


@intrinsic
def exp2(_: Any, a: Any) -> Any:
    """Return ``2 ** a`` to within rounding, for lanes between -1000 and 1000."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Adding this leaves the nearest integer, plus the bias, in the lowest bits.
        magic = _VECTOR([1.5 * 2**52 + 1023] * LANES)
        rounded = builder.fadd(args[0], magic)
        rest = builder.fsub(args[0], builder.fsub(rounded, magic))
        words = ir.VectorType(ir.IntType(64), LANES)
        power = builder.shl(builder.bitcast(rounded, words), words([52] * LANES))
        terms = [math.log(2) ** n / math.factorial(n) for n in range(12, -1, -1)]
        series = _VECTOR([terms[0]] * LANES)
        for term in terms[1:]:
            series = _call(builder, "fmuladd", [series, rest, _VECTOR([term] * LANES)])
        return builder.fmul(series, builder.bitcast(power, _VECTOR))

    return _lanes(a), build


def _define(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda _, builder, __, args: emit(builder, *args)

    @overload(symbol)
    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: apply(a, b)) if a == b == _lanes else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
