"""Gives each numeric column the class-count table of its best cut."""

import threading
from dataclasses import dataclass, field

import numpy as np

from fasttree.arrays import Array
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
from fasttree.kernels.split.scanning import cut_column
from fasttree.threads import thread_map, threads_for
from fasttree.tuning import TUNING

Node = tuple[Array, Array, NodeSamples, int]  # the table, stats, rows and n_inexact of choose_split

_COLUMNS_AT_ONCE = 64  # a row of their bins is one cache line


@dataclass
class Cuts:
    """By column. A cut is the stored values on either side of it; a constant column has none."""

    histograms: list[Counts] = field(default_factory=list)
    beside: dict[int, Array] = field(default_factory=dict)
    tallies: dict[int, Tally] = field(default_factory=dict)

    def add(
        self,
        j: int,
        binned: BinnedData,
        place: int,
        criterion: Criterion,
        node: Node,
        search: SearchBuffers,
    ) -> None:
        """Column j is at `place` in the source."""
        histogram, stats, rows, inexact = node
        slots = histogram[binned.bin_offsets[place] : binned.bin_offsets[place + 1]]
        branches, cut = np.zeros((3, len(stats))), search.split.node
        params = scan_params(criterion)
        if cut_column(binned, place, params, histogram, stats, rows, inexact, search, branches):
            self.beside[j] = np.concatenate([cut["threshold"], cut["above"]])
        else:
            branches[0] = slots[:-1].sum(axis=0)
        branches[2] = slots[-1]
        self.histograms.append(Counts.of_table(j, branches, criterion.is_regression))


def scan_params(criterion: Criterion) -> SplitParams:
    """The best cut of the known rows is the best under either policy for gaps."""
    return SplitParams(criterion.code, criterion.is_regression, share_missing=True)


def cut_columns(data: Dataset, criterion: Criterion, weights: Array, n_threads: int) -> Cuts:
    columns = np.flatnonzero(data.is_numeric)
    if len(columns) == 0:
        return Cuts()
    cutter = _Cutter(data, criterion, weights)
    width = max(
        min(_COLUMNS_AT_ONCE, TUNING.table_cells // (cutter.max_bins * cutter.n_classes)), 1
    )
    for start in range(0, len(columns), width):
        group = columns[start : start + width]
        cutter.cut_group(group, threads_for(data.n_rows * len(group), n_threads))
    return cutter.cuts


class _Cutter:
    def __init__(self, data: Dataset, criterion: Criterion, weights: Array) -> None:
        regression = criterion.is_regression
        self.data, self.weights, self.criterion, self.cuts = data, weights, criterion, Cuts()
        self.targets = data.target.values if regression else np.empty(0)
        self.rows, self.stats = all_rows(data, weights, regression)
        self.n_classes = len(self.stats) - 1
        self.max_bins = max(min(TUNING.max_bins, TUNING.table_cells // self.n_classes), 1)
        if data.n_rows <= TUNING.small_node_rows // 8:  # as quickly sorted whole
            self.max_bins = 1

    def cut_group(self, group: Array, n_threads: int) -> None:
        layout, n_rows = self.data.cells.layout[group], self.data.n_rows
        fine = bin_continuous(layout, n_rows, self.n_classes, self.weights, self.targets, n_threads)
        held = threading.local()

        def cut_fine(place: int) -> None:
            binned, histogram = fine[place](self.rows, self.stats)
            self._cut(group[place], binned, 0, histogram, held)

        thread_map(cut_fine, list(fine), n_threads)
        if not (rest := [place for place in range(len(group)) if place not in fine]):
            return
        no_codes, held = np.zeros(len(rest), np.int64), threading.local()
        max_bins = self.max_bins
        if n_rows >= TUNING.fine_rows:
            max_bins = max(finer_bin_count(n_rows, len(rest) * self.n_classes), max_bins)
        binned = bin_table(
            layout[rest], n_rows, no_codes, no_codes[:0], self.weights, max_bins, n_threads
        )._replace(targets=self.targets)
        # Weights are summed on one thread, so that the scores do not depend on the thread count.
        is_exact = len(self.weights) == len(self.targets) == 0
        histogram = count_rows(binned, self.rows, self.stats, n_threads if is_exact else 1)
        thread_map(
            lambda i: self._cut(group[rest[i]], binned, i, histogram, held),
            range(len(rest)),
            n_threads,
        )

    def _cut(
        self, j: int, binned: BinnedData, place: int, histogram: Array, held: threading.local
    ) -> None:
        """Column j is at `place` in the source. `held` keeps a thread's room for like sources."""
        if not hasattr(held, "buffers"):
            held.buffers = search_buffers(binned, len(self.rows.packed_rows), 0, self.n_classes)
        j, node = int(j), (histogram, self.stats, self.rows, n_inexact(binned, self.rows))
        self.cuts.add(j, binned, place, self.criterion, node, held.buffers)
        bins = slice(binned.bin_offsets[place], binned.bin_offsets[place + 1] - 1)
        used = histogram[bins, -1] > 0
        if binned.is_single_valued[bins][used].all():  # the bins have told the values already
            self.cuts.tallies[j] = Tally.of_counts(
                binned.edges[bins][used], histogram[bins, -1][used]
            )
        else:
            self.cuts.tallies[j] = Tally.of_column(self.data.cells.column(j), self.weights)
