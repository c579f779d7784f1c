"""Scores trees on held-out rows, pruned at every alpha and shrunk by every strength."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fasttree.arrays import Floats, Ints, Mask, Stats
from fasttree.kernels.prune.shrinking import find_highest, shrink
from fasttree.kernels.prune.trials import NO_ROW, EndingRows, Forest, link_rows, sum_trial_losses
from fasttree.prune.held_out import HeldOut
from fasttree.threads import thread_map, threads_for
from fasttree.tree.complexity import weakest_alphas
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import CELLS_PER_NODE, risks_of

# The costs of a leaf, in units of one row's share of the root's risk, so they suit any table size.
ALPHAS = np.concatenate([[0.0], 0.5 * 1.25 ** np.arange(-80, 100), [np.inf]])


def strengths_of(tree: FittedTree) -> tuple[float, ...]:
    """Returns the shrinkages to try. Classes always get some, so that no probability is 0."""
    return (0.0 if tree.is_regression else 1.0, 3.0, 8.0, 20.0)


def measures_of(tree: FittedTree) -> list[str]:
    """Returns the risks to prune by. Impurity also keeps splits that only sharpen a probability."""
    return [tree.criterion] if tree.is_regression else ["error", tree.criterion]


def leaf_from(tree: FittedTree, measure: str, n_threads: int = 1) -> Ints:
    """Returns for each node the position of the first alpha at which it is a leaf, or gone."""
    risks, n_roots = risks_of(tree.stats, measure, n_threads), np.count_nonzero(tree.parents < 0)
    units = np.maximum(risks[:n_roots] / tree.node_rows[:n_roots], 1e-300)
    if n_roots > 1:
        units = units[_highest(tree.parents, tree.parents < 0)]
    return (ALPHAS[:-1] * (1 + 1e-9)).searchsorted(weakest_alphas(tree.nodes, risks)[0] / units)


def _highest(parents: Ints, is_marked: Mask) -> Ints:
    highest = np.empty(len(parents), np.int64)
    find_highest(parents, is_marked, highest)
    return highest


def sizes_by_alpha(tree: FittedTree, leaf_alphas: Ints) -> Ints:
    """Counts a binary tree's leaves at each alpha. `leaf_alphas` comes from `leaf_from`."""
    n_splits_gone = np.bincount(leaf_alphas, minlength=len(ALPHAS)).cumsum() - tree.n_leaves
    return tree.n_leaves - n_splits_gone


def shrunk(stats: Stats, parents: Ints, is_regression: bool, strength: float) -> Floats:
    """Returns each node's mean or class shares, drawn towards those of its ancestors."""
    estimates = np.empty((len(stats), 1 if is_regression else stats.shape[1] - 1))
    shrink(stats, parents, is_regression, strength, estimates)
    return estimates if is_regression else np.maximum(estimates, 0.0, out=estimates)


class Trial:
    """A forest's held-out `losses`, indexed by measure, alpha, strength and kind of loss.

    It has a tree for each fold. Unless it `keeps` the forest, it grows it again when it must.
    """

    def __init__(
        self, grow: Callable[[], FittedTree], folds: list[HeldOut], keeps: bool, n_threads: int
    ) -> None:
        forest = grow()
        self.folds, self.n_rows = folds, forest.node_rows[0]
        self.is_regression, self.strengths = forest.is_regression, strengths_of(forest)
        self._forest: Callable[[], FittedTree] = (lambda: forest) if keeps else grow
        self._roots = np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds])
        rows = np.concatenate([fold.rows for fold in folds])
        self._truths = np.concatenate([fold.truths for fold in folds])
        self._weights = np.concatenate([fold.known_weights(forest) for fold in folds])
        self._ends = forest.walker(folds[0].table, n_threads).ends(rows, self._roots)[0]
        n_cells = forest.n_nodes * (CELLS_PER_NODE + forest.stats.shape[1])
        n_threads, measure = threads_for(4 * n_cells, n_threads), partial(leaf_from, forest)
        self._leaf_alphas = np.array(thread_map(measure, measures_of(forest), n_threads))
        self.losses = self._sum_losses(forest, n_threads)

    def _sum_losses(self, tree: FittedTree, n_threads: int) -> Floats:
        lists = np.full(tree.n_nodes, NO_ROW), np.empty(len(self._ends), np.int64)
        rows = EndingRows(self._truths, self._weights, *lists, np.zeros(tree.n_nodes, bool))
        link_rows(self._ends, tree.parents, rows)
        forest = Forest(
            tree.nodes,
            tree.stats,
            len(self.folds),
            tree.is_regression,
            tree.preference,
            self._leaf_alphas,
        )
        n_levels, n_classes = tree.depth + 1, tree.stats.shape[1] - 1

        def at_strength(strength: float) -> Floats:
            path = np.empty((n_levels, 2), np.int64)
            changes = np.zeros((len(self._leaf_alphas), len(ALPHAS) + 1, 2))
            estimates, totals = np.empty((2, n_levels, n_classes))
            sum_trial_losses(forest, rows, strength, path, estimates, totals, changes)
            return changes[:, :-1].cumsum(axis=1)

        return np.stack(thread_map(at_strength, self.strengths, n_threads), axis=2)

    def savings(self, measure: int, alpha: int, strength: float) -> Floats:
        """Returns how much lower each row's weighted squared loss is than with a single leaf."""
        forest, truths = self._forest(), self._truths
        leaves = _highest(forest.parents, self._leaf_alphas[measure] <= alpha)
        is_kept = leaves == np.arange(forest.n_nodes)
        kept, position = is_kept.nonzero()[0], np.append(is_kept.cumsum() - 1, -1)
        estimates = shrunk(
            forest.stats[kept], position[forest.parents[kept]], self.is_regression, strength
        )

        def loss(at: Ints) -> Floats:
            if self.is_regression:
                return (estimates[at, 0] - truths) ** 2
            squares = np.einsum("nk,nk->n", estimates, estimates)
            return squares[at] - 2 * estimates[at, truths.astype(np.int64)]

        return self._weights * (loss(self._roots) - loss(position[leaves[self._ends]]))
