"""The steps that make one tree better: growing its leaves on, and refitting its splits."""

from copy import copy
from dataclasses import replace

import numpy as np

from fasttree.grow.fragments import TreeFragment, as_one
from fasttree.grow.grower import Grower
from fasttree.grow.memory import MemoryBackend
from fasttree.kernels.core.records import BinnedData
from fasttree.kernels.search.refitting import DEEPEN, REFIT
from fasttree.search.refitting import Node, Refitting
from fasttree.search.trees import Growth, Objective, Scored

_SPARE_SHARE = 3  # A tree grows one in so many leaves beyond its budget, for pruning to pick from.


class Steps:
    """Each step takes a node's tree and its budget of leaves, which is None for no limit."""

    def __init__(self, backend: MemoryBackend, binned: BinnedData) -> None:
        self._backend, self.objective = copy(backend), Objective(backend.fit)
        self.refitting = Refitting(binned, backend.fit, self.objective.params)

    def greedy(self, node: Node, budget: int | None) -> Scored:
        return self.completed(TreeFragment.of_leaves(node.stats[None]), node, budget)

    def completed(
        self, tree: TreeFragment, node: Node, budget: int | None, least_gain: float = 0.0
    ) -> Scored:
        """Has the grower go on from the tree's leaves, and prunes the result to the budget."""
        placed, backend = self.refitting.placed(tree, node), self._backend
        n_given, n_splits = len(placed.tree.nodes), 0
        if budget is not None:
            n_splits = max(budget + budget // _SPARE_SHARE - (n_given + 1) // 2, 1)
        params = backend.fit.params._replace(min_gain=least_gain)
        backend.fit = replace(backend.fit, params=params)
        backend.frontier = np.full(n_splits, -np.inf)
        grown = as_one(Grower(backend, placed.as_batch(params), shows_progress=False).grow())
        return self.objective.pruned(grown, budget, Growth(n_given, params.criterion, n_splits))

    def deepened(self, tree: TreeFragment, node: Node, budget: int | None) -> Scored:
        """Gives each leaf the split that is best by the objective."""
        return self.objective.pruned(self.refitting.placed(tree, node, DEEPEN).tree, budget)

    def refitted(self, best: Scored, node: Node, n_passes: int) -> Scored:
        """Refits all splits, for as long as that helps."""
        for _ in range(n_passes):
            found = self.objective.pruned(self.refitting.placed(best.tree, node, REFIT).tree, None)
            if not self.objective.is_better(found, best):
                break
            best = found
        return best
