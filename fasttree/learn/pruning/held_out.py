"""Rows that a tree was not grown on, and its losses on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.data.dataset import Dataset
from fasttree.errors import InputError
from fasttree.kernels.jit import Array
from fasttree.kernels.validation import SharedRows, sum_losses
from fasttree.tree.tree import Tree
from fasttree.tree.walking import Walker


@dataclass(frozen=True)
class HeldOut:
    table: Any
    rows: Array
    truths: Array  # per row here: a value, or a position in the classes (-1 for a new class)
    weights: Array

    @staticmethod
    def of_dataset(data: Dataset, rows: Array, weights: Array, regression: bool) -> "HeldOut":
        truths = data.target.values if regression else data.target.labels
        own = weights[rows] if len(weights) else np.ones(len(rows))
        return HeldOut(data, rows, truths[rows].astype(np.float64), own)

    def judge(self, tree: Tree, n_threads: int) -> tuple[Walker, Array, SharedRows]:
        """The losses per node of the rows that take one path, and the other rows."""
        walker = tree.walker(self.table, n_threads)
        ends, shared = walker.ends(self.rows)
        losses, whole = np.zeros((4, tree.n_nodes)), self.weights.copy()
        whole[shared] = 0.0
        answers = tree.node_answers.astype(np.float64)
        sum_losses(ends, tree.parents, answers, self.truths, whole, tree.is_regression, losses)
        shares = np.empty((0, 0)) if tree.is_regression else tree.class_shares.copy()
        labels = self.truths[shared].astype(np.int64)
        return (
            walker,
            losses,
            SharedRows(self.rows[shared], labels, self.weights[shared], shares, tree.preference),
        )


def shuffled_rows(data: Dataset, weights: Array, regression: bool, seed: int) -> Array:
    """The rows that have weight, in random order within each class. Any even pick is stratified."""
    rows = np.flatnonzero(weights) if len(weights) else np.arange(data.n_rows)
    if len(rows) < 2:
        raise InputError(
            "Holding rows out needs 2 at least, but there is 1 sample. Set prune=None."
        )
    rows = np.random.default_rng(seed).permutation(rows)
    return rows if regression else rows[np.argsort(data.target.labels[rows], kind="stable")]


def even_share(rows: Array, labels: Array | None, fraction: float) -> Array:
    """An evenly spread share of shuffled rows, in the table's order. Every class keeps one back."""
    n = min(max(round(fraction * len(rows)), 1), len(rows) - 1)
    places = ((np.arange(n) + 0.5) * len(rows) / n).astype(np.int64)
    if labels is not None:
        own = labels[rows]
        used_up = np.bincount(own[places], minlength=int(own[-1]) + 1) == np.bincount(own)
        places = places[~used_up[own[places]] | (np.searchsorted(own, own[places]) != places)]
    return np.sort(rows[places])


def without(rows: Array, weights: Array, n_rows: int) -> Array:
    """The weights, with those of the rows set to zero."""
    rest = weights.copy() if len(weights) else np.ones(n_rows)
    rest[rows] = 0.0
    return rest
