"""The fine histograms of the numeric columns in some parts of a table.

They are counted before the whole table's classes, mean and units of time are known. So each is in
the terms of the parts so far, and is restated when those change.
"""

from dataclasses import dataclass, replace

import numpy as np

from fasttree.arrays import MEAN, N_SUMS, SQUARES, WEIGHT, AnyArray, Ints
from fasttree.data.encode.numbers import Axis
from fasttree.histogram.grid import GridHistogram
from fasttree.kernels.histogram.grid import GREATEST, LEAST, ROWS
from fasttree.partitioned.encodings import translated
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.sources import EncodedPart
from fasttree.partitioned.summary import Column, TableSummary, joint_column, merged
from fasttree.threads import thread_map, threads_for
from fasttree.tuning import TUNING

_NO_COUNTS = np.zeros((1, 0))


@dataclass(frozen=True)
class NumericColumns:
    summary: TableSummary  # It has no columns, since those of categories are slow to merge.
    columns: dict[int, Column]
    histograms: dict[int, GridHistogram]
    most_counters: int

    @staticmethod
    def uncounted(
        summary: TableSummary, columns: dict[int, Column], most_counters: int
    ) -> "NumericColumns":
        """Takes the columns that can be counted. One without any values may yet be numeric."""
        columns = {
            j: replace(column, histogram=_NO_COUNTS)
            for j, column in columns.items()
            if (isinstance(column.encoding, Axis) or column.is_blank) and not column.needs_ranks
        }
        numbers = NumericColumns(replace(summary, columns=[]), columns, {}, most_counters)
        for j in columns:
            numbers.histograms[j] = GridHistogram.empty(numbers._n_stats, numbers._mean)
        return numbers

    def count(self, part: EncodedPart, n_threads: int) -> None:
        """Adds the rows of a part that the summary covers."""
        if not self.columns:
            return
        data, centre, most_bins = part.data, self._centre, self._most_bins
        if self._is_regression:
            labels, deviations = np.zeros(data.n_rows, np.int32), data.target.values - centre
        else:
            places = self.summary.places_of(data.target.classes).astype(np.int32)
            labels, deviations = places.take(data.target.labels), np.empty(0)

        def count(j: int) -> None:
            cells: AnyArray = np.broadcast_to(np.float32(np.nan), data.n_rows)
            if isinstance(axis := self.columns[j].encoding, Axis):
                cells = translated(data.cells.column(j), data.encodings[j], axis)
            rows = cells, labels, part.weights, deviations
            self.histograms[j] = self.histograms[j].about(centre).with_rows(*rows, most_bins)

        n_threads = threads_for(data.n_rows * len(self.columns), n_threads)
        thread_map(count, list(self.columns), n_threads)

    def merged(self, other: "NumericColumns") -> "NumericColumns":
        """Leaves out a column whose values must be ranked, or were counted in another unit."""
        summary = merged(self.summary, other.summary)
        columns = {
            j: joint
            for j, column in self.columns.items()
            if j in other.columns
            and not (joint := joint_column(column, other.columns[j], summary.names[j])).needs_ranks
            and self._is_in_unit_of(joint, j)
            and other._is_in_unit_of(joint, j)
        }
        return self._added(other, summary, columns)

    def added(self, other: "NumericColumns") -> "NumericColumns":
        """Adds histograms that are in the same terms."""
        return self._added(other, self.summary, self.columns)

    def _added(
        self, other: "NumericColumns", summary: TableSummary, columns: dict[int, Column]
    ) -> "NumericColumns":
        both = NumericColumns(summary, columns, {}, self.most_counters)
        sides = [(side, summary.places_of(side.summary.classes.values)) for side in (self, other)]
        for j in columns:
            first, second = (both._in_classes(side.histograms[j], places) for side, places in sides)
            if not second.is_empty:  # A stream's next part is counted only after the merge.
                first = first.about(both._mean).merged(second.about(both._mean), both._most_bins)
            both.histograms[j] = first
        return both

    def pop(self, j: int, classes: AnyArray) -> ColumnHistogram:
        """Gives up a column's histogram, in these classes or about the target's mean."""
        order = np.arange(N_SUMS) if self._is_regression else self.summary.places_of(classes)
        bins = self.histograms.pop(j).about(self._mean).bins
        return ColumnHistogram.of_counted(bins.take([*order, ROWS, LEAST, GREATEST], axis=1))

    def _is_in_unit_of(self, joint: Column, j: int) -> bool:
        units = [getattr(each.encoding, "time_type", None) for each in (self.columns[j], joint)]
        return str(units[0]) == str(units[1]) or not self.histograms[j].bins[:-1, ROWS].any()

    def _in_classes(self, histogram: GridHistogram, places: Ints) -> GridHistogram:
        return (
            histogram if self._is_regression else histogram.with_classes(places, self._n_stats - 1)
        )

    @property
    def _is_regression(self) -> bool:
        return len(self.summary.moments) > 0

    @property
    def _n_stats(self) -> int:
        return (N_SUMS if self._is_regression else len(self.summary.classes.values)) + 1

    @property
    def _mean(self) -> float:
        return float(self.summary.moments[MEAN]) if self._is_regression else 0.0

    @property
    def _centre(self) -> float:
        """A centre within a standard deviation of the mean costs no accuracy, and so can stay."""
        centre, moments = next(iter(self.histograms.values())).centre, self.summary.moments
        if self._is_regression and (self._mean - centre) ** 2 * moments[WEIGHT] <= moments[SQUARES]:
            return centre
        return self._mean

    @property
    def _most_bins(self) -> int:
        n_fitting = self.most_counters // (len(self.columns) * (self._n_stats + 2))
        return max(min(n_fitting, TUNING.grid_bins), TUNING.max_bins)
