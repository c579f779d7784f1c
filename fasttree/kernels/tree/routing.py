"""Follows a single row down a frozen tree, along every branch that takes a share of it."""

import math
from typing import Any, NamedTuple

from fasttree.arrays import Floats, Floats2D, Ints, Layout, Mask
from fasttree.kernels.core.cells import column_at, read_cell
from fasttree.kernels.core.records import LEAF, SHARED, Nodes, Routes
from fasttree.kernels.runtime.arrays import copy
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at

NO_BRANCH = -3


@inline
def branch_of(node: Any, routes: Routes, value: float) -> int:
    """Returns the branch that a cell takes, SHARED for all of them, or NO_BRANCH.

    A level without a route goes where missing values go, unless those are shared.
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


class Walk(NamedTuple):
    """A tree, a table, and three buffers for following one row, each with an element per node."""

    layout: Layout
    nodes: Nodes
    routes: Routes
    node_weights: Floats
    reached: Ints
    portions: Floats
    stops: Mask  # whether the row goes no further than this reached node


@helper
def follow(walk: Walk, row: int, start: int, portion: float) -> int:
    """Lists every node that a row reaches from `start`, with its portion. Returns their number."""
    reached, portions, weights = walk.reached, walk.portions, walk.node_weights
    reached[0], portions[0], n_reached, i = start, portion, 1, 0
    while i < n_reached:
        node, branch = walk.nodes[reached[i]], NO_BRANCH
        if node["column"] != LEAF:
            value = read_cell(column_at(walk.layout, node["column"]), row)
            branch = branch_of(node, walk.routes, value)
        walk.stops[i] = branch == NO_BRANCH
        if branch == SHARED:
            for child in range(node["first_child"], node["first_child"] + node["n_children"]):
                reached[n_reached] = child
                portions[n_reached] = portions[i] * (weights[child] / weights[reached[i]])
                n_reached += 1
        elif branch >= 0:
            reached[n_reached], portions[n_reached] = node["first_child"] + branch, portions[i]
            n_reached += 1
        i += 1
    return n_reached


@helper
def add_shares(
    walk: Walk, row: int, start: int, portion: float, class_shares: Floats, blended: Floats
) -> None:
    """Adds the class shares of each node where the row stops, by the portion that gets there."""
    for i in range(follow(walk, row, start, portion)):
        if walk.stops[i]:
            for k in range(len(blended)):
                blended[k] += walk.portions[i] * class_shares[walk.reached[i], k]


@kernel()
def blend(walk: Walk, rows: Ints, class_shares: Floats2D, blended: Floats2D) -> None:
    """Adds the class shares of rows[i] to blended[i]."""
    for i in range(len(rows)):
        add_shares(walk, rows[i], 0, 1.0, class_shares, blended[i])


@kernel()
def trace(walk: Walk, rows: Ints, ends: Ints, reached: Ints, portions: Floats) -> None:
    """Lists the nodes that each row reaches, one row after another; row i's end at ends[i].

    Only `ends` is written where the lists are too short, so empty ones serve to measure them.
    """
    n_listed = 0
    for i in range(len(rows)):
        n = follow(walk, rows[i], 0, 1.0)
        if n_listed + n <= len(reached):
            copy(reached[n_listed:], walk.reached[:n])
            copy(portions[n_listed:], walk.portions[:n])
        ends[i] = n_listed = n_listed + n


@kernel()
def trace_back(parents: Ints, last_nodes: Ints, ends: Ints, reached: Ints) -> None:
    """Does as `trace` for rows that take one path each, given where they stop and their `ends`."""
    for i in range(len(last_nodes)):
        node, place = last_nodes[i], ends[i]
        while node >= 0:
            place -= 1
            reached[at(place)], node = node, parents[at(node)]
