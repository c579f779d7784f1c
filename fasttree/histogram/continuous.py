"""Gives a continuous column thousands of bins, by arithmetic and not by a search.

The scan wants every column's best threshold. In a column of noise none stands out, so only bins of
about the square root of the rows have bounds tight enough to rule most thresholds out.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fasttree.arrays import Codes, Floats, Histogram, Layout, Mask, Stats
from fasttree.data.cells import Cells
from fasttree.histogram.binning import single_column_data, sorted_samples
from fasttree.histogram.counting import count_rows
from fasttree.kernels.core.records import BinnedData, NodeSamples
from fasttree.kernels.histogram.binning import Scales, bin_finely, count_finely
from fasttree.threads import spans, thread_map, threads_for
from fasttree.tuning import TUNING

_WITHIN_SPREAD = 16  # The spread covers one value in this many. More would crowd heavy tails.
_CROWDED = 16  # A bin is crowded if it has this many times its even share of the sample.
_REPEATED = 1 / 8  # If a larger share of the sample repeats, a bin for each value serves better.


def bin_continuous(
    layout: Layout, n_rows: int, n_classes: int, weights: Floats, targets: Floats, n_threads: int
) -> dict[int, Callable[[NodeSamples, Stats], tuple[BinnedData, Histogram]]]:
    """Bins the columns that such bins divide evenly, and returns a function for each of them.

    It takes rows and their stats, and returns that column's BinnedData and histogram.
    """
    n_bins = min(16 * math.isqrt(n_rows), TUNING.histogram_counters // (16 * n_classes), 2**15)
    if n_rows < TUNING.fine_rows or n_bins < 8:
        return {}
    samples = sorted_samples(layout, n_rows)
    scales = Scales(*np.array([_scale(sample) for sample in samples]).T.copy())
    columns = np.flatnonzero(_are_even(samples, scales, n_bins))
    bins = np.empty((len(columns), n_rows), np.uint16)
    job = layout[columns], Scales(*(field[columns] for field in scales)), n_bins
    n_threads = threads_for(bins.size, n_threads)
    row_spans = spans(n_rows, n_threads)
    thread_map(lambda span: bin_finely(*job, *span, np.empty(512), bins), row_spans, n_threads)
    return {
        j: partial(_count_column, layout[j : j + 1], column_bins, n_bins + 1, weights, targets)
        for j, column_bins in zip(columns.tolist(), bins, strict=True)
    }


def _are_even(samples: Floats, scales: Scales, n_bins: int) -> Mask:
    """Tells which columns have no bin crowded by frequent values, far clusters or outliers."""
    n, bins, cells = samples.shape[1], np.empty(samples.shape, np.uint16), Cells(samples.T, 0)
    bin_finely(cells.layout, scales, n_bins, 0, n, np.empty(512), bins)
    run = _CROWDED * max(n // n_bins, 1)
    crowded = (bins[:, run:] == bins[:, :-run]) & (bins[:, run:] < n_bins)
    n_repeats = np.count_nonzero(samples[:, 1:] == samples[:, :-1], axis=1)
    return ~crowded.any(axis=1) & (n_repeats <= _REPEATED * n)


def _scale(sample: Floats) -> tuple[float, float, float, float]:
    """Returns one column's fields of `Scales`, from its sorted sample."""
    known = sample[np.abs(sample) < 1e300]
    if len(known) == 0:
        return 0.0, 1.0, 0.0, 0.0
    # Values of many magnitudes crowd at zero, and not at their median.
    near_zero, median = np.sort(np.abs(known)), known[len(known) // 2]
    centre = 0.0 if 8 * near_zero[len(known) // 8] < abs(median) else median
    distances = np.sort(np.abs(known - centre))
    return centre, max(distances[len(known) // _WITHIN_SPREAD], 1e-300), known[0], known[-1]


def _count_column(
    layout: Layout,
    bins: Codes,
    n_bins: int,
    weights: Floats,
    targets: Floats,
    rows: NodeSamples,
    stats: Stats,
) -> tuple[BinnedData, Histogram]:
    binned = single_column_data(layout, bins, n_bins, weights, targets)
    histogram = np.empty((n_bins, len(stats)))
    count_finely(binned, rows.packed_rows, np.zeros(histogram.shape, np.int32), histogram)
    return binned, count_rows(binned, rows, stats, 1) if len(weights) or len(targets) else histogram
