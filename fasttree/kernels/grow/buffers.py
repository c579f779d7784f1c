"""Allocates the buffers that kernels work in. Most are not cleared, so unused pages are free."""

import numpy as np

from fasttree.arrays import Floats, Floats3D, Ints, Records, Stats
from fasttree.kernels.core.cells import N_LEVELS
from fasttree.kernels.core.records import (
    FINE_BINS,
    GROWING_NODE,
    LEAF,
    PENDING_NODE,
    ROUTE,
    BinnedData,
    Items,
    Scratch,
    SplitInfo,
)
from fasttree.kernels.core.sorting import N_BUCKET_KEYS, N_KEY_ROWS
from fasttree.kernels.core.team import Team, alone
from fasttree.kernels.grow.node_buffer import N_NODES, NODES_END, NodeBuffer
from fasttree.kernels.grow.partition import PartitionBuffers
from fasttree.kernels.grow.presorted import WAITING_NODE, ColumnPlan, PresortedNode
from fasttree.kernels.grow.queue import N_COUNTS, N_WAITING, HistogramPool, NodeQueue
from fasttree.kernels.histogram.nodes import CountingBuffers
from fasttree.kernels.runtime.arrays import mostly_unused
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.candidates import NO_LIMIT, CandidateBins, NodeBounds
from fasttree.kernels.split.narrowing import grid_size
from fasttree.kernels.split.subsets import EXHAUSTIVE_LEVELS, N_SUBSETS
from fasttree.tuning import TUNING

_MOST_PIECES = 256
_LEAF = np.array((0.0, LEAF, 0, 0, 0, 0, 0, 0.0), GROWING_NODE)


def _items(n_items: int) -> Items:
    floats = mostly_unused((3, n_items))
    return Items(mostly_unused((n_items,), np.int32), floats[0], floats[1], floats[2])


def _scratch(n_items: int, n_groups: int, n_classes: int, n_columns: int) -> Scratch:
    return Scratch(
        costs=mostly_unused((3, max(n_items, N_SUBSETS))),
        keys=mostly_unused((N_KEY_ROWS, max(n_items + 3, N_BUCKET_KEYS)), np.int64),
        groups=mostly_unused((n_groups, n_classes + 1)),
        levels=mostly_unused((n_groups,), np.int64),
        sums=mostly_unused((2 ** min(max(n_groups, 1), EXHAUSTIVE_LEVELS + 1), n_classes + 1)),
        gains=np.empty(n_columns),
        split_costs=np.empty(n_columns),
        margins=np.ones(n_columns),
        draws=np.zeros(n_columns, np.int64),
    )


def counting_buffers(binned: BinnedData, n_stats: int) -> CountingBuffers:
    n_values = int(binned.bundle_offsets[-1])
    return CountingBuffers(
        counts=mostly_unused((n_stats - 1, n_values), np.uint32),
        sums=mostly_unused((n_values, n_stats)),
        partial=mostly_unused((len(binned.edges), n_stats)),
        mutex=np.zeros(1, np.int64),
    )


def _bounds(binned: BinnedData, n_rows: int) -> NodeBounds:
    n_bins, n_columns = len(binned.edges), len(binned.layout)
    return NodeBounds(
        bins=mostly_unused((n_bins,)),
        assured=np.empty(n_columns),
        best=np.empty(1),
        wanted=mostly_unused((n_bins,), np.uint8),
        columns=np.empty(n_columns, np.int64),
        sifted=mostly_unused((n_rows + 1,), np.int32),
        marks=mostly_unused((n_rows + 1,), np.int32),
        n_sifted=np.empty(_MOST_PIECES, np.int64),
        thresholds=np.empty(n_columns, GROWING_NODE),
    )


def _candidates(binned: BinnedData, n_rows: int, n_classes: int) -> CandidateBins:
    # A lump stands for one row at least, so there are never more items than rows.
    n_grid, offsets = grid_size(n_rows, n_classes + 1) + 1, binned.bin_offsets
    n_edges = max(int((offsets[1:] - offsets[:-1]).max()), n_grid)
    # Narrowing would count on a grid that is no finer than fine bins.
    is_fine = binned.bins.dtype == FINE_BINS
    return CandidateBins(
        items=_items(n_rows),
        values=mostly_unused((n_rows,)),
        entries=mostly_unused((n_rows + 1,), np.int64),
        is_open=np.empty(n_edges, np.uint8),
        lump=np.empty(n_classes + 1),
        sides=mostly_unused((2, n_edges, n_classes + 1)),
        grid=mostly_unused((n_grid, n_classes + 1)),
        grid_bounds=np.empty(n_grid),
        grid_values=np.empty(n_grid),
        fewest_narrowed=NO_LIMIT if is_fine else TUNING.narrowed_items,
    )


