"""Thousands of bins for a continuous column, found by arithmetic and not by a search.

The scan wants each column's own best cut. In a column of noise no cut stands out, so only bins of
about the square root of the rows have bounds tight enough to rule most of them out.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fasttree.arrays import Array
from fasttree.data.cells import Cells
from fasttree.histogram.binning import single_column_data, sorted_samples
from fasttree.histogram.counting import count_rows
from fasttree.kernels.core.records import BinnedData, NodeSamples
from fasttree.kernels.histogram.binning import bin_finely, count_finely
from fasttree.threads import spans, thread_map, threads_for
from fasttree.tuning import TUNING

_WITHIN_SPREAD = 16  # one value in this many is; with more, heavy tails crowd into few bins
_CROWDED = 16  # sampled values in one bin, or times as many as an even share
_REPEATED = 1 / 8  # of the sampled values: such a column is better off with a bin per value


def bin_continuous(
    layout: Array, n_rows: int, n_classes: int, weights: Array, targets: Array, n_threads: int
) -> dict[int, Callable[[NodeSamples, Array], tuple[BinnedData, Array]]]:
    """For the columns that such bins divide evenly: a function of the rows and their stats, that
    gives a Source of that column alone and its table.
    """
    n_bins = min(16 * math.isqrt(n_rows), TUNING.table_cells // (16 * n_classes), 2**15)
    if n_rows < TUNING.fine_rows or n_bins < 8:
        return {}
    samples = sorted_samples(layout, n_rows)
    scales = np.array([_scale(sample) for sample in samples])
    columns = np.flatnonzero(_are_even(samples, scales, n_bins))
    bins = np.empty((len(columns), n_rows), np.uint16)
    job = layout[columns], scales[columns], n_bins
    n_threads = threads_for(bins.size, n_threads)
    thread_map(
        lambda span: bin_finely(*job, *span, np.empty(512), bins),
        spans(n_rows, n_threads),
        n_threads,
    )
    return {
        j: partial(_source, layout[j : j + 1], own, n_bins + 1, weights, targets)
        for j, own in zip(columns.tolist(), bins, strict=True)
    }


def _are_even(samples: Array, scales: Array, n_bins: int) -> Array:
    """Frequent values, distant clusters and outliers all crowd some bin."""
    n, bins, cells = samples.shape[1], np.empty(samples.shape, np.uint16), Cells(samples.T, 0)
    bin_finely(cells.layout, scales, n_bins, 0, n, np.empty(512), bins)
    run = _CROWDED * max(n // n_bins, 1)
    crowded = (bins[:, run:] == bins[:, :-run]) & (bins[:, run:] < n_bins)
    n_repeats = np.count_nonzero(samples[:, 1:] == samples[:, :-1], axis=1)
    return ~crowded.any(axis=1) & (n_repeats <= _REPEATED * n)


def _scale(sample: Array) -> tuple[float, float, float, float]:
    """A row of `scales` for bin_finely."""
    known = sample[np.abs(sample) < 1e300]
    if len(known) == 0:
        return 0.0, 1.0, 0.0, 0.0
    # Values of many magnitudes crowd at zero, and not at their median.
    near_zero, median = np.sort(np.abs(known)), known[len(known) // 2]
    centre = 0.0 if 8 * near_zero[len(known) // 8] < abs(median) else median
    distances = np.sort(np.abs(known - centre))
    return centre, max(distances[len(known) // _WITHIN_SPREAD], 1e-300), known[0], known[-1]


def _source(
    layout: Array,
    bins: Array,
    n_bins: int,
    weights: Array,
    targets: Array,
    rows: NodeSamples,
    stats: Array,
) -> tuple[BinnedData, Array]:
    binned = single_column_data(layout, bins, n_bins, weights, targets)
    histogram = np.empty((n_bins, len(stats)))
    count_finely(binned, rows.packed_rows, np.zeros(histogram.shape, np.int32), histogram)
    return binned, count_rows(binned, rows, stats, 1) if len(weights) or len(targets) else histogram
