"""Turns a split between two stored values into the threshold that is shown and used."""

import numpy as np

from fasttree.arrays import AnyArray, Floats
from fasttree.data.encode.numbers import Axis
from fasttree.kernels.tree.freezing import clean_midpoints


def thresholds_between(
    axis: Axis, below: Floats, above: Floats, is_round: bool = False
) -> AnyArray:
    """Returns thresholds as floats for a plain column, and otherwise in the column's type.

    With `is_round`, each is the shortest decimal in the middle half between its two values.
    """
    if not axis.is_plain:
        return axis.exact_thresholds(below, above)
    thresholds = np.empty(len(below))
    stray = 0.25 * is_round
    clean_midpoints(np.array(below), np.array(above), axis.from_float32, stray, thresholds)
    return thresholds


def training_values(axis: Axis, below: Floats, above: Floats, column: AnyArray) -> AnyArray:
    """Returns C4.5's thresholds: the column's largest values that are not above the midpoints."""
    values = np.sort(column)
    values = values[: np.searchsorted(values, np.nan)]
    if not axis.is_plain:
        exact = axis.exact_values(values)
        return exact[np.searchsorted(exact, axis.exact_thresholds(below, above), side="right") - 1]
    with np.errstate(invalid="ignore"):
        middles = below / 2 + above / 2
    middles = np.where((below <= middles) & (middles < above), middles, below)
    values = values.astype(np.float64, copy=False)
    found = values[np.searchsorted(values, middles, side="right") - 1] + 0.0
    return np.where(found == -np.inf, thresholds_between(axis, below, above), found)
