"""Reads a file for a tree that is fitted already, and predicts or scores it batch by batch."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fasttree.arrays import AnyArray
from fasttree.data.adapters.tables import unknown_column
from fasttree.data.cleaning import Cleaning
from fasttree.data.matching import read_truths
from fasttree.data.schema import Feature
from fasttree.display.values import counted, of_one_type, python_values
from fasttree.errors import InputError
from fasttree.io.as_fitted import read_as_fitted
from fasttree.io.grid import Grid, TableFile
from fasttree.io.options import ReadOptions, notice
from fasttree.io.spool import Spool
from fasttree.loading.columns import labelled_rows, name_in, report_unlabelled
from fasttree.scores.losses import ClassScores
from fasttree.scores.scorer import Scorer
from fasttree.tree.fitted import FittedTree
from fasttree.tree.walking import Walker

_LABELS_SHOWN = 5

Sources = dict[str, Feature]  # The keys are the file's names for the features.


def sources_by_name(features: Sequence[Feature], file: TableFile) -> Sources:
    sources = {name_in(file.names, feature.name): feature for feature in features}
    for name in sources:
        if name not in file.names:
            raise unknown_column(name, f"in {file.name}, and it is needed", file.names)
    return sources


def sources_for(
    tree: FittedTree, file: TableFile, further: Sequence[Feature] = (), every: bool = False
) -> Sources:
    """Finds the columns that the tree tests, or `every` one of its own, and the `further` ones."""
    needed = range(len(tree.features)) if every else tree.tested_columns
    if tree.has_names:
        return sources_by_name([*(tree.features[j] for j in needed), *further], file)
    taken = sources_by_name(further, file)  # It was fitted on an array, so columns go by position.
    names = [name for name in file.names if name not in taken]
    if len(names) != len(tree.features):
        raise InputError(
            f"The tree was fitted on {len(tree.features)} columns without names, but "
            f"{file.name} has {len(names)}. Give it just those, in their order."
        )
    return {names[j]: tree.features[j] for j in needed} | taken


def read_whole(
    file: TableFile, sources: Sources, cleaning: Cleaning | None, options: ReadOptions
) -> pl.DataFrame:
    spool = Spool(None)
    for _, columns in read_as_fitted(file, sources, cleaning, options):
        spool.add(pl.DataFrame(columns))
    return spool.joined()


def _batches_for(
    tree: FittedTree, file: TableFile, options: ReadOptions, further: Sequence[Feature] = ()
) -> Iterator[tuple[Grid, Walker, dict[str, pl.Series]]]:
    """Yields each batch, its encoded rows and the columns as read, and reports unseen values."""
    n_rows, n_unseen, with_unseen = 0, 0, set[str]()
    sources = sources_for(tree, file, further)
    names_fitted = [feature.name for feature in tree.features]
    for grid, columns in read_as_fitted(file, sources, tree.cleaning, options, set(names_fitted)):
        blank = np.broadcast_to(np.nan, len(grid.lines))
        X = tree.walker({name: columns.get(name, blank) for name in names_fitted}, -1)
        n, names = tree.unseen(X)
        n_rows, n_unseen = n_rows + len(blank), n_unseen + n
        with_unseen.update(names)
        yield grid, X, columns
    if n_unseen:
        shown = ", ".join(repr(name) for name in names_fitted if name in with_unseen)
        notice(f"{n_unseen} of {n_rows} rows had values that the tree never saw, in {shown}.")


def predict_file(
    tree: FittedTree, file: TableFile, options: ReadOptions, probabilities: bool, node: bool
) -> Iterator[pl.DataFrame]:
    """Yields the file's rows as they were written, with their predictions."""
    labels = of_one_type(python_values(tree.classes))
    names = [
        "prediction",
        *(f"probability_{label}" for label in labels if probabilities),
        *["node"] * node,
    ]
    for k in range(len(names)):
        while names[k] in (*file.names, *names[:k]):  # No column of the file is overwritten.
            names[k] += "_"
    for grid, X, _ in _batches_for(tree, file, options):
        answers = pl.Series(tree.answers(X))
        added = [answers if tree.is_regression else pl.Series(labels).gather(answers)]
        added += map(pl.Series, tree.predict_proba(X).T if probabilities else ())
        added += [pl.Series(tree.apply(X))] if node else []
        yield grid.cells.hstack(list(map(pl.Series.alias, added, names)))


def judge_file(
    tree: FittedTree,
    file: TableFile,
    options: ReadOptions,
    target: str,
    weight: str | None,
    positive: Any = None,
) -> dict[str, Any]:
    """Returns the tree's scores on a file that has the true values."""
    classes, scorer = None if tree.is_regression else tree.classes, Scorer(tree, positive)
    position = f"{target} {weight} row"  # This name cannot clash with either column's.
    n_rows, n_labelled, has_weight = 0, 0, False
    further = [Feature(target, classes), *weight_feature(weight)]
    for grid, X, columns in _batches_for(tree, file, options, further):
        table = pl.DataFrame({f.name: columns[f.name] for f in further}).with_row_index(position)
        table, weights = labelled_rows(table, target, weight, partial(_place, file, grid))
        n_rows, n_labelled = n_rows + len(grid.lines), n_labelled + len(table)
        if table.is_empty():
            continue
        weights = np.ones(len(table)) if weights is None else weights
        has_weight |= bool(weights.any())
        truths = read_truths(target, classes, table, target)
        unknown = [] if classes is None else table[target].filter(truths < 0).to_list()
        scorer.add(X, table[position].to_numpy().astype(np.int64), truths, weights, unknown)
    report_unlabelled(n_rows, n_labelled, target, file.name)
    if not has_weight:
        raise InputError(f"The weight {weight!r} is 0 in every row. Give some row more.")
    if isinstance(scores := scorer.scores, ClassScores):
        check_labels(
            scores.unknown_labels, scores.n_unknown, n_labelled, tree.classes, target, file.name
        )
    return scorer.result()


def _place(file: TableFile, grid: Grid, row: int) -> str:
    return file.place(grid.lines[row])


def weight_feature(weight: str | None) -> list[Feature]:
    return [] if weight is None else [Feature(weight)]


def check_labels(
    new: list[Any], n_new: int, n_rows: int, classes: AnyArray, target: str, file: str
) -> None:
    """Reports the `new` labels, which are no class of the tree. `n_new` of the rows have them."""
    theirs, ours = (
        ", ".join([*map(repr, labels[:_LABELS_SHOWN]), *["..."] * (len(labels) > _LABELS_SHOWN)])
        for labels in (new, python_values(classes))
    )
    if n_new == n_rows:
        raise InputError(
            f"No value of {target!r} in {file} is one of the model's classes: the file has "
            f"{theirs}, and the model {ours}. Spell them alike, or name another --target."
        )
    if new:
        notice(
            f"The model has no class {theirs}, only {ours}. "
            f"That makes {counted(n_new, 'row')} wrong."
        )
