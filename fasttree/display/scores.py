"""Words a tree's scores on new rows."""

from typing import Any

import numpy as np

from fasttree.display.report import Report
from fasttree.display.values import aligned, counted, show, show_amount

_LARGEST_MATRIX = 30  # classes
_MOST_LEAVES = 40  # Of more, only those with the most rows are printed.
_COUNTS = ("node", "rows", "events", "training_rows")


def as_report(rows: list[dict[str, Any]], title: str = "") -> Report:
    fields = {
        name: np.array([row[name] for row in rows], type(value) if type(value) is int else float)
        for name, value in rows[0].items()
    }
    return Report(fields, set(fields) - set(_COUNTS), np.arange(len(rows)), title)


def headline(result: dict[str, Any]) -> str:
    """Returns the first lines of `describe`."""
    return _overall(result)[0]


def _overall(result: dict[str, Any]) -> list[str]:
    return _on_values(result) if "r2" in result else _on_classes(result)


def describe(result: dict[str, Any]) -> str:
    parts = _overall(result)
    if result.get("gains"):
        parts.append(str(as_report(result["gains"], "Gains, from the highest probability down")))
    leaves, title = result["leaves"], "Leaves, on these rows and in training"
    if len(leaves) > _MOST_LEAVES:
        title = f"The {_MOST_LEAVES} largest of {len(leaves)} leaves, on these rows and in training"
        leaves = sorted(leaves, key=lambda leaf: -leaf["rows"])[:_MOST_LEAVES]
    by_rate = sorted(leaves, key=lambda leaf: -leaf.get("training_rate", 0.0))
    return "\n\n".join([*parts, str(as_report(by_rate, title))])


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
