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
from numba import config, types
from numba.core.cgutils import get_or_insert_function
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from selftaught.base.rows import Array
from selftaught.sparse.kernels.pointers import emit_pointers

HAS_AVX512 = "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)
REGISTER_BITS = 512 if HAS_AVX512 else 256
MAX_STRIP, WIDEST_FLOATS = 32, 64  # lanes


def padded(length: int, multiple: int = 16) -> int:
    return -(-length // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> Array:
    """An array that starts on a cache line, so that no vector straddles two."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, offset=-raw.ctypes.data % 64)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


def aligned_copy(values: Array, dtype: Any) -> Array:
    array = aligned_empty(values.shape, dtype)
    array[:] = values
    return array


def float32_table(rows: Array) -> Array:
    """A flat, aligned copy, with spare zeros so that a wide load may run past the last row on any processor."""
    table = aligned_empty((rows.size + WIDEST_FLOATS,), np.float32)
    table[: rows.size].reshape(rows.shape)[:] = rows
    table[rows.size :] = 0
    return table


def padded_copy(rows: Array, width: int) -> Array:
    """Aligned rows, filled up with zeros."""
    copy = aligned_zeros((len(rows), width), np.float64)
    copy[:, : rows.shape[1]] = rows
    return copy


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or 512 // dtype.bitwidth
        self.llvm = ir.VectorType(ir.DoubleType() if dtype.bitwidth == 64 else ir.FloatType(), self.count)
        super().__init__(f"Lanes({dtype}, {self.count})")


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


def _address(context: Any, builder: Any, lanes: Lanes, array_type: Any, array: Any, offset: Any) -> Any:
    data = emit_pointers(context, builder, array_type, array)
    return builder.bitcast(builder.gep(data, [offset]), lanes.llvm.as_pointer())


def _loading(lanes: Lanes, array: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, lanes, array, *args), align=4)

    return lanes(array, types.intp), emit


def _in_registers(dtype: Any, n_registers: int) -> Lanes:
    return Lanes(dtype, min(n_registers * REGISTER_BITS // dtype.bitwidth, MAX_STRIP))


def emit_splat(builder: Any, vector_type: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(vector_type, ir.Undefined), number, ir.IntType(32)(0))
    return emit_shuffle(builder, first, [0] * vector_type.count)


def emit_plain_loops(function: Any) -> None:
    function.attributes.add("optsize")
    set.add(function.attributes, '"no-builtins"')  # or short loops become calls to memset; llvmlite lacks this one


def emit_shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _fold(lanes: Lanes, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector, count = args[0], lanes.count
        while count := count // 2:
            low, high = (emit_shuffle(builder, vector, list(range(at, at + count))) for at in (0, count))
            vector = combine(builder, low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), emit


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector that starts `offset` elements into a contiguous array, or on from a pointer."""
    return _loading(Lanes(array.dtype), array)


@intrinsic
def load_tile(_: Any, array: Any, offset: Any) -> Any:
    """A vector of which the registers hold at least six."""
    return _loading(_in_registers(array.dtype, 4 if HAS_AVX512 else 2), array)


@intrinsic
def load_strip(_: Any, array: Any, offset: Any) -> Any:
    """A vector that is long enough for one running sum to keep the processor busy."""
    return _loading(_in_registers(array.dtype, 4), array)


@intrinsic
def load_widest(_: Any, array: Any, offset: Any) -> Any:
    return _loading(Lanes(array.dtype, WIDEST_FLOATS), array)


@intrinsic
def n_lanes(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.count)


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, vector, array, *args[:2]), align=4)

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
        emit_plain_loops(builder.function)

    return types.void(), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """One number in every lane."""
    lanes = Lanes(number)
    return lanes(number), lambda _, builder, __, args: emit_splat(builder, lanes.llvm, args[0])


@intrinsic
def splat_like(_: Any, like: Any, number: Any) -> Any:
    return like(like, like.dtype), lambda _, builder, __, args: emit_splat(builder, like.llvm, args[1])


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
def narrowed(_: Any, vector: Any) -> Any:
    """Doubles as floats, in half the bytes."""
    floats = Lanes(types.float32, vector.count)
    return floats(vector), lambda _, builder, __, args: builder.fptrunc(args[0], floats.llvm)


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a > b else otherwise`. NaN is never greater."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return then(a, b, then, otherwise), emit


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, number: Any) -> Any:
    """The vector with one lane replaced, if it has such a lane. A scalar store would stall the next vector load."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        indices = ir.VectorType(args[1].type, vector.count)
        every_lane = ir.Constant(indices, list(range(vector.count)))
        is_chosen = builder.icmp_signed("==", every_lane, emit_splat(builder, indices, args[1]))
        return builder.select(is_chosen, emit_splat(builder, vector.llvm, args[2]), args[0])

    return vector(vector, types.intp, vector.dtype), emit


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
