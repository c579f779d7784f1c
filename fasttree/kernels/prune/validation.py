"""Scores a tree's nodes on rows that it was not grown on.

Most rows take one path, and their losses are summed per node. A row that a missing value shares
among branches is right or wrong only as a whole, so such rows are followed one by one.
"""

from typing import NamedTuple

from fasttree.arrays import Floats, Floats2D, Int32s, Ints
from fasttree.kernels.core.records import CLASS_TIE, LEAF
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.tree.routing import Walk, add_shares, follow

_LOSS_TIE = 1e-10
AS_LEAF, SQUARED, STOPPED, STOPPED_SQUARED = range(4)  # the rows of `losses`


class SharedRows(NamedTuple):
    """The held-out rows that go down several branches, and what is needed to classify them."""

    rows: Ints
    labels: Ints
    weights: Floats
    class_shares: Floats2D  # per node
    preference: Ints  # the classes, in the order in which they win a tie


class Visits(NamedTuple):
    """The shared rows that reach each node, and the portion of each that gets there."""

    starts: Ints  # per node, and the end
    positions: Ints  # in SharedRows
    portions: Floats


@kernel()
def sum_losses(
    ends: Ints,
    parents: Ints,
    answers: Floats,
    truths: Floats,
    weights: Floats,
    squared: bool,
    losses: Floats2D,
) -> None:
    """Adds to losses[AS_LEAF] each row's loss at every node on its path, were that node a leaf.

    STOPPED has the loss at the path's end alone. The other rows sum the squares of the losses.
    """
    for i in range(len(ends)):
        node = ends[i]
        while node >= 0:
            miss = answers[node] - truths[i]
            loss = miss * miss if squared else 1.0 if miss != 0.0 else 0.0
            for kind in range(0, 4 if node == ends[i] else 2, 2):
                losses[kind, node] += weights[i] * loss
                losses[kind + 1, node] += weights[i] * loss * loss
            node = parents[node]


@inline
def _loss(shared: SharedRows, position: int, shares: Floats) -> float:
    """Returns the row's weight if these class shares misclassify it, and otherwise 0."""
    most = 0.0
    for share in shares:
        most = max(most, share)
    for label in shared.preference:
        if shares[label] >= most - CLASS_TIE:
            return 0.0 if label == shared.labels[position] else shared.weights[position]
    return 0.0


@kernel()
def prune_by_losses(
    walk: Walk,
    columns: Int32s,
    parents: Ints,
    losses: Floats2D,
    shared: SharedRows,
    visits: Visits,
    top_down: bool,
    blended: Floats2D,
    trial: Floats2D,
) -> None:
    """Makes a node a leaf, or splits it, only where that strictly lowers the loss.

    Top down, walk.nodes starts as all leaves and `columns` has their tests. Bottom up, it starts
    as the whole tree. `blended` is zeros, with a row per shared row; `trial` has the same shape.
    """
    nodes, current = walk.nodes, losses[SQUARED]  # The squares are unused, so their row is free.
    copy(current, losses[AS_LEAF])
    for position in range(len(shared.rows)):
        add_shares(walk, shared.rows[position], 0, 1.0, shared.class_shares, blended[position])
    for step in range(len(nodes)):
        node_id = step if top_down else len(nodes) - 1 - step
        is_unreached = top_down and node_id > 0 and nodes[parents[node_id]]["column"] == LEAF
        if columns[node_id] == LEAF or is_unreached:
            continue
        node, as_split = nodes[node_id], losses[STOPPED, node_id]
        children = range(node["first_child"], node["first_child"] + node["n_children"])
        for child in children:
            as_split += current[child]
        before, after = (current[node_id], as_split) if top_down else (as_split, current[node_id])
        node_visits = range(visits.starts[node_id], visits.starts[node_id + 1])
        for visit in node_visits:
            position, portion = visits.positions[visit], visits.portions[visit]
            copy(trial[position], blended[position])
            for changed in range(2):  # Take the subtree's old shares out, and put the new ones in.
                node["column"] = columns[node_id] if top_down == (changed == 1) else LEAF
                row, signed = shared.rows[position], portion if changed else -portion
                add_shares(walk, row, node_id, signed, shared.class_shares, trial[position])
            before += _loss(shared, position, blended[position])
            after += _loss(shared, position, trial[position])
        improves = after < before * (1.0 - _LOSS_TIE)
        if improves:
            for visit in node_visits:
                copy(blended[visits.positions[visit]], trial[visits.positions[visit]])
        node["column"] = columns[node_id] if improves == top_down else LEAF
        if node["column"] != LEAF:
            current[node_id] = as_split


@kernel()
def sum_shared_losses(
    walk: Walk,
    shared: SharedRows,
    leaf_from: Ints,
    gone_from: Ints,
    changes: Floats2D,
    losses: Floats,
) -> None:
    """Adds the shared rows' losses to losses[step], for a sequence of ever smaller trees.

    A node is a leaf from step leaf_from[node], and gone from step gone_from[node].
    `changes` is a buffer for class shares at each step, and one more.
    """
    for position in range(len(shared.rows)):
        for step in range(len(changes)):
            clear(changes[step])
        for i in range(follow(walk, shared.rows[position], 0, 1.0)):
            node = walk.reached[i]
            first = 0 if walk.stops[i] else leaf_from[node]
            for k in range(changes.shape[1]):
                changes[first, k] += walk.portions[i] * shared.class_shares[node, k]
                changes[gone_from[node], k] -= walk.portions[i] * shared.class_shares[node, k]
        for step in range(len(losses)):
            losses[step] += _loss(shared, position, changes[step])
            for k in range(changes.shape[1]):
                changes[step + 1, k] += changes[step, k]
