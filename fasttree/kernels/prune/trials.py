"""Sums the held-out losses of a forest, pruned at every alpha and shrunk by one strength.

It walks depth first, and keeps estimates and totals only for the nodes on its path. So many classes
need no more memory than the forest has already.
"""

import math
from typing import NamedTuple

from fasttree.arrays import MEAN, Floats, Floats2D, Ints, Ints2D, Mask, Stats2D
from fasttree.kernels.core.records import CLASS_TIE, Nodes
from fasttree.kernels.prune.shrinking import shrink_node
from fasttree.kernels.runtime.arrays import add, clear
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import at

# The losses are the error, Brier's score and log loss. For a numeric target all are squared error.
ERROR, SQUARED, LOG = range(3)
N_LOSSES = 3
_LEAST_SHARE = 1e-6  # A class that no training row had counts as having this share.
NO_ROW = -1


class Forest(NamedTuple):
    nodes: Nodes
    stats: Stats2D
    n_roots: int
    is_regression: bool
    preference: Ints
    leaf_alphas: Ints  # A node is a leaf from this alpha on.


class EndingRows(NamedTuple):
    """The held-out rows, in a linked list for each node at which some end."""

    truths: Floats
    weights: Floats
    first: Ints  # per node, or NO_ROW
    following: Ints  # per row
    is_reached: Mask  # per node


@kernel()
def link_rows(ends: Ints, parents: Ints, rows: EndingRows) -> None:
    """Fills the lists. `first` starts as NO_ROW, and `is_reached` as False."""
    for row in range(len(ends) - 1, -1, -1):
        rows.following[row], rows.first[at(ends[row])] = rows.first[at(ends[row])], row
    for node in range(len(parents) - 1, -1, -1):
        rows.is_reached[node] |= rows.first[node] != NO_ROW
        if parents[node] >= 0:
            rows.is_reached[at(parents[node])] |= rows.is_reached[node]


@kernel()
def sum_trial_losses(
    forest: Forest,
    rows: EndingRows,
    strength: float,
    path: Ints2D,
    estimates: Floats2D,
    totals: Floats2D,
    changes: Floats2D,
) -> None:
    """Adds to changes[alpha, kind] how the loss at each alpha differs from the last.

    `path`, `estimates` and `totals` are buffers with a row for each depth. The totals are the
    weight of each class, or the sums of the deviations to the powers 0 to 2.
    """
    nodes, stats, is_regression = forest.nodes, forest.stats, forest.is_regression
    for root in range(forest.n_roots):
        centre, depth, child = stats[root, MEAN], -1, root
        while child >= 0:
            if rows.is_reached[child]:
                depth, above = depth + 1, max(depth, 0)
                path[depth, 0], path[depth, 1] = child, 0
                parent = path[above, 0] if depth else -1
                shrink_node(
                    stats,
                    child,
                    parent,
                    is_regression,
                    strength,
                    estimates[above],
                    estimates[depth],
                )
                _start_totals(rows, child, is_regression, centre, totals[depth])
            while depth >= 0 and path[depth, 1] == nodes[path[depth, 0]]["n_children"]:
                start = forest.leaf_alphas[path[depth, 0]]
                stop = forest.leaf_alphas[path[depth - 1, 0]] if depth else len(changes) - 1
                if start < stop:
                    losses = _as_leaf(forest, estimates[depth], totals[depth], centre)
                    for kind in range(N_LOSSES):
                        changes[start, kind] += losses[kind]
                        changes[stop, kind] -= losses[kind]
                depth -= 1
                if depth >= 0:
                    add(totals[depth], totals[depth + 1])
            child = -1
            if depth >= 0:
                child = nodes[path[depth, 0]]["first_child"] + path[depth, 1]
                path[depth, 1] += 1


@inline
def _start_totals(
    rows: EndingRows, node: int, is_regression: bool, centre: float, totals: Floats
) -> None:
    clear(totals)
    row = rows.first[node]
    while row != NO_ROW:
        truth, weight = rows.truths[at(row)], rows.weights[at(row)]
        if is_regression:
            totals[0] += weight
            totals[1] += weight * (truth - centre)
            totals[2] += weight * (truth - centre) ** 2
        else:
            totals[at(max(int(truth), 0))] += weight
        row = rows.following[at(row)]


@inline
def _as_leaf(
    forest: Forest, estimates: Floats, totals: Floats, centre: float
) -> tuple[float, float, float]:
    """Returns the losses that a node would have as a leaf."""
    if forest.is_regression:
        shift = estimates[0] - centre
        squares = totals[2] - 2 * shift * totals[1] + shift**2 * totals[0]
        return squares, squares, squares
    weight = squares = agreement = most = right = surprise = 0.0
    for k in range(len(estimates)):
        weight, squares = weight + totals[k], squares + estimates[k] * estimates[k]
        agreement, most = agreement + totals[k] * estimates[k], max(most, estimates[k])
        if totals[k] > 0.0:
            surprise -= totals[k] * math.log(max(estimates[k], _LEAST_SHARE))
    for k in forest.preference:
        if estimates[at(k)] >= most - CLASS_TIE:
            right = totals[at(k)]
            break
    return weight - right, weight * (1 + squares) - 2 * agreement, surprise
