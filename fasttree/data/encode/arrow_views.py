"""Reaches the buffers of a polars column of text, through Arrow's C stream interface."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any

_Release, _Get = CFUNCTYPE(None, c_void_p), CFUNCTYPE(c_int, c_void_p, c_void_p)


class _Schema(Structure):
    _fields_ = (
        ("format", c_char_p),
        ("unused", c_void_p * 2),
        ("sizes", c_int64 * 2),
        ("links", c_void_p * 2),
        ("release", _Release),
        ("private", c_void_p),
    )


class _Array(Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "null_count", "offset")),
        ("unused", c_int64 * 2),
        ("buffers", POINTER(c_void_p)),
        ("links", c_void_p * 2),
        ("release", _Release),
        ("private", c_void_p),
    )


class _Stream(Structure):
    _fields_ = (("get_schema", _Get), ("get_next", _Get))


_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@contextmanager
def views_of(column: Any) -> Iterator[list[tuple[int, int, int]]]:
    """Yields each chunk's length, the address of its views and that of its list of buffers.

    The addresses are valid inside the `with` block. A column not laid out as views has no chunks.
    """
    capsule = column.__arrow_c_stream__()
    stream, schema = _Stream.from_address(_pointer_in(capsule, b"arrow_array_stream")), _Schema()
    held: list[Any] = []
    try:
        if stream.get_schema(byref(stream), byref(schema)) == 0:
            held.append(schema)
        while held and schema.format == b"vu":
            chunk = _Array()
            if stream.get_next(byref(stream), byref(chunk)) or not chunk.release:
                break
            held.append(chunk)
        yield [
            (c.length, c.buffers[1] + 16 * c.offset, ctypes.addressof(c.buffers.contents) + 16)
            for c in held[1:]
            if c.length
        ]
    finally:
        for struct in held:
            struct.release(byref(struct))
