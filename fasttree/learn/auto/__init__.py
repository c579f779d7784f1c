"""The self-tuning tree: grows candidates, and lets held-out rows pick among their subtrees."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fasttree.data.dataset import Dataset
from fasttree.kernels.jit import Array
from fasttree.learn.auto.choices import Choices
from fasttree.learn.auto.trials import (
    ERROR,
    PRICES,
    Trial,
    leaf_from,
    measures_of,
    over_leaves,
    shrunk,
    strengths_of,
)
from fasttree.learn.pruning.cross_validation import with_curve
from fasttree.learn.pruning.held_out import HeldOut, even_share, shuffled_rows, without
from fasttree.learn.settings import Settings
from fasttree.scores.identifiers import find_identifiers
from fasttree.threads import thread_map, threads_for
from fasttree.tree.complexity import error_in_words
from fasttree.tree.origin import Curve
from fasttree.tree.tree import Tree

Grower = Callable[[Array, Settings, int], Tree]  # from weights, settings and a number of threads

_TINY_ROWS = 10  # with fewer, held-out rows cannot tell one tree from another
_TESTED_ROWS = 30  # with fewer, a tree need only beat a single leaf, however narrowly
_STURDY_LEAF = 7  # rows: in such leaves an outlier of the target does little harm
_TINY_PRICE = 1.0
_FOLDS = ((1_000, 10, 3), (5_000, 10, 1), (50_000, 5, 1))  # up to these rows: folds, and deals
_HELD_SHARE = 0.2  # beyond them
_RATIO_CELLS = 2_000_000  # a ratio needs every column's best cut, which is slow in a larger table
_CLEAR = 1.28  # standard errors by which a tree must beat a single leaf: one-sided, at 10%
_AS_GOOD = 0.002  # a loss this much above the least, as a share of it, goes with a smaller tree


def tune(
    grow: Grower,
    data: Dataset,
    weights: Array,
    settings: Settings,
    given: HeldOut | None,
    seed: int,
    n_threads: int,
) -> tuple[Tree, Choices]:
    regression = settings.record.regression
    n_rows = data.rows_with(weights)
    identifiers = find_identifiers(data, weights, regression, n_threads)
    settings = replace(settings, ignored=tuple(j for j, is_idle in identifiers.items() if is_idle))
    is_tiny = n_rows < _TINY_ROWS and given is None
    candidates = _candidates(settings, n_rows, data.n_columns)[: 1 if is_tiny else None]
    folds, validation = (
        ([given], "on X_val") if given else _folds(data, weights, n_rows, regression, seed)
    )

    def run(job: tuple[Settings, HeldOut]) -> Trial:
        candidate, held_out = job
        own = weights if given else without(held_out.rows, weights, data.n_rows)
        return Trial(grow(own, candidate, inner), held_out, inner)

    outer = threads_for(64 * n_rows * data.n_columns, min(n_threads, max(len(folds), 1)))
    inner = n_threads // outer
    trials = [thread_map(run, [(own, fold) for fold in folds], outer) for own in candidates]
    losses = np.array([sum(trial.losses for trial in own) for own in trials])
    grown, measure, price, strength = 0, 0, int(np.searchsorted(PRICES, _TINY_PRICE)), 0
    if not is_tiny:
        grown, measure, price, strength = _pick(losses, trials)

    tree = grow(weights, candidates[grown], n_threads)
    pruned_by = measures_of(tree)[measure]
    starts, score, baseline = leaf_from(tree, pruned_by), math.nan, math.nan
    if folds:
        errors = np.maximum(losses[grown, measure, :, strength, ERROR], 0.0)
        errors /= sum(fold.weights.sum() for fold in folds)
        tree = with_curve(tree, _curve(tree, starts, errors))
        score, baseline = _scores(tree, folds, float(errors[price]))
    tree, shrinkage = tree.pruned(starts <= price), strengths_of(tree)[strength]
    choices = Choices(
        n_leaves=tree.n_leaves,
        criterion=str(candidates[grown].criterion),
        min_samples_leaf=candidates[grown].min_samples_leaf,
        pruned_by=pruned_by,
        shrinkage=shrinkage,
        ignored=tuple(data.names[j] for j in settings.ignored),
        doubtful=tuple(data.names[j] for j in identifiers if j in tree.tested_columns),
        score=float(score),
        baseline=float(baseline),
        validation=validation,
    )
    return tree.replace(estimates=shrunk(tree, shrinkage) if shrinkage else None), choices


def _candidates(settings: Settings, n_rows: int, n_columns: int) -> list[Settings]:
    names = [settings.criterion] if settings.criterion else list(settings.record.criteria)
    candidates = [replace(settings, criterion=name) for name in names]
    if settings.record.regression and settings.min_samples_leaf == 1:
        candidates.append(replace(candidates[0], min_samples_leaf=_STURDY_LEAF))
    elif n_rows * n_columns > _RATIO_CELLS:
        del candidates[1:]
    return candidates


def _folds(
    data: Dataset, weights: Array, n_rows: int, regression: bool, seed: int
) -> tuple[list[HeldOut], str]:
    if n_rows < 2:
        return [], "with no rows to hold out"
    n_folds, n_deals = next(
        ((min(k, n_rows), n) for most, k, n in _FOLDS if n_rows <= most), (1, 1)
    )
    deals = [shuffled_rows(data, weights, regression, seed + deal) for deal in range(n_deals)]
    if n_folds > 1:
        held = [np.sort(rows[fold::n_folds]) for rows in deals for fold in range(n_folds)]
        words = f"by {n_folds}-fold cross-validation"
    else:
        held = [even_share(deals[0], None if regression else data.target.labels, _HELD_SHARE)]
        words = f"on {len(held[0])} held-out rows"
    return [HeldOut.of_dataset(data, own, weights, regression) for own in held], words


def _pick(losses: Array, trials: list[list[Trial]]) -> tuple[int, int, int, int]:
    """Positions: of the criterion, the measure, the price and the strength.

    The error is what users judge by, and the squared loss is steadier, so their sum decides.
    """
    total = losses.sum(axis=-1)
    if trials[0][0].tree.node_rows[0] < _TESTED_ROWS:  # stronger shrinkage would flatten it all
        total = total[..., :1]
    grown, measure, _, strength = map(int, np.unravel_index(total.argmin(), total.shape))
    by_price = total[grown, measure, :, strength]
    least = by_price.min()
    price = int(np.flatnonzero(by_price <= least + _AS_GOOD * abs(least))[-1])
    savings = np.concatenate(
        [
            trial.savings(measure, price, strengths_of(trial.tree)[strength])
            for trial in trials[grown]
        ]
    )
    rows = np.concatenate([trial.held_out.rows for trial in trials[grown]])
    savings = np.bincount(np.unique(rows, return_inverse=True)[1], savings)  # over the deals
    if trials[grown][0].tree.is_regression:  # or one outlier could hide any signal
        savings = savings.clip(*np.quantile(savings, [0.01, 0.99]))
    needed = (
        _CLEAR * savings.std() / math.sqrt(len(savings)) if len(savings) >= _TESTED_ROWS else 0.0
    )
    return grown, measure, price if savings.mean() > needed else len(PRICES) - 1, strength


def _scores(tree: Tree, folds: list[HeldOut], error: float) -> tuple[float, float]:
    """The accuracy or R² for that mean error, and that of always giving the root's answer."""
    truths = np.concatenate([fold.truths for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    if not tree.is_regression:
        known = weights.sum() / (
            weights.sum() + np.count_nonzero(truths < 0)
        )  # the rest are of new classes
        return (1 - error) * known, np.average(
            truths == tree.node_answers[0], weights=weights
        ) * known
    variance, baseline = (
        np.average((truths - centre) ** 2, weights=weights)
        for centre in (np.average(truths, weights=weights), tree.node_answers[0])
    )
    return 1 - error / (variance or 1.0), round(1 - baseline / (variance or 1.0), 12) + 0.0


def _curve(tree: Tree, starts: Array, errors: Array) -> Curve:
    sizes = over_leaves(tree, starts, np.ones(tree.n_nodes)).astype(np.int64)
    least = {size: float(errors[sizes == size].min()) for size in np.unique(sizes).tolist()}
    return Curve(error_in_words(tree), list(least), list(least.values()))
