"""Picks the cells that lie in some intervals from a part of a table, to count or to fetch them.

Few cells do. So a flag for each one-byte bin first rules out most rows, whose cells are never read.
Where the rows have no bins, the cells of an even grid are flagged instead.
"""

import math
from typing import NamedTuple

from fasttree.arrays import Bytes, Floats, Floats2D, Int32s, Ints, UInt32s
from fasttree.kernels.core.cells import column_at, read_block, read_cell
from fasttree.kernels.core.records import (
    COARSE_BINS,
    LOW,
    BinnedData,
    NodeSamples,
    PendingNodes,
    RowStore,
)
from fasttree.kernels.histogram.binning import grid_cell, halve_ranges
from fasttree.kernels.histogram.grid import add_cell
from fasttree.kernels.histogram.nodes import fraction_of, prefetch_bundle, samples_of, weight_of_row
from fasttree.kernels.runtime.arrays import clear
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at, prefetch


class Intervals(NamedTuple):
    """The values that a pass asks for. A *request* names a node, a column and some intervals."""

    nodes: Ints  # This and the next two have an entry for each request.
    columns: Ints
    means: Floats  # A numeric target counts as its deviation from this.
    starts: Ints  # Request r has the intervals from starts[r] to starts[r + 1], in ascending order.
    lows: Floats  # An interval includes both its ends.
    highs: Floats


class PickedCells(NamedTuple):
    """Cells in the order of their requests."""

    samples: NodeSamples
    values: Floats
    intervals: UInt32s
    counts: Ints  # Each request has so many cells.


class PickingBuffers(NamedTuple):
    flags: Bytes  # It has 256 or more. The other buffers are for a block of rows.
    values: Floats
    places: Int32s
    positions: Int32s


@kernel(binned=[COARSE_BINS])
def pick_cells(
    binned: BinnedData,
    store: RowStore,
    nodes: PendingNodes,
    wanted: Intervals,
    start: int,
    stop: int,
    buffers: PickingBuffers,
    bins: Floats2D,
    picked: PickedCells,
) -> int:
    """Serves a range of the requests. A table without bins must have all its rows in each node.

    If `bins` has bounded stats for each interval, the cells are added to those. Otherwise they are
    written to `picked` as far as they fit, and their number is returned.
    """
    n_picked, values, places, positions = 0, buffers.values, buffers.places, buffers.positions
    is_regression = len(binned.targets) > 0
    for request in range(start, stop):
        samples, j = samples_of(store, nodes[wanted.nodes[request]]), wanted.columns[request]
        offset, end = wanted.starts[request], wanted.starts[request + 1]
        lows, highs, n_before = wanted.lows[offset:end], wanted.highs[offset:end], n_picked
        low, scale = 0.0, 0.0
        if len(binned.bins):
            _flag_bins(binned, j, lows, highs, buffers.flags)
        else:
            low, scale = _flag_grid(lows, highs, buffers.flags)
        for first in range(0, len(samples.packed_rows), len(values)):
            rows = samples.packed_rows[first:]
            if len(binned.bins):
                n = _sift_by_bins(binned, j, rows, buffers)
            else:
                n = _sift_by_grid(binned, j, first, len(rows), low, scale, buffers)
            clear(places[:n])
            halve_ranges(values[:n], highs, len(highs), 1, places)
            for i in range(n):
                place = at(places[i])
                if not lows[place] <= values[i] <= highs[place]:
                    continue
                packed_row, fraction = (
                    rows[positions[i]],
                    fraction_of(samples, first + positions[i]),
                )
                if len(bins):
                    row, label = packed_row & LOW, packed_row >> 32
                    weight = weight_of_row(binned, row, fraction)
                    step = binned.targets[row] - wanted.means[request] if is_regression else 0.0
                    bin = offset + places[i]
                    add_cell(bins, bin, values[i], is_regression, label, weight, step, fraction)
                    continue
                if n_picked < len(picked.values):
                    picked.samples.packed_rows[n_picked] = packed_row
                    picked.values[n_picked] = values[i]
                    picked.intervals[n_picked] = offset + places[i]
                if n_picked < len(picked.samples.fractions):
                    picked.samples.fractions[n_picked] = fraction
                n_picked += 1
        if len(bins) == 0:
            picked.counts[request - start] = n_picked - n_before
    return n_picked


@helper
def _flag_bins(binned: BinnedData, j: int, lows: Floats, highs: Floats, flags: Bytes) -> None:
    """Flags the bins of column j that overlap an interval."""
    edges, interval = binned.edges[binned.bin_offsets[j] : binned.bin_offsets[j + 1] - 1], 0
    clear(flags[: len(edges) + 1])
    for bin in range(len(edges)):
        flags[bin] = interval < len(lows) and lows[interval] <= edges[bin]
        while interval < len(highs) and highs[interval] <= edges[bin]:
            interval += 1


@helper
def _flag_grid(lows: Floats, highs: Floats, flags: Bytes) -> tuple[float, float]:
    """Flags the cells of an even grid that overlap an interval. Returns its low end and scale."""
    low = lows[0] if math.isfinite(lows[0]) else highs[0]
    high = highs[len(highs) - 1] if math.isfinite(highs[len(highs) - 1]) else lows[len(lows) - 1]
    scale = 0.0
    if -1e300 < low < high < 1e300 and high - low > 1e-300:
        # The outer cells take all values beyond the intervals, and so must not be flagged.
        low, scale = low - (high - low) / 64, len(flags) / (high - low) * (31 / 32)
    clear(flags)
    for interval in range(len(lows)):
        first = grid_cell(lows[interval], low, scale, len(flags))
        for cell in range(first, grid_cell(highs[interval], low, scale, len(flags)) + 1):
            flags[cell] = 1
    return low, scale


@inline
def _sift_by_bins(binned: BinnedData, j: int, rows: Ints, buffers: PickingBuffers) -> int:
    """Lists the positions and values of the first rows whose bins are flagged."""
    flags, values, _, positions = buffers
    n, bundle, column = 0, binned.bundle_of[j], column_at(binned.layout, j)
    for i in range(min(len(rows), len(values))):
        prefetch_bundle(binned, bundle, rows, i)
        positions[at(n)] = i
        n += int(flags[binned.bins[rows[i] & LOW, at(bundle)]])
    for i in range(n):
        prefetch(column.address + (rows[at(positions[i])] & LOW) * column.stride)
    for i in range(n):
        values[i] = read_cell(column, rows[at(positions[i])] & LOW)
    return n


@inline
def _sift_by_grid(
    binned: BinnedData,
    j: int,
    first: int,
    n_left: int,
    low: float,
    scale: float,
    buffers: PickingBuffers,
) -> int:
    """Lists the positions and values of the rows from `first` on whose grid cells are flagged."""
    flags, places, positions = buffers.flags, buffers.places, buffers.positions
    n, values = 0, buffers.values[:n_left]
    read_block(column_at(binned.layout, j), first, values)
    for i in range(len(values)):
        places[i] = grid_cell(values[i], low, scale, len(flags))
    for i in range(len(values)):
        positions[at(n)] = i
        n += int(flags[at(places[i])])
    for i in range(n):
        values[i] = values[at(positions[i])]
    return n
