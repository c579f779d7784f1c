"""Turns a cut between two stored values into the threshold that is shown and used."""

import numpy as np

from fasttree.data.numbers import Axis
from fasttree.kernels.freezing import clean_midpoints
from fasttree.kernels.jit import Array


def thresholds_between(axis: Axis, below: Array, above: Array) -> Array:
    """Floats for a plain column; for any other, values of the column's own type."""
    if not axis.is_plain:
        return axis.exact_cuts(below, above)
    thresholds = np.empty(len(below))
    clean_midpoints(np.array(below), np.array(above), axis.from_float32, thresholds)
    return thresholds
