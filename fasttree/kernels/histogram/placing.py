"""Finds the bins of one column's cells, for any number of bins."""

import math

from fasttree.arrays import Floats, Floats2D, Int32s, Ints, Layout, UInt32s
from fasttree.kernels.core.cells import column_at, read_block, read_cell
from fasttree.kernels.core.records import LOW
from fasttree.kernels.histogram.binning import halve_ranges
from fasttree.kernels.runtime.arrays import clear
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
    of rows.
    """
    column = column_at(layout, j)
    for first in range(0, len(packed_rows), len(values)):
        bins = row_bins[first : first + len(values)]
        for i in range(len(bins)):
            values[i], bins[i] = read_cell(column, packed_rows[at(first + i)] & LOW), 0
        halve_ranges(values[: len(bins)], edges, len(edges), 1, bins)
        for i in range(len(bins)):
            if math.isnan(values[i]):
                bins[i] = len(edges)
            else:
                extremes[at(bins[i]), 0] = min(extremes[at(bins[i]), 0], values[i])
                extremes[at(bins[i]), 1] = max(extremes[at(bins[i]), 1], values[i])


@kernel()
def find_largest(
    layout: Layout,
    n_rows: int,
    weights: Floats,
    edges: Floats,
    values: Floats,
    places: Int32s,
    largest: Floats,
) -> None:
    """Raises largest[bin] to the greatest value in that bin of the only column.

    The last edge is infinite. Rows of weight 0 are left out. `values` and `places` are buffers.
    """
    for first in range(0, n_rows, len(values)):
        block = values[: n_rows - first]
        read_block(column_at(layout, 0), first, block)
        clear(places)
        halve_ranges(block, edges, len(edges), 1, places)
        for i in range(len(block)):
            if block[i] > largest[at(places[i])] and (len(weights) == 0 or weights[first + i] > 0):
                largest[at(places[i])] = block[i]
