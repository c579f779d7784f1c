"""The nodes that a kernel grows."""

from typing import NamedTuple

from fasttree.arrays import Array
from fasttree.kernels.core.records import LEAF, SplitInfo
from fasttree.kernels.runtime.arrays import copy
from fasttree.kernels.runtime.jit import inline

WAITING_FIELDS = 13  # what a kernel keeps of a node that waits is its own affair


class NodeBuffer(NamedTuple):
    """Room for the result. The roots come first."""

    nodes: Array
    stats: Array
    routes: Array
    used: Array  # nodes and routes
    waiting: Array  # a row per node


@inline
def make_leaf(nodes: Array, place: int) -> None:
    node = nodes[place]
    node["column"], node["n_children"], node["n_routes"] = LEAF, 0, 0


@inline
def store_split(split: SplitInfo, place: int, grown: NodeBuffer) -> None:
    """The children, whose stats the caller writes, take the next places as leaves."""
    chosen = split.node[0]
    grown.nodes[place] = chosen
    grown.nodes[place]["first_child"], grown.nodes[place]["first_route"] = (
        grown.used[0],
        grown.used[1],
    )
    for branch in range(chosen["n_children"]):
        make_leaf(grown.nodes, grown.used[0] + branch)
    copy(grown.routes[grown.used[1] :], split.routes[: chosen["n_routes"]])
    grown.used[0] += chosen["n_children"]
    grown.used[1] += chosen["n_routes"]
