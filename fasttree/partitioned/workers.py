"""What workers do in a fit. Each step takes one shard, and the partition of that shard's rows."""

import numpy as np

from fasttree.arrays import Floats, Histogram, Ints, Records, Stats
from fasttree.grow.batches import Batch, as_root, select_rows
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment, as_one
from fasttree.grow.grower import Grower
from fasttree.grow.memory import MemoryBackend
from fasttree.histogram.binning import bin_table
from fasttree.histogram.counting import count_rows
from fasttree.kernels.core.records import LOW, BinnedData, NodeSamples, Partition
from fasttree.kernels.grow.buffers import partition_buffers
from fasttree.kernels.grow.partition import partition_nodes, summarise
from fasttree.kernels.histogram.nodes import samples_of
from fasttree.partitioned.histograms import count_bins
from fasttree.partitioned.shards import Shard


def bin_shard(fit: FitContext, samples: Floats, max_bins: int, shard: Shard) -> BinnedData:
    """Bins a shard. Its addresses cannot travel, so `_with_cells` adds them where it is used."""
    layout, none = shard.cells.layout, np.empty(0)
    binned = bin_table(
        layout, len(shard), fit.n_codes, fit.with_missing, none, none, max_bins, 1, samples
    )
    return binned._replace(layout=layout[:0].copy())


def _with_cells(bins: BinnedData, shard: Shard) -> BinnedData:
    return bins._replace(layout=shard.cells.layout, weights=shard.weights, targets=shard.targets)


def root_partition(n_stats: int, shard: Shard) -> Partition:
    samples, stats = shard.all_rows(), np.zeros(n_stats)
    summarise(samples, shard.weights, shard.targets, stats)
    return as_root(samples, stats)


def find(node: Records, stats: Stats, shard: Shard, rows: Partition) -> tuple[Shard, NodeSamples]:
    return shard, samples_of(select_rows(rows, node, stats), 0)


def count(
    nodes: Records,
    stats: Stats,
    wide: dict[int, int],
    shard: Shard,
    rows: Partition,
    bins: BinnedData,
) -> Histogram:
    """Counts each node's bins, and below them the levels of the `wide` columns."""
    binned, batch, parts = _with_cells(bins, shard), select_rows(rows, nodes, stats), []
    for i in range(len(nodes)):
        samples = samples_of(batch, i)
        parts.append(count_rows(binned, samples, stats[i], 1))
        taken = shard.take(samples, list(wide)) if wide else shard
        for j, n_levels in enumerate(wide.values()):
            codes = np.minimum(taken.cells.column(j), n_levels, dtype=np.uint32)
            parts.append(count_bins(taken, taken.all_rows(), codes, n_levels + 1, stats[i]))
    return np.concatenate(parts).reshape(len(nodes), -1, stats.shape[1])


def partition(
    nodes: Records,
    stats: Stats,
    splits: Records,
    routes: Records,
    shard: Shard,
    rows: Partition,
    bins: BinnedData,
) -> Partition:
    binned, batch = _with_cells(bins, shard), select_rows(rows, nodes, stats)
    buffers = partition_buffers(binned, batch, np.zeros((len(splits), stats.shape[1])))
    partition_nodes(binned, batch, splits, routes, buffers)
    return buffers.result


def _groups_of(nodes: Records) -> Ints:
    return np.union1d(nodes["position"], nodes["missing_group"])


def take(nodes: Records, shard: Shard, rows: Partition) -> tuple[Shard, Ints]:
    """Copies out the groups of rows that the nodes need. Also returns the size of each."""
    groups = _groups_of(nodes)
    sizes = rows.starts[groups + 1] - rows.starts[groups]
    picked = np.repeat(rows.starts[groups] - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
    packed_rows, fractions = rows.samples
    samples = NodeSamples(packed_rows[picked], fractions[picked] if len(fractions) else fractions)
    return shard.take(samples, range(len(shard.cells.layout))), sizes


def finish(
    fit: FitContext, nodes: Records, stats: Stats, taken: list[tuple[Shard, Ints]]
) -> TreeFragment:
    """Grows the nodes' subtrees in memory, from what `take` made of every shard."""
    shard, sizes = Shard.joined([part for part, _ in taken]), np.array([n for _, n in taken])
    taken.clear()
    # Node i becomes group i, as a fragment's roots must, and the shared groups follow.
    groups, nodes = _groups_of(nodes), nodes.copy()
    order = np.argsort(~np.isin(groups, nodes["position"]), kind="stable")
    renumbered = np.argsort(order).astype(np.int32)
    for field in ("position", "missing_group"):
        nodes[field] = renumbered[np.searchsorted(groups, nodes[field])]
    group_of_row = np.repeat(np.tile(renumbered, len(sizes)), sizes.ravel())
    packed_rows = shard.all_rows().packed_rows[np.argsort(group_of_row, kind="stable")]
    fractions = shard.fractions[packed_rows & LOW] if len(shard.fractions) else shard.fractions
    starts = np.append(0, sizes.sum(axis=0)[order].cumsum())
    rows = Partition(NodeSamples(packed_rows, fractions), starts, stats)
    backend = MemoryBackend(fit, shard.cells.layout, len(shard), shard.weights, shard.targets, 1)
    first = Batch(TreeFragment.of_leaves(stats), rows, nodes)
    return as_one(Grower(backend, first, shows_progress=False).grow())
