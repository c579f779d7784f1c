"""A whole fit on a table in partitions."""

from functools import partial

import numpy as np

from fasttree.arrays import N_SUMS
from fasttree.errors import InputError
from fasttree.fit.weights import class_weights_for
from fasttree.grow.best_first import keep_best
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import freeze
from fasttree.grow.settings import Settings
from fasttree.partitioned.backend import Grower, families_of
from fasttree.partitioned.on_dask import DaskParts
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.scanning import class_order, weights_are_counts
from fasttree.partitioned.shards import shards_of
from fasttree.partitioned.summary import MISSING_ROWS, summarise_table
from fasttree.partitioned.workers import first_division
from fasttree.tree.complexity import prune_by_alpha
from fasttree.tree.fitted import FittedTree


def check_settings(settings: Settings, has_validation_rows: bool) -> None:
    if settings.record.self_tuning or settings.record.like_j48:
        name = "C4.5" if settings.record.like_j48 else "The self-tuning tree"
        raise InputError(
            f"{name} cannot run on Dask. Use CART or ID3, or a sample that fits in memory."
        )
    if settings.prune is not None or has_validation_rows:
        option = "X_val" if settings.prune is None else f"prune={settings.prune!r}"
        raise InputError(
            f"{option} cannot run on Dask. Limit the tree, or prune it by cp or ccp_alpha."
        )


def fit_parts(parts: Parts, settings: Settings) -> FittedTree:
    regression, class_weights = settings.record.regression, None
    summary, data = summarise_table(parts, regression)
    if settings.class_weight is not None:
        order = class_order(summary, data)
        n_rows = summary.class_rows[order, 1]
        is_balanced = isinstance(settings.class_weight, str)
        if is_balanced and weights_are_counts(parts, summary, data, False, settings.repeats):
            n_rows = summary.columns[0].histogram.sum(axis=0)[order]
        class_weights = class_weights_for(data.classes.tolist(), n_rows, settings.class_weight)
        if not class_weights.all():  # it would change which levels are in use
            raise InputError("A class weight of 0 cannot run on Dask. Filter those rows out.")
    if summary.heaviest is not None and summary.has_whole_weights and not regression:
        settings = settings.with_whole_weights(class_weights, len(data.classes))
    shards = shards_of(parts, data, np.arange(data.n_columns), regression, class_weights)
    assert isinstance(shards, DaskParts)
    del parts  # with the caller's reference gone, the first encoding is dropped

    division = shards.kept(partial(first_division, N_SUMS if regression else len(data.classes)))
    (root,) = families_of(division, regression)
    categorical = np.flatnonzero(~data.is_numeric).tolist()
    used_codes = {j: np.arange(len(data.levels(j).values)) for j in categorical}
    with_missing = np.array(
        [j for j in categorical if summary.columns[j].histogram[-1, MISSING_ROWS]], np.int64
    )
    fit = FitContext.of(data, used_codes, with_missing, root.stats[0], settings)
    is_weighted = summary.heaviest is not None or class_weights is not None
    fragments = Grower(fit, shards, data.is_numeric, is_weighted).grow(
        division, root, settings.draw_seed()
    )
    tree = freeze(fragments, data, np.empty(0), used_codes, settings)
    tree = keep_best(tree.replace(origin=settings.origin(class_weights)), settings.max_leaf_nodes)
    return prune_by_alpha(tree, settings.ccp_alpha, settings.cp).without_unused_values()
