"""Turns each numeric column into the codes of its intervals, to be counted against any classes."""

import numpy as np

from fasttree.arrays import AnyArray, Codes, Floats, Floats2D, Ints
from fasttree.data.counts import MISSING, Counts, count_levels
from fasttree.data.dataset import Dataset
from fasttree.data.sparse import SparseTable
from fasttree.histogram.binning import coded_by_limits
from fasttree.kernels.core.cells import N_LEVELS
from fasttree.scores.information import upper_limits
from fasttree.scores.statistics import ScanStatistics


class DenseCodes:
    def __init__(self, data: Dataset, limits: Floats2D, n_threads: int) -> None:
        self._cells, self._n_threads = data.cells, n_threads
        if len(numeric := np.flatnonzero(data.is_numeric)):
            edges = [row[row < np.inf] for row in limits]
            self._cells = coded_by_limits(data.cells, numeric, edges, data.n_rows, n_threads)

    def column(self, j: int) -> Ints:
        return np.minimum(self._cells.column(j).astype(np.int64), self._cells.layout[j, N_LEVELS])

    def count(self, labels: Codes, n_classes: int, weights: Floats) -> Counts:
        columns = np.arange(len(self._cells.layout))
        return count_levels(self._cells, columns, labels, n_classes, weights, self._n_threads)


class SparseCodes:
    """Numbers the levels of all columns in one run. Each column's last is for missing values."""

    def __init__(self, data: SparseTable, limits: Floats2D) -> None:
        (self._starts, self._rows, _), self._n_rows = data.columns, data.n_rows
        lengths, n_limits = np.diff(self._starts), (limits < np.inf).sum(axis=1)
        self._first = np.append(0, (n_limits + 2).cumsum())
        self._of_zero = self._first[:-1] + (limits < 0).sum(axis=1)
        columns = np.repeat(np.arange(data.n_columns), lengths)
        self._levels, cells = self._first[columns], np.arange(len(columns))
        for limit in limits.T:
            cells = cells[data.values[cells] > limit[columns[cells]]]
            self._levels[cells] += 1
        is_missing = np.isnan(data.values)
        self._levels[is_missing] = self._first[columns[is_missing] + 1] - 1

    def column(self, j: int) -> Ints:
        codes, cells = np.full(self._n_rows, self._of_zero[j]), slice(*self._starts[j : j + 2])
        codes[self._rows[cells]] = self._levels[cells]
        return codes - self._first[j]

    def count(self, labels: Codes, n_classes: int, weights: Floats) -> Counts:
        keys, first = self._levels * n_classes + labels.take(self._rows), self._first

        def summed(amounts: AnyArray | None) -> Floats2D:
            stored = None if amounts is None else amounts.take(self._rows)
            counters = np.bincount(keys, stored, first[-1] * n_classes)
            table = counters.astype(np.float64).reshape(-1, n_classes)
            totals = np.bincount(labels, amounts, n_classes)
            table[self._of_zero] += totals - np.add.reduceat(table, first[:-1])
            return table

        table = summed(weights if len(weights) else None)
        # Subtracting weights leaves a residue, so the rows say which cells are empty.
        level, label = np.nonzero(summed(weights > 0) if len(weights) else table)
        weight, column = (
            np.maximum(table[level, label], 1e-300),
            first.searchsorted(level, "right") - 1,
        )
        level = np.where(level == first[column + 1] - 1, MISSING, level - first[column])
        return Counts(column, level, label, weight, {})


def interval_codes(
    data: Dataset | SparseTable, statistics: ScanStatistics, n_threads: int
) -> DenseCodes | SparseCodes:
    assert statistics.information is not None
    intervals = statistics.information.intervals
    # A row has a numeric column's limits, and then infinity.
    limits = np.full((len(statistics.numeric), max(intervals.edges.shape[1], 1)), np.inf)
    limits[:, 0] = np.where(np.isnan(statistics.cuts[:, 0]), np.inf, statistics.cuts[:, 0])
    if len(intervals.columns):
        is_edge = np.arange(limits.shape[1]) < intervals.n_intervals[:, None] - 1
        places = statistics.numeric.searchsorted(intervals.columns)
        limits[places] = np.where(
            is_edge, upper_limits(np.where(is_edge[..., None], intervals.edges, 0)), np.inf
        )
    if isinstance(data, SparseTable):
        return SparseCodes(data, limits)
    return DenseCodes(data, limits, n_threads)
