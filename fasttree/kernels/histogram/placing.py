"""Finds the bins of one column's values by their edges, and the greatest value in each."""

from fasttree.arrays import Bytes, Floats, Int32s, Layout
from fasttree.kernels.core.cells import column_at, read_block
from fasttree.kernels.histogram.binning import halve_ranges
from fasttree.kernels.runtime.arrays import clear
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.runtime.intrinsics import at

_BLOCK = 1024


@kernel()
def place_values(values: Floats, edges: Floats, places: Bytes) -> None:
    """Raises each place from 0 to its value's bin. The last edge is infinite."""
    for first in range(0, len(values), _BLOCK):
        halve_ranges(values[first : first + _BLOCK], edges, len(edges), 1, places[first:])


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
