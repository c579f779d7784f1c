"""Assembles the fragments of a tree, and sets its thresholds."""

from dataclasses import replace

import numpy as np

from fasttree.arrays import Array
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

_WEIGHT_TIE = 1e-10  # two sides this close in weight are equal but for rounding


def freeze(
    fragments: list[TreeFragment],
    data: Description,
    weights: Array,
    fit: FitContext,
    n_threads: int = 1,
) -> FittedTree:
    """The arrays come out the same in whatever order the pieces were finished."""
    settings, used_codes = fit.settings, fit.used_codes
    grown, stats, routes, grafts = linked(fragments)
    nodes, routes, order = ordered(grown, routes, grafts)
    above, stats = grown["above"][order], stats.take(order, axis=0)
    _send_missing_to_heavier_side(nodes, weights_of(stats, settings.impurity))
    features = _set_thresholds(
        nodes,
        above,
        data,
        data.features(used_codes),
        weights if settings.record.like_j48 else None,
        settings.record.self_tuning,
        n_threads,
    )
    _renumber_levels(nodes, routes, used_codes)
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


def _send_missing_to_heavier_side(nodes: Array, weights: Array) -> None:
    """For binary nodes that no gap reached in training. Equal sides send it right."""
    undecided = np.flatnonzero(nodes["missing_branch"] == UNDECIDED)
    left = nodes["first_child"][undecided]
    nodes["missing_branch"][undecided] = weights[left] <= weights[left + 1] * (1 + _WEIGHT_TIE)


def _set_thresholds(
    nodes: Array,
    above: Array,
    data: Description,
    features: tuple[Feature, ...],
    snap_weights: Array | None,
    is_round: bool,
    n_threads: int,
) -> tuple[Feature, ...]:
    """Moves each threshold to the middle of its cut. Returns the features with their `cuts`.

    With `snap_weights` it then moves down to a value of a row that has weight, as in C4.5.
    """
    threshold, columns = nodes["threshold"], nodes["column"]
    numeric = (columns != LEAF) & (nodes["n_routes"] == 0)
    threshold[numeric & np.isnan(above)] = np.inf  # the cut between all numbers and the gaps
    cuts = np.flatnonzero(numeric & ~np.isnan(above))
    by_axis: dict[int, list[int]] = {}
    for j in np.unique(columns[cuts]).tolist():
        by_axis.setdefault(id(data.axis(j)) if snap_weights is None else j, []).append(j)
    result = list(features)

    def settle(group: list[int]) -> None:
        axis = data.axis(group[0])
        own = cuts if len(by_axis) == 1 else cuts[np.isin(columns[cuts], group)]
        if snap_weights is None:
            found = thresholds_between(axis, threshold[own], above[own], is_round)
        else:
            assert isinstance(data, Dataset)
            column = data.cells.column(group[0])
            column = column[snap_weights > 0] if len(snap_weights) else column
            found = training_values(axis, threshold[own], above[own], column)
        if not axis.is_plain:
            distinct, found = np.unique(found, return_inverse=True)
            result[group[0]] = replace(features[group[0]], cuts=distinct)
        threshold[own] = found

    thread_map(settle, list(by_axis.values()), 1 if snap_weights is None else n_threads)
    return tuple(result)


def _renumber_levels(nodes: Array, routes: Array, used_codes: dict[int, Array]) -> None:
    """From the Dataset's codes to positions among the levels that the tree keeps."""
    sparse = {j: used for j, used in used_codes.items() if len(used) and used[-1] >= len(used)}
    if not sparse:
        return
    tests = np.flatnonzero(nodes["n_routes"])
    tests = tests[np.argsort(nodes["first_route"][tests])]
    columns = np.repeat(nodes["column"][tests], nodes["n_routes"][tests])
    for j, used in sparse.items():
        own = np.flatnonzero(columns == j)
        routes["level"][own] = np.searchsorted(used, routes["level"][own])
