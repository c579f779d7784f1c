"""The steps that the grower takes for a whole batch of large nodes in one call."""

from fasttree.arrays import HISTOGRAM_TYPES, Floats, Histogram, Histograms, Ints, Stats2D
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import (
    COARSE_BINS,
    FETCHED_BINS,
    FINE_BINS,
    LEAF,
    SHARED,
    BinnedData,
    GrowingNodes,
    NodeBatch,
    Partition,
    PendingNodes,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.stats import TINY, share_missing_rows
from fasttree.kernels.grow.node_buffer import NodeBuffer, add_leaf, start_fragment, store_split
from fasttree.kernels.grow.partition import PartitionBuffers, partition_node
from fasttree.kernels.histogram.nodes import fraction_of, n_inexact, samples_of
from fasttree.kernels.runtime.arrays import copy_rows
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.split.best_split import TOO_MANY, SearchBuffers, choose_split
from fasttree.kernels.split.columns import child_seed


@kernel(binned=[COARSE_BINS, FINE_BINS], histograms=HISTOGRAM_TYPES, coarse=[COARSE_BINS])
def split_nodes(
    binned: BinnedData,
    params: SplitParams,
    batch: NodeBatch,
    histograms: Histograms,
    histogram: Histogram,
    search: SearchBuffers,
    coarse: BinnedData,
    dividing: PartitionBuffers,
    grown: NodeBuffer,
) -> bool:
    """Writes a fragment that starts with the batch's nodes, each with its best split.

    Each node is partitioned at once, while its rows are in the cache. That reads `coarse`, even if
    the search reads finer bins. Returns False as soon as a node turns out to need finer ones.
    `histogram` is a buffer for the node in hand.
    """
    start_fragment(batch.stats, grown)
    for i in range(len(batch.nodes)):
        node, samples = batch.nodes[i], samples_of(batch, i)
        copy_rows(histogram, histograms[node["histogram"]])
        inexact = n_inexact(binned, samples)
        column = choose_split(
            binned, params, histogram, batch.stats[i], samples, inexact, node["seed"], search
        )
        if column == TOO_MANY:
            return False
        if column != LEAF:
            add_split(binned, histogram, search.split, batch.nodes, i, grown)
            partition_node(coarse, batch, i, grown.nodes[i], grown.routes, dividing)
    return True


@kernel(binned=[COARSE_BINS, FETCHED_BINS])
def add_split(
    binned: BinnedData,
    histogram: Histogram,
    split: SplitInfo,
    nodes: PendingNodes,
    i: int,
    grown: NodeBuffer,
) -> None:
    """Stores the split of pending node i."""
    store_split(split, i, grown)
    # The group of shared rows gets a leaf that no path reaches, so that nodes and groups have the
    # same positions.
    add_leaf(grown)
    missing = histogram[binned.bin_offsets[split.node[0]["column"] + 1] - 1]
    nodes[i]["shares_rows"] = split.node[0]["missing_branch"] == SHARED and missing[-1] > 0.0


@kernel()
def list_children(
    params: SplitParams,
    parents: PendingNodes,
    splits: GrowingNodes,
    starts: Ints,
    stats: Stats2D,
    shares: Floats,
    children: PendingNodes,
) -> int:
    """Writes the children that may be split as pending nodes, and returns their number.

    It also adds the shared rows to the children's stats, so they must cover the whole table.
    `shares` is a buffer with a float for each group.
    """
    n = 0
    for i in range(len(parents)):
        if splits[i]["column"] == LEAF:
            continue
        parent, first = parents[i], int(splits[i]["first_child"])
        missing = first + splits[i]["n_children"]
        n_shared = starts[missing + 1] - starts[missing]
        if n_shared:
            share_missing_rows(stats[first : missing + 1], shares)
        for position in range(first, missing):
            if not may_split(params, stats[position], parent["depth"] + 1):
                continue
            child = children[n]
            child["position"], child["parent"], child["depth"] = position, i, parent["depth"] + 1
            child["missing_group"], child["n_shared"] = missing, n_shared
            child["share"] = shares[position - first] if n_shared else 1.0
            child["n_rows"] = starts[position + 1] - starts[position] + n_shared
            child["seed"] = child_seed(parent["seed"], position - first)
            child["priority"] = parent["priority"]
            child["is_whole"] = parent["is_whole"] and n_shared == 0
            n += 1
    return n


@kernel()
def gather_samples(partition: Partition, batch: NodeBatch) -> None:
    """Copies into the batch each node's group, followed by its share of the shared rows."""
    packed_rows, fractions = batch.samples
    for i in range(len(batch.nodes)):
        node, n = batch.nodes[i], batch.starts[i]
        for is_shared in range(2):
            group = node["missing_group"] if is_shared else node["position"]
            share = node["share"] if is_shared else 1.0
            for k in range(partition.starts[group], partition.starts[group + 1]):
                packed_rows[n] = partition.samples.packed_rows[k]
                fractions[n] = max(fraction_of(partition.samples, k) * share, TINY)
                n += 1
