"""Assembles the fragments of a tree, and sets its thresholds."""

from dataclasses import replace
from functools import partial

import numpy as np

from fasttree.arrays import Floats, Ints, Records
from fasttree.data.counts import begins_run
from fasttree.data.dataset import Dataset
from fasttree.data.description import ColumnEncoding, Description
from fasttree.data.encode.categories import Levels
from fasttree.data.schema import Feature
from fasttree.data.thresholds import thresholds_between, training_values
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment, linked
from fasttree.kernels.core.records import LEAF, UNDECIDED
from fasttree.kernels.tree.freezing import (
    EXACT,
    FROM_FLOAT32,
    LEFT_TO_CALLER,
    Ordered,
    Source,
    settle_splits,
)
from fasttree.threads import map_spans, thread_map, threads_for
from fasttree.tree.fitted import FittedTree
from fasttree.tree.sealing import sealed
from fasttree.tree.structure import CELLS_PER_NODE, ordered

_STRAY = 0.25  # A round threshold is the shortest decimal in the middle half between its values.


def freeze(
    fragments: list[TreeFragment],
    data: Description,
    weights: Floats,
    fit: FitContext,
    n_threads: int = 1,
    n_roots: int = 1,
) -> FittedTree:
    """Returns the fitted tree, which is the same in whatever order the fragments were finished.

    With several roots it is a forest, whose first nodes they are.
    """
    settings, source = fit.settings, Source(*linked(fragments))
    tree = ordered(source, n_roots, n_threads)
    placed_missing = tree.nodes["column"][tree.nodes["missing_branch"] != UNDECIDED]
    with_missing = np.flatnonzero(np.bincount(placed_missing + 1)[1:]).tolist()
    features = _set_thresholds(tree, source.nodes, data, weights, fit, n_threads)
    _renumber_levels(tree.nodes, tree.routes, fit.used_codes)
    regression = settings.record.regression
    return FittedTree(
        nodes=sealed(tree.nodes),
        routes=sealed(tree.routes),
        stats=sealed(tree.stats),
        features=features,
        has_names=data.has_names,
        target=data.target.name,
        criterion=settings.impurity,
        classes=np.empty(0) if regression else data.target.classes,
        preference=np.empty(0, np.int64) if regression else data.target.preference,
        origin=replace(settings.origin(), with_missing=with_missing),
        cleaning=data.cleaning,
    )


def _set_thresholds(
    tree: Ordered,
    grown: Records,
    data: Description,
    weights: Floats,
    fit: FitContext,
    n_threads: int,
) -> tuple[Feature, ...]:
    """Moves each threshold halfway to the value above it. Returns the features with their `cuts`.

    For C4.5 it then moves down to the value of some row that has weight.
    """
    algorithm, features = fit.settings.record, list(data.features(fit.used_codes))
    encodings = dict(zip(map(id, data.encodings), data.encodings, strict=True))  # Most are shared.
    kind_of = {key: _kind_of(encoding, algorithm.like_j48) for key, encoding in encodings.items()}
    kinds = np.fromiter(map(kind_of.get, map(id, data.encodings)), np.uint8)
    job = tree, grown, kinds, algorithm.regression, _STRAY * algorithm.self_tuning
    map_spans(partial(settle_splits, *job), len(tree.nodes), 2 * CELLS_PER_NODE, n_threads)
    if LEFT_TO_CALLER not in kinds:
        return tuple(features)

    threshold, columns = tree.nodes["threshold"], tree.nodes["column"]
    is_left = (columns != LEAF) & (kinds[columns] == LEFT_TO_CALLER) & (threshold < np.inf)
    splits = np.flatnonzero(is_left)
    splits = splits[np.argsort(columns[splits], kind="stable")]

    def settle(chosen: Ints) -> None:
        j = int(columns[chosen[0]])
        axis, below, above = data.axis(j), threshold[chosen], grown["above"][tree.order[chosen]]
        if algorithm.like_j48:
            assert isinstance(data, Dataset)
            found = training_values(axis, below, above, data.cells.layout[j], data.n_rows, weights)
        else:
            found = thresholds_between(axis, below, above)
        if not axis.is_plain:
            distinct, found = np.unique(found, return_inverse=True)
            features[j] = replace(features[j], cuts=distinct)
        threshold[chosen] = found

    by_column = np.split(splits, np.flatnonzero(begins_run(columns[splits])))[1:]
    thread_map(settle, by_column, threads_for(fit.n_rows * len(by_column), n_threads))
    return tuple(features)


def _kind_of(encoding: ColumnEncoding, snaps: bool) -> int:
    if isinstance(encoding, Levels):
        return EXACT
    if snaps or not encoding.is_plain:
        return LEFT_TO_CALLER
    return FROM_FLOAT32 if encoding.from_float32 else EXACT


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
