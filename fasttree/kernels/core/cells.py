"""Reads a table's cells where they lie.

A layout has one row per column: address, stride in bytes, storage type and number of levels.
So one compiled kernel serves every mix of types and memory orders, and nothing is copied.
Whoever makes a layout keeps its arrays alive.
"""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats, Layout
from fasttree.kernels.runtime.decorators import inline
from fasttree.kernels.runtime.intrinsics import (
    read_float32,
    read_float64,
    read_uint8,
    read_uint16,
    read_uint32,
)

ADDRESS, STRIDE, STORAGE, N_LEVELS = range(4)
UINT8, UINT16, UINT32, FLOAT32, FLOAT64 = range(5)
STORAGE_OF = {
    np.dtype(np.uint8): UINT8,
    np.dtype(np.uint16): UINT16,
    np.dtype(np.uint32): UINT32,
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.float64): FLOAT64,
}


class Column(NamedTuple):
    address: int
    stride: int
    storage: int
    n_levels: int


@inline
def column_at(layout: Layout, j: int) -> Column:
    return Column(layout[j, ADDRESS], layout[j, STRIDE], layout[j, STORAGE], layout[j, N_LEVELS])


@inline
def is_numeric(layout: Layout, j: int) -> bool:
    return layout[j, STORAGE] >= FLOAT32


@inline
def read_cell(column: Column, row: int) -> float:
    """Returns the number or the level's code, or NaN for a missing value.

    Any code past the last level is missing, so no bytes can make a code that is out of range.
    """
    address = column.address + row * column.stride
    if column.storage == FLOAT32:
        return read_float32(address)
    if column.storage == FLOAT64:
        return read_float64(address)
    code = read_code(column, row)
    return float(code) if code < column.n_levels else math.nan


@inline
def read_code(column: Column, row: int) -> int:
    """Returns a categorical column's code, or its number of levels for a missing value."""
    address = column.address + row * column.stride
    if column.storage == UINT8:
        return min(read_uint8(address), column.n_levels)
    code = read_uint16(address) if column.storage == UINT16 else read_uint32(address)
    return min(code, column.n_levels)


@inline
def read_block(column: Column, first_row: int, values: Floats) -> None:
    """Reads the cells of consecutive rows. The usual types get loops that do not ask which."""
    address = column.address + first_row * column.stride
    if column.storage == FLOAT32 and column.stride == 4:
        for i in range(len(values)):
            values[i] = read_float32(address + 4 * i)
    elif column.storage == FLOAT32:
        for i in range(len(values)):
            values[i] = read_float32(address + i * column.stride)
    elif column.storage == FLOAT64:
        for i in range(len(values)):
            values[i] = read_float64(address + i * column.stride)
    elif column.storage == UINT8 and column.stride == 1:
        for i in range(len(values)):
            code = np.int32(read_uint8(address + i))
            values[i] = float(code) if code < column.n_levels else math.nan
    else:
        for i in range(len(values)):
            values[i] = read_cell(column, first_row + i)
