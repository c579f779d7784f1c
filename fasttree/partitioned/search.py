"""Collects what an exact split search needs: histograms, and the rows of promising bins.

A bin is promising if the best threshold may lie inside it. Where such bins hold too many rows to
fetch, further passes first divide them into finer ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any

import numpy as np

from fasttree.arrays import Floats, Histogram, Mask, Stats
from fasttree.grow.batches import NO_SAMPLES
from fasttree.kernels.core.cells import FLOAT64, STORAGE, UINT32
from fasttree.kernels.core.records import BinnedData, NodeSamples, SplitParams
from fasttree.kernels.grow import buffers
from fasttree.kernels.split.best_split import SearchBuffers, mark_promising
from fasttree.partitioned.histograms import ColumnHistogram, count_bins, place
from fasttree.partitioned.parts import Parts, Step
from fasttree.partitioned.shards import Shard
from fasttree.threads import thread_map
from fasttree.tuning import TUNING

# A finder takes a part and its counterparts, and returns a node's rows in that part.
Finder = Callable[..., tuple[Shard, NodeSamples]]
_Counted = tuple[Histogram, Floats]  # The floats are the least and greatest value in each bin.
_MOST_PARTS = 256  # One pass divides a bin into at most this many.


@dataclass
class NodeSearch:
    """The search for the best split of one node, among some of the shards' columns."""

    find: Finder
    columns: list[int]
    is_numeric: Mask
    histograms: list[ColumnHistogram]
    stats: Stats
    n_inexact: int
    fetched: Shard | None = None  # It has the rows of promising bins, in the candidate columns.
    candidates: tuple[int, ...] = ()  # These positions in `columns` have promising bins.

    def binned(self) -> tuple[BinnedData, Histogram, NodeSamples]:
        """Returns the kernels' arguments, which point into `fetched` and must not outlive it."""
        n, fetched = len(self.histograms), self.fetched
        layout, bundle_of = np.zeros((n, 4), np.int64), np.zeros(n, np.int64)
        layout[:, STORAGE] = np.where(self.is_numeric, FLOAT64, UINT32)
        rows = NO_SAMPLES if fetched is None else fetched.all_rows()
        bins = np.zeros((len(rows.packed_rows), max(len(self.candidates), 1)), np.uint32)
        for bundle, i in enumerate(self.candidates):
            assert fetched is not None
            layout[i], bundle_of[i] = fetched.cells.layout[bundle], bundle
            bins[:, bundle] = place(fetched, bundle, rows, self.histograms[i].edges[:-1])[0]
        bin_offsets = np.cumsum([0, *(len(column.edges) for column in self.histograms)])
        binned = BinnedData(
            layout=layout,
            bins=bins,
            bundle_of=bundle_of,
            bin_of=np.empty((n, 0), np.uint8),
            bundle_offsets=bin_offsets,
            bin_offsets=bin_offsets,
            edges=np.concatenate([column.edges for column in self.histograms]),
            is_single_valued=np.concatenate(
                [column.is_single_valued for column in self.histograms]
            ),
            weights=np.empty(0) if fetched is None else fetched.weights,
            targets=np.empty(0) if fetched is None else fetched.targets,
        )
        return binned, np.concatenate([column.histogram for column in self.histograms]), rows

    def buffers(self, binned: BinnedData) -> SearchBuffers:
        n_classes, sizes = len(self.stats) - 1, np.diff(binned.bin_offsets)
        n_items = len(binned.bins) + int(sizes.max()) * n_classes
        n_groups = int(sizes[~self.is_numeric].max(initial=0))
        return buffers.search_buffers(binned, n_items, n_groups, n_classes)

    def promising(self, params: SplitParams) -> dict[int, Mask]:
        """Returns a mask of the promising bins, for each column that has any."""
        if not self.is_numeric.any():
            return {}
        binned, histogram, _ = self.binned()
        search = self.buffers(binned)
        mark_promising(binned, params, histogram, self.stats, self.n_inexact, search)
        masks = np.split(search.bounds.wanted.view(bool), binned.bin_offsets[1:-1])
        return {i: mask for i, mask in enumerate(masks) if mask.any()}


