"""What workers do in a fit. Each step takes one shard, and the partition of that shard's rows."""

from itertools import accumulate, pairwise

import numpy as np

from fasttree.arrays import MEAN, Codes, Floats, Histogram, Ints, Mask, Records, Stats
from fasttree.grow.batches import Batch, store_of, unshared
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment, as_one
from fasttree.grow.grower import Grower
from fasttree.grow.memory import MemoryBackend
from fasttree.histogram.binning import bin_table, single_column_data
from fasttree.histogram.counting import NO_SAMPLES, count_rows
from fasttree.kernels.core.cells import FLOAT64, STORAGE
from fasttree.kernels.core.records import LOW, BinnedData, NodeSamples, Partition, RowStore
from fasttree.kernels.core.team import alone
from fasttree.kernels.grow.buffers import counting_buffers, partition_buffers
from fasttree.kernels.grow.partition import partition_nodes
from fasttree.kernels.grow.rows import summarise
from fasttree.kernels.histogram.nodes import count_samples, samples_of
from fasttree.partitioned.picking import NodeRows
from fasttree.partitioned.shards import Shard


def bin_shard(fit: FitContext, edges: list[Floats], max_bins: int, shard: Shard) -> BinnedData:
    """Bins a shard. Its addresses cannot travel, so `_with_cells` adds them where it is used."""
    layout, none = shard.cells.layout, np.empty(0)
    binned = bin_table(
        layout, len(shard), fit.n_codes, fit.with_missing, none, none, max_bins, 1, edges
    )
    return binned._replace(layout=layout[:0].copy())


def _with_cells(bins: BinnedData, shard: Shard) -> BinnedData:
    return bins._replace(layout=shard.cells.layout, weights=shard.weights, targets=shard.targets)


def root_partition(n_stats: int, shard: Shard, samples: NodeSamples | None = None) -> Partition:
    samples, stats = samples or shard.all_rows(), np.zeros(n_stats)
    summarise(samples, shard.weights, shard.targets, stats)
    n_rows = len(samples.packed_rows)
    return Partition(samples, np.array([0, n_rows, n_rows]), stats[None])


def _located(rows: Partition, nodes: Records) -> tuple[RowStore, Records]:
    """Finds the nodes' rows in a partition. Those that share some get copies."""
    nodes, starts = nodes.copy(), rows.starts
    own, missing = nodes["position"], nodes["missing_group"]
    nodes["start"], nodes["shared_start"] = starts[own], starts[missing]
    nodes["n_shared"] = starts[missing + 1] - starts[missing]
    nodes["n_rows"] = starts[own + 1] - starts[own] + nodes["n_shared"]
    return unshared(RowStore(rows.samples, NO_SAMPLES), nodes)


def locate(nodes: Records, shard: Shard, rows: Partition, bins: BinnedData) -> NodeRows:
    return NodeRows(shard, _with_cells(bins, shard), *_located(rows, nodes))


def count(
    nodes: Records,
    stats: Stats,
    wide: dict[int, int],
    shard: Shard,
    rows: Partition,
    bins: BinnedData,
) -> Histogram:
    """Counts each node's bins, and below them the levels of the `wide` columns."""
    binned, (store, nodes) = _with_cells(bins, shard), _located(rows, nodes)
    ends = list(accumulate((n_levels + 1 for n_levels in wide.values()), initial=len(bins.edges)))
    histograms = np.empty((len(nodes), ends[-1], stats.shape[1]))
    buffers = counting_buffers(binned, stats.shape[1])
    for i, histogram in enumerate(histograms):
        samples = samples_of(store, nodes[i])
        count_samples(binned, samples, stats[i, MEAN], buffers, histogram[: ends[0]])
        taken = shard.take(samples, list(wide)) if wide else shard
        for j, (start, stop) in enumerate(pairwise(ends)):
            codes = np.minimum(taken.cells.column(j), stop - start - 1, dtype=np.uint32)
            histogram[start:stop] = _count_levels(taken, codes, stop - start, stats[i])
    return histograms


def _count_levels(shard: Shard, codes: Codes, n_bins: int, stats: Stats) -> Histogram:
    """Counts all of a shard's rows by their codes. `stats` is the node's."""
    layout = np.zeros((1, 4), np.int64)  # No cell is read, so a placeholder will do.
    layout[:, STORAGE] = FLOAT64
    binned = single_column_data(layout, codes, n_bins, shard.weights, shard.targets)
    return count_rows(binned, shard.all_rows(), stats, 1)


def partition(
    nodes: Records,
    splits: TreeFragment,
    shares_rows: Mask,
    shard: Shard,
    rows: Partition,
    bins: BinnedData,
) -> Partition:
    binned, (store, nodes) = _with_cells(bins, shard), _located(rows, nodes)
    n_rows = nodes["n_rows"].sum()
    fractions = np.ones(n_rows if len(store.front.fractions) else 0)
    starts = np.zeros(len(splits.nodes) + 1, np.int64)
    samples = NodeSamples(np.empty(n_rows, np.int64), fractions)
    result = Partition(samples, starts, np.zeros(splits.stats.shape))
    buffers = partition_buffers(binned, nodes["n_rows"].max(), alone())
    partition_nodes(binned, store, nodes, splits.nodes, splits.routes, shares_rows, buffers, result)
    return result


def _groups_of(nodes: Records) -> Ints:
    return np.union1d(nodes["position"], nodes["missing_group"])


def take(nodes: Records, shard: Shard, rows: Partition) -> tuple[Shard, Ints] | None:
    """Copies out the groups of rows that the nodes need. Also returns the size of each."""
    groups = _groups_of(nodes)
    sizes = rows.starts[groups + 1] - rows.starts[groups]
    if not sizes.any():
        return None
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
    if len(fractions) == 0 and not nodes["is_whole"].all():
        fractions = np.ones(len(shard))
    starts = np.append(0, sizes.sum(axis=0)[order].cumsum())
    rows = Partition(NodeSamples(packed_rows, fractions), starts, stats)
    backend = MemoryBackend(
        fit, shard.cells.layout, len(shard), shard.weights, shard.targets, 1, [len(shard)]
    )
    store, nodes = _located(rows, nodes)
    first = Batch(TreeFragment.of_leaves(stats), store_of(store.front), nodes)
    return as_one(Grower(backend, first, shows_progress=False).grow())
