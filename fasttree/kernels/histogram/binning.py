"""Gives every cell a bin. Bins only steer the search: no result depends on them."""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import (
    Bytes,
    Codes,
    Codes2D,
    Floats,
    Floats2D,
    Histogram,
    Int32s,
    Int32s2D,
    Ints,
    Layout,
    Mask,
)
from fasttree.kernels.core.cells import UINT8, column_at, is_numeric, read_block, read_cell
from fasttree.kernels.core.records import COARSE_BINS, FINE_BINS, LOW, BinnedData
from fasttree.kernels.core.stats import weight_of
from fasttree.kernels.histogram.nodes import has_bin_per_level
from fasttree.kernels.runtime.arrays import address_of, clear
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at, bytes_at, float_below, float_bits, prefetch

_WITHIN_SPREAD = 16  # The spread covers one value in this many. More would crowd heavy tails.
_CROWDED = 16  # A bin is crowded if it has this many times its even share of the sample.
_REPEATED = 1 / 8  # If a larger share of the sample repeats, a bin for each value serves better.


class BinLookup(NamedTuple):
    """Shortens the search for a value's bin: an even grid over each column's edges.

    A value in grid cell c is in one of the `width` bins from first_bin[column, c] on.
    A column whose scale is 0 has no grid, and all its bins are searched.
    """

    low: Floats
    scale: Floats
    width: Ints
    first_bin: Codes2D


class Packing(NamedTuple):
    """Lists the columns in the order of their bundles. A bundle is a sum of bin * factor."""

    column: Ints
    highest_bin: Ints
    factor: Ints


class Scales(NamedTuple):
    """Has each column's centre and spread for `_squashed`, and the range that its bins cover."""

    centre: Floats
    spread: Floats
    least: Floats
    greatest: Floats


@kernel()
def read_rows(layout: Layout, rows: Ints, values: Floats2D) -> None:
    """Writes values[column, i] for rows[i]."""
    for j in range(len(layout)):
        column = column_at(layout, j)
        for i in range(len(rows)):
            values[j, i] = read_cell(column, rows[i])


@kernel()
def place_edges(samples: Floats2D, edges: Floats2D, n_bins: Ints) -> None:
    """Writes each column's edges, from its sorted sample, and their number. The last is infinite.

    Bins hold about as many rows each. A frequent value gets a bin to itself, by an edge just
    below it; the search for a split never has to look inside such a bin.
    """
    for j in range(len(samples)):
        sample, most = samples[j], edges.shape[1] - 1
        n = n_distinct = 0
        while n < len(sample) and not math.isnan(sample[n]):
            n_distinct += 1 if n == 0 or sample[n] != sample[n - 1] else 0
            n += 1
        step = 0.0 if 2 * n_distinct <= most else n / max(most, 1)
        n_edges, run_start, due = 0, 0, step
        for i in range(n):
            if i + 1 < n and sample[i + 1] == sample[i]:
                continue
            frequent = i + 1 - run_start >= 2 * step
            if frequent:
                n_edges = _add_edge(edges[j], n_edges, float_below(sample[i]))
            if frequent or i + 1 >= due:
                n_edges = _add_edge(edges[j], n_edges, sample[i])
                due = max(due + step, i + 1 + step / 2)
            run_start = i + 1
        edges[j, n_edges] = math.inf
        n_bins[j] = n_edges + 1


@inline
def _add_edge(edges: Floats, n_edges: int, edge: float) -> int:
    has_space = n_edges < len(edges) - 1
    if has_space and edge < math.inf and (n_edges == 0 or edge > edges[n_edges - 1]):
        edges[n_edges] = edge
        return n_edges + 1
    return n_edges


@inline
def grid_cell(value: float, low: float, scale: float, n_cells: int) -> int:
    """Places a value on an even grid. Values beyond its ends go to the outer cells."""
    place = (value - low) * scale
    place = place if place > 0.0 else 0.0  # This also turns NaN into 0.
    return np.int32(place if place < n_cells - 1.0 else n_cells - 1.0)  # type: ignore[return-value]


