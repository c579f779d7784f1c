"""Every score of every column, from the columns' class-count tables."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fasttree.arrays import SQUARES, WEIGHT, Array
from fasttree.data.counts import MISSING, Counts, begins_run
from fasttree.errors import InputError

MISSING_POLICIES = ("category", "scale")
_NOISE = 1e-14  # a gain below this share of the impurity is rounding


def nats_per_unit(base: Any) -> float:
    if not isinstance(base, Real) or not 1 < float(base) < math.inf:
        raise InputError(f"base must be above 1, as 2 for bits or math.e for nats, not {base!r}.")
    return math.log(float(base))


class _Runs:
    """Runs of equal numbers in `groups`."""

    def __init__(self, groups: Array, n_groups: int) -> None:
        self._starts, self._n_groups = np.flatnonzero(begins_run(groups)), n_groups
        self._present = groups[self._starts]

    def sums(self, values: Array) -> Array:
        """reduceat adds pairwise, which stays accurate over a million."""
        totals = np.zeros(self._n_groups)
        totals[self._present] = np.add.reduceat(values, self._starts)
        return totals


def impurities(groups: Array, weights: Array, n_groups: int) -> tuple[Array, Array, Array]:
    """The weight, entropy in nats and Gini impurity of groups of positive weights."""
    runs = _Runs(groups, n_groups)
    totals = runs.sums(weights)
    shares = weights / totals[groups]
    entropy = runs.sums(shares * -np.log(np.maximum(shares, 1e-308)))
    return totals, entropy + 0.0, runs.sums(shares * (1 - shares))


class Branches:
    """The levels of all columns, in the order of their counts."""

    def __init__(self, counts: Counts, n_columns: int) -> None:
        column, level = counts.column, counts.level
        self.is_first = begins_run(column, level)
        self.counts, self.n_columns, starts = counts, n_columns, np.flatnonzero(self.is_first)
        self.owner, self.level = column[starts], level[starts]
        self.is_known, self._columns = self.level != MISSING, _Runs(self.owner, n_columns)

    def per_column(self, values: Array) -> Array:
        return self._columns.sums(values)


def score_means(branches: Branches, moments: Array, missing: str) -> tuple[dict[str, Array], Array]:
    """For a numeric target. Also returns each branch's weight."""
    weight, total = branches.counts.weight.reshape(-1, 2).T
    counted = branches.is_known if missing == "scale" else np.ones(len(weight), bool)
    means = branches.per_column(total * counted) / np.maximum(
        branches.per_column(weight * counted), 1e-300
    )
    fall = branches.per_column(counted * weight * (total / weight - means[branches.owner]) ** 2)
    variance = moments[SQUARES] / moments[WEIGHT]
    gain = _cleaned(fall / moments[WEIGHT], variance)
    return {
        "conditional_variance": variance - gain,
        "gain": gain,
        "explained": gain / (variance or 1.0),
    }, weight


def _cleaned(fall: Array, parent: float) -> Array:
    return np.where(fall > _NOISE * parent, np.minimum(fall, parent), 0.0)


def score_classes(
    branches: Branches, class_weights: Array, missing: str, base: float
) -> tuple[dict[str, Array], Array]:
    """Also returns each branch's weight."""
    counts, n_columns = branches.counts, branches.n_columns
    owner, is_known = branches.owner, branches.is_known
    weight, *of_branches = impurities(np.cumsum(branches.is_first) - 1, counts.weight, len(owner))
    total, split_info, _ = impurities(owner, weight, n_columns)
    of_parent = impurity_of(class_weights, math.e)

    before: Sequence[Array | float] = of_parent
    share = weight / total[owner]
    if missing == "scale":
        # The fall in impurity among the known rows, times their share of all rows.
        known_weight, *of_known = _known_rows(counts, len(class_weights), n_columns)
        before, share = [known_weight / total * impurity for impurity in of_known], share * is_known
    falls = [
        start - branches.per_column(share * impurity)
        for start, impurity in zip(before, of_branches, strict=True)
    ]
    gain, gini_gain = map(_cleaned, falls, of_parent)
    unit = nats_per_unit(base)
    return {
        "conditional_entropy": (of_parent[0] - gain) / unit,
        "gain": gain / unit,
        "split_info": split_info / unit,
        "gain_ratio": np.divide(gain, split_info, out=np.zeros(n_columns), where=split_info > 0),
        "gini_index": of_parent[1] - gini_gain,
    }, weight


def class_weights_in(counts: Counts, n_classes: int) -> Array:
    first = counts.column == counts.column[0]  # any column's table holds every row
    return np.bincount(counts.label[first], counts.weight[first], n_classes)


def _known_rows(counts: Counts, n_classes: int, n_columns: int) -> tuple[Array, Array, Array]:
    known = counts.level != MISSING
    pairs, cell = np.unique(
        counts.column[known] * n_classes + counts.label[known], return_inverse=True
    )
    return impurities(
        pairs // n_classes, np.bincount(cell, counts.weight[known]).astype(float), n_columns
    )


def impurity_of(weights: Array, base: float) -> tuple[float, float]:
    """The entropy and Gini impurity of one set of class weights."""
    present = weights[weights > 0]
    _, entropy, gini = impurities(np.zeros(len(present), np.int64), present, 1)
    return float(entropy[0]) / nats_per_unit(base), float(gini[0])
