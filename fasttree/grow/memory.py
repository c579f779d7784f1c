"""The grower's back end for a table that is in memory."""

from collections.abc import Sequence
from functools import cached_property, partial, reduce

import numpy as np

from fasttree.arrays import Floats, Layout, Records, Stats
from fasttree.data.cells import columns_with_missing
from fasttree.data.dataset import Dataset
from fasttree.grow.batches import Batch, store_of, unshared
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.grow.settings import Settings
from fasttree.grow.workspace import Workspace, column_plan
from fasttree.histogram.binning import bin_table, finer_bin_count, spreads_of
from fasttree.histogram.counting import all_rows, are_zeros_and_ones
from fasttree.kernels.core.cells import FLOAT32, STORAGE
from fasttree.kernels.core.records import BY_C45, NodeSamples
from fasttree.kernels.core.team import is_main_thread, new_team, stopping_all
from fasttree.kernels.grow.buffers import node_buffer, node_queue
from fasttree.kernels.grow.node_buffer import NodeBuffer
from fasttree.kernels.grow.nodes import Policy, grow_nodes
from fasttree.kernels.grow.queue import IS_FULL, N_DEFERRED, N_WAITING
from fasttree.kernels.split.candidates import NO_LIMIT
from fasttree.limits import MOST_CLASS_COUNTS
from fasttree.scores.observations import Observations
from fasttree.threads import thread_map, threads_for, usable_cores
from fasttree.tuning import TUNING

_LEAST_SHARE = 4  # A node with less of the table must open more rows to repay binning all of it.
_MOST_BLOCK = 2048  # A thread reserves up to so many nodes at a time.
_ROUTES_PER_NODE = 4
_PASSES = 3  # Growing reads each cell once per level, so threads pay sooner than in a single pass.
_SLEEPER_COST = 4  # A piece must be so many times larger if its thread has to be woken for it.


