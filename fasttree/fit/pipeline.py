"""Runs a whole fit: it weighs the rows, grows a tree, and prunes or tunes it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fasttree.arrays import Floats, Ints
from fasttree.autotune.choices import Choices
from fasttree.autotune.holding_out import Fold, Folds
from fasttree.autotune.tuner import Tuner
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
from fasttree.kernels.histogram.levels import FLAGS, FRACTIONS
from fasttree.limits import check_classes
from fasttree.progress import begin
from fasttree.prune.cross_validation import prune_by_folds
from fasttree.prune.folds import Dealer
from fasttree.prune.held_out import HeldOut
from fasttree.prune.pessimistic import collapse, prune_by_estimate
from fasttree.prune.validation import prune_on
from fasttree.scores.observations import Observations
from fasttree.scores.repeats import COUNTS, ROWS, are_whole
from fasttree.tree.complexity import prune_by_alpha
from fasttree.tree.fitted import FittedTree

_TELLING_NODES = 1000  # So many thresholds are looked at before any column is read.


@dataclass(frozen=True)
class Fit:
    tree: FittedTree
    cv_table: Report | None = None
    choices: Choices | None = None
    reading: str = ""  # It says what was taken for one observation, if the fit had to decide.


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
    if not algorithm.regression:
        check_classes(table.data.target.name, len(table.data.target.classes))
    needs_rows = algorithm.self_tuning or settings.prune in ("pre", "post")
    if validation is not None and not needs_rows:
        warnings.warn("X_val is not used unless prune is 'pre' or 'post'.", stacklevel=4)
        validation = None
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
    identifiers: dict[int, bool] = {}
    needs_groups = holds_out or algorithm.self_tuning
    if needs_groups:
        identifiers = table.identifiers(settings, reading == COUNTS, n_threads)
    observations = table.weighed(class_weights, reading, settings)
    if table.has_whole_weights and classes:
        settings = settings.with_whole_weights(class_weights, len(classes))
    if needs_groups:
        observations, identifiers = table.grouped(
            observations, identifiers, groups, settings, n_threads
        )

    fitter = _Fitter(table, settings, class_weights, seed, n_threads)
    given = None if validation is None else fitter.held_out(validation, observations)
    if algorithm.self_tuning:
        fit = fitter.tuned(observations, identifiers, given)
    elif settings.prune:
        assert isinstance(table, MemoryTable)
        fit = fitter.pruned(table.data, observations, given)
    else:
        fit = Fit(fitter.grow(observations, settings, n_threads))
    tree = fit.tree.without_unused_values()
    if not algorithm.multiway:  # ID3 and C4.5 show their thresholds as their books do.
        tree = _with_whole_columns(tree, table, n_threads)
    return replace(fit, tree=tree, reading=observations.reading)


def _with_whole_columns(tree: FittedTree, table: TrainingTable, n_threads: int) -> FittedTree:
    """Notes the tested columns that have only whole numbers. Most others show by a threshold."""
    nodes = tree.nodes[:_TELLING_NODES]
    halves = 2 * nodes["threshold"].clip(-1e300, 1e300)
    is_fractional = np.floor(halves) < halves
    ruled_out = set(nodes["column"][is_fractional].tolist())
    columns = [
        j
        for j in tree.tested_columns
        if j not in ruled_out and tree.features[j].is_plain and table.data.is_numeric[j]
    ]
    if not columns:
        return tree
    kinds = dict(zip(columns, table.number_kinds(columns, n_threads).tolist(), strict=True))
    whole = [j for j in columns if kinds[j] != FRACTIONS]
    return tree.with_origin(whole=whole, flags=[j for j in whole if kinds[j] == FLAGS])


@dataclass(frozen=True)
class _Fitter:
    """Holds what is fixed for one fit. Folds and trials vary only the arguments of `grow`."""

    table: TrainingTable
    settings: Settings
    class_weights: Floats | None
    seed: int
    n_threads: int

    def grow(
        self,
        observations: Observations,
        settings: Settings,
        n_threads: int,
        parts: Sequence[Observations] = (),
    ) -> FittedTree:
        """Grows one tree, and prunes it as far as that takes no held-out rows.

        With `parts` of the observations it grows a forest, which `settings` must leave unpruned.
        """
        begin("Growing")
        grower = self.table.grower(observations, parts, settings, self.seed, n_threads)
        fragments, n_threads = grower.grow(), grower.backend.n_threads
        tree = freeze(
            fragments, self.table.data, observations.weights, grower.fit, n_threads, len(parts) or 1
        )
        tree = keep_best(tree, settings.max_leaf_nodes)
        if settings.record.like_j48:
            tree = collapse(tree)
        if self.class_weights is not None:
            tree = tree.with_origin(class_weights=self.class_weights.tolist())
        return prune_by_alpha(tree, settings.ccp_alpha, settings.cp)

    def tuned(
        self,
        observations: Observations,
        identifiers: dict[int, bool],
        given: HeldOut | None,
    ) -> Fit:
        """Tunes a tree on a table whose identifiers show only whether they are missing."""
        table, data, has_counts = self.table, self.table.data, self.table.has_counts(observations)
        shape = table.shape(observations, self.settings.record.regression)
        if given is None:
            folds = table.folds(observations, shape, self.seed)
        else:
            folds = Folds([Fold(given, observations)], "on the validation rows")
        hidden = sorted(j for j in identifiers if identifiers[j])
        hiding = replace(self, table=table.with_values_hidden(hidden))

        def grow(
            rows: Observations, parts: list[Observations], settings: Settings, n_threads: int
        ) -> FittedTree:
            tree = hiding.grow(rows, settings, n_threads, parts)
            features = list(tree.features)
            for j in hidden:  # Each gets its kind back, though none of its values.
                features[j] = data.feature(j, np.empty(0, np.int64))
            tree = tree.with_origin(hidden=hidden, has_counts=has_counts)
            return tree.replace(features=tuple(features))

        tuner = Tuner(grow, observations, shape, self.settings, self.n_threads)
        tree, choices = tuner.tune(data, identifiers, folds, given is not None)
        return Fit(tree, choices=choices)

    def pruned(self, data: Dataset, observations: Observations, given: HeldOut | None) -> Fit:
        """Grows a classic tree, and prunes it in the way that `settings.prune` names."""
        settings, n_threads = self.settings, self.n_threads
        grow = partial(self.grow, settings=settings, n_threads=n_threads)
        if settings.prune == "cv":
            return Fit(*prune_by_folds(grow, data, observations, settings, self.seed, n_threads))
        if settings.prune == "pessimistic":
            weights = observations.weights
            tree = prune_by_estimate(grow(observations), data, weights, settings, n_threads)
            return Fit(keep_best(tree, settings.max_leaf_nodes))  # Raising can add branches.
        if given is None:
            dealer = Dealer(data, observations, settings.record.regression)
            given = dealer.share(settings.validation_fraction, self.seed)
            observations = dealer.rest(given)
        return Fit(prune_on(grow(observations), given, settings.prune == "pre", n_threads))

    def held_out(self, validation: Validation, observations: Observations) -> HeldOut:
        """Reads the caller's validation rows, and weighs them as the training rows are weighed."""
        target = self.table.data.target
        classes = None if self.settings.record.regression else target.classes
        truths = read_truths(target.name, classes, validation.X, validation.y)
        if classes is not None and (truths < 0).all():
            raise InputError(
                f"No value of y_val is among the classes {classes.tolist()}. Spell alike."
            )
        weights = read_weights(validation.weights, len(truths))
        weights = weights if len(weights) else np.ones(len(truths))
        rows = np.flatnonzero(weights)
        truths, weights = truths[rows], weights[rows]
        counts = weights if len(observations.counts) and are_whole(weights) else np.ones(len(rows))
        if self.class_weights is not None:
            weights = weights * np.where(truths >= 0, self.class_weights[truths], 1.0)
            if not weights[truths >= 0].any():
                raise InputError("Every class in y_val has a class weight of 0. Pass other rows.")
        return HeldOut(validation.X, rows, truths.astype(np.float64), weights, counts, None)
