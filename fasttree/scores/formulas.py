"""Computes every score of every column from the columns' histograms."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fasttree.arrays import SQUARES, WEIGHT, AnyArray, Floats, Ints, Stats
from fasttree.data.counts import MISSING, Counts, begins_run
from fasttree.errors import InputError

MISSING_POLICIES = ("category", "scale")
_NOISE = 1e-14  # A gain below this share of the impurity is rounding.


def nats_per_unit(base: Any) -> float:
    if not isinstance(base, Real) or not 1 < float(base) < math.inf:
        raise InputError(f"base must be above 1, as 2 for bits or math.e for nats, not {base!r}.")
    return math.log(float(base))


class _Runs:
    """Sums values over the runs of equal numbers in `groups`."""

    def __init__(self, groups: Ints, n_groups: int) -> None:
        self._starts, self._n_groups = np.flatnonzero(begins_run(groups)), n_groups
        self._present = groups[self._starts]

    def sums(self, values: Floats) -> Floats:
        # reduceat adds pairwise, which stays accurate over a million values.
        totals = np.zeros(self._n_groups)
        totals[self._present] = np.add.reduceat(values, self._starts)
        return totals


def impurities(groups: Ints, weights: Floats, n_groups: int) -> tuple[Floats, Floats, Floats]:
    """Returns each group's weight, entropy in nats and Gini impurity. Weights must be positive."""
    runs = _Runs(groups, n_groups)
    totals = runs.sums(weights)
    shares = weights / totals[groups]
    entropy = runs.sums(shares * -np.log(np.maximum(shares, 1e-308)))
    return totals, entropy + 0.0, runs.sums(shares * (1 - shares))


class Branches:
    """The branches of all columns, one for each level, in the order of their counts."""

    def __init__(self, counts: Counts, n_columns: int) -> None:
        column, level = counts.column, counts.level
        self.is_first = begins_run(column, level)
        self.counts, self.n_columns, starts = counts, n_columns, np.flatnonzero(self.is_first)
        self.column, self.level = column[starts], level[starts]
        self.is_known, self._columns = self.level != MISSING, _Runs(self.column, n_columns)

    def per_column(self, values: Floats) -> Floats:
        return self._columns.sums(values)


def score_means(
    branches: Branches, moments: Stats, missing: str
) -> tuple[dict[str, Floats], Floats]:
    """Returns each column's scores for a numeric target, and each branch's weight."""
    weight, total = branches.counts.weight.reshape(-1, 2).T
    counted = branches.is_known if missing == "scale" else np.ones(len(weight), bool)
    counted_weight = np.maximum(branches.per_column(weight * counted), 1e-300)
    means = branches.per_column(total * counted) / counted_weight
    fall = branches.per_column(counted * weight * (total / weight - means[branches.column]) ** 2)
    variance = moments[SQUARES] / moments[WEIGHT]
    gain = _without_rounding(fall / moments[WEIGHT], variance)
    explained = gain / (variance or 1.0)
    return {"conditional_variance": variance - gain, "gain": gain, "explained": explained}, weight


def _without_rounding(fall: Floats, parent: float) -> Floats:
    return np.where(fall > _NOISE * parent, np.minimum(fall, parent), 0.0)


def score_classes(
    branches: Branches, class_weights: Floats, missing: str, base: float
) -> tuple[dict[str, Floats], Floats]:
    """Returns each column's scores for a target of classes, and each branch's weight."""
    counts, n_columns = branches.counts, branches.n_columns
    column, is_known = branches.column, branches.is_known
    weight, *of_branches = impurities(np.cumsum(branches.is_first) - 1, counts.weight, len(column))
    total, split_info, _ = impurities(column, weight, n_columns)
    of_parent = impurity_of(class_weights, math.e)

    before: Sequence[Floats | float] = of_parent
    share = weight / total[column]
    if missing == "scale":
        # The gain is the fall in impurity among the known rows, times their share of all rows.
        known_weight, *of_known = _impurities_of_known(counts, len(class_weights), n_columns)
        before, share = [known_weight / total * impurity for impurity in of_known], share * is_known
    falls = [
        start - branches.per_column(share * impurity)
        for start, impurity in zip(before, of_branches, strict=True)
    ]
    gain, gini_gain = map(_without_rounding, falls, of_parent)
    unit = nats_per_unit(base)
    return {
        "conditional_entropy": (of_parent[0] - gain) / unit,
        "gain": gain / unit,
        "split_info": split_info / unit,
        "gain_ratio": np.divide(gain, split_info, out=np.zeros(n_columns), where=split_info > 0),
        "gini_index": of_parent[1] - gini_gain,
    }, weight


def class_weights_in(counts: Counts, n_classes: int) -> AnyArray:
    first = counts.column == counts.column[0]  # Any column's histogram holds every row.
    return np.bincount(counts.label[first], counts.weight[first], n_classes)


def _impurities_of_known(
    counts: Counts, n_classes: int, n_columns: int
) -> tuple[Floats, Floats, Floats]:
    known = counts.level != MISSING
    keys = counts.column[known] * n_classes + counts.label[known]
    pairs, cell = np.unique(keys, return_inverse=True)
    weights = np.bincount(cell, counts.weight[known]).astype(float)
    return impurities(pairs // n_classes, weights, n_columns)


def impurity_of(weights: AnyArray, base: float) -> tuple[float, float]:
    """Returns the entropy and Gini impurity of one set of class weights."""
    present = weights[weights > 0]
    _, entropy, gini = impurities(np.zeros(len(present), np.int64), present, 1)
    return float(entropy[0]) / nats_per_unit(base), float(gini[0])
