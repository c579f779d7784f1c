"""The grower's back end for a table on Dask.

Workers count and partition the rows of large nodes. Only histograms and the rows of promising bins
come here, to be chosen from. A small node's rows are gathered on one worker, which finishes it.
"""

import math
from dataclasses import replace
from functools import cached_property, partial
from operator import add

import numpy as np

from fasttree.arrays import Floats, Histogram, Mask, Records
from fasttree.data.cells import Cells
from fasttree.data.counts import begins_run
from fasttree.grow.batches import NO_SAMPLES, Batch, runs_of
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.histogram.binning import edges_from
from fasttree.kernels.core.records import LEAF, PENDING_NODE, BinnedData, Partition
from fasttree.kernels.grow.buffers import node_buffer
from fasttree.kernels.grow.children import add_split, list_children
from fasttree.kernels.split.best_split import choose_split
from fasttree.kernels.split.candidates import NO_LIMIT
from fasttree.partitioned import workers
from fasttree.partitioned.gathering import gather
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.on_dask import DaskParts
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.search import NodeSearch, refine
from fasttree.partitioned.shards import Shard
from fasttree.partitioned.summary import merged_moments
from fasttree.tuning import TUNING

# Costs are compared in bytes of histogram that could be counted and added up in the same time.
_NODE_COST = 100_000  # One more node costs each shard this, besides its histogram.
_SHUFFLED_BYTE_COST = 8
_SHUFFLE_COST = 10_000_000  # Each shard costs a shuffle this, however few rows it has.
_JOB_SHARE = 1 / 40  # A job's rows are copied several times, so they get this of a worker's memory.


def totals_of(partition: Parts, regression: bool) -> Partition:
    """Adds up the starts and stats of all shards. The rows stay where they are."""

    def merge(first: Partition, second: Partition) -> Partition:
        stats = (merged_moments if regression else add)(first.stats, second.stats)
        return Partition(NO_SAMPLES, first.starts + second.starts, stats)

    totals = partition.fold(lambda part: Partition(NO_SAMPLES, part.starts, part.stats), merge)
    assert totals is not None
    return Partition(
        NO_SAMPLES, totals.starts.copy(), totals.stats.copy()
    )  # Dask may keep its own.


def _lows_of(binned: BinnedData) -> Floats:
    """Returns the least value that each bin can hold."""
    with np.errstate(over="ignore", under="ignore"):
        lows = np.nextafter(np.roll(binned.edges, 1), np.inf)
    lows[binned.bin_offsets[:-1]] = -np.inf
    return np.where(binned.is_single_valued, binned.edges, lows)


