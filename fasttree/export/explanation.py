"""Traces one row down a tree, and reports what each step did to its prediction."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fasttree.data.adapters.arrays import object_array
from fasttree.data.adapters.tables import as_table
from fasttree.display.report import Report
from fasttree.display.values import show
from fasttree.errors import InputError
from fasttree.export.conditions import Reader
from fasttree.export.figures import answer_in_words, shares_in_words
from fasttree.export.regions import Branch, Path, narrowed
from fasttree.export.wording import branch_in_words, name_of
from fasttree.tree.fitted import FittedTree


class Explanation(Report):
    """The path of one row through a tree, with a step for each node that it reaches.

    The fields are node, condition, column, portion, change and estimate. The estimate is the
    predicted class's probability, or the predicted value, after that step. The root's change is
    its own estimate, so the changes add up to the last estimate. A portion below 1 means that the
    row was shared among branches because of a missing value.

    Attributes:
        prediction: The class or value that `predict` gives.
        probabilities: The probability of each class. It is empty in regression.
    """

    prediction: Any
    probabilities: dict[Any, float]

    def _brief(self) -> list[str]:
        shared = ["portion"] * bool((self["portion"] < 1).any())
        return ["node", "condition", *shared, "change", "estimate"]


def explain(tree: FittedTree, row: Any) -> Explanation:
    table, reader = _one_row(row), Reader(tree)
    reached, portions, _ = tree.walker(table, 1).visits(
        np.zeros(1, np.int64), tree.parents, tree.depths
    )
    portion_at = dict(zip(reached.tolist(), portions.tolist(), strict=True))
    answer = tree.answers(table, 1)[0].item()
    if tree.is_regression:
        values, shares, words = tree.node_answers, [], answer_in_words(reader, int(reached[-1]))
    else:
        values, shares = tree.class_shares[:, answer], tree.predict_proba(table, 1)[0].tolist()
        words = f"{show(reader.classes[answer])}  ({shares_in_words(reader, shares)})"

    steps: list[tuple[int, str, str | None, float, float]] = [(0, "all rows", None, 1.0, values[0])]
    waiting: list[tuple[int, Branch, Path]] = _taken(reader, 0, {}, portion_at)
    while waiting:
        parent, (region, child), path = waiting.pop()
        name, column = name_of(reader, region.column), tree.features[region.column].name
        if child is None:
            condition = f"{name} has a value that no training row had here"
            steps.append((parent, condition, column, portion_at[parent], 0.0))
            continue
        condition = f"{name} {branch_in_words(reader, path, region)}"
        if portion_at[child] < portion_at[parent]:
            condition = f"{name} is missing; as if {condition}"
        change = portion_at[child] * (values[child] - values[parent])
        steps.append((child, condition, column, portion_at[child], change))
        waiting += _taken(reader, child, narrowed(path, region), portion_at)

    nodes, conditions, columns, parts, changes = zip(*steps, strict=True)
    fields = {
        "node": np.array(nodes),
        "condition": object_array(list(conditions)),
        "column": object_array(list(columns)),
        "portion": np.array(parts),
        "change": np.array(changes),
        "estimate": np.cumsum(changes),
    }
    scores, title = {"portion", "change", "estimate"}, f"{show(tree.target)}: {words}"
    explanation = Explanation(fields, scores, np.arange(len(steps)), title)
    explanation.prediction = answer if tree.is_regression else reader.classes[answer]
    explanation.probabilities = dict(zip(reader.classes, shares, strict=True))
    return explanation


def _taken(
    reader: Reader, node: int, path: Path, reached: Mapping[int, float]
) -> list[tuple[int, Branch, Path]]:
    """Lists the branches that the row takes from a node, last first, to be put on a stack."""
    branches = reader.branches(node)
    taken = [branch for branch in branches if branch.child in reached] or branches[-1:]
    return [(node, branch, path) for branch in reversed(taken)]


def _one_row(row: Any) -> Any:
    if isinstance(row, str | bytes) or not hasattr(row, "__len__"):
        raise InputError(f"The row must be a dict, a list or a table of one row, not {row!r}.")
    if isinstance(row, np.ndarray) and row.ndim == 1:
        return row[None]
    is_table = len(getattr(row, "shape", ())) == 2
    if isinstance(row, Sequence):
        is_table = len(row) > 0 and isinstance(row[0], Mapping | list | tuple)
    is_table |= isinstance(row, Mapping) and all(np.ndim(cell) == 1 for cell in row.values())
    table = row if is_table else [row]
    if (n_rows := as_table(table).n_rows) != 1:
        raise InputError(f"explain takes one row, and this table has {n_rows}. Pick one.")
    return table
