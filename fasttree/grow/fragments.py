"""The fragments of a tree, which threads and workers grow apart."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Ints, Records, Stats
from fasttree.kernels.core.records import GROWING_NODE, LEAF, ROUTE
from fasttree.kernels.grow.node_buffer import NodeBuffer

Graft = tuple["TreeFragment", Ints]


@dataclass(eq=False)
class TreeFragment:
    """Nodes that refer to each other and to routes by their positions within the fragment."""

    nodes: Records
    stats: Stats
    routes: Records
    graft: Graft | None = None  # Its first nodes replace these leaves of another fragment.

    @staticmethod
    def of_leaves(stats: Stats) -> "TreeFragment":
        nodes = np.zeros(len(stats), GROWING_NODE)
        nodes["column"] = LEAF
        return TreeFragment(nodes, stats, np.empty(0, ROUTE))

    @staticmethod
    def of_buffer(grown: NodeBuffer, graft: Graft | None = None) -> "TreeFragment":
        n_nodes, n_routes = grown.used.tolist()
        nodes, routes = _joined([grown.nodes[:n_nodes]]), _joined([grown.routes[:n_routes]])
        return TreeFragment(nodes, grown.stats[:n_nodes].copy(), routes, graft)


def as_one(fragments: list[TreeFragment]) -> TreeFragment:
    """Returns a fragment that starts as the first does, and has all the others in it."""
    nodes, stats, routes, grafts = linked(fragments)
    return TreeFragment(nodes[grafts], stats.take(grafts, axis=0), routes)


def linked(fragments: list[TreeFragment]) -> tuple[Records, Stats, Records, Ints]:
    """Joins all nodes, stats and routes. The last array says which node stands for each node."""
    sizes = np.array([(len(fragment.nodes), len(fragment.routes)) for fragment in fragments])
    firsts = sizes.cumsum(axis=0) - sizes
    nodes = _joined([fragment.nodes for fragment in fragments])
    nodes["first_child"] += np.repeat(firsts[:, 0], sizes[:, 0])
    nodes["first_route"] += np.repeat(firsts[:, 1], sizes[:, 0])
    first_node = dict(zip(fragments, firsts[:, 0].tolist(), strict=True))
    grafts = np.arange(len(nodes))
    for fragment, first in first_node.items():
        if fragment.graft:
            parent, positions = fragment.graft
            grafts[first_node[parent] + positions] = grafts[first : first + len(positions)]
        fragment.graft = None  # A chain of 5,000 would be freed by recursion.
    stats = np.concatenate([fragment.stats for fragment in fragments])
    return nodes, stats, _joined([fragment.routes for fragment in fragments]), grafts


def _joined(arrays: list[Records]) -> Records:
    """Concatenates them as bytes, because NumPy would copy records field by field."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)