class DaskBackend:
    n_threads = 1  # Each step is spread over all workers already.

    def __init__(
        self, fit: FitContext, shards: DaskParts, is_numeric: Mask, is_weighted: bool
    ) -> None:
        self.fit = fit
        self._is_numeric, self._is_weighted = is_numeric, is_weighted
        self.rows_done, self.frontier = np.zeros(1, np.int64), fit.new_frontier()
        numeric, share = np.flatnonzero(is_numeric), min(TUNING.sample_rows / fit.n_rows, 1.0)
        taken = shards.fold(lambda shard: [(shard.sample(numeric, share), shard.row_bytes)], add)
        assert taken is not None
        self._shards = shards.by_worker()  # Only now is each sure to be on a worker.
        edges = edges_from(np.sort(np.hstack([sample for sample, _ in taken])), TUNING.max_bins)
        self._row_bytes = max(n_bytes for _, n_bytes in taken)
        self._bin_shard = partial(workers.bin_shard, fit, edges, TUNING.max_bins)
        columns = [np.empty(0, np.float64 if is_number else np.uint32) for is_number in is_numeric]
        # Binning a shard without rows gives the edges that all shards share.
        self._blank = self._bin_shard(
            Shard(Cells(columns, fit.n_codes.tolist()), *[np.empty(0)] * 4)
        )
        self._lows = _lows_of(self._blank)
        # The levels of a column that is too wide for bins are counted below the other bins.
        self._wide = {j: int(n) for j, n in enumerate(fit.n_codes) if n > TUNING.max_bins}
        self._n_bins = len(self._blank.edges) + sum(self._wide.values()) + len(self._wide)
        self._n_counters = self._n_bins * len(fit.stats)

    @cached_property
    def _bins(self) -> Parts:
        return self._shards.kept(self._bin_shard, share=TUNING.kept_bins_share)

    @cached_property
    def _job_rows(self) -> float:
        """One worker finishes nodes of up to so many rows at a time."""
        fitting = _JOB_SHARE * min(self._shards.memory_limits, default=math.inf) / self._row_bytes
        return min(TUNING.part_cells / len(self._is_numeric), fitting)

    def _savings(self, nodes: Records) -> Floats:
        """Returns what gathering each node would save, which is negative for a large node.

        Near the limit on depth, a few more passes cost less than moving the rows.
        """
        n_below = 2.0 ** np.minimum(self.fit.params.max_depth - nodes["depth"], 60) - 1
        by_passes = n_below * len(self._shards) * (8 * self._n_counters + _NODE_COST)
        savings = by_passes - nodes["n_rows"] * (self._row_bytes * _SHUFFLED_BYTE_COST)
        return np.where(nodes["n_rows"] <= self._job_rows, savings, -1.0)

    def _are_small(self, nodes: Records) -> bool:
        return bool(self._savings(nodes).min() >= 0)

    def deal(self, pending: Batch) -> list[Batch]:
        savings, kinds = self._savings(pending.nodes), [pending]
        if savings.clip(0).sum() > _SHUFFLE_COST * (len(self._shards) + 16):
            # The last batch is grown first. Small nodes that waited would keep their level's rows.
            kinds = pending.by_kind(savings < 0)
        return [batch for kind in kinds for batch in kind.dealt(self._loads(kind.nodes))]

    def _loads(self, nodes: Records) -> Floats:
        if self._are_small(nodes):  # They form one batch, so that every worker can get some.
            return np.zeros(len(nodes))
        # Each node of a batch gets its own copy of the shared rows, at about 8 cells to a row.
        copies = 8 * nodes["n_shared"] / max(len(self._shards) * TUNING.part_cells, 1)
        most_counters = min(TUNING.histogram_counters, self._shards.most_result_bytes / 8)
        return np.maximum(copies, self._n_counters / most_counters)

    def grow(self, batch: Batch) -> tuple[list[TreeFragment], Batch | None]:
        is_small = self._are_small(batch.nodes)
        fragments, pending = (self._finish(batch), None) if is_small else self._split(batch)
        n_left = pending.stats[:, -1].sum() if pending else 0
        self.rows_done += int(batch.stats[:, -1].sum() - n_left)
        return fragments, pending

    def _split(self, batch: Batch) -> tuple[list[TreeFragment], Batch | None]:
        fragment, shares_rows = self._find_splits(batch)
        n_nodes, n_parents = len(fragment.nodes), len(batch.nodes)
        if n_nodes == n_parents:  # They all stay leaves.
            return [], None
        step = partial(workers.partition, batch.nodes, fragment, shares_rows)
        partition = self._shards.kept(step, batch.rows, self._bins, share=TUNING.kept_rows_share)
        totals = totals_of(partition, self.fit.params.is_regression)
        children = np.empty(n_nodes, PENDING_NODE)
        job = batch.nodes, batch.stats, fragment.nodes, totals, self.frontier, np.empty(n_nodes)
        children = children[: list_children(self.fit.params, *job, children)]
        stats = np.concatenate([batch.stats, totals.stats[n_parents:]])
        fragment = replace(fragment, stats=stats, graft=(batch.fragment, batch.nodes["position"]))
        return [fragment], Batch(fragment, partition, children)

    def _find_splits(self, batch: Batch) -> tuple[TreeFragment, Mask]:
        """Returns the nodes with their splits, and tells of each if it leaves rows to be shared."""
        nodes, params = batch.nodes, self.fit.params
        step = partial(workers.count, nodes, batch.stats, self._wide)
        histograms = self._shards.fold(step, add, batch.rows, self._bins)
        assert histograms is not None
        searches = [self._search_of(batch, i, histograms[i]) for i in range(len(nodes))]
        beside = batch.rows, self._bins
        fetch = refine(searches, params, partial(workers.locate, nodes), self._shards, *beside)
        fetched = self._shards.fold(fetch.picking.fetch, add, *beside) if fetch.is_needed else None
        n_routes = int(np.minimum(nodes["n_rows"], self.fit.most_groups).sum())
        grown = node_buffer(batch.stats, 4 * len(nodes) + n_routes * params.multiway, n_routes)
        shares_rows = np.zeros(len(nodes), bool)
        for i, node_search in enumerate(searches):
            binned, histogram, samples, _cells = fetch.opened(i, fetched or [])
            search, seed = node_search.buffers(binned), int(nodes["seed"][i])
            node = histogram, node_search.stats, samples, node_search.n_inexact, seed
            if choose_split(binned, params, *node, NO_LIMIT, search) != LEAF:
                shares_rows[i] = add_split(binned, histogram, search.split, i, grown)
        return TreeFragment.of_buffer(grown), shares_rows

    def _finish(self, batch: Batch) -> list[TreeFragment]:
        nodes, stats = batch.nodes, batch.stats
        # The shared rows travel once for all siblings.
        n_moved = nodes["n_rows"] - nodes["n_shared"] * ~begins_run(nodes["parent"])
        runs = runs_of(n_moved / max(self._job_rows, 1))
        jobs = [
            (
                partial(workers.take, nodes[run]),
                partial(workers.finish, self.fit, nodes[run], stats[run]),
            )
            for run in runs
        ]
        fragments = gather(self._shards, jobs, n_moved.sum() * self._row_bytes, batch.rows)
        for run, fragment in zip(runs, fragments, strict=True):
            fragment.graft = batch.fragment, batch.nodes["position"][run]
        return fragments

    def _search_of(self, batch: Batch, i: int, histogram: Histogram) -> NodeSearch:
        node, blank = batch.nodes[i], self._blank
        stats = batch.fragment.stats[node["position"]]
        columns = [
            ColumnHistogram(self._lows[bins], blank.edges[bins], histogram[bins])
            for bins in map(slice, blank.bin_offsets, blank.bin_offsets[1:])
        ]
        below = histogram[len(blank.edges) :]
        for j, n_levels in self._wide.items():
            n_bins = n_levels + 1
            columns[j] = ColumnHistogram(np.zeros(n_bins), np.zeros(n_bins), below[:n_bins])
            below = below[n_bins:]
        inexact = int(node["n_rows"]) if self._is_weighted or not node["is_whole"] else 0
        return NodeSearch(i, list(range(len(columns))), self._is_numeric, columns, stats, inexact)
