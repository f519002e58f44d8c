"""Sorting sixteen float32 scores in a register, each with a tag in its lowest bits that says whose it is."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from selftaught.sparse.kernels.lanes import emit_shuffle, emit_splat

_LANES = range(16)
_INTEGER = ir.IntType(32)
_INTEGERS = ir.VectorType(_INTEGER, len(_LANES))


@intrinsic
def tagged(_: Any, scores: Any, first_tag: Any, tag_bits: Any) -> Any:
    """The scores, with `first_tag + lane` in the bits that are set in `tag_bits`. An infinity may become NaN."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        first, bits = (emit_splat(builder, _INTEGERS, builder.trunc(number, _INTEGER)) for number in args[1:])
        tags = builder.add(first, ir.Constant(_INTEGERS, list(_LANES)))
        cleared = builder.and_(builder.bitcast(args[0], _INTEGERS), builder.not_(bits))
        return builder.bitcast(builder.or_(cleared, tags), scores.llvm)

    return scores(scores, types.intp, types.intp), emit


@intrinsic
def tag_of(_: Any, score: Any, tag_bits: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.and_(builder.zext(builder.bitcast(args[0], _INTEGER), args[1].type), args[1])

    return types.intp(types.float32, types.intp), emit


@intrinsic
def descending(_: Any, scores: Any) -> Any:
    """Scores of at least zero, largest first, by a bitonic network. Such floats sort as integers do."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        keys = builder.bitcast(args[0], _INTEGERS)
        for run in 2, 4, 8, 16:
            distance = run
            while distance := distance // 2:
                partners = emit_shuffle(builder, keys, [lane ^ distance for lane in _LANES])
                is_larger = builder.icmp_signed(">", keys, partners)
                larger, smaller = builder.select(is_larger, keys, partners), builder.select(is_larger, partners, keys)
                takes_larger = [bool(lane & distance) == bool(lane & run) for lane in _LANES]
                picks = [lane if takes_larger[lane] else len(_LANES) + lane for lane in _LANES]
                keys = builder.shuffle_vector(larger, smaller, ir.Constant(_INTEGERS, picks))
        return builder.bitcast(keys, scores.llvm)

    return scores(scores), emit
