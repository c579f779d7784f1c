"""The rules by which held-out losses pick a tree."""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats
from fasttree.autotune.candidates import Shape
from fasttree.autotune.trials import Review, Trial
from fasttree.kernels.prune.trials import ERROR, LOG, SQUARED
from fasttree.prune.folds import by_unit
from fasttree.prune.held_out import HeldOut

# A smaller tree wins if it gives up no more than these shares of the best tree's loss and of its
# gain over a single leaf together, and in any case no more than the last share of that gain.
_SPARED_LOSS, _SPARED_GAIN, _MOST_SPARED_GAIN = 0.01, 0.003, 0.03
_STRONG_EVIDENCE = 5.0  # It is in nats, and so means odds of 150 to 1.
_FAIR_LEAVES = 8
_TIE = 1e-9
# Predictions must follow the truth by so many standard errors. Folds overlap, and the best of many
# trees is tested, so random labels still pass about once in 25 times.
_CLEAR = 3.6


class Pick(NamedTuple):
    """Positions in the lists of candidates, alphas and strengths."""

    candidate: int
    alpha: int
    strength: int
    sparing_alpha: int  # It gives the smallest good tree, whose signal is the clearest.


def total_losses(trials: list[Trial], has_rare_class: bool) -> Floats:
    """Returns the losses by alpha and strength.

    Brier's score judges the probabilities, and the error rate the answers that they lead to.
    Neither tells a risk of 0.1% from one of 2%, so where a class is rare, log loss judges.
    """
    losses = np.sum([trial.losses for trial in trials], axis=0)
    return losses[..., LOG] if has_rare_class else losses[..., ERROR] + losses[..., SQUARED]


def sizes_of(trials: list[Trial]) -> Floats:
    """Returns the leaves at each alpha, as a mean over the folds."""
    n_folds = sum(len(trial.folds) for trial in trials)
    return np.sum([trial.sizes for trial in trials], axis=0) / n_folds


def pick_tree(trials: list[list[Trial]], shape: Shape) -> Pick:
    """Takes the candidate with the least loss, and prunes it as far as is cheap.

    `trials` has a list for each candidate. A few rare rows tell trees apart only roughly, so then
    the first candidate and a fair size are kept unless the evidence is strong.
    """
    totals = [total_losses(own, shape.has_rare_class) for own in trials]
    doubt = 0.0
    if shape.has_rare_class:
        folds = [fold for trial in trials[0] for fold in trial.folds]
        n_held = min(sum(fold.counts.sum() for fold in folds), shape.n_rows)
        doubt = _STRONG_EVIDENCE * sum(fold.weights.sum() for fold in folds) / n_held
    leasts = [total.min() + doubt * (i > 0) for i, total in enumerate(totals)]
    tie = _TIE * abs(totals[0][-1, 0])
    candidate = next(i for i, least in enumerate(leasts) if least <= min(leasts) + tie)

    losses = totals[candidate].min(axis=1)
    least, gain = losses.min(), losses[-1] - losses.min()
    spared = min(_SPARED_LOSS * least + _SPARED_GAIN * gain, _MOST_SPARED_GAIN * gain)
    alpha = sparing = int(np.flatnonzero(losses <= least + max(spared, _TIE * abs(least)))[-1])
    sizes = sizes_of(trials[candidate])
    is_fair = (losses < least + doubt) & (sizes <= _FAIR_LEAVES) & (sizes > sizes[alpha])
    if gain > tie and is_fair.any():
        alpha = int(np.flatnonzero(is_fair & (sizes == sizes[is_fair].max()))[-1])
    return Pick(candidate, alpha, int(totals[candidate][alpha].argmin()), sparing)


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
