"""Gives every cell of a table its bin."""

import math
from collections import deque
from itertools import chain

import numpy as np

from fasttree.arrays import Codes, Floats, Floats2D, Ints, Layout, Mask
from fasttree.data.cells import BLOCK_ROWS, Cells
from fasttree.kernels.core.cells import FLOAT32, N_LEVELS, STORAGE
from fasttree.kernels.core.records import LOW, BinnedData, NodeSamples
from fasttree.kernels.histogram.binning import (
    BinLookup,
    Packing,
    bin_rows,
    fill_lookup,
    place_edges,
    read_rows,
)
from fasttree.threads import map_spans, spans, thread_map, threads_for
from fasttree.tuning import TUNING

_BYTE = 256
_MOST_BINS = 2**14
_SAMPLED_PER_BIN = 8  # Where there are thousands of bins, this many rows are sampled for each.
_GRID_CELLS = 4096  # A BinLookup has at least this many.
_SPREAD_ROWS = 4096  # Spreads settle ties, so this size is a part of the result and is not tuned.
_COLUMNS_SAMPLED_TOGETHER = 256
CELLS_PER_SAMPLE = 12  # Reading and sorting a sampled value takes as long as binning so many.
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def bin_table(
    layout: Layout,
    n_rows: int,
    n_codes: Ints,
    with_missing: Ints,
    weights: Floats,
    targets: Floats,
    max_bins: int,
    n_threads: int,
    edges_of: list[Floats] | None = None,
    byte_bins: int | None = None,
) -> BinnedData:
    """Chooses each column's bins, bundles the columns, and bins every cell.

    `n_codes` has each categorical column's highest code in use, plus one. `with_missing` lists
    those that have missing values. Parts of one table get the same bins from the same `edges_of`,
    which has the edges of each numeric column. A byte holds `byte_bins`, which is otherwise tuned.
    """
    n_threads = threads_for(n_rows * len(layout), n_threads)
    byte_bins = byte_bins or TUNING.max_bins
    numeric = layout[:, STORAGE] >= FLOAT32
    fits = ~numeric & (n_codes <= byte_bins)
    n_bins = np.where(fits, np.maximum(n_codes, 1), 1)
    if edges_of is None and max_bins > 1 and numeric.any():
        edges_of = _numeric_edges(layout[numeric], n_rows, max_bins, n_threads)
    if edges_of:
        n_bins[numeric] = list(map(len, edges_of))
    bin_offsets = np.concatenate([[0], np.cumsum(n_bins + 1)])
    edges, is_single_valued = np.full(bin_offsets[-1], np.inf), np.repeat(fits, n_bins + 1)
    if edges_of:
        _set_edges(edges_of, np.repeat(numeric, n_bins + 1), bin_offsets, edges, is_single_valued)

    n_values = n_bins + ~fits
    n_values[with_missing] = n_bins[with_missing] + 1
    bundle_of, factors, bundle_sizes = _bundle(n_values, fits, byte_bins)
    bin_of = np.empty((len(layout), _BYTE), np.uint8)
    bin_of[fits] = np.arange(_BYTE) // factors[fits, None] % n_values[fits, None]
    bin_type = np.uint8 if max_bins <= byte_bins else np.uint16
    binned = BinnedData(
        layout=layout,
        bins=np.empty((n_rows, len(bundle_sizes)), bin_type),
        bundle_of=bundle_of,
        bin_of=bin_of,
        bundle_offsets=np.concatenate([[0], np.cumsum(bundle_sizes)]),
        bin_offsets=bin_offsets,
        edges=edges,
        is_single_valued=is_single_valued,
        weights=weights,
        targets=targets,
    )
    low, scale = np.empty((2, len(layout)))
    first_bin = np.empty((len(layout), max(_GRID_CELLS, 4 * max_bins)), binned.bins.dtype)
    lookup = BinLookup(low, scale, np.empty(len(layout), np.int64), first_bin)
    fill_lookup(binned, lookup)
    order = np.lexsort((factors, bundle_of))
    packing = Packing(order, n_values[order] - 1, factors[order])

    def fill(start: int, stop: int) -> None:
        values, places = np.empty(BLOCK_ROWS), np.empty((2, BLOCK_ROWS), np.int32)
        bin_rows(binned, lookup, packing, start, stop, values, places)

    map_spans(fill, n_rows, len(layout), n_threads)
    return binned


def coded_by_limits(
    cells: Cells, numeric: Ints, limits: list[Floats], n_rows: int, n_threads: int
) -> Cells:
    """Makes these columns categorical. A value's level is the number of its limits below it."""
    if len(numeric) == 0:
        return cells
    edges_of, none = [np.append(each, np.inf) for each in limits], np.empty(0)
    no_codes, most = np.zeros(len(numeric), np.int64), max(map(len, edges_of))
    job = cells.layout[numeric], n_rows, no_codes, no_codes[:0], none, none, most, n_threads
    bins = bin_table(*job, edges_of).bins
    columns, n_levels = (
        list(map(cells.column, range(len(cells.layout)))),
        cells.layout[:, N_LEVELS].tolist(),
    )
    for place, j in enumerate(numeric.tolist()):
        columns[j], n_levels[j] = bins[:, place], len(edges_of[place])
    return Cells(columns, n_levels)


