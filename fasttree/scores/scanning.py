"""Scans a table that is in memory, or just its likely identifiers."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fasttree.arrays import Floats
from fasttree.criteria import default_criterion, is_regression
from fasttree.data.dataset import Dataset
from fasttree.data.tally import Tally
from fasttree.scores.identifiers import (
    Numbering,
    describing_columns,
    names_the_rows,
    numbers_the_rows,
)
from fasttree.scores.repeats import COUNTS, ROWS, RowSketch, are_whole, may_be_counts, target_of
from fasttree.scores.scan import Scan
from fasttree.scores.statistics import ScanStatistics, gather


def statistics_for_scan(
    data: Dataset, weights: Floats, criterion: str, repeats: str, n_threads: int
) -> ScanStatistics:
    """Gathers the statistics, with all that is needed to estimate chance and find identifiers."""
    regression = is_regression(criterion)
    numberings = _numberings(data, weights, regression)
    statistics = replace(gather(data, weights, criterion, n_threads), numberings=numberings)
    if len(weights) == 0:
        return statistics
    if not weights_are_counts(data, weights, regression, repeats, n_threads):
        return replace(statistics, repeats=ROWS)
    tallies = {j: Tally.of_column(data.cells.column(j), weights, True) for j in statistics.tallies}
    return replace(statistics, tallies=tallies).as_counts(float(weights.sum()))


def weights_are_counts(
    data: Dataset, weights: Floats, regression: bool, repeats: str, n_threads: int
) -> bool:
    if len(weights) == 0 or not may_be_counts(are_whole(weights), repeats):
        return False
    if repeats == COUNTS:
        return True
    if weights.max() == 1:  # Such weights only leave rows out.
        return False
    columns = describing_columns(data, _numberings(data, weights, regression))
    target, rows = target_of(data, regression), np.flatnonzero(weights)
    return RowSketch.of(data.cells, columns, target, rows, n_threads).is_frequency_table()


def _numberings(data: Dataset, weights: Floats, regression: bool) -> dict[int, Numbering]:
    if not data.is_numeric.any():
        return {}
    labels = np.zeros(data.n_rows, np.uint8) if regression else data.target.labels
    n_classes = 1 if regression else len(data.target.classes)
    return {
        j: numbering
        for j in np.flatnonzero(data.is_numeric).tolist()
        if (numbering := Numbering.of(data.cells.column(j), labels, n_classes, weights))
    }


def unique_keys(data: Dataset, weights: Floats) -> list[int]:
    """Returns the columns of whole numbers or times that never repeat, such as a join adds."""
    return list(_numberings(data, weights, regression=True))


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
        for j, numbering in _numberings(data, weights, regression).items()
        if numbers_the_rows(data.names[j], data.axis(j), numbering, is_weighted)[0]
    ]
    used, with_missing = data.used_codes(weights, n_threads)
    for j, codes in used.items():
        n_known = n_rows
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
    scan = Scan(part, statistics_for_scan(part, weights, criterion, repeats, n_threads), keep=keep)
    # Without its only column of numbers, a tree would have nothing to learn from.
    is_alone = data.n_columns == 1 and data.is_numeric[0]
    found = zip(suspects, scan["identifier"], scan.left_out.tolist(), strict=True)
    return {j: is_left_out and not is_alone for j, is_flagged, is_left_out in found if is_flagged}
