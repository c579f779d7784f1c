"""Judges a tree's nodes by rows that it was not grown on.

Most rows take one path, and their losses are summed per node. A row that a gap shares among
branches is right or wrong only as a whole, so those are followed one by one.
"""

from typing import NamedTuple

from fasttree.arrays import Array
from fasttree.kernels.core.records import CLASS_TIE, LEAF
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.jit import inline, kernel
from fasttree.kernels.tree.routing import Walk, add_shares, follow

_LOSS_TIE = 1e-10
AS_LEAF, SQUARED, STOPPED, STOPPED_SQUARED = range(4)  # the rows of `losses`


class SharedRows(NamedTuple):
    rows: Array
    labels: Array
    weights: Array
    class_shares: Array  # per node
    preference: Array


class Visits(NamedTuple):
    """Which shared rows reach each node."""

    starts: Array  # per node, and the end
    positions: Array  # in SharedRows
    portions: Array


@kernel(lambda call: 8 * len(call.ends))
def sum_losses(
    ends: Array,
    parents: Array,
    answers: Array,
    truths: Array,
    weights: Array,
    squared: bool,
    losses: Array,
) -> None:
    """Adds to losses[AS_LEAF] each row's loss at every node on its path, were that node a leaf.

    STOPPED has the loss at the path's end alone. The other rows sum the squares of the losses.
    """
    for i in range(len(ends)):
        place = ends[i]
        while place >= 0:
            miss = answers[place] - truths[i]
            loss = miss * miss if squared else 1.0 if miss != 0.0 else 0.0
            for kind in range(0, 4 if place == ends[i] else 2, 2):
                losses[kind, place] += weights[i] * loss
                losses[kind + 1, place] += weights[i] * loss * loss
            place = parents[place]


@inline
def _loss(shared: SharedRows, position: int, shares: Array) -> float:
    most = 0.0
    for share in shares:
        most = max(most, share)
    for label in shared.preference:
        if shares[label] >= most - CLASS_TIE:
            return 0.0 if label == shared.labels[position] else shared.weights[position]
    return 0.0


@kernel(lambda call: len(call.parents) + 8 * call.blended.size)
def prune_by_losses(
    walk: Walk,
    columns: Array,
    parents: Array,
    losses: Array,
    shared: SharedRows,
    visits: Visits,
    top_down: bool,
    blended: Array,
    trial: Array,
) -> None:
    """Makes a node a leaf, or splits it, only where that strictly lowers the loss.

    Top down, walk.nodes starts as all leaves and `columns` has their tests. Bottom up, it starts
    as the whole tree. `blended` is zeros, with a row per shared row; `trial` is room like it.
    """
    nodes, current = walk.nodes, losses[SQUARED]  # the squares are not needed here
    copy(current, losses[AS_LEAF])
    for position in range(len(shared.rows)):
        add_shares(walk, shared.rows[position], 0, 1.0, shared.class_shares, blended[position])
    for step in range(len(nodes)):
        place = step if top_down else len(nodes) - 1 - step
        cut_off = top_down and place > 0 and nodes[parents[place]]["column"] == LEAF
        if columns[place] == LEAF or cut_off:
            continue
        node, as_split = nodes[place], losses[STOPPED, place]
        children = range(node["first_child"], node["first_child"] + node["n_children"])
        for child in children:
            as_split += current[child]
        before, after = (current[place], as_split) if top_down else (as_split, current[place])
        own = range(visits.starts[place], visits.starts[place + 1])
        for visit in own:
            position, portion = visits.positions[visit], visits.portions[visit]
            copy(trial[position], blended[position])
            for changed in range(2):
                node["column"] = columns[place] if top_down == (changed == 1) else LEAF
                signed = portion if changed else -portion
                add_shares(
                    walk, shared.rows[position], place, signed, shared.class_shares, trial[position]
                )
            before += _loss(shared, position, blended[position])
            after += _loss(shared, position, trial[position])
        improves = after < before * (1.0 - _LOSS_TIE)
        if improves:
            for visit in own:
                copy(blended[visits.positions[visit]], trial[visits.positions[visit]])
        node["column"] = columns[place] if improves == top_down else LEAF
        if node["column"] != LEAF:
            current[place] = as_split


@kernel(lambda call: len(call.shared.rows) * call.changes.size)
def sum_shared_losses(
    walk: Walk,
    shared: SharedRows,
    leaf_from: Array,
    gone_from: Array,
    changes: Array,
    losses: Array,
) -> None:
    """Adds the shared rows' losses to losses[step], for a sequence of ever smaller trees.

    A node is a leaf from step leaf_from[node], and gone from step gone_from[node].
    `changes` is room for class shares at each step, and one more.
    """
    for position in range(len(shared.rows)):
        for step in range(len(changes)):
            clear(changes[step])
        for i in range(follow(walk, shared.rows[position], 0, 1.0)):
            place = walk.reached[i]
            first = 0 if walk.stops[i] else leaf_from[place]
            for k in range(changes.shape[1]):
                changes[first, k] += walk.portions[i] * shared.class_shares[place, k]
                changes[gone_from[place], k] -= walk.portions[i] * shared.class_shares[place, k]
        for step in range(len(losses)):
            losses[step] += _loss(shared, position, changes[step])
            for k in range(changes.shape[1]):
                changes[step + 1, k] += changes[step, k]