@kernel(binned=[COARSE_BINS, FINE_BINS], lookup="binned")
def fill_lookup(binned: BinnedData, lookup: BinLookup) -> None:
    for j in range(len(binned.layout)):
        edges = binned.edges[binned.bin_offsets[j] : binned.bin_offsets[j + 1] - 1]
        lookup.low[j], lookup.scale[j], lookup.width[j] = 0.0, 0.0, len(edges)
        if not is_numeric(binned.layout, j) or len(edges) < 3:
            continue
        span = edges[len(edges) - 2] - edges[0]
        if not 1e-300 < span < math.inf:
            continue
        first_bin, n_cells = lookup.first_bin[j], lookup.first_bin.shape[1]
        low, scale, width, passed = edges[0], n_cells / span, 1, 0
        for cell in range(n_cells):
            first_bin[cell] = before = passed
            while passed < len(edges) - 1 and grid_cell(edges[passed], low, scale, n_cells) <= cell:
                passed += 1
            width = max(width, passed - before + 1)
        for cell in range(n_cells):
            first_bin[cell] = min(first_bin[cell], len(edges) - width)
        lookup.low[j], lookup.scale[j], lookup.width[j] = low, scale, width


@kernel(binned=[COARSE_BINS, FINE_BINS], lookup="binned")
def bin_rows(
    binned: BinnedData,
    lookup: BinLookup,
    packing: Packing,
    start: int,
    stop: int,
    values: Floats,
    places: Int32s2D,
) -> None:
    """Writes binned.bins[start:stop], len(values) rows at a time. `places` is a two-row buffer."""
    packed, order = places[1], packing.column
    for first in range(start, stop, len(values)):
        bins = binned.bins[first : min(first + len(values), stop)]
        n = len(bins)
        clear(packed)
        for number in range(len(order)):
            j, highest = order[number], packing.highest_bin[number]
            factor = np.int32(packing.factor[number])
            column, bundle = column_at(binned.layout, j), binned.bundle_of[j]
            if is_numeric(binned.layout, j):
                read_block(column, first, values[:n])
                edges = binned.edges[binned.bin_offsets[j] :][:highest]
                _search(values[:n], edges, lookup, j, places[0], bins[:, bundle])
                continue
            if column.storage == UINT8 and column.stride == 1 and has_bin_per_level(binned, j):
                codes = bytes_at(column.address + first, n)
                for i in range(n):
                    packed[i] += min(codes[i], np.uint8(highest)) * factor
            else:
                read_block(column, first, values[:n])
                last = float(highest if has_bin_per_level(binned, j) else 0)
                for i in range(n):
                    code = highest if math.isnan(values[i]) else min(values[i], last)
                    packed[i] += factor * np.int32(code)
            if number + 1 == len(order) or binned.bundle_of[order[number + 1]] != bundle:
                for i in range(n):
                    bins[i, at(bundle)] = packed[i]
                clear(packed)


@inline
def _search(
    values: Floats, edges: Floats, lookup: BinLookup, j: int, places: Int32s, bins: Codes
) -> None:
    """Writes each value's bin. The grid leaves only a few bins to search among."""
    low, scale, width, first_bin = (
        lookup.low[j],
        lookup.scale[j],
        lookup.width[j],
        lookup.first_bin[j],
    )
    for i in range(len(values)):
        places[i] = grid_cell(values[i], low, scale, len(first_bin))
    if scale > 0.0:
        for i in range(len(values)):
            places[i] = first_bin[at(places[i])]
    halve_ranges(values, edges, width, 2, places)
    for i in range(len(values)):
        place = places[i] + (edges[at(places[i])] < values[i])
        bins[i] = len(edges) if math.isnan(values[i]) else place


@inline
def halve_ranges(values: Floats, edges: Floats, width: int, last_width: int, places: Codes) -> None:
    """Narrows down each value's bin, from the `width` bins that start at its place to `last_width`.

    The binary searches take each step together, so nothing branches.
    """
    while width > last_width:
        half = width >> 1
        for i in range(len(values)):
            places[i] += half * (edges[at(places[i] + half - 1)] < values[i])
        width -= half


@kernel(bins=[FINE_BINS])
def bin_finely(
    layout: Layout,
    scales: Scales,
    n_bins: int,
    start: int,
    stop: int,
    values: Floats,
    bins: Codes2D,
) -> None:
    """Writes bins[column, start:stop] without a search. A missing value gets bin `n_bins`."""
    for first in range(start, stop, len(values)):
        for j in range(len(layout)):
            column, block = column_at(layout, j), bins[j, first : min(first + len(values), stop)]
            read_block(column, first, values[: len(block)])
            _place_finely(values[: len(block)], scales, j, n_bins, block)


