"""Thousands of bins for one numeric column.

The scan wants each column's own best cut. In a column of noise no cut stands out, so only bins of
about the square root of the rows have bounds tight enough to rule most of them out.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fasttree.data.bins import count_rows, sorted_samples
from fasttree.kernels.binning import FINE_OCTAVES, bin_finely, count_finely
from fasttree.kernels.jit import Array
from fasttree.kernels.records import Rows, Source
from fasttree.threads import spans, thread_map, threads_for
from fasttree.tuning import TUNING

_FREQUENT = 64  # one value in this share of the rows makes a column discrete


def bin_continuous(
    layout: Array, n_rows: int, n_classes: int, weights: Array, n_threads: int
) -> dict[int, Callable[[Rows, Array], tuple[Source, Array]]]:
    """For the columns that have no frequent value: a function of the rows and their stats, that
    gives a Source of that column alone and its table.
    """
    per_octave = min(
        math.isqrt(n_rows), TUNING.table_cells // (32 * FINE_OCTAVES * n_classes), 2048
    )
    if n_rows < TUNING.fine_rows or per_octave < 1:
        return {}
    centres, spreads = np.array(list(map(_centre_and_spread, sorted_samples(layout, n_rows)))).T
    columns = np.flatnonzero((spreads > 1e-300) & (spreads < 1e300))
    shift = 52 - round(math.log2(per_octave))
    bins = np.empty((len(columns), n_rows), np.uint16)
    job = (layout[columns], centres[columns], spreads[columns], shift)
    n_threads = threads_for(bins.size, n_threads)
    thread_map(
        lambda span: bin_finely(*job, *span, np.empty(512), bins),
        spans(n_rows, n_threads),
        n_threads,
    )
    n_slots = (2 * FINE_OCTAVES << 52 - shift) + 1
    return {
        j: partial(_source, layout[j : j + 1], own, n_slots, weights)
        for j, own in zip(columns.tolist(), bins, strict=True)
    }


def _centre_and_spread(sample: Array) -> tuple[float, float]:
    """The median and half the range of the middle half. The spread is 0 if a value is frequent."""
    known = sample[np.isfinite(sample)]
    run = len(known) // _FREQUENT + 8
    if len(known) == 0 or (known[run:] == known[:-run]).any():
        return 0.0, 0.0
    return known[len(known) // 2], known[3 * len(known) // 4] / 2 - known[len(known) // 4] / 2


def _source(
    layout: Array, bins: Array, n_slots: int, weights: Array, rows: Rows, stats: Array
) -> tuple[Source, Array]:
    whole = np.array([0, n_slots])
    source = Source(
        layout=layout,
        bins=bins[:, None],
        byte_of=np.zeros(1, np.int64),
        bin_of=np.empty((1, 0), np.uint8),
        first_count=whole,
        first_slot=whole,
        edges=np.empty(n_slots),
        single=np.zeros(n_slots, bool),
        weights=weights,
        targets=np.empty(0),
    )
    table = np.empty((n_slots, len(stats)))
    count_finely(source, rows.members, np.zeros(table.shape, np.int32), table)
    return source, count_rows(source, rows, stats, 1) if len(weights) else table
