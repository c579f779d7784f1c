"""Keeps a table's encoded arrays alive, and tells kernels where they lie."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Ints, Layout, Mask
from fasttree.kernels.core.cells import ADDRESS, N_LEVELS, STORAGE, STORAGE_OF, STRIDE
from fasttree.kernels.histogram.levels import find_missing, find_number_kinds
from fasttree.threads import map_spans

BLOCK_ROWS = 512  # So many rows are read together, to keep a row-major table in the cache.


class Cells:
    """Holds one matrix or a list of columns. A column's `n_levels` is 0 if it is numeric."""

    def __init__(
        self, arrays: AnyArray | Sequence[AnyArray], n_levels: int | Sequence[int]
    ) -> None:
        # New views are kept, because the caller can reshape or retype the arrays in place.
        if isinstance(arrays, np.ndarray):
            self._arrays: AnyArray | list[AnyArray] = arrays.view()
            self.layout: Layout = np.empty((arrays.shape[1], 4), np.int64)
            first = arrays.__array_interface__["data"][0]
            self.layout[:, ADDRESS] = first + np.arange(arrays.shape[1]) * arrays.strides[1]
            self.layout[:, STRIDE] = arrays.strides[0]
            self.layout[:, STORAGE] = STORAGE_OF[arrays.dtype]
        else:
            self._arrays = [array.view() for array in arrays]
            fields = [
                (a.ctypes.data if len(a) else 0, a.strides[0], STORAGE_OF[a.dtype], 0)
                for a in arrays
            ]
            self.layout = np.array(fields, np.int64).reshape(-1, 4)
        self.layout[:, N_LEVELS] = n_levels

    def column(self, j: int) -> AnyArray:
        arrays = self._arrays
        view = arrays[:, j] if isinstance(arrays, np.ndarray) else arrays[j].view()
        view.flags.writeable = False
        return view

    def with_values_hidden(self, columns: Collection[int]) -> "Cells":
        """Makes these columns numeric, with 0 for every value that is not missing."""
        arrays = list(map(self.column, range(len(self.layout))))
        n_levels = self.layout[:, N_LEVELS].tolist()
        for j in columns:
            is_known = (
                ~np.isnan(arrays[j]) if arrays[j].dtype.kind == "f" else arrays[j] < n_levels[j]
            )
            arrays[j], n_levels[j] = np.where(is_known, np.float32(0), np.float32(np.nan)), 0
        return Cells(arrays, n_levels)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the arrays without the layout, whose addresses would be wrong in a copy."""
        return Cells, (self._arrays, self.layout[:, N_LEVELS].tolist())


def columns_with_missing(layout: Layout, n_rows: int, n_threads: int) -> Mask:
    found = np.zeros(len(layout), bool)

    def find(start: int, stop: int) -> None:
        find_missing(layout, start, stop, np.empty(BLOCK_ROWS), found)

    map_spans(find, n_rows, len(layout), n_threads)
    return found


def number_kinds(layout: Layout, n_rows: int, n_threads: int) -> Ints:
    """Returns FLAGS, WHOLE or FRACTIONS for each column."""

    def find(start: int, stop: int) -> Ints:
        kinds = np.zeros(len(layout), np.int64)
        find_number_kinds(layout, start, stop, np.empty(BLOCK_ROWS), kinds)
        return kinds

    return np.array(map_spans(find, n_rows, len(layout), n_threads), np.int64).max(axis=0)
