"""Divides a large node's rows among its children."""

import numpy as np

from fasttree.arrays import Array
from fasttree.kernels.core.cells import N_LEVELS
from fasttree.kernels.core.records import (
    SHARED,
    BinnedData,
    NodeSamples,
    Partition,
    Roots,
    SplitInfo,
)
from fasttree.kernels.core.stats import TINY
from fasttree.kernels.grow.partition import partition
from fasttree.kernels.split.columns import child_seed

NO_ROWS = NodeSamples(np.empty(0, np.int64), np.empty(0))


def shares_rows(binned: BinnedData, histogram: Array, split: SplitInfo) -> bool:
    node = split.node[0]
    return bool(
        node["missing_branch"] == SHARED
        and histogram[binned.bin_offsets[node["column"] + 1] - 1, -1] > 0
    )


def divide(
    binned: BinnedData, split: SplitInfo, shares: bool, samples: NodeSamples, n_classes: int
) -> Partition:
    """The family is still to be settled."""
    n_children = int(split.node["n_children"][0])
    children = Partition(
        rows=NodeSamples(np.empty_like(samples.packed_rows), np.empty_like(samples.fractions)),
        starts=np.zeros(n_children + 2, np.int64),
        stats=np.zeros((n_children + 1, n_classes + 1)),
        shares=np.ones(n_children),
        grows=np.empty(n_children, bool),
    )
    n_codes = int(binned.layout[split.node["column"][0], N_LEVELS]) + 1
    by_code, groups = (
        np.empty(max(n_codes, 256), np.int32),
        np.empty(len(samples.packed_rows), np.int32),
    )
    partition(binned, split, shares, samples, by_code, groups, children)
    return children


def roots_of(children: Partition, branches: Array, depth: int, parent_seed: int) -> Roots:
    starts, fields = children.starts, np.full((len(branches), 4), depth)
    fields[:, 0], fields[:, 1] = starts[branches], starts[branches + 1]
    fields[:, 3] = child_seed(parent_seed, branches)  # type: ignore[arg-type]
    shared = part_of(children.rows, starts[-2], starts[-1])
    return Roots(children.rows, fields, children.stats[branches], shared, children.shares[branches])


def part_of(samples: NodeSamples, start: int, stop: int) -> NodeSamples:
    return NodeSamples(samples.packed_rows[start:stop], samples.fractions[start:stop])


def with_shared(own: NodeSamples, shared: NodeSamples, share: float) -> NodeSamples:
    """A large node's own rows, then those that it shares. Siblings keep one copy until now."""
    if len(shared.packed_rows) == 0:
        return own
    portions = np.maximum(fractions_of(shared) * share, TINY)
    return NodeSamples(
        np.concatenate([own.packed_rows, shared.packed_rows]),
        np.concatenate([fractions_of(own), portions]),
    )


def fractions_of(samples: NodeSamples) -> Array:
    return samples.fractions if len(samples.fractions) else np.ones(len(samples.packed_rows))
