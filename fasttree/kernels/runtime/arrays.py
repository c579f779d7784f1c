"""Whole-array steps as plain loops: numba's own slice assignment may allocate."""

import numpy as np

from fasttree.arrays import Array
from fasttree.kernels.runtime.jit import inline


@inline
def clear(values: Array) -> None:
    for k in range(len(values)):
        values[k] = 0


@inline
def copy(target: Array, values: Array) -> None:
    for k in range(len(values)):
        target[k] = values[k]


@inline
def add(target: Array, values: Array) -> None:
    for k in range(len(values)):
        target[k] += values[k]


@inline
def address_of(array: Array) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]
