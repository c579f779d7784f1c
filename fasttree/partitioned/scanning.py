"""Scans a table in parts. One pass counts all columns, and another settles the thresholds."""

from functools import partial

import numpy as np

from fasttree.arrays import WEIGHT, Ints, Stats
from fasttree.criteria import CRITERIA, is_regression
from fasttree.data.counts import Counts
from fasttree.data.description import Description
from fasttree.grow.batches import NO_SAMPLES, root_nodes
from fasttree.histogram.binning import single_column_data
from fasttree.kernels.core.records import RowStore
from fasttree.kernels.split.scanning import ScannedRows, Thresholds, search_bins
from fasttree.partitioned.first_pass import TargetIsAmount, count_table
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.picking import FetchedCells, NodeRows, Picking
from fasttree.partitioned.search import NodeSearch, refine
from fasttree.partitioned.shards import Shard, shards_of
from fasttree.partitioned.summary import MISSING_ROWS, SQUARED_WEIGHT, TableSummary
from fasttree.partitioned.tally import Tally
from fasttree.progress import begin
from fasttree.scores.identifiers import Numbering, describing_columns
from fasttree.scores.numeric import no_thresholds, scan_params
from fasttree.scores.repeats import COUNTS, ROWS, RowSketch, may_be_counts
from fasttree.scores.statistics import ScanStatistics, with_thresholds
from fasttree.threads import thread_map

_SEARCHES_AT_ONCE = 2  # Each may need hundreds of megabytes.


def gather_parts(parts: Parts, criterion: str, repeats: str) -> tuple[Description, ScanStatistics]:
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
    totals, cuts = summary.columns[0].histogram.sum(axis=0), no_thresholds(0, 2)
    numberings: dict[int, Numbering] = {}
    if data.is_numeric.any():
        stats = summary.moments if regression else np.append(totals[order], summary.n_rows)
        cuts, numberings = _split_numeric_columns(
            parts, summary, data, fine, stats, criterion, are_counts
        )
    statistics = ScanStatistics(
        criterion,
        summary.n_rows,
        with_thresholds(Counts.joined(histograms), data, cuts, regression),
        data.is_numeric.nonzero()[0],
        cuts.beside,
        cuts.n_independent,
        summary.moments,
        None if summary.heaviest is None else Counts.joined(squares),
        summary.all_squares,
        numberings,
        "" if summary.heaviest is None else ROWS,
    )
    total = totals[WEIGHT] if regression else totals[order].sum()
    return data, statistics.as_counts(float(total)) if are_counts else statistics


def weights_are_counts(
    parts: Parts, summary: TableSummary, data: Description, regression: bool, repeats: str
) -> bool:
    """Decides whether the weights count repeated rows, as in memory. It may take two passes."""
    if summary.heaviest is None or not may_be_counts(summary.has_whole_weights, repeats):
        return False
    if repeats == COUNTS or summary.heaviest == 1:
        return repeats == COUNTS
    shards = shards_of(parts, data, np.arange(data.n_columns), regression)
    numeric = np.flatnonzero(data.is_numeric).tolist()
    number = partial(_numberings, numeric, 1 if regression else len(data.classes))
    numberings = shards.fold(number, _merged_numberings) if numeric else None
    columns = describing_columns(data, numberings or {})
    sketch = shards.fold(partial(_sketch, columns), RowSketch.merged)
    return sketch is not None and sketch.is_frequency_table()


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


def _split_numeric_columns(
    parts: Parts,
    summary: TableSummary,
    data: Description,
    histograms: list[ColumnHistogram],
    stats: Stats,
    criterion: str,
    are_counts: bool,
) -> tuple[Thresholds, dict[int, Numbering]]:
    """Finds each numeric column's best threshold, and the columns that may number the rows."""
    begin("Finding the cuts")
    columns, regression = np.flatnonzero(data.is_numeric), is_regression(criterion)
    shards, params = shards_of(parts, data, columns, regression), scan_params(CRITERIA[criterion])
    inexact = 0 if summary.heaviest is None else summary.n_rows
    searches = [
        NodeSearch(0, [i], np.ones(1, bool), [histogram], stats, inexact)
        for i, histogram in enumerate(histograms)
    ]
    fetch = refine(searches, params, _all_of, shards)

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
    found: _LastPass | None = [], {}, {}
    if fetch.is_needed or untallied or suspects:
        last_pass = partial(_last_pass, fetch.picking, untallied, are_counts, suspects, n_classes)
        found = shards.fold(last_pass, _merged_passes)
    assert found is not None
    fetched, tallies, numberings = found[0], tallies | found[1], found[2]

    cuts = no_thresholds(len(columns), len(stats))

    def search(place: int) -> None:
        binned, histogram, samples, _cells = fetch.opened(place, fetched)
        rows = ScannedRows(params, samples, stats, inexact, are_counts)
        search_bins(binned, 0, histogram, rows, searches[place].buffers(binned), cuts, place)
        cuts.n_independent[place] = tallies[place].n_independent

    thread_map(search, range(len(columns)), min(parts.n_threads, _SEARCHES_AT_ONCE))
    return cuts, {int(columns[i]): numbering for i, numbering in numberings.items()}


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


_LastPass = tuple[list[FetchedCells], dict[int, Tally], dict[int, Numbering]]


def _last_pass(
    picking: Picking,
    untallied: list[int],
    are_counts: bool,
    suspects: list[int],
    n_classes: int,
    shard: Shard,
) -> _LastPass:
    tallies = {j: Tally.of_column(shard, j, are_counts) for j in untallied}
    return picking.fetch(shard), tallies, _numberings(suspects, n_classes, shard)


def _merged_passes(first: _LastPass, second: _LastPass) -> _LastPass:
    tallies = {j: tally.merged(second[1][j]) for j, tally in first[1].items()}
    return first[0] + second[0], tallies, _merged_numberings(first[2], second[2])
