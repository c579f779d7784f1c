"""Reads a file for a tree that is fitted already, or for the validation of a fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fasttree.arrays import AnyArray, Codes
from fasttree.data.adapters.tables import unknown_column
from fasttree.data.cleaning import Cleaning
from fasttree.data.matching import read_truths
from fasttree.data.schema import Feature
from fasttree.display.values import counted, python_values
from fasttree.errors import InputError
from fasttree.io.fitted_columns import as_fitted
from fasttree.io.grid import Grid
from fasttree.io.options import ReadOptions, notice
from fasttree.loading.whole import labelled_rows, name_in
from fasttree.scores.evaluation import judge_classes, judge_values
from fasttree.tree.fitted import FittedTree

_LABELS_SHOWN = 5


def read_columns(
    features: Sequence[Feature], cleaning: Cleaning | None, grid: Grid, options: ReadOptions
) -> dict[str, pl.Series]:
    """Reads these columns of the file, by the features' names and in their types."""
    names, columns = grid.cells.columns, {}
    for feature in features:
        if (source := name_in(names, feature.name)) not in names:
            raise unknown_column(source, f"in {grid.name}, and it is needed", names)
        cells = grid.cells[source]
        columns[feature.name] = as_fitted(cells, feature, cleaning or Cleaning(), grid, options)
    return columns


def read_for(
    tree: FittedTree,
    grid: Grid,
    options: ReadOptions,
    further: Sequence[Feature] = (),
    every: bool = False,
) -> dict[str, Any]:
    """Reads the tree's columns and the `further` ones. Untested ones are blank unless `every`."""
    if not tree.has_names:  # It was fitted on an array, so its columns go by position.
        taken = [name_in(grid.cells.columns, feature.name) for feature in further]
        sources = [column for column in grid.cells if column.name not in taken]
        if len(sources) != len(tree.features):
            raise InputError(
                f"The tree was fitted on {len(tree.features)} columns without names, but "
                f"{grid.name} has {len(sources)}. Give it just those, in their order."
            )
        pairs = zip(sources, tree.features, strict=True)
        renamed = [column.alias(feature.name) for column, feature in pairs]
        others = [column for column in grid.cells if column.name in taken]
        grid = replace(grid, cells=pl.DataFrame(renamed + others))
    needed = tree.features if every else [tree.features[j] for j in tree.tested_columns]
    blank = np.broadcast_to(np.nan, len(grid.cells))
    columns = read_columns([*needed, *further], tree.cleaning, grid, options)
    return {feature.name: blank for feature in tree.features} | columns


def report_unseen(tree: FittedTree, X: dict[str, Any]) -> None:
    n_rows, columns = tree.unseen(X)
    if n_rows:
        shown = ", ".join(map(repr, columns))
        n_all = len(next(iter(X.values())))
        notice(f"{n_rows} of {n_all} rows had values that the tree never saw, in {shown}.")


def judge_file(
    tree: FittedTree, grid: Grid, options: ReadOptions, target: str, weight: str | None
) -> dict[str, Any]:
    """Returns the tree's scores on a file that has the true values."""
    classes = None if tree.is_regression else tree.classes
    columns = read_for(tree, grid, options, [Feature(target, classes), *weight_feature(weight)])
    X = {feature.name: columns[feature.name] for feature in tree.features}
    report_unseen(tree, X)
    position = f"{target} {weight} row"  # This name cannot clash with either column's.
    known = {name: columns[name] for name in (target, weight) if name is not None}
    table = pl.DataFrame(known).with_row_index(position)
    table, weights = labelled_rows(table, target, weight, grid)
    weights = np.ones(len(table)) if weights is None else weights
    if not weights.any():
        raise InputError(f"The weight {weight!r} is 0 in every row. Give some row more.")
    answers = tree.answers(X)[table[position].to_numpy()]
    truths = read_truths(target, classes, table, target)
    if classes is None:
        return judge_values(truths, answers, float(tree.node_answers[0]), weights)

    unknown = table[target].filter(truths < 0).to_list()
    new = {label: len(classes) + k for k, label in enumerate(sorted(set(unknown)))}
    check_labels(truths, list(new), classes, target, grid.name)
    truths[truths < 0] = [new[label] for label in unknown]
    labels = [*python_values(classes), *new]
    return judge_classes(truths, answers, int(tree.node_answers[0]), labels, weights)


def weight_feature(weight: str | None) -> list[Feature]:
    return [] if weight is None else [Feature(weight)]


def check_labels(truths: Codes, new: list[Any], classes: AnyArray, target: str, file: str) -> None:
    """Reports the `new` labels, which are no class of the tree. Their rows have the truth -1."""
    theirs, ours = (
        ", ".join([*map(repr, labels[:_LABELS_SHOWN]), *["..."] * (len(labels) > _LABELS_SHOWN)])
        for labels in (new, python_values(classes))
    )
    if (truths < 0).all():
        raise InputError(
            f"No value of {target!r} in {file} is one of the model's classes: the file has "
            f"{theirs}, and the model {ours}. Spell them alike, or name another --target."
        )
    if new:
        n_rows = counted(int((truths < 0).sum()), "row")
        notice(f"The model has no class {theirs}, only {ours}. That makes {n_rows} wrong.")
