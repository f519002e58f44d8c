"""Bare pointers in place of arrays, for kernels of many small steps.

An array is seven words, counts its references and lets an index be negative. A pointer is one
word and does neither, so steps that take pointers are quicker both to run and to compile. It is
valid for as long as the kernel that was given the array runs.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, voidptr_t
from numba.extending import intrinsic

Pointer = Any  # to Python an array, and inside a kernel the address of its first element


def _pointer_type(given: Any) -> Any:
    if isinstance(given, types.Array):
        if given.layout != "C":
            raise TypeError("Only a contiguous array can be read through a pointer.")
        return types.CPointer(given.dtype)
    if isinstance(given, types.BaseNamedTuple):
        return types.BaseTuple.from_types([_pointer_type(field) for field in given], given.instance_class)
    return given


def emit_pointers(context: Any, builder: Any, given: Any, value: Any) -> Any:
    if isinstance(given, types.Array):
        return context.make_array(given)(context, builder, value).data
    if isinstance(given, types.BaseNamedTuple):
        values = [builder.extract_value(value, place) for place in range(len(given))]
        fields = [emit_pointers(context, builder, *field) for field in zip(given, values)]
        return context.make_tuple(builder, _pointer_type(given), fields)
    return value


@intrinsic
def pointers(_: Any, given: Any) -> Any:
    """An array's address, or a record with each of its arrays so replaced."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return emit_pointers(context, builder, given, args[0])

    return _pointer_type(given)(given), emit


@intrinsic
def shifted(_: Any, pointer: Any, offset: Any) -> Any:
    """The address `offset` elements on."""
    return pointer(pointer, types.intp), lambda _, builder, __, args: builder.gep(args[0], [args[1]])


@intrinsic
def prefetch(_: Any, pointer: Any, offset: Any) -> Any:
    """Start bringing an element into the cache, without waiting for it."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        flag = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [voidptr_t, flag, flag, flag])
        address = builder.bitcast(builder.gep(args[0], [args[1]]), voidptr_t)
        to_read, to_keep, as_data = flag(0), flag(3), flag(1)
        builder.call(
            get_or_insert_function(builder.module, signature, "llvm.prefetch.p0"), [address, to_read, to_keep, as_data]
        )

    return types.void(pointer, types.intp), emit
