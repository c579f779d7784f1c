"""Scores one tree on held-out rows, pruned at every alpha and shrunk by every strength."""

import numpy as np

from fasttree.arrays import MEAN, AnyArray, Floats, Ints
from fasttree.kernels.prune.shrinking import shrink, sum_upwards
from fasttree.prune.held_out import HeldOut
from fasttree.tree.complexity import pruning_path
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import risks_of

# The costs of a leaf, in units of one row's share of the root's risk, so they suit any table size.
ALPHAS = np.concatenate([[0.0], 0.5 * 1.25 ** np.arange(-80, 100), [np.inf]])
ERROR, SQUARED = range(2)  # The losses are the error and Brier's score, or squared error twice.


def strengths_of(tree: FittedTree) -> tuple[float, ...]:
    """Returns the shrinkages to try. Classes always get some, so that no probability is 0."""
    return (0.0 if tree.is_regression else 1.0, 3.0, 8.0, 20.0)


def measures_of(tree: FittedTree) -> list[str]:
    """Returns the risks to prune by. Impurity also keeps splits that only sharpen a probability."""
    return [tree.criterion] if tree.is_regression else ["error", tree.criterion]


def leaf_from(tree: FittedTree, measure: str) -> Ints:
    """Returns for each node the position of the first alpha at which it is a leaf, or gone."""
    unit = risks_of(tree.stats[:1], measure)[0] / tree.node_weights[0] / tree.node_rows[0]
    return np.searchsorted(ALPHAS[:-1] * unit * (1 + 1e-9), pruning_path(tree, measure).node_alphas)


def over_leaves(tree: FittedTree, leaf_alphas: Ints, amounts: Floats) -> Floats:
    """Sums the amounts of the leaves at each alpha. `leaf_alphas` comes from `leaf_from`."""
    n, stops = len(ALPHAS), np.append(len(ALPHAS), leaf_alphas[tree.parents[1:]])
    leaves = np.flatnonzero(leaf_alphas < stops)
    changes = np.bincount(leaf_alphas[leaves], amounts[leaves], n + 1)
    changes = changes - np.bincount(stops[leaves], amounts[leaves], n + 1)
    return changes[:n].cumsum()


def shrunk(tree: FittedTree, strength: float) -> Floats:
    """Returns each node's mean or class shares, drawn towards those of its ancestors."""
    raw = tree.stats[:, [MEAN]] if tree.is_regression else tree.class_shares
    estimates = np.empty(raw.shape)
    shrink(tree.parents, tree.node_rows.copy(), np.array(raw, order="C"), strength, estimates)
    return estimates if tree.is_regression else np.maximum(estimates, 0.0)


class Trial:
    """One tree's held-out `losses`, indexed by measure, alpha, strength and kind of loss."""

    def __init__(self, tree: FittedTree, held_out: HeldOut, n_threads: int) -> None:
        self.tree, self.held_out = tree, held_out
        self._ends = tree.walker(held_out.table, n_threads).ends(held_out.rows)[0]
        self._leaf_alphas = [leaf_from(tree, measure) for measure in measures_of(tree)]
        totals = self._totals()
        self.losses = np.empty((len(self._leaf_alphas), len(ALPHAS), len(strengths_of(tree)), 2))
        for s, strength in enumerate(strengths_of(tree)):
            for kind, as_leaves in enumerate(self._as_leaves(totals, shrunk(tree, strength))):
                for m, leaf_alphas in enumerate(self._leaf_alphas):
                    self.losses[m, :, s, kind] = over_leaves(tree, leaf_alphas, as_leaves)

    def savings(self, measure: int, alpha: int, strength: float) -> Floats:
        """Returns how much lower each row's weighted squared loss is than with a single leaf."""
        tree, truths, nodes = self.tree, self.held_out.truths, self._ends.copy()
        climbs = np.append(False, self._leaf_alphas[measure][tree.parents[1:]] <= alpha)
        while len(rising := np.flatnonzero(climbs[nodes])):
            nodes[rising] = tree.parents[nodes[rising]]
        estimates = shrunk(tree, strength)

        def loss(at: Ints) -> Floats:
            if tree.is_regression:
                return (estimates[at, 0] - truths) ** 2
            return (estimates**2).sum(axis=1)[at] - 2 * estimates[at, truths.astype(np.int64)]

        return self.held_out.known_weights(tree) * (loss(np.zeros_like(nodes)) - loss(nodes))

    def _totals(self) -> Floats:
        """Sums the rows that pass each node: class weights, or deviations to the powers 0 to 2."""
        tree, truths = self.tree, self.held_out.truths
        weights = self.held_out.known_weights(tree)
        if tree.is_regression:
            powers = [weights * (truths - tree.stats[0, MEAN]) ** power for power in range(3)]
            sums = [np.bincount(self._ends, amounts, tree.n_nodes) for amounts in powers]
            totals: AnyArray = np.column_stack(sums)
        else:
            k = len(tree.classes)
            cells = self._ends * k + np.maximum(truths, 0).astype(np.int64)
            totals = np.bincount(cells, weights, tree.n_nodes * k).reshape(-1, k)
            totals = totals.astype(np.float64, copy=False)  # Without rows, NumPy gives integers.
        sum_upwards(tree.parents, totals)
        return totals

    def _as_leaves(self, totals: Floats, estimates: Floats) -> tuple[Floats, Floats]:
        """Returns the error and the squared loss that each node would have as a leaf."""
        if self.tree.is_regression:
            shift = estimates[:, 0] - self.tree.stats[0, MEAN]
            squares = totals[:, 2] - 2 * shift * totals[:, 1] + shift**2 * totals[:, 0]
            return squares, squares
        weights = np.einsum("nk->n", totals)
        right = np.take_along_axis(totals, self.tree.likeliest(estimates)[:, None], axis=1)[:, 0]
        squares = weights * (1 + np.einsum("nk,nk->n", estimates, estimates))
        return weights - right, squares - 2 * np.einsum("nk,nk->n", totals, estimates)
