"""The fragments of a tree, which threads and workers grow apart."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Ints, Records, Stats
from fasttree.kernels.core.records import GROWING_NODE, LEAF, ROUTE
from fasttree.kernels.grow.node_buffer import N_NODES, N_ROUTES, NodeBuffer

Graft = tuple["TreeFragment", Ints]
_FEW_NODES = 1 << 14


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
        """Takes the start of a buffer. Nodes that no path reaches may hold anything."""
        n_nodes, n_routes = grown.used[N_NODES], grown.used[N_ROUTES]
        nodes, stats, routes = grown.nodes[:n_nodes], grown.stats[:n_nodes], grown.routes[:n_routes]
        if n_nodes < _FEW_NODES < len(grown.nodes):  # Many such buffers could be waiting.
            nodes, stats, routes = _joined([nodes]), stats.copy(), _joined([routes])
        return TreeFragment(nodes, stats, routes, graft)


def as_one(fragments: list[TreeFragment]) -> TreeFragment:
    """Returns a fragment that starts as the first does, and has all the others in it."""
    nodes, stats, routes, grafts = linked(fragments)
    if len(grafts):
        nodes, stats = nodes[grafts], stats.take(grafts, axis=0)
    return TreeFragment(nodes, stats, routes)


def linked(fragments: list[TreeFragment]) -> tuple[Records, Stats, Records, Ints]:
    """Joins all nodes, stats and routes. The last array says which node stands for each node.

    It is empty if every node stands for itself.
    """
    first, last = fragments[0], fragments[-1]
    replaced = last.graft[1].tolist() if last.graft and len(fragments) == 2 else []
    if last is first or (len(replaced) == len(first.nodes) and replaced == sorted(replaced)):
        return last.nodes, last.stats, last.routes, np.empty(0, np.int64)
    sizes = np.array([(len(fragment.nodes), len(fragment.routes)) for fragment in fragments])
    firsts = sizes.cumsum(axis=0) - sizes
    nodes = _joined([fragment.nodes for fragment in fragments])
    nodes["first_child"] += np.repeat(firsts[:, 0], sizes[:, 0])
    nodes["first_route"] += np.repeat(firsts[:, 1], sizes[:, 0])
    first_node = dict(zip(fragments, firsts[:, 0].tolist(), strict=True))
    grafts = np.arange(len(nodes))
    for fragment, start in reversed(first_node.items()):  # A graft may itself be replaced.
        if fragment.graft:
            parent, positions = fragment.graft
            grafts[first_node[parent] + positions] = grafts[start : start + len(positions)]
        fragment.graft = None  # A chain of 5,000 would be freed by recursion.
    stats = np.concatenate([fragment.stats for fragment in fragments])
    return nodes, stats, _joined([fragment.routes for fragment in fragments]), grafts


def _joined(arrays: list[Records]) -> Records:
    """Concatenates them as bytes, because NumPy would copy records field by field."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)
