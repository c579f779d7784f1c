"""The grower's back end for a table on Dask.

Workers count and partition the rows of large nodes. Only histograms and the rows of promising bins
come here, to be chosen from. A small node's rows are gathered on one worker, which finishes it.
"""

from dataclasses import replace
from functools import cached_property, partial
from itertools import compress, pairwise
from operator import add
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats, Histogram, Mask
from fasttree.data.cells import Cells
from fasttree.data.counts import begins_run
from fasttree.grow.batches import Batch
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.histogram.binning import edges_from
from fasttree.histogram.counting import NO_SAMPLES
from fasttree.kernels.core.criteria import NO_GAIN
from fasttree.kernels.core.records import LEAF, PENDING_NODE, BinnedData, Partition
from fasttree.kernels.grow.buffers import node_buffer
from fasttree.kernels.grow.children import add_split, list_children
from fasttree.kernels.split.best_split import choose_split
from fasttree.kernels.split.candidates import NO_LIMIT
from fasttree.partitioned import workers
from fasttree.partitioned.costs import Costs
from fasttree.partitioned.gathering import gather
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.on_dask import DaskParts
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.search import NodeSearch, refine
from fasttree.partitioned.shards import Shard
from fasttree.partitioned.summary import merged_moments
from fasttree.tuning import TUNING


class Level(NamedTuple):
    """The rows of a batch, as this back end knows them."""

    partition: Parts
    parents: Histogram | None = None  # It has each parent's histogram, if the counts are whole.


def totals_of(partition: Parts, regression: bool) -> Partition:
    """Adds up the starts and stats of all shards. The rows stay where they are."""

    def merge(first: Partition, second: Partition) -> Partition:
        stats = (merged_moments if regression else add)(first.stats, second.stats)
        return Partition(NO_SAMPLES, first.starts + second.starts, stats)

    totals = partition.fold(lambda part: Partition(NO_SAMPLES, part.starts, part.stats), merge)
    assert totals is not None
    # Dask may keep its own.
    return Partition(NO_SAMPLES, totals.starts.copy(), totals.stats.copy())


def _lows_of(binned: BinnedData) -> Floats:
    """Returns the least value that each bin can hold."""
    with np.errstate(over="ignore", under="ignore"):
        lows = np.nextafter(np.roll(binned.edges, 1), np.inf)
    lows[binned.bin_offsets[:-1]] = -np.inf
    return np.where(binned.is_single_valued, binned.edges, lows)