class MemoryBackend:
    def __init__(
        self,
        fit: FitContext,
        layout: Layout,
        n_rows: int,
        weights: Floats,
        targets: Floats,
        n_threads: int,
        sizes: Sequence[int],
    ) -> None:
        """Bins the table. `weights` and `targets` are as in BinnedData.

        `sizes` has the number of rows in each tree.
        """
        self.fit, self.rows_done, self.frontier = fit, np.zeros(1, np.int64), fit.new_frontier()
        self._n_rows = max(sizes)
        self._n_numeric = int(np.count_nonzero(layout[:, STORAGE] >= FLOAT32))
        self.n_threads = threads_for(_PASSES * sum(sizes) * len(layout), n_threads)
        self._sorts_all = fit.params.selection == BY_C45 and self._n_numeric > 0
        self._may_share = fit.params.share_missing and (
            len(fit.with_missing) > 0
            or columns_with_missing(layout[layout[:, STORAGE] >= FLOAT32], n_rows, n_threads).any()
        )
        self._small_rows = self._most_small_rows(len(layout))
        self._bin = partial(
            bin_table, layout, n_rows, fit.n_codes, fit.with_missing, weights, targets
        )
        is_large = self._n_rows > self._small_rows
        self.binned = self._bin(TUNING.max_bins if is_large else 1, n_threads)
        self._plan = column_plan(self.binned, self._sorts_all)
        self.coarse = Workspace(self.binned, self._plan, fit, self.n_threads)
        self._n_finer_bins = finer_bin_count(n_rows, max(self._n_numeric, 1) * fit.n_classes)
        # Shared rows have no bound that is worth allocating, so the buffers grow when they must.
        self._slack = 4 if self._may_share else 1

    def _most_small_rows(self, n_columns: int) -> int:
        """Returns the size up to which a node is better sorted once than counted at each level.

        The two ways sum weights in different orders, so this must not depend on the threads.
        """
        n_rows, usual = self._n_rows, TUNING.small_node_rows
        if self._sorts_all:
            # C4.5 sorts every node anyway. But a small node that shares rows stays on its thread.
            n_sorted = n_rows * 2 // 3 if self._may_share else n_rows
            return max(min(n_sorted, TUNING.sorted_node_rows), usual)
        # A histogram grows with the classes, and so do the rows that justify one.
        most = usual * min(max(self.fit.n_classes // 4, 1), 20)
        # A single split does not repay the binning, unless it gives other threads work.
        is_short = n_rows <= 2 * most and threads_for(_PASSES * n_rows * n_columns, 2) == 1
        return max(most, n_rows) if is_short else most

    @cached_property
    def _fine(self) -> Workspace:
        binned = self._bin(self._n_finer_bins, self.n_threads)
        return Workspace(binned, self._plan, self.fit, self.n_threads)

    def deal(self, pending: Batch) -> list[Batch]:
        if len(pending.nodes) == 1:
            return [pending]
        kinds = pending.by_kind(pending.nodes["is_fine"])
        most_shared = TUNING.batch_rows * self.n_threads
        return [
            batch for kind in kinds for batch in kind.dealt(kind.nodes["n_shared"] / most_shared)
        ]

    def grow(self, batch: Batch) -> tuple[list[TreeFragment], Batch | None]:
        store, nodes = unshared(batch.rows, batch.nodes)
        store = store if store is batch.rows else store_of(store.front)
        workspace = self._fine if nodes["is_fine"][0] else self.coarse
        n_rows, largest = int(nodes["n_rows"].sum()), int(nodes["n_rows"].max())
        grown, is_ample = self._node_buffer(batch, n_rows, largest)
        state = workspace.pool, self.frontier, self.rows_done
        queue = node_queue(nodes, min(len(grown.nodes), self._slack * n_rows + 1), *state)
        job = self._plan, self.fit.params, self._policy(nodes, is_ample), store, queue
        n_threads = threads_for(_PASSES * n_rows * len(self.binned.layout), self.n_threads)
        shares = [grown, *(grown._replace(used=grown.used * 0) for _ in range(1, n_threads))]
        n_blocks = 2 * self._slack if self._may_share else 2

        with new_team(n_threads) as team:
            n_spins = TUNING.spins if 1 < n_threads <= usable_cores() else 0
            team = team._replace(
                piece_cells=TUNING.piece_cells * (1 if n_spins else _SLEEPER_COST), n_spins=n_spins
            )

            def run(me: int) -> None:
                with stopping_all(team):
                    mine = team._replace(me=me, hears_signals=is_main_thread())
                    own = workspace.buffers(mine, largest, self._small_rows, n_blocks)
                    grow_nodes(workspace.binned, self.binned, *job, own, shares[me])
                    if queue.counts[N_WAITING] + queue.counts[N_DEFERRED] == 0:
                        workspace.release(me)  # On its own thread, that delays no other.

            thread_map(run, range(n_threads), n_threads)

        grown = grown._replace(used=reduce(np.maximum, [share.used for share in shares]))
        fragment = TreeFragment.of_buffer(grown, (batch.fragment, nodes["position"]))
        self._slack *= 4 if queue.counts[IS_FULL] else 1
        n_waiting, n_deferred = queue.counts[N_WAITING], queue.counts[N_DEFERRED]
        if n_waiting + n_deferred == 0:
            return [fragment], None
        left = np.concatenate([queue.nodes[:n_waiting], queue.nodes[::-1][:n_deferred]])
        return [fragment], Batch(fragment, store, left)

    def _node_buffer(self, batch: Batch, n_rows: int, largest: int) -> tuple[NodeBuffer, bool]:
        """Also tells whether the buffer is sure to hold the whole subtrees, with rows unshared."""
        params, n_roots = self.fit.params, len(batch.nodes)
        n_levels = params.max_depth - int(batch.nodes["depth"].min())
        n_groups = min(self.fit.most_groups, largest)
        n_leaves = n_roots * (max(n_groups, 2) if params.multiway else 2) ** min(n_levels, 32)
        n_needed = 2 * min(n_leaves, n_rows)
        n_nodes = min(n_needed, TUNING.fragment_bytes // (8 * len(self.fit.stats) + 40)) + n_roots
        block = min(n_nodes // (8 * self.n_threads) + 1, _MOST_BLOCK)
        # A thread leaves the rest of a block unused if a split's children do not fit in it.
        n_nodes = self._slack * (3 * n_nodes + self.n_threads * block)
        n_nodes = min(n_nodes, MOST_CLASS_COUNTS // self.fit.n_classes + n_roots)
        n_routes = n_nodes + (
            0 if params.multiway or n_groups == 1 else _ROUTES_PER_NODE * (n_nodes + n_rows)
        )
        grown = node_buffer(batch.stats, n_nodes, n_routes, block)
        return grown, n_nodes >= 3 * n_needed and not self._may_share

    def _policy(self, nodes: Records, is_ample: bool) -> Policy:
        donates = self._sorts_all and self.n_threads > 1 and is_ample
        donates = donates and bool(nodes["is_whole"].all())
        # Finer bins do not pay for one node alone, and C4.5 opens every bin anyway.
        refines = self._n_finer_bins >= 2 * TUNING.max_bins and not self._sorts_all
        return Policy(
            small_rows=self._small_rows,
            donated_rows=self._n_rows // (4 * self.n_threads) if donates else 0,
            fine_rows=TUNING.fine_rows,
            refined_rows=2 * TUNING.fine_rows if refines and not nodes["is_fine"][0] else NO_LIMIT,
            opened_per_row=TUNING.opened_share * self._n_numeric,
            fewest_counted=0 if "_fine" in vars(self) else len(self.binned.bins) // _LEAST_SHARE,
        )


def memory_backend(
    data: Dataset,
    observations: Observations,
    settings: Settings,
    n_threads: int,
    parts: Sequence[Observations] = (),
) -> tuple[MemoryBackend, list[tuple[NodeSamples, Stats]]]:
    """Sets up the back end. Also returns the rows with weight and their stats, for each part.

    Limits that are a share of the rows, and the scales that break ties, are those of the whole.
    """
    algorithm = settings.record

    def weights_and_counts(rows: Observations) -> tuple[Floats, Floats | None]:
        # The classic trees count rows as their authors do, whatever the weights stand for.
        if algorithm.self_tuning and len(rows.counts):
            return rows.weights / np.maximum(rows.counts, 1), rows.counts
        return rows.weights, None

    (samples, stats), *roots = [
        all_rows(data, weights, algorithm.regression, counts, n_threads)
        for weights, counts in map(weights_and_counts, [observations, *parts])
    ]
    roots, weights = roots or [(samples, stats)], weights_and_counts(observations)[0]
    used_codes, with_missing = data.used_codes(weights, n_threads)
    fit = FitContext.of(data, used_codes, with_missing, len(samples.packed_rows), stats, settings)
    # Rows of weight 0 are not among the samples, so weights of 1 need not be summed.
    weights = np.empty(0) if are_zeros_and_ones(weights) else weights
    if algorithm.self_tuning:
        scales = spreads_of(data.cells.layout, samples)
        fit = fit.for_self_tuning(scales, fit.sum_squared_weights(weights, samples))
    targets = data.target.values if algorithm.regression else np.empty(0)
    sizes = [len(samples.packed_rows) for samples, _ in roots]
    return MemoryBackend(
        fit, data.cells.layout, data.n_rows, weights, targets, n_threads, sizes
    ), roots
