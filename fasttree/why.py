"""Why this split? Every column's best split at one node, scored as the builder scores it."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.arrays import Array
from fasttree.criteria import CRITERIA
from fasttree.data.adapters.arrays import object_array
from fasttree.data.dataset import Dataset
from fasttree.data.matching import training_dataset
from fasttree.data.target import read_weights
from fasttree.display.report import Report
from fasttree.display.values import counted, show
from fasttree.errors import InputError
from fasttree.export.conditions import Reader
from fasttree.export.wording import split_in_words
from fasttree.fit.weights import weigh_rows
from fasttree.grow.fragments import TreeFragment, freeze
from fasttree.grow.grower import Builder, builder_for
from fasttree.grow.partitioning import fractions_of, shares_rows
from fasttree.grow.settings import Settings
from fasttree.histogram.binning import count_rows
from fasttree.kernels.core.records import BY_C45, BY_GAIN, BY_RATIO, LOW, NodeSamples
from fasttree.kernels.grow.partition import summarise
from fasttree.kernels.histogram.nodes import n_inexact
from fasttree.kernels.split.best_split import choose_split
from fasttree.scores.observations import Observations
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import risks_of, weights_of


def competitor_splits(tree: FittedTree, node: int, X: Any, y: Any, sample_weight: Any) -> Report:
    if not isinstance(node, Integral) or not 0 <= node < tree.n_nodes:
        raise InputError(f"node must be a number from 0 to {tree.n_nodes - 1}, not {node!r}.")
    data = training_dataset(tree.features, tree.has_names, tree.target_feature, tree.cleaning, X, y)
    settings, observations, hidden = _as_fitted(tree, data, sample_weight)
    visible, weights = data.with_values_hidden(hidden), observations.weights
    builder, used_codes, everything = builder_for(visible, observations, settings, 1)
    rows = _rows_at(tree, node, data, everything)
    stats = np.zeros(builder.fit.n_classes + 1)
    summarise(rows, builder.binned.weights, builder.binned.targets, stats)
    gains, split_costs, splits = _score_each(builder, visible, weights, used_codes, rows, stats)

    scale = weights_of(stats[None], tree.criterion)[0]
    before = risks_of(stats[None], tree.criterion)[0] / scale
    criterion = CRITERIA[tree.criterion]
    scale *= criterion.cost_per_unit
    gain = np.where(gains > 1e-13 * before * scale, gains / scale, gains * 0.0 + 0.0)
    impurity, after = criterion.impurity_name, criterion.name_after_split
    scores, merit = (
        {after: (before - gain) * ~(gain > before * (1 - 1e-13)) + 0.0, "gain": gain},
        gain,
    )
    if settings.record.multiway and tree.criterion == "entropy":
        scores["split_info"] = split_costs / scale
        scores["gain_ratio"] = gain / np.maximum(scores["split_info"], 1e-300)
        merit = gain if builder.params.selection == BY_GAIN else scores["gain_ratio"]
    chosen = np.arange(data.n_columns) == tree.nodes["column"][node]
    fields = {"column": object_array(data.names), "split": object_array(splits), **scores}
    order = np.lexsort((~chosen, -np.round(merit / (before or 1.0), 10)))
    title = f"{show(tree.target)} at node {node}: {counted(stats[-1], 'row')}"
    title += f", {impurity} {before:.4g}"
    if (
        builder.params.selection != BY_GAIN
        and (legal := gain[builder.params.averaged & (gain >= 0)]).size
    ):
        title += f", average gain {legal.mean():.4f}"
    if not np.allclose(stats, tree.stats[node], rtol=1e-6, atol=1e-9 * np.abs(stats).max()):
        title += "\nThe fit had other rows or weights here, so its scores were not these."
    elif settings.record.like_j48 and chosen.any() and not chosen[order[0]]:
        title += (
            "\nA column needs the average gain. Pruning may also have raised this test from below."
        )
    return Report(fields | {"chosen": chosen}, set(scores), order, title)


def _as_fitted(
    tree: FittedTree, data: Dataset, sample_weight: Any
) -> tuple[Settings, Observations, list[int]]:
    """Also returns the columns whose values the fit left out."""
    if (origin := tree.origin) is None:
        raise InputError("This model does not record how it was grown. Fit it again.")
    settings = Settings(
        origin.algorithm,
        origin.criterion,
        min_samples_leaf=origin.min_samples_leaf,
        min_weight_fraction_leaf=origin.min_weight_fraction_leaf,
    )
    if not tree.is_regression and data.classes.tolist() != tree.classes.tolist():
        raise InputError(
            f"The classes here are {data.classes[:10].tolist()}, and the tree's are "
            f"{tree.classes[:10].tolist()}. Pass the table that it was fitted on."
        )
    class_weights = None if origin.class_weights is None else np.array(origin.class_weights)
    weights = read_weights(sample_weight, data.n_rows)
    weighed = weigh_rows(data, weights, class_weights, settings)
    counts = weights if origin.has_counts and len(weighed) else np.empty(0)
    return settings, Observations(weighed, counts), origin.hidden


def _rows_at(tree: FittedTree, node: int, data: Dataset, rows: NodeSamples) -> NodeSamples:
    packed_rows = rows.packed_rows
    reached, portions, starts = tree.walker(data, -1).visits(packed_rows & LOW)
    visits = np.flatnonzero(reached == node)
    if len(visits) == 0:
        raise InputError(f"No row reaches node {node}. Pass the table that the tree was fitted on.")
    places = np.searchsorted(starts, visits, side="right") - 1
    fractions = portions[visits] * fractions_of(rows)[places]
    return NodeSamples(packed_rows[places], fractions if (fractions != 1).any() else np.empty(0))


def _score_each(
    builder: Builder,
    data: Dataset,
    weights: Array,
    used_codes: dict[int, Array],
    rows: NodeSamples,
    stats: Array,
) -> tuple[Array, Array, list[str]]:
    """Each column's gain, split cost and split in words. NaN where no split is legal."""
    binned, settings, n = builder.binned, builder.fit.settings, len(rows.packed_rows)
    selection = BY_C45 if settings.record.like_j48 else BY_RATIO  # these also give the split cost
    params = builder.params._replace(selection=selection, averaged=np.ones(data.n_columns, bool))
    histogram, candidates = count_rows(binned, rows, stats, 1), builder.workspace.candidates(n)
    scratch, split = builder.workspace.scoring(n)
    gains, split_costs = np.full((2, data.n_columns), np.nan)
    splits = ["none"] * data.n_columns
    for j in range(data.n_columns):
        scratch.draws[:] = np.arange(data.n_columns) != j  # only the first draw is tried
        choose_split(
            binned,
            params,
            histogram,
            stats,
            rows,
            n_inexact(binned, rows),
            0,
            candidates,
            scratch,
            split,
        )
        if scratch.gains[j] == -math.inf:
            continue
        gains[j], split_costs[j] = max(scratch.gains[j], 0.0), scratch.split_costs[j]
        split.node["column"] = j
        root, children = (
            TreeFragment.of_leaves(stats[None]),
            builder.partition(shares_rows(binned, histogram, split), rows, split, 1).stats[:-1],
        )
        fragments = [
            root,
            TreeFragment.of_split(root, np.zeros(1, np.int64), stats, split, children),
        ]
        splits[j] = split_in_words(
            Reader(freeze(fragments, data, weights, used_codes, settings)), 0
        )
    return gains, split_costs, splits
