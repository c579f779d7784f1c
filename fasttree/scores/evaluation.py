"""Scores a tree on new rows."""

import warnings
from typing import Any

import numpy as np

from fasttree.data.matching import read_truths
from fasttree.data.target import read_weights
from fasttree.display.scores import as_report, describe
from fasttree.display.values import counted
from fasttree.errors import InputError, Notice
from fasttree.scores.scorer import Scorer
from fasttree.tree.fitted import FittedTree


class Evaluation:
    """A tree's scores on new rows. A score that does not apply is None.

    Attributes:
        rows: The number of rows.
        accuracy: The share of right answers.
        log_loss: The mean of minus the natural logarithm of the true class's probability.
        positive: The class of interest.
        auc: The area under the ROC curve of that class's probability.
        ks: The largest gap between the shares of events and of other rows above any probability.
        gains: A table of bands of that probability, from the highest down.
        r2: For a numeric target, the share of its variance that the tree explains.
        rmse: The root of the mean squared error.
        mae: The mean absolute error.
        leaves: A table with each leaf's `node`, `rows`, `coverage`, and `rate`, `mean` or else
            `accuracy`. The same fields with `training_` in front have its training figures.
    """

    def __init__(self, result: dict[str, Any]) -> None:
        self._result, self.rows = result, result["rows"]
        self.accuracy, self.log_loss = result.get("accuracy"), result.get("log_loss")
        self.positive, self.auc, self.ks = map(result.get, ("positive", "auc", "ks"))
        self.r2, self.rmse, self.mae = map(result.get, ("r2", "rmse", "mae"))
        self.gains = as_report(result["gains"]) if result.get("gains") else None
        self.leaves = as_report(result["leaves"])

    def to_dict(self) -> dict[str, Any]:
        """Returns every figure as plain values, as `fasttree evaluate --json` prints them."""
        return dict(self._result)

    def __repr__(self) -> str:
        return describe(self._result)


def evaluate(tree: FittedTree, X: Any, y: Any, sample_weight: Any, positive: Any) -> Evaluation:
    scorer, classes = Scorer(tree, positive), None if tree.is_regression else tree.classes
    truths = read_truths(tree.target, classes, X, y, tree.cleaning)
    n_unknown = 0 if classes is None else int(np.count_nonzero(truths < 0))
    if classes is not None and n_unknown == len(truths):
        raise InputError(
            f"No true value is among the classes {classes[:20].tolist()}. Spell alike."
        )
    if classes is not None and n_unknown:
        warnings.warn(
            f"The tree's classes are {classes[:20].tolist()}. "
            f"Other true values make {counted(n_unknown, 'row')} wrong.",
            Notice,
            stacklevel=3,
        )
    weights = read_weights(sample_weight, len(truths))
    weights = weights if len(weights) else np.ones(len(truths))
    unknown = ["(any other)"] * n_unknown
    scorer.add(tree.walker(X, -1), np.arange(len(truths)), truths, weights, unknown)
    return Evaluation(scorer.result())
