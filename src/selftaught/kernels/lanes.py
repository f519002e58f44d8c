"""Explicit 64-byte vectors for kernels: 8 doubles or 16 floats, with `+`, `-`, `*` and `/`.

The solver's loops are a few dozen numbers long, too short for automatic vectorisation, which
spends them on alias checks and scalar tails. LLVM splits these vectors to fit any processor.
Nothing here checks bounds: arrays are padded to whole vectors.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from selftaught.base.rows import Array
from selftaught.kernels.pointers import emit_pointers


def padded(length: int, multiple: int = 16) -> int:
    return -(-length // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def padded_copy(rows: Array, width: int, dtype: Any = np.float64) -> Array:
    """Aligned rows, filled up with zeros."""
    copy = aligned_zeros((len(rows), width), dtype)
    copy[:, : rows.shape[1]] = rows
    return copy


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 512 // dtype.bitwidth
        self.llvm = ir.VectorType(ir.DoubleType() if self.count == 8 else ir.FloatType(), self.count)
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Lanes) and a == b else None)
    lower_builtin(symbol, Lanes, Lanes)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=("contract",))
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = emit_pointers(context, builder, array_type, array)
    return builder.bitcast(builder.gep(data, [offset]), Lanes(array_type.dtype).llvm.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _fold(lanes: Lanes, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector, count = args[0], lanes.count
        while count := count // 2:
            low, high = (_shuffle(builder, vector, list(range(at, at + count))) for at in (0, count))
            vector = combine(builder, low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), emit


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector that starts `offset` elements into a contiguous array, or on from a pointer."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def gather(_: Any, table: Any, indices: Any, offset: Any) -> Any:
    """`table[indices[offset + lane]]` in each lane, for two pointers."""
    lanes = Lanes(table.dtype)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector, first = ir.Constant(lanes.llvm, ir.Undefined), builder.gep(args[1], [args[2]])
        for lane in map(ir.IntType(32), range(lanes.count)):
            index = builder.load(builder.gep(first, [lane]))
            vector = builder.insert_element(vector, builder.load(builder.gep(args[0], [index])), lane)
        return vector

    return lanes(table, indices, types.intp), emit


@intrinsic
def keep_loops_plain(_: Any) -> Any:
    """Stop LLVM from unrolling or vectorising the loops of the function that calls this."""

    def emit(_: Any, builder: Any, __: Any, ___: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """One number in every lane."""
    lanes = Lanes(number)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(lanes.llvm, ir.Undefined), args[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * lanes.count)

    return lanes(number), emit


@intrinsic
def ramp(_: Any, like: Any) -> Any:
    """0, 1, 2, ... in a vector of the same type."""
    return like(like), lambda *_: ir.Constant(like.llvm, [float(lane) for lane in range(like.count)])


@intrinsic
def magnitude(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        name = f"llvm.fabs.v{vector.count}f{vector.dtype.bitwidth}"
        signature = ir.FunctionType(vector.llvm, [vector.llvm])
        return builder.call(get_or_insert_function(builder.module, signature, name), args)

    return vector(vector), emit


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a > b else otherwise`. NaN is never greater."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return then(a, b, then, otherwise), emit


@intrinsic
def first_greater(_: Any, a: Any, b: Any) -> Any:
    """The first lane in which `a > b`, or the number of lanes if there is none."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(">", *args), ir.IntType(a.count))
        return builder.zext(builder.cttz(mask, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(a, b), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    return _fold(vector, lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    return _fold(vector, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