def finer_bin_count(n_rows: int, n_counters: int) -> int:
    """Returns enough bins per column to rule out most of pure noise, if their counters fit.

    Where the signal is weak, the bounds of 255 bins are wider than the best gain, so most rows
    would be sorted at every node. Bins of about the square root of the rows are narrow enough.
    """
    return min(4 * math.isqrt(n_rows), TUNING.histogram_counters // n_counters, _MOST_BINS)


def _bundle(n_values: Ints, may_share: Mask, byte_bins: int) -> tuple[Ints, Ints, Ints]:
    """Packs columns into bundles, as the digits of a number that fits in a byte.

    Returns each column's bundle and place value, and each bundle's number of values.
    """
    n_alone = len(n_values) - int(may_share.sum())
    bundle_of, factors = np.cumsum(~may_share) - 1, np.ones(len(n_values), np.int64)
    narrowest_first = np.argsort(n_values[may_share], kind="stable")
    waiting = deque(np.flatnonzero(may_share)[narrowest_first].tolist())
    sizes, radix = [], n_values.tolist()
    while waiting:  # A bundle takes the widest columns that fit, and then the narrowest.
        sizes.append(1)
        for end, take in ((-1, waiting.pop), (0, waiting.popleft)):
            while waiting and sizes[-1] * radix[waiting[end]] <= byte_bins + 1:
                j = take()
                bundle_of[j], factors[j] = n_alone + len(sizes) - 1, sizes[-1]
                sizes[-1] *= radix[j]
    return bundle_of, factors, np.concatenate([n_values[~may_share], np.array(sizes, np.int64)])


def _set_edges(
    edges_of: list[Floats],
    is_numeric: Mask,
    bin_offsets: Ints,
    edges: Floats,
    is_single_valued: Mask,
) -> None:
    """Writes `edges` and `is_single_valued` for the bins that `is_numeric` marks."""
    is_numeric[bin_offsets[1:] - 1] = False
    edges[is_numeric] = np.concatenate(edges_of)
    previous = np.roll(edges, 1)
    previous[bin_offsets[:-1]] = np.nan
    with np.errstate(over="ignore"):
        is_single_valued |= is_numeric & (np.nextafter(edges, -np.inf) <= previous)
    is_single_valued |= is_numeric & (edges == -np.inf)


def _numeric_edges(layout: Layout, n_rows: int, max_bins: int, n_threads: int) -> list[Floats]:
    n_sampled = _SAMPLED_PER_BIN * max_bins if max_bins >= _BYTE else 0

    def place(span: tuple[int, int]) -> list[Floats]:
        return edges_from(sorted_samples(layout[slice(*span)], n_rows, n_sampled), max_bins)

    n_threads = threads_for(
        CELLS_PER_SAMPLE * len(layout) * max(n_sampled, TUNING.sample_rows), n_threads
    )
    n_parts = max(n_threads, len(layout) // _COLUMNS_SAMPLED_TOGETHER)
    return list(chain.from_iterable(thread_map(place, spans(len(layout), n_parts), n_threads)))


def edges_from(samples: Floats2D, max_bins: int) -> list[Floats]:
    """Returns each column's edges, given a row with its sorted sample."""
    edges, n_bins = np.empty((len(samples), max_bins)), np.empty(len(samples), np.int64)
    place_edges(samples, edges, n_bins)
    return [row[:n] for row, n in zip(edges, n_bins.tolist(), strict=True)]


def sorted_samples(layout: Layout, n_rows: int, at_least: int = 0) -> Floats:
    """Samples each column into a row, with one value from each of many equal stretches of rows.

    The place within a stretch varies, since a periodic column would defeat taking every nth value.
    """
    rows = np.arange(min(n_rows, max(TUNING.sample_rows, at_least)))
    if n_rows > len(rows):
        offsets = (rows**2 * _GOLDEN_RATIO % 1 * n_rows).astype(np.int64)
        rows = (rows * n_rows + offsets) // len(rows)
    samples = np.empty((len(layout), len(rows)))
    read_rows(layout, rows, samples)
    samples.sort()
    return samples


def single_column_data(
    layout: Layout, bins: Codes, n_bins: int, weights: Floats, targets: Floats
) -> BinnedData:
    """Wraps one column's bins, which may be of any width. The caller writes the edges."""
    whole = np.array([0, n_bins])
    return BinnedData(
        layout=layout,
        bins=bins[:, None],
        bundle_of=np.zeros(1, np.int64),
        bin_of=np.empty((1, 0), np.uint8),
        bundle_offsets=whole,
        bin_offsets=whole,
        edges=np.empty(n_bins),
        is_single_valued=np.zeros(n_bins, bool),
        weights=weights,
        targets=targets,
    )


def spread_step(n_rows: int) -> int:
    """Returns how far apart the rows are that `spreads_of` looks at."""
    return n_rows // _SPREAD_ROWS + 1


def spreads_of(layout: Layout, samples: NodeSamples) -> Floats:
    """Returns twice each column's standard deviation, in a sample that honours row counts."""
    ends = samples.fractions.cumsum()
    n_rows = int(ends[-1]) if len(ends) else len(samples.packed_rows)
    places = np.arange(0, n_rows, spread_step(n_rows))
    places = np.searchsorted(ends, places, side="right") if len(ends) else places
    picked = np.sort(samples.packed_rows[places] & LOW)
    sample = np.empty((len(layout), len(picked)))
    read_rows(layout, picked, sample)
    known = np.abs(sample) < 1e150
    sample[~known], n = 0.0, np.maximum(known.sum(axis=1, keepdims=True), 1)
    deviations = (sample - sample.sum(axis=1, keepdims=True) / n) * known
    return 2 * np.sqrt((deviations**2 / n).sum(axis=1))
