"""Explains a split by every column's best split at its node, scored as the grower scores it."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.arrays import Floats, Stats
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
from fasttree.grow.batches import store_of
from fasttree.grow.fragments import TreeFragment
from fasttree.grow.freezing import freeze
from fasttree.grow.memory import MemoryBackend, memory_backend
from fasttree.grow.settings import Settings
from fasttree.histogram.counting import count_rows
from fasttree.kernels.core.records import BY_C45, BY_GAIN, BY_RATIO, LOW, NodeSamples
from fasttree.kernels.core.team import alone
from fasttree.kernels.grow.buffers import node_buffer
from fasttree.kernels.grow.rows import summarise
from fasttree.kernels.grow.stumps import grow_stumps
from fasttree.scores.observations import Observations
from fasttree.threads import map_spans, thread_count
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import risks_of, weights_of

_CELLS_PER_ROW = 12  # Scoring a row of a column takes as long as reading so many cells.


def competitor_splits(tree: FittedTree, node: int, X: Any, y: Any, sample_weight: Any) -> Report:
    if not isinstance(node, Integral) or not 0 <= node < tree.n_nodes:
        raise InputError(f"node must be a number from 0 to {tree.n_nodes - 1}, not {node!r}.")
    data = training_dataset(tree.features, tree.has_names, tree.target_feature, tree.cleaning, X, y)
    settings, observations, hidden = _as_fitted(tree, data, sample_weight)
    visible, weights = data.with_values_hidden(hidden), observations.weights
    backend, [(samples, _)] = memory_backend(visible, observations, settings, thread_count(-1))
    rows = _rows_at(tree, node, data, samples)
    stats = np.zeros(backend.fit.n_classes + 1)
    summarise(rows, backend.binned.weights, backend.binned.targets, stats)
    gains, split_costs, splits = _score_each(tree, backend, visible, weights, rows, stats)

    scale = weights_of(stats[None], tree.criterion)[0]
    before = risks_of(stats[None], tree.criterion)[0] / scale
    criterion = CRITERIA[tree.criterion]
    scale *= criterion.cost_per_unit
    # A score that is zero but for rounding is shown as 0. Adding 0.0 turns -0.0 into 0.0.
    gain = np.where(gains > 1e-13 * before * scale, gains / scale, gains * 0.0 + 0.0)
    impurity, after = criterion.impurity_name, criterion.name_after_split
    scores = {after: (before - gain) * ~(gain > before * (1 - 1e-13)) + 0.0, "gain": gain}
    merit, params = gain, backend.fit.params
    if settings.record.multiway and tree.criterion == "entropy":
        scores["split_info"] = split_costs / scale
        scores["gain_ratio"] = gain / np.maximum(scores["split_info"], 1e-300)
        merit = gain if params.selection == BY_GAIN else scores["gain_ratio"]
    chosen = np.arange(data.n_columns) == tree.nodes["column"][node]
    fields = {"column": object_array(data.names), "split": object_array(splits), **scores}
    order = np.lexsort((~chosen, -np.round(merit / (before or 1.0), 10)))
    title = f"{show(tree.target)} at node {node}: {counted(stats[-1], 'row')}"
    title += f", {impurity} {before:.4g}"
    if params.selection != BY_GAIN and (legal := gain[params.averaged & (gain >= 0)]).size:
        title += f", average gain {legal.mean():.4f}"
    if not np.allclose(stats, tree.stats[node], rtol=1e-6, atol=1e-9 * np.abs(stats).max()):
        title += "\nThe fit had other rows or weights here, so its scores were not these."
    elif tree.origin is not None and tree.origin.splitter == "search":
        title += "\nThe tree was found by search, so its own test need not be the best of these."
    elif settings.record.like_j48 and chosen.any() and not chosen[order[0]]:
        title += (
            "\nA column needs the average gain. Pruning may also have raised this test from below."
        )
    return Report(fields | {"chosen": chosen}, set(scores), order, title)


def _as_fitted(
    tree: FittedTree, data: Dataset, sample_weight: Any
) -> tuple[Settings, Observations, list[int]]:
    """Returns the fit's settings and observations, and the columns whose values it left out."""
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
    if node == 0:
        return rows
    packed_rows = rows.packed_rows
    reached, portions, starts = tree.walker(data, -1).visits(
        packed_rows & LOW, tree.parents, tree.depths
    )
    visits = np.flatnonzero(reached == node)
    if len(visits) == 0:
        raise InputError(f"No row reaches node {node}. Pass the table that the tree was fitted on.")
    places = np.searchsorted(starts, visits, side="right") - 1
    fractions = portions[visits] * (rows.fractions[places] if len(rows.fractions) else 1.0)
    return NodeSamples(packed_rows[places], fractions if (fractions != 1).any() else np.empty(0))


def _score_each(
    tree: FittedTree,
    backend: MemoryBackend,
    data: Dataset,
    weights: Floats,
    samples: NodeSamples,
    stats: Stats,
) -> tuple[Floats, Floats, list[str]]:
    """Returns each column's gain, split cost and split in words. NaN means that none is legal."""
    binned, fit, n_rows, n = backend.binned, backend.fit, len(samples.packed_rows), data.n_columns
    # These two ways of selecting a column also give the split cost.
    params = fit.params._replace(selection=BY_C45 if fit.settings.record.like_j48 else BY_RATIO)
    histogram, scores = count_rows(binned, samples, stats, 1), np.empty((n, 2))
    roots = TreeFragment.of_leaves(np.tile(stats, (n, 1)))

    def grow(start: int, stop: int) -> TreeFragment:
        n_routes = int(np.minimum(fit.n_codes[start:stop], n_rows).sum())
        n_nodes = 3 * (stop - start) + 1 + n_routes * params.multiway
        grown = node_buffer(roots.stats[start:stop], n_nodes, n_routes)
        job = store_of(samples), start, backend.coarse.new_buffers(alone(), n_rows, 0, 0)
        grow_stumps(binned, params, histogram, *job, grown, scores[start:stop])
        return TreeFragment.of_buffer(grown, (roots, np.arange(start, stop)))

    fragments = map_spans(grow, n, _CELLS_PER_ROW * n_rows, backend.n_threads)
    assert tree.origin is not None
    stumps = freeze([roots, *fragments], data, weights, fit, 1, n)
    reader = Reader(stumps.with_origin(whole=tree.origin.whole, flags=tree.origin.flags))
    is_legal = (scores[:, 0] > -math.inf).tolist()
    in_words = [split_in_words(reader, j) if is_legal[j] else "none" for j in range(n)]
    gains, split_costs = np.where(is_legal, scores.T, np.nan)
    return np.maximum(gains, 0.0), split_costs, in_words
