"""Whole-array operations as plain loops, since numba's slice assignment may allocate."""

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.kernels.runtime.decorators import inline


@inline
def clear(values: AnyArray) -> None:
    for k in range(len(values)):
        values[k] = 0


@inline
def copy(target: AnyArray, values: AnyArray) -> None:
    for k in range(len(values)):
        target[k] = values[k]


@inline
def copy_rows(target: AnyArray, values: AnyArray) -> None:
    """Copies between two-dimensional arrays in C order, in one loop that can be vectorised."""
    for k in range(values.size):
        target.flat[k] = values.flat[k]


@inline
def add(target: AnyArray, values: AnyArray) -> None:
    for k in range(len(values)):
        target[k] += values[k]


@inline
def address_of(array: AnyArray) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]
