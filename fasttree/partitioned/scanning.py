"""Scans a table in parts. Categorical columns take one pass, and numeric ones a few more."""

import math
from functools import partial

import numpy as np

from fasttree.arrays import WEIGHT, Floats, Ints, Stats
from fasttree.criteria import CRITERIA, is_regression
from fasttree.data.counts import Counts
from fasttree.data.description import Description
from fasttree.data.encode.categories import Levels
from fasttree.data.target import ContinuousTarget
from fasttree.kernels.split.scanning import ScannedRows, Thresholds, search_bins
from fasttree.partitioned.encodings import united
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.search import NodeSearch, all_of, prepare, recount
from fasttree.partitioned.shards import Shard, shards_of
from fasttree.partitioned.summary import MISSING_ROWS, SQUARED_WEIGHT, TableSummary, summarise_table
from fasttree.partitioned.tally import Tally
from fasttree.progress import begin
from fasttree.scores.identifiers import Numbering, describing_columns
from fasttree.scores.numeric import no_thresholds, scan_params
from fasttree.scores.repeats import COUNTS, ROWS, RowSketch, may_be_counts
from fasttree.scores.statistics import ScanStatistics, with_thresholds
from fasttree.tuning import TUNING


def gather_parts(parts: Parts, criterion: str, repeats: str) -> tuple[Description, ScanStatistics]:
    try:
        summary, data = summarise_table(parts, is_regression(criterion), doubts=criterion == "auto")
    except ContinuousTarget:
        if criterion != "auto":
            raise
        return gather_parts(parts, "squared_error", repeats)
    regression, criterion = is_regression(criterion), criterion.replace("auto", "entropy")
    order = np.arange(2) if regression else class_order(summary, data)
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
            parts, summary, data, stats, criterion, are_counts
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


def class_order(summary: TableSummary, data: Description) -> Ints:
    """Returns the position of each of the target's classes among the summary's."""
    clock = summary.classes.clock
    known = Levels(summary.classes.values, True, clock)
    return united(known, Levels(data.target.classes, True, clock), summary.target)[2]


def _split_numeric_columns(
    parts: Parts,
    summary: TableSummary,
    data: Description,
    stats: Stats,
    criterion: str,
    are_counts: bool,
) -> tuple[Thresholds, dict[int, Numbering]]:
    """Finds each numeric column's best threshold, and the columns that may number the rows."""
    begin("Finding the cuts")
    columns = np.flatnonzero(data.is_numeric)
    shards = shards_of(parts, data, columns, is_regression(criterion))
    # As in memory, only bins of about the square root of the rows can rule out most of pure noise.
    most_bins = TUNING.fetched_cells // (len(columns) * len(stats))
    n_bins = max(min(8 * math.isqrt(summary.n_rows), most_bins), TUNING.max_bins)
    n_classes = 1 if is_regression(criterion) else len(data.classes)
    survey = partial(_survey, n_bins / summary.n_rows, n_classes, are_counts)
    found = shards.fold(survey, _merged_surveys)
    assert found is not None
    samples, tallies, numberings = found

    inexact = 0 if summary.heaviest is None else summary.n_rows
    unknown = ColumnHistogram(np.empty(0), np.empty(0, bool), np.empty(0))
    searches = [
        NodeSearch(all_of, [i], np.ones(1, bool), [unknown], stats, inexact)
        for i in range(len(columns))
    ]
    edges = [{0: _edges(sample)} for sample in np.hstack(samples)]
    recount(list(zip(searches, edges, strict=True)), shards)
    prepare(searches, scan_params(CRITERIA[criterion]), shards)

    cuts = no_thresholds(len(columns), len(stats))
    cuts.n_independent[:] = [tally.n_independent for tally in tallies]
    for place, node_search in enumerate(searches):
        binned, histogram, fetched = node_search.binned()
        rows = ScannedRows(scan_params(CRITERIA[criterion]), fetched, stats, inexact, are_counts)
        search_bins(binned, 0, histogram, rows, node_search.buffers(binned), cuts, place)
    return cuts, {int(columns[i]): numbering for i, numbering in numberings.items()}


_Survey = tuple[list[Floats], list[Tally], dict[int, Numbering]]  # Each part gives a sample.


def _survey(share: float, n_classes: int, are_counts: bool, shard: Shard) -> _Survey:
    columns = list(range(len(shard.cells.layout)))
    tallies = [Tally.of_column(shard, j, are_counts) for j in columns]
    sample = shard.sample(np.array(columns), min(share, 1.0))
    return [sample], tallies, _numberings(columns, n_classes, shard)


def _merged_surveys(first: _Survey, second: _Survey) -> _Survey:
    tallies = list(map(Tally.merged, first[1], second[1]))
    return first[0] + second[0], tallies, _merged_numberings(first[2], second[2])


def _edges(sample: Floats) -> Floats:
    """Returns bin edges at the sampled values. A value that repeats gets a bin to itself."""
    values, counts = np.unique(sample[sample == sample], return_counts=True)
    with np.errstate(over="ignore", under="ignore"):
        below_repeated = np.nextafter(values[counts > 1], -np.inf)
    return np.unique(np.concatenate([values, below_repeated, [np.inf]]))
