"""Defines the records that kernels share.

A search for a split works on *items*. An item is one row, or a *lump*: the rows of one class in a
run of bins that need not be told apart. An *entry* is an item's place in a sorted column.
"""

from typing import Annotated, NamedTuple

import numpy as np

from fasttree.arrays import (
    Bytes2D,
    Codes2D,
    Floats,
    Floats2D,
    Int32s,
    Ints,
    Ints2D,
    Layout,
    Mask,
    Records,
    Stats2D,
)

BY_GAIN, BY_RATIO, BY_C45 = range(3)  # These are the ways in which a node picks a column.

# Two 32-bit numbers travel in one int64. A packed row is label << 32 | row, which saves looking the
# label up. An entry is rank << 32 | item, where equal values share a rank and missing ones go last.
LOW = 0xFFFFFFFF
MISSING_RANK = 0x7FFFFFFF

CLASS_TIE = 1e-10  # Class shares this close are equal but for rounding.

LEAF = -1  # A leaf has this as its column.
SHARED = -1  # With this missing_branch, every branch takes a share of a row that has no value.
UNDECIDED = -2  # A growing node has this missing_branch if no missing value reached it.

_NODE_FIELDS = [
    ("threshold", np.float64),  # Branch 0 takes the numbers up to and including this.
    ("column", np.int32),
    ("missing_branch", np.int32),
    ("first_child", np.int32),  # Siblings are neighbours.
    ("n_children", np.int32),
    ("first_route", np.int32),  # A categorical split is a run of routes, sorted by level.
    ("n_routes", np.int32),
]
NODE = np.dtype(_NODE_FIELDS, align=True)
# While a tree grows, a numeric split lies between two values: `threshold` and `above`.
GROWING_NODE = np.dtype([*_NODE_FIELDS, ("above", np.float64)], align=True)
ROUTE = np.dtype([("level", np.int32), ("branch", np.int32)], align=True)
Nodes = Annotated[Records, NODE]
GrowingNodes = Annotated[Records, GROWING_NODE]
Routes = Annotated[Records, ROUTE]

# A pending node is a leaf that may still be split.
PENDING_NODE = np.dtype(
    [
        ("position", np.int64),  # It is this node of its fragment,
        ("parent", np.int64),  # and the child of this one.
        ("depth", np.int64),
        ("seed", np.int64),
        ("start", np.int64),  # Its own rows start here in its RowStore.
        ("n_rows", np.int64),  # The shared rows are included.
        ("shared_start", np.int64),  # The rows that it shares with its siblings start here,
        ("missing_group", np.int64),  # or on Dask are this group of each shard's Partition.
        ("n_shared", np.int64),  # They are so many,
        ("share", np.float64),  # and it takes this fraction of each.
        ("histogram", np.int64),  # This is a position in a HistogramPool, or NO_HISTOGRAM.
        ("priority", np.float64),  # Best-first growth takes the highest first.
        ("thread", np.int32),  # This thread put it in the queue.
        ("is_whole", np.bool_),  # None of its rows is a fraction.
        ("is_fine", np.bool_),  # It is counted in the finer bins.
        ("is_deferred", np.bool_),  # It is left for the next call of the kernel.
    ],
    align=True,
)
NO_HISTOGRAM = -1
PendingNodes = Annotated[Records, PENDING_NODE]

# BinnedData.bins has one of these dtypes. The last is for rows fetched from a table in parts.
COARSE_BINS, FINE_BINS, FETCHED_BINS = np.uint8, np.uint16, np.uint32


class SplitParams(NamedTuple):
    """An algorithm's settings and limits, in the form that kernels read."""

    criterion: int
    is_regression: bool
    selection: int = BY_GAIN
    multiway: bool = False  # Each level gets a branch, instead of joining one of two subsets.
    share_missing: bool = False  # Missing values go down every branch, not to the better side.
    max_depth: int = 1
    min_split_rows: float = 0.0
    min_leaf_rows: float = 0.0
    min_leaf_weight: float = 0.0
    min_gain: float = 0.0  # It is a fall in cost, as criteria.py defines that.
    max_features: int = 1
    max_branches: int = 2
    averaged: Mask = np.empty(0, bool)  # These columns count towards the average gain.
    logs: Floats = np.empty(0)  # For entropy, this has x log x at each whole number x.
    unit_weights: Floats = np.empty(0)  # If classes have these, a split needs over one unit in all.
    level_penalty: float = 0.0  # A subset of many levels must gain so many bits more for each.
    scales: Floats = np.empty(0)  # If columns have these, the widest scaled margin wins a tie.
    c45_weight: float = 0.0  # C4.5 wants at least two branches to have this weight.
    n_classes: int = 1  # So many classes have weight. Only C4.5 reads it.


class BinnedData(NamedTuple):
    """A table in which every value has been given a bin.

    In a histogram, column j has bins bin_offsets[j] to bin_offsets[j + 1], the last of them for
    missing values. A numeric bin holds the values above the previous bin's edge, up to its own.
    Each level is its own bin, except in a *wide* column, which has too many and gets one for all.
    A *bundle* is a column of `bins`. Categorical columns with few levels share a bundle, so that
    one increment counts them all. Any other column has one to itself.
    """

    layout: Layout
    bins: Codes2D  # It is indexed by [row, bundle].
    bundle_of: Ints  # It gives each column's bundle.
    bin_of: Bytes2D  # [column, bundle's value] gives the bin, where each level is its own bin.
    bundle_offsets: Ints  # They are like bin_offsets, in a list of all values of all bundles.
    bin_offsets: Ints
    edges: Floats  # Each bin has its upper edge here.
    is_single_valued: Mask  # These bins can hold one value only.
    weights: Floats  # Each row has one. It is empty when all are 1.
    targets: Floats  # Each row has one. It is empty when the target is a class.


class NodeSamples(NamedTuple):
    """The rows of one node."""

    packed_rows: Ints
    fractions: Floats  # The node has so much of each row. It is empty when all are whole.


class RowStore(NamedTuple):
    """The rows of pending nodes. A start beyond the end of `front` points into `back`.

    The halves are equally long, and a split moves its rows to the same place in the other one.
    """

    front: NodeSamples
    back: NodeSamples


class Partition(NamedTuple):
    """Rows that have been divided into groups.

    The children of a split have neighbouring groups. One more group follows them, for the rows that
    a missing value sends down every branch.
    """

    samples: NodeSamples
    starts: Ints  # Group g is samples[starts[g] : starts[g + 1]].
    stats: Stats2D  # There is a row for each group.


class Items(NamedTuple):
    """The rows and lumps that entries point to. Each array has an element per item."""

    labels: Int32s
    weights: Floats
    sizes: Floats  # An item stands for so many rows.
    deviations: Floats  # A numeric target lies this far above the node's mean.


class SplitInfo(NamedTuple):
    """The best split found so far."""

    node: GrowingNodes  # It holds one node.
    routes: Routes
    cut: Ints  # These are the two entries on either side of a threshold.


class Scratch(NamedTuple):
    """The buffers for scoring the columns of one node. From `gains` on, they are per column."""

    costs: Floats2D  # sweeps.py names its rows.
    keys: Ints2D  # sorting.py names its rows.
    groups: Stats2D  # It has a row for each level that occurs in the node, called a group.
    levels: Ints  # It gives the level of each group.
    sums: Stats2D  # It has a row for each subset of the groups.
    gains: Floats
    split_costs: Floats  # This is split information times weight, the divisor of a gain ratio.
    margins: Floats  # The values on either side of the threshold are so far apart, up to 1.
    draws: Ints  # The column is tried in this round: see draw_columns.
