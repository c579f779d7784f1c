"""The records that kernels share."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import Array, Ints, Records, Stats

BY_GAIN, BY_RATIO, BY_C45 = range(3)  # how a node picks among its columns

# Two 32-bit numbers travel in one int64. A node's *members* are label << 32 | row, which saves
# looking the label up. A sorted column's *entries* are rank << 32 | item, with gaps ranked last.
LOW = 0xFFFFFFFF
MISSING_RANK = 0x7FFFFFFF

CLASS_TIE = 1e-10  # class shares this close are equal but for rounding

LEAF = -1  # as a node's column
SHARED = -1  # as a node's missing_branch: every branch takes a share of the row
UNDECIDED = -2  # the same, while a tree grows: no gap reached the node

_NODE_FIELDS = [
    ("threshold", np.float64),  # branch 0 takes numbers up to this
    ("column", np.int32),
    ("missing_branch", np.int32),
    ("first_child", np.int32),  # siblings are neighbours
    ("n_children", np.int32),
    ("first_route", np.int32),  # a categorical test is a run of routes, sorted by level
    ("n_routes", np.int32),
]
NODE = np.dtype(_NODE_FIELDS, align=True)
# While a tree grows, a cut lies between two values: `threshold` and `above`.
GROWING_NODE = np.dtype([*_NODE_FIELDS, ("above", np.float64)], align=True)
ROUTE = np.dtype([("level", np.int32), ("branch", np.int32)], align=True)

# A pending node is a leaf that may still be split.
PENDING_NODE = np.dtype(
    [
        ("position", np.int64),  # It is this node of its fragment, and this group of its Partition.
        ("missing_group", np.int64),  # It shares the rows of this group with its siblings,
        ("n_shared", np.int64),  # which are so many,
        ("share", np.float64),  # and takes this fraction of each.
        ("n_rows", np.int64),  # The shared rows are included.
        ("depth", np.int64),
        ("seed", np.int64),
        ("parent", np.int64),  # This is a position in the same fragment.
        ("histogram", np.int64),  # This is a position among the histograms of its batch.
        ("priority", np.float64),  # Best-first growth takes the highest first.
        ("is_whole", np.bool_),  # None of its rows is a fraction.
        ("shares_rows", np.bool_),  # The split that was found for it leaves rows to be shared.
    ],
    align=True,
)


class SplitParams(NamedTuple):
    """What an algorithm and its limits come to."""

    criterion: int
    is_regression: bool
    selection: int = BY_GAIN
    multiway: bool = False  # a branch per level, not two subsets
    share_missing: bool = False  # gaps go down every branch, not to the better side
    max_depth: int = 1
    min_split_rows: float = 0.0
    min_leaf_rows: float = 0.0
    min_leaf_weight: float = 0.0
    min_gain: float = 0.0  # in units of impurity.cost
    max_features: int = 1
    max_branches: int = 2
    averaged: Array = np.empty(0, bool)  # per column: it counts towards the average gain
    logs: Array = np.empty(0)  # x log x of whole numbers, for entropy
    unit_weights: Array = np.empty(0)  # per class; if given, a node needs over one unit to split
    charges_subsets: bool = False  # a subset of many levels must gain more
    scales: Array = np.empty(
        0
    )  # per column; if given, tied columns are told apart by their margins
    # C4.5 only.
    c45_weight: float = 0.0  # that two branches must have
    n_classes: int = 1  # that have weight


class BinnedData(NamedTuple):
    """A table with a bin for every cell, in a *byte*: a wider integer, if there are more bins.

    Column j owns slots bin_offsets[j] to bin_offsets[j + 1]: one per bin, then one for gaps.
    A numeric bin holds the values above the previous slot's edge, up to its own.
    A category is its own bin; a column with too many for a byte has one bin for them all.
    Categorical columns with few levels share a byte, so that one increment counts them all.
    """

    layout: Array
    bins: Array  # [row, byte]
    bundle_of: Array  # per column
    bin_of: Array  # [column, value of its byte]; set only where a category is its own bin
    bundle_offsets: Array  # per byte and one more, in a table with a place for each of its values
    bin_offsets: Array
    edges: Array  # per slot
    is_single_valued: Array  # per slot: it can hold one value only
    weights: Array  # per row; empty when all are 1
    targets: Array  # per row; empty when the target is a class


class NodeSamples(NamedTuple):
    """The rows of one node."""

    packed_rows: Array
    fractions: Array  # per member; empty when all are whole


class Partition(NamedTuple):
    """The rows of a tree fragment, in a group for each node.

    The children of a split have neighbouring groups. One more group follows them, for the rows that
    a missing value sends down every branch.
    """

    samples: NodeSamples
    starts: Ints  # Group g is samples[starts[g] : starts[g + 1]].
    stats: Stats  # There is a row for each group.


class NodeBatch(NamedTuple):
    """Pending nodes together with their rows."""

    nodes: Records  # The dtype is PENDING_NODE.
    stats: Stats
    samples: NodeSamples
    starts: Ints  # Node i has samples[starts[i] : stops[i]].
    stops: Ints


class Items(NamedTuple):
    """What a sorted column's entries point to: rows, or lumps of rows of one class."""

    labels: Array
    weights: Array
    sizes: Array  # in rows
    deviations: Array  # of a numeric target, from the node's mean


class SplitInfo(NamedTuple):
    """The best split so far."""

    node: Array  # one GROWING_NODE
    routes: Array
    cut: Array  # the entries on either side of a numeric cut


class Scratch(NamedTuple):
    """Room for scoring one column of one node."""

    costs: Array  # the rows of floats that sweeps.py names
    keys: Array  # the rows of integers that sorting.py names
    groups: Array  # stats per level
    levels: Array  # the level of each group
    sums: Array  # stats per subset of groups
    gains: Array  # per column
    split_costs: Array  # per column: split information times weight, when a ratio is wanted
    margins: Array  # per column: how far its cut is from the values beside it, up to 1
    draws: Array  # per column: the round in which it is tried


def split_work(call: Any) -> int:
    """Estimates the steps of a kernel that searches for splits: each cell and bin, per class."""
    n_cells = len(call.binned.bins) * len(call.binned.layout)
    stats = call.batch.stats if hasattr(call, "batch") else call.stats
    return (n_cells + len(call.binned.edges)) * int(stats.shape[-1])
