"""Measures how well a tree predicts, beside a baseline that always gives the root's answer."""

from typing import Any

import numpy as np

from fasttree.arrays import Codes, Floats
from fasttree.display.values import aligned, counted, show, show_amount

_LARGEST_MATRIX = 30  # classes


def judge_values(
    truths: Floats, answers: Floats, baseline: float, weights: Floats
) -> dict[str, Any]:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    squared, spread = mean((answers - truths) ** 2), mean((truths - mean(truths)) ** 2)
    return {
        "rows": len(truths),
        "r2": 1 - squared / spread if spread else None,
        "rmse": squared**0.5,
        "mae": mean(np.abs(answers - truths)),
        "baseline": baseline,
        "baseline_rmse": mean((baseline - truths) ** 2) ** 0.5,
        "baseline_mae": mean(np.abs(baseline - truths)),
    }


def judge_classes(
    truths: Codes, answers: Codes, baseline: int, classes: list[Any], weights: Floats
) -> dict[str, Any]:
    """Scores predictions that are positions in `classes`. A share of no rows is None."""
    n = len(classes)
    confusion = np.bincount(truths * n + answers, weights, n * n).reshape(n, n)
    right, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)

    def share(part: float, whole: float) -> float | None:
        return float(part / whole) if whole else None

    return {
        "rows": len(truths),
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
            for k in range(n)
        ],
        "confusion": confusion.tolist(),
    }


def headline(result: dict[str, Any]) -> str:
    """Returns the first line of `describe`."""
    return describe(result).partition("\n")[0]


def describe(result: dict[str, Any]) -> str:
    def figure(value: float | None, form: str = ".4f") -> str:
        return "-" if value is None else format(value, form)

    rows = counted(result["rows"], "row")
    if "r2" in result:
        prefixes = {"the tree": "", f"always {result['baseline']:.6g}": "baseline_"}
        errors = [
            [name, figure(result[prefix + "rmse"], ".5g"), figure(result[prefix + "mae"], ".5g")]
            for name, prefix in prefixes.items()
        ]
        return f"R² {figure(result['r2'])} on {rows}\n\n{aligned(['', 'RMSE', 'MAE'], errors, [0])}"

    names, scores = [show(row["class"]) for row in result["classes"]], ["precision", "recall", "f1"]
    parts = [
        f"Accuracy {figure(result['accuracy'])} on {rows}. "
        f"Always answering {show(result['baseline'])} scores {figure(result['baseline_accuracy'])}."
    ]
    if len(names) <= _LARGEST_MATRIX:
        matrix = [
            [name, *map(show_amount, row)]
            for name, row in zip(names, result["confusion"], strict=True)
        ]
        parts.append(aligned(["actual \\ predicted", *names], matrix, [0]))
    per_class = [
        [name, show_amount(row["support"]), *(figure(row[score]) for score in scores)]
        for name, row in zip(names, result["classes"], strict=True)
    ]
    return "\n\n".join([*parts, aligned(["class", "support", *scores], per_class, [0])])
