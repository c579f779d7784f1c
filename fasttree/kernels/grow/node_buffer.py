"""The buffer into which kernels write a fragment of a tree."""

from typing import NamedTuple

from fasttree.arrays import Ints, Stats2D
from fasttree.kernels.core.records import LEAF, GrowingNodes, Routes, SplitInfo
from fasttree.kernels.runtime.arrays import copy
from fasttree.kernels.runtime.decorators import inline
from fasttree.kernels.runtime.threading import atomic_add

N_NODES, N_ROUTES, NODES_END, ROUTES_END = range(4)


class NodeBuffer(NamedTuple):
    """One thread's view of a buffer that all write to, each in the blocks that it has reserved."""

    nodes: GrowingNodes
    stats: Stats2D
    routes: Routes
    reserved: Ints  # All threads together have reserved N_NODES and N_ROUTES.
    used: Ints  # This thread writes at N_NODES and N_ROUTES. Its blocks end at the other two.
    block: int  # A thread reserves at least so many at a time.


@inline
def reserve(grown: NodeBuffer, n_nodes: int, n_routes: int) -> bool:
    """Makes sure that the thread may add so many. Returns False if the buffer is full."""
    has_nodes = _reserve(grown, N_NODES, NODES_END, n_nodes, len(grown.nodes))
    return has_nodes and _reserve(grown, N_ROUTES, ROUTES_END, n_routes, len(grown.routes))


@inline
def _reserve(grown: NodeBuffer, position: int, end: int, n: int, capacity: int) -> bool:
    if grown.used[position] + n <= grown.used[end]:
        return True
    size = max(n, grown.block)
    start = atomic_add(grown.reserved, position, size)
    if start + size > capacity:
        return False
    if start != grown.used[end]:
        grown.used[position] = start
    grown.used[end] = start + size
    return True


@inline
def add_leaf(grown: NodeBuffer) -> None:
    node = grown.nodes[grown.used[N_NODES]]
    node["column"], node["n_children"], node["n_routes"] = LEAF, 0, 0
    grown.used[N_NODES] += 1


@inline
def store_split(split: SplitInfo, position: int, grown: NodeBuffer) -> None:
    """Turns a leaf into a split, and adds its children as leaves. The caller writes their stats."""
    split.node[0]["first_route"] = 0
    copy_split(split.node, split.routes, 0, position, grown)


@inline
def copy_split(
    nodes: GrowingNodes, routes: Routes, source: int, position: int, grown: NodeBuffer
) -> None:
    """Does as `store_split`, with the split of nodes[source]."""
    grown.nodes[position] = nodes[source]
    node = grown.nodes[position]
    copy(grown.routes[grown.used[N_ROUTES] :], routes[node["first_route"] :][: node["n_routes"]])
    node["first_child"], node["first_route"] = grown.used[N_NODES], grown.used[N_ROUTES]
    for _ in range(node["n_children"]):
        add_leaf(grown)
    grown.used[N_ROUTES] += node["n_routes"]
