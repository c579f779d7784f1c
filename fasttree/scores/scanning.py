"""Scans a table that is in memory, or just its likely identifiers."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fasttree.arrays import Floats
from fasttree.criteria import default_criterion, is_regression
from fasttree.data.dataset import Dataset
from fasttree.data.description import Description
from fasttree.kernels.histogram.binning import read_rows
from fasttree.scores.identifiers import (
    Numbering,
    describing_columns,
    names_the_rows,
    numbers_the_rows,
)
from fasttree.scores.repeats import COUNTS, ROWS, RowSketch, are_whole, may_be_counts, target_of
from fasttree.scores.scan import Scan
from fasttree.scores.statistics import ScanStatistics, gather

_FIRST_ROWS = 2, 64
_EXACT_KEY = 2.0**52


def statistics_for_scan(
    data: Dataset,
    weights: Floats,
    criterion: str,
    repeats: str,
    missing: str | None,
    n_threads: int,
) -> ScanStatistics:
    """Gathers the statistics, with all that is needed to estimate chance and find identifiers."""
    regression = is_regression(criterion)
    are_counts = weights_are_counts(data, weights, regression, repeats, n_threads)
    statistics = gather(data, weights, criterion, n_threads, are_counts, missing)
    statistics.numberings.update(numberings_of(data, weights, regression))
    return statistics.read_as(are_counts, float(weights.sum()))


def weights_are_counts(
    data: Dataset, weights: Floats, regression: bool, repeats: str, n_threads: int
) -> bool:
    if len(weights) == 0 or not may_be_counts(are_whole(weights), repeats):
        return False
    if repeats == COUNTS:
        return True
    if weights.max() == 1:  # Such weights only leave rows out.
        return False
    columns = describing_columns(data, numberings_of(data, weights, regression))
    target, rows = target_of(data, regression), np.flatnonzero(weights)
    return RowSketch.of(data.cells, columns, target, rows, n_threads).is_frequency_table()


def numberings_of(data: Dataset, weights: Floats, regression: bool) -> dict[int, Numbering]:
    if not data.is_numeric.any():
        return {}
    labels = np.zeros(data.n_rows, np.uint8) if regression else data.target.labels
    n_classes, columns = 1 if regression else len(data.target.classes), data.is_numeric.nonzero()[0]
    # A few rows rule out most columns at once, by a fraction or by a repeat within a class.
    for n in _FIRST_ROWS:
        rows = weights[:1024].nonzero()[0][:n] if len(weights) else np.arange(min(n, data.n_rows))
        values = np.empty((len(columns), len(rows)))
        read_rows(data.cells.layout[columns], rows, values)
        keys = np.sort(values.clip(-_EXACT_KEY, _EXACT_KEY) * n_classes + labels[rows])
        repeats = (keys[:, 1:] == keys[:, :-1]) & (np.abs(keys[:, 1:]) < _EXACT_KEY)
        columns = columns[~((values > np.floor(values)).any(axis=1) | repeats.any(axis=1))]
        if len(columns) == 0:
            return {}
    return {
        j: numbering
        for j in columns.tolist()
        if (numbering := Numbering.of(data.cells.column(j), labels, n_classes, weights))
    }


def unique_keys(data: Dataset, weights: Floats) -> list[int]:
    """Returns the columns of whole numbers or times that never repeat, such as a join adds."""
    return list(numberings_of(data, weights, regression=True))


def find_identifiers(
    data: Dataset,
    weights: Floats,
    regression: bool,
    are_counts: bool,
    keep: Collection[str],
    n_threads: int,
) -> dict[int, bool]:
    """Maps each column that a scan would flag to whether it is left out. It scans only suspects."""
    n_rows = weights.sum() if are_counts else data.rows_with(weights)
    is_weighted = len(weights) > 0 and bool(((weights != 0) & (weights != 1)).any())
    suspects = [
        j
        for j, numbering in numberings_of(data, weights, regression).items()
        if numbers_the_rows(data.names[j], data.axis(j), numbering, is_weighted)[0]
    ]
    used, with_missing = data.used_codes(weights, n_threads)
    for j, codes in used.items():
        n_known: Any = n_rows
        if j in with_missing:
            known = data.cells.column(j) < len(data.levels(j).values)
            counted = weights if are_counts else weights > 0
            n_known = known @ counted.astype(float) if len(weights) else np.count_nonzero(known)
        if names_the_rows(np.array(len(codes)), np.array(n_known)):
            suspects.append(j)
    if not suspects:
        return {}
    part = data.select(suspects := sorted(suspects))
    criterion, repeats = default_criterion(regression), COUNTS if are_counts else ROWS
    statistics = statistics_for_scan(part, weights, criterion, repeats, None, n_threads)
    return flagged_in(Scan(part, statistics, keep=keep), suspects, data)


def flagged_in(scan: Scan, suspects: list[int], data: Description) -> dict[int, bool]:
    """Does as `find_identifiers`, given the scan of some suspect columns of the table."""
    # Without its only column of numbers, a tree would have nothing to learn from.
    is_alone = data.n_columns == 1 and data.is_numeric[0]
    found = zip(suspects, scan["identifier"], scan.left_out.tolist(), strict=True)
    return {j: is_left_out and not is_alone for j, is_flagged, is_left_out in found if is_flagged}
