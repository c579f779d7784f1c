"""Deals observations into folds. A group stays in one fold, and a count is shared among them."""

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints
from fasttree.data.dataset import Dataset
from fasttree.errors import InputError
from fasttree.prune.held_out import HeldOut
from fasttree.scores.observations import Observations
from fasttree.scores.repeats import target_of

# Up to this total, counts are dealt one by one, exactly as the repeated rows would be.
_MOST_DEALT = 1 << 21
_FEW_COPIES = 0.8  # With more groups than this per row, most groups are single rows.


class Dealer:
    """Assigns *units* to folds: groups if there are any, and otherwise single observations."""

    def __init__(self, data: Dataset, observations: Observations, regression: bool) -> None:
        self._data, self._observations, self._regression = data, observations, regression
        self._rows = rows = observations.rows(data.n_rows)
        self._has_groups, size = len(observations.groups) > 0, observations.size(data.n_rows)
        self._draws = not self._has_groups and len(observations.counts) > 0 and size > _MOST_DEALT
        self._row_of = rows  # for each unit, its row or its first row
        if self._has_groups:
            self._row_of = rows[observations.groups[rows] == rows]
        elif len(observations.counts) and not self._draws:
            self._row_of = np.repeat(rows, observations.counts[rows].astype(np.int64))
        self.n_units = size if self._draws else len(self._row_of)

    def folds(self, n_folds: int, seed: int) -> list[HeldOut]:
        n_folds = min(n_folds, self.n_units)
        if self._draws:
            return self._drawn(np.full(n_folds, 1 / n_folds), seed)
        units = self._shuffled(self._row_of, seed)
        fold_of = np.empty(len(units), np.int64)
        fold_of[units] = np.arange(len(units)) % n_folds
        if self._has_groups and len(units) > _FEW_COPIES * len(self._rows):
            # A few copies should not change the fold of every other row, so a group goes where
            # its first row would have gone.
            places = np.argsort(self._shuffled(self._rows, seed))
            fold_of = places[np.searchsorted(self._rows, self._row_of)] % n_folds
        folds = [np.flatnonzero(fold_of == fold) for fold in range(n_folds)]
        return [self._held_out(units) for units in folds if len(units)]

    def share(self, fraction: float, seed: int) -> HeldOut:
        """Holds out an evenly spread share of the units. Every class keeps one for training."""
        if self._draws:
            return self._drawn(np.array([fraction, 1 - fraction]), seed)[0]
        units = self._shuffled(self._row_of, seed)
        n = min(max(round(fraction * len(units)), 1), len(units) - 1)
        places = ((np.arange(n) + 0.5) * len(units) / n).astype(np.int64)
        if not self._regression:
            labels = self._data.target.labels[self._row_of]
            ends = np.bincount(labels).cumsum()  # The units are in the order of their classes.
            starts = np.append(0, ends[:-1])
            firsts = places.searchsorted(starts)
            is_used_up = (places.searchsorted(ends) - firsts == ends - starts) & (ends > starts)
            places = np.delete(places, firsts[is_used_up])
        is_held = np.zeros(len(units), bool)
        is_held[units[places]] = True
        return self._held_out(is_held.nonzero()[0])

    def rest(self, held_out: HeldOut) -> Observations:
        """Returns the observations that are left to grow a tree on."""
        return self._observations.without(held_out.rows, held_out.counts, self._data.n_rows)

    def _shuffled(self, rows: Ints, seed: int) -> Ints:
        """Returns positions in `rows`, shuffled within each class, to stratify the folds."""
        if len(rows) < 2:
            raise InputError(
                "Holding rows out needs 2 at least, but there is 1 sample. Set prune=None."
            )
        order = np.random.default_rng(seed).permutation(len(rows))
        if self._regression:
            return order
        return order.take(self._data.target.labels[rows].take(order).argsort(kind="stable"))

    def _held_out(self, units: Ints) -> HeldOut:
        rows, observations = self._row_of[units], self._observations
        if not self._has_groups:
            return self._taken(rows, np.ones(len(rows)), units)
        is_held = np.zeros(self._data.n_rows, bool)
        is_held[rows] = True
        rows = self._rows[is_held[observations.groups[self._rows]]]
        return self._taken(rows, observations.counts_of(rows), observations.groups[rows])

    def _drawn(self, shares: Floats, seed: int) -> list[HeldOut]:
        counts = self._observations.counts[self._rows].astype(np.int64)
        drawn = np.random.default_rng(seed).multinomial(counts, shares).T
        return [self._taken(self._rows[n > 0], n[n > 0] * 1.0, None) for n in drawn]

    def _taken(self, rows: Ints, counts: Floats, units: Ints | None) -> HeldOut:
        observations = self._observations
        weights = observations.weights_of(rows) * counts / observations.counts_of(rows)
        truths = target_of(self._data, self._regression)[rows].astype(np.float64)
        return HeldOut(self._data, rows, truths, weights, counts, units)


def by_unit(folds: list[HeldOut], amounts: Floats) -> tuple[AnyArray, Floats]:
    """Sums an amount per held-out row over each unit. Also returns how many units have each sum."""
    if folds[0].units is None:
        counts = np.concatenate([fold.counts for fold in folds])
        return amounts / counts, counts
    units = np.concatenate([fold.units for fold in folds if fold.units is not None])
    sums = np.bincount(units, amounts)[np.bincount(units) > 0]
    return sums, np.ones(len(sums))
