"""Finds the bins of one column's cells, for any number of bins."""

import math

from fasttree.arrays import Array
from fasttree.kernels.core.cells import column_at, read_cell
from fasttree.kernels.core.records import LOW
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.runtime.jit import kernel


@kernel(lambda call: len(call.packed_rows))
def place_cells(
    layout: Array,
    j: int,
    packed_rows: Array,
    edges: Array,
    values: Array,
    row_bins: Array,
    extremes: Array,
) -> None:
    """Writes each member's slot: the first edge at or above its value, or one past them for a gap.

    extremes[slot] is widened to the least and the greatest value. `values` is room for a block,
    whose searches take each step together, so that nothing branches.
    """
    column = column_at(layout, j)
    for first in range(0, len(packed_rows), len(values)):
        own, width = row_bins[first : first + len(values)], len(edges)
        for i in range(len(own)):
            values[i], own[i] = read_cell(column, packed_rows[at(first + i)] & LOW), 0
        while width > 1:
            half = width >> 1
            for i in range(len(own)):
                own[i] += half * (edges[at(own[i] + half - 1)] < values[i])
            width -= half
        for i in range(len(own)):
            if math.isnan(values[i]):
                own[i] = len(edges)
            else:
                extremes[at(own[i]), 0] = min(extremes[at(own[i]), 0], values[i])
                extremes[at(own[i]), 1] = max(extremes[at(own[i]), 1], values[i])