def prepare(searches: list[NodeSearch], params: SplitParams, *parts: Parts) -> None:
    """Fetches the rows that each question needs. `parts` are what the questions' finders take."""
    quota = TUNING.fetched_cells / max(len(searches), 1)
    wanted: dict[int, dict[int, Mask]] = {}
    undecided = list(range(len(searches)))
    while undecided:
        wanted |= {q: searches[q].promising(params) for q in undecided}
        finer = {q: _finer_edges(searches[q], wanted[q], quota) for q in undecided}
        undecided = [q for q in undecided if finer[q]]
        recount([(searches[q], finer[q]) for q in undecided], *parts)

    needy = [(searches[q], masks) for q, masks in wanted.items() if masks]
    jobs = [(node_search.find, _runs(node_search, masks)) for node_search, masks in needy]
    for (node_search, masks), shards in zip(
        needy, _run_pass(_fetch, jobs, add, parts), strict=True
    ):
        node_search.fetched, node_search.candidates = Shard.joined(shards), tuple(masks)


def _finer_edges(
    node_search: NodeSearch, masks: dict[int, Mask], quota: float
) -> dict[int, Floats]:
    """Returns new edges by column, or none if the wanted bins' cells are within the quota."""
    columns = node_search.histograms
    n_rows = sum(columns[i].histogram[mask, -1].sum() for i, mask in masks.items())
    if n_rows * len(masks) <= quota:
        return {}
    n_counters = sum(map(np.count_nonzero, masks.values())) * len(node_search.stats)
    n_parts = int(min(max(quota / 4 / n_counters, 2), _MOST_PARTS))
    return {i: columns[i].finer_edges(mask, n_parts) for i, mask in masks.items()}


def recount(requests: list[tuple[NodeSearch, dict[int, Floats]]], *parts: Parts) -> None:
    """Counts some columns of each question again by new edges, in one pass."""
    jobs = [
        (node_search.find, node_search.stats, [(node_search.columns[i], edges[i]) for i in edges])
        for node_search, edges in requests
    ]
    counted = iter(_run_pass(_count, jobs, _merged_counts, parts))
    for node_search, edges in requests:
        for i in edges:
            node_search.histograms[i] = ColumnHistogram.of_counted(*next(counted))


def _run_pass(step: Step, jobs: list[Any], merge: Step, parts: tuple[Parts, ...]) -> list[Any]:
    """Runs the jobs on every part, and merges the parts' lists of results item by item."""
    if not jobs:
        return []
    run = partial(step, jobs, parts[0].n_threads)
    return parts[0].fold(run, lambda a, b: list(map(merge, a, b)), *parts[1:]) or []


def _merged_counts(first: _Counted, second: _Counted) -> _Counted:
    lows = np.minimum(first[1][:, 0], second[1][:, 0])
    highs = np.maximum(first[1][:, 1], second[1][:, 1])
    return first[0] + second[0], np.column_stack([lows, highs])


def _count(jobs: list[Any], n_threads: int, *parts: Any) -> list[_Counted]:
    def count(job: Any) -> list[_Counted]:
        find, stats, columns = job
        shard, rows = find(*parts)
        taken = shard if find is all_of else shard.take(rows, [])
        taken_rows = rows if find is all_of else taken.all_rows()
        counted = []
        for j, edges in columns:
            bins, extremes = place(shard, j, rows, edges)
            counted.append((count_bins(taken, taken_rows, bins, len(extremes), stats), extremes))
        return counted

    return [column for counted in thread_map(count, jobs, n_threads) for column in counted]


def all_of(shard: Shard) -> tuple[Shard, NodeSamples]:
    return shard, shard.all_rows()


def _runs(node_search: NodeSearch, masks: dict[int, Mask]) -> dict[int, tuple[Floats, Mask]]:
    """Joins neighbouring bins that are alike wanted or not. Returns edges and masks by column."""
    runs = {}
    for i, mask in masks.items():
        ends = np.flatnonzero(np.append(mask[:-2] != mask[1:-1], True))
        runs[node_search.columns[i]] = (
            node_search.histograms[i].edges[ends],
            np.append(mask[ends], False),
        )
    return runs


def _fetch(jobs: list[Any], n_threads: int, *parts: Any) -> list[list[Shard]]:
    def fetch(job: Any) -> list[Shard]:
        find, runs = job
        shard, rows = find(*parts)
        hits = np.zeros(len(rows.packed_rows), bool)
        for j, (edges, mask) in runs.items():
            hits |= mask.take(place(shard, j, rows, edges)[0])
        fractions = rows.fractions[hits] if len(rows.fractions) else rows.fractions
        return [shard.take(NodeSamples(rows.packed_rows[hits], fractions), list(runs))]

    return thread_map(fetch, jobs, n_threads)
