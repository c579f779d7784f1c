"""Scores a tree on new rows, and words the result."""

from typing import Any

import numpy as np

from fasttree.data.matching import read_truths
from fasttree.data.target import read_weights
from fasttree.display.report import Report
from fasttree.display.values import aligned, counted, show, show_amount
from fasttree.errors import InputError
from fasttree.scores.scoring import Scorer
from fasttree.tree.fitted import FittedTree

_LARGEST_MATRIX = 30  # classes
_MOST_LEAVES = 40  # Of more, only those with the most rows are printed.
_COUNTS = ("node", "rows", "events", "training_rows")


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
        self.gains = _report(result["gains"]) if result.get("gains") else None
        self.leaves = _report(result["leaves"])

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
    weights = read_weights(sample_weight, len(truths))
    weights = weights if len(weights) else np.ones(len(truths))
    unknown = ["(any other)"] * n_unknown
    scorer.add(tree.walker(X, -1), np.arange(len(truths)), truths, weights, unknown)
    return Evaluation(scorer.result())


def _report(rows: list[dict[str, Any]], title: str = "") -> Report:
    fields = {
        name: np.array([row[name] for row in rows], type(value) if type(value) is int else float)
        for name, value in rows[0].items()
    }
    return Report(fields, set(fields) - set(_COUNTS), np.arange(len(rows)), title)


def headline(result: dict[str, Any]) -> str:
    """Returns the first lines of `describe`."""
    return describe(result).partition("\n\n")[0]


def describe(result: dict[str, Any]) -> str:
    parts = _on_values(result) if "r2" in result else _on_classes(result)
    if result.get("gains"):
        parts.append(str(_report(result["gains"], "Gains, from the highest probability down")))
    leaves, title = result["leaves"], "Leaves, on these rows and in training"
    if len(leaves) > _MOST_LEAVES:
        title = f"The {_MOST_LEAVES} largest of {len(leaves)} leaves, on these rows and in training"
        leaves = sorted(leaves, key=lambda leaf: -leaf["rows"])[:_MOST_LEAVES]
    by_rate = sorted(leaves, key=lambda leaf: -leaf.get("training_rate", 0.0))
    return "\n\n".join([*parts, str(_report(by_rate, title))])


def _figure(value: float | None, form: str = ".4f") -> str:
    return "-" if value is None else format(value, form)


def _on_values(result: dict[str, Any]) -> list[str]:
    prefixes = {"the tree": "", f"always {result['baseline']:.6g}": "baseline_"}
    errors = [
        [name, _figure(result[prefix + "rmse"], ".5g"), _figure(result[prefix + "mae"], ".5g")]
        for name, prefix in prefixes.items()
    ]
    first = f"R² {_figure(result['r2'])} on {counted(result['rows'], 'row')}"
    return [first, aligned(["", "RMSE", "MAE"], errors, [0])]


def _on_classes(result: dict[str, Any]) -> list[str]:
    names, scores = [show(row["class"]) for row in result["classes"]], ["precision", "recall", "f1"]
    first = (
        f"Accuracy {_figure(result['accuracy'])} on {counted(result['rows'], 'row')}. Always "
        f"answering {show(result['baseline'])} scores {_figure(result['baseline_accuracy'])}.\n"
        f"Log loss {_figure(result['log_loss'])}."
    )
    if result["positive"] is not None:
        auc, ks = _figure(result["auc"]), _figure(result["ks"])
        first += f" For {show(result['positive'])}: AUC {auc}, KS {ks}."
    parts = [first]
    if len(names) <= _LARGEST_MATRIX:
        matrix = [
            [name, *map(show_amount, row)]
            for name, row in zip(names, result["confusion"], strict=True)
        ]
        parts.append(aligned(["actual \\ predicted", *names], matrix, [0]))
    per_class = [
        [name, show_amount(row["support"]), *(_figure(row[score]) for score in scores)]
        for name, row in zip(names, result["classes"], strict=True)
    ]
    return [*parts, aligned(["class", "support", *scores], per_class, [0])]
