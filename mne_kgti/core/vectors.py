"""Eight floats as one number, for numba loops that must use vector registers.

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
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        one = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(one, LANES))


def padded(size: int) -> int:
    """Round a length up to whole vectors."""
    return -(-size // LANES) * LANES


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """Return an array that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(math.prod(shape) + LANES)
    start = -spare.ctypes.data // 8 % LANES
    return spare[start : start + len(spare) - LANES].reshape(shape)


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Return zeros that start on a cache line."""
    array = aligned_empty(shape)
    array.fill(0.0)
    return array


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(_Lanes(kind.dtype))
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _call(builder: Any, name: str, args: Any) -> Any:
    vector = args[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(vector, [vector] * len(args)),
        f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}",
    )
    return builder.call(function, args)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read ``array.flat[index : index + LANES]`` of a contiguous array, unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return _Lanes(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write ``array.flat[index : index + LANES]`` of a contiguous array, unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, _Lanes(array.dtype)), build


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """Put one value in every lane. Only a float32 stays in single precision."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        first = builder.insert_element(vector(None), args[0], ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), LANES)(None)
        return builder.shuffle_vector(first, first, zeros)

    dtype = value if value == types.float32 else types.float64
    return _Lanes(dtype)(dtype), build


@intrinsic
def widen(_: Any, a: Any) -> Any:
    """Return the lanes in double precision."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if args[0].type == _VECTOR else builder.fpext(args[0], _VECTOR)

    return _Lanes(types.float64)(a), build


@intrinsic
def total(_: Any, a: Any) -> Any:
    """Return the sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [
            builder.extract_element(args[0], ir.IntType(32)(i)) for i in range(LANES)
        ]
        while len(parts) > 1:
            parts = list(
                map(builder.fadd, parts[: len(parts) // 2], parts[len(parts) // 2 :])
            )
        return parts[0]

    return a.dtype(a), build


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``, in one instruction where there is one."""
    return a(a, a, a), lambda _, builder, __, args: _call(builder, "fmuladd", args)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    """Return the square root of each lane."""
    return a(a), lambda _, builder, __, args: _call(builder, "sqrt", args)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return ``then`` in the lanes where ``a < b``, and ``otherwise`` in the rest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return then(a, a, then, then), build


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """Return the larger of ``a`` and ``b`` in each lane."""
    return a(a, a), lambda _, builder, __, args: _call(builder, "maxnum", args)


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

    return a(a), build


def _define(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _, builder, __, args: emit(builder, *args)

    @overload(symbol)
    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: apply(a, b)) if a == b and isinstance(a, _Lanes) else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
