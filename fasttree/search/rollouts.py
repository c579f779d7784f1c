"""Improves a tree from the root down.

A node tries a few other splits, and judges each by its *rollout*: the tree that the grower makes
of it. The best one is refitted, and then its two branches are improved in the same way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fasttree.criteria import ERRORS
from fasttree.grow.fragments import TreeFragment
from fasttree.grow.memory import MemoryBackend
from fasttree.kernels.core.limits import may_split
from fasttree.search.lookahead import Lookahead, best_cuts
from fasttree.search.refitting import Node
from fasttree.search.sample import Sample
from fasttree.search.steps import Steps
from fasttree.search.trees import Scored, branch, joined, root_split
from fasttree.threads import thread_map, threads_for

_ROW_READS = 8  # A step takes about as long as reading its rows so many times.
_WEAKEST_SHARE = 0.5  # A rollout stops at this share of the least gain in the greedy tree.
_WIDEST_ROOT, _SMALL_LEAVES = 4, 32
_LAST_RIVALS = 2  # With two levels to go, the lookahead is nearly exact.
_SPACING = 2  # Cuts of one column must be more than so many coarse bins apart to both be tried.


@dataclass(frozen=True)
class Effort:
    sampled_cells: int
    n_rivals: int  # A node tries so many splits that look best ahead, and so many that gain most.
    n_coarse_bins: int
    n_rounds: int  # Between rounds, leaves move to the branches where they pay most.
    n_passes: int  # A tree is refitted up to so many times in a row.
    most_depth: int  # Deeper nodes are only refitted.
    # A node at this depth, with so many levels to go, follows up on several rollouts.
    widths: dict[tuple[int, int], int] = field(default_factory=dict)
    wide_cells: int = 0  # So does a small tree's root, on up to this many cells in all.


class Rollouts:
    """It has the buffers of one thread. With more, it hands rival trees to others of its kind."""

    def __init__(
        self, sample: Sample, effort: Effort, n_threads: int, least_gain: float = 0.0
    ) -> None:
        fit, binned, n_rows = sample.fit, sample.binned, len(sample.binned.bins)
        table = binned.layout, n_rows, binned.weights, binned.targets
        self.steps = Steps(MemoryBackend(fit, *table, n_threads, [n_rows]), binned)
        self._lookahead = Lookahead(sample, effort.n_coarse_bins, n_threads)
        self._sample, self._effort, self._params = sample, effort, fit.params
        self._n_threads, self._least_gain = n_threads, least_gain
        self._idle: list[Rollouts] = []

    def search(self, budget: int | None) -> Scored:
        """Returns a tree that is at least as good as the greedy one."""
        root = self._sample.root
        best = self.steps.greedy(root, budget)
        self._least_gain = _WEAKEST_SHARE * best.weakest
        for _ in range(self._effort.n_rounds if budget else 1):
            before, best = best, self._improved(best, root, budget)
            best = self._refitted(self.steps.completed(best.tree, root, budget), root)
            if not self.steps.objective.is_better(best, before):
                break
        return best

    def _each(
        self, step: Callable[..., Scored], trees: Sequence[Any], node: Node, *others: Any
    ) -> list[Scored]:
        """Calls a method with each of the node's rival trees."""
        n_cells = _ROW_READS * len(node.samples.packed_rows) * len(self._sample.binned.layout)
        n_threads = threads_for(n_cells * len(trees), min(self._n_threads, len(trees)))
        if n_threads == 1:
            return [step(self, tree, node, *others) for tree in trees]
        while len(self._idle) < n_threads:
            self._idle.append(Rollouts(self._sample, self._effort, 1, self._least_gain))

        def run(tree: Any) -> Scored:
            helper = self._idle.pop()
            found = step(helper, tree, node, *others)
            self._idle.append(helper)
            return found

        return thread_map(run, trees, n_threads)

    def _rollout(self, stump: TreeFragment, node: Node, budget: int | None) -> Scored:
        return self.steps.completed(stump, node, budget, self._least_gain)

    def _refitted(self, best: Scored, node: Node) -> Scored:
        return self.steps.refitted(best, node, self._effort.n_passes)

    def _improved(self, best: Scored, node: Node, budget: int | None) -> Scored:
        steps, effort, objective = self.steps, self._effort, self.steps.objective
        n_levels = self._params.max_depth - node.depth
        n_levels = n_levels if budget is None else min(n_levels, budget - 1)
        is_open = (
            may_split(self._params, node.stats, node.depth) and node.depth <= effort.most_depth
        )
        if n_levels == 0 or not is_open:
            return best
        if n_levels == 1:
            leaf = TreeFragment.of_leaves(node.stats[None])
            return objective.best_of(best, steps.deepened(leaf, node, budget))

        orderings = self._lookahead.orderings(node)
        by_errors = n_levels == 2 and objective.params.criterion == ERRORS
        ahead = self._lookahead.scores(node, orderings, by_errors)
        if n_levels == 2:
            stumps = self._lookahead.stumps(orderings, best_cuts(ahead, _LAST_RIVALS))
            found = [steps.deepened(stump, node, budget) for stump in stumps]
            return objective.best_of(best, *found)

        width = effort.widths.get((node.depth, n_levels), 1)
        if node.depth == 0 and (budget or 2 ** min(n_levels, 62)) <= _SMALL_LEAVES:
            width = max(
                width, min(effort.wide_cells // self._sample.binned.bins.size, _WIDEST_ROOT)
            )
        cuts = best_cuts(ahead, effort.n_rivals) + best_cuts(orderings.gains, effort.n_rivals)
        cuts += best_cuts(ahead, width, _SPACING)
        stumps = self._lookahead.stumps(orderings, list(dict.fromkeys(cuts)))
        rivals = objective.ranked(self._each(Rollouts._rollout, stumps, node, budget))
        rivals = objective.ranked(self._each(Rollouts._refitted, [best, *rivals[:width]], node))
        found = self._each(Rollouts._with_better_branches, rivals[:width], node, budget)
        return objective.best_of(best, *found)

    def _with_better_branches(self, best: Scored, node: Node, budget: int | None) -> Scored:
        if best.n_leaves == 1:
            return best
        objective = self.steps.objective
        placed = self.steps.refitting.placed(root_split(best.tree), node)
        if len(placed.tree.nodes) == 1:  # Summed in another order, a side fell short of a limit.
            return best
        sides = [objective.pruned(branch(best.tree, side), None) for side in range(2)]
        for side in range(2):
            own_budget = None if budget is None else budget - sides[1 - side].n_leaves
            sides[side] = self._improved(sides[side], placed.leaf(1 + side), own_budget)
        whole = objective.pruned(joined(placed.tree, sides[0].tree, sides[1].tree), None)
        return self._refitted(whole, node) if objective.is_better(whole, best) else best
