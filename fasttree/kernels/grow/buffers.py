"""Allocates the buffers that kernels work in. Most are not cleared, so unused pages are free."""

import math
import mmap
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Stats
from fasttree.kernels.core.cells import N_LEVELS
from fasttree.kernels.core.records import (
    GROWING_NODE,
    ROUTE,
    BinnedData,
    Items,
    NodeBatch,
    NodeSamples,
    Partition,
    Scratch,
    SplitInfo,
)
from fasttree.kernels.core.sorting import N_BUCKET_KEYS, N_KEY_ROWS
from fasttree.kernels.grow.node_buffer import NodeBuffer
from fasttree.kernels.grow.partition import PartitionBuffers
from fasttree.kernels.grow.presorted import WAITING_NODE, ColumnPlan, PresortedNode
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.candidates import CandidateBins
from fasttree.kernels.split.narrowing import grid_size
from fasttree.kernels.split.subsets import EXHAUSTIVE_LEVELS, N_SUBSETS
from fasttree.tuning import TUNING

ROUTES_PER_NODE = 4
_HUGE = 1 << 22  # From this many bytes on, NumPy would ask for pages of 2 MB.


def _empty(shape: int | tuple[int, ...], dtype: Any = np.float64) -> AnyArray:
    """Allocates an array in small pages, since most of it may never be touched."""
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    if size < _HUGE:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, mmap.mmap(-1, size, access=mmap.ACCESS_COPY))


def _items(n_items: int) -> Items:
    return Items(_empty(n_items, np.int32), *_empty((3, n_items)))


def scratch_buffers(n_items: int, n_groups: int, n_classes: int, n_columns: int) -> Scratch:
    """Allocates for nodes of up to `n_items` items, with up to `n_groups` groups in a column."""
    return Scratch(
        costs=_empty((3, max(n_items, N_SUBSETS))),
        keys=_empty((N_KEY_ROWS, max(n_items, N_BUCKET_KEYS)), np.int64),
        groups=_empty((n_groups, n_classes + 1)),
        levels=_empty(n_groups, np.int64),
        sums=_empty((2 ** min(max(n_groups, 1), EXHAUSTIVE_LEVELS + 1), n_classes + 1)),
        gains=_empty(n_columns),
        split_costs=_empty(n_columns),
        margins=np.ones(n_columns),
        draws=np.zeros(n_columns, np.int64),
    )


def split_buffer(n_groups: int) -> SplitInfo:
    return SplitInfo(np.zeros(1, GROWING_NODE), np.empty(n_groups, ROUTE), np.zeros(2, np.int64))


def candidate_buffers(binned: BinnedData, n_rows: int, n_classes: int) -> CandidateBins:
    # A lump stands for one row at least, so there are never more items than rows.
    n_grid = grid_size(n_rows, n_classes + 1) + 1
    n_edges = max(int(np.diff(binned.bin_offsets).max()), n_grid)
    return CandidateBins(
        items=_items(n_rows),
        values=_empty(n_rows),
        entries=_empty(n_rows + 1, np.int64),
        is_open=_empty(n_edges, np.uint8),
        sifted=_empty(n_rows + 1, np.int32),
        marks=_empty(n_rows + 1, np.int32),
        wanted=_empty(len(binned.edges), np.uint8),
        columns=_empty(len(binned.layout), np.int64),
        lump=_empty(n_classes + 1),
        sides=_empty((2, n_edges, n_classes + 1)),
        bounds=_empty(len(binned.edges)),
        assured=_empty(len(binned.layout)),
        grid=_empty((n_grid, n_classes + 1)),
        grid_bounds=_empty(n_grid),
        grid_values=_empty(n_grid),
        fewest_narrowed=TUNING.narrowed_items,
    )


def search_buffers(
    binned: BinnedData, n_items: int, n_groups: int, n_classes: int
) -> SearchBuffers:
    scratch = scratch_buffers(n_items, n_groups, n_classes, len(binned.layout))
    candidates = candidate_buffers(binned, n_items, n_classes)
    return SearchBuffers(candidates, scratch, split_buffer(n_groups))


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
        values=np.empty(n_rows),
        counter_of=np.empty((n_rows, len(plan.counted)), np.uint32),
        histogram=histogram,
        counters=histogram.reshape(-1),
        group_of_counter=np.empty(histogram.size, np.int32),
        groups=np.empty(n_rows, np.int32),
        starts=np.empty((2, n_rows + 3), np.int64),
        shares=np.empty(n_rows + 1),
        waiting=_empty(n_blocks * n_rows, WAITING_NODE),
        arena=arena,
        unsorted=arena.view(np.float64),
        saved=np.empty(len(arena)),
    )


def node_buffer(n_nodes: int, n_classes: int) -> NodeBuffer:
    return NodeBuffer(
        nodes=_empty(n_nodes, GROWING_NODE),
        stats=_empty((n_nodes, n_classes + 1)),
        routes=_empty(ROUTES_PER_NODE * n_nodes, ROUTE),
        used=np.zeros(2, np.int64),
    )


def partition_buffers(binned: BinnedData, batch: NodeBatch, stats: Stats) -> PartitionBuffers:
    """Allocates for dividing a batch into as many groups as `stats` has rows."""
    sizes = batch.stops - batch.starts
    n_rows = sizes.sum()
    fractions = np.ones(n_rows) if len(batch.samples.fractions) else batch.samples.fractions
    samples = NodeSamples(np.empty(n_rows, np.int64), fractions)
    result = Partition(samples, np.zeros(len(stats) + 1, np.int64), stats)
    n_codes = max(binned.layout[:, N_LEVELS].max() + 1, 256)
    return PartitionBuffers(result, np.empty(sizes.max(), np.int32), np.empty(n_codes, np.int32))
