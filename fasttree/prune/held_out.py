"""Rows that a tree was not grown on, and its losses on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.arrays import Floats, Ints
from fasttree.kernels.prune.validation import SharedRows, sum_losses
from fasttree.tree.fitted import FittedTree
from fasttree.tree.walking import Walker


@dataclass(frozen=True)
class HeldOut:
    table: Any
    rows: Ints
    truths: Floats  # per row here: a value, or a position in the classes (-1 for a new class)
    weights: Floats
    counts: Floats  # the observations that each of these rows stands for
    # Per row, the group or single observation that it was dealt as. None if every one of its
    # observations was dealt by itself.
    units: Ints | None

    def known_weights(self, tree: FittedTree) -> Floats:
        """Returns the weights, with 0 for a row of a new class, which every tree gets wrong."""
        return self.weights * (tree.is_regression | (self.truths >= 0))

    def judge(self, tree: FittedTree, n_threads: int) -> tuple[Walker, Floats, SharedRows]:
        """Returns a walker, the losses per node of the rows that take one path, and the others."""
        walker = tree.walker(self.table, n_threads)
        ends, shared = walker.ends(self.rows)
        losses, whole = np.zeros((4, tree.n_nodes)), self.known_weights(tree)
        whole[shared] = 0.0
        answers = tree.node_answers.astype(np.float64)
        sum_losses(ends, tree.parents, answers, self.truths, whole, tree.is_regression, losses)
        shares = np.empty((0, 0)) if tree.is_regression else tree.class_shares.copy()
        labels = self.truths[shared].astype(np.int64)
        weights = self.known_weights(tree)[shared]
        shared_rows = SharedRows(self.rows[shared], labels, weights, shares, tree.preference)
        return walker, losses, shared_rows
