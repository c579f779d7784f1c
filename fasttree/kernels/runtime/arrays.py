"""Arrays for kernels. They are copied in loops, since numba's slice assignment may allocate."""

import math
import mmap
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.kernels.runtime.decorators import inline

_HUGE = 1 << 22  # From this many bytes on, NumPy would ask for pages of 2 MB.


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


def mostly_unused(shape: tuple[int, ...], dtype: Any = np.float64) -> AnyArray:
    """Allocates an array in small pages, so that what is never touched costs nothing."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _HUGE:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, mmap.mmap(-1, size, access=mmap.ACCESS_COPY))
