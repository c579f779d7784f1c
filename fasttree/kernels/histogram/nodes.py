"""Counts a node's rows into a histogram, which has a row of stats for each bin.

Rows are first counted by the values of each bundle (see BinnedData), and then unpacked into bins.
"""

from typing import Any, NamedTuple

from fasttree.arrays import (
    CODE_TYPES,
    Floats,
    Histogram,
    Ints,
    Stats,
    Stats2D,
    UInt32s,
    UInt32s2D,
)
from fasttree.kernels.core.cells import Column, column_at, is_numeric, read_code
from fasttree.kernels.core.criteria import NodeContext
from fasttree.kernels.core.records import (
    LOW,
    BinnedData,
    NodeSamples,
    RowStore,
)
from fasttree.kernels.core.stats import TINY, add_item, weight_of
from fasttree.kernels.core.team import lock, pieces_for, share_out, span_of, unlock
from fasttree.kernels.runtime.arrays import address_of, clear, copy
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import add_four, at, prefetch

_AHEAD = 40  # A row's bins are prefetched so many rows before they are used.
_FAR_AHEAD = 160  # A loop that does next to nothing with a row must look further ahead.
_CELLS_TO_FETCH_A_ROW = 4
_CELLS_PER_COUNTER = 24  # A piece with fewer would mostly clear and add up its histogram.


class CountingBuffers(NamedTuple):
    counts: UInt32s2D  # It is indexed by class and bundle value.
    sums: Stats2D  # It has stats by bundle value.
    partial: Histogram  # It has the counts of one piece of a node's rows.
    mutex: Ints  # It guards the histogram that the pieces are added to.


@inline
def rows_at(store: RowStore, start: int, n: int, is_whole: bool) -> NodeSamples:
    half = store.front
    if start >= len(half.packed_rows):
        half, start = store.back, start - len(half.packed_rows)
    return part_of(
        NodeSamples(half.packed_rows, half.fractions[: 0 if is_whole else start + n]),
        start,
        start + n,
    )


@inline
def other_half(store: RowStore, start: int) -> int:
    n = len(store.front.packed_rows)
    return start + n if start < n else start - n


@inline
def samples_of(store: RowStore, node: Any) -> NodeSamples:
    return rows_at(store, node["start"], node["n_rows"], node["is_whole"])


@inline
def part_of(samples: NodeSamples, start: int, stop: int) -> NodeSamples:
    return NodeSamples(samples.packed_rows[start:stop], samples.fractions[start:stop])


@inline
def fraction_of(samples: NodeSamples, i: int) -> float:
    return samples.fractions[i] if len(samples.fractions) else 1.0


@inline
def weight_of_row(binned: BinnedData, row: int, fraction: float) -> float:
    return max(binned.weights[row] * fraction, TINY) if len(binned.weights) else fraction


@inline
def n_inexact(binned: BinnedData, samples: NodeSamples) -> int:
    """Returns how many of the rows' weights may be rounded when they are summed."""
    return len(samples.packed_rows) if len(binned.weights) or len(samples.fractions) else 0


@inline
def prefetch_bins(binned: BinnedData, packed_rows: Ints, i: int) -> None:
    """Asks for a later row's bins. Deep in a tree, rows are too far apart to be guessed."""
    row = packed_rows[at(min(i + _AHEAD, len(packed_rows) - 1))] & LOW
    width = binned.bins.strides[0]
    address = address_of(binned.bins) + row * width
    prefetch(address)
    prefetch(address + width - 1)


@inline
def prefetch_bundle(binned: BinnedData, bundle: int, packed_rows: Ints, i: int) -> None:
    row = packed_rows[at(min(i + _FAR_AHEAD, len(packed_rows) - 1))] & LOW
    strides = binned.bins.strides
    prefetch(address_of(binned.bins) + row * strides[0] + bundle * strides[1])


@inline
def prefetch_cell(column: Column, packed_rows: Ints, i: int) -> None:
    row = packed_rows[at(min(i + _AHEAD, len(packed_rows) - 1))] & LOW
    prefetch(column.address + row * column.stride)


@kernel(binned=CODE_TYPES)
def count_samples(
    binned: BinnedData,
    samples: NodeSamples,
    mean: float,
    buffers: CountingBuffers,
    histogram: Histogram,
) -> None:
    """Writes the histogram of the rows."""
    if len(binned.weights) or len(binned.targets) or len(samples.fractions):
        _count_weighted(binned, samples, mean, buffers.sums, histogram)
    else:
        _count_whole(binned, samples.packed_rows, buffers.counts, histogram)


@helper
def count_together(
    binned: BinnedData, samples: NodeSamples, mean: float, own: Any, histogram: Histogram
) -> None:
    """Writes the histogram with the help of idle threads. `own` has a `team` and `counting`."""
    n_cells = len(samples.packed_rows) * (binned.bins.shape[1] + _CELLS_TO_FETCH_A_ROW)
    fewest = min(_CELLS_PER_COUNTER * histogram.size, own.team.piece_cells**2)
    n_pieces = pieces_for(own.team, n_cells, fewest)
    if n_pieces == 1:
        count_samples(binned, samples, mean, own.counting, histogram)
        return
    for k in range(histogram.size):
        histogram.flat[k] = 0.0
    job = binned, samples, mean, n_pieces, own.counting.mutex, histogram
    share_out(own.team, n_pieces, n_cells, _count_piece, job, own)


