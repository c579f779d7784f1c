"""Picks a subtree on the cost-complexity path by cross-validation, as Breiman and rpart do."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fasttree.data.dataset import Dataset
from fasttree.export.report import Report
from fasttree.kernels.jit import Array
from fasttree.kernels.validation import AS_LEAF, STOPPED, sum_shared_losses
from fasttree.learn.observations import Observations
from fasttree.learn.pruning.folds import Dealer, by_unit
from fasttree.learn.pruning.held_out import HeldOut
from fasttree.learn.settings import Settings
from fasttree.tree.complexity import (
    PRICE_TIE,
    error_in_words,
    error_measure,
    prune_at,
    pruning_path,
)
from fasttree.tree.origin import Curve
from fasttree.tree.tree import Tree

_ERROR_TIE = 1e-10


def prune_by_folds(
    grow: Callable[[Observations], Tree],
    data: Dataset,
    observations: Observations,
    settings: Settings,
    seed: int,
    n_threads: int,
) -> tuple[Tree, Report]:
    """Returns the chosen subtree, and a table of them all."""
    tree = grow(observations)
    path = pruning_path(tree, error_measure(tree))
    # Of the subtrees that come at one price, only the smallest is ever the best.
    last = np.append(path.prices[1:] > path.prices[:-1] * (1 + 2 * PRICE_TIE), True)
    prices = path.prices[last]
    roots = np.sqrt(prices)
    typical = np.append(roots[:-1] * roots[1:], np.inf)

    dealer = Dealer(data, observations, tree.is_regression)
    folds, sums = dealer.folds(settings.cv_folds, seed), np.zeros((2, len(prices)))
    for fold in folds:
        sums += losses_by_price(grow(dealer.rest(fold)), fold, typical, n_threads)
    weights, n_units = by_unit(folds, np.concatenate([fold.weights for fold in folds]))
    total = weights @ n_units
    errors, squares = np.maximum(sums, 0.0) / total
    spreads = np.sqrt(np.maximum(squares - errors**2, 0.0) * ((weights / total) ** 2 @ n_units))

    rounding = _ERROR_TIE * errors.min()
    chosen = np.flatnonzero(errors <= errors.min() + rounding)[-1]
    if settings.one_standard_error:
        chosen = np.flatnonzero(errors <= errors[chosen] + spreads[chosen] + rounding)[-1]

    scores = {
        "cp": _inside(prices / (path.risks[-1] or 1.0), settings.cp),
        "train_error": path.risks[last],
        "cv_error": errors,
        "cv_std": spreads,
    }
    fields = {"n_leaves": path.n_leaves[last], **scores, "chosen": np.arange(len(prices)) == chosen}
    table = Report(
        {name: values[::-1] for name, values in fields.items()},
        set(scores) - {"cp"},
        np.arange(len(prices)),
    )
    curve = Curve(error_in_words(tree), path.n_leaves[last].tolist(), errors.tolist())
    return with_curve(prune_at(tree, path, prices[chosen]), curve), table


def with_curve(tree: Tree, curve: Curve) -> Tree:
    assert tree.origin is not None
    return tree.replace(origin=replace(tree.origin, curve=curve))


def _inside(lowest: Array, floor: float) -> Array:
    """For each subtree, a short decimal well inside the range of `cp` that gives it."""
    lowest = np.maximum(lowest, floor)
    highest = np.append(lowest[1:], 4 * lowest[-1] or 1.0)
    middles = np.where(lowest > 0, np.sqrt(lowest * highest), highest / 2)
    return np.array(
        [
            next(
                (
                    short
                    for digits in range(17)
                    if low * 1.000001 < (short := float(f"{middle:.{digits}e}")) < high / 1.000001
                ),
                middle,
            )
            for low, middle, high in zip(lowest, middles, highest, strict=True)
        ]
    )


def losses_by_price(tree: Tree, held_out: HeldOut, prices: Array, n_threads: int) -> Array:
    """The summed loss, and the summed squared loss, of the tree pruned at each rising price."""
    walker, losses, shared = held_out.judge(tree, n_threads)
    n = len(prices)
    leaf_from = np.searchsorted(
        prices * (1 + PRICE_TIE), pruning_path(tree, error_measure(tree)).node_prices
    )
    gone_from = np.append(n, leaf_from[tree.parents[1:]])
    sums = np.empty((2, n))
    for power in range(2):
        as_leaf, stopped = losses[AS_LEAF + power], losses[STOPPED + power]
        changes = np.bincount(leaf_from, as_leaf - stopped, n + 1) - np.bincount(
            gone_from, as_leaf, n + 1
        )
        sums[power] = stopped.sum() + changes[:n].cumsum()
    if len(shared.rows):
        wrong, room = np.zeros(n), np.empty((n + 1, len(tree.classes)))
        sum_shared_losses(walker.walk(), shared, leaf_from, gone_from, room, wrong)
        sums += wrong
    return sums
