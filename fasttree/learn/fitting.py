"""A whole fit: weigh the rows, grow, and prune."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.data.dataset import Dataset
from fasttree.data.matching import read_truths
from fasttree.errors import InputError
from fasttree.export.report import Report
from fasttree.kernels.jit import Array
from fasttree.learn.auto import tune
from fasttree.learn.auto.choices import Choices
from fasttree.learn.best_first import keep_best
from fasttree.learn.builder import grow
from fasttree.learn.pruning.cross_validation import prune_by_folds
from fasttree.learn.pruning.held_out import HeldOut, even_share, shuffled_rows, without
from fasttree.learn.pruning.pessimistic import collapse, prune_by_estimate
from fasttree.learn.pruning.validation import prune_on
from fasttree.learn.settings import Settings
from fasttree.learn.weights import weigh_classes, weigh_rows
from fasttree.tree.complexity import prune_by_price
from fasttree.tree.tree import Tree


@dataclass(frozen=True)
class Fit:
    tree: Tree
    cv_table: Report | None = None
    choices: Choices | None = None


def fit_tree(
    data: Dataset, weights: Array, settings: Settings, X_val: Any, y_val: Any, n_threads: int
) -> Fit:
    """`weights` is empty when every row counts once."""
    regression, seed = settings.record.regression, settings.draw_seed()
    if not regression:
        data.target.require_classes()
    class_weights = weigh_classes(data, weights, settings.class_weight)
    weights = weigh_rows(data, weights, class_weights, settings)

    def grown(
        own_weights: Array, settings: Settings = settings, n_threads: int = n_threads
    ) -> Tree:
        tree = keep_best(
            grow(data, own_weights, settings, seed, n_threads), settings.max_leaf_nodes
        )
        tree = collapse(tree) if settings.record.like_j48 else tree
        tree = (
            tree if class_weights is None else tree.replace(origin=settings.origin(class_weights))
        )
        return prune_by_price(tree, settings.ccp_alpha, settings.cp)

    if X_val is None and y_val is not None:
        raise InputError("y_val was passed without X_val. Pass both.")
    if settings.record.self_tuning:
        given = (
            None if X_val is None else _given_rows(data, X_val, y_val, regression, class_weights)
        )
        tree, choices = tune(grown, data, weights, settings, given, seed, n_threads)
        return Fit(tree, choices=choices)
    if settings.prune in ("pre", "post"):
        if X_val is None:
            rows = shuffled_rows(data, weights, regression, seed)
            rows = even_share(
                rows, None if regression else data.target.labels, settings.validation_fraction
            )
            held_out = HeldOut.of_dataset(data, rows, weights, regression)
            weights = without(rows, weights, data.n_rows)
        else:
            held_out = _given_rows(data, X_val, y_val, regression, class_weights)
        return Fit(prune_on(grown(weights), held_out, settings.prune == "pre", n_threads))
    if X_val is not None:
        warnings.warn("X_val is not used unless prune is 'pre' or 'post'.", stacklevel=4)
    if settings.prune == "cv":
        return Fit(*prune_by_folds(grown, data, weights, settings, seed, n_threads))
    tree = grown(weights)
    if settings.prune == "pessimistic":
        # A raised subtree can gain branches.
        tree = keep_best(
            prune_by_estimate(tree, data, weights, settings, n_threads), settings.max_leaf_nodes
        )
    return Fit(tree)


def _given_rows(
    data: Dataset, X_val: Any, y_val: Any, regression: bool, class_weights: Array | None
) -> HeldOut:
    truths = read_truths(
        data.target.name, None if regression else data.target.classes, X_val, y_val
    )
    if not regression and (truths < 0).all():
        raise InputError(
            f"No value of y_val is among the classes {data.target.classes.tolist()}. Spell alike."
        )
    weights = np.ones(len(truths)) if class_weights is None else class_weights[truths]
    return HeldOut(
        X_val,
        np.arange(len(truths)),
        truths.astype(np.float64),
        weights * (regression | (truths >= 0)),
    )
