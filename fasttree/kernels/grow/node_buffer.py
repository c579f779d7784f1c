"""The buffer into which kernels write a fragment of a tree."""

from typing import NamedTuple

from fasttree.arrays import Ints, Stats2D
from fasttree.kernels.core.records import LEAF, GrowingNodes, Routes, SplitInfo
from fasttree.kernels.runtime.arrays import copy
from fasttree.kernels.runtime.decorators import inline, kernel

N_NODES, N_ROUTES = range(2)


class NodeBuffer(NamedTuple):
    nodes: GrowingNodes
    stats: Stats2D
    routes: Routes
    used: Ints  # It holds N_NODES and N_ROUTES.


@kernel()
def start_fragment(stats: Stats2D, grown: NodeBuffer) -> None:
    """Empties the buffer, and adds a leaf for each row of stats."""
    grown.used[N_NODES] = grown.used[N_ROUTES] = 0
    for root in range(len(stats)):
        copy(grown.stats[root], stats[root])
        add_leaf(grown)


@inline
def add_leaf(grown: NodeBuffer) -> None:
    node = grown.nodes[grown.used[N_NODES]]
    node["column"], node["n_children"], node["n_routes"] = LEAF, 0, 0
    grown.used[N_NODES] += 1


@inline
def store_split(split: SplitInfo, position: int, grown: NodeBuffer) -> None:
    """Turns a leaf into a split, and adds its children as leaves. The caller writes their stats."""
    grown.nodes[position] = split.node[0]
    node = grown.nodes[position]
    node["first_child"], node["first_route"] = grown.used[N_NODES], grown.used[N_ROUTES]
    for _ in range(node["n_children"]):
        add_leaf(grown)
    copy(grown.routes[grown.used[N_ROUTES] :], split.routes[: node["n_routes"]])
    grown.used[N_ROUTES] += node["n_routes"]
