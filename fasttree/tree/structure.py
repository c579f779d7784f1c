"""Puts a tree's nodes in order, and computes their parents, weights, risks and gains."""

from functools import reduce

import numpy as np

from fasttree.arrays import WEIGHT, Floats, Ints, Records, Stats
from fasttree.criteria import CRITERIA, is_regression
from fasttree.kernels.core.records import NODE, ROUTE
from fasttree.kernels.tree.freezing import copy_in_order


def ordered(
    nodes: Records, routes: Records, grafts: Ints | None = None
) -> tuple[Records, Records, Ints]:
    """Returns the reachable nodes and routes in canonical order, and each node's old position.

    A node whose column is LEAF ends its path. Node grafts[i] takes the place of node i.
    """
    order, stack = np.empty((2, len(nodes)), np.int64)
    grafts = np.arange(len(nodes)) if grafts is None else grafts
    new_nodes, new_routes = np.empty(len(nodes), NODE), np.empty(len(routes), ROUTE)
    n_nodes, n_routes = copy_in_order(nodes, routes, grafts, order, stack, new_nodes, new_routes)
    return new_nodes[:n_nodes], new_routes[:n_routes], order[:n_nodes]


def copy_of(nodes: Records) -> Records:
    """Returns a writable copy. It goes through bytes, as NumPy copies records field by field."""
    return nodes.view(np.uint8).copy().view(nodes.dtype)


def parents_of(nodes: Records) -> Ints:
    """Returns the parent of each node, with -1 for the root."""
    inner = np.flatnonzero(nodes["n_children"])
    inner = inner[np.argsort(nodes["first_child"][inner])]
    return np.concatenate([[-1], np.repeat(inner, nodes["n_children"][inner])])


def weights_of(stats: Stats, criterion: str) -> Floats:
    return stats[:, WEIGHT].copy() if is_regression(criterion) else _row_sums(stats[:, :-1])


def _row_sums(matrix: Floats) -> Floats:
    """Sums each row. A few columns are added in turn, as NumPy sums a short axis slowly."""
    return reduce(np.add, matrix.T, 0.0) if matrix.shape[1] < 8 else matrix.sum(axis=1)  # type: ignore[arg-type]


def risks_of(stats: Stats, criterion: str) -> Floats:
    """Returns each node's impurity times its weight. Entropy is in bits; "error" is error rate."""
    if criterion != "error":
        return CRITERIA[criterion].risks(stats)
    classes = stats[:, :-1]
    if classes.shape[1] == 2:
        return np.minimum(*classes.T)
    return _row_sums(np.sort(classes, axis=1)[:, :-1]) + np.zeros(len(stats))


def gains_of(risks: Floats, parents: Ints) -> Floats:
    """Returns the fall in risk at each split. It is 0 at a leaf, and where it is only rounding."""
    below = np.bincount(parents[1:], risks[1:], len(risks))
    gains = risks - below
    gains[(gains <= 1e-13 * risks) | (np.bincount(parents[1:], minlength=len(risks)) == 0)] = 0.0
    return gains
