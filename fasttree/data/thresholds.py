"""Turns a cut between two stored values into the threshold that is shown and used."""

import numpy as np

from fasttree.arrays import Array
from fasttree.data.encode.numbers import Axis
from fasttree.kernels.tree.freezing import clean_midpoints


def thresholds_between(axis: Axis, below: Array, above: Array, is_round: bool = False) -> Array:
    """Floats for a plain column; for any other, values of the column's own type.

    A round one is the shortest decimal in the middle half between the two.
    """
    if not axis.is_plain:
        return axis.exact_cuts(below, above)
    thresholds = np.empty(len(below))
    clean_midpoints(
        np.array(below), np.array(above), axis.from_float32, 0.25 * is_round, thresholds
    )
    return thresholds


def training_values(axis: Axis, below: Array, above: Array, column: Array) -> Array:
    """C4.5's thresholds: the largest value in the whole column that is not above the midpoint."""
    values = np.sort(column)
    values = values[: np.searchsorted(values, np.nan)]
    if not axis.is_plain:
        exact = axis.exact_values(values)
        return exact[np.searchsorted(exact, axis.exact_cuts(below, above), side="right") - 1]
    with np.errstate(invalid="ignore"):
        middles = below / 2 + above / 2
    middles = np.where((below <= middles) & (middles < above), middles, below)
    values = values.astype(np.float64, copy=False)
    found = values[np.searchsorted(values, middles, side="right") - 1] + 0.0
    return np.where(found == -np.inf, thresholds_between(axis, below, above), found)