@inline
def _place_finely(values: Floats, scales: Scales, j: int, n_bins: int, bins: Codes) -> None:
    centre, spread = scales.centre[j], scales.spread[j]
    low = _squashed(scales.least[j] - centre, spread)
    scale = n_bins / max(_squashed(scales.greatest[j] - centre, spread) - low, 1.0)
    for i in range(len(values)):
        place = grid_cell(_squashed(values[i] - centre, spread), low, scale, n_bins)
        bins[i] = n_bins if math.isnan(values[i]) else place


@inline
def _squashed(offset: float, spread: float) -> float:
    """Maps an offset evenly up to the spread, and then as a logarithm, so that equal steps hold
    about as many rows whatever the tails. A float's leading bits do just that.
    """
    steps = np.int32(float_bits(abs(offset) + spread) - float_bits(spread) >> 32)
    return math.copysign(float(steps), offset)


@kernel(bins=[FINE_BINS])
def fit_scales(samples: Floats2D, n_bins: int, scales: Scales, bins: Codes, is_even: Mask) -> None:
    """Writes each column's scales from its sorted sample. `bins` is a buffer for that of one.

    A column is even if no bin is crowded by frequent values, far clusters or outliers.
    """
    for j in range(len(samples)):
        sample, first, stop = samples[j], 0, samples.shape[1]
        while first < stop and not abs(sample[first]) < 1e300:
            first += 1
        while first < stop and not abs(sample[stop - 1]) < 1e300:
            stop -= 1
        known = sample[first:stop]
        scales.centre[j], scales.spread[j], scales.least[j], scales.greatest[j] = 0.0, 1.0, 0.0, 0.0
        if len(known):
            # Values of many magnitudes crowd at zero, and not at their median.
            median = known[len(known) // 2]
            centre = 0.0 if 8 * _distance(known, 0.0, len(known) // 8) < abs(median) else median
            spread = _distance(known, centre, len(known) // _WITHIN_SPREAD)
            scales.centre[j], scales.spread[j] = centre, max(spread, 1e-300)
            scales.least[j], scales.greatest[j] = known[0], known[-1]
        _place_finely(sample, scales, j, n_bins, bins)
        run, n_crowded, n_repeats = _CROWDED * max(len(sample) // n_bins, 1), 0, 0
        for i in range(run, len(sample)):
            n_crowded += bins[i] == bins[at(i - run)] and bins[i] < n_bins
        for i in range(1, len(sample)):
            n_repeats += sample[i] == sample[at(i - 1)]
        is_even[j] = n_crowded == 0 and n_repeats <= _REPEATED * len(sample)


@inline
def _distance(ordered: Floats, centre: float, rank: int) -> float:
    """Returns the distance from the centre that has this rank, counting from 0."""
    least = math.inf
    for i in range(len(ordered) - rank):
        least = min(least, max(centre - ordered[i], ordered[at(i + rank)] - centre))
    return least


@helper
def count_finely(
    binned: BinnedData, packed_rows: Ints, labels: Bytes, histogram: Histogram, buffer: Floats2D
) -> None:
    """Writes the unweighted histogram of one finely binned column, and edges for its bins.

    A bin's edge is some value that is in it, if any. `buffer` is as large as the histogram.
    If all rows count, their `labels` may be given, which are less to read than the packed rows.
    """
    bins, example, width = binned.bins, histogram.shape[1] - 1, histogram.shape[1]
    counts = bytes_at(address_of(buffer), 4 * histogram.size).view(np.int32)
    clear(counts)
    for row in range(len(labels)):
        first = bins[row, 0] * width
        counts[at(first + labels[row])] += 1
        counts[at(first + example)] = row
    for packed_row in packed_rows[len(labels) :]:
        first = bins[packed_row & LOW, 0] * width
        counts[at(first + (packed_row >> 32))] += 1
        counts[at(first + example)] = packed_row & LOW
    column = column_at(binned.layout, 0)
    for bin in range(len(histogram)):
        ahead = counts[min(bin + 32, len(histogram) - 1) * width + example]
        prefetch(column.address + ahead * column.stride)
        binned.edges[bin] = read_cell(column, int(counts[bin * width + example]))
    for bin in range(len(histogram)):
        for k in range(example):
            histogram[bin, k] = counts[bin * width + k]
        histogram[bin, example] = weight_of(histogram[bin])
