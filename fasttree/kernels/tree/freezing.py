"""Turns grown fragments into one tree, with its nodes in a fixed order and short thresholds."""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import WEIGHT, Bytes, Floats, Ints, Ints2D, Records, Stats2D
from fasttree.kernels.core.records import (
    GROWING_NODE,
    LEAF,
    NODE,
    UNDECIDED,
    GrowingNodes,
    Nodes,
    Routes,
)
from fasttree.kernels.core.stats import weight_of
from fasttree.kernels.runtime.arrays import copy
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at

_POWERS = np.array([float(10**n) for n in range(309)])

# A subtree's root is node OLD, and is copied to PLACE. The nodes and routes below it follow from
# FIRST_NODE and FIRST_ROUTE on.
OLD, PLACE, FIRST_NODE, FIRST_ROUTE, N_NODES, N_ROUTES = range(6)
# A column's thresholds lie between exact floats, or rounded ones, or are left to the caller.
EXACT, FROM_FLOAT32, LEFT_TO_CALLER = range(3)
_WEIGHT_TIE = 1e-10  # Two sides this close in weight are equal but for rounding.


class Source(NamedTuple):
    nodes: Records
    stats: Stats2D
    routes: Routes
    grafts: Ints  # Node grafts[i] stands for node i. It is empty if each stands for itself.


class Ordered(NamedTuple):
    nodes: Nodes
    stats: Stats2D
    routes: Routes
    order: Ints  # It gives each node's position in the source.


@kernel(source=[NODE, GROWING_NODE])
def copy_in_order(
    source: Source,
    target: Ordered,
    subtrees: Ints2D,
    fewest_rows: float,
    skipped: Ints2D,
    stack: Ints2D,
) -> int:
    """Copies subtrees depth first, with siblings together, and writes their N_NODES and N_ROUTES.

    An empty target is only measured. Subtrees of under `fewest_rows` are listed in `skipped`, and
    get the room that it gives for them. Returns their number.
    """
    n_skipped, n_placed, n_routes, size = 0, 0, 0, source.stats.shape[1] - 1
    for number in range(len(subtrees)):
        subtree = subtrees[number]
        if subtree[FIRST_NODE] < 0:  # It follows the one before.
            subtree[FIRST_NODE], subtree[FIRST_ROUTE] = n_placed, n_routes
        n_placed, n_routes = subtree[FIRST_NODE], subtree[FIRST_ROUTE]
        stack[0, OLD], stack[0, PLACE], n_waiting = subtree[OLD], subtree[PLACE], 1
        while n_waiting:
            n_waiting -= 1
            position, place = stack[at(n_waiting), OLD], stack[at(n_waiting), PLACE]
            position = source.grafts[position] if len(source.grafts) else position
            old = source.nodes[at(position)]
            is_split = old["column"] != LEAF
            if n_skipped < len(skipped) and is_split and source.stats[position, size] < fewest_rows:
                skip, n_skipped = skipped[n_skipped], n_skipped + 1
                skip[OLD], skip[PLACE] = position, place
                skip[FIRST_NODE], skip[FIRST_ROUTE] = n_placed, n_routes
                n_placed, n_routes = n_placed + skip[N_NODES], n_routes + skip[N_ROUTES]
                continue
            if len(target.nodes):
                _copy_node(source, position, target, place, n_placed, n_routes)
            if is_split:
                n_children = int(old["n_children"])
                for branch in range(n_children):
                    top = at(n_waiting + n_children - 1 - branch)
                    stack[top, OLD] = old["first_child"] + branch
                    stack[top, PLACE] = n_placed + branch
                n_placed, n_waiting = n_placed + n_children, n_waiting + n_children
                n_routes += old["n_routes"]
        subtree[N_NODES] = n_placed - subtree[FIRST_NODE]
        subtree[N_ROUTES] = n_routes - subtree[FIRST_ROUTE]
    return n_skipped


