"""Decides which rows the self-tuning tree holds out."""

from typing import NamedTuple

from fasttree.autotune.candidates import Shape
from fasttree.display.values import counted
from fasttree.prune.folds import Dealer
from fasttree.prune.held_out import HeldOut
from fasttree.scores.observations import Observations

# Each plan has its most rows, its folds and their repetitions.
_FOLDS = ((500, 10, 3), (1_000, 10, 2), (5_000, 10, 1), (50_000, 5, 1))
HELD_SHARE = 0.2  # A larger table holds out this share of its rows, once.
_FEW_GROUPS = 100  # A share of so few would be a matter of luck, so they get folds at any size.


class Fold(NamedTuple):
    held_out: HeldOut
    rest: Observations  # A tree is grown on these.


class Folds(NamedTuple):
    folds: list[Fold]
    in_words: str


NO_FOLDS = Folds([], "with no rows to hold out")


def holds_out_once(shape: Shape) -> bool:
    """A table with a rare class counts as a balanced one that has twice as many rare rows."""
    return shape.n_rows * min(4 * shape.minority or 1.0, 1.0) > _FOLDS[-1][0]


def one_share(held_out: HeldOut, rest: Observations) -> Folds:
    unit = "held-out row" if (held_out.counts == 1).all() else "held-out observation"
    return Folds([Fold(held_out, rest)], f"on {counted(held_out.counts.sum(), unit)}")


def deal_folds(dealer: Dealer, shape: Shape, seed: int) -> Folds:
    if dealer.n_units < 2:
        return NO_FOLDS
    if holds_out_once(shape) and dealer.n_units > _FEW_GROUPS:
        held_out = dealer.share(HELD_SHARE, seed)
        return one_share(held_out, dealer.rest(held_out))
    _, n_folds, n_repeats = next((plan for plan in _FOLDS if shape.n_rows <= plan[0]), _FOLDS[-1])
    folds = [fold for i in range(n_repeats) for fold in dealer.folds(n_folds, seed + i)]
    in_words = f"by {min(n_folds, dealer.n_units)}-fold cross-validation"
    return Folds([Fold(fold, dealer.rest(fold)) for fold in folds], in_words)
