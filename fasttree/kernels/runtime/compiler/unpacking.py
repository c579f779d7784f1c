"""Checks a kernel's arguments and copies their fields out. It is compiled into every entry."""

from typing import Any

from numba import types

from fasttree.arrays import Ints2D, Records
from fasttree.kernels.runtime.checks import ARRAY, FLOAT, INT, TUPLE
from fasttree.kernels.runtime.intrinsics import float_bits, read_int32, read_int64

# Each argument gets a row of the frame: its object, its value or its data, and an array's shape.
OBJECT, VALUE, SHAPE = range(3)
FRAME_WIDTH = SHAPE + 3

# These are the offsets of an array's fields after the object's header. NumPy 2 keeps them fixed.
_DATA, _N_AXES, _SHAPE, _DTYPE, _FLAGS = 0, 8, 16, 40, 48
_C_ORDER = 1  # It is a bit of the flags.
_EQUAL = 2  # This is Python's Py_EQ.


def _from_python(name: str, result: Any, *arguments: Any) -> Any:
    return types.ExternalFunction(name, result(*arguments))


_WORD, _C_INT = types.int64, types.int32  # An object's address travels as a word.
_item = _from_python("PyTuple_GetItem", _WORD, _WORD, _WORD)
_length = _from_python("PyTuple_Size", _WORD, _WORD)
_is_instance = _from_python("PyObject_IsInstance", _C_INT, _WORD, _WORD)
_compare = _from_python("PyObject_RichCompareBool", _C_INT, _WORD, _WORD, _C_INT)
_as_int = _from_python("PyLong_AsLongLong", _WORD, _WORD)
_as_float = _from_python("PyFloat_AsDouble", types.float64, _WORD)
_is_true = _from_python("PyObject_IsTrue", _C_INT, _WORD)
_raise = _from_python("PyErr_SetObject", types.none, _WORD, _WORD)
_error = _from_python("PyErr_Occurred", _WORD)


def unpack(arguments: int, header: int, checks: Records, frame: Ints2D) -> bool:
    """Fills the frame, or sets a Python error and returns False. `header` is an object's size."""
    for i in range(len(checks)):
        check, row = checks[i], frame[i]
        found = _item(frame[check["parent"], OBJECT], check["position"]) if i else arguments
        row[OBJECT], fits = found, _is_instance(found, check["classes"]) == 1
        if fits and check["kind"] == TUPLE:
            fits = _length(found) == check["size"]
        elif fits and check["kind"] == ARRAY:
            fields = found + header
            fits = (
                read_int32(fields + _N_AXES) == check["size"]
                and read_int32(fields + _FLAGS) & _C_ORDER != 0
                and _compare(read_int64(fields + _DTYPE), check["dtype"], _EQUAL) == 1
            )
            row[VALUE] = read_int64(fields + _DATA)
            for axis in range(check["size"] if fits else 0):
                row[SHAPE + axis] = read_int64(read_int64(fields + _SHAPE) + 8 * axis)
        elif fits:
            if check["kind"] == INT:
                row[VALUE] = _as_int(found)
            else:
                is_float = check["kind"] == FLOAT
                row[VALUE] = float_bits(_as_float(found)) if is_float else _is_true(found)
            if _error():  # A Python integer can be too large.
                return False
        if not fits:
            _raise(check["error"], check["message"])
            return False
    return True
