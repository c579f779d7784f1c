"""Scans the columns of a sparse matrix. All the zeros of a column form one lump."""

from typing import NamedTuple

from fasttree.arrays import Floats, Int32s, Ints, Layout
from fasttree.kernels.core.cells import column_at, read_cell
from fasttree.kernels.core.criteria import node_context
from fasttree.kernels.core.records import Items
from fasttree.kernels.core.stats import TINY
from fasttree.kernels.histogram.tally import COUNTS, independent_thresholds
from fasttree.kernels.runtime.arrays import copy
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.split.scanning import ScanBuffers, ScannedRows, Thresholds, search_every_value


class SparseColumns(NamedTuple):
    starts: Ints  # Each column's cells start here.
    rows: Int32s
    values: Layout  # Its one column has the values of all cells.


class RowClasses(NamedTuple):
    """Describes the rows. The classes of a numeric target are its quantiles."""

    labels: Int32s
    weights: Floats  # This and the next are empty if unused.
    deviations: Floats
    class_weights: Floats
    class_rows: Floats  # It counts the rows that have weight.


@kernel()
def search_sparse_columns(
    matrix: SparseColumns,
    start: int,
    stop: int,
    classes: RowClasses,
    left: RowClasses,
    rows: ScannedRows,
    buffers: ScanBuffers,
    found: Thresholds,
) -> None:
    """`left` has buffers for the weights and rows of the classes that a column leaves to zeros."""
    context = node_context(rows.params, rows.stats, rows.n_inexact, True)
    (items, values), cells = buffers.search.candidates[:2], column_at(matrix.values, 0)
    for j in range(start, stop):
        copy(left.class_weights, classes.class_weights)
        copy(left.class_rows, classes.class_rows)
        n, total = 0, 0.0
        for cell in range(matrix.starts[j], matrix.starts[j + 1]):
            row = at(matrix.rows[cell])
            label, weight = (
                classes.labels[row],
                classes.weights[row] if len(classes.weights) else 1.0,
            )
            deviation = classes.deviations[row] if len(classes.deviations) else 0.0
            if weight > 0.0:
                items.labels[n], items.weights[n], items.sizes[n] = label, weight, 1.0
                items.deviations[n], values[n] = deviation, read_cell(cells, cell)
                left.class_weights[at(label)] -= weight
                left.class_rows[at(label)] -= 1.0
                n, total = n + 1, total + weight * deviation
        n = _append_zeros(left, -total, items, values, n)
        n_values = search_every_value(n, rows, context, buffers, found, j)
        counts = buffers.search.scratch.costs[COUNTS][:n_values]
        independent_thresholds(counts, found.n_independent[j:])


@inline
def _append_zeros(left: RowClasses, total: float, items: Items, values: Floats, n: int) -> int:
    """Appends an item for each class. Together they deviate from the mean by `total`."""
    first, weight = n, 0.0
    for k in range(len(left.class_rows)):
        if left.class_rows[k] > 0.0:
            items.labels[n], items.weights[n] = k, max(left.class_weights[k], TINY)
            items.sizes[n], values[n] = left.class_rows[k], 0.0
            n, weight = n + 1, weight + items.weights[n]
    for item in range(first, n):
        items.deviations[item] = total / weight
    return n