@helper
def _count_piece(job: tuple[Any, ...], own: Any, piece: int) -> None:
    binned, samples, mean, n_pieces, mutex, histogram = job
    start, stop = span_of(piece, n_pieces, len(samples.packed_rows))
    count_samples(binned, part_of(samples, start, stop), mean, own.counting, own.counting.partial)
    lock(own.team, mutex, 0)
    for k in range(histogram.size):
        histogram.flat[k] += own.counting.partial.flat[k]
    unlock(mutex, 0)


@helper
def _count_whole(
    binned: BinnedData, packed_rows: Ints, counts: UInt32s, histogram: Histogram
) -> None:
    """Counts rows of weight 1. `counts` is a buffer by class and bundle value."""
    bundle_offsets = binned.bundle_offsets
    for k in range(len(counts)):
        clear(counts[k])
    for i in range(len(packed_rows)):
        prefetch_bins(binned, packed_rows, i)
        bins, class_counts = binned.bins[packed_rows[i] & LOW], counts[at(packed_rows[i] >> 32)]
        for bundle in range(len(bins)):
            class_counts[at(bundle_offsets[bundle] + bins[bundle])] += 1
    for j in range(len(binned.layout)):
        column = histogram[binned.bin_offsets[j] : binned.bin_offsets[j + 1]]
        for k in range(len(counts)):
            _unpack(binned, j, counts[k], column[:, k])
        for bin in range(len(column)):
            column[bin, len(counts)] = weight_of(column[bin])


@helper
def _count_weighted(
    binned: BinnedData, samples: NodeSamples, mean: float, sums: Stats, histogram: Histogram
) -> None:
    """Counts rows that have weights, fractions or a numeric target.

    A target counts as its deviation from `mean`. `sums` is a buffer of stats by bundle value.
    """
    packed_rows, size = samples.packed_rows, histogram.shape[1] - 1
    for value in range(len(sums)):
        for k in range(size + 1):
            sums[value, k] = 0.0
    for i in range(len(packed_rows)):
        prefetch_bins(binned, packed_rows, i)
        row, label = packed_rows[i] & LOW, at(packed_rows[i] >> 32)
        fraction = fraction_of(samples, i)
        weight, bins = weight_of_row(binned, row, fraction), binned.bins[row]
        ahead = packed_rows[at(min(i + _AHEAD, len(packed_rows) - 1))] & LOW
        if len(binned.weights):
            prefetch(address_of(binned.weights) + 8 * ahead)
        if len(binned.targets):
            prefetch(address_of(binned.targets) + 8 * ahead)
            deviation = binned.targets[row] - mean
            total = weight * deviation
            for bundle in range(len(bins)):
                place = address_of(sums) + 32 * (binned.bundle_offsets[bundle] + bins[bundle])
                add_four(place, weight, total, total * deviation, fraction)
        else:
            for bundle in range(len(bins)):
                value = at(binned.bundle_offsets[bundle] + bins[bundle])
                sums[value, label] += weight
                sums[value, at(size)] += fraction
    for j in range(len(binned.layout)):
        column = histogram[binned.bin_offsets[j] : binned.bin_offsets[j + 1]]
        for k in range(size + 1):
            _unpack(binned, j, sums[:, k], column[:, k])


@helper
def count_levels(
    binned: BinnedData, j: int, samples: NodeSamples, context: NodeContext, histogram: Histogram
) -> None:
    """Writes stats for each level, and then for missing values, of a column too wide for bins."""
    column, size = column_at(binned.layout, j), histogram.shape[1] - 1
    for k in range(histogram.size):
        histogram.flat[k] = 0.0
    if n_inexact(binned, samples) == 0 and not context.is_regression:
        for i in range(len(samples.packed_rows)):
            packed_row = samples.packed_rows[i]
            histogram[at(read_code(column, packed_row & LOW)), at(packed_row >> 32)] += 1.0
            prefetch_cell(column, samples.packed_rows, i)
        for level in range(len(histogram)):
            histogram[level, size] = weight_of(histogram[level])
        return
    for i in range(len(samples.packed_rows)):
        prefetch_cell(column, samples.packed_rows, i)
        row, fraction = samples.packed_rows[i] & LOW, fraction_of(samples, i)
        stats = histogram[at(read_code(column, row))]
        deviation = binned.targets[row] - context.mean if len(binned.targets) else 0.0
        label, weight = samples.packed_rows[i] >> 32, weight_of_row(binned, row, fraction)
        add_item(stats, context.is_regression, label, weight, deviation)
        stats[at(size)] += fraction


@inline
def has_bin_per_level(binned: BinnedData, j: int) -> bool:
    """Tells whether column j is categorical with a bin for each level."""
    return not is_numeric(binned.layout, j) and binned.is_single_valued[binned.bin_offsets[j]]


@inline
def _unpack(binned: BinnedData, j: int, amounts: UInt32s | Floats, by_bin: Floats) -> None:
    """Writes the amount in each bin of column j, given the amount at each value of each bundle."""
    bundle = binned.bundle_of[j]
    by_value = amounts[binned.bundle_offsets[bundle] : binned.bundle_offsets[bundle + 1]]
    if not has_bin_per_level(binned, j):
        copy(by_bin, by_value)
        return
    clear(by_bin)
    # Neighbouring values often lie in one bin, and adding those up in a register is faster.
    bin_of, total = binned.bin_of[j], 0.0
    for value in range(len(by_value)):
        total += by_value[value]
        if value + 1 == len(by_value) or bin_of[value + 1] != bin_of[value]:
            by_bin[bin_of[value]] += total
            total = 0.0
