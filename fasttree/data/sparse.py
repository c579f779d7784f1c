"""Holds a SciPy sparse matrix by columns. All are numeric, and a cell that is not stored is 0."""

from typing import Any

import numpy as np

from fasttree.arrays import Ints
from fasttree.data.adapters.tables import Table
from fasttree.data.cells import Cells
from fasttree.data.dataset import Categorical, Dataset
from fasttree.data.description import Description
from fasttree.data.encode.numbers import plain_floats
from fasttree.data.target import take_target
from fasttree.errors import InputError
from fasttree.kernels.split.sparse import SparseColumns
from fasttree.limits import check_shape


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsc")


class SparseTable(Description):
    def __init__(self, X: Any, y: Any, categorical: Categorical) -> None:
        if X.ndim != 2 or X.shape[1] == 0:
            raise InputError(f"X must have rows and columns, but it has shape {X.shape}.")
        if not isinstance(categorical, str) or categorical != "auto":
            raise InputError(
                "The columns of a sparse matrix are numbers. Leave `categorical` out, or pass "
                "X.toarray()."
            )
        check_shape(*X.shape)
        if hasattr(X, "check_format"):  # Neither kernels nor SciPy's conversions check bounds.
            X.check_format()
        self.n_rows, self._matrix = X.shape[0], X.tocsc()
        table = Table(self.n_rows, X.shape[1], lambda j: self._matrix[:, [j]].toarray()[:, 0])
        target, position = take_target(table, y)
        if position is not None:
            raise InputError("With a sparse matrix, y must have the values, and not name a column.")
        if not self._matrix.has_canonical_format:
            self._matrix = self._matrix.copy()
            self._matrix.sum_duplicates()
        matrix = self._matrix
        plain = plain_floats(matrix.data) if matrix.dtype.kind in "biuf" else None
        if plain is None:
            raise InputError(
                f"No float holds the values of this {matrix.dtype} matrix. Convert it."
            )
        super().__init__(table.names, False, [plain[1]] * table.n_columns, target)
        self.values, self._cells = plain[0], Cells([plain[0]], 0)
        rows = np.ascontiguousarray(matrix.indices, np.int32)
        self.columns = SparseColumns(matrix.indptr.astype(np.int64), rows, self._cells.layout)

    def dense(self, columns: Ints) -> Dataset:
        """Returns a Dataset of some of the columns."""
        part = Dataset(self._matrix[:, columns].toarray().astype(self.values.dtype), self._no_y())
        part.target, part.names = self.target, [self.names[j] for j in columns]
        return part

    def projected(self, columns: Ints) -> Dataset:
        """Returns a Dataset of one column, in which rows are equal if they are in these columns."""
        matrix = self._matrix[:, columns].astype(np.float64)
        bits = (matrix.data + 0.0).view(np.uint64)
        factors = np.random.default_rng(0).integers(0, 2**63, matrix.shape[1], np.uint64)
        matrix.data = bits ^ bits >> 32
        part = Dataset((matrix @ (2 * factors + 1) >> 12).astype(np.float64)[:, None], self._no_y())
        part.target = self.target
        return part

    def _no_y(self) -> Any:
        return np.zeros(self.n_rows, np.uint8)
