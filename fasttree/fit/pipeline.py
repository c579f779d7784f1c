"""A whole fit: weigh the rows, grow, and prune."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fasttree.arrays import Array, Floats, Ints
from fasttree.autotune.choices import Choices
from fasttree.autotune.search import tune
from fasttree.data.dataset import Dataset
from fasttree.data.matching import read_truths
from fasttree.data.target import read_weights
from fasttree.display.report import Report
from fasttree.errors import InputError
from fasttree.fit.tables import MemoryTable, TrainingTable
from fasttree.fit.weights import class_weights_for
from fasttree.grow.best_first import keep_best
from fasttree.grow.freezing import freeze
from fasttree.grow.settings import Settings
from fasttree.progress import begin
from fasttree.prune.cross_validation import prune_by_folds
from fasttree.prune.folds import Dealer
from fasttree.prune.held_out import HeldOut
from fasttree.prune.pessimistic import collapse, prune_by_estimate
from fasttree.prune.validation import prune_on
from fasttree.scores.observations import (
    Observations,
    identifiers_of_groups,
    with_copies,
    with_groups,
)
from fasttree.scores.repeats import COUNTS, ROWS, are_whole
from fasttree.scores.scanning import find_identifiers, unique_keys
from fasttree.tree.complexity import prune_by_alpha
from fasttree.tree.fitted import FittedTree


@dataclass(frozen=True)
class Fit:
    tree: FittedTree
    cv_table: Report | None = None
    choices: Choices | None = None
    reading: str = ""  # what was taken for one observation, if the fit had to decide that


@dataclass(frozen=True)
class Validation:
    """Rows that the caller has held out."""

    X: Any
    y: Any = None
    weights: Any = None


def fit_tree(
    table: TrainingTable,
    settings: Settings,
    validation: Validation | None,
    groups: Ints | None,
    n_threads: int,
) -> Fit:
    """Fits a table in memory or in parts. `groups` has a code for each row."""
    algorithm, seed = settings.record, settings.draw_seed()
    if validation is not None and not (algorithm.self_tuning or settings.prune in ("pre", "post")):
        warnings.warn("X_val is not used unless prune is 'pre' or 'post'.", stacklevel=4)
        validation = None
    needs_rows = algorithm.self_tuning or settings.prune in ("pre", "post")
    holds_out = settings.prune == "cv" or (needs_rows and validation is None)
    if groups is not None and not holds_out:
        warnings.warn("groups is not used, since this fit holds no rows out.", stacklevel=4)

    reading, class_weights = "", None
    is_balanced = isinstance(settings.class_weight, str)
    if table.has_weights and (holds_out or algorithm.self_tuning or is_balanced):
        reading = COUNTS if table.weights_are_counts(settings, n_threads) else ROWS
    classes = [] if algorithm.regression else table.data.target.classes.tolist()
    if settings.class_weight is not None:
        sizes = table.class_sizes(reading == COUNTS)
        class_weights = class_weights_for(classes, sizes, settings.class_weight)
    observations = table.weighed(class_weights, reading, settings)
    if table.has_whole_weights and classes:
        settings = settings.with_whole_weights(class_weights, len(classes))

    if not (algorithm.self_tuning or settings.prune):
        fit = Fit(_grow(table, class_weights, seed, observations, settings, n_threads))
    else:
        assert isinstance(table, MemoryTable)
        identifiers: dict[int, bool] = {}
        if holds_out or algorithm.self_tuning:
            observations, identifiers = _grouped(
                table.data, table.weights, observations, groups, settings, n_threads
            )
        given = None
        if validation is not None:
            given = _held_out(
                validation, table.data, algorithm.regression, class_weights, observations
            )
        if algorithm.self_tuning:
            hidden = sorted(j for j in identifiers if identifiers[j])
            visible = MemoryTable(table.data.with_values_hidden(hidden), table.weights)
            grow = partial(_grow_hiding, table.data, hidden, visible, class_weights, seed)
            tree, choices = tune(
                grow, table.data, observations, identifiers, settings, given, seed, n_threads
            )
            fit = Fit(tree, choices=choices)
        else:
            grow = partial(
                _grow, table, class_weights, seed, settings=settings, n_threads=n_threads
            )
            fit = _pruned(grow, table.data, observations, settings, given, seed, n_threads)
    return replace(fit, tree=fit.tree.without_unused_values(), reading=observations.reading)


def _grow(
    table: TrainingTable,
    class_weights: Floats | None,
    seed: int,
    observations: Observations,
    settings: Settings,
    n_threads: int,
) -> FittedTree:
    """Grows one tree, and prunes it as far as that takes no held-out rows."""
    begin("Growing")
    grower = table.grower(observations, settings, seed, n_threads)
    fragments, n_threads = grower.grow(), grower.backend.n_threads
    tree = freeze(fragments, table.data, observations.weights, grower.fit, n_threads)
    tree = keep_best(tree, settings.max_leaf_nodes)
    if settings.record.like_j48:
        tree = collapse(tree)
    if class_weights is not None:
        tree = tree.replace(origin=settings.origin(class_weights))
    return prune_by_alpha(tree, settings.ccp_alpha, settings.cp)


def _grow_hiding(
    data: Dataset,
    hidden: list[int],
    visible: MemoryTable,
    class_weights: Floats | None,
    seed: int,
    observations: Observations,
    settings: Settings,
    n_threads: int,
) -> FittedTree:
    """Grows a tree on a table whose identifiers show only whether they are missing."""
    tree = _grow(visible, class_weights, seed, observations, settings, n_threads)
    features = list(tree.features)
    for j in hidden:  # Each gets its own kind back, though none of its values.
        features[j] = data.feature(j, np.empty(0, np.int64))
    has_counts = len(observations.counts) > 0
    origin = replace(settings.origin(class_weights), hidden=hidden, has_counts=has_counts)
    return tree.replace(origin=origin, features=tuple(features))


def _pruned(
    grow: Callable[[Observations], FittedTree],
    data: Dataset,
    observations: Observations,
    settings: Settings,
    given: HeldOut | None,
    seed: int,
    n_threads: int,
) -> Fit:
    """Grows a classic tree, and prunes it in the way that `settings.prune` names."""
    if settings.prune == "cv":
        return Fit(*prune_by_folds(grow, data, observations, settings, seed, n_threads))
    if settings.prune == "pessimistic":
        tree = prune_by_estimate(
            grow(observations), data, observations.weights, settings, n_threads
        )
        return Fit(keep_best(tree, settings.max_leaf_nodes))  # A raised subtree can gain branches.
    if given is None:
        dealer = Dealer(data, observations, settings.record.regression)
        given = dealer.share(settings.validation_fraction, seed)
        observations = dealer.rest(given)
    return Fit(prune_on(grow(observations), given, settings.prune == "pre", n_threads))


def _grouped(
    data: Dataset,
    weights: Array,
    observations: Observations,
    groups: Array | None,
    settings: Settings,
    n_threads: int,
) -> tuple[Observations, dict[int, bool]]:
    """With the groups that folds keep whole. Also returns the columns that look like identifiers,
    and whether each is left out.
    """
    regression, are_counts = settings.record.regression, observations.reading == COUNTS
    keep = [data.names[data.position(column)] for column in settings.keep]
    identifiers = find_identifiers(data, weights, regression, are_counts, keep, n_threads)
    if groups is None:
        left_out = [j for j in identifiers if identifiers[j]] + unique_keys(data, weights)
        grouped = with_copies(observations, data, left_out, regression, settings.repeats, n_threads)
    else:
        grouped = with_groups(observations, groups)
    if settings.record.self_tuning:
        identifiers = identifiers_of_groups(grouped, data, regression, keep) | identifiers
    return grouped, dict(sorted(identifiers.items()))


def _held_out(
    validation: Validation,
    data: Dataset,
    regression: bool,
    class_weights: Array | None,
    observations: Observations,
) -> HeldOut:
    classes = None if regression else data.target.classes
    truths = read_truths(data.target.name, classes, validation.X, validation.y)
    if not regression and (truths < 0).all():
        raise InputError(
            f"No value of y_val is among the classes {data.target.classes.tolist()}. Spell alike."
        )
    weights = read_weights(validation.weights, len(truths))
    weights = weights if len(weights) else np.ones(len(truths))
    rows = np.flatnonzero(weights)
    truths, weights = truths[rows], weights[rows]
    counts = weights if len(observations.counts) and are_whole(weights) else np.ones(len(rows))
    if class_weights is not None:
        weights = weights * np.where(truths >= 0, class_weights[truths], 1.0)
    return HeldOut(validation.X, rows, truths.astype(np.float64), weights, counts, None)
