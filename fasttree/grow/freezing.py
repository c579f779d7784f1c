"""Assembles the fragments of a tree, and sets its thresholds."""

from dataclasses import replace

import numpy as np

from fasttree.arrays import Floats, Ints, Records
from fasttree.data.dataset import Dataset
from fasttree.data.description import Description
from fasttree.data.schema import Feature
from fasttree.data.thresholds import thresholds_between, training_values
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment, linked
from fasttree.kernels.core.records import LEAF, UNDECIDED
from fasttree.threads import thread_map
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import ordered, weights_of

_WEIGHT_TIE = 1e-10  # Two sides this close in weight are equal but for rounding.


def freeze(
    fragments: list[TreeFragment],
    data: Description,
    weights: Floats,
    fit: FitContext,
    n_threads: int = 1,
) -> FittedTree:
    """Returns the fitted tree, which is the same in whatever order the fragments were finished."""
    settings = fit.settings
    grown, stats, routes, grafts = linked(fragments)
    nodes, routes, order = ordered(grown, routes, grafts)
    above, stats = grown["above"][order], stats.take(order, axis=0)
    del grown, grafts, order  # A large tree needs their memory for the next steps.
    _send_missing_to_heavier_side(nodes, weights_of(stats, settings.impurity))
    features = _set_thresholds(nodes, above, data, weights, fit, n_threads)
    _renumber_levels(nodes, routes, fit.used_codes)
    regression = settings.record.regression
    return FittedTree(
        nodes=nodes,
        routes=routes,
        stats=stats,
        features=features,
        has_names=data.has_names,
        target=data.target.name,
        criterion=settings.impurity,
        classes=np.empty(0) if regression else data.target.classes,
        preference=np.empty(0, np.int64) if regression else data.target.preference,
        origin=settings.origin(),
        cleaning=data.cleaning,
    )


def _send_missing_to_heavier_side(nodes: Records, weights: Floats) -> None:
    """Decides the binary nodes that no missing value reached in training. Ties go right."""
    undecided = np.flatnonzero(nodes["missing_branch"] == UNDECIDED)
    left = nodes["first_child"][undecided]
    nodes["missing_branch"][undecided] = weights[left] <= weights[left + 1] * (1 + _WEIGHT_TIE)


def _set_thresholds(
    nodes: Records,
    above: Floats,
    data: Description,
    weights: Floats,
    fit: FitContext,
    n_threads: int,
) -> tuple[Feature, ...]:
    """Moves each threshold halfway to the value above it. Returns the features with their `cuts`.

    For C4.5 it then moves down to the value of some row that has weight.
    """
    snaps, is_round = fit.settings.record.like_j48, fit.settings.record.self_tuning
    threshold, columns = nodes["threshold"], nodes["column"]
    numeric = (columns != LEAF) & (nodes["n_routes"] == 0)
    threshold[numeric & np.isnan(above)] = np.inf  # It parts all numbers from the missing values.
    splits = np.flatnonzero(numeric & ~np.isnan(above))
    by_axis: dict[int, list[int]] = {}
    for j in np.unique(columns[splits]).tolist():
        by_axis.setdefault(j if snaps else id(data.axis(j)), []).append(j)
    features = list(data.features(fit.used_codes))

    def settle(group: list[int]) -> None:
        axis = data.axis(group[0])
        chosen = splits if len(by_axis) == 1 else splits[np.isin(columns[splits], group)]
        if snaps:
            assert isinstance(data, Dataset)
            column = data.cells.column(group[0])
            column = column[weights > 0] if len(weights) else column
            found = training_values(axis, threshold[chosen], above[chosen], column)
        else:
            found = thresholds_between(axis, threshold[chosen], above[chosen], is_round)
        if not axis.is_plain:
            distinct, found = np.unique(found, return_inverse=True)
            features[group[0]] = replace(features[group[0]], cuts=distinct)
        threshold[chosen] = found

    thread_map(settle, list(by_axis.values()), n_threads if snaps else 1)
    return tuple(features)


def _renumber_levels(nodes: Records, routes: Records, used_codes: dict[int, Ints]) -> None:
    """Turns the routes' level codes into positions among the levels that the tree keeps."""
    sparse = {j: used for j, used in used_codes.items() if len(used) and used[-1] >= len(used)}
    if not sparse:
        return
    tests = np.flatnonzero(nodes["n_routes"])
    tests = tests[np.argsort(nodes["first_route"][tests])]
    columns = np.repeat(nodes["column"][tests], nodes["n_routes"][tests])
    for j, used in sparse.items():
        of_column = np.flatnonzero(columns == j)
        routes["level"][of_column] = np.searchsorted(used, routes["level"][of_column])
