"""Turns the children of a split into pending nodes, and gives them the rows that they share."""

from typing import Any

from fasttree.arrays import Floats, Histogram, Stats2D
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import (
    FETCHED_BINS,
    LEAF,
    NO_HISTOGRAM,
    SHARED,
    BinnedData,
    GrowingNodes,
    NodeSamples,
    Partition,
    PendingNodes,
    RowStore,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.stats import TINY, share_missing_rows
from fasttree.kernels.grow.frontier import note_split, priority_below
from fasttree.kernels.grow.node_buffer import NodeBuffer, add_leaf, store_split
from fasttree.kernels.histogram.nodes import fraction_of, rows_at
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.split.columns import child_seed


@inline
def shares_rows(binned: BinnedData, histogram: Histogram, split: SplitInfo) -> bool:
    """Tells whether a split leaves rows that go down every branch."""
    missing = histogram[binned.bin_offsets[split.node[0]["column"] + 1] - 1]
    return bool(split.node[0]["missing_branch"] == SHARED and missing[-1] > 0.0)


@kernel(binned=[FETCHED_BINS])
def add_split(
    binned: BinnedData, histogram: Histogram, split: SplitInfo, position: int, grown: NodeBuffer
) -> bool:
    """Stores a split whose rows are yet to be partitioned, and tells whether it shares some."""
    store_split(split, position, grown)
    # The group of shared rows gets a leaf that no path reaches, so that nodes and groups have the
    # same positions.
    add_leaf(grown)
    return shares_rows(binned, histogram, split)


@helper
def add_children(
    params: SplitParams,
    parent: Any,
    position: int,
    first_child: int,
    groups: Partition,
    shares: Floats,
    children: PendingNodes,
) -> int:
    """Writes the children that may be split as pending nodes, and returns their number.

    `groups` are those of the parent alone, which is at `position`. The shared rows are added to the
    children's stats, so these must cover the whole table. `shares` is a buffer.
    """
    n, starts, missing = 0, groups.starts, len(groups.stats) - 1
    n_shared = starts[missing + 1] - starts[missing]
    if n_shared:
        share_missing_rows(groups.stats, shares)
    for branch in range(missing):
        if not may_split(params, groups.stats[branch], parent["depth"] + 1):
            continue
        child = children[n]
        child["position"], child["parent"] = first_child + branch, position
        child["missing_group"], child["n_shared"] = first_child + missing, n_shared
        child["start"], child["shared_start"] = starts[branch], starts[missing]
        child["share"] = shares[branch] if n_shared else 1.0
        child["n_rows"] = starts[branch + 1] - starts[branch] + n_shared
        child["depth"], child["seed"] = parent["depth"] + 1, child_seed(parent["seed"], branch)
        child["priority"], child["histogram"] = parent["priority"], NO_HISTOGRAM
        child["is_whole"] = parent["is_whole"] and n_shared == 0
        child["is_fine"] = child["is_deferred"] = False
        n += 1
    return n


@kernel()
def list_children(
    params: SplitParams,
    parents: PendingNodes,
    stats: Stats2D,
    splits: GrowingNodes,
    partition: Partition,
    frontier: Floats,
    shares: Floats,
    children: PendingNodes,
) -> int:
    """Runs `add_children` for every split. The partition has a group for each node of `splits`."""
    n = 0
    for i in range(len(parents)):
        if splits[i]["column"] != LEAF:
            first = int(splits[i]["first_child"])
            stop = first + splits[i]["n_children"] + 1
            groups = Partition(
                partition.samples, partition.starts[first : stop + 1], partition.stats[first:stop]
            )
            start = n
            n += add_children(params, parents[i], i, first, groups, shares, children[n:])
            if len(frontier):
                priority = priority_below(
                    parents[i]["priority"], params.criterion, stats[i], groups.stats
                )
                note_split(frontier, priority)
                for child in children[start:n]:
                    child["priority"] = priority
    return n


@kernel()
def gather_samples(store: RowStore, nodes: PendingNodes, gathered: NodeSamples) -> None:
    """Copies each node's own rows, followed by its share of the shared ones, and moves it there."""
    n = 0
    for node in nodes:
        own = rows_at(store, node["start"], node["n_rows"] - node["n_shared"], False)
        shared = rows_at(store, node["shared_start"], node["n_shared"], False)
        node["start"], node["n_shared"] = n, 0
        for samples, share in ((own, 1.0), (shared, node["share"] + 0.0)):
            for i in range(len(samples.packed_rows)):
                gathered.packed_rows[n] = samples.packed_rows[i]
                gathered.fractions[n] = max(fraction_of(samples, i) * share, TINY)
                n += 1
