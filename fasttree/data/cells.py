"""Keeps a table's encoded arrays alive, and tells kernels where they lie."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.arrays import Array
from fasttree.kernels.core.cells import ADDRESS, N_LEVELS, STORAGE, STORAGE_OF, STRIDE


class Cells:
    """One matrix or a list of columns, with each column's number of levels (0 if numeric)."""

    def __init__(self, arrays: Array | Sequence[Array], n_levels: int | Sequence[int]) -> None:
        # Views of our own: the caller can reshape or retype theirs in place.
        if isinstance(arrays, np.ndarray):
            self._arrays: Array | list[Array] = arrays.view()
            self.layout = np.empty((arrays.shape[1], 4), np.int64)
            first = arrays.__array_interface__["data"][0]
            self.layout[:, ADDRESS] = first + np.arange(arrays.shape[1]) * arrays.strides[1]
            self.layout[:, STRIDE] = arrays.strides[0]
            self.layout[:, STORAGE] = STORAGE_OF[arrays.dtype]
        else:
            self._arrays = [array.view() for array in arrays]
            self.layout = np.empty((len(arrays), 4), np.int64)
            for row, array in zip(self.layout, arrays, strict=True):
                row[ADDRESS] = array.__array_interface__["data"][0]
                row[STRIDE], row[STORAGE] = array.strides[0], STORAGE_OF[array.dtype]
        self.layout[:, N_LEVELS] = n_levels

    def column(self, j: int) -> Array:
        arrays = self._arrays
        view = arrays[:, j] if isinstance(arrays, np.ndarray) else arrays[j].view()
        view.flags.writeable = False
        return view

    def has_missing(self, j: int) -> bool:
        highest = self.column(j).max()
        return bool(highest != highest or 0 < self.layout[j, N_LEVELS] <= highest)

    def __reduce__(self) -> tuple[Any, ...]:
        """Addresses mean nothing in a copy or in another process."""
        return Cells, (self._arrays, self.layout[:, N_LEVELS].tolist())
