"""What one tree loses on held-out rows, pruned at every price and shrunk by every strength."""

import numpy as np

from fasttree.arrays import MEAN, Array
from fasttree.kernels.prune.shrinking import shrink, sum_upwards
from fasttree.prune.held_out import HeldOut
from fasttree.tree.complexity import pruning_path
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import risks_of

# Of a leaf, in units of one row's share of the root's risk. So they suit a tree of any rows.
ALPHAS = np.concatenate([[0.0], 0.5 * 1.25 ** np.arange(-80, 100), [np.inf]])
ERROR, SQUARED = range(2)  # losses: the error, and Brier's score. In regression, both are squared


def strengths_of(tree: FittedTree) -> tuple[float, ...]:
    """Of shrinkage. Classes always get some, since no probability should be 0 on a few rows."""
    return (0.0 if tree.is_regression else 1.0, 3.0, 8.0, 20.0)


def measures_of(tree: FittedTree) -> list[str]:
    """What it can be pruned by. Impurity also keeps splits that only sharpen a probability."""
    return [tree.criterion] if tree.is_regression else ["error", tree.criterion]


def leaf_from(tree: FittedTree, measure: str) -> Array:
    """Per node, the position of the first price at which it is a leaf, or gone."""
    unit = risks_of(tree.stats[:1], measure)[0] / tree.node_weights[0] / tree.node_rows[0]
    return np.searchsorted(ALPHAS[:-1] * unit * (1 + 1e-9), pruning_path(tree, measure).node_alphas)


def over_leaves(tree: FittedTree, starts: Array, amounts: Array) -> Array:
    """At each price, the sum of the leaves' amounts. `starts` is from `leaf_from`."""
    n, stops = len(ALPHAS), np.append(len(ALPHAS), starts[tree.parents[1:]])
    own = np.flatnonzero(starts < stops)
    changes = np.bincount(starts[own], amounts[own], n + 1) - np.bincount(
        stops[own], amounts[own], n + 1
    )
    return changes[:n].cumsum()


def shrunk(tree: FittedTree, strength: float) -> Array:
    own = tree.stats[:, [MEAN]] if tree.is_regression else tree.class_shares
    estimates = np.empty(own.shape)
    shrink(tree.parents, tree.node_rows.copy(), np.array(own, order="C"), strength, estimates)
    return estimates if tree.is_regression else np.maximum(estimates, 0.0)


class Trial:
    """`losses` is by measure, price, strength and kind of loss."""

    def __init__(self, tree: FittedTree, held_out: HeldOut, n_threads: int) -> None:
        self.tree, self.held_out = tree, held_out
        self._ends = tree.walker(held_out.table, n_threads).ends(held_out.rows)[0]
        self._starts = [leaf_from(tree, measure) for measure in measures_of(tree)]
        totals = self._totals()
        self.losses = np.empty((len(self._starts), len(ALPHAS), len(strengths_of(tree)), 2))
        for s, strength in enumerate(strengths_of(tree)):
            for kind, as_leaves in enumerate(self._as_leaves(totals, shrunk(tree, strength))):
                for m, starts in enumerate(self._starts):
                    self.losses[m, :, s, kind] = over_leaves(tree, starts, as_leaves)

    def savings(self, measure: int, alpha: int, strength: float) -> Array:
        """Per row, how much lower its weighted squared loss is than with a single leaf."""
        tree, truths, places = self.tree, self.held_out.truths, self._ends.copy()
        climbs = np.append(False, self._starts[measure][tree.parents[1:]] <= alpha)
        while len(rising := np.flatnonzero(climbs[places])):
            places[rising] = tree.parents[places[rising]]
        estimates = shrunk(tree, strength)

        def loss(at: Array) -> Array:
            if tree.is_regression:
                return (estimates[at, 0] - truths) ** 2
            return (estimates**2).sum(axis=1)[at] - 2 * estimates[at, truths.astype(np.int64)]

        return self.held_out.known_weights(tree) * (loss(np.zeros_like(places)) - loss(places))

    def _totals(self) -> Array:
        """Of the rows that pass each node: class weights, or the sums of deviations to powers."""
        tree, truths = self.tree, self.held_out.truths
        weights = self.held_out.known_weights(tree)
        if tree.is_regression:
            powers = [weights * (truths - tree.stats[0, MEAN]) ** power for power in range(3)]
            totals = np.column_stack([np.bincount(self._ends, own, tree.n_nodes) for own in powers])
        else:
            k = len(tree.classes)
            cells = self._ends * k + np.maximum(truths, 0).astype(np.int64)
            totals = np.bincount(cells, weights, tree.n_nodes * k).reshape(-1, k)
        sum_upwards(tree.parents, totals)
        return totals

    def _as_leaves(self, totals: Array, estimates: Array) -> tuple[Array, Array]:
        if self.tree.is_regression:
            shift = estimates[:, 0] - self.tree.stats[0, MEAN]
            squares = totals[:, 2] - 2 * shift * totals[:, 1] + shift**2 * totals[:, 0]
            return squares, squares
        weights = np.einsum("nk->n", totals)
        right = np.take_along_axis(totals, self.tree.likeliest(estimates)[:, None], axis=1)[:, 0]
        squares = weights * (1 + np.einsum("nk,nk->n", estimates, estimates))
        return weights - right, squares - 2 * np.einsum("nk,nk->n", totals, estimates)
