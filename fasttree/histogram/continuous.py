"""Gives a continuous column thousands of bins, by arithmetic and not by a search.

The scan wants every column's best threshold. In a column of noise none stands out, so only bins of
about the square root of the rows have bounds tight enough to rule most thresholds out.
"""

import math

import numpy as np

from fasttree.arrays import Floats, Layout
from fasttree.data.cells import BLOCK_ROWS
from fasttree.histogram.binning import CELLS_PER_SAMPLE, single_column_data, sorted_samples
from fasttree.kernels.core.records import FINE_BINS, BinnedData
from fasttree.kernels.histogram.binning import Scales, bin_finely, fit_scales
from fasttree.threads import map_spans
from fasttree.tuning import TUNING


def bin_continuous(
    layout: Layout, n_rows: int, n_classes: int, weights: Floats, targets: Floats, n_threads: int
) -> dict[int, BinnedData]:
    """Bins the columns that such bins divide evenly. Their edges are found as they are counted."""
    n_bins = min(16 * math.isqrt(n_rows), TUNING.histogram_counters // (16 * n_classes), 2**15)
    if n_rows < TUNING.fine_rows or n_bins < 8:
        return {}
    fields, is_even = np.empty((4, len(layout))), np.empty(len(layout), bool)

    def fit(start: int, stop: int) -> None:
        samples, scales = sorted_samples(layout[start:stop], n_rows), Scales(*fields[:, start:stop])
        fit_scales(
            samples, n_bins, scales, np.empty(samples.shape[1], FINE_BINS), is_even[start:stop]
        )

    map_spans(fit, len(layout), CELLS_PER_SAMPLE * TUNING.sample_rows, n_threads)
    columns = np.flatnonzero(is_even)
    bins = np.empty((len(columns), n_rows), FINE_BINS)
    job = layout[columns], Scales(*fields.take(columns, axis=1)), n_bins

    def fill(start: int, stop: int) -> None:
        bin_finely(*job, start, stop, np.empty(BLOCK_ROWS), bins)

    map_spans(fill, n_rows, len(columns), n_threads)
    return {
        j: single_column_data(layout[j : j + 1], column_bins, n_bins + 1, weights, targets)
        for j, column_bins in zip(columns.tolist(), bins, strict=True)
    }