@inline
def _copy_node(
    source: Source, position: int, target: Ordered, place: int, first_child: int, first_route: int
) -> None:
    old, new = source.nodes[at(position)], target.nodes[at(place)]
    target.order[at(place)] = position
    copy(target.stats[at(place)], source.stats[at(position)])
    new["column"], new["threshold"] = old["column"], 0.0
    new["missing_branch"] = new["first_child"] = new["n_children"] = 0
    new["first_route"] = new["n_routes"] = 0
    if old["column"] != LEAF:
        new["threshold"], new["missing_branch"] = old["threshold"], old["missing_branch"]
        new["first_child"], new["n_children"] = first_child, old["n_children"]
        if old["n_routes"]:
            new["first_route"], new["n_routes"] = first_route, old["n_routes"]
        for route in range(old["n_routes"]):
            target.routes[at(first_route + route)] = source.routes[at(old["first_route"] + route)]


@kernel()
def settle_splits(
    tree: Ordered,
    grown: GrowingNodes,
    kinds: Bytes,
    is_regression: bool,
    stray: float,
    start: int,
    stop: int,
) -> None:
    """Finishes the splits in a range of the nodes that were copied from `grown`.

    A threshold moves halfway to the value above it. `kinds` has one of EXACT and so on per column.
    """
    for i in range(start, stop):
        node = tree.nodes[i]
        if node["column"] == LEAF:
            continue
        if node["missing_branch"] == UNDECIDED:
            node["missing_branch"] = heavier_branch(
                tree.stats[node["first_child"] :], is_regression
            )
        if node["n_routes"]:
            continue
        above, kind = grown[tree.order[i]]["above"], kinds[node["column"]]
        if math.isnan(above):  # It parts all numbers from the missing values.
            node["threshold"] = math.inf
        elif kind != LEFT_TO_CALLER:
            node["threshold"] = _clean_midpoint(
                node["threshold"], above, kind == FROM_FLOAT32, stray
            )


@inline
def heavier_branch(children: Stats2D, is_regression: bool) -> int:
    """Returns the branch for missing values that no training row has placed. A tie goes right."""
    left = children[0, WEIGHT] if is_regression else weight_of(children[0])
    right = children[1, WEIGHT] if is_regression else weight_of(children[1])
    return 1 if left <= right * (1 + _WEIGHT_TIE) else 0


@kernel()
def clean_midpoints(below: Floats, above: Floats, from_float32: bool, thresholds: Floats) -> None:
    for i in range(len(below)):
        thresholds[i] = _clean_midpoint(below[i], above[i], from_float32, 0.0)


@helper
def _clean_midpoint(low: float, high: float, from_float32: bool, stray: float) -> float:
    """Returns a threshold with low <= threshold < high.

    It is the shortest decimal that rounding cannot tell from their midpoint: 0.3815 for 0.36 and
    0.403, not 0.38149999999999995. It may also `stray` from there, by that share of their distance.
    """
    if low == -math.inf:  # There is no midpoint, but any finite number below `high` will do.
        return -1.0 if high > -1.0 else 2.0 * high
    middle = low / 2 + high / 2
    if from_float32:
        # If both were typed as short decimals, it is their midpoint that is meant.
        typed = _shortest_decimal(low, abs(low) * 2.0**-24, 6) / 2
        typed += _shortest_decimal(high, abs(high) * 2.0**-24, 6) / 2
        middle = typed if low <= typed < high else middle
    rounding = min(max(abs(low), abs(high)) * 2.0**-52, high / 8 - low / 8)
    short = _shortest_decimal(middle, max(rounding, high * stray - low * stray), 16)
    return short if low <= short < high else middle if low <= middle < high else low


@helper
def _shortest_decimal(value: float, reach: float, most_digits: int) -> float:
    """Returns the shortest decimal within `reach` of the value, or NaN if that is too long."""
    if not abs(value) < math.inf:
        return math.nan
    if abs(value) <= reach:
        return 0.0
    leading = math.floor(math.log10(abs(value)))
    for decimals in range(-leading, min(most_digits - leading, len(_POWERS))):
        power = _POWERS[abs(decimals)]
        short = np.rint(value * power) / power if decimals > 0 else np.rint(value / power) * power
        if abs(short - value) <= reach:
            return short
    return math.nan
