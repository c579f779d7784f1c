"""Turns held-out losses into the figures of a self-tuning tree's report."""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import MEAN, Floats, Ints
from fasttree.autotune.choices import SmallTree
from fasttree.autotune.trials import Review
from fasttree.kernels.prune.trials import ERROR, LOG
from fasttree.prune.held_out import HeldOut
from fasttree.scores.ranking import Ranking
from fasttree.tree.complexity import error_in_words, has_prevailing_class
from fasttree.tree.fitted import FittedTree
from fasttree.tree.origin import Curve

_SLIDE_LEAVES = 8  # The report gives the score of a tree of this size,
_LARGE_LEAVES = 12  # if the chosen one has more than this.


class Estimates(NamedTuple):
    score: float = math.nan
    baseline: float = math.nan
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    small: SmallTree | None = None
    curve: Curve | None = None


def estimates_of(
    tree: FittedTree, folds: list[HeldOut], losses: Floats, sizes: Ints, alpha: int
) -> Estimates:
    """`losses` are summed by alpha and kind, and `sizes` has the tree's leaves at each alpha."""
    losses = np.maximum(losses, 0.0) / sum(fold.known_weights(tree).sum() for fold in folds)
    scores, baseline = _scores(tree, folds, losses[:, ERROR])
    is_uneven = has_prevailing_class(tree)

    def log_loss(at: Ints | int) -> float | None:
        return float(np.median(losses[at, LOG])) if is_uneven else None

    small, size = None, int(sizes[sizes <= _SLIDE_LEAVES].max())
    if sizes[alpha] > _LARGE_LEAVES and size > 1:
        alphas = np.flatnonzero(sizes == size)
        small = SmallTree(size, float(np.median(scores[alphas])), log_loss(alphas))
    measure, kind = ("log loss", LOG) if is_uneven else (error_in_words(tree), ERROR)
    curve = _curve(measure, sizes, losses[:, kind])
    # A single leaf is the baseline.
    score, chosen = (scores[alpha], alpha) if sizes[alpha] > 1 else (baseline, -1)
    return Estimates(float(score), float(baseline), log_loss(chosen), log_loss(-1), small, curve)


def held_out_auc(folds: list[HeldOut], reviews: list[Review]) -> float | None:
    """Returns the area under the ROC curve of a tree with two classes."""
    truths = np.concatenate([fold.truths for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    shifts = np.concatenate([review.shifts for review in reviews])
    return Ranking.of(shifts, weights, weights * (truths == 1), weights * (truths == 0)).auc


def _scores(tree: FittedTree, folds: list[HeldOut], errors: Floats) -> tuple[Floats, float]:
    """Returns the accuracy or R² for each mean error, and that of always answering as the root."""
    truths = np.concatenate([fold.truths for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    (answer,) = (
        tree.stats[:1, MEAN]
        if tree.is_regression
        else tree.likeliest(tree.class_weights[:1] / tree.class_weights[0].sum())
    )
    if not tree.is_regression:
        known = np.average(truths >= 0, weights=weights)  # The other rows are of new classes.
        return (1 - errors) * known, np.average(truths == answer, weights=weights)
    variance, baseline = (
        np.average((truths - centre) ** 2, weights=weights)
        for centre in (np.average(truths, weights=weights), answer)
    )
    return 1 - errors / (variance or 1.0), round(1 - baseline / (variance or 1.0), 12) + 0.0


def _curve(measure: str, sizes: Ints, errors: Floats) -> Curve:
    least: dict[int, float] = {}
    for size, error in zip(sizes.tolist()[::-1], errors.tolist()[::-1], strict=True):
        least[size] = min(least.get(size, math.inf), error)
    return Curve(measure, list(least), list(least.values()))
