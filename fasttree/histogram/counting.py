"""Counts any rows of a binned table into histograms."""

from functools import reduce
from operator import iadd

import numpy as np

from fasttree.arrays import MEAN, N_SUMS, Floats, Histogram, Stats, UInt32s
from fasttree.data.dataset import Dataset
from fasttree.kernels.core.records import LOW, BinnedData, NodeSamples
from fasttree.kernels.grow.partition import pack_rows, summarise
from fasttree.kernels.histogram.nodes import count_samples
from fasttree.threads import spans, thread_map, threads_for


def all_rows(
    data: Dataset, weights: Floats, regression: bool = False, counts: Floats | None = None
) -> tuple[NodeSamples, Stats]:
    """Returns the rows that have weight, and their stats.

    With `counts`, each row stands for so many rows, and `weights` is that of one of them.
    """
    labels = np.zeros(data.n_rows, np.uint8) if regression else data.target.labels
    packed_rows = np.empty(data.n_rows, np.int64)
    packed_rows = packed_rows[: pack_rows(labels, weights, packed_rows)]
    rows = NodeSamples(packed_rows, np.empty(0) if counts is None else counts[packed_rows & LOW])
    stats = np.zeros((N_SUMS if regression else len(data.target.classes)) + 1)
    summarise(rows, weights, data.target.values if regression else np.empty(0), stats)
    return rows, stats


def counting_buffers(binned: BinnedData, n_stats: int) -> tuple[UInt32s, Stats]:
    """Allocates counters for each value of each bundle: integers by class, and sums as stats."""
    n_values = binned.bundle_offsets[-1]
    return np.empty((n_stats - 1, n_values), np.uint32), np.empty((n_values, n_stats))


def count_rows(binned: BinnedData, samples: NodeSamples, stats: Stats, n_threads: int) -> Histogram:
    """Returns the histogram of some rows of the node that has these stats."""

    def count(span: tuple[int, int]) -> Histogram:
        part = NodeSamples(samples.packed_rows[slice(*span)], samples.fractions[slice(*span)])
        histogram = np.empty((len(binned.edges), len(stats)))
        count_samples(binned, part, stats[MEAN], *counting_buffers(binned, len(stats)), histogram)
        return histogram

    n_rows = len(samples.packed_rows)
    n_threads = threads_for(n_rows * binned.bins.shape[1], n_threads)
    return reduce(iadd, thread_map(count, spans(max(n_rows, 1), n_threads), n_threads))
