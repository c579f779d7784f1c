"""Best-first growth: of the splits on offer, take the one that lowers the impurity most.

The grower makes a tree that holds every split which could be taken, and `keep_best` takes them.
"""

import heapq
import math

import numpy as np

from fasttree.arrays import Floats, Records
from fasttree.grow.fragments import TreeFragment
from fasttree.kernels.core.records import LEAF, NODE
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import gains_of, risks_of

_TIE = 1e-9  # Gains that differ by less than this share are equal.
_STUMP = np.zeros(3, NODE)
_STUMP["first_child"][0], _STUMP["n_children"][0] = 1, 2


class Frontier:
    """Tells the grower which nodes cannot be among a binary tree's first splits.

    Best-first growth takes splits in the order of their priority: the least gain on the path
    from the root. So once enough splits are known, nothing of lower priority is needed.
    """

    def __init__(self, n_splits: int, criterion: str) -> None:
        self._n_splits, self._criterion = n_splits, criterion
        self._best: list[float] = []

    def record(self, splits: TreeFragment, priorities: Floats, pending: Records) -> None:
        """Takes note of the splits of a batch's nodes, and sets the priority of their children."""
        for i in np.flatnonzero(splits.nodes["column"][: len(priorities)] != LEAF).tolist():
            first = splits.nodes["first_child"][i]
            risks = risks_of(splits.stats[[i, first, first + 1]], self._criterion)
            priority = min(priorities[i], gains_of(risks, _STUMP)[0])
            pending["priority"][pending["parent"] == i] = priority
            push = heapq.heappush if len(self._best) < self._n_splits else heapq.heappushpop
            push(self._best, priority)

    def still_needed(self, nodes: Records) -> Records:
        floor = self._best[0] if len(self._best) == self._n_splits else -math.inf
        return nodes[nodes["priority"] >= floor * (1 - 1000 * _TIE)]


def keep_best(tree: FittedTree, max_leaves: int | None) -> FittedTree:
    """Keeps the best splits. A node whose split has more branches than are left stays a leaf."""
    if max_leaves is None or tree.n_leaves <= max_leaves:
        return tree
    risks = risks_of(tree.stats, tree.criterion)
    gains = gains_of(risks, tree.nodes)
    # Gains are compared by rank, so that those which differ by rounding alone are equal.
    order = np.argsort(-gains)
    ranks = np.empty(tree.n_nodes, np.int64)
    ranks[order] = np.cumsum(np.append(False, gains[order[1:]] < gains[order[:-1]] * (1 - _TIE)))
    first_child, n_children = tree.nodes["first_child"], tree.nodes["n_children"]
    # Nodes are numbered as they come on offer, and the earlier one wins a tie.
    offers, n_offered, n_leaves = [(0, 0, 0)], 1, 1
    as_leaves = np.ones(tree.n_nodes, bool)
    while offers and n_leaves < max_leaves:
        _, _, node = heapq.heappop(offers)
        first, n = int(first_child[node]), int(n_children[node])
        if n and n_leaves + n - 1 <= max_leaves:
            as_leaves[node], n_leaves = False, n_leaves + n - 1
            for child in range(first, first + n):
                heapq.heappush(offers, (ranks[child], n_offered, child))
                n_offered += 1
    return tree.pruned(as_leaves)
