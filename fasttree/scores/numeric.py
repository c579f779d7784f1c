"""Finds each numeric column's best threshold, and counts the rows on either side of it."""

import threading
from dataclasses import dataclass, field

import numpy as np

from fasttree.arrays import Floats, Histogram, Ints, Stats
from fasttree.criteria import Criterion
from fasttree.data.counts import Counts
from fasttree.data.dataset import Dataset
from fasttree.data.tally import Tally
from fasttree.histogram.binning import bin_table, finer_bin_count
from fasttree.histogram.continuous import bin_continuous
from fasttree.histogram.counting import all_rows, count_rows
from fasttree.kernels.core.records import BinnedData, NodeSamples, SplitParams
from fasttree.kernels.grow.buffers import search_buffers
from fasttree.kernels.histogram.nodes import n_inexact
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.scanning import best_threshold
from fasttree.threads import thread_map, threads_for
from fasttree.tuning import TUNING

_Node = tuple[Histogram, Stats, NodeSamples, int]  # The int is choose_split's `n_inexact`.
_COLUMNS_AT_ONCE = 64  # A row of their bins fills one cache line.


@dataclass
class Thresholds:
    """The best splits by column. `beside` has the stored values around each threshold found."""

    histograms: list[Counts] = field(default_factory=list)
    beside: dict[int, Floats] = field(default_factory=dict)
    tallies: dict[int, Tally] = field(default_factory=dict)

    def add(
        self,
        j: int,
        binned: BinnedData,
        place: int,
        criterion: Criterion,
        node: _Node,
        search: SearchBuffers,
    ) -> None:
        """Searches and records the best split of column j, which is at `place` in `binned`."""
        histogram, stats, rows, inexact = node
        bins = histogram[binned.bin_offsets[place] : binned.bin_offsets[place + 1]]
        branches, split = np.zeros((3, len(stats))), search.split.node
        params = scan_params(criterion)
        if best_threshold(binned, place, params, histogram, stats, rows, inexact, search, branches):
            self.beside[j] = np.concatenate([split["threshold"], split["above"]])
        else:
            branches[0] = bins[:-1].sum(axis=0)
        branches[2] = bins[-1]
        self.histograms.append(Counts.of_table(j, branches, criterion.is_regression))


def scan_params(criterion: Criterion) -> SplitParams:
    """Shares missing values, since the best threshold is the same under either policy for them."""
    return SplitParams(criterion.code, criterion.is_regression, share_missing=True)


def best_thresholds(
    data: Dataset, criterion: Criterion, weights: Floats, n_threads: int
) -> Thresholds:
    columns = np.flatnonzero(data.is_numeric)
    if len(columns) == 0:
        return Thresholds()
    splitter = _Splitter(data, criterion, weights)
    n_fitting = TUNING.histogram_counters // (splitter.max_bins * splitter.n_classes)
    width = max(min(_COLUMNS_AT_ONCE, n_fitting), 1)
    for start in range(0, len(columns), width):
        group = columns[start : start + width]
        splitter.split_group(group, threads_for(data.n_rows * len(group), n_threads))
    return splitter.cuts


class _Splitter:
    def __init__(self, data: Dataset, criterion: Criterion, weights: Floats) -> None:
        regression = criterion.is_regression
        self.data, self.weights, self.criterion, self.cuts = data, weights, criterion, Thresholds()
        self.targets = data.target.values if regression else np.empty(0)
        self.rows, self.stats = all_rows(data, weights, regression)
        self.n_classes = len(self.stats) - 1
        self.max_bins = max(min(TUNING.max_bins, TUNING.histogram_counters // self.n_classes), 1)
        if data.n_rows <= TUNING.small_node_rows // 8:  # So few rows are as quickly sorted.
            self.max_bins = 1

    def split_group(self, group: Ints, n_threads: int) -> None:
        layout, n_rows = self.data.cells.layout[group], self.data.n_rows
        fine = bin_continuous(layout, n_rows, self.n_classes, self.weights, self.targets, n_threads)
        local = threading.local()

        def split_fine(place: int) -> None:
            binned, histogram = fine[place](self.rows, self.stats)
            self._split(group[place], binned, 0, histogram, local)

        thread_map(split_fine, list(fine), n_threads)
        if not (rest := [place for place in range(len(group)) if place not in fine]):
            return
        no_codes, local = np.zeros(len(rest), np.int64), threading.local()
        max_bins = self.max_bins
        if n_rows >= TUNING.fine_rows:
            max_bins = max(finer_bin_count(n_rows, len(rest) * self.n_classes), max_bins)
        binned = bin_table(
            layout[rest],
            n_rows,
            no_codes,
            no_codes[:0],
            self.weights,
            self.targets,
            max_bins,
            n_threads,
        )
        # Weights are summed on one thread, so that the scores do not depend on the thread count.
        is_exact = len(self.weights) == len(self.targets) == 0
        histogram = count_rows(binned, self.rows, self.stats, n_threads if is_exact else 1)

        def split(i: int) -> None:
            self._split(group[rest[i]], binned, i, histogram, local)

        thread_map(split, range(len(rest)), n_threads)

    def _split(
        self, j: int, binned: BinnedData, place: int, histogram: Histogram, local: threading.local
    ) -> None:
        """Splits column j, which is at `place` in `binned`, with this thread's buffers."""
        if not hasattr(local, "buffers"):
            local.buffers = search_buffers(binned, len(self.rows.packed_rows), 0, self.n_classes)
        j, node = int(j), (histogram, self.stats, self.rows, n_inexact(binned, self.rows))
        self.cuts.add(j, binned, place, self.criterion, node, local.buffers)
        bins = slice(binned.bin_offsets[place], binned.bin_offsets[place + 1] - 1)
        used = histogram[bins, -1] > 0
        if binned.is_single_valued[bins][used].all():  # The histogram already counts each value.
            counts = histogram[bins, -1][used]
            self.cuts.tallies[j] = Tally.of_counts(binned.edges[bins][used], counts)
        else:
            self.cuts.tallies[j] = Tally.of_column(self.data.cells.column(j), self.weights)