def search_buffers(
    binned: BinnedData, n_items: int, n_groups: int, n_classes: int, team: Team | None = None
) -> SearchBuffers:
    """Allocates for nodes of up to `n_items` items, with up to `n_groups` groups in a column."""
    return SearchBuffers(
        team or alone(),
        counting_buffers(binned, n_classes + 1),
        _bounds(binned, n_items),
        _candidates(binned, n_items, n_classes),
        _scratch(n_items, n_groups, n_classes, len(binned.layout)),
        SplitInfo(np.zeros(1, GROWING_NODE), np.empty(n_groups, ROUTE), np.zeros(2, np.int64)),
    )


def presorted_buffers(
    plan: ColumnPlan, n_rows: int, n_classes: int, n_blocks: int
) -> PresortedNode:
    """Allocates for a small node of up to `n_rows` rows, and for `n_blocks` copies of it."""
    n_lists, histogram = len(plan.listed) + 1, np.empty((plan.bin_offsets[-1], n_classes + 1))
    arena = np.empty(n_blocks * n_rows * (n_lists + 1), np.int64)
    return PresortedNode(
        items=_items(n_rows),
        rows=np.empty(n_rows, np.int64),
        targets=np.empty(n_rows),
        counter_of=mostly_unused((n_rows, len(plan.counted)), np.uint32),
        histogram=histogram,
        counters=histogram.reshape(-1),
        group_of_counter=np.empty(histogram.size, np.int32),
        groups=np.empty(n_rows, np.int32),
        starts=np.empty(n_rows + 3, np.int64),
        shares=np.empty(n_rows + 1),
        waiting=mostly_unused((n_blocks * n_rows,), WAITING_NODE),
        arena=arena,
        unsorted=arena.view(np.float64),
        saved=mostly_unused((len(arena),)),
    )


def partition_buffers(binned: BinnedData, n_rows: int, team: Team) -> PartitionBuffers:
    by_code = np.empty(max(int(binned.layout[:, N_LEVELS].max()) + 1, 256), np.int32)
    piece_starts = np.empty(_MOST_PIECES * 16, np.int64)
    return PartitionBuffers(team, mostly_unused((n_rows,), np.int32), by_code, piece_starts)


def node_buffer(roots: Stats, n_nodes: int, n_routes: int, block: int = 1) -> NodeBuffer:
    """Allocates a buffer that starts with a leaf for each row of stats in `roots`."""
    nodes, stats = np.empty(n_nodes, GROWING_NODE), np.empty((n_nodes, roots.shape[1]))
    n = len(roots)
    nodes[:n], stats[:n] = _LEAF, roots
    used = np.zeros(16, np.int64)  # Its length keeps it off the cache lines of other threads.
    used[N_NODES] = used[NODES_END] = n
    return NodeBuffer(nodes, stats, np.empty(n_routes, ROUTE), used.copy(), used, block)


def node_queue(
    nodes: Records, capacity: int, pool: HistogramPool, frontier: Floats, rows_done: Ints
) -> NodeQueue:
    """Makes a queue of the first nodes of a fragment."""
    queue = NodeQueue(
        mostly_unused((capacity,), PENDING_NODE),
        np.zeros(N_COUNTS, np.int64),
        pool,
        frontier,
        rows_done,
    )
    waiting, queue.counts[N_WAITING] = queue.nodes[: len(nodes)], len(nodes)
    waiting.view(np.uint8)[:] = nodes.view(np.uint8)
    waiting["position"], waiting["parent"] = np.arange(len(nodes)), -1
    waiting["thread"], waiting["is_deferred"] = -1, False
    return queue


def histogram_buffers(binned: BinnedData, n: int, n_stats: int) -> Floats3D:
    return mostly_unused((n, len(binned.edges), n_stats))
