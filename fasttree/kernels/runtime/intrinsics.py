"""Machine operations that numba lacks.

The Python here says what each does, and runs when the JIT is off. In compiled code,
compiler/lowering.py replaces it.
"""

import ctypes
import math
import struct
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from fasttree.arrays import Bytes


def _reader(c_type: Any) -> Callable[[int], Any]:
    def read(address: int) -> Any:
        return c_type.from_address(int(address)).value

    return read


read_uint8 = _reader(ctypes.c_uint8)
read_uint16 = _reader(ctypes.c_uint16)
read_uint32 = _reader(ctypes.c_uint32)
read_int32 = _reader(ctypes.c_int32)
read_int64 = _reader(ctypes.c_int64)
read_float32 = _reader(ctypes.c_float)
read_float64 = _reader(ctypes.c_double)


def bytes_at(address: int, length: int) -> Bytes:
    return np.asarray((ctypes.c_uint8 * int(length)).from_address(int(address)))


def match64(codes: Bytes, word: int, value: int) -> int:
    """Returns a word in which bit i is set where codes[64 * word + i] == value."""
    bits = np.packbits(codes[64 * word : 64 * word + 64] == value, bitorder="little")
    return int(bits.view("<i8")[0])


def popcount(word: int) -> int:
    return (int(word) % 2**64).bit_count()


def bit_length(word: int) -> int:
    """Returns the number of bits in a word, which must not be negative."""
    return int(word).bit_length()


def float_bits(value: float) -> int:
    return cast(int, struct.unpack("q", struct.pack("d", value))[0])


def float_from_bits(bits: int) -> float:
    return cast(float, struct.unpack("d", struct.pack("q", bits))[0])


def float_below(value: float) -> float:
    """Returns the greatest float that is less than the value."""
    return math.nextafter(value, -math.inf)


def prefetch(address: int) -> None:
    """Asks for a cache line ahead of its use. Any address is safe."""


def at(index: int) -> int:
    """Marks an index as not negative, which spares numba's test for counting from the end."""
    return int(index)


def transpose16(source: int, source_stride: int, target: int, target_stride: int) -> None:
    """Copies a square of 16 by 16 bytes, with rows becoming columns."""
    square = np.array([bytes_at(source + i * source_stride, 16) for i in range(16)])
    for i in range(16):
        bytes_at(target + i * target_stride, 16)[:] = square[:, i]


def select(condition: bool, chosen: int, other: int) -> int:
    """Chooses without a branch, where the condition cannot be predicted."""
    return int(chosen if condition else other)


def multiply(first: int, second: int) -> int:
    """Multiplies with wraparound at 64 bits, as hashing needs."""
    return (int(first) * int(second) + 2**63) % 2**64 - 2**63


def add_four(address: int, first: float, second: float, third: float, fourth: float) -> None:
    """Adds to four neighbouring floats at once."""
    bytes_at(address, 32).view(np.float64)[:] += (first, second, third, fourth)


def utf8_of(text: int, length: int) -> int:
    """Returns the address of a str's UTF-8, or 0 if it has none. Both arguments are addresses.

    The size is written to `length`. This calls Python's C interface, so it needs the GIL.
    """
    prototype = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
    try:
        return cast(int, prototype(("PyUnicode_AsUTF8AndSize", ctypes.pythonapi))(text, length))
    except UnicodeEncodeError:
        return 0
