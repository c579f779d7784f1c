"""Picks a subtree on the cost-complexity path by cross-validation, as Breiman and rpart do."""

from collections.abc import Callable

import numpy as np

from fasttree.arrays import Floats
from fasttree.data.dataset import Dataset
from fasttree.display.report import Report
from fasttree.grow.settings import Settings
from fasttree.kernels.prune.validation import AS_LEAF, STOPPED, sum_shared_losses
from fasttree.prune.folds import Dealer, by_unit
from fasttree.prune.held_out import HeldOut
from fasttree.scores.observations import Observations
from fasttree.tree.complexity import (
    ALPHA_TIE,
    error_in_words,
    error_measure,
    prune_at,
    pruning_path,
)
from fasttree.tree.fitted import FittedTree
from fasttree.tree.origin import Curve

_ERROR_TIE = 1e-10


def prune_by_folds(
    grow: Callable[[Observations], FittedTree],
    data: Dataset,
    observations: Observations,
    settings: Settings,
    seed: int,
    n_threads: int,
) -> tuple[FittedTree, Report]:
    """Returns the chosen subtree, and a table of them all."""
    tree = grow(observations)
    path = pruning_path(tree, error_measure(tree))
    # Of the subtrees that come at one alpha, only the smallest is ever the best.
    last = np.append(path.alphas[1:] > path.alphas[:-1] * (1 + 2 * ALPHA_TIE), True)
    alphas = path.alphas[last]
    roots = np.sqrt(alphas)
    typical = np.append(roots[:-1] * roots[1:], np.inf)

    dealer = Dealer(data, observations, tree.is_regression)
    folds, sums = dealer.folds(settings.cv_folds, seed), np.zeros((2, len(alphas)))
    for fold in folds:
        sums += losses_by_alpha(grow(dealer.rest(fold)), fold, typical, n_threads)
    weights, n_units = by_unit(folds, np.concatenate([fold.weights for fold in folds]))
    total = weights @ n_units
    errors, squares = np.maximum(sums, 0.0) / total
    spreads = np.sqrt(np.maximum(squares - errors**2, 0.0) * ((weights / total) ** 2 @ n_units))

    rounding = _ERROR_TIE * errors.min()
    chosen = np.flatnonzero(errors <= errors.min() + rounding)[-1]
    if settings.one_standard_error:
        chosen = np.flatnonzero(errors <= errors[chosen] + spreads[chosen] + rounding)[-1]

    scores = {
        "cp": _typical_cps(alphas / (path.risks[-1] or 1.0), settings.cp),
        "train_error": path.risks[last],
        "cv_error": errors,
        "cv_std": spreads,
    }
    fields = {"n_leaves": path.n_leaves[last], **scores, "chosen": np.arange(len(alphas)) == chosen}
    table = Report(
        {name: values[::-1] for name, values in fields.items()},
        set(scores) - {"cp"},
        np.arange(len(alphas)),
    )
    curve = Curve(error_in_words(tree), path.n_leaves[last].tolist(), errors.tolist())
    return prune_at(tree, path, alphas[chosen]).with_origin(curve=curve), table


def _typical_cps(lowest: Floats, floor: float) -> Floats:
    """Returns for each subtree a short decimal well inside the range of `cp` that gives it."""
    lowest = np.maximum(lowest, floor)
    highest = np.append(lowest[1:], 4 * lowest[-1] or 1.0)
    middles = np.where(lowest > 0, np.sqrt(lowest * highest), highest / 2)
    return np.array(list(map(_rounded_between, middles, lowest, highest)))


def _rounded_between(value: float, low: float, high: float) -> float:
    roundings = (float(f"{value:.{digits}e}") for digits in range(17))
    return next((short for short in roundings if low * 1.000001 < short < high / 1.000001), value)


def losses_by_alpha(tree: FittedTree, held_out: HeldOut, alphas: Floats, n_threads: int) -> Floats:
    """Returns the summed loss and squared loss of the tree pruned at each of the rising alphas."""
    walker, losses, shared = held_out.judge(tree, n_threads)
    n = len(alphas)
    path = pruning_path(tree, error_measure(tree))
    leaf_from = np.searchsorted(alphas * (1 + ALPHA_TIE), path.node_alphas)
    gone_from = np.append(n, leaf_from[tree.parents[1:]])
    sums = np.empty((2, n))
    for power in range(2):
        as_leaf, stopped = losses[AS_LEAF + power], losses[STOPPED + power]
        changes = np.bincount(leaf_from, as_leaf - stopped, n + 1)
        changes -= np.bincount(gone_from, as_leaf, n + 1)
        sums[power] = stopped.sum() + changes[:n].cumsum()
    if len(shared.rows):
        wrong, buffer = np.zeros(n), np.empty((n + 1, len(tree.classes)))
        sum_shared_losses(walker.walk(), shared, leaf_from, gone_from, buffer, wrong)
        sums += wrong
    return sums
