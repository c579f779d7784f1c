"""Finds each numeric column's best threshold and its shape, in a table that is in memory."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Bytes, Floats, Ints, Layout
from fasttree.criteria import Criterion, x_log_x
from fasttree.data.dataset import Dataset
from fasttree.histogram.binning import bin_table, finer_bin_count, single_column_data
from fasttree.histogram.continuous import bin_continuous
from fasttree.histogram.counting import NO_SAMPLES, all_rows, count_rows
from fasttree.kernels.core.records import BinnedData, SplitParams
from fasttree.kernels.grow.buffers import search_buffers
from fasttree.kernels.grow.rows import pack_rows
from fasttree.kernels.split.scanning import (
    ScanBuffers,
    ScannedRows,
    Thresholds,
    search_binned_columns,
    search_continuous_column,
    search_short_columns,
)
from fasttree.scores.information import Estimator, no_shapes, thresholds_only
from fasttree.threads import map_spans, spans, thread_map, threads_for
from fasttree.tuning import TUNING

_COLUMNS_AT_ONCE = 64  # A row of their bins fills one cache line.
_CACHED_CELLS = 1 << 20  # Short columns are binned together, up to so many cells.
_CELLS_PER_SORTED_ROW = 16
UNBINNED = single_column_data(
    np.empty((1, 4), np.int64), np.empty(0, np.uint8), 1, *np.empty((2, 0))
)
_THRESHOLDS_ONLY = thresholds_only()


def no_thresholds(n_columns: int, n_stats: int) -> Thresholds:
    beside, branches = np.full((n_columns, 2), np.nan), np.zeros((n_columns, 3, n_stats))
    return Thresholds(beside, branches, np.zeros(n_columns), no_shapes(n_columns, n_stats))


def scan_buffers(
    binned: BinnedData, n_items: int, n_stats: int, estimator: Estimator | None
) -> ScanBuffers:
    """Without an `estimator`, they serve only to find thresholds."""
    shape = estimator.buffers(n_stats) if estimator else _THRESHOLDS_ONLY
    bin_of = np.empty(len(binned.edges), np.int32)
    return ScanBuffers(search_buffers(binned, n_items, 0, n_stats - 1), shape, bin_of)


def scan_params(criterion: Criterion, n_rows: int = -1) -> SplitParams:
    """Shares missing values, since the best threshold is the same under either policy for them."""
    logs = x_log_x(n_rows if criterion.looks_up_logs else -1)
    return SplitParams(criterion.code, criterion.is_regression, share_missing=True, logs=logs)


def scanned_rows(
    data: Dataset, criterion: Criterion, weights: Floats, are_counts: bool, n_threads: int
) -> ScannedRows:
    samples, stats = all_rows(data, weights, criterion.is_regression, None, n_threads)
    n_rows = len(samples.packed_rows)
    params = scan_params(criterion, n_rows)
    n_inexact = n_rows if len(weights) else 0
    rows = ScannedRows(params, samples, stats, n_inexact, are_counts, NO_SAMPLES)
    is_plain = n_rows == data.n_rows and not criterion.is_regression
    has_bytes = is_plain and data.target.labels.dtype == np.uint8
    return rows._replace(labels=data.target.labels.view(np.uint8)) if has_bytes else rows


def with_quantiles(rows: ScannedRows, quantiles: Bytes, weights: Floats) -> ScannedRows:
    packed_rows = np.empty_like(rows.samples.packed_rows)
    pack_rows(quantiles, weights, 0, packed_rows)
    return rows._replace(by_quantile=rows.samples._replace(packed_rows=packed_rows))


def _is_short(n_rows: int, n_classes: int) -> bool:
    return n_rows <= TUNING.sorted_scan_rows * max(n_classes // 4, 1)


def best_thresholds(
    data: Dataset, rows: ScannedRows, weights: Floats, estimator: Estimator | None, n_threads: int
) -> Thresholds:
    """The results have an entry for each numeric column."""
    layout, stats = data.cells.layout[data.is_numeric], rows.stats
    n_rows, n_classes = len(rows.samples.packed_rows), len(stats) - 1
    found, places = no_thresholds(len(layout), len(stats)), np.arange(len(layout))
    targets = data.target.values if rows.params.is_regression else np.empty(0)

    def search_short(start: int, stop: int) -> None:
        search = scan_buffers(UNBINNED, n_rows, len(stats), estimator)
        search_short_columns(
            layout[start:stop], weights, targets, rows, search, found, places[start:stop]
        )

    if _is_short(n_rows, n_classes):
        map_spans(search_short, len(layout), _CELLS_PER_SORTED_ROW * n_rows, n_threads)
        return found
    n_fitting = TUNING.histogram_counters // (TUNING.max_bins * n_classes)
    width = max(min(max(_COLUMNS_AT_ONCE, _CACHED_CELLS // data.n_rows), n_fitting), 1)
    groups = [places[start : start + width] for start in range(0, len(layout), width)]
    n_outer = n_threads if len(groups) >= 2 * n_threads and data.n_rows < TUNING.fine_rows else 1
    searcher = _Searcher(
        layout, data.n_rows, weights, targets, rows, found, estimator, n_threads // n_outer
    )
    thread_map(searcher.search_group, groups, n_outer)
    return found


class _Searcher(NamedTuple):
    layout: Layout
    n_rows: int
    weights: Floats
    targets: Floats
    rows: ScannedRows
    found: Thresholds
    estimator: Estimator | None
    n_threads: int

    def search_group(self, places: Ints) -> None:
        layout, n_rows, weights, targets, rows, found, _, n_threads = self
        n_classes, n_threads = len(rows.stats) - 1, threads_for(n_rows * len(places), n_threads)
        fine = bin_continuous(layout[places], n_rows, n_classes, weights, targets, n_threads)
        buffers = self._for_each_thread()

        def search_fine(i: int) -> None:
            search_continuous_column(fine[i], rows, buffers(fine[i]), found, places[i:])

        thread_map(search_fine, list(fine), n_threads)
        if len(rest := np.delete(places, list(fine))) == 0:
            return
        max_bins = max(min(TUNING.max_bins, TUNING.histogram_counters // n_classes), 1)
        if n_rows >= TUNING.fine_rows:
            max_bins = max(finer_bin_count(n_rows, len(rest) * n_classes), max_bins)
        no_codes, buffers = np.zeros(len(rest), np.int64), self._for_each_thread()
        binned = bin_table(
            layout[rest], n_rows, no_codes, no_codes[:0], weights, targets, max_bins, n_threads
        )
        # Weights are summed on one thread, so that the scores do not depend on the thread count.
        is_exact = len(weights) == len(targets) == 0
        histogram = count_rows(binned, rows.samples, rows.stats, n_threads if is_exact else 1)

        def search(span: tuple[int, int]) -> None:
            search_binned_columns(binned, *span, histogram, rows, buffers(binned), found, rest)

        thread_map(search, spans(len(rest), 8 * n_threads - 7), n_threads)

    def _for_each_thread(self) -> Callable[[BinnedData], ScanBuffers]:
        n_rows, n_stats = len(self.rows.samples.packed_rows), len(self.rows.stats)
        held = threading.local()

        def buffers(binned: BinnedData) -> ScanBuffers:
            if not hasattr(held, "buffers"):
                held.buffers = scan_buffers(binned, n_rows, n_stats, self.estimator)
            return held.buffers

        return buffers
