"""Scores trees on held-out rows, pruned at every alpha and shrunk by every strength."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from fasttree.arrays import SQUARES, WEIGHT, Floats, Ints, Mask, Stats
from fasttree.kernels.prune.shrinking import find_highest, shrink
from fasttree.kernels.prune.trials import (
    N_LOSSES,
    NO_ROW,
    EndingRows,
    Forest,
    link_rows,
    sum_trial_losses,
)
from fasttree.prune.held_out import HeldOut
from fasttree.threads import thread_map, threads_for
from fasttree.tree.complexity import weakest_alphas
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import CELLS_PER_NODE, risks_of

# The costs of a leaf, in units of one row's share of the root's risk, so they suit any table size.
ALPHAS = np.concatenate([[0.0], 0.5 * 1.25 ** np.arange(-80, 100), [np.inf]])


def pruned_by(tree: FittedTree) -> list[str]:
    """Names the risks whose sum is pruned by. Impurity keeps splits that sharpen a probability."""
    return [tree.criterion] if tree.is_regression else ["error", tree.criterion]


def leaf_from(tree: FittedTree, n_threads: int = 1) -> Ints:
    """Returns for each node the position of the first alpha at which it is a leaf, or gone."""
    risks = reduce(np.add, [risks_of(tree.stats, each, n_threads) for each in pruned_by(tree)])
    n_roots = np.count_nonzero(tree.parents < 0)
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
    shrink(stats, parents, is_regression, float(strength), estimates)
    return estimates if is_regression else np.maximum(estimates, 0.0, out=estimates)


class Review(NamedTuple):
    losses: Floats  # They are indexed by alpha, strength and kind of loss.
    # A held-out row's agreement is the product of how its prediction and its truth differ from
    # those of a single leaf. By chance it would be 0 on average.
    agreements: Floats
    spreads: Floats  # Each would then have this standard deviation.
    shifts: Floats  # Its prediction, or that of the last class, lies so far above a single leaf's.


class Trial:
    """A forest's held-out `losses`, indexed by alpha, strength and kind of loss.

    It has a tree for each fold, and `sizes` has their leaves at each alpha. Unless it
    `keeps` the forest, it grows it again when it must.
    """

    def __init__(
        self,
        grow: Callable[[], FittedTree],
        folds: list[HeldOut],
        strengths: tuple[float, ...],
        keeps: bool,
        n_threads: int,
    ) -> None:
        forest, self.folds = grow(), folds
        self._forest: Callable[[], FittedTree] = (lambda: forest) if keeps else grow
        self._roots = np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds])
        rows = np.concatenate([fold.rows for fold in folds])
        truths = np.concatenate([fold.truths for fold in folds])
        weights = np.concatenate([fold.known_weights(forest) for fold in folds])
        self._ends = forest.walker(folds[0].table, n_threads).ends(rows, self._roots)[0]
        lists = np.full(forest.n_nodes, NO_ROW), np.empty(len(rows), np.int64)
        self._rows = EndingRows(truths, weights, *lists, np.zeros(forest.n_nodes, bool))
        link_rows(self._ends, forest.parents, self._rows)
        n_cells = forest.n_nodes * (CELLS_PER_NODE + forest.stats.shape[1])
        self._n_threads = threads_for(4 * n_cells, n_threads)
        self._leaf_alphas = leaf_from(forest, self._n_threads)
        self.sizes = sizes_by_alpha(forest, self._leaf_alphas)
        self.losses = self._sum_losses(forest, strengths)

    def _sum_losses(self, tree: FittedTree, strengths: tuple[float, ...]) -> Floats:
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
            changes = np.zeros((len(ALPHAS) + 1, N_LOSSES))
            estimates, totals = np.empty((2, n_levels, n_classes))
            sum_trial_losses(forest, self._rows, float(strength), path, estimates, totals, changes)
            return changes[:-1].cumsum(axis=0)

        return np.stack(thread_map(at_strength, strengths, self._n_threads), axis=1)

    def review(self, alpha: int, strength: float, further: tuple[float, ...]) -> Review:
        """Looks closer at one pruned tree, and adds the losses at `further` strengths."""
        forest, losses = self._forest(), self.losses
        if further:
            losses = np.concatenate([losses, self._sum_losses(forest, further)], axis=1)
        leaves = _highest(forest.parents, self._leaf_alphas <= alpha)
        is_kept = leaves == np.arange(forest.n_nodes)
        kept, position = is_kept.nonzero()[0], np.append(is_kept.cumsum() - 1, -1)
        parents, truths = position[forest.parents[kept]], self._rows.truths
        estimates = shrunk(forest.stats[kept], parents, forest.is_regression, strength)
        at_root, ends = estimates[_highest(parents, parents < 0)], position[leaves[self._ends]]
        shifts = estimates - at_root
        if forest.is_regression:
            agreements = shifts[ends, 0] * (truths - at_root[ends, 0])
            roots = forest.stats[self._roots]
            variances = shifts[ends, 0] ** 2 * (roots[:, SQUARES] / roots[:, WEIGHT])
        else:
            expected = np.einsum("nk,nk->n", shifts, at_root)
            agreements = shifts[ends, truths.astype(np.int64)] - expected[ends]
            variances = (np.einsum("nk,nk,nk->n", shifts, shifts, at_root) - expected**2)[ends]
        weights = self._rows.weights
        spreads = weights * np.sqrt(np.maximum(variances, 0.0))
        return Review(losses, weights * agreements, spreads, shifts[ends, -1])
