"""Gathers a scan's statistics from a sparse matrix, in time that follows its stored cells."""

import numpy as np

from fasttree.arrays import MEAN, Floats
from fasttree.criteria import CRITERIA, is_regression
from fasttree.data.counts import NO_COUNTS
from fasttree.data.sparse import SparseTable
from fasttree.histogram.counting import NO_SAMPLES, all_rows
from fasttree.kernels.split.scanning import ScannedRows
from fasttree.kernels.split.sparse import RowClasses, search_sparse_columns
from fasttree.scores.identifiers import describing_columns
from fasttree.scores.information import Information
from fasttree.scores.numeric import UNBINNED, no_thresholds, scan_buffers, scan_params
from fasttree.scores.repeats import COUNTS, SHORT_ROWS, are_whole, may_be_counts
from fasttree.scores.scanning import numberings_of, weights_are_counts
from fasttree.scores.statistics import ScanStatistics, classes_of, squared, with_thresholds
from fasttree.threads import map_spans

_CELLS_PER_STORED_CELL, _CELLS_PER_COLUMN = 16, 1000


def sparse_statistics(
    data: SparseTable, weights: Floats, criterion: str, repeats: str, missing: str, n_threads: int
) -> ScanStatistics:
    regression, lengths = is_regression(criterion), np.diff(data.columns.starts)
    samples, stats = all_rows(data, weights, regression)
    n_rows, numberings = len(samples.packed_rows), {}
    # A column that numbers the rows has at most one zero in each class.
    if len(full := np.flatnonzero(lengths >= max(n_rows - len(stats), 1))):
        found_in_full = numberings_of(data.dense(full), weights, regression)
        numberings = {int(full[i]): numbering for i, numbering in found_in_full.items()}
    are_counts = len(weights) > 0 and may_be_counts(are_whole(weights), repeats)
    if are_counts and repeats != COUNTS:
        columns = describing_columns(data, numberings)
        stand_in = data.dense(columns) if data.n_rows <= SHORT_ROWS else data.projected(columns)
        are_counts = weights_are_counts(stand_in, weights, regression, repeats, n_threads)
    all_squares = squared(weights).sum() if len(weights) else float(n_rows)
    estimator, quantiles = classes_of(
        data, weights, stats[:-1], all_squares, are_counts, regression, missing
    )

    labels = (quantiles if regression else data.target.labels).astype(np.int32)
    deviations = data.target.values - stats[MEAN] if regression else np.empty(0)
    totals = [
        np.bincount(labels, amounts if len(weights) else None, estimator.width).astype(np.float64)
        for amounts in (weights, weights > 0)
    ]
    classes, n_inexact = (
        RowClasses(labels, weights, deviations, *totals),
        n_rows * (len(weights) > 0),
    )
    params = scan_params(CRITERIA[criterion], n_rows)
    rows = ScannedRows(params, samples, stats, n_inexact, are_counts, NO_SAMPLES)
    found = no_thresholds(data.n_columns, len(stats))

    def search(start: int, stop: int) -> None:
        n_items = int(lengths[start:stop].max()) + estimator.width
        buffers = scan_buffers(UNBINNED, n_items, len(stats), estimator)
        left = classes._replace(class_weights=totals[0].copy(), class_rows=totals[1].copy())
        search_sparse_columns(data.columns, start, stop, classes, left, rows, buffers, found)

    work = _CELLS_PER_STORED_CELL * len(data.values) // data.n_columns + _CELLS_PER_COLUMN
    map_spans(search, data.n_columns, work, n_threads)
    numeric = np.arange(data.n_columns)
    statistics = ScanStatistics(
        criterion,
        n_rows,
        with_thresholds(NO_COUNTS, data, found, regression),
        numeric,
        found.beside,
        found.n_independent,
        stats if regression else np.empty(0),
        NO_COUNTS if len(weights) else None,
        all_squares,
        Information.of(np.zeros(data.n_columns), numeric, found, regression, estimator.are_even),
        numberings,
    )
    return statistics.read_as(are_counts, float(weights.sum()))
