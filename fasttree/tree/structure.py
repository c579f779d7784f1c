"""The order of a tree's nodes, and sums over it."""

from functools import reduce

import numpy as np

from fasttree.arrays import WEIGHT, Array
from fasttree.criteria import CRITERIA, is_regression
from fasttree.kernels.core.records import NODE, ROUTE
from fasttree.kernels.tree.freezing import copy_in_order


def ordered(nodes: Array, routes: Array, grafts: Array | None = None) -> tuple[Array, Array, Array]:
    """The nodes and routes that the root reaches, in the one order that every Tree has; and where
    each node was. A node whose column is LEAF ends its path. grafts[i] stands for node i.
    """
    order, stack = np.empty((2, len(nodes)), np.int64)
    grafts = np.arange(len(nodes)) if grafts is None else grafts
    new_nodes, new_routes = np.empty(len(nodes), NODE), np.empty(len(routes), ROUTE)
    n_nodes, n_routes = copy_in_order(nodes, routes, grafts, order, stack, new_nodes, new_routes)
    return new_nodes[:n_nodes], new_routes[:n_routes], order[:n_nodes]


def parents_of(nodes: Array) -> Array:
    """-1 for the root."""
    inner = np.flatnonzero(nodes["n_children"])
    inner = inner[np.argsort(nodes["first_child"][inner])]
    return np.concatenate([[-1], np.repeat(inner, nodes["n_children"][inner])])


def weights_of(stats: Array, criterion: str) -> Array:
    return stats[:, WEIGHT].copy() if is_regression(criterion) else _row_sums(stats[:, :-1])


def _row_sums(table: Array) -> Array:
    """NumPy's own sum is slow along a short axis."""
    return reduce(np.add, table.T, 0.0) if table.shape[1] < 8 else table.sum(axis=1)  # type: ignore[arg-type]


def risks_of(stats: Array, criterion: str) -> Array:
    """Each node's impurity times its weight. Entropy is in bits; "error" is the error rate."""
    if criterion != "error":
        return CRITERIA[criterion].risks(stats)
    classes = stats[:, :-1]
    if classes.shape[1] == 2:
        return np.minimum(*classes.T)
    return _row_sums(np.sort(classes, axis=1)[:, :-1]) + np.zeros(len(stats))


def gains_of(risks: Array, parents: Array) -> Array:
    """The fall in risk at each split; 0 at a leaf, and where it is only rounding."""
    below = np.bincount(parents[1:], risks[1:], len(risks))
    gains = risks - below
    gains[(gains <= 1e-13 * risks) | (np.bincount(parents[1:], minlength=len(risks)) == 0)] = 0.0
    return gains
