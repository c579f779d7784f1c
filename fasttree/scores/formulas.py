"""Computes every score of every column from the columns' histograms."""

import math
from numbers import Real
from typing import Any

import numpy as np

from fasttree.arrays import SQUARES, WEIGHT, AnyArray, Floats, Floats2D, Ints, Stats
from fasttree.data.counts import MISSING, Counts, begins_run
from fasttree.errors import InputError
from fasttree.kernels.scores.formulas import (
    CLASS_SCORES,
    NOISE,
    ColumnCounts,
    measure_impurities,
    score_columns,
)

MISSING_POLICIES = ("category", "scale")


def nats_per_unit(base: Any) -> float:
    if not isinstance(base, (int, float, Real)) or not 1 < float(base) < math.inf:
        raise InputError(f"base must be above 1, as 2 for bits or math.e for nats, not {base!r}.")
    return math.log(float(base))


def impurities(weights: Floats, starts: Ints) -> Floats2D:
    """Returns rows with the weight, entropy in nats and Gini impurity of each run of weights."""
    measures = np.empty((3, len(starts)))
    measure_impurities(weights, np.append(starts, len(weights)), measures)
    return measures


class Branches:
    """The branches of all columns, one for each level, in the order of their counts."""

    def __init__(self, counts: Counts, n_columns: int) -> None:
        column, level = counts.column, counts.level
        self.counts = counts
        self.n_columns = n_columns
        self.is_first_cell = begins_run(column, level)
        starts = self.is_first_cell.nonzero()[0]
        self.column, self.is_known = column[starts], level[starts] != MISSING
        self._firsts = begins_run(self.column).nonzero()[0]
        self._present = self.column[self._firsts]

    def per_column(self, values: Floats) -> Floats:
        # reduceat adds pairwise, which stays accurate over a million values.
        totals = np.zeros(self.n_columns)
        totals[self._present] = np.add.reduceat(values, self._firsts)
        return totals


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
    gain = np.minimum(fall / moments[WEIGHT], variance)
    gain[gain <= NOISE * variance] = 0.0
    explained = gain / (variance or 1.0)
    return {"conditional_variance": variance - gain, "gain": gain, "explained": explained}, weight


def score_classes(
    branches: Branches, class_weights: Floats, missing: str, base: float
) -> tuple[dict[str, Floats], Floats]:
    """Returns each column's scores for a target of classes, and each branch's weight."""
    counts, scores = branches.counts, np.empty((branches.n_columns, len(CLASS_SCORES)))
    column, level, label = map(np.ascontiguousarray, (counts.column, counts.level, counts.label))
    cells, weights = ColumnCounts(level, label, counts.weight), np.empty(len(branches.column))
    job = class_weights, missing == "scale", nats_per_unit(base), np.empty(len(class_weights))
    score_columns(column, cells, *job, weights, scores)
    return dict(zip(CLASS_SCORES, scores.T, strict=True)), weights


def class_weights_in(counts: Counts, n_classes: int) -> AnyArray:
    first = counts.column == counts.column[0]  # Any column's histogram holds every row.
    return np.bincount(counts.label[first], counts.weight[first], n_classes)


def impurity_of(weights: AnyArray, base: float) -> tuple[float, float]:
    """Returns the entropy and Gini impurity of one set of class weights."""
    _, (entropy,), (gini,) = impurities(weights.astype(np.float64), np.zeros(1, np.int64)).tolist()
    return entropy / nats_per_unit(base), gini
