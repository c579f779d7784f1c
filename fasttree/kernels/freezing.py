"""Turns grown pieces into one tree: a fixed order of nodes, and thresholds to show."""

import math

import numpy as np

from fasttree.kernels.jit import Array, inline, kernel

_POWERS = np.array([float(10**n) for n in range(309)])


@kernel
def order_nodes(nodes: Array, grafts: Array, order: Array, first_child: Array, stack: Array) -> int:
    """Numbers the nodes depth first, with siblings together, and returns how many there are.

    grafts[i] is the node that stands for node i. Writes order[new] = old, and first_child[new].
    """
    order[0], stack[0] = grafts[0], 0
    n_placed = n_waiting = 1
    while n_waiting:
        n_waiting -= 1
        place = stack[n_waiting]
        node = nodes[order[place]]
        n_children = int(node["n_children"])
        first_child[place] = n_placed if n_children else 0
        for branch in range(n_children):
            order[n_placed + branch] = grafts[node["first_child"] + branch]
            stack[n_waiting + branch] = n_placed + n_children - 1 - branch
        n_placed += n_children
        n_waiting += n_children
    return n_placed


@kernel
def measure_depths(nodes: Array, depths: Array) -> None:
    depths[0] = 0
    for place in range(len(nodes)):
        for branch in range(nodes[place]["n_children"]):
            depths[nodes[place]["first_child"] + branch] = depths[place] + 1


@kernel
def clean_midpoints(below: Array, above: Array, noise: float, thresholds: Array) -> None:
    """Writes a threshold with below <= threshold < above for each pair.

    It is the shortest decimal that the values' own rounding, `noise` of their size, cannot tell
    from their midpoint: 0.3815 for 0.36 and 0.403, not 0.38149999999999995.
    """
    for i in range(len(below)):
        thresholds[i] = _midpoint(below[i], above[i], noise)


@inline
def _midpoint(below: float, above: float, noise: float) -> float:
    if below == -math.inf:  # no midpoint, but any finite number below `above` will do
        return -1.0 if above > -1.0 else 2.0 * above
    middle = below / 2 + above / 2
    if not below <= middle < above:
        return below + 0.0
    reach = min(max(abs(below), abs(above)) * noise, above / 8 - below / 8)
    if abs(middle) <= reach:
        return 0.0
    leading = math.floor(math.log10(abs(middle)))
    for decimals in range(-leading, min(16 - leading, len(_POWERS))):
        power = _POWERS[abs(decimals)]
        short = np.rint(middle * power) / power if decimals > 0 else np.rint(middle / power) * power
        if abs(short - middle) <= reach and below <= short < above:
            return short
    return middle
