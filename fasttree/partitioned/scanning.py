"""Scans a table in parts. One pass counts all columns, and another settles the thresholds."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fasttree.arrays import WEIGHT, Ints
from fasttree.criteria import CRITERIA, is_regression
from fasttree.data.counts import Counts
from fasttree.data.description import Description
from fasttree.grow.batches import root_nodes
from fasttree.histogram.binning import single_column_data
from fasttree.histogram.counting import NO_SAMPLES
from fasttree.histogram.quantiles import Quantiles
from fasttree.kernels.core.records import RowStore
from fasttree.kernels.scores.intervals import find_shape
from fasttree.kernels.split.scanning import ScannedRows, Thresholds, search_bins
from fasttree.partitioned.first_pass import TargetIsAmount, count_table
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.picking import FetchedCells, NodeRows, Picking
from fasttree.partitioned.quantiles import QuantileCounting
from fasttree.partitioned.search import NodeSearch, refine
from fasttree.partitioned.shards import Shard, shards_of
from fasttree.partitioned.summary import MISSING_ROWS, SQUARED_WEIGHT, TableSummary
from fasttree.partitioned.tally import Tally
from fasttree.progress import begin
from fasttree.scores.identifiers import Numbering, describing_columns
from fasttree.scores.information import Estimator, Information
from fasttree.scores.numeric import no_thresholds, scan_buffers, scan_params
from fasttree.scores.repeats import COUNTS, RowSketch, may_be_counts
from fasttree.scores.statistics import ScanStatistics, estimator_for, with_thresholds
from fasttree.threads import thread_map

_SEARCHES_AT_ONCE = 2  # Each may need hundreds of megabytes.


def gather_parts(
    parts: Parts, criterion: str, repeats: str, missing: str
) -> tuple[Description, ScanStatistics]:
    try:
        summary, data, fine = count_table(parts, is_regression(criterion), criterion == "auto")
    except TargetIsAmount:
        criterion = "squared_error"
        summary, data, fine = count_table(parts, regression=True, doubts=False)
    regression, criterion = is_regression(criterion), criterion.replace("auto", "entropy")
    order = np.arange(2) if regression else summary.places_of(data.target.classes)
    histograms, squares = [], []
    for j in np.flatnonzero(~data.is_numeric).tolist():
        histogram = summary.columns[j].histogram
        histograms.append(Counts.of_table(j, histogram[:, [*order, MISSING_ROWS]], regression))
        squares.append(Counts.of_table(j, histogram[:, [SQUARED_WEIGHT, MISSING_ROWS]]))

    are_counts = weights_are_counts(parts, summary, data, regression, repeats)
    totals, counts = summary.columns[0].histogram.sum(axis=0), Counts.joined(histograms)
    all_squares = None if summary.heaviest is None or are_counts else summary.all_squares
    estimator, quantiles = estimator_for(
        summary.target_runs or totals[order], summary.n_rows, all_squares, missing
    )
    stats = summary.moments if regression else np.append(totals[order], summary.n_rows)
    inexact = 0 if summary.heaviest is None else summary.n_rows
    params = scan_params(CRITERIA[criterion])
    rows = ScannedRows(params, NO_SAMPLES, stats, inexact, are_counts, NO_SAMPLES)
    cuts, numberings, by_quantile = _last_passes(parts, data, fine, rows, estimator, quantiles)
    by_class = by_quantile.where(~data.is_numeric[by_quantile.column]) if by_quantile else counts
    by_level = None if summary.heaviest is None else Counts.joined(squares)
    nats = estimator.of_categories(by_class, None if are_counts else by_level, data.n_columns)
    numeric = data.is_numeric.nonzero()[0]
    statistics = ScanStatistics(
        criterion,
        summary.n_rows,
        with_thresholds(counts, data, cuts, regression),
        numeric,
        cuts.beside,
        cuts.n_independent,
        summary.moments,
        by_level,
        summary.all_squares,
        Information.of(nats, numeric, cuts, regression, estimator.are_even),
        numberings,
        None if regression else summary.class_rows[order, 1],
    )
    total = totals[WEIGHT] if regression else totals[order].sum()
    return data, statistics.read_as(are_counts, float(total))


def weights_are_counts(
    parts: Parts, summary: TableSummary, data: Description, regression: bool, repeats: str
) -> bool:
    """Decides whether the weights count repeated rows, as in memory. It may take two passes."""
    if summary.heaviest is None or not may_be_counts(summary.has_whole_weights, repeats):
        return False
    if repeats == COUNTS or summary.heaviest == 1:
        return repeats == COUNTS
    shards = shards_of(parts, data, np.arange(data.n_columns), regression)
    columns = describing_columns(data, numberings_in(shards, data, regression))
    return sketch_of(shards, columns).is_frequency_table()


def numberings_in(shards: Parts, data: Description, regression: bool) -> dict[int, Numbering]:
    numeric = np.flatnonzero(data.is_numeric).tolist()
    number = partial(_numberings, numeric, 1 if regression else len(data.classes))
    return (shards.fold(number, _merged_numberings) if numeric else None) or {}


def sketch_of(shards: Parts, columns: Ints) -> RowSketch:
    sketch = shards.fold(partial(_sketch, columns), RowSketch.merged)
    assert sketch is not None
    return sketch


def _sketch(columns: Ints, shard: Shard) -> RowSketch:
    target = shard.targets if len(shard.targets) else shard.labels
    return RowSketch.of(shard.cells, columns, target, np.arange(len(shard)), 1)


def _numberings(columns: list[int], n_classes: int, shard: Shard) -> dict[int, Numbering]:
    return {
        j: numbering
        for j in columns
        if (numbering := Numbering.of(shard.cells.column(j), shard.labels, n_classes, np.empty(0)))
    }


def _merged_numberings(
    first: dict[int, Numbering], second: dict[int, Numbering]
) -> dict[int, Numbering]:
    return {j: first[j].merged(second[j]) for j in first if j in second}


def _last_passes(
    parts: Parts,
    data: Description,
    histograms: list[ColumnHistogram],
    rows: ScannedRows,
    estimator: Estimator,
    quantiles: Quantiles | None,
) -> tuple[Thresholds, dict[int, Numbering], Counts | None]:
    """Finds each numeric column's threshold and shape, and the columns that may number the rows.

    It also counts every column against the `quantiles` of a numeric target.
    """
    begin("Finding the cuts")
    params, _, stats, inexact, are_counts, *_ = rows
    columns, regression = np.flatnonzero(data.is_numeric), params.is_regression
    # The numeric columns come first, so that their positions are the same with the others.
    read = np.argsort(~data.is_numeric, kind="stable") if regression else columns
    shards = shards_of(parts, data, read, regression)
    searches = [
        NodeSearch(0, [i], np.ones(1, bool), [histogram], stats, inexact, estimator.n_bits)
        for i, histogram in enumerate(histograms)
    ]
    fetch = refine(searches, params, _all_of, shards)
    counting = quantiles and QuantileCounting.of(
        quantiles,
        [search.histograms[0] for search in searches],
        [search.marked(params) for search in searches],
        parts.n_threads,
    )

    # The last pass also looks at the columns whose histograms leave a question open.
    n_classes = 1 if regression else len(data.classes)
    summed = slice(WEIGHT + 1 if regression else -1) if are_counts else slice(-1, None)
    tallies = {
        i: tally
        for i, column in enumerate(histograms)
        if (tally := Tally.of_histogram(column, column.histogram[:, summed].sum(axis=1)))
    }
    untallied = [i for i in range(len(columns)) if i not in tallies]
    suspects = [i for i, column in enumerate(histograms) if _may_number_rows(column, n_classes)]
    found: _LastPass | None = _LastPass([], {}, {}, None)
    if fetch.is_needed or untallied or suspects or counting:
        picking = fetch.picking if fetch.is_needed else None
        step = partial(_last_pass, picking, counting, untallied, are_counts, suspects, n_classes)
        found = shards.fold(step, _LastPass.merged)
    assert found is not None
    tallies, cuts = tallies | found.tallies, no_thresholds(len(columns), len(stats))
    by_quantile = found.by_quantile

    def search(place: int) -> None:
        binned, histogram, samples, cells = fetch.opened(place, found.fetched)
        n_items = len(binned.bins) + len(histogram) * len(stats)
        buffers = scan_buffers(binned, n_items, len(stats), estimator)
        search_bins(binned, 0, histogram, rows._replace(samples=samples), buffers, cuts, place)
        if counting and by_quantile:
            counting.fill(place, by_quantile, cells, buffers.shape.bins)
        find_shape(buffers.shape, cuts.shapes, place)
        cuts.n_independent[place] = tallies[place].n_independent

    thread_map(search, range(len(columns)), min(parts.n_threads, _SEARCHES_AT_ONCE))
    numberings = {int(columns[i]): numbering for i, numbering in found.numberings.items()}
    return cuts, numberings, by_quantile and replace(by_quantile, column=read[by_quantile.column])


def _all_of(shard: Shard) -> NodeRows:
    layout, no_bins = shard.cells.layout, np.empty(0, np.uint8)
    binned = single_column_data(layout, no_bins, 1, shard.weights, shard.targets)
    store = RowStore(shard.all_rows(), NO_SAMPLES)
    return NodeRows(shard, binned, store, root_nodes([len(shard)], True, 0))


def _may_number_rows(column: ColumnHistogram, n_classes: int) -> bool:
    """A fraction rules that out, and so does a bin with more rows than its numbers allow."""
    used = np.flatnonzero(column.n_rows[:-1])
    lows, highs = column.lows[used], column.highs[used]
    with np.errstate(invalid="ignore", over="ignore"):
        has_room = column.n_rows[used] <= (highs - lows + 1) * n_classes
    return bool((has_room & (highs == np.floor(highs))).all())


class _LastPass(NamedTuple):
    fetched: list[FetchedCells]
    tallies: dict[int, Tally]
    numberings: dict[int, Numbering]
    by_quantile: Counts | None

    def merged(self, other: "_LastPass") -> "_LastPass":
        return _LastPass(
            self.fetched + other.fetched,
            {j: tally.merged(other.tallies[j]) for j, tally in self.tallies.items()},
            _merged_numberings(self.numberings, other.numberings),
            self.by_quantile and other.by_quantile and self.by_quantile.added(other.by_quantile),
        )


def _last_pass(
    picking: Picking | None,
    counting: QuantileCounting | None,
    untallied: list[int],
    are_counts: bool,
    suspects: list[int],
    n_classes: int,
    shard: Shard,
) -> _LastPass:
    return _LastPass(
        picking.fetch(shard) if picking else [],
        {j: Tally.of_column(shard, j, are_counts) for j in untallied},
        _numberings(suspects, n_classes, shard),
        counting.count(shard) if counting else None,
    )
