"""Adds up how well a tree answers, beside a baseline that always gives the root's answer."""

from typing import Any

import numpy as np

from fasttree.arrays import Codes, Floats


class ValueScores:
    """Adds up a regression tree's errors, batch by batch."""

    def __init__(self, baseline: float) -> None:
        self._baseline, self._n_rows = baseline, 0
        self._errors = np.zeros(4)  # They are squared and absolute, for the tree and the baseline.
        self._weight = self._mean = self._squares = 0.0

    def add(self, truths: Floats, answers: Floats, weights: Floats) -> "ValueScores":
        self._n_rows += len(truths)
        if not (weight := float(weights.sum())):
            return self
        errors = [np.abs(guess - truths) for guess in (answers, self._baseline)]
        self._errors += [(weights * error**power).sum() for error in errors for power in (2, 1)]
        mean = float(np.average(truths, weights=weights))
        step, share = mean - self._mean, weight / (self._weight + weight)
        self._squares += (
            float((weights * (truths - mean) ** 2).sum()) + step**2 * share * self._weight
        )
        self._weight, self._mean = self._weight + weight, self._mean + step * share
        return self

    def result(self) -> dict[str, Any]:
        squared, absolute, baseline_squared, baseline_absolute = (
            self._errors / self._weight
        ).tolist()
        return {
            "rows": self._n_rows,
            "r2": 1 - squared * self._weight / self._squares if self._squares else None,
            "rmse": squared**0.5,
            "mae": absolute,
            "baseline": self._baseline,
            "baseline_rmse": baseline_squared**0.5,
            "baseline_mae": baseline_absolute,
        }


class ClassScores:
    """Adds up a classification tree's confusion matrix, batch by batch."""

    def __init__(self, classes: list[Any], baseline: int) -> None:
        self._classes, self._baseline, self._n_rows = classes, baseline, 0
        self._predicted: dict[Any, Any] = {label: np.zeros(len(classes)) for label in classes}
        self.n_unknown = 0  # So many rows have a label that is no class of the tree.

    @property
    def unknown_labels(self) -> list[Any]:
        return sorted(list(self._predicted)[len(self._classes) :])

    def add(self, truths: Codes, answers: Codes, weights: Floats, unknown: list[Any]) -> None:
        """Takes positions in `classes`. The truths of -1 have the labels `unknown`."""
        n, new = len(self._classes), list(dict.fromkeys(unknown))
        truths, position = truths.copy(), {label: k for k, label in enumerate(new, n)}
        truths[truths < 0] = [position[label] for label in unknown]
        confusion = np.bincount(truths * n + answers, weights, (n + len(new)) * n).reshape(-1, n)
        for label, row in zip(self._classes + new, confusion, strict=True):
            self._predicted[label] = self._predicted.get(label, 0) + row
        self._n_rows, self.n_unknown = self._n_rows + len(truths), self.n_unknown + len(unknown)

    def result(self) -> dict[str, Any]:
        labels = self._classes + self.unknown_labels
        confusion = np.array([self._predicted[label] for label in labels])
        square = np.pad(confusion, ((0, 0), (0, len(labels) - len(self._classes))))
        return _judge_classes(square, self._n_rows, self._baseline, labels)


def _judge_classes(
    confusion: Floats, n_rows: int, baseline: int, classes: list[Any]
) -> dict[str, Any]:
    """A share of no rows is None."""
    right, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)

    def share(part: float, whole: float) -> float | None:
        return float(part / whole) if whole else None

    return {
        "rows": n_rows,
        "accuracy": share(right.sum(), actual.sum()),
        "baseline": classes[baseline],
        "baseline_accuracy": share(actual[baseline], actual.sum()),
        "classes": [
            {
                "class": classes[k],
                "support": float(actual[k]),
                "precision": share(right[k], predicted[k]),
                "recall": share(right[k], actual[k]),
                "f1": share(2 * right[k], actual[k] + predicted[k]),
            }
            for k in range(len(classes))
        ],
        "confusion": confusion.tolist(),
    }
