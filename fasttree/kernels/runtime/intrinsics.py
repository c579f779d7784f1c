"""Machine operations that numba lacks, as generic LLVM IR that lowers to any CPU.

Each has a Python twin, which says what it does and runs whenever a kernel is interpreted.
"""

import ctypes
import struct
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin as lower
from numba.extending import type_callable

from fasttree.arrays import Bytes, Codes
from fasttree.kernels.runtime.jit import F

_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_BYTES = types.Array(types.uint8, 1, "C")


def _lowered(signature: Any, emit: Callable[..., Any]) -> Callable[[F], F]:
    """In compiled code, replaces calls of the twin by `emit(context, builder, *arguments)`."""

    def register(twin: F) -> F:
        def typer(
            first: Any, second: Any = None, third: Any = None, fourth: Any = None, fifth: Any = None
        ) -> Any:
            return signature

        type_callable(twin)(lambda context: typer)
        lower(twin, *signature.args)(
            lambda context, builder, _, args: emit(context, builder, *args)
        )
        return twin

    return register


def _reader(stored: Any, c_type: Any) -> Callable[[int], Any]:
    widened = types.float64 if isinstance(stored, types.Float) else types.int64

    def emit(context: Any, builder: Any, address: Any) -> Any:
        element = context.get_value_type(stored)
        value = builder.load(builder.inttoptr(address, element.as_pointer()), typ=element, align=1)
        return context.cast(builder, value, stored, widened)

    def read(address: int) -> Any:
        return c_type.from_address(int(address)).value

    return _lowered(widened(types.int64), emit)(read)


read_uint8 = _reader(types.uint8, ctypes.c_uint8)
read_uint16 = _reader(types.uint16, ctypes.c_uint16)
read_uint32 = _reader(types.uint32, ctypes.c_uint32)
read_int32 = _reader(types.int32, ctypes.c_int32)
read_int64 = _reader(types.int64, ctypes.c_int64)
read_float32 = _reader(types.float32, ctypes.c_float)
read_float64 = _reader(types.float64, ctypes.c_double)


def _emit_bytes_at(context: Any, builder: Any, address: Any, length: Any) -> Any:
    array = context.make_array(_BYTES)(context, builder)
    data, one = builder.inttoptr(address, array.data.type), _INT64(1)
    context.populate_array(
        array, data=data, shape=[length], strides=[one], itemsize=one, meminfo=None
    )
    return array._getvalue()


@_lowered(_BYTES(types.int64, types.int64), _emit_bytes_at)
def bytes_at(address: int, length: int) -> Bytes:
    return np.asarray((ctypes.c_uint8 * int(length)).from_address(int(address)))


def _emit_match64(context: Any, builder: Any, codes: Any, word: Any, value: Any) -> Any:
    vector = ir.VectorType(_BYTE, 64)
    array = context.make_array(_BYTES)(context, builder, codes)
    data = builder.bitcast(array.data, vector.as_pointer())
    block = builder.load(builder.gep(data, [word], source_etype=vector), typ=vector, align=1)
    seed = builder.insert_element(vector(None), builder.trunc(value, _BYTE), _INT32(0))
    everywhere = builder.shuffle_vector(seed, seed, ir.VectorType(_INT32, 64)(None))
    return builder.bitcast(builder.icmp_unsigned("==", block, everywhere), _INT64)


@_lowered(types.int64(_BYTES, types.int64, types.int64), _emit_match64)
def match64(codes: Codes, word: int, value: int) -> int:
    """Returns a word in which bit i is set where codes[64 * word + i] == value."""
    bits = np.packbits(codes[64 * word : 64 * word + 64] == value, bitorder="little")
    return int(bits.view("<i8")[0])


@_lowered(types.int64(types.int64), lambda context, builder, word: builder.ctpop(word))
def popcount(word: int) -> int:
    return (int(word) % 2**64).bit_count()


def _emit_bit_length(context: Any, builder: Any, word: Any) -> Any:
    return builder.sub(_INT64(64), builder.ctlz(word, cgutils.false_bit))


@_lowered(types.int64(types.int64), _emit_bit_length)
def bit_length(word: int) -> int:
    """Returns the number of bits in a word, which must not be negative."""
    return int(word).bit_length()


@_lowered(types.int64(types.float64), lambda context, builder, x: builder.bitcast(x, _INT64))
def float_bits(value: float) -> int:
    return cast(int, struct.unpack("q", struct.pack("d", value))[0])


def _emit_prefetch(context: Any, builder: Any, address: Any) -> Any:
    pointer = builder.inttoptr(address, _BYTE.as_pointer())
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [pointer, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data
    return context.get_dummy_value()


@_lowered(types.none(types.int64), _emit_prefetch)
def prefetch(address: int) -> None:
    """Asks for a cache line ahead of its use. Any address is safe."""


@_lowered(types.uint64(types.int64), lambda context, builder, index: index)
def at(index: int) -> int:
    """Marks an index as not negative, which spares numba's test for counting from the end."""
    return int(index)


def _emit_transpose16(context: Any, builder: Any, *arguments: Any) -> Any:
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


@_lowered(types.none(*[types.int64] * 4), _emit_transpose16)
def transpose16(source: int, source_stride: int, target: int, target_stride: int) -> None:
    """Copies a square of 16 by 16 bytes, with rows becoming columns."""
    square = np.array([bytes_at(source + i * source_stride, 16) for i in range(16)])
    for i in range(16):
        bytes_at(target + i * target_stride, 16)[:] = square[:, i]


@_lowered(types.int64(types.int64, types.int64), lambda context, builder, a, b: builder.mul(a, b))
def multiply(first: int, second: int) -> int:
    """Multiplies with wraparound at 64 bits, as hashing needs."""
    return (int(first) * int(second) + 2**63) % 2**64 - 2**63


def _emit_add_four(context: Any, builder: Any, address: Any, *amounts: Any) -> Any:
    vector = ir.VectorType(ir.DoubleType(), 4)
    pointer, addend = builder.inttoptr(address, vector.as_pointer()), vector(None)
    for i, amount in enumerate(amounts):
        addend = builder.insert_element(addend, amount, _INT32(i))
    total = builder.fadd(builder.load(pointer, typ=vector, align=8), addend)
    builder.store(total, pointer, align=8)
    return context.get_dummy_value()


@_lowered(types.none(types.int64, *[types.float64] * 4), _emit_add_four)
def add_four(address: int, first: float, second: float, third: float, fourth: float) -> None:
    """Adds to four neighbouring floats at once."""
    bytes_at(address, 32).view(np.float64)[:] += (first, second, third, fourth)


def _emit_utf8_of(context: Any, builder: Any, text: Any, length: Any) -> Any:
    python = context.get_python_api(builder)
    signature = ir.FunctionType(_INT64, [_INT64, _INT64])
    function = cgutils.get_or_insert_function(builder.module, signature, "PyUnicode_AsUTF8AndSize")
    address = builder.call(function, [text, length])
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, address)):
        python.err_clear()
    return address


@_lowered(types.int64(types.int64, types.int64), _emit_utf8_of)
def utf8_of(text: int, length: int) -> int:
    """Returns the address of a str's UTF-8, or 0 if it has none. Both arguments are addresses.

    The size is written to `length`. This calls Python's C interface, so it needs the GIL.
    """
    prototype = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
    try:
        return cast(int, prototype(("PyUnicode_AsUTF8AndSize", ctypes.pythonapi))(text, length))
    except UnicodeEncodeError:
        return 0
