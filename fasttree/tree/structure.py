"""The order of a tree's nodes, and sums over it."""

from functools import reduce

import numpy as np

from fasttree.kernels.freezing import copy_in_order
from fasttree.kernels.jit import Array
from fasttree.kernels.records import NODE, ROUTE, SQUARES, WEIGHT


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
    return stats[:, WEIGHT].copy() if criterion == "squared_error" else _row_sums(stats[:, :-1])


def _row_sums(table: Array) -> Array:
    """NumPy's own sum is slow along a short axis."""
    return reduce(np.add, table.T, 0.0) if table.shape[1] < 8 else table.sum(axis=1)  # type: ignore[arg-type]


def risks_of(stats: Array, criterion: str) -> Array:
    """Each node's impurity times its weight. Entropy is in bits; "error" is the error rate."""
    if criterion == "squared_error":
        return stats[:, SQUARES].copy()
    classes = stats[:, :-1]
    if criterion == "error":
        return (
            np.minimum(*classes.T)
            if classes.shape[1] == 2
            else _row_sums(np.sort(classes, axis=1)[:, :-1]) + np.zeros(len(stats))
        )
    shares = classes / classes.sum(axis=1, keepdims=True)
    if criterion == "gini":
        return (classes * (1 - shares)).sum(axis=1)
    return (classes * -np.log2(shares, out=np.zeros_like(shares), where=shares > 0)).sum(axis=1)


def gains_of(risks: Array, parents: Array) -> Array:
    """The fall in risk at each split; 0 at a leaf, and where it is only rounding."""
    below = np.bincount(parents[1:], risks[1:], len(risks))
    gains = risks - below
    gains[(gains <= 1e-13 * risks) | (np.bincount(parents[1:], minlength=len(risks)) == 0)] = 0.0
    return gains
