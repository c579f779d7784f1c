"""Breiman's weakest-link pruning, for every alpha (the cost of a leaf) at once."""

import math

from fasttree.arrays import Floats, Ints, Ints2D
from fasttree.kernels.core.records import Nodes
from fasttree.kernels.runtime.decorators import inline, kernel

_NONE = -1
_TIE = 1e-10
LEFT, RIGHT, HEAP, LEAVES = range(4)  # the rows of `links`


@kernel()
def weakest_links(nodes: Nodes, gains: Floats, alphas: Floats, links: Ints2D) -> None:
    """Writes each inner node's alpha: from that cost per leaf on, it is better as a leaf.

    `gains` is the fall in risk at each split. A subtree is a heap of its pruning steps, highest
    alpha on top. A node absorbs the steps below it with a higher alpha, since it would go first. On
    return, gains and links[LEAVES] say what each step gives up; absorbed steps have 0 leaves.
    """
    heaps, leaves = links[HEAP], links[LEAVES]
    for node in range(len(nodes) - 1, -1, -1):
        first, n_children = nodes[node]["first_child"], nodes[node]["n_children"]
        links[LEFT, node] = links[RIGHT, node] = heaps[node] = _NONE
        leaves[node], alphas[node] = 0, -math.inf
        if n_children == 0:
            continue
        top = _NONE
        for child in range(first, first + n_children):
            top = _merge(top, heaps[child], alphas, links)
        leaves[node] = n_children - 1
        while top != _NONE and alphas[top] >= gains[node] / leaves[node] * (1.0 - _TIE):
            gains[node] += gains[top]
            leaves[node] += leaves[top]
            leaves[top] = 0
            top = _merge(links[LEFT, top], links[RIGHT, top], alphas, links)
        alphas[node] = gains[node] / leaves[node]
        links[LEFT, node], heaps[node] = top, node
    for node in range(len(nodes)):  # A node is pruned when its parent is, at the latest.
        first = nodes[node]["first_child"]
        for child in range(first, first + nodes[node]["n_children"]):
            alphas[child] = min(alphas[child], alphas[node])


@inline
def _merge(first: int, second: int, alphas: Floats, links: Ints) -> int:
    """Merges two skew heaps, given by their roots, and returns the new root."""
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
