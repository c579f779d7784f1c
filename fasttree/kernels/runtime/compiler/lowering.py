"""Gives each function of intrinsics.py its LLVM IR, which is generic and suits any processor."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from fasttree.kernels.runtime import intrinsics

_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_BYTES, _INT, _FLOAT = types.Array(types.uint8, 1, "C"), types.int64, types.float64


def call_c(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Calls a function of C, Python or LLVM, which is declared by the types of the arguments."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def array_at(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    """Makes an array in C order over memory that belongs to someone else."""
    array = context.make_array(kind)(context, builder)
    strides = [_INT64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


def _read(stored: Any, widened: Any, context: Any, builder: Any, address: Any) -> Any:
    element = context.get_value_type(stored)
    value = builder.load(builder.inttoptr(address, element.as_pointer()), typ=element, align=1)
    return context.cast(builder, value, stored, widened)


def _bytes_at(context: Any, builder: Any, address: Any, length: Any) -> Any:
    return array_at(context, builder, _BYTES, address, [length])


def _match64(context: Any, builder: Any, codes: Any, word: Any, value: Any) -> Any:
    vector = ir.VectorType(_BYTE, 64)
    array = context.make_array(_BYTES)(context, builder, codes)
    data = builder.bitcast(array.data, vector.as_pointer())
    block = builder.load(builder.gep(data, [word], source_etype=vector), typ=vector, align=1)
    seed = builder.insert_element(vector(None), builder.trunc(value, _BYTE), _INT32(0))
    everywhere = builder.shuffle_vector(seed, seed, ir.VectorType(_INT32, 64)(None))
    return builder.bitcast(builder.icmp_unsigned("==", block, everywhere), _INT64)


def _bit_length(context: Any, builder: Any, word: Any) -> Any:
    return builder.sub(_INT64(64), builder.ctlz(word, cgutils.false_bit))


def _float_below(context: Any, builder: Any, value: Any) -> Any:
    # numba's own nextafter calls into numba's library, which built kernels must not need.
    return call_c(builder, "nextafter", value.type, value, value.type(-math.inf))


def _select(context: Any, builder: Any, condition: Any, chosen: Any, other: Any) -> Any:
    choice = builder.select(condition, chosen, other)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


def _prefetch(context: Any, builder: Any, address: Any) -> Any:
    pointer = builder.inttoptr(address, _BYTE.as_pointer())
    to_read, to_keep, as_data = _INT32(0), _INT32(3), _INT32(1)
    call_c(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, to_read, to_keep, as_data)
    return context.get_dummy_value()


def _transpose16(context: Any, builder: Any, *arguments: Any) -> Any:
    source, source_stride, target, target_stride = arguments
    vector = ir.VectorType(_BYTE, 16)

    def line(first: Any, stride: Any, i: int) -> Any:
        address = builder.add(first, builder.mul(stride, _INT64(i)))
        return builder.inttoptr(address, vector.as_pointer())

    lines = [builder.load(line(source, source_stride, i), typ=vector, align=1) for i in range(16)]
    halves = [
        ir.VectorType(_INT32, 16)([half + i // 2 + 16 * (i % 2) for i in range(16)])
        for half in (0, 8)
    ]
    for _ in range(4):  # Each round interleaves line i with line i + 8.
        lines = [
            builder.shuffle_vector(lines[i], lines[i + 8], half)
            for i in range(8)
            for half in halves
        ]
    for i, column in enumerate(lines):
        builder.store(column, line(target, target_stride, i), align=1)
    return context.get_dummy_value()


def _add_four(context: Any, builder: Any, address: Any, *amounts: Any) -> Any:
    vector = ir.VectorType(ir.DoubleType(), 4)
    pointer, addend = builder.inttoptr(address, vector.as_pointer()), vector(None)
    for i, amount in enumerate(amounts):
        addend = builder.insert_element(addend, amount, _INT32(i))
    total = builder.fadd(builder.load(pointer, typ=vector, align=8), addend)
    builder.store(total, pointer, align=8)
    return context.get_dummy_value()


def _utf8_of(context: Any, builder: Any, text: Any, length: Any) -> Any:
    address = call_c(builder, "PyUnicode_AsUTF8AndSize", _INT64, text, length)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, address)):
        call_c(builder, "PyErr_Clear", ir.VoidType())
    return address


def lower(function: Callable[..., Any], signature: Any, emit: Callable[..., Any]) -> None:
    """In compiled code, replaces calls of the function by `emit(context, builder, *arguments)`."""

    def typer(
        first: Any = None,
        second: Any = None,
        third: Any = None,
        fourth: Any = None,
        fifth: Any = None,
    ) -> Any:
        return signature

    type_callable(function)(lambda context: typer)
    lower_builtin(function, *signature.args)(
        lambda context, builder, _, arguments: emit(context, builder, *arguments)
    )


for _name in ("uint8", "uint16", "uint32", "int32", "int64", "float32", "float64"):
    _widened = _FLOAT if _name.startswith("float") else _INT
    _emit = partial(_read, getattr(types, _name), _widened)
    lower(getattr(intrinsics, f"read_{_name}"), _widened(_INT), _emit)
lower(intrinsics.bytes_at, _BYTES(_INT, _INT), _bytes_at)
lower(intrinsics.match64, _INT(_BYTES, _INT, _INT), _match64)
lower(intrinsics.popcount, _INT(_INT), lambda _, builder, word: builder.ctpop(word))
lower(intrinsics.bit_length, _INT(_INT), _bit_length)
lower(intrinsics.float_bits, _INT(_FLOAT), lambda _, builder, x: builder.bitcast(x, _INT64))
lower(
    intrinsics.float_from_bits,
    _FLOAT(_INT),
    lambda _, builder, x: builder.bitcast(x, ir.DoubleType()),
)
lower(intrinsics.float_below, _FLOAT(_FLOAT), _float_below)
lower(intrinsics.prefetch, types.none(_INT), _prefetch)
lower(intrinsics.at, types.uint64(_INT), lambda _, builder, index: index)
lower(intrinsics.transpose16, types.none(*[_INT] * 4), _transpose16)
lower(intrinsics.select, _INT(types.boolean, _INT, _INT), _select)
lower(intrinsics.multiply, _INT(_INT, _INT), lambda _, builder, a, b: builder.mul(a, b))
lower(intrinsics.add_four, types.none(_INT, *[_FLOAT] * 4), _add_four)
lower(intrinsics.utf8_of, _INT(_INT, _INT), _utf8_of)
