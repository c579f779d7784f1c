"""Sends rows down a frozen tree."""

import math
from typing import Any

from fasttree.kernels.cells import column_at, read_cell
from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import Array, inline, kernel
from fasttree.kernels.records import LEAF, SHARED

NO_BRANCH = -3


@inline
def branch_of(node: Any, routes: Array, value: float) -> int:
    """The branch that a cell takes: SHARED for all of them, or NO_BRANCH.

    A level without a route goes where gaps go, unless gaps are shared.
    """
    missing_branch = int(node["missing_branch"])
    if math.isnan(value):
        return missing_branch
    if node["n_routes"] == 0:
        return 1 if value > node["threshold"] else 0
    place, width = int(node["first_route"]), int(node["n_routes"])
    while width > 1:
        half = width >> 1
        place += half if routes[at(place + half)]["level"] <= value else 0
        width -= half
    if routes[at(place)]["level"] == value:
        return int(routes[at(place)]["branch"])
    return NO_BRANCH if missing_branch == SHARED else missing_branch


@kernel
def descend(layout: Array, nodes: Array, routes: Array, start: int, ends: Array) -> None:
    """Writes the node at which each row from `start` on stops; ~node where a gap is shared."""
    for i in range(len(ends)):
        place, branch = 0, 0
        while branch >= 0 and nodes[at(place)]["column"] != LEAF:
            node = nodes[at(place)]
            branch = branch_of(
                node, routes, read_cell(column_at(layout, node["column"]), start + i)
            )
            if branch >= 0:
                place = int(node["first_child"]) + branch
        ends[i] = ~place if branch == SHARED else place


@kernel
def blend(
    layout: Array,
    nodes: Array,
    routes: Array,
    class_shares: Array,
    node_weights: Array,
    rows: Array,
    waiting: Array,
    portions: Array,
    blended: Array,
) -> None:
    """Adds to blended[i] the class shares of every node that rows[i] reaches, by its portion.

    `waiting` and `portions` have room for every node.
    """
    for i in range(len(rows)):
        waiting[0], portions[0], n_waiting = 0, 1.0, 1
        while n_waiting:
            n_waiting -= 1
            place, portion = waiting[n_waiting], portions[n_waiting]
            node, branch = nodes[place], NO_BRANCH
            if node["column"] != LEAF:
                value = read_cell(column_at(layout, node["column"]), rows[i])
                branch = branch_of(node, routes, value)
            if branch == NO_BRANCH:
                for k in range(blended.shape[1]):
                    blended[i, k] += portion * class_shares[place, k]
            elif branch == SHARED:
                for child in range(node["first_child"], node["first_child"] + node["n_children"]):
                    waiting[n_waiting] = child
                    portions[n_waiting] = portion * (node_weights[child] / node_weights[place])
                    n_waiting += 1
            else:
                waiting[n_waiting] = node["first_child"] + branch
                n_waiting += 1
