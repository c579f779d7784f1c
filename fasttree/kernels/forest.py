"""The nodes that a kernel grows."""

from typing import NamedTuple

from fasttree.kernels.arrays import copy
from fasttree.kernels.jit import Array, inline
from fasttree.kernels.records import LEAF, Choice

WAITING_FIELDS = 13  # what a kernel keeps of a node that waits is its own affair


class Forest(NamedTuple):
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
def store_split(choice: Choice, place: int, forest: Forest) -> None:
    """The children, whose stats the caller writes, take the next places as leaves."""
    chosen = choice.node[0]
    forest.nodes[place] = chosen
    forest.nodes[place]["first_child"], forest.nodes[place]["first_route"] = (
        forest.used[0],
        forest.used[1],
    )
    for branch in range(chosen["n_children"]):
        make_leaf(forest.nodes, forest.used[0] + branch)
    copy(forest.routes[forest.used[1] :], choice.routes[: chosen["n_routes"]])
    forest.used[0] += chosen["n_children"]
    forest.used[1] += chosen["n_routes"]