def _whole_families(batch: Batch) -> list[tuple[int, int]]:
    """Returns the start and stop of each run of siblings that have all their parent's rows."""
    nodes = batch.nodes
    firsts = np.flatnonzero(begins_run(nodes["parent"]))
    n_rows = np.add.reduceat(nodes["n_rows"] * nodes["is_whole"], firsts)
    is_whole = n_rows == batch.fragment.stats[nodes["parent"][firsts], -1]
    return list(compress(pairwise([*firsts.tolist(), len(nodes)]), is_whole))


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
        self._bin_shard = partial(workers.bin_shard, fit, edges, TUNING.max_bins)
        columns = [np.empty(0, np.float64 if is_number else np.uint32) for is_number in is_numeric]
        # Binning a shard without rows gives the edges that all shards share.
        self._blank = self._bin_shard(
            Shard(Cells(columns, fit.n_codes.tolist()), *[np.empty(0)] * 4)
        )
        self._lows = _lows_of(self._blank)
        # The levels of a column that is too wide for bins are counted below the other bins.
        self._wide = {j: int(n) for j, n in enumerate(fit.n_codes) if n > TUNING.max_bins}
        n_bins = len(self._blank.edges) + sum(self._wide.values()) + len(self._wide)
        sizes = len(is_numeric), max(n_bytes for _, n_bytes in taken), n_bins * len(fit.stats)
        self._costs = Costs(self._shards, fit.params.max_depth, *sizes)

    @cached_property
    def _bins(self) -> Parts:
        return self._shards.kept(self._bin_shard, share=TUNING.kept_bins_share)

    def deal(self, pending: Batch) -> list[Batch]:
        return self._costs.deal(pending)

    def grow(self, batch: Batch) -> tuple[list[TreeFragment], Batch | None]:
        is_small = self._costs.are_small(batch.nodes)
        fragments, pending = (self._finish(batch), None) if is_small else self._split(batch)
        n_left = pending.stats[:, -1].sum() if pending else 0
        self.rows_done += int(batch.stats[:, -1].sum() - n_left)
        return fragments, pending

    def _split(self, batch: Batch) -> tuple[list[TreeFragment], Batch | None]:
        histograms = self._count(batch)
        fragment, shares_rows = self._find_splits(batch, histograms)
        n_nodes, n_parents = len(fragment.nodes), len(batch.nodes)
        if n_nodes == n_parents:  # They all stay leaves.
            return [], None
        step = partial(workers.partition, batch.nodes, fragment, shares_rows)
        partition = self._shards.kept(
            step, batch.rows.partition, self._bins, share=TUNING.kept_rows_share
        )
        totals = totals_of(partition, self.fit.params.is_regression)
        children = np.empty(n_nodes, PENDING_NODE)
        job = batch.nodes, batch.stats, fragment.nodes, totals, self.frontier, np.empty(n_nodes)
        children = children[: list_children(self.fit.params, *job, children)]
        stats = np.concatenate([batch.stats, totals.stats[n_parents:]])
        fragment = replace(fragment, stats=stats, graft=(batch.fragment, batch.nodes["position"]))
        are_whole = not (self._is_weighted or self.fit.params.is_regression)
        rows = Level(partition, histograms if are_whole else None)
        return [fragment], Batch(fragment, rows, children)

    def _count(self, batch: Batch) -> Histogram:
        """Returns each node's histogram. That of the largest sibling is found by subtraction."""
        nodes, (partition, parents) = batch.nodes, batch.rows
        families = [] if parents is None else _whole_families(batch)
        largest = [first + nodes["n_rows"][first:stop].argmax() for first, stop in families]
        counted = np.delete(np.arange(len(nodes)), largest)
        step = partial(workers.count, nodes[counted], batch.stats[counted], self._wide)
        found = self._shards.fold(step, add, partition, self._bins)
        assert found is not None
        histograms = np.zeros((len(nodes), *found.shape[1:]))
        histograms[counted] = found
        for (first, stop), i in zip(families, largest, strict=True):
            histograms[i] = parents[nodes["parent"][i]] - histograms[first:stop].sum(axis=0)
        return histograms

    def _find_splits(self, batch: Batch, histograms: Histogram) -> tuple[TreeFragment, Mask]:
        """Returns the nodes with their splits, and tells of each if it leaves rows to be shared."""
        nodes, params = batch.nodes, self.fit.params
        searches = [self._search_of(batch, i, histograms[i]) for i in range(len(nodes))]
        beside = batch.rows.partition, self._bins
        fetch = refine(searches, params, partial(workers.locate, nodes), self._shards, *beside)
        fetched = self._shards.fold(fetch.picking.fetch, add, *beside) if fetch.is_needed else None
        n_routes = int(np.minimum(nodes["n_rows"], self.fit.most_groups).sum())
        grown = node_buffer(batch.stats, 4 * len(nodes) + n_routes * params.multiway, n_routes)
        shares_rows = np.zeros(len(nodes), bool)
        for i, node_search in enumerate(searches):
            binned, histogram, samples, _cells = fetch.opened(i, fetched or [])
            search, seed = node_search.buffers(binned), int(nodes["seed"][i])
            node = histogram, node_search.stats, samples, node_search.n_inexact, seed
            if choose_split(binned, params, *node, NO_LIMIT, NO_GAIN, search) != LEAF:
                shares_rows[i] = add_split(binned, histogram, search.split, i, grown)
        return TreeFragment.of_buffer(grown), shares_rows

    def _finish(self, batch: Batch) -> list[TreeFragment]:
        nodes, stats = batch.nodes, batch.stats
        runs, n_bytes = self._costs.jobs(nodes)
        jobs = [
            (
                partial(workers.take, nodes[run]),
                partial(workers.finish, self.fit, nodes[run], stats[run]),
            )
            for run in runs
        ]
        fragments = gather(self._shards, jobs, n_bytes, batch.rows.partition)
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
