"""The records that kernels share."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import Array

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
    """A node's rows, grouped by branch. The last group has gaps and is shared by all branches."""

    rows: NodeSamples
    starts: Array  # of each group, and the end
    stats: Array  # per branch, with its share of the gaps; then the gaps alone
    shares: Array  # per branch
    grows: Array  # per branch: no rule stops it from being split


class Roots(NamedTuple):
    """Small nodes whose subtrees are to be grown."""

    rows: NodeSamples
    fields: Array  # per root: the start and stop of its rows, its depth and its seed
    stats: Array
    shared: NodeSamples  # rows with gaps, of which each root has a share
    shares: Array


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
    """The work of a kernel that searches for splits: the cells and slots, for each class."""
    n_cells = len(call.binned.bins) * len(call.binned.layout)
    return (n_cells + len(call.binned.edges)) * call.scratch.sums.shape[1]
