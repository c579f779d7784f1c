"""Collects what an exact split search needs: histograms, and the cells of promising bins.

A bin is promising if the best threshold may lie inside it. Where such bins hold too many cells to
fetch, further passes first divide them into finer ones.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fasttree.arrays import MEAN, Floats, Histogram, Ints, Mask, Stats
from fasttree.histogram.counting import NO_SAMPLES
from fasttree.kernels.core.cells import FLOAT64, STORAGE, UINT32
from fasttree.kernels.core.records import BinnedData, NodeSamples, SplitParams
from fasttree.kernels.grow import buffers
from fasttree.kernels.histogram.quantiles import mark_quantiles
from fasttree.kernels.split.best_split import SearchBuffers, mark_promising
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.picking import (
    FetchedCells,
    NodeRows,
    Picking,
    Request,
    cells_of,
    merged_bins,
)
from fasttree.partitioned.shards import Shard
from fasttree.tuning import TUNING

_BINS_PER_ROOT = 16  # Refined bins are as if a column had so many times the root of its rows.


@dataclass
class NodeSearch:
    """The search for the best split of one node, among some of the shards' columns."""

    node: int
    columns: list[int]
    is_numeric: Mask
    histograms: list[ColumnHistogram]
    stats: Stats
    n_inexact: int
    n_bits: int = 0  # A scan of one column also wants the edges of so many bits of quantiles.
    # It lists the promising bins, for each position in `columns` that has any.
    wanted: dict[int, Ints] = field(default_factory=dict)

    def binned(self) -> tuple[BinnedData, Histogram]:
        """Returns the kernels' arguments, without any rows."""
        n = len(self.histograms)
        layout = np.zeros((n, 4), np.int64)
        layout[:, STORAGE] = np.where(self.is_numeric, FLOAT64, UINT32)
        bin_offsets = np.cumsum([0, *(len(column.highs) for column in self.histograms)])
        edges = np.concatenate([column.highs for column in self.histograms])
        binned = BinnedData(
            layout=layout,
            bins=np.empty((0, 1), np.uint32),
            bundle_of=np.zeros(n, np.int64),
            bin_of=np.empty((n, 0), np.uint8),
            bundle_offsets=bin_offsets,
            bin_offsets=bin_offsets,
            edges=edges,
            is_single_valued=edges == np.concatenate([column.lows for column in self.histograms]),
            weights=np.empty(0),
            targets=np.empty(0),
        )
        return binned, np.concatenate([column.histogram for column in self.histograms])

    def buffers(self, binned: BinnedData) -> SearchBuffers:
        n_classes, sizes = len(self.stats) - 1, np.diff(binned.bin_offsets)
        n_items = len(binned.bins) + int(sizes.max()) * n_classes
        n_groups = int(sizes[~self.is_numeric].max(initial=0))
        return buffers.search_buffers(binned, n_items, n_groups, n_classes)

    def mark_wanted(self, params: SplitParams) -> None:
        if not self.is_numeric.any():
            return
        binned, histogram = self.binned()
        search = self.buffers(binned)
        mark_promising(binned, params, histogram, self.stats, self.n_inexact, search)
        if self.n_bits:
            marked = self.marked(params)
            search.bounds.wanted[marked[~binned.is_single_valued[marked]]] = True
        masks = np.split(search.bounds.wanted, binned.bin_offsets[1:-1])
        self.wanted = {i: bins for i, mask in enumerate(masks) if len(bins := mask.nonzero()[0])}

    def marked(self, params: SplitParams) -> Ints:
        """Lists the bins in which a quantile may lie."""
        marks = np.zeros(len(histogram := self.histograms[0].histogram))
        mark_quantiles(histogram, self.stats, params.is_regression, self.n_bits, 0.0, marks)
        return marks.nonzero()[0]

    @property
    def n_wanted_cells(self) -> float:
        return sum(self.histograms[i].n_rows[bins].sum() for i, bins in self.wanted.items())

    def request(self, i: int, lows: Floats, highs: Floats) -> Request:
        return Request(self.node, self.columns[i], self.stats[MEAN], lows, highs)


