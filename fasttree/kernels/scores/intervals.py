"""Merges a column's quantile bins into the intervals between which the target really differs."""

import math
from typing import NamedTuple

from fasttree.arrays import Floats, Floats3D, Ints
from fasttree.kernels.histogram.quantiles import QuantileBins
from fasttree.kernels.runtime.arrays import add, copy
from fasttree.kernels.runtime.decorators import helper, kernel
from fasttree.kernels.scores.information import (
    Resolutions,
    Shuffles,
    cost_of,
    estimate_binned,
    merge_classes,
)

MOST_INTERVALS = 32
_TARGET_BITS = 3  # Intervals are told apart by a numeric target's eighths.
_TIE = 1e-7


class Shapes(NamedTuple):
    """The results, which have an entry for each column."""

    information: Floats
    n_intervals: Ints  # It stays 0 unless the column stands out from chance.
    edges: Floats3D  # These two are as in QuantileBins, but without the missing values.
    stats: Floats3D


class ShapeBuffers(NamedTuple):
    bins: QuantileBins
    shuffles: Shuffles
    work: Resolutions
    margins: Floats  # The edge after each interval is worth so much more than its penalty.
    following: Ints


@kernel()
def find_shape(buffers: ShapeBuffers, found: Shapes, place: int) -> None:
    """Judges the column that is in `buffers.bins`, and spoils those."""
    bins, shuffles, work, margins, following = buffers
    found.information[place], stands_out = estimate_binned(bins, shuffles, work)
    if not stands_out:
        return
    n_bins, n_merges = bins.n_bins[0], max(len(shuffles.n_classes) - _TARGET_BITS, 0)
    width, table = bins.classes.shape[1] >> n_merges, work.tables[0]
    merge_classes(bins.classes, n_bins, 1 << n_merges, width, table)
    for bin in range(n_bins):
        following[bin] = bin + 1
    for bin in range(n_bins):
        margins[bin] = _margin(buffers, bin, width)
    for n_left in range(n_bins, 2, -1):
        bin, previous, weakest, before = 0, -1, 0, -1
        while bin < n_bins:
            if margins[bin] < margins[weakest] - _TIE:
                weakest, before = bin, previous
            bin, previous = following[bin], bin
        if margins[weakest] > 0.0 and n_left <= MOST_INTERVALS:
            break
        merged = following[weakest]
        add(table[weakest], table[merged, :width])
        add(bins.stats[weakest], bins.stats[merged])
        following[weakest] = following[merged]
        margins[weakest] = _margin(buffers, weakest, width)
        if before >= 0:
            margins[before] = _margin(buffers, before, width)
    bin = n = 0
    while bin < n_bins:
        copy(found.stats[place, n], bins.stats[bin])
        copy(found.edges[place, n], bins.edges[following[bin] - 1])
        bin, n = following[bin], n + 1
    found.n_intervals[place] = n


@helper
def _margin(buffers: ShapeBuffers, bin: int, width: int) -> float:
    """The penalty is a bound on chi-squared that the best of all edges in noise seldom passes."""
    n_bins, other, table = buffers.bins.n_bins[0], buffers.following[bin], buffers.work.tables[0]
    if other == n_bins:
        return math.inf
    both = buffers.work.totals[:width]
    copy(both, table[bin, :width])
    add(both, table[other, :width])
    gain, _, n_classes = cost_of(both, buffers.shuffles)
    gain -= cost_of(table[bin, :width], buffers.shuffles)[0]
    gain -= cost_of(table[other, :width], buffers.shuffles)[0]
    freedom, surprise = n_classes - 1, 1.0 + math.log(n_bins)
    return gain - freedom / 2 - math.sqrt(freedom * surprise) - surprise / 2
