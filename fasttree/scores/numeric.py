"""Finds each numeric column's best threshold, and counts the rows on either side of it."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats, Ints, Layout
from fasttree.criteria import Criterion, x_log_x
from fasttree.data.dataset import Dataset
from fasttree.histogram.binning import bin_table, finer_bin_count, single_column_data
from fasttree.histogram.continuous import bin_continuous
from fasttree.histogram.counting import all_rows, count_rows
from fasttree.kernels.core.records import BinnedData, SplitParams
from fasttree.kernels.grow.buffers import search_buffers
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.scanning import (
    ScannedRows,
    Thresholds,
    search_binned_columns,
    search_continuous_column,
    search_short_columns,
)
from fasttree.threads import map_spans, spans, thread_map, threads_for
from fasttree.tuning import TUNING

_COLUMNS_AT_ONCE = 64  # A row of their bins fills one cache line.
_CACHED_CELLS = 1 << 20  # Short columns are binned together, up to so many cells.
_CELLS_PER_SORTED_ROW = 16
_UNBINNED = single_column_data(
    np.empty((1, 4), np.int64), np.empty(0, np.uint8), 1, *np.empty((2, 0))
)


def no_thresholds(n_columns: int, n_stats: int) -> Thresholds:
    beside, branches = np.full((n_columns, 2), np.nan), np.zeros((n_columns, 3, n_stats))
    return Thresholds(beside, branches, np.zeros(n_columns))


def scan_params(criterion: Criterion, n_rows: int = -1) -> SplitParams:
    """Shares missing values, since the best threshold is the same under either policy for them."""
    logs = x_log_x(n_rows if criterion.looks_up_logs else -1)
    return SplitParams(criterion.code, criterion.is_regression, share_missing=True, logs=logs)


def best_thresholds(
    data: Dataset, criterion: Criterion, weights: Floats, are_counts: bool, n_threads: int
) -> Thresholds:
    """The results have an entry for each numeric column."""
    layout, regression = data.cells.layout[data.is_numeric], criterion.is_regression
    if len(layout) == 0:
        return no_thresholds(0, 2)
    samples, stats = all_rows(data, weights, regression, None, n_threads)
    n_rows, n_classes = len(samples.packed_rows), len(stats) - 1
    is_short = n_rows <= TUNING.sorted_scan_rows * max(n_classes // 4, 1)
    params = scan_params(criterion, n_rows if is_short else -1)
    rows = ScannedRows(params, samples, stats, n_rows if len(weights) else 0, are_counts)
    found, places = no_thresholds(len(layout), len(stats)), np.arange(len(layout))
    targets = data.target.values if regression else np.empty(0)

    def search_short(start: int, stop: int) -> None:
        search = search_buffers(_UNBINNED, n_rows, 0, n_classes)
        search_short_columns(
            layout[start:stop], weights, targets, rows, search, found, places[start:stop]
        )

    if is_short:
        map_spans(search_short, len(layout), _CELLS_PER_SORTED_ROW * n_rows, n_threads)
        return found
    n_fitting = TUNING.histogram_counters // (TUNING.max_bins * n_classes)
    width = max(min(max(_COLUMNS_AT_ONCE, _CACHED_CELLS // data.n_rows), n_fitting), 1)
    groups = [places[start : start + width] for start in range(0, len(layout), width)]
    n_outer = n_threads if len(groups) >= 2 * n_threads and data.n_rows < TUNING.fine_rows else 1
    searcher = _Searcher(layout, data.n_rows, weights, targets, rows, found, n_threads // n_outer)
    thread_map(searcher.search_group, groups, n_outer)
    return found


class _Searcher(NamedTuple):
    layout: Layout
    n_rows: int
    weights: Floats
    targets: Floats
    rows: ScannedRows
    found: Thresholds
    n_threads: int

    def search_group(self, places: Ints) -> None:
        layout, n_rows, weights, targets, rows, found, n_threads = self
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

    def _for_each_thread(self) -> Callable[[BinnedData], SearchBuffers]:
        n_rows, n_stats = len(self.rows.samples.packed_rows), len(self.rows.stats)
        held = threading.local()

        def buffers(binned: BinnedData) -> SearchBuffers:
            if not hasattr(held, "buffers"):
                held.buffers = search_buffers(binned, n_rows, 0, n_stats - 1)
            return held.buffers

        return buffers
