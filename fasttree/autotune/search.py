"""The self-tuning tree: grows candidates, and lets held-out rows pick among their subtrees."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from fasttree.arrays import MEAN, Floats, Ints
from fasttree.autotune.choices import Choices
from fasttree.autotune.period import score_latest_period
from fasttree.autotune.trials import (
    ALPHAS,
    Trial,
    leaf_from,
    measures_of,
    shrunk,
    sizes_by_alpha,
    strengths_of,
)
from fasttree.data.dataset import Dataset
from fasttree.grow.settings import Settings
from fasttree.kernels.prune.trials import ERROR
from fasttree.prune.cross_validation import with_curve
from fasttree.prune.folds import Dealer, by_unit
from fasttree.prune.held_out import HeldOut
from fasttree.scores.observations import Observations
from fasttree.threads import thread_map, threads_for
from fasttree.tree.complexity import error_in_words
from fasttree.tree.fitted import FittedTree
from fasttree.tree.origin import Curve
from fasttree.tuning import TUNING

# It grows the observations' tree or, if some parts of them are listed, a forest with one for each.
Grower = Callable[[Observations, list[Observations], Settings, int], FittedTree]

_TINY_ROWS = 10  # With fewer, held-out rows cannot tell one tree from another.
_TESTED_ROWS = 30  # With fewer, a tree need only beat a single leaf, however narrowly.
_STURDY_LEAF = 7  # In a leaf of this many rows, an outlier of the target does little harm.
_TINY_ALPHA = 1.0
_FOLDS = ((1_000, 10, 3), (5_000, 10, 1), (50_000, 5, 1))  # most rows, folds, repetitions
_HELD_SHARE = 0.2  # A larger table holds out this share of its rows, once.
_FEW_GROUPS = 100  # A share of so few would be a matter of luck, so they get folds at any size.
_RATIO_CELLS = 2_000_000  # Gain ratio needs every column's best split, which is slow beyond this.
_FEW_CLASSES, _BYTES_PER_ROW_AND_CLASS = 8, 16
_PASSES = 16  # A trial takes about as long as reading its table so many times.
_CLEAR = 1.28  # standard errors by which a tree must beat a single leaf: one-sided, at 10%
_AS_GOOD = 0.002  # A smaller tree wins if its loss is within this share of the least.


def tune(
    grow: Grower,
    data: Dataset,
    observations: Observations,
    identifiers: dict[int, bool],
    settings: Settings,
    given: HeldOut | None,
    seed: int,
    n_threads: int,
) -> tuple[FittedTree, Choices]:
    """Returns the best tree and a report. `given` has the user's validation rows, if any.

    `identifiers` maps each column that looks like one to whether it is left out.
    """
    n_rows = observations.size(data.n_rows)
    is_tiny = n_rows < _TINY_ROWS and given is None
    candidates = _candidates(settings, n_rows, data.n_columns)[: 1 if is_tiny else None]
    dealer = Dealer(data, observations, settings.record.regression)
    deal = cache(partial(_folds, dealer, given, n_rows, seed))
    grow_whole = cache(lambda candidate: grow(observations, [], candidates[candidate], n_threads))
    if len(candidates) == 1 and n_rows > _FOLDS[-1][0] and n_threads > 1:
        # Dealing has work for one thread only, and the others need not wait for it.
        jobs: list[Callable[[], object]] = [partial(grow_whole, 0), deal]
        thread_map(lambda job: job(), jobs, 2)
    folds, how_held = deal()

    rests = [observations if given else dealer.rest(fold) for fold in folds]
    trials = _trials(
        grow, data, observations, list(zip(folds, rests, strict=True)), candidates, n_threads
    )
    losses = np.array([sum(trial.losses for trial in by_fold) for by_fold in trials])
    grown, measure, alpha, strength = 0, 0, int(np.searchsorted(ALPHAS, _TINY_ALPHA)), 0
    if not is_tiny:
        is_tested = (given.counts.sum() if given else n_rows) >= _TESTED_ROWS
        grown, measure, alpha, strength = _pick(losses, trials, is_tested)

    def finished(tree: FittedTree, leaf_alphas: Ints) -> FittedTree:
        tree = tree.pruned(leaf_alphas <= alpha)
        if not shrinkage:
            return tree
        return tree.replace(
            estimates=shrunk(tree.stats, tree.parents, tree.is_regression, shrinkage)
        )

    def refit(rest: Observations) -> FittedTree:
        tree = grow(rest, [], candidates[grown], n_threads)
        return finished(tree, leaf_from(tree, pruned_by))

    del trials  # The last tree may need their memory.
    tree = grow_whole(grown)
    pruned_by, shrinkage = measures_of(tree)[measure], strengths_of(tree)[strength]
    leaf_alphas, score, baseline = leaf_from(tree, pruned_by, n_threads), math.nan, math.nan
    if folds:
        errors = np.maximum(losses[grown, measure, :, strength, ERROR], 0.0)
        errors /= sum(fold.known_weights(tree).sum() for fold in folds)
        tree = with_curve(tree, _curve(tree, leaf_alphas, errors))
        score, baseline = _scores(tree, folds, float(errors[alpha]))
    tree = finished(tree, leaf_alphas)

    tested = [j for j in identifiers if j in tree.tested_columns]
    return tree, Choices(
        n_leaves=tree.n_leaves,
        criterion=str(candidates[grown].criterion),
        min_samples_leaf=candidates[grown].min_samples_leaf,
        pruned_by=pruned_by,
        shrinkage=shrinkage,
        ignored=tuple(data.names[j] for j in identifiers if identifiers[j]),
        doubtful=tuple(data.names[j] for j in tested if not identifiers[j]),
        score=float(score if tree.n_leaves > 1 else baseline),  # A single leaf is the baseline.
        baseline=float(baseline),
        validation=how_held,
        repeats=observations.reading,
        latest=score_latest_period(tree, refit, data, observations),
    )


def _trials(
    grow: Grower,
    data: Dataset,
    observations: Observations,
    folds: list[tuple[HeldOut, Observations]],
    candidates: list[Settings],
    n_threads: int,
) -> list[list[Trial]]:
    """Tries each candidate on all folds, which come with the observations that they leave."""
    # With many classes the trees' stats outweigh all else, so only a few exist at a time.
    n_classes = 0 if candidates[0].record.regression else len(data.target.classes)
    tree_bytes = (
        _BYTES_PER_ROW_AND_CLASS * data.n_rows * n_classes if n_classes > _FEW_CLASSES else 1
    )
    keeps = tree_bytes * len(folds) * len(candidates) <= TUNING.forest_bytes
    # A limit on leaves is applied to one tree at a time.
    size = 1 if candidates[0].max_leaf_nodes else max(TUNING.forest_bytes // tree_bytes, 1)
    forests = [folds[start : start + size] for start in range(0, len(folds), size)]
    n_cells = _PASSES * data.n_rows * data.n_columns
    outer = threads_for(n_cells, min(n_threads, len(forests))) if keeps else 1

    def run(candidate: Settings, forest: list[tuple[HeldOut, Observations]]) -> Trial:
        held_out, rests = [fold for fold, _ in forest], [rest for _, rest in forest]
        whole, parts = (rests[0], []) if len(folds) == 1 else (observations, rests)
        inner = n_threads // outer
        return Trial(partial(grow, whole, parts, candidate, inner), held_out, keeps, inner)

    return [thread_map(partial(run, each), forests, outer) for each in candidates]


def _candidates(settings: Settings, n_rows: int, n_columns: int) -> list[Settings]:
    names = [settings.criterion] if settings.criterion else list(settings.record.criteria)
    candidates = [replace(settings, criterion=name) for name in names]
    if settings.record.regression and settings.min_samples_leaf == 1:
        candidates.append(replace(candidates[0], min_samples_leaf=_STURDY_LEAF))
    elif n_rows * n_columns > _RATIO_CELLS:
        del candidates[1:]
    return candidates


def _folds(
    dealer: Dealer, given: HeldOut | None, n_rows: int, seed: int
) -> tuple[list[HeldOut], str]:
    if given:
        return [given], "on the validation rows"
    if dealer.n_units < 2:
        return [], "with no rows to hold out"
    if n_rows > _FOLDS[-1][0] and dealer.n_units > _FEW_GROUPS:
        held_out = dealer.share(_HELD_SHARE, seed)
        unit = "rows" if (held_out.counts == 1).all() else "observations"
        return [held_out], f"on {held_out.counts.sum():.0f} held-out {unit}"
    _, n_folds, n_repeats = next((plan for plan in _FOLDS if n_rows <= plan[0]), _FOLDS[-1])
    folds = [fold for i in range(n_repeats) for fold in dealer.folds(n_folds, seed + i)]
    return folds, f"by {min(n_folds, dealer.n_units)}-fold cross-validation"


def _pick(losses: Floats, trials: list[list[Trial]], is_tested: bool) -> tuple[int, int, int, int]:
    """Returns the positions of the best candidate, pruning measure, alpha and shrinkage strength.

    The error is what users judge by, and the squared loss is steadier, so their sum decides.
    """
    total = losses.sum(axis=-1)
    if trials[0][0].n_rows < _TESTED_ROWS:  # Stronger shrinkage would flatten the tree.
        total = total[..., :1]
    grown, measure, _, strength = map(int, np.unravel_index(total.argmin(), total.shape))
    by_alpha = total[grown, measure, :, strength]
    least = by_alpha.min()
    alpha = int(np.flatnonzero(by_alpha <= least + _AS_GOOD * abs(least))[-1])
    shrinkage = trials[grown][0].strengths[strength]
    savings = np.concatenate([trial.savings(measure, alpha, shrinkage) for trial in trials[grown]])
    savings, n_units = by_unit([fold for trial in trials[grown] for fold in trial.folds], savings)
    if trials[grown][0].is_regression:  # Unclipped, one outlier could hide any signal.
        savings = savings.clip(*_quantiles(savings, n_units, np.array([0.01, 0.99])))
    mean = np.average(savings, weights=n_units)
    error = math.sqrt(np.average((savings - mean) ** 2, weights=n_units) / n_units.sum())
    return grown, measure, alpha if mean > _CLEAR * error * is_tested else len(ALPHAS) - 1, strength


def _quantiles(values: Floats, counts: Floats, shares: Floats) -> Floats:
    """Returns what np.quantile would for the values repeated by their counts."""
    order = np.argsort(values)
    ends = counts[order].cumsum()
    places = shares * (ends[-1] - 1)
    below, above = (
        values[order[np.searchsorted(ends, whole, side="right")]]
        for whole in (np.floor(places), np.ceil(places))
    )
    return below + (above - below) * (places % 1)


def _scores(tree: FittedTree, folds: list[HeldOut], error: float) -> tuple[float, float]:
    """Returns the accuracy or R² for that mean error, and that of always answering as the root."""
    truths = np.concatenate([fold.truths for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    (answer,) = (
        tree.stats[:1, MEAN]
        if tree.is_regression
        else tree.likeliest(tree.class_weights[:1] / tree.class_weights[0].sum())
    )
    if not tree.is_regression:
        known = np.average(truths >= 0, weights=weights)  # The other rows are of new classes.
        return (1 - error) * known, np.average(truths == answer, weights=weights)
    variance, baseline = (
        np.average((truths - centre) ** 2, weights=weights)
        for centre in (np.average(truths, weights=weights), answer)
    )
    return 1 - error / (variance or 1.0), round(1 - baseline / (variance or 1.0), 12) + 0.0


def _curve(tree: FittedTree, leaf_alphas: Ints, errors: Floats) -> Curve:
    least: dict[int, float] = {}
    for size, error in zip(
        sizes_by_alpha(tree, leaf_alphas).tolist()[::-1], errors.tolist()[::-1], strict=True
    ):
        least[size] = min(least.get(size, math.inf), error)
    return Curve(error_in_words(tree), list(least), list(least.values()))
