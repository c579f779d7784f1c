"""A whole fit: weigh the rows, grow, and prune."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttree.arrays import Array
from fasttree.autotune.choices import Choices
from fasttree.autotune.search import tune
from fasttree.data.dataset import Dataset
from fasttree.data.matching import read_truths
from fasttree.data.schema import Feature
from fasttree.data.target import read_weights
from fasttree.display.report import Report
from fasttree.errors import InputError
from fasttree.fit.weights import weigh_classes, weigh_rows
from fasttree.grow.best_first import keep_best
from fasttree.grow.grower import grow
from fasttree.grow.settings import Settings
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
from fasttree.scores.scanning import find_identifiers, unique_keys, weights_are_counts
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
    data: Dataset,
    weights: Array,
    settings: Settings,
    validation: Validation | None,
    groups: Array | None,
    n_threads: int,
) -> Fit:
    """`weights` is empty when every row counts once. `groups` has a code per row."""
    record, seed = settings.record, settings.draw_seed()
    if not record.regression:
        data.target.require_classes()
    takes_validation = record.self_tuning or settings.prune in ("pre", "post")
    if validation is not None and not takes_validation:
        warnings.warn("X_val is not used unless prune is 'pre' or 'post'.", stacklevel=4)
    holds_out = settings.prune == "cv" or (takes_validation and validation is None)
    if groups is not None and not holds_out:
        warnings.warn("groups is not used, since this fit holds no rows out.", stacklevel=4)

    observations, class_weights = _weighed(data, weights, settings, holds_out, n_threads)
    if len(weights) and are_whole(weights) and not record.regression:
        settings = settings.with_whole_weights(class_weights, len(data.target.classes))
    identifiers: dict[int, bool] = {}
    if holds_out or record.self_tuning:
        observations, identifiers = _grouped(
            data, weights, observations, groups, settings, n_threads
        )
    hidden = sorted(j for j in identifiers if identifiers[j] and record.self_tuning)
    visible = data.with_values_hidden(hidden)

    def grown(
        own: Observations, settings: Settings = settings, n_threads: int = n_threads
    ) -> FittedTree:
        tree = keep_best(grow(visible, own, settings, seed, n_threads), settings.max_leaf_nodes)
        tree = collapse(tree) if record.like_j48 else tree
        if class_weights is not None or record.self_tuning:
            has_counts = record.self_tuning and len(observations.counts) > 0
            origin = replace(settings.origin(class_weights), hidden=hidden, has_counts=has_counts)
            tree = tree.replace(origin=origin, features=_unhidden(tree.features, data, hidden))
        return prune_by_alpha(tree, settings.ccp_alpha, settings.cp)

    given = None
    if validation is not None and takes_validation:
        given = _held_out(validation, data, record.regression, class_weights, observations)
    cv_table = choices = None
    if record.self_tuning:
        tree, choices = tune(
            grown, data, observations, identifiers, settings, given, seed, n_threads
        )
    elif settings.prune == "cv":
        tree, cv_table = prune_by_folds(grown, data, observations, settings, seed, n_threads)
    elif takes_validation:
        rest = observations
        if given is None:
            dealer = Dealer(data, observations, record.regression)
            given = dealer.share(settings.validation_fraction, seed)
            rest = dealer.rest(given)
        tree = prune_on(grown(rest), given, settings.prune == "pre", n_threads)
    else:
        tree = grown(observations)
    if settings.prune == "pessimistic":
        tree = prune_by_estimate(tree, data, observations.weights, settings, n_threads)
        tree = keep_best(tree, settings.max_leaf_nodes)  # a raised subtree can gain branches
    return Fit(tree.without_unused_values(), cv_table, choices, observations.reading)


def _weighed(
    data: Dataset, weights: Array, settings: Settings, holds_out: bool, n_threads: int
) -> tuple[Observations, Array | None]:
    """The rows with their class weights applied, and those class weights."""
    record, reading = settings.record, ""
    if len(weights) and (holds_out or record.self_tuning or isinstance(settings.class_weight, str)):
        are_counts = weights_are_counts(
            data, weights, record.regression, settings.repeats, n_threads
        )
        reading = COUNTS if are_counts else ROWS
    class_weights = weigh_classes(data, weights, reading == COUNTS, settings.class_weight)
    weighed = weigh_rows(data, weights, class_weights, settings)
    if reading != COUNTS:
        return Observations(weighed, reading=reading), class_weights
    weighed = weighed if len(weighed) else np.ones(data.n_rows)
    return Observations(weighed, weights, reading=reading), class_weights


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


def _unhidden(
    features: tuple[Feature, ...], data: Dataset, hidden: list[int]
) -> tuple[Feature, ...]:
    """Each hidden column gets its own kind back, though none of its values."""
    result = list(features)
    for j in hidden:
        result[j] = data.feature(j, np.empty(0, np.int64))
    return tuple(result)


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
