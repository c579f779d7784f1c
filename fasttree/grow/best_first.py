"""Best-first growth: of the splits on offer, take the one that lowers the impurity most.

The grower makes a tree that holds every split which could be taken, and `keep_best` takes them.
"""

import heapq

import numpy as np

from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import gains_of, risks_of

_TIE = 1e-9  # Gains that differ by less than this share are equal.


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
