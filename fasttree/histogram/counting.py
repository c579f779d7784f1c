"""Counts any rows of a binned table into histograms."""

from functools import reduce
from itertools import accumulate
from operator import iadd

import numpy as np

from fasttree.arrays import MEAN, N_SUMS, Floats, Histogram, Stats
from fasttree.data.dataset import Dataset
from fasttree.data.sparse import SparseTable
from fasttree.kernels.core.records import LOW, BinnedData, NodeSamples
from fasttree.kernels.grow.buffers import counting_buffers
from fasttree.kernels.grow.rows import pack_rows, summarise
from fasttree.kernels.histogram.nodes import count_samples, part_of
from fasttree.threads import map_spans, spans, thread_map, threads_for

NO_SAMPLES = NodeSamples(np.empty(0, np.int64), np.empty(0))


def all_rows(
    data: Dataset | SparseTable,
    weights: Floats,
    regression: bool = False,
    counts: Floats | None = None,
    n_threads: int = 1,
) -> tuple[NodeSamples, Stats]:
    """Returns the rows that have weight, and their stats.

    With `counts`, each row stands for so many rows, and `weights` is that of one of them.
    """
    labels = np.zeros(data.n_rows, np.uint8) if regression else data.target.labels
    targets = data.target.values if regression else np.empty(0)
    n_stats = (N_SUMS if regression else len(data.target.classes)) + 1
    # Only whole counts add up to the same in any order.
    are_whole = len(targets) == 0 and counts is None and are_zeros_and_ones(weights)
    parts = spans(data.n_rows, threads_for(data.n_rows, n_threads) if are_whole else 1)
    sizes = [np.count_nonzero(weights[a:b]) if len(weights) else b - a for a, b in parts]
    packed_rows, ends = np.empty(sum(sizes), np.int64), list(accumulate(sizes))
    fractions = np.empty(0 if counts is None else len(packed_rows))

    def pack(i: int) -> Stats:
        rows, stats = packed_rows[ends[i] - sizes[i] : ends[i]], np.zeros(n_stats)
        pack_rows(labels, weights, parts[i][0], rows)
        if counts is not None:
            fractions[:] = counts[rows & LOW]
        summarise(NodeSamples(rows, fractions), weights[: 0 if are_whole else None], targets, stats)
        return stats

    stats = reduce(iadd, thread_map(pack, range(len(parts)), len(parts)))
    return NodeSamples(packed_rows, fractions), stats


def are_zeros_and_ones(weights: Floats) -> bool:
    """Tells whether the weights only say which rows take part."""
    return len(weights) == 0 or np.count_nonzero(weights == 1) == np.count_nonzero(weights)


def count_rows(binned: BinnedData, samples: NodeSamples, stats: Stats, n_threads: int) -> Histogram:
    """Returns the histogram of some rows of the node that has these stats."""

    def count(start: int, stop: int) -> Histogram:
        histogram = np.empty((len(binned.edges), len(stats)))
        buffers = counting_buffers(binned, len(stats))
        count_samples(binned, part_of(samples, start, stop), stats[MEAN], buffers, histogram)
        return histogram

    n_rows = max(len(samples.packed_rows), 1)
    return reduce(iadd, map_spans(count, n_rows, binned.bins.shape[1], n_threads))
