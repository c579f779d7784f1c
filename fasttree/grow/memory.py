"""The grower's back end for a table that is in memory."""

import threading
from dataclasses import replace
from functools import partial

import numpy as np

from fasttree.arrays import Floats, Histograms, Layout, Mask, Records
from fasttree.data.dataset import Dataset
from fasttree.grow.batches import Batch, Splits, as_root
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.grow.settings import Settings
from fasttree.grow.workspace import Workspace
from fasttree.histogram.binning import bin_table, finer_bin_count, spreads_of
from fasttree.histogram.counting import all_rows, count_rows
from fasttree.kernels.core.cells import FLOAT32, STORAGE
from fasttree.kernels.core.records import BY_C45, Partition
from fasttree.kernels.grow.batches import split_nodes
from fasttree.kernels.grow.buffers import partition_buffers
from fasttree.kernels.grow.subtree import grow_subtrees
from fasttree.kernels.histogram.nodes import count_nodes, samples_of
from fasttree.kernels.split.candidates import NO_LIMIT
from fasttree.scores.observations import Observations
from fasttree.threads import threads_for
from fasttree.tuning import TUNING

_SMALL_BATCH_NODES = 32  # A batch of small nodes has about the rows of so many of the largest.
_LEAST_SHARE = 4  # A node with less of the table must open more rows to repay binning all of it.


