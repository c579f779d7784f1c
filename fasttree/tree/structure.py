"""The order of a tree's nodes, and sums over it."""

import numpy as np

from fasttree.kernels.freezing import order_nodes
from fasttree.kernels.jit import Array
from fasttree.kernels.records import LEAF, SQUARES, WEIGHT


def ordered(
    nodes: Array, stats: Array, routes: Array, grafts: Array | None = None
) -> tuple[Array, Array, Array]:
    """What can be reached from the root, in the one order that every Tree has.

    A node whose column is LEAF ends its path. grafts[i] is the node that stands for node i.
    """
    order, first_child, stack = np.empty((3, len(nodes)), np.int64)
    grafts = np.arange(len(nodes)) if grafts is None else grafts
    links = np.where(nodes["column"] == LEAF, 0, nodes["n_children"]), nodes["first_child"].copy()
    order = order[: order_nodes(*links, grafts, order, first_child, stack)]
    nodes = nodes.take(order)
    leaf = np.zeros(1, nodes.dtype)
    leaf["column"] = LEAF
    nodes[nodes["column"] == LEAF] = leaf
    nodes["first_child"] = first_child[: len(order)]
    n_routes = nodes["n_routes"]
    first_route = n_routes.cumsum() - n_routes
    moves = np.repeat(nodes["first_route"] - first_route, n_routes)
    nodes["first_route"] = first_route * (n_routes > 0)
    return nodes, stats.take(order, axis=0), routes.take(moves + np.arange(len(moves)))


def parents_of(nodes: Array) -> Array:
    """-1 for the root."""
    inner = np.flatnonzero(nodes["n_children"])
    inner = inner[np.argsort(nodes["first_child"][inner])]
    return np.concatenate([[-1], np.repeat(inner, nodes["n_children"][inner])])


def weights_of(stats: Array, criterion: str) -> Array:
    return stats[:, WEIGHT].copy() if criterion == "squared_error" else stats[:, :-1].sum(axis=1)


def risks_of(stats: Array, criterion: str) -> Array:
    """Each node's impurity times its weight. Entropy is in bits; "error" is the error rate."""
    if criterion == "squared_error":
        return stats[:, SQUARES].copy()
    classes = stats[:, :-1]
    if criterion == "error":
        return np.sort(classes, axis=1)[:, :-1].sum(axis=1)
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
