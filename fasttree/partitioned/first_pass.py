"""Makes a scan's first pass, which summarises the table and counts each numeric column finely."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fasttree.arrays import MEAN, N_SUMS, SQUARES, WEIGHT, AnyArray, Floats, Int32s
from fasttree.data.description import ColumnEncoding, Description
from fasttree.data.encode.numbers import Axis
from fasttree.data.target import are_amounts
from fasttree.histogram.grid import GridHistogram
from fasttree.kernels.histogram.grid import GREATEST, LEAST, ROWS
from fasttree.partitioned.encodings import translated
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.parts import Parts, StopPass
from fasttree.partitioned.sources import EncodedPart
from fasttree.partitioned.summary import Column, TableSummary, described, merged, summary_of
from fasttree.progress import begin
from fasttree.threads import thread_map, threads_for
from fasttree.tuning import TUNING

Histograms = dict[int, GridHistogram]  # They are in the summary's classes and encodings.


class TargetIsAmount(StopPass):
    """The target was taken for classes, and has turned out to suit regression."""


def count_table(
    parts: Parts, regression: bool, doubts: bool
) -> tuple[TableSummary, Description, list[ColumnHistogram]]:
    """Also returns the fine histogram of each numeric column.

    If it `doubts` that the target is classes, any sign of an amount raises TargetIsAmount.
    """
    begin("Counting")
    counter = _Counter(regression, doubts, parts.n_threads, parts.pass_cost)
    total = parts.accumulate(counter.add, counter.merge)
    data = described(parts, total and total[0], regression)
    assert total is not None
    summary, histograms = total
    numeric = np.flatnonzero(data.is_numeric).tolist()
    if late := [j for j in numeric if j not in histograms]:
        add = partial(counter.add_late, summary, {j: data.encodings[j] for j in late})
        histograms |= parts.accumulate(add, partial(counter.merge_late, summary)) or {}

    order = summary.places_of(data.target.classes) if not regression else np.arange(N_SUMS)

    def settled(j: int) -> ColumnHistogram:
        histogram = histograms.pop(j)
        bins = (histogram.about(summary.moments[MEAN]) if regression else histogram).bins
        return ColumnHistogram.of_counted(bins.take([*order, ROWS, LEAST, GREATEST], axis=1))

    return summary, data, list(map(settled, numeric))


@dataclass(frozen=True)
class _Counter:
    regression: bool
    doubts: bool
    n_threads: int
    pass_cost: int

    def add(
        self, total: tuple[TableSummary, Histograms] | None, part: EncodedPart
    ) -> tuple[TableSummary, Histograms]:
        if self.doubts and part.data.target.is_amount:
            raise TargetIsAmount
        summary = summary_of(self.regression, self.n_threads, part)
        histograms = {
            j: self._empty(summary)
            for j, column in enumerate(summary.columns)
            if _may_be_counted(column)
        }
        if total is not None:
            summary, histograms = self.merge(total, (summary, histograms))
        encodings = {j: summary.columns[j].encoding for j in histograms}
        return summary, self._with_part(summary, encodings, histograms, part)

    def merge(
        self, first: tuple[TableSummary, Histograms], second: tuple[TableSummary, Histograms]
    ) -> tuple[TableSummary, Histograms]:
        summary = merged(first[0], second[0])
        is_settled = summary.classes.declared or summary.is_categorical
        if self.doubts and not is_settled and are_amounts(summary.seen_classes):
            raise TargetIsAmount
        sides = [self._restated(summary, *side) for side in (first, second)]
        return summary, self.merge_late(summary, *sides)

    def add_late(
        self,
        summary: TableSummary,
        encodings: dict[int, ColumnEncoding],
        histograms: Histograms | None,
        part: EncodedPart,
    ) -> Histograms:
        """Counts columns whose encoding was known only after the first pass."""
        histograms = histograms or {j: self._empty(summary) for j in encodings}
        return self._with_part(summary, encodings, histograms, part)

    def merge_late(
        self, summary: TableSummary, first: Histograms, second: Histograms
    ) -> Histograms:
        def joined(a: GridHistogram, b: GridHistogram) -> GridHistogram:
            if not b.bins[:, ROWS].any():  # So it is with each new part of a stream.
                return a
            centre = summary.moments[MEAN] if self.regression else 0.0
            return a.about(centre).merged(b.about(centre), self._most_bins(summary, len(first)))

        return {j: joined(first[j], second[j]) for j in first if j in second}

    def _empty(self, summary: TableSummary) -> GridHistogram:
        empty = GridHistogram.empty(self._n_stats(summary))
        return replace(empty, centre=summary.moments[MEAN]) if self.regression else empty

    def _n_stats(self, summary: TableSummary) -> int:
        return (N_SUMS if self.regression else len(summary.classes.values)) + 1

    def _most_bins(self, summary: TableSummary, n_columns: int) -> int:
        n_fitting = TUNING.histogram_counters // (n_columns * (self._n_stats(summary) + 2))
        return max(min(n_fitting, TUNING.grid_bins) * self.pass_cost, TUNING.max_bins)

    def _restated(
        self, summary: TableSummary, side: TableSummary, histograms: Histograms
    ) -> Histograms:
        """Moves to the joint classes. It drops times that were counted in another unit."""
        kept = {
            j: histogram
            for j, histogram in histograms.items()
            if _may_be_counted(summary.columns[j])
            and (
                _unit_of(side.columns[j]) == _unit_of(summary.columns[j])
                or not histogram.bins[:-1, ROWS].any()
            )
        }
        if self.regression or not kept:
            return kept
        places, n_classes = summary.places_of(side.classes.values), len(summary.classes.values)
        return {j: histogram.with_classes(places, n_classes) for j, histogram in kept.items()}

    def _with_part(
        self,
        summary: TableSummary,
        encodings: dict[int, ColumnEncoding],
        histograms: Histograms,
        part: EncodedPart,
    ) -> Histograms:
        if not histograms:
            return histograms
        data, most_bins = part.data, self._most_bins(summary, len(histograms))
        labels: Int32s = np.zeros(data.n_rows, np.int32)
        centre, deviations = 0.0, np.empty(0)
        if self.regression:
            centre = _centre_for(summary.moments, next(iter(histograms.values())).centre)
            deviations = data.target.values - centre
        else:
            labels = (
                summary.places_of(data.target.classes).astype(np.int32).take(data.target.labels)
            )

        def count(j: int) -> None:
            column: AnyArray = np.broadcast_to(np.float32(np.nan), data.n_rows)
            if isinstance(encodings[j], Axis):
                column = translated(data.cells.column(j), data.encodings[j], encodings[j])
            rows = column, labels, part.weights, deviations
            histograms[j] = histograms[j].about(centre).with_rows(*rows, most_bins)

        thread_map(
            count, list(histograms), threads_for(data.n_rows * len(histograms), self.n_threads)
        )
        return histograms


def _may_be_counted(column: Column) -> bool:
    """A column that has had only missing values may yet turn out to be numeric."""
    return (isinstance(column.encoding, Axis) or column.is_blank) and not column.needs_ranks


def _unit_of(column: Column) -> str:
    return str(column.encoding.time_type if isinstance(column.encoding, Axis) else None)


def _centre_for(moments: Floats, centre: float) -> float:
    """Keeps a centre that is within a standard deviation of the mean, and so costs no accuracy."""
    is_near = (moments[MEAN] - centre) ** 2 * moments[WEIGHT] <= moments[SQUARES]
    return centre if is_near else float(moments[MEAN])
