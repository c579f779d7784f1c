"""Finds a binary tree's best subtree within a budget of leaves, by dynamic programming.

Each node has a run of `losses`: the least that its subtree can lose with 0, 1, 2... splits at most.
Without a budget, splits are not counted, and every run has one element.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from fasttree.arrays import Floats, Records, Stats2D
from fasttree.kernels.core.criteria import node_context, risk_of
from fasttree.kernels.core.records import LEAF, UNDECIDED, GrowingNodes, Routes, SplitParams
from fasttree.kernels.grow.frontier import priority_below
from fasttree.kernels.grow.node_buffer import NodeBuffer, copy_split
from fasttree.kernels.runtime.arrays import copy
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.split.subsets import penalty_for_levels
from fasttree.kernels.tree.freezing import heavier_branch

NO_BUDGET = -1
LISTED_NODE = np.dtype(
    [
        ("position", np.int64),  # It is this node of the tree.
        ("first_child", np.int64),  # This is a place in the list, or 0 for a leaf.
        ("priority", np.float64),
        ("first_loss", np.int64),
        ("n_losses", np.int64),
        ("n_splits", np.int64),  # Its subtree may have so many,
        ("copy", np.int64),  # and starts at this node of the result, or else at -1.
    ],
    align=True,
)
ListedNodes = Annotated[Records, LISTED_NODE]


class TreeArrays(NamedTuple):
    """A binary tree whose root is node 0."""

    nodes: GrowingNodes
    stats: Stats2D
    routes: Routes


@kernel()
def list_nodes(tree: TreeArrays, n_given: int, criterion: int, listed: ListedNodes) -> int:
    """Lists the nodes, parents first, with the priorities of their splits. Returns their number.

    The first `n_given` nodes were there before the tree grew by this criterion, and the splits
    among them have an infinite priority.
    """
    listed[0]["position"], listed[0]["priority"], n, i = 0, math.inf, 1, 0
    while i < n:
        entry, i = listed[i], i + 1
        position, priority = entry["position"], entry["priority"]
        first, entry["first_child"], entry["copy"] = tree.nodes[position]["first_child"], 0, -1
        if tree.nodes[position]["column"] == LEAF:
            entry["priority"] = -math.inf
            continue
        if first >= n_given:
            priority = priority_below(priority, criterion, tree.stats[position], tree.stats[first:])
        entry["first_child"], entry["priority"] = n, priority
        for branch in range(2):
            listed[n]["position"], listed[n]["priority"] = first + branch, priority
            n += 1
    return n


@kernel()
def place_losses(listed: ListedNodes, least_priority: float, most_splits: int) -> int:
    """Drops the splits of lower priority, and places the runs of losses. Returns their length."""
    n_losses = 0
    for i in range(len(listed) - 1, -1, -1):
        entry = listed[i]
        first = entry["first_child"] = entry["first_child"] * (entry["priority"] >= least_priority)
        n_below = listed[first]["n_losses"] + listed[first + 1]["n_losses"] if first else 1
        entry["first_loss"], entry["n_losses"] = n_losses, min(n_below, max(most_splits, 0) + 1)
        n_losses += entry["n_losses"]
    return n_losses


@kernel()
def copy_best_subtree(
    tree: TreeArrays,
    params: SplitParams,
    most_splits: int,
    least_gain: float,
    listed: ListedNodes,
    losses: Floats,
    pruned: NodeBuffer,
) -> None:
    """Copies the best subtree below the leaf that `pruned` starts with.

    Its loss is the last of `losses`. That has a penalty of `least_gain` for each split, so that the
    smaller tree wins a tie.
    """
    step = 0 if most_splits == NO_BUDGET else 1
    for i in range(len(listed) - 1, -1, -1):
        position, first = listed[i]["position"], listed[i]["first_child"]
        own, stats = losses[_run_of(listed, i)], tree.stats[position]
        as_leaf, penalty = risk_of(params.criterion, stats), least_gain
        if first and params.level_penalty:
            context, n_rows = node_context(params, stats, 0, True), stats[len(stats) - 1]
            penalty += penalty_for_levels(tree.nodes[position]["n_routes"], n_rows, params, context)
        for n_splits in range(len(own)):
            own[n_splits] = as_leaf
            if first and n_splits >= step:
                below = _best_division(listed, first, n_splits - step, losses)[0]
                own[n_splits] = min(as_leaf, below + penalty)

    listed[0]["copy"], listed[0]["n_splits"] = 0, listed[0]["n_losses"] - 1
    for i in range(len(listed)):
        entry, first = listed[i], listed[i]["first_child"]
        if entry["copy"] < 0:
            continue
        stats = tree.stats[entry["position"]]
        copy(pruned.stats[entry["copy"]], stats)
        if losses[entry["first_loss"] + entry["n_splits"]] >= risk_of(params.criterion, stats):
            continue
        old, new = tree.nodes[entry["position"]], pruned.nodes[entry["copy"]]
        copy_split(tree.nodes, tree.routes, entry["position"], entry["copy"], pruned)
        if old["missing_branch"] == UNDECIDED:
            children = tree.stats[old["first_child"] :]
            new["missing_branch"] = heavier_branch(children, params.is_regression)
        n_left = _best_division(listed, first, entry["n_splits"] - step, losses)[1]
        listed[first]["n_splits"] = n_left
        listed[first + 1]["n_splits"] = entry["n_splits"] - step - n_left
        for branch in range(2):
            listed[first + branch]["copy"] = new["first_child"] + branch


@inline
def _run_of(listed: ListedNodes, i: int) -> slice:
    return slice(listed[i]["first_loss"], listed[i]["first_loss"] + listed[i]["n_losses"])


@inline
def _best_division(
    listed: ListedNodes, first: int, n_splits: int, losses: Floats
) -> tuple[float, int]:
    """Returns the least loss of two siblings that share so many splits, and the first's share."""
    left, right = losses[_run_of(listed, first)], losses[_run_of(listed, first + 1)]
    least, best = math.inf, 0
    for n_left in range(max(n_splits - len(right) + 1, 0), min(n_splits + 1, len(left))):
        if left[n_left] + right[n_splits - n_left] < least:
            least, best = left[n_left] + right[n_splits - n_left], n_left
    return least, best
