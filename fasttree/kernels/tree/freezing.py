"""Turns grown fragments into one tree, with its nodes in a fixed order and short thresholds."""

import math

import numpy as np

from fasttree.arrays import Floats, Ints, Records
from fasttree.kernels.core.records import GROWING_NODE, LEAF, NODE, Nodes, Routes
from fasttree.kernels.runtime.decorators import helper, kernel

_POWERS = np.array([float(10**n) for n in range(309)])


@kernel(nodes=[NODE, GROWING_NODE])
def copy_in_order(
    nodes: Records,
    routes: Routes,
    grafts: Ints,
    order: Ints,
    stack: Ints,
    new_nodes: Nodes,
    new_routes: Routes,
) -> tuple[int, int]:
    """Copies what the root reaches: depth first, with siblings together. Writes order[new] = old.

    grafts[i] is the node that stands for node i. Returns the numbers of nodes and routes.
    """
    order[0], stack[0] = grafts[0], 0
    n_placed, n_waiting, n_routes = 1, 1, 0
    while n_waiting:
        n_waiting -= 1
        old, new = nodes[order[stack[n_waiting]]], new_nodes[stack[n_waiting]]
        new["column"], new["threshold"] = old["column"], 0.0
        new["missing_branch"] = new["first_child"] = new["n_children"] = 0
        new["first_route"] = new["n_routes"] = 0
        if old["column"] == LEAF:
            continue
        n_children = int(old["n_children"])
        new["threshold"], new["missing_branch"] = old["threshold"], old["missing_branch"]
        new["first_child"], new["n_children"] = n_placed, n_children
        if old["n_routes"]:
            new["first_route"], new["n_routes"] = n_routes, old["n_routes"]
        for route in range(old["n_routes"]):
            new_routes[n_routes] = routes[old["first_route"] + route]
            n_routes += 1
        for branch in range(n_children):
            order[n_placed + branch] = grafts[old["first_child"] + branch]
            stack[n_waiting + branch] = n_placed + n_children - 1 - branch
        n_placed += n_children
        n_waiting += n_children
    return n_placed, n_routes


@kernel()
def measure_depths(parents: Ints, depths: Ints) -> None:
    depths[0] = 0
    for node in range(1, len(parents)):
        depths[node] = depths[parents[node]] + 1


@kernel()
def clean_midpoints(
    below: Floats, above: Floats, from_float32: bool, stray: float, thresholds: Floats
) -> None:
    """Writes a threshold with below <= threshold < above for each pair.

    It is the shortest decimal that rounding cannot tell from their midpoint: 0.3815 for 0.36 and
    0.403, not 0.38149999999999995. It may also `stray` from there, by that share of their distance.
    """
    for i in range(len(below)):
        low, high = below[i], above[i]
        if low == -math.inf:  # There is no midpoint, but any finite number below `high` will do.
            thresholds[i] = -1.0 if high > -1.0 else 2.0 * high
            continue
        middle = low / 2 + high / 2
        if from_float32:
            # If both were typed as short decimals, it is their midpoint that is meant.
            typed = _shortest_decimal(low, abs(low) * 2.0**-24, 6) / 2
            typed += _shortest_decimal(high, abs(high) * 2.0**-24, 6) / 2
            middle = typed if low <= typed < high else middle
        rounding = min(max(abs(low), abs(high)) * 2.0**-52, high / 8 - low / 8)
        short = _shortest_decimal(middle, max(rounding, high * stray - low * stray), 16)
        thresholds[i] = short if low <= short < high else middle if low <= middle < high else low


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