class Fetch:
    """The last pass of some searches. `picking.fetch` is its step, and the results add up."""

    def __init__(
        self, searches: list[NodeSearch], locate: Callable[..., NodeRows], n_threads: int
    ) -> None:
        requests = [
            search.request(i, search.histograms[i].lows[bins], search.histograms[i].highs[bins])
            for search in searches
            for i, bins in search.wanted.items()
        ]
        self.is_needed, self.picking = bool(requests), Picking.of(locate, requests, n_threads)
        self._searches = searches
        self._starts = np.cumsum([0, *(len(search.wanted) for search in searches)]).tolist()

    def opened(
        self, number: int, fetched: list[FetchedCells]
    ) -> tuple[BinnedData, Histogram, NodeSamples, Shard | None]:
        """Returns the kernels' arguments for a search, and a shard that must outlive them."""
        search, (start, stop) = self._searches[number], self._starts[number : number + 2]
        (binned, histogram), columns = search.binned(), list(search.wanted)
        if not columns:
            return binned, histogram, NO_SAMPLES, None
        rows, intervals = cells_of(fetched, start, stop)
        binned.layout[columns], binned.bundle_of[columns] = rows.cells.layout, range(len(columns))
        # A row has only the cell that was fetched. In the other columns it is never opened, since
        # it lies in the bin for missing values.
        bins = np.empty((len(rows), len(columns)), np.uint32)
        bins[:] = np.diff(binned.bin_offsets)[columns] - 1
        wanted = list(search.wanted.values())
        bundles = np.repeat(range(len(columns)), list(map(len, wanted)))
        intervals = intervals - self.picking.wanted.starts[start]
        bins[np.arange(len(rows)), bundles.take(intervals)] = np.concatenate(wanted).take(intervals)
        binned = binned._replace(bins=bins, weights=rows.weights, targets=rows.targets)
        return binned, histogram, rows.all_rows(), rows


def refine(
    searches: list[NodeSearch], params: SplitParams, locate: Callable[..., NodeRows], *parts: Parts
) -> Fetch:
    """Divides the promising bins until their cells are few enough. `locate` takes the `parts`."""
    quota, crowded = TUNING.fetched_cells * parts[0].pass_cost, searches
    while crowded:
        for search in crowded:
            search.mark_wanted(params)
        sizes = [search.n_wanted_cells for search in searches]
        most = quota / len(searches) if sum(sizes) > quota else math.inf
        # The kernels get a bin for each fetched row in each column that has promising bins.
        crowded = [
            search
            for search, size in zip(searches, sizes, strict=True)
            if size > most or size * len(search.wanted) > TUNING.fetched_cells
        ]
        if crowded:
            _recount(crowded, quota, locate, *parts)
    return Fetch(searches, locate, parts[0].n_threads)


def _recount(
    searches: list[NodeSearch], quota: int, locate: Callable[..., NodeRows], *parts: Parts
) -> None:
    """Counts the promising bins again in finer ones, in one pass."""
    n_stats, requests = len(searches[0].stats), []
    n_bins = min(quota / 4 / n_stats, parts[0].most_counters / (n_stats + 2))
    fewest_rows = sum(search.n_wanted_cells for search in searches) / max(n_bins, 1)
    for search in searches:
        n_rows = max(math.sqrt(search.stats[-1]) / _BINS_PER_ROOT, fewest_rows, 1.0)
        for i, bins in search.wanted.items():
            n_parts = np.maximum(search.histograms[i].n_rows[bins] / n_rows, 2).astype(np.int64)
            requests.append(search.request(i, *search.histograms[i].divided(bins, n_parts)))
    picking = Picking.of(locate, requests, parts[0].n_threads)
    counted = parts[0].accumulate(partial(picking.count, n_stats), merged_bins, *parts[1:])
    assert counted is not None
    finer = iter(np.split(counted, picking.wanted.starts[1:-1]))
    for search in searches:
        for i, bins in search.wanted.items():
            search.histograms[i] = search.histograms[i].refined(bins, next(finer))
