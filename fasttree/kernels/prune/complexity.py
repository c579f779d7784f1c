"""Breiman's weakest-link pruning, for every price of a leaf at once."""

import math

from fasttree.arrays import Array
from fasttree.kernels.runtime.jit import inline, kernel

_NONE = -1
_TIE = 1e-10
LEFT, RIGHT, HEAP, LEAVES = range(4)  # the rows of `links`


@kernel(lambda call: len(call.nodes))
def weakest_links(nodes: Array, gains: Array, alphas: Array, links: Array) -> None:
    """Writes each inner node's price: from that cost per leaf on, it is better as a leaf.

    `gains` is the fall in risk at each split. A subtree is a heap of its steps of pruning, dearest
    on top. A node absorbs the steps below that cost more than its own, since it would go first.
    On return gains and links[LEAVES] are what a node's step gives up; absorbed steps have 0 leaves.
    """
    heaps, leaves = links[HEAP], links[LEAVES]
    for place in range(len(nodes) - 1, -1, -1):
        first, n_children = nodes[place]["first_child"], nodes[place]["n_children"]
        links[LEFT, place] = links[RIGHT, place] = heaps[place] = _NONE
        leaves[place], alphas[place] = 0, -math.inf
        if n_children == 0:
            continue
        top = _NONE
        for child in range(first, first + n_children):
            top = _merge(top, heaps[child], alphas, links)
        leaves[place] = n_children - 1
        while top != _NONE and alphas[top] >= gains[place] / leaves[place] * (1.0 - _TIE):
            gains[place] += gains[top]
            leaves[place] += leaves[top]
            leaves[top] = 0
            top = _merge(links[LEFT, top], links[RIGHT, top], alphas, links)
        alphas[place] = gains[place] / leaves[place]
        links[LEFT, place], heaps[place] = top, place
    for place in range(len(nodes)):  # a node goes when its parent does, at the latest
        first = nodes[place]["first_child"]
        for child in range(first, first + nodes[place]["n_children"]):
            alphas[child] = min(alphas[child], alphas[place])


@inline
def _merge(first: int, second: int, alphas: Array, links: Array) -> int:
    """Of two skew heaps."""
    root = tail = _NONE
    while first != _NONE or second != _NONE:
        if first == _NONE or (second != _NONE and alphas[second] > alphas[first]):
            first, second = second, first
        if tail == _NONE:
            root = first
        else:
            links[LEFT, tail] = first
        if second == _NONE:
            break
        tail, first = first, links[RIGHT, first]
        links[RIGHT, tail] = links[LEFT, tail]
    return root
