"""Turns a split between two stored values into the threshold that is shown and used."""

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints
from fasttree.data.cells import BLOCK_ROWS
from fasttree.data.encode.numbers import Axis
from fasttree.kernels.histogram.placing import find_largest
from fasttree.kernels.tree.freezing import clean_midpoints


def thresholds_between(axis: Axis, below: Floats, above: Floats) -> AnyArray:
    """Returns thresholds as floats for a plain column, and otherwise in the column's type."""
    if not axis.is_plain:
        return axis.exact_thresholds(below, above)
    thresholds = np.empty(len(below))
    clean_midpoints(np.array(below), np.array(above), axis.from_float32, thresholds)
    return thresholds


def training_values(
    axis: Axis, below: Floats, above: Floats, column: Ints, n_rows: int, weights: Floats
) -> AnyArray:
    """Returns C4.5's thresholds: the column's largest values that are not above the midpoints.

    `column` is a row of a layout. Rows of weight 0 are passed over.
    """
    if axis.is_plain:
        with np.errstate(invalid="ignore"):
            middles = below / 2 + above / 2
        middles = np.where((below <= middles) & (middles < above), middles, below)
    else:
        middles = axis.stored_at_most(axis.exact_thresholds(below, above))
    edges = np.append(np.sort(middles), np.inf)
    largest = np.full(len(edges), -np.inf)
    buffers = (np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS, np.int32))
    find_largest(column[None], n_rows, weights, edges, *buffers, largest)
    found = np.maximum.accumulate(largest)[edges.searchsorted(middles)] + 0.0
    if not axis.is_plain:
        return axis.exact_values(found)
    return (
        found
        if found.min() > -np.inf
        else np.where(found == -np.inf, thresholds_between(axis, below, above), found)
    )
