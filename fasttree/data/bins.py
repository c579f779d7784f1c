"""Bins a Dataset, and counts any of its rows by bin and class."""

import numpy as np

from fasttree.data.dataset import Dataset
from fasttree.kernels.binning import GRID, Guide, bin_rows, lay_guide, place_edges, read_rows
from fasttree.kernels.cells import FLOAT32, STORAGE
from fasttree.kernels.histogram import count_weighted, count_whole, sum_targets
from fasttree.kernels.jit import Array
from fasttree.kernels.partition import summarise_targets
from fasttree.kernels.records import MEAN, N_SUMS, Rows, Source
from fasttree.threads import spans, thread_map, threads_for
from fasttree.tuning import TUNING

_BLOCK_ROWS = 256  # binned together: of a row-major table, they stay in cache
_SAMPLED_TOGETHER = 256  # columns


def bin_table(
    layout: Array, n_rows: int, n_codes: Array, weights: Array, max_bins: int, n_threads: int
) -> Source:
    """`n_codes` has, for each categorical column, its highest code in use plus one."""
    n_threads = threads_for(n_rows * len(layout), n_threads)
    numeric = layout[:, STORAGE] >= FLOAT32
    fits = ~numeric & (n_codes <= TUNING.max_bins)
    n_bins = np.where(fits, np.maximum(n_codes, 1), 1)
    edges_of: list[Array] = []
    if max_bins > 1 and numeric.any():
        n_bins[numeric], edges_of = _numeric_edges(layout[numeric], n_rows, max_bins, n_threads)

    first_slot = np.concatenate([[0], np.cumsum(n_bins + 1)])
    edges, single = np.full(first_slot[-1], np.inf), np.repeat(fits, n_bins + 1)
    for first, own in zip(first_slot[:-1][numeric], edges_of, strict=False):
        edges[first : first + len(own)] = own
        with np.errstate(over="ignore"):
            below = np.nextafter(own, -np.inf)
        single[first : first + len(own)] = below <= np.concatenate([[-np.inf], own[:-1]])
        single[first] = own[0] == -np.inf

    source = Source(
        layout,
        np.empty((n_rows, len(layout)), np.uint8),
        first_slot,
        edges,
        single,
        weights,
        np.empty(0),
    )
    guide = Guide(
        low=np.empty(len(layout)),
        scale=np.empty(len(layout)),
        width=np.empty(len(layout), np.int64),
        first_bin=np.empty((len(layout), GRID), np.uint8),
    )
    lay_guide(source, guide)

    def fill(span: tuple[int, int]) -> None:
        bin_rows(source, guide, *span, np.empty(_BLOCK_ROWS), np.empty(_BLOCK_ROWS, np.int32))

    thread_map(fill, spans(n_rows, n_threads), n_threads)
    return source


def _numeric_edges(
    layout: Array, n_rows: int, max_bins: int, n_threads: int
) -> tuple[Array, list[Array]]:
    rows = np.arange(n_rows) if n_rows <= TUNING.sample_rows else _scattered_rows(n_rows)
    edges, n_bins = np.empty((len(layout), max_bins)), np.empty(len(layout), np.int64)

    def place(span: tuple[int, int]) -> None:
        part = slice(*span)
        samples = np.empty((span[1] - span[0], len(rows)))
        read_rows(layout[part], rows, samples)
        samples.sort()
        place_edges(samples, edges[part], n_bins[part])

    n_parts = max(n_threads, len(layout) // _SAMPLED_TOGETHER)
    thread_map(place, spans(len(layout), n_parts), n_threads)
    return n_bins, [own[:n] for own, n in zip(edges, n_bins, strict=True)]


def _scattered_rows(n_rows: int) -> Array:
    """Not every nth row, which a periodic column would defeat."""
    return np.sort(np.random.default_rng(0).integers(0, n_rows, TUNING.sample_rows))


def all_rows(data: Dataset, weights: Array, regression: bool = False) -> tuple[Rows, Array]:
    """The rows that have weight, and their stats."""
    if regression:
        members = np.flatnonzero(weights) if len(weights) else np.arange(data.n_rows)
        stats = np.append(np.zeros(N_SUMS), len(members))
        summarise_targets(data.target.values, weights, members, stats)
        return Rows(members, np.empty(0)), stats
    labels, n_classes = data.target.labels, len(data.target.classes)
    members = labels.astype(np.int64)
    class_weights = np.bincount(members, weights if len(weights) else None, n_classes)
    members <<= 32
    members |= np.arange(data.n_rows, dtype=np.int32)
    if len(weights):
        members = members[weights > 0]
    return Rows(members, np.empty(0)), np.append(class_weights, float(len(members)))


def count_rows(source: Source, rows: Rows, stats: Array, n_threads: int) -> Array:
    """A row of stats per slot. `stats` is the node's own. Tables of different rows add up."""
    shape = (len(source.edges), len(stats))

    def count(span: tuple[int, int]) -> Array:
        members, fractions = rows.members[span[0] : span[1]], rows.fractions[span[0] : span[1]]
        if len(source.targets):
            table = np.zeros(shape)
            sum_targets(source, Rows(members, fractions), stats[MEAN], table)
        elif len(source.weights) or len(fractions):
            table = np.zeros(shape)
            count_weighted(source, Rows(members, fractions), table)
        else:
            table = np.empty(shape)
            count_whole(source, members, np.zeros((len(stats) - 1, shape[0]), np.uint32), table)
        return table

    n_threads = threads_for(len(rows.members) * len(source.layout), n_threads)
    total, *others = thread_map(count, spans(len(rows.members), n_threads), n_threads)
    for table in others:
        total += table
    return total
