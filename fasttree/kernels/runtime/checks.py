"""Lays out what a kernel's entry checks about its arguments. compiler/unpacking.py reads it."""

from typing import Any

import numpy as np

from fasttree.kernels.runtime.signatures import Parameter, Signature

TUPLE, ARRAY, INT, FLOAT, BOOL = range(5)

# There is a check for each Parameter. From `classes` on, the fields are addresses of objects.
CHECK = np.dtype(
    [
        (name, np.int64)
        for name in ("parent", "position", "kind", "size", "classes", "dtype", "error", "message")
    ]
)

_KINDS: dict[Any, tuple[int, Any]] = {
    np.ndarray: (ARRAY, np.ndarray),
    int: (INT, (int, np.integer)),
    float: (FLOAT, (float, int, np.floating, np.integer)),
    bool: (BOOL, (bool, np.bool_)),
}


class Checks:
    """A table of checks at `address`, which keeps alive the objects that it points to."""

    def __init__(self, signature: Signature) -> None:
        self._objects: list[Any] = []
        name = signature.kernel.function.__name__
        self._table = np.array([self._row(name, each) for each in signature.parameters], CHECK)
        self.address = self._table.ctypes.data

    def _row(self, name: str, parameter: Parameter) -> tuple[int, ...]:
        kind, classes = _KINDS.get(parameter.kind, (TUPLE, parameter.kind))
        what = ".".join(parameter.path) or "its arguments"
        message = f"The kernel {name} needs {what} to be {_needed(parameter)}."
        objects = classes, parameter.dtype, TypeError, message
        self._objects += objects
        return parameter.parent, parameter.position, kind, parameter.size, *map(id, objects)


def _needed(parameter: Parameter) -> str:
    if parameter.dtype is not None:  # Printing a whole dtype is slow.
        return f"a {parameter.size}-D array of {parameter.dtype.type.__name__}, in C order"
    return f"of type {parameter.kind.__name__}" if parameter.path else f"{parameter.size} in number"