class MemoryBackend:
    def __init__(
        self,
        fit: FitContext,
        layout: Layout,
        n_rows: int,
        weights: Floats,
        targets: Floats,
        n_threads: int,
    ) -> None:
        """Bins the table. `weights` and `targets` are as in BinnedData."""
        self.fit, self.has_whole_counts = fit, len(weights) == len(targets) == 0
        self._n_rows = min(n_rows, fit.n_rows)  # Rows of weight 0 take no part.
        self._n_numeric = int(np.count_nonzero(layout[:, STORAGE] >= FLOAT32))
        n_cells = self._n_rows * len(layout)
        self._small_rows = self._most_small_rows(n_cells)
        is_large = self._n_rows > self._small_rows
        # Growing reads each cell once per level, so threads pay sooner than in a single pass.
        self.n_threads = threads_for(8 * n_cells, n_threads if is_large else 1)
        # There must be enough batches to keep every thread busy, and to hear Ctrl-C.
        n_batches = min(4 * self.n_threads - 3, max(n_cells // TUNING.thread_cells, self.n_threads))
        self._batch_rows = max(min(TUNING.batch_rows, self._n_rows // n_batches), 1)
        max_bins = TUNING.max_bins if is_large else 1
        self._bin = partial(
            bin_table, layout, n_rows, fit.n_codes, fit.with_missing, weights, targets
        )
        self.binned = self._bin(max_bins, n_threads)
        self.workspace = Workspace(self.binned, fit)
        self._n_finer_bins = finer_bin_count(n_rows, max(self._n_numeric, 1) * fit.n_classes)
        self._fine_workspace: Workspace | None = None
        self._lock = threading.Lock()

    def _most_small_rows(self, n_cells: int) -> int:
        """Returns the size up to which a node is better sorted once than counted at each level."""
        n_rows, usual = self._n_rows, TUNING.small_node_rows
        # A histogram grows with the classes, and so do the rows that justify one.
        most = usual * min(max(self.fit.n_classes // 4, 1), 20)
        if self.fit.params.selection == BY_C45 and self._n_numeric:
            # C4.5 sorts every node anyway. Only threads, memory and Ctrl-C speak for large nodes.
            most = max(min(n_rows * 2 // 3, 80 * usual), usual)
        # A single split does not repay the binning.
        return (
            max(most, n_rows) if n_rows <= 2 * most and threads_for(8 * n_cells, 2) == 1 else most
        )

    def are_small(self, nodes: Records) -> Mask:
        return nodes["n_rows"] <= self._small_rows

    def loads(self, batch: Batch) -> Floats:
        n_rows, most_rows = batch.nodes["n_rows"], self._batch_rows
        if batch.is_small:
            return n_rows / max(min(_SMALL_BATCH_NODES * TUNING.small_node_rows, most_rows), 1)
        if self.fit.is_best_first:  # Each split may show that the next node is not needed.
            return np.ones(len(n_rows))
        shape, dtype = self._histogram_type(batch)
        n_bytes = shape[0] * shape[1] * np.dtype(dtype).itemsize
        return np.maximum(n_rows / most_rows, n_bytes / TUNING.batch_bytes)

    def new_histograms(self, n: int, batch: Batch) -> Histograms:
        shape, dtype = self._histogram_type(batch)
        return np.empty((n, *shape), dtype)

    def _histogram_type(self, batch: Batch) -> tuple[tuple[int, int], type]:
        nodes, shape = batch.nodes, self._workspace(batch.is_fine).histogram_shape
        are_whole = self.has_whole_counts and nodes["is_whole"].all()
        return shape, np.uint16 if are_whole and nodes["n_rows"].max() < 2**16 else np.float64

    def count(self, batch: Batch, n_rows: int) -> None:
        workspace, rows = self._workspace(batch.is_fine), batch.with_rows
        binned = workspace.binned
        assert batch.histograms is not None
        # Near the root, the other threads have nothing else to do.
        n_threads = min(round(self.n_threads * n_rows / self._n_rows), self.n_threads)
        if n_threads > 1:
            for i, position in enumerate(batch.nodes["histogram"]):
                samples = samples_of(rows, i)
                batch.histograms[position] = count_rows(binned, samples, rows.stats[i], n_threads)
        else:
            count_nodes(binned, rows, *workspace.counting(), batch.histograms)

    def split(self, batch: Batch) -> Splits | None:
        workspace, n_rows = self._workspace(batch.is_fine), int(batch.nodes["n_rows"].max())
        search = workspace.search(n_rows)
        if batch.is_fine:  # Narrowing would count on a grid that is no finer than these bins.
            search = search._replace(
                candidates=search.candidates._replace(fewest_narrowed=NO_LIMIT)
            )
        elif (most := self._most_opened(n_rows)) != NO_LIMIT:
            search = search._replace(candidates=search.candidates._replace(most_rows=most))
        n_nodes = self.fit.fragment_size(batch.nodes)
        grown, rows = workspace.node_buffer(n_nodes), batch.with_rows
        dividing = partition_buffers(self.binned, rows, grown.stats[:n_nodes])
        assert batch.histograms is not None
        job = (
            workspace.binned,
            self.fit.params,
            rows,
            batch.histograms,
            workspace.counting()[2],
            search,
        )
        if not split_nodes(*job, self.binned, dividing, grown):
            return None
        fragment = TreeFragment.of_buffer(grown)
        starts = dividing.result.starts[: len(fragment.nodes) + 1]
        return Splits(fragment, Partition(dividing.result.samples, starts, fragment.stats), starts)

    def finish(self, batch: Batch) -> list[TreeFragment]:
        workspace, sizes = self.workspace, batch.nodes["n_rows"]
        n_rows = int(sizes.max())
        # Shared rows have no bound that is worth allocating, so the buffers grow when they must.
        slack = 4 if self.fit.params.share_missing else 1
        job = self.binned, workspace.plan, self.fit.params, batch.with_rows
        while True:
            grown = workspace.node_buffer(slack * (3 * int(sizes.sum()) + 2))
            if grow_subtrees(
                *job, workspace.presorted(n_rows, slack), *workspace.scoring(n_rows), grown
            ):
                return [TreeFragment.of_buffer(grown, (batch.fragment, batch.nodes["position"]))]
            slack *= 4

    def _most_opened(self, n_rows: int) -> int:
        """Returns how many rows a node may sort, over all columns, before finer bins pay."""
        are_finer = self._n_finer_bins >= 2 * TUNING.max_bins
        # They do not pay for one node alone, and C4.5 opens every bin anyway.
        if n_rows // 2 < TUNING.fine_rows or not are_finer or self.fit.params.selection == BY_C45:
            return NO_LIMIT
        if self._fine_workspace is None:
            n_rows = max(n_rows, len(self.binned.bins) // _LEAST_SHARE)
        return int(TUNING.opened_share * n_rows * self._n_numeric)

    def _workspace(self, is_fine: bool) -> Workspace:
        if not is_fine:
            return self.workspace
        with self._lock:
            if self._fine_workspace is None:
                binned = self._bin(self._n_finer_bins, self.n_threads)
                self._fine_workspace = Workspace(binned, self.fit)
            return self._fine_workspace


def memory_backend(
    data: Dataset, observations: Observations, settings: Settings, n_threads: int
) -> tuple[MemoryBackend, Partition]:
    """Sets up the back end for a whole table. Also returns the rows that have weight."""
    algorithm, weights, counts = settings.record, observations.weights, None
    # The classic trees count rows as their authors do, whatever the weights stand for.
    if algorithm.self_tuning and len(observations.counts):
        weights, counts = weights / np.maximum(observations.counts, 1), observations.counts
    samples, stats = all_rows(data, weights, algorithm.regression, counts)
    used_codes, with_missing = data.used_codes(weights, n_threads)
    fit = FitContext.of(data, used_codes, with_missing, len(samples.packed_rows), stats, settings)
    if algorithm.self_tuning:
        fit = replace(
            fit, params=fit.params._replace(scales=spreads_of(data.cells.layout, samples))
        )
    # Rows of weight 0 are not among the samples, so weights of 1 need not be summed.
    if not ((weights != 0) & (weights != 1)).any():
        weights = np.empty(0)
    targets = data.target.values if algorithm.regression else np.empty(0)
    backend = MemoryBackend(fit, data.cells.layout, data.n_rows, weights, targets, n_threads)
    return backend, as_root(samples, stats)
