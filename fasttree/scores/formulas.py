"""Every score of every column, from the columns' class-count tables."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fasttree.data.counts import GAP, Counts
from fasttree.errors import InputError
from fasttree.kernels.jit import Array

MISSING_POLICIES = ("category", "scale")
_NOISE = 1e-14  # a gain below this share of the impurity is rounding


def nats_per_unit(base: Any) -> float:
    if not isinstance(base, Real) or not 1 < float(base) < math.inf:
        raise InputError(f"base must be above 1, as 2 for bits or math.e for nats, not {base!r}.")
    return math.log(float(base))


def _sums(groups: Array, values: Array, n_groups: int) -> Array:
    """Sums runs of equal groups. reduceat adds pairwise, which stays accurate over a million."""
    totals = np.zeros(n_groups)
    if len(groups):
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        totals[groups[starts]] = np.add.reduceat(values, starts)
    return totals


def impurities(groups: Array, weights: Array, n_groups: int) -> tuple[Array, Array, Array]:
    """The weight, entropy in nats and Gini impurity of groups of positive weights."""
    totals = _sums(groups, weights, n_groups)
    shares = weights / totals[groups]
    entropy = _sums(groups, shares * -np.log(np.maximum(shares, 1e-308)), n_groups)
    return totals, entropy + 0.0, _sums(groups, shares * (1 - shares), n_groups)


def score_columns(
    counts: Counts, class_weights: Array, n_columns: int, missing: str, base: float
) -> dict[str, Array]:
    new_branch = (np.diff(counts.column, prepend=-1) != 0) | (
        np.diff(counts.level, prepend=-2) != 0
    )
    owner, is_known = counts.column[new_branch], counts.level[new_branch] != GAP
    weight, *of_branches = impurities(np.cumsum(new_branch) - 1, counts.weight, len(owner))
    total, split_info, _ = impurities(owner, weight, n_columns)
    of_parent = impurity_of(class_weights, math.e)

    before: Sequence[Array | float] = of_parent
    share = weight / total[owner]
    if missing == "scale":
        # The fall in impurity among the known rows, times their share of all rows.
        known_weight, *of_known = _known_rows(counts, len(class_weights), n_columns)
        before, share = [known_weight / total * impurity for impurity in of_known], share * is_known
    falls = [
        start - _sums(owner, share * impurity, n_columns)
        for start, impurity in zip(before, of_branches, strict=True)
    ]
    gain, gini_gain = (
        np.where(fall > _NOISE * parent, np.minimum(fall, parent), 0.0)
        for fall, parent in zip(falls, of_parent, strict=True)
    )
    unit = nats_per_unit(base)
    return {
        "levels": np.bincount(owner[is_known], minlength=n_columns),
        "conditional_entropy": (of_parent[0] - gain) / unit,
        "gain": gain / unit,
        "split_info": split_info / unit,
        "gain_ratio": np.divide(gain, split_info, out=np.zeros(n_columns), where=split_info > 0),
        "gini_index": of_parent[1] - gini_gain,
    }


def _known_rows(counts: Counts, n_classes: int, n_columns: int) -> tuple[Array, Array, Array]:
    known = counts.level != GAP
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
