"""Counts a node's rows into a histogram, which has a row of stats for each bin.

Rows are first counted by the values of each bundle (see BinnedData), and then unpacked into bins.
"""

import math

from fasttree.arrays import (
    CODE_TYPES,
    HISTOGRAM_TYPES,
    MEAN,
    Floats,
    Histogram,
    Histograms,
    Ints,
    Stats,
    Stats2D,
    UInt32s,
    UInt32s2D,
)
from fasttree.kernels.core.cells import Column, column_at, is_numeric, read_cell
from fasttree.kernels.core.criteria import NodeContext
from fasttree.kernels.core.records import (
    COARSE_BINS,
    FINE_BINS,
    LOW,
    BinnedData,
    NodeBatch,
    NodeSamples,
)
from fasttree.kernels.core.stats import TINY, add_item, weight_of
from fasttree.kernels.runtime.arrays import address_of, clear, copy, copy_rows
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import add_four, at, prefetch

_AHEAD = 40  # A row's bins are prefetched so many rows before they are used.
_FAR_AHEAD = 160  # A loop that does next to nothing with a row must look further ahead.


@inline
def samples_of(batch: NodeBatch, i: int) -> NodeSamples:
    start, stop = batch.starts[i], batch.stops[i]
    fractions = batch.samples.fractions[start : start if batch.nodes[i]["is_whole"] else stop]
    return NodeSamples(batch.samples.packed_rows[start:stop], fractions)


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


@kernel(binned=[COARSE_BINS, FINE_BINS], histograms=HISTOGRAM_TYPES)
def count_nodes(
    binned: BinnedData,
    batch: NodeBatch,
    counts: UInt32s2D,
    sums: Stats2D,
    histogram: Histogram,
    histograms: Histograms,
) -> None:
    """Writes each node's histogram, at the position that the node names, through `histogram`."""
    for i in range(len(batch.nodes)):
        count_samples(binned, samples_of(batch, i), batch.stats[i, MEAN], counts, sums, histogram)
        copy_rows(histograms[batch.nodes[i]["histogram"]], histogram)


@kernel(binned=CODE_TYPES)
def count_samples(
    binned: BinnedData,
    samples: NodeSamples,
    mean: float,
    counts: UInt32s2D,
    sums: Stats2D,
    histogram: Histogram,
) -> None:
    """Writes the histogram of the rows. `counts` and `sums` come from `counting_buffers`."""
    if len(binned.weights) or len(binned.targets) or len(samples.fractions):
        _count_weighted(binned, samples, mean, sums, histogram)
    else:
        _count_whole(binned, samples.packed_rows, counts, histogram)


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
    for level in range(len(histogram)):
        clear(histogram[level])
    for i in range(len(samples.packed_rows)):
        prefetch_cell(column, samples.packed_rows, i)
        row, fraction = samples.packed_rows[i] & LOW, fraction_of(samples, i)
        code = read_cell(column, row)
        stats = histogram[at(len(histogram) - 1 if math.isnan(code) else int(code))]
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
