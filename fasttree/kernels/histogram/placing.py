"""Finds the bins of one column's cells, for any number of bins."""

import math

from fasttree.arrays import Floats, Floats2D, Ints, Layout, UInt32s
from fasttree.kernels.core.cells import column_at, read_cell
from fasttree.kernels.core.records import LOW
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.runtime.intrinsics import at


@kernel()
def place_cells(
    layout: Layout,
    j: int,
    packed_rows: Ints,
    edges: Floats,
    values: Floats,
    row_bins: UInt32s,
    extremes: Floats2D,
) -> None:
    """Writes each row's bin: the first edge at or above its value, or len(edges) if it is missing.

    extremes[bin] is widened to the least and the greatest value. `values` is a buffer for a block
    of rows, whose searches take each step together, so that nothing branches.
    """
    column = column_at(layout, j)
    for first in range(0, len(packed_rows), len(values)):
        bins, width = row_bins[first : first + len(values)], len(edges)
        for i in range(len(bins)):
            values[i], bins[i] = read_cell(column, packed_rows[at(first + i)] & LOW), 0
        while width > 1:
            half = width >> 1
            for i in range(len(bins)):
                bins[i] += half * (edges[at(bins[i] + half - 1)] < values[i])
            width -= half
        for i in range(len(bins)):
            if math.isnan(values[i]):
                bins[i] = len(edges)
            else:
                extremes[at(bins[i]), 0] = min(extremes[at(bins[i]), 0], values[i])
                extremes[at(bins[i]), 1] = max(extremes[at(bins[i]), 1], values[i])
