"""The rules by which held-out losses pick a tree."""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats
from fasttree.autotune.trials import Review, Trial
from fasttree.kernels.prune.trials import ERROR, LOG, SQUARED
from fasttree.prune.folds import by_unit
from fasttree.prune.held_out import HeldOut

# A smaller tree wins if it gives up no more than these shares of the best tree's loss and of its
# gain over a single leaf together, and in any case no more than the last share of that gain.
_SPARED_LOSS, _SPARED_GAIN, _MOST_SPARED_GAIN = 0.01, 0.003, 0.03
_TIE = 1e-9
# Predictions must follow the truth by so many standard errors. Folds overlap, and the best of many
# trees is tested, so random labels still pass about once in 25 times.
_CLEAR = 3.6


class Pick(NamedTuple):
    """Positions in the lists of candidates, alphas and strengths."""

    candidate: int
    alpha: int
    strength: int


def total_losses(trials: list[Trial], has_rare_class: bool) -> Floats:
    """Returns the losses by alpha and strength.

    Brier's score judges the probabilities, and the error rate the answers that they lead to.
    Neither tells a risk of 0.1% from one of 2%, so where a class is rare, log loss judges.
    """
    losses = np.sum([trial.losses for trial in trials], axis=0)
    return losses[..., LOG] if has_rare_class else losses[..., ERROR] + losses[..., SQUARED]


def smallest_good_tree(totals: list[Floats]) -> Pick:
    """Takes the candidate with the least of the total losses, and prunes it as far as is cheap."""
    least = min(total.min() for total in totals)
    gain = totals[0][-1, 0] - least
    candidate = next(i for i, total in enumerate(totals) if total.min() <= least + _TIE * gain)
    spared = min(_SPARED_LOSS * least + _SPARED_GAIN * gain, _MOST_SPARED_GAIN * gain)
    losses = totals[candidate].min(axis=1)
    alpha = int(np.flatnonzero(losses <= losses.min() + max(spared, _TIE * abs(least)))[-1])
    return Pick(candidate, alpha, int(totals[candidate][alpha].argmin()))


def best_strength(losses: Floats, strengths: tuple[float, ...]) -> int:
    """Picks by log loss too, since only that minds a small leaf which is too sure.

    No shrinkage at all is for a target without noise, and so has to halve the loss.
    """
    totals = losses[:, ERROR] + losses[:, SQUARED] + losses[:, LOG] / 2
    return int((totals * np.where(strengths, 1, 2)).argmin())


def shows_signal(folds: list[HeldOut], reviews: list[Review], is_regression: bool) -> bool:
    """Tells whether the held-out rows' agreements are clearly positive on average.

    There are two estimates of the standard error. The agreements' own scatter is too large if the
    target is skewed or rare. That of chance is too large for groups, whose rows it takes for alike.
    """
    agreements, n_units = by_unit(folds, np.concatenate([each.agreements for each in reviews]))
    spreads, _ = by_unit(folds, np.concatenate([each.spreads for each in reviews]))
    if agreements @ n_units > _CLEAR * math.sqrt(spreads**2 @ n_units):
        return True
    if is_regression:  # Unclipped, one outlier could hide any signal.
        agreements = agreements.clip(*_quantiles(agreements, n_units, np.array([0.01, 0.99])))
    scatter = (agreements - np.average(agreements, weights=n_units)) ** 2 @ n_units
    return bool(agreements @ n_units > _CLEAR * math.sqrt(scatter))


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
